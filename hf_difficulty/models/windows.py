"""Rows of words as a model's inputs. A long row becomes several windows, each with some of the words around it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..data import LabelledData, words_within
from ..errors import DifficultyError

_MOST_PIECES = 16  # of one word, which may be an address or a table
_SHARE_OF_CONTEXT = 8  # on each side, one part in so many


@dataclass(frozen=True)
class Window:
    """`firsts` has the position of the first token of each word that it answers for: those from `start` on, counted
    through all rows."""

    ids: list[int]
    firsts: NDArray[np.intp]
    start: int

    @property
    def words(self) -> slice:
        return slice(self.start, self.start + len(self.firsts))


def words_of(data: LabelledData) -> list[list[str]]:
    assert data.annotations is not None
    return list(words_within(data.inputs[0], data.annotations["bounds"]))


def cut_windows(
    rows: Sequence[Sequence[str]], tokenise: Callable[[list[str], bool], list[list[int]]], max_length: int
) -> Iterator[Window]:
    """`tokenise` gives the ids of some texts, with or without special tokens. Every word gets at least one token."""
    (bare,), (framed,) = tokenise([" -"], False), tokenise([" -"], True)
    at = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
    before, after = framed[:at], framed[at + len(bare) :]
    if (room := max_length - len(before) - len(after)) < 1:
        raise DifficultyError(f"--max-length is {max_length}, which leaves no room for text; give more.")
    context, distinct = room // _SHARE_OF_CONTEXT, list(dict.fromkeys(chain.from_iterable(rows)))
    found = tokenise([f" {word[:200]}" for word in distinct], False) if distinct else []
    most = min(_MOST_PIECES, room - 2 * context)
    pieces = {word: (ids or bare)[:most] for word, ids in zip(distinct, found, strict=True)}

    n_before = 0
    for words in rows:
        ids, edges = (
            [*chain.from_iterable(map(pieces.__getitem__, words))],
            np.cumsum([0, *(len(pieces[x]) for x in words)]),
        )
        first = 0
        while first < len(words):
            start = max(edges[first] - context, 0)
            last = (
                len(words)
                if len(ids) - start <= room
                else int(np.searchsorted(edges, start + room - context, "right")) - 1
            )
            firsts = edges[first:last] - start + len(before)
            yield Window([*before, *ids[start : start + room], *after], firsts, n_before + first)
            first = last
        n_before += len(words)
