"""Multi-label rows: the classes that are missing or spurious, how well the model does, and conformal sets."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ... import measures
from ..._wording import listed
from ...data import sets_column, strings
from ...measures import SetNoise
from ...recording import row_chunks
from ...tasks import LABEL_LOGITS, Evidence, SplitScores, bounded_sample
from ._check import Check, Figures, about
from ._coverage import bounds_by_row, set_figures
from ._errors import DOUBT_OF_THE_UNLEARNED, WORTH_A_SUGGESTION, Errors, add_errors
from ._witnesses import LOWEST_KAPPA, joint_opinion

_FEWEST_ROWS_TO_DOUBT = 10
_DOUBT_TO_CHANGE = 0.2  # below a half, as a row with one wrong class often has more


class SetErrors(Errors):
    reads = (LABEL_LOGITS,)

    def score(self, evidence: Evidence) -> None:
        first = evidence.splits[0]
        evidence.is_rare = first.recorded.columns["marks"].sum(axis=0) < _FEWEST_ROWS_TO_DOUBT
        for split in evidence.splits:
            _add_set_errors(evidence, split)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        marks, is_flagged = split.recorded.columns["marks"], split.columns["label_error"] > 0.5
        changed, marks_flagged = split.columns["changes"][is_flagged], marks[is_flagged]
        counts = {
            "rows": marks.sum(axis=0),
            "missing": (changed & ~marks_flagged).sum(axis=0),
            "spurious": (changed & marks_flagged).sum(axis=0),
            "f1": _f1(split)[1],
        }
        by_class = {name: {key: each[k] for key, each in counts.items()} for k, name in enumerate(evidence.classes)}
        rare = [name for name, is_rare in zip(evidence.classes, evidence.is_rare, strict=True) if is_rare]
        return {**super().summarise(evidence, split), "by_class": by_class, "rare_classes": rare}

    def findings(self, summary: Figures) -> Iterator[str]:
        yield from super().findings(summary)
        splits = list(summary["splits"].values())
        for fault in ("missing", "spurious"):
            counts = {name: sum(each["by_class"][name][fault] for each in splits) for name in summary["classes"]}
            if counts[worst := max(counts, key=counts.__getitem__)] > 1:
                sentence = (
                    f"A class seems {fault} {sum(counts.values()):,} times, most often {worst} ({counts[worst]:,})."
                )
                yield about(sentence, verdict="mislabelled")
        if rare := splits[0]["rare_classes"]:
            yield f"Fewer than {_FEWEST_ROWS_TO_DOUBT} rows have {listed(rare)}, too few to doubt any of them."


class SetFit(Check):
    rank, reads = 70, (LABEL_LOGITS,)

    def score(self, evidence: Evidence) -> None:
        """A row's conformal set holds all of its classes, but for a chance of alpha."""
        for split in evidence.splits:
            reference, recorded = evidence.reference_for(split).recorded, split.recorded
            if len(rows := reference.sample()) < 2:
                continue
            scores = measures.weakest_mark(reference.logits[rows], reference.columns["marks"][rows])
            sets = -recorded.logits <= bounds_by_row(recorded, reference, scores, evidence.alpha)[:, None]
            split.columns["set_size"] = np.where(split.has_logits, sets.sum(axis=1), -1).astype(np.int32)
            split.columns["covered"] = (sets | ~recorded.columns["marks"]).all(axis=1)
            if (split.columns["label"] < 0).any():
                split.columns["prediction_set"] = sets_column(sets, evidence.classes, ~split.has_logits)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        if not split.is_judged:
            return {}
        micro, by_class = _f1(split)
        figures: dict[str, Any] = {"micro_f1": micro, "macro_f1": np.nanmean(by_class) if micro >= 0 else None}
        if split.held_out and "set_size" in split.columns:
            size, covered = (split.columns[name][split.judged_labels >= 0] for name in ("set_size", "covered"))
            figures["conformal"] = set_figures(size, covered, evidence.alpha, {})
        return figures


def _f1(split: SplitScores) -> tuple[float, NDArray[np.float64]]:
    """Over all classes, and for each."""
    predicted, marks = (
        each[split.judged_labels >= 0] for each in (split.recorded.logits > 0, split.recorded.columns["marks"])
    )
    return measures.f1_scores((predicted & marks).sum(axis=0), predicted.sum(axis=0), marks.sum(axis=0))


def _add_set_errors(evidence: Evidence, split: SplitScores) -> None:
    marks, errors = split.recorded.columns["marks"], np.zeros(len(split.logits))
    changes, can_tell = np.zeros_like(marks), False
    if split.is_judged:
        logits = joint_opinion(evidence, split)
        sample = bounded_sample(split.sample(), 4 * marks.shape[1])
        noise = SetNoise.fit(logits[sample].astype(float), marks[sample])
        predicted = noise.slope * logits[sample] + noise.bias > 0
        kappas = np.nan_to_num([*map(measures.cohen_kappa, predicted.T.astype(int), marks[sample].T.astype(int))])
        can_tell = np.average(kappas, weights=marks[sample].sum(axis=0) + 1e-9) >= LOWEST_KAPPA
        is_unlearned = kappas < LOWEST_KAPPA
        for rows in row_chunks(marks.shape):
            each = noise.errors(logits[rows].astype(float), marks[rows])
            each = np.where(evidence.is_rare | is_unlearned, DOUBT_OF_THE_UNLEARNED * each, each)
            errors[rows] = each.max(axis=1)
            changes[rows] = each >= np.minimum(errors[rows], _DOUBT_TO_CHANGE)[:, None]
    is_idle = ~(add_errors(evidence, split, errors, can_tell=can_tell) >= WORTH_A_SUGGESTION)
    missing, spurious = (sets_column(changes & each, evidence.classes, is_idle) for each in (~marks, marks))
    split.columns.update(
        changes=changes,
        suggestion=sets_column(marks ^ changes, evidence.classes, is_idle),
        missing_labels=missing,
        spurious_labels=spurious,
        fault=strings(map(_in_words, missing.to_pylist(), spurious.to_pylist())).cast(pa.string()),
    )


def _in_words(missing: Sequence[Any] | None, spurious: Sequence[Any] | None) -> str | None:
    parts = ((names, fault) for names, fault in ((missing, "missing"), (spurious, "spurious")) if names)
    said = [f"{' and '.join(names)} seem{'s' * (len(names) == 1)} to be {fault}" for names, fault in parts]
    return f"Of its classes, {', and '.join(said)}." if said else None
