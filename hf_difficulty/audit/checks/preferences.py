"""Pairs that look reversed or tied, that contradict each other, and how much of the preference is mere length."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from scipy.special import expit

from ... import measures
from ...data import name_column
from ...tasks import REWARDS, SWAP, TIE, Evidence, SplitScores, leads
from ._check import Check, Figures, about, count_of
from ._errors import WORTH_A_SUGGESTION, Errors, add_faults
from ._witnesses import SHARE_IN_SAMPLE, opinions
from .duplicates import numbered

_FAULTS = {
    "identical answers": (TIE, "The two answers are the same."),
    "tied answers": (TIE, "The answers hardly differ, and the model prefers neither."),
    "contradicted pair": (SWAP, "Another row prefers the rejected answer, and the evidence sides with it."),
    "reversed pair": (SWAP, "The evidence points to the rejected answer."),
}
_DOUBT_OF_THE_IDENTICAL = 0.99
_LIKENESS_OF_A_TIE, _MARGIN_OF_A_TIE, _MOST_LETTERS_COMPARED = 0.95, 0.5, 2000
_LOWEST_AGREEMENT = 0.55  # with less, a model's mistakes cannot be told from the labels'
_BITS_WORTH_TELLING = 0.01


class PairErrors(Errors):
    reads = (REWARDS,)

    def score(self, evidence: Evidence) -> None:
        for split, margins in zip(evidence.splits, _margins(evidence), strict=True):
            errors, can_tell = np.zeros(len(margins)), False
            if len(rows := split.sample()):
                errors = measures.Reversals.fit(margins[rows]).errors(margins)
                can_tell = np.mean(expit(margins[rows])) >= _LOWEST_AGREEMENT
            is_identical, is_alike = _likeness(split)
            # Of two rows that contradict each other one is wrong, so the model's lean decides.
            errors = np.where(is_contradicted := split.columns.get("contradictory", False), expit(-margins), errors)
            add_faults(evidence, split, errors, _DOUBT_OF_THE_IDENTICAL * is_identical, can_tell=bool(can_tell))
            is_reversed = (margins < 0) & (split.columns["label_error"] >= WORTH_A_SUGGESTION)
            is_tied = is_alike & (np.abs(margins) < _MARGIN_OF_A_TIE) & ~(split.columns["label_error"] > 0.5)
            kinds = np.select([is_identical, is_tied, is_reversed & is_contradicted, is_reversed], range(4), -1)
            suggestions, sentences = zip(*_FAULTS.values(), strict=True)
            split.columns.update(
                error_kind=name_column(kinds, list(_FAULTS)),
                suggestion=name_column(kinds, suggestions),
                fault=name_column(kinds, sentences),
            )

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        kinds = split.columns["error_kind"].to_pylist()
        counts = {"identical": kinds.count("identical answers"), "tied": kinds.count("tied answers")}
        counts["contradictory"] = np.count_nonzero(split.columns.get("contradictory", False))
        return {**super().summarise(evidence, split), "pairs": counts}

    def findings(self, summary: Figures) -> Iterator[str]:
        yield from super().findings(summary)
        for kind, what, rows in (
            ("identical", "the same answer twice", {"show": "identical answers"}),
            ("tied", "nearly the same answer twice, and the model prefers neither", {"show": "tied answers"}),
            ("contradictory", "answers that another row prefers the other way round", {"show": "contradictory"}),
        ):
            if n_rows := sum(each["pairs"][kind] for each in summary["splits"].values()):
                yield about(f"{count_of(n_rows, 'pair has', 'pairs have')} {what}.", **rows)


class Length(Check):
    rank, reads = 45, (REWARDS,)

    def score(self, evidence: Evidence) -> None:
        for split in (split for split in evidence.splits if split.given.texts):
            chosen, rejected = (np.asarray(pc.utf8_length(column)) for column in _answers(split))
            split.columns["length_ratio"] = np.log2((chosen + 1) / (rejected + 1), dtype=np.float32)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        """What a model knows that sees only the two lengths; each half of the rows is scored by the other's."""
        if (ratios := split.columns.get("length_ratio")) is None or len(ratios) < 4:
            return {"length": None}
        ratios = np.arcsinh(2 * ratios.astype(float))
        slopes = [measures.fit_slope(ratios[half::2]) for half in (1, 0)]
        bits = measures.estimate_mean(measures.pvi_of_preferences(ratios * np.resize(slopes, len(ratios))))
        longer = measures.ratio(np.sum(ratios > 0), np.sum(ratios != 0))
        return {
            "length": {"bits": bits.value, "standard_error": bits.standard_error, "longer_is_chosen": float(longer)}
        }

    def findings(self, summary: Figures) -> Iterator[str]:
        if not (found := next(iter(summary["splits"].values()))["length"]) or found["longer_is_chosen"] is None:
            return
        sentence = f"The longer answer is chosen in {found['longer_is_chosen']:.0%} of the pairs"
        if found["bits"] > max(_BITS_WORTH_TELLING, 2 * found["standard_error"]):
            yield f"{sentence}: length alone explains {found['bits']:.2f} of the 1 bit in a preference."
        else:
            yield f"{sentence}, so length explains next to nothing."


