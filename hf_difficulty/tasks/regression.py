"""Regression: each row has one number, and so has the model."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import measures
from ..data import REGRESSION, Column, LabelledData, number_column, parse_number, spell_number, strings
from ..recording import StoredLabels
from ._evidence import Evidence, SplitScores
from ._margins import MarginTask, in_chunks
from ._task import NUMBERS, Choices, Seen, Task


@dataclass(frozen=True)
class Scales:
    """The mean and the standard deviation of the first split's labels, and the model's root mean squared error."""

    mean: float
    spread: float
    error: float


class Regression(MarginTask):
    """A prediction is right if it lies within twice the model's usual error of the label."""

    rank, name, outputs, problem_type = 20, REGRESSION, NUMBERS, "regression"
    other, baseline = "another value", "the mean label does"
    wording: ClassVar = {
        "forgotten": "The model came near the label, and then moved away.",
        "toss_up": "The prediction is off by about twice the model's usual error.",
        "not_learned": "The prediction is far from the label, but not far enough to accuse it.",
    }

    def __init__(self, *, gives_logits: bool = False) -> None:
        self._gives_logits = gives_logits

    def claim(self, seen: Seen) -> Task | None:
        """Under binary cross-entropy, the output is the logit of a label from 0 to 1."""
        fits = seen.shape[1:] == (1,) and seen.labels.ndim == 1
        return type(self)(gives_logits=seen.problem_type == "multi_label_classification") if fits else None

    def keep(self, logits: Any) -> Any:
        return logits.float().sigmoid() if self._gives_logits else logits

    def stored_labels(self, labels: NDArray[Any], n_outputs: int, rows: NDArray[np.int64]) -> StoredLabels:
        return np.where(np.isfinite(labels), 0, -1), labels[:, None]

    def labels_of(self, data: LabelledData) -> NDArray[Any]:
        assert data.annotations is not None
        return np.asarray(data.annotations["label"], np.float64)

    def choices(self, outputs: NDArray[Any], labels: StoredLabels) -> Choices | None:
        return None

    def leads(self, outputs: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(-np.abs(outputs[..., 0] - targets))

    def fit(self, recorded: Sequence[SplitScores]) -> Scales:
        """The error is measured on held-out rows, if there are enough."""
        labels = _numbers(recorded[0])[recorded[0].columns["label"] >= 0]
        judged = [each for each in recorded if each.is_judged]
        if not (len(labels) and judged):
            return Scales(0, 1, 1)
        tests = (each for each in judged if each.is_a_test)
        rows = (test := next(tests, judged[0])).sample()
        spread = measures.spread_around(labels, mean := measures.trimmed_mean(labels))
        error = measures.trimmed_rms(test.logits[rows, 0] - _numbers(test)[rows])
        return Scales(mean, spread, max(error, 1e-3 * spread))

    def margins(self, outputs: Any, recorded: SplitScores, offsets: Any, fitted: Scales) -> NDArray[Any]:
        labels = _numbers(recorded)[:, None]
        return in_chunks(
            outputs, lambda block, rows: measures.margins_of_numbers(block[..., 0] - labels[rows], fitted.error)
        )

    def describe(self, evidence: Evidence, split: SplitScores) -> None:
        scales, labels = evidence.fitted, _numbers(split.recorded)
        predicted = np.where(split.has_logits, split.recorded.logits[:, 0], np.nan)
        pvi = measures.pvi_of_numbers(labels - predicted, scales.error, labels - scales.mean, scales.spread)
        split.columns.update(
            given=number_column(labels),
            prediction=number_column(rounded(predicted, scales.spread / 300)),
            residual=(labels - predicted).astype(np.float32),
            label_key=np.nan_to_num(labels) / scales.spread,  # so that copies conflict only if they are far apart
            pvi=pvi.astype(np.float32),
        )

    def shows_learning(self, evidence: Evidence, split: SplitScores) -> bool:
        rows = split.sample()
        found = measures.correlation(split.recorded.logits[rows, 0], split.recorded.columns["number"][rows])
        return bool(found.spearman > 2 / np.sqrt(len(rows)))

    def spell(self, labels: Column) -> Column:
        return strings(None if each is None else spell_number(each) for each in labels.to_pylist()).cast(pa.string())

    def read_spelled(self, spelled: str) -> Any:
        return float(spelled)

    def label_finder(
        self, classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
    ) -> Callable[[str], str | None]:
        return lambda cell: None if (number := parse_number(cell)) is None else spell_number(number)

    def is_same(self, typed: str, label: str) -> bool:
        return math.isclose(float(typed), float(label), rel_tol=1e-8, abs_tol=1e-9 * (abs(float(label)) > 1e-4))

    def describe_label(self, classes: Sequence[str]) -> tuple[str, str]:
        return "a number", "one such as 3.5"


def rounded(values: NDArray[Any], step: float) -> NDArray[np.float64]:
    """Without the digits that are finer than `step`."""
    return np.asarray(np.round(values.astype(np.float64), -int(np.floor(np.log10(step)))) + 0.0)


def _numbers(recorded: SplitScores) -> NDArray[np.float64]:
    """The file's own numbers where they are known, as a recording has them in single precision."""
    if "number" not in recorded.columns:
        table = recorded.given.annotations
        if table is not None and "label" in table.column_names:
            numbers = np.asarray(table["label"], np.float64)
        elif recorded.targets is None:
            numbers = np.full(len(recorded.logits), np.nan)
        else:
            numbers = np.asarray(pa.array(recorded.targets[:, 0]).cast(pa.string()).cast(pa.float64()))
        recorded.columns["number"] = np.where(recorded.columns["label"] >= 0, numbers, np.nan)
    return np.asarray(recorded.columns["number"])
