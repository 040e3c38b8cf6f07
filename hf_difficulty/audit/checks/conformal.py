"""Each row's conformal set, and how often those of held-out rows hold the label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import measures
from ...measures import at_labels, ratio
from ...recording import row_chunks, zeros
from ...tasks import CLASS_LOGITS, WORD_LOGITS, Evidence, SplitScores
from ._check import Check, Figures
from ._coverage import set_figures


class ConformalSets(Check):
    rank, reads = 70, (CLASS_LOGITS, WORD_LOGITS)

    def score(self, evidence: Evidence) -> None:
        for split in evidence.splits:
            reference = evidence.reference_for(split)
            _add_sets(split.recorded or split, reference.recorded or reference, evidence.alpha)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        split = split.recorded or split
        is_judged, classes = split.judged_labels >= 0, evidence.classes
        labels, size, covered = (split.columns[name][is_judged] for name in ("label", "set_size", "covered"))
        if not (split.held_out and split.is_judged) or size.min() < 0:
            return {}
        rows = np.bincount(labels, minlength=len(classes))
        coverage, mean_size = (ratio(np.bincount(labels, each, len(classes)), rows) for each in (covered, size))
        by_class = {
            classes[k]: {"rows": rows[k], "coverage": coverage[k], "mean_set_size": mean_size[k]}
            for k in np.flatnonzero(rows).tolist()
        }
        return {"conformal": set_figures(size, covered, evidence.alpha, by_class)}


def _add_sets(scored: SplitScores, reference: SplitScores, alpha: float) -> None:
    """Add `set_size` and `covered`, calibrated on a sample of `reference`. No row helps to calibrate its own set."""
    n_rows = len(scored.logits)
    size, covered = zeros((n_rows,), np.int32), np.zeros(n_rows, bool)
    if (scored.columns["label"] < 0).any():
        scored.columns["prediction_set"] = zeros((n_rows, (scored.logits.shape[1] + 7) // 8), np.uint8)

    def store(rows: slice | NDArray[np.intp], sets: NDArray[Any]) -> None:
        if "prediction_set" in scored.columns:
            scored.columns["prediction_set"][rows] = np.packbits(sets, axis=1)
        size[rows] = sets.sum(axis=1)
        covered[rows] = at_labels(sets, scored.judged_labels[rows])

    sample = reference.sample()
    if len(sample) < 2:
        size[:] = -1
    else:
        fitted_on = reference.logits[sample], reference.judged_labels[sample]
        predictor = measures.ConformalPredictor.fit(*fitted_on, alpha=alpha, from_logits=True)
        for rows in row_chunks(scored.logits.shape):
            store(rows, predictor.predict(scored.logits[rows], from_logits=True))
        if scored is reference:
            store(sample, measures.cross_conformal_sets(*fitted_on, alpha=alpha, n_folds=None, from_logits=True))
        size[~scored.has_logits] = -1
    scored.columns.update(set_size=size, covered=covered)
