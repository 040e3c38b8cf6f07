"""Out-of-sample logits for each word: from its state in a frozen encoder, its spelling and the words beside it."""

import re
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from .. import measures
from ..measures import owners, reduce_rows, unit_rows
from ..recording import row_chunks

_REPEATS = re.compile(r"(.)\1+")


def row_vectors(states: NDArray[np.floating], offsets: NDArray[np.int64]) -> NDArray[np.float16]:
    """The mean direction of each row's words."""

    def of(rows: slice) -> NDArray[np.float16]:
        edges = offsets[rows.start : rows.stop + 1]
        sums = reduce_rows(np.add, states[edges[0] : edges[-1]].astype(np.float32), edges - edges[0], 0)
        return unit_rows(sums).astype(np.float16)

    return np.concatenate([*map(of, row_chunks((len(offsets) - 1, states.size // (len(offsets) - 1) + 1)))])


def word_logits(
    rows: Sequence[Sequence[str]],
    states: NDArray[np.floating] | None,
    labels: NDArray[np.int64],
    folds: NDArray[np.integer],
    n_tags: int,
) -> tuple[NDArray[np.floating], dict[str, float]]:
    """The blended logits, and each view's share in them. `folds` is by row, so a word never helps its neighbours."""
    row_of = owners(np.cumsum([0, *map(len, rows)]))
    task = labels, folds[row_of], n_tags
    distinct, words = _numbered([*chain.from_iterable(rows)])

    def by(feature: Callable[[str], str]) -> NDArray[np.int64]:
        return _numbered([*map(feature, distinct)])[1][words]

    def beside(values: NDArray[np.int64], step: int) -> NDArray[np.int64]:
        return np.where(np.roll(row_of, step) == row_of, np.roll(values, step) + 1, 0)

    lower, shape = by(str.lower), by(_shape)
    is_capital = by(lambda word: str(word[:1].isupper()))
    features = {
        "word": [lower],
        "spelling": [by(lambda word: word[:3].lower()), by(lambda word: word[-3:].lower())],
        "shape": [(shape * 3 + beside(is_capital, 1)) * 3 + beside(is_capital, -1)],
        "before": [beside(lower, 1)],
        "after": [beside(lower, -1)],
    }
    views = {
        name: measures.naive_bayes_logits(measures.one_hot_features(each), *task) for name, each in features.items()
    }
    if states is not None:
        views["embeddings"] = measures.discriminant_logits(states, *task)
    logits, shares = measures.blend(list(views.values()), labels)
    return logits, dict(zip(views, shares.round(3).tolist(), strict=True))


def _numbered(values: list[str]) -> tuple[list[str], NDArray[np.int64]]:
    numbers: dict[str, int] = {}
    codes = np.fromiter((numbers.setdefault(each, len(numbers)) for each in values), np.int64, len(values))
    return list(numbers), codes


def _shape(word: str) -> str:
    """`Paris` is `Aa`, and `12:30` is `0:0`."""
    kinds = ("A" if x.isupper() else "a" if x.isalpha() else "0" if x.isdigit() else x for x in word[:30])
    return _REPEATS.sub(r"\1", "".join(kinds))[:4]
