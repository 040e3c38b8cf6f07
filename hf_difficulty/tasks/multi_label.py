"""Multi-label classification: each row has any number of classes, and the model gives a logit for each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit

from .. import measures
from .._wording import listed
from ..data import (
    MULTI_LABEL,
    Column,
    LabelledData,
    label_key,
    parse_list,
    sets_column,
    split_cell,
    strings,
)
from ..errors import DifficultyError
from ..recording import IGNORE_INDEX, StoredLabels, multi_hot
from ._evidence import Evidence, SplitScores
from ._learning import is_above_nothing
from ._margins import MarginTask, in_chunks
from ._task import LABEL_LOGITS, Choices, Seen, Task
from .classification import class_finder

_JOINER, _NONE = " | ", "(none)"


class MultiLabel(MarginTask):
    rank, name, outputs, problem_type = 10, MULTI_LABEL, LABEL_LOGITS, "multi_label_classification"
    other = "other classes"

    def claim(self, seen: Seen) -> Task | None:
        fits = len(seen.shape) == 2 and seen.labels.shape[1:] == seen.shape[1:] and seen.problem_type != "regression"
        is_marked = np.isin(seen.labels, (0, 1, -1, IGNORE_INDEX)).all() or seen.problem_type == self.problem_type
        return self if fits and is_marked else None

    def stored_labels(self, labels: NDArray[Any], n_outputs: int, rows: NDArray[np.int64]) -> StoredLabels:
        """A row that leaves any class open, by a negative mark, is unlabelled."""
        if (is_bad := (labels > 1).any(axis=1)).any():
            raise DifficultyError(f"labels[{rows[is_bad.argmax()]}] has a value above 1; mark each class with 0 or 1.")
        return np.where((labels >= 0).all(axis=1), 0, -1), labels

    def labels_of(self, data: LabelledData) -> NDArray[Any]:
        assert data.annotations is not None
        return np.where(data.labels[:, None] >= 0, multi_hot(data.annotations["label"], len(data.class_names)), -1)

    def choices(self, outputs: NDArray[Any], labels: StoredLabels) -> Choices | None:
        return measures.as_choices(outputs[labels[0] >= 0], np.asarray(labels[1])[labels[0] >= 0])

    def leads(self, outputs: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        return measures.margins_of_sets(outputs, targets)

    def fit(self, recorded: Sequence[SplitScores]) -> Any:
        """How common each class is in the first split."""
        first = recorded[0]
        marks = _marks(first)[first.columns["label"] >= 0]
        return (marks.sum(axis=0) + 1) / (len(marks) + 2)

    def margins(self, outputs: Any, recorded: SplitScores, offsets: Any, fitted: Any) -> NDArray[Any]:
        marks = _marks(recorded)
        return in_chunks(outputs, lambda block, rows: self.leads(block, marks[rows]))

    def describe(self, evidence: Evidence, split: SplitScores) -> None:
        logits, marks, is_judged = split.recorded.logits, _marks(split.recorded), split.judged_labels >= 0
        pvi = in_chunks(logits, lambda block, rows: measures.pvi_of_sets(block, marks[rows], evidence.fitted))
        entropy = in_chunks(logits, lambda block, _: measures.entropy_of_sets(block))
        surest = in_chunks(logits, lambda block, _: expit(np.abs(block).min(axis=1)))
        split.recorded.columns["marks"] = marks
        split.columns.update(
            given=sets_column(marks, evidence.classes, split.columns["label"] < 0),
            prediction=sets_column(logits > 0, evidence.classes, ~split.has_logits),
            label_key=marks @ np.random.default_rng(0).integers(2**30, size=marks.shape[1]),
            pvi=np.where(is_judged, pvi, np.nan).astype(np.float32),
            entropy=np.where(split.has_logits, entropy, np.nan).astype(np.float32),
            predicted_probability=np.where(split.has_logits, surest, np.nan).astype(np.float32),
        )

    def shows_learning(self, evidence: Evidence, split: SplitScores) -> bool:
        """Whether the logits beat the frequencies, once each class's are put right."""
        rows = split.recorded.sample()
        logits, marks = split.recorded.logits[rows], split.recorded.columns["marks"][rows]
        return is_above_nothing(measures.pvi_after_scaling(logits, marks))

    def spell(self, labels: Column) -> Column:
        spelled = (None if each is None else _JOINER.join(sorted(each)) or _NONE for each in labels.to_pylist())
        return strings(spelled).cast(pa.string())

    def read_spelled(self, spelled: str) -> Any:
        return [] if spelled == _NONE else spelled.split(_JOINER)

    def label_finder(
        self, classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
    ) -> Callable[[str], str | None]:
        find_class = class_finder(classes, spellings, reserved)

        def find(cell: str) -> str | None:
            ways = [[cell], parse_list(cell), *(split_cell(cell, mark) for mark in (_JOINER, "|", ";", "#", "\n", ","))]
            for parts in (each for each in ways if each is not None and cell.strip()):
                if None not in (names := [find_class(str(part)) for part in parts]):
                    return _JOINER.join(sorted(set(map(str, names)))) or _NONE
            return _NONE if label_key(cell) in (_NONE, "none") else None

        return find

    def describe_label(self, classes: Sequence[str]) -> tuple[str, str]:
        return "a set of classes", f"{_NONE}, or any of {listed(classes)} with a | between them"


def _marks(recorded: SplitScores) -> NDArray[np.bool_]:
    return np.zeros(recorded.logits.shape, bool) if recorded.targets is None else recorded.targets > 0.5
