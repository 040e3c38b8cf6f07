"""The scores that the explorer offers, each on one of three axes that are never passed off as each other."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .. import measures


class Score(NamedTuple):
    axis: str
    title: str
    meaning: str


AXES = {
    "people": {"title": "Human variation", "question": "Do people disagree?", "score": "annotation_entropy"},
    "complexity": {"title": "Complexity", "question": "Is the given label hard to learn?", "score": "confidence"},
    "uncertainty": {"title": "Uncertainty", "question": "Is the model unsure?", "score": "entropy"},
}
SCORES = {
    "label_error": Score("label", "Label error", "Probability that the label is wrong"),
    "annotation_entropy": Score("people", "Annotation entropy", "Disagreement among the votes, in bits"),
    "annotation_certainty": Score("people", "Annotation certainty", "Chance that the votes' majority would hold"),
    "confidence": Score("complexity", "Confidence", "Mean probability of the given label over epochs"),
    "variability": Score("complexity", "Variability", "Spread of the label's probability over epochs"),
    "correctness": Score("complexity", "Correctness", "Share of epochs in which the row was right"),
    "forgetting_events": Score("complexity", "Forgetting events", "Times the row went from right to wrong"),
    "aum": Score("complexity", "AUM", "Mean lead of the label's logit over its strongest rival"),
    "pvi": Score("complexity", "PVI", "Bits that the input adds to what class frequencies say of the label"),
    "early_exit": Score("complexity", "Early exit", "Share of layers that pass before the row is right for good"),
    "prediction_depth": Score("complexity", "Prediction depth", "First probe whose neighbours agree with the model"),
    "entropy": Score("uncertainty", "Entropy", "The model's doubt among the classes, in bits"),
    "set_size": Score("uncertainty", "Set size", "Classes in the conformal set; 0 means that none is likely"),
}
_ROWS_CORRELATED = 50_000
_FEWEST_ROWS_CORRELATED = 10


def compare_axes(table: pa.Table) -> list[dict[str, Any]]:
    """Spearman's correlation for each pair of axes in one split, on a uniform sample, which the page's is not."""
    rows = np.random.default_rng(0).choice(len(table), min(len(table), _ROWS_CORRELATED), replace=False)
    names = [axis["score"] for axis in AXES.values() if axis["score"] in table.column_names]
    values = {name: table[name].to_numpy()[rows] for name in names}
    pairs = []
    for x, y in itertools.combinations(names, 2):
        both = np.stack([values[x], values[y]])
        both = both[:, np.isfinite(both).all(axis=0)]
        if both.shape[1] >= _FEWEST_ROWS_CORRELATED and np.ptp(both, axis=1).all():
            found = measures.correlation(*both)
            pairs.append({"x": x, "y": y, "spearman": found.spearman, "interval": found.spearman_interval})
        elif both.size:
            pairs.append({"x": x, "y": y, "spearman": None})
    return pairs
