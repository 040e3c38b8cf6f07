"""Phrases that are tagged in two ways: as entities of two types, or as an entity here and as none there."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data import flat_lists, words_within
from ...measures import owners, reduce_rows, slip_of_a_phrase
from ...tasks import WORD_LOGITS, Evidence, SplitScores
from ._check import Check, Figures, about, count_of

_LONGEST = 6  # words
_MOST_KEPT, _MOST_TOLD = 50, 3
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_ENTITY = "no entity"


class Phrases(Check):
    """The check of wrong tags has marked them, as it needs them too."""

    rank, reads, is_private = 12, (WORD_LOGITS,), True

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        """The phrases of all splits stand in the first one's figures."""
        return (
            {"phrases": evidence.found["phrases"]}
            if split is evidence.splits[0] and "phrases" in evidence.found
            else {}
        )

    def findings(self, summary: Figures) -> Iterator[str]:
        if (found := next(iter(summary["splits"].values())).get("phrases")) and found["count"]:
            examples = (
                f"{each['phrase']} ({', '.join(f'{kind} {count:,}' for kind, count in each['tagged'].items())})"
                for each in found["commonest"][:_MOST_TOLD]
            )
            sentence = (
                f"{count_of(found['count'], 'phrase is', 'phrases are')} tagged in two ways: {'; '.join(examples)}."
            )
            yield about(sentence, show="inconsistent_tags")


def mark_phrases(evidence: Evidence) -> None:
    """Add `inconsistent_tags`; and for all words `phrase_doubts`, where a phrase is not the entity that it usually is.

    Where a phrase lies within or across another entity, it does not count.
    """
    scheme = evidence.fitted.scheme
    splits = [each for each in evidence.splits if each.given.texts is not None and each.given.annotations]
    if not splits or scheme.name == "plain":
        return
    numbers: dict[str, int] = {}
    words = np.fromiter((numbers.setdefault(x, len(numbers)) for each in splits for x in _words(each)), np.uint64)
    parts = [flat_lists(each.columns["tags"]) for each in splits]
    tags, offsets = (
        np.concatenate([x for x, _ in parts]),
        np.cumsum([0, *(n for _, x in parts for n in np.diff(x))]),
    )
    row_of, entities, spellings = owners(offsets), scheme.spans(tags, offsets), list(numbers)
    n_not_outside = np.append(0, ((tags < 0) | (scheme.types[tags] >= 0)).cumsum())

    uses: dict[tuple[int, ...], list[tuple[str, int]]] = defaultdict(list)
    keys = words
    for length in range(1, min(_LONGEST, len(words)) + 1):
        keys = keys if length == 1 else keys[:-1] * _MULTIPLIER + words[length - 1 :]
        starts, _, types = entities[entities[:, 1] - entities[:, 0] == length].T
        is_plain = (n_not_outside[length:] == n_not_outside[:-length]) & (row_of[length - 1 :] == row_of[: len(keys)])
        plain = np.flatnonzero(is_plain & np.isin(keys, keys[starts]))
        starts, types = np.append(starts, plain), np.append(types, np.full(len(plain), -1))
        is_mixed = _has_two_kinds(keys[starts], types)
        for start, kind in zip(starts[is_mixed].tolist(), types[is_mixed].tolist(), strict=True):
            phrase = tuple(words[start : start + length].tolist())
            uses[phrase].append((scheme.type_names[kind] if kind >= 0 else _NO_ENTITY, start))

    is_odd, doubts = np.zeros(len(words), bool), np.zeros(len(words), np.float32)
    found: list[dict[str, Any]] = []
    for phrase, own in uses.items():
        counts = Counter(kind for kind, _ in own).most_common()
        (usual, n_usual), length = counts[0], len(phrase)
        odd = np.array([start for kind, start in own if kind != usual or n_usual == counts[1][1]])
        is_odd[odd] = True
        if usual != _NO_ENTITY:
            np.maximum.at(doubts, odd[:, None] + np.arange(length), slip_of_a_phrase(n_usual, len(own) - n_usual))
        found.append({"phrase": " ".join(spellings[each] for each in phrase), "tagged": dict(counts)})
    found.sort(key=lambda each: -sum(list(each["tagged"].values())[1:]))
    is_odd = reduce_rows(np.logical_or, is_odd, offsets, False)
    for split, (start, end) in zip(splits, pairwise(np.cumsum([0, *(len(x.logits) for x in splits)])), strict=True):
        split.columns["inconsistent_tags"] = is_odd[start:end]
        split.recorded.columns["phrase_doubts"] = doubts[offsets[start] : offsets[end]]
    evidence.found["phrases"] = {"count": len(found), "commonest": found[:_MOST_KEPT]}


def _words(split: SplitScores) -> Iterator[str]:
    assert split.given.texts is not None and split.given.annotations is not None
    return chain.from_iterable(words_within(split.given.texts[0], split.given.annotations["bounds"]))


def _has_two_kinds(keys: NDArray[Any], kinds: NDArray[Any]) -> NDArray[np.bool_]:
    _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(np.bincount(groups, kinds != kinds[first][groups], len(first))[groups] > 0)