def _answers(split: SplitScores) -> list[Any]:
    assert split.given.texts is not None
    return [split.given.texts[name] for name in ("chosen", "rejected")]


def _margins(evidence: Evidence) -> list[NDArray[np.float64]]:
    """For each split. Rows that contradict each other, in whichever splits, are judged together."""
    with_texts = [split for split in evidence.splits if split.given.texts]
    pairs = _compare_rows(with_texts) if with_texts else None
    margins = {split.name: _joint_margins(evidence, split) for split in evidence.splits}
    if pairs:
        own = {split.name: margins[split.name] for split in with_texts}
        joined = measures.one_margin_both_ways(np.concatenate([*own.values()]), *pairs)
        margins.update(zip(own, measures.in_runs(joined, map(len, own.values())), strict=True))
    return list(margins.values())


def _joint_margins(evidence: Evidence, split: SplitScores) -> NDArray[np.float64]:
    """The mean of the models' margins as log-odds, and what other rows say of the same answers.

    A model that was trained on the rows is scaled as it does on others.
    """
    if not len(rows := split.sample()):
        return np.zeros(len(split.logits))
    found, tests = [], [each for each in evidence.splits if each.held_out and each.is_judged]
    for outputs, is_in_sample in opinions(evidence, split):
        margins = np.nan_to_num(leads(outputs))
        slope = max(measures.fit_slope(margins[rows]), 0)
        if is_in_sample and tests:
            unseen = tests[0].columns["margin"][tests[0].sample()].astype(float)
            gain = max(measures.fit_slope(unseen), 0) * np.sqrt(np.mean(unseen**2))
            slope = min(slope, gain / (np.sqrt(np.mean(margins[rows] ** 2)) + 1e-12))
        size = np.sqrt(np.mean((slope * margins[rows]) ** 2))
        found.append((slope * margins, (size**2 + 1e-9) * (SHARE_IN_SAMPLE if is_in_sample else 1)))
    joint = np.average([each for each, _ in found], axis=0, weights=[weight for _, weight in found])
    views = np.column_stack([joint, split.columns.get("standing", 0 * joint)])
    return np.asarray(views @ measures.fit_slopes(views[rows], [(0, 1), (0, 10)]))


def _likeness(split: SplitScores) -> NDArray[np.bool_]:
    """Whether the answers are the same but for white space, and whether they are nearly so."""
    if not split.given.texts:
        return np.zeros((2, len(split.logits)), bool)
    pairs = [
        [" ".join(text.split()) for text in pair]
        for pair in zip(*(x.to_pylist() for x in _answers(split)), strict=True)
    ]
    likeness = [Indel.normalized_similarity(*(text[-_MOST_LETTERS_COMPARED:] for text in pair)) for pair in pairs]
    return np.array([[a == b for a, b in pairs], np.array(likeness) >= _LIKENESS_OF_A_TIE])


def _compare_rows(splits: list[SplitScores]) -> list[NDArray[np.int64]]:
    """Add what the other rows say of each. Returns a number for each row's pair, and one for that pair turned round."""
    tables: list[Any] = [split.given.texts for split in splits]
    sides = [pa.table([table[0], table[side]], ["prompt", "answer"]) for side in (1, 2) for table in tables]
    chosen, rejected = np.split(numbered(sides).astype(np.int64) + 1, 2)
    pairs = [a * (len(chosen) + len(rejected) + 1) + b for a, b in ((chosen, rejected), (rejected, chosen))]
    found = {
        "contradictory": np.isin(pairs[1], pairs[0]) & (chosen != rejected),
        "standing": measures.standing_elsewhere(chosen, rejected),
    }
    for name, values in found.items():
        for split, own in zip(splits, measures.in_runs(values, map(len, tables)), strict=True):
            split.columns[name] = own
    return pairs
