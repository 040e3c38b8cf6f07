"""The numbers for every row of one split."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import measures
from ..measures._blocks import at_labels
from ..recording import LazyArray, Recording
from ..recording.arrays import row_chunks
from .spill import zeros

_ROWS_FITTED = 200_000
_VALUES_FITTED = 2**22


@dataclass(frozen=True)
class Scored:
    """One split while it is audited. Each entry of `columns` has a value a row: NaN, or -1, where there is none.

    Attributes:
        logits: The kept model's, or else each row's last recorded ones; zeros for a row that has neither.
        has_logits: Whether the row has either.
        judged_labels: The labels, with -1 also for the rows without logits.
    """

    name: str
    held_out: bool
    logits: NDArray[np.floating[Any]]
    has_logits: NDArray[np.bool_]
    judged_labels: NDArray[np.int64]
    columns: dict[str, NDArray[Any]]
    epochs: LazyArray

    @property
    def is_judged(self) -> bool:
        return bool((self.judged_labels >= 0).any())

    @property
    def accuracy(self) -> float:
        return float((self.columns["predicted"] == self.judged_labels)[self.judged_labels >= 0].mean())

    @cached_property
    def accuracy_by_epoch(self) -> NDArray[np.float64]:
        return measures.accuracy_by_step(self.epochs, self.judged_labels)

    def sample(self) -> NDArray[np.intp]:
        """The rows to fit on: all with a label and logits, or a random part of them that bounds the memory."""
        return bounded_sample(np.flatnonzero(self.judged_labels >= 0), self.logits.shape[1])


def bounded_sample(rows: NDArray[np.intp], n_classes: int, most: int = _ROWS_FITTED) -> NDArray[np.intp]:
    limit = min(most, max(1000, _VALUES_FITTED // n_classes))
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))


def score_split(recording: Recording, split: str, null_probs: NDArray[np.float64]) -> Scored:
    """Everything that a row's own logits decide."""
    labels = recording.labels(split)
    logits, has_logits = _final_logits(recording, split)
    columns: dict[str, NDArray[Any]] = {"label": labels, "predicted": zeros(labels.shape, np.int32)}
    columns["rival"] = zeros(labels.shape, np.int32)
    judged_labels, epochs = np.where(has_logits, labels, -1), recording.logits(split)
    scored = Scored(split, recording.held_out(split), logits, has_logits, judged_labels, columns, epochs)

    def store(rows: slice, **named: NDArray[Any]) -> None:
        for name, values in named.items():
            if name not in columns:
                columns[name] = zeros(labels.shape)
            columns[name][rows] = values

    for rows in row_chunks(epochs.shape):
        on_map = measures.data_map(epochs[rows], labels[rows], from_logits=True)
        store(rows, **{name: values for name, values in vars(on_map).items() if name != "never_learned"})
        store(rows, **_final_scores(logits[rows], has_logits[rows], scored.judged_labels[rows], null_probs))
    columns["region"] = measures.map_regions(columns["confidence"], columns["variability"]).region
    if recording.has_layers(split):
        store(slice(None), early_exit=measures.early_exit(recording.layer_logits(split), labels))
    if (depth := recording.prediction_depth(split)) is not None:
        columns["prediction_depth"] = depth
    return scored


def _final_logits(recording: Recording, split: str) -> tuple[NDArray[np.floating[Any]], NDArray[np.bool_]]:
    epochs, kept = recording.logits(split), recording.kept_logits(split)
    logits, has_logits = zeros((len(epochs), epochs.shape[-1]), epochs.dtype), np.zeros(len(epochs), bool)
    for rows in row_chunks(epochs.shape):
        block = None if kept is None else kept[rows]
        if block is None or np.isnan(block[:, 0]).any():
            steps = epochs[rows] if block is None else np.concatenate([epochs[rows], block[:, None]], axis=1)
            last_seen = -1 - np.isnan(steps[:, ::-1, 0]).argmin(axis=1)
            block = steps[np.arange(len(steps)), last_seen]
        has_logits[rows] = ~np.isnan(block[:, 0])
        logits[rows] = np.where(has_logits[rows, None], block, 0)
    return logits, has_logits


def _final_scores(
    logits: NDArray[Any], has_logits: NDArray[np.bool_], labels: NDArray[np.int64], null_probs: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    is_judged = labels >= 0
    probs = measures.softmax(logits)
    rivals = np.where(np.arange(logits.shape[1]) == labels[:, None], -np.inf, logits)
    rival = rivals.argmax(axis=1)
    pvi = np.full(len(labels), np.nan)
    if is_judged.any():
        pvi = measures.pointwise_v_information(logits, labels, null_probs, from_logits=True).pvi
    return {
        "predicted": np.where(has_logits, logits.argmax(axis=1), -1),
        "rival": rival,
        "probability": np.where(is_judged, at_labels(probs, labels), np.nan),
        "margin": np.where(is_judged, at_labels(logits, labels) - at_labels(logits, rival), np.nan),
        "entropy": np.where(has_logits, measures.entropy(probs), np.nan),
        "pvi": pvi,
    }


def add_conformal_sets(scored: Scored, reference: Scored, alpha: float) -> None:
    """Add `set_size` and `covered`, calibrated on a sample of `reference`. No row helps to calibrate its own set."""
    n_rows = len(scored.logits)
    size, covered = zeros((n_rows,), np.int32), np.zeros(n_rows, bool)

    def store(rows: slice | NDArray[np.intp], sets: NDArray[Any]) -> None:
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
