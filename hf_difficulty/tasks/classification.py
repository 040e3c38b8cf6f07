"""Classification: each row has one class, or one distribution over classes, and the model gives a logit for each."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import measures
from ..data import CLASSIFICATION, label_key, name_column, name_key, sets_column
from ..errors import DifficultyError
from ..measures import at_labels
from ..recording import IGNORE_INDEX, StoredLabels, hard_labels, row_chunks, zeros
from ._evidence import Evidence, SplitScores
from ._learning import add_data_map, beats_frequencies, check_learning, show_data_map, store
from ._rules import add_verdicts, reasons
from ._task import CLASS_LOGITS, Seen, Task
from ._verdicts import VERDICTS

_FEWEST_ROWS_TO_DOUBT = 5
_FEWEST_ROWS_TO_MISS = 3
_SUREST_FIT = 0.01


class Classification(Task):
    """`one_output` is what a model gives that has a single output for two classes: a `logit` or a `probability`."""

    rank, name, outputs, problem_type = 0, CLASSIFICATION, CLASS_LOGITS, "single_label_classification"

    def __init__(self, one_output: str | None = None) -> None:
        self._one_output, self.has_one_output = one_output, one_output is not None

    def claim(self, seen: Seen) -> Task | None:
        labels, is_whole = seen.labels, (seen.labels % 1 == 0).all()
        if len(seen.shape) != 2:
            return None
        if seen.shape[1] == 1:
            # With one output, the models of transformers fit the labels by their squared error.
            is_logit = seen.has_own_loss or seen.problem_type not in (None, "regression")
            is_binary = labels.ndim == 1 and np.isin(labels, (0, 1, IGNORE_INDEX)).all()
            return type(self)("logit" if is_logit else "probability") if is_binary else None
        if seen.problem_type == "regression":
            return None
        if labels.ndim == 1:
            return self if is_whole else None
        if labels.shape[1:] != seen.shape[1:] or (is_whole and seen.problem_type == "multi_label_classification"):
            return None
        try:
            hard_labels(labels, seen.shape[1])
        except DifficultyError:
            return None
        return self

    def keep(self, logits: Any) -> Any:
        if self._one_output is None:
            return logits
        second = logits.float().logit(_SUREST_FIT) if self._one_output == "probability" else logits
        both = second.repeat(1, 2)
        both[:, 0] = 0
        return both

    def stored_labels(self, labels: NDArray[Any], n_outputs: int, rows: NDArray[np.int64]) -> StoredLabels:
        return hard_labels(labels, n_outputs, rows=rows), labels if labels.ndim == 2 else None

    def score(self, evidence: Evidence) -> None:
        first, n_classes = evidence.splits[0], len(evidence.classes)
        labels = first.columns["label"]
        null_probs = measures.label_frequencies(labels, n_classes, smoothing=1)
        counts = np.bincount(labels[labels >= 0], minlength=n_classes)
        evidence.is_rare = first.is_training & (counts < min(_FEWEST_ROWS_TO_DOUBT, counts.mean() / 2))
        for split in evidence.splits:
            _score_split(evidence, split, null_probs)
        evidence.is_never_predicted = _never_predicted(evidence.splits, n_classes)
        is_known = ~evidence.is_never_predicted
        check_learning(evidence, lambda split: beats_frequencies(split, null_probs, is_known), self.baseline)

    def judge(self, evidence: Evidence, split: SplitScores) -> None:
        add_verdicts(evidence, split, evidence.is_rare)

    def show(self, values: Mapping[str, Any], classes: Sequence[str]) -> dict[str, pa.Array]:
        other = np.where(values["verdict"] == VERDICTS.index("mislabelled"), values["suggested_label"], values["rival"])
        shown = {name: name_column(values[name], classes) for name in ("label", "predicted", "suggested_label")}
        shown |= {"reason": reasons(values, other, classes), **show_data_map(values)}
        if "prediction_set" in values:
            sets = np.unpackbits(values["prediction_set"], axis=1, count=len(classes)).astype(bool)
            shown["prediction_set"] = sets_column(sets, classes, values["set_size"] < 0)
        return shown

    def label_finder(
        self, classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
    ) -> Callable[[str], str | None]:
        return class_finder(classes, spellings, reserved)


def class_finder(
    classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
) -> Callable[[str], str | None]:
    by_key = {label_key(spelling): name for spelling, name in spellings.items()}
    by_key |= {label_key(name): name for name in classes}
    loose = {name_key(name): name for name in classes}
    if len(loose) < len(classes) or any(key.isdecimal() for key in loose):
        loose = {}
    loose = {key: name for key, name in loose.items() if key not in reserved}
    return lambda cell: cell if cell in classes else by_key.get(label_key(cell)) or loose.get(name_key(cell))


def _score_split(evidence: Evidence, split: SplitScores, null_probs: NDArray[np.float64]) -> None:
    recording, columns, labels = evidence.recording, split.columns, split.columns["label"]
    columns.update(predicted=zeros(labels.shape, np.int32), rival=zeros(labels.shape, np.int32))
    add_data_map(evidence, split)
    for rows in row_chunks(split.epochs.shape):
        scores = final_scores(split.logits[rows], split.has_logits[rows], split.judged_labels[rows], null_probs)
        store(split, rows, **scores)
    if split.given.fold_logits is not None:
        store(split, slice(None), fold_confidence=at_labels(measures.softmax(split.given.fold_logits), labels))
    if recording.has_layers(split.name):
        store(split, slice(None), early_exit=measures.early_exit(recording.layer_logits(split.name), labels))
    if (depth := recording.prediction_depth(split.name)) is not None:
        columns["prediction_depth"] = depth


def final_scores(
    logits: NDArray[Any], has_logits: NDArray[np.bool_], labels: NDArray[np.int64], null_probs: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    is_judged = labels >= 0
    probs = measures.softmax(logits)
    rivals = measures.without_labels(logits, labels)
    rival = rivals.argmax(axis=1)
    pvi = np.full(len(labels), np.nan)
    if is_judged.any():
        pvi = measures.pointwise_v_information(logits, labels, null_probs, from_logits=True).pvi
    return {
        "predicted": np.where(has_logits, logits.argmax(axis=1), -1),
        "predicted_probability": np.where(has_logits, probs.max(axis=1), np.nan),
        "rival": rival,
        "probability": np.where(is_judged, at_labels(probs, labels), np.nan),
        "margin": np.where(is_judged, at_labels(logits, labels) - at_labels(logits, rival), np.nan),
        "entropy": np.where(has_logits, measures.entropy(probs), np.nan),
        "pvi": pvi,
    }


def _never_predicted(splits: list[SplitScores], n_classes: int) -> NDArray[np.bool_]:
    given, predicted = (
        sum(np.bincount(each[each >= 0], minlength=n_classes) for each in (split.columns[name] for split in splits))
        for name in ("label", "predicted")
    )
    return np.asarray((given >= _FEWEST_ROWS_TO_MISS) & (predicted == 0))
