"""The order in which to label the rows that have no label: those that the model is unsure of, and varied."""

from collections.abc import Iterator

import numpy as np

from ... import measures
from ...tasks import Evidence, SplitScores
from ._check import Check, Figures, about, count_of

_WEIGHT_OF_AN_OUTLIER = 0.25  # the model is unsure of it, but it may well belong to no class


class Unlabelled(Check):
    rank, reads = 38, None

    def score(self, evidence: Evidence) -> None:
        parts = [(split, (split.columns["label"] < 0) & split.has_logits) for split in evidence.splits]
        if not (parts := [(split, rows) for split, rows in parts if split.given.scanned and rows.any()]):
            return
        doubts = [
            (split.columns.get("interval_width", 1 - split.columns.get("predicted_probability", 0 * rows)) + 1e-6)[rows]
            * np.where(split.columns["is_outlier"][rows], _WEIGHT_OF_AN_OUTLIER, 1)
            for split, rows in parts
        ]
        places = np.concatenate([split.given.scanned["components"][rows] for split, rows in parts])
        ranks = 1 + np.argsort(measures.varied_order(np.concatenate(doubts), places))
        for (split, rows), own in zip(parts, measures.in_runs(ranks, map(len, doubts)), strict=True):
            split.columns["labelling_order"] = np.full(len(rows), -1)
            split.columns["labelling_order"][rows] = own

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        order = split.columns.get("labelling_order")
        return {} if order is None else {"to_label": np.count_nonzero(order > 0)}

    def findings(self, summary: Figures) -> Iterator[str]:
        if n_rows := sum(each.get("to_label", 0) for each in summary["splits"].values()):
            yield about(
                f"{count_of(n_rows, 'row has', 'rows have')} no label, and got a prediction; labelling_order says "
                "which would teach the most.",
                show="labelling_order",
            )
