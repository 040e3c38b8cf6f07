"""`evaluate` modules at each of the Trainer's evaluations."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from numpy.typing import NDArray

from .._metric_path import metric_path
from ..data import TOKENS
from ..errors import DifficultyError
from ..measures import softmax
from ..recording import IGNORE_INDEX, StoredLabels
from ..tasks import CLASS_LOGITS, Task, find_task
from .batches import Batch, find_labels, find_logits, problem_type, task_of, unpadded
from .scopes import first_output
from .scorers import AnswerScorer, Scorer, find_scorer
from .snapshots import to_host

_LOWER_IS_BETTER = ("ece", "mce", "brier", "nll", "js_distance", "kl", "dist_ce")
_NEED_OTHER_INPUTS = ("annotation_certainty", "annotation_entropy", "cartography", "cp_set_size", "early_exit")
_READ_VOTES = ("human_alignment", "ua_accuracy")


def is_lower_better(metric: str) -> bool:
    """Whether a key such as `"ece"` or `"eval_dev_ece"` is one of this package's errors."""
    return any(metric == name or metric.endswith(f"_{name}") for name in _LOWER_IS_BETTER)


@dataclass(frozen=True)
class Evaluated:
    """What a task keeps of an evaluation, row by row; for words, as arrays of arrays."""

    task: Task
    logits: NDArray[Any]
    labels: NDArray[Any] | None

    def flat(self) -> tuple[NDArray[Any], StoredLabels]:
        """The logits and the labels as a recording has them."""
        logits, labels = self.logits, self.labels
        if labels is None:
            return logits, (np.full(len(logits), -1), None)
        if labels.dtype == object:
            logits, labels = np.concatenate(logits), np.concatenate(labels)
        return logits, self.task.stored_labels(labels, logits.shape[1], np.arange(len(labels)))


@dataclass
class Evaluation:
    """The logits and labels of one of the Trainer's own evaluations, taken as it runs and gathered in its order."""

    trainer: Any
    is_recorded: bool
    has_labels: bool = True
    _logits: list[NDArray[Any]] = field(default_factory=list)
    _labels: list[NDArray[Any]] = field(default_factory=list)
    _is_complete: bool = True
    _scorer: Scorer | None = None

    @cached_property
    def _model(self) -> torch.nn.Module:
        return extract_model_from_parallel(self.trainer.model, keep_torch_compile=False)

    @property
    def has_metrics(self) -> bool:
        """The metrics read labels and a choice among outputs, which a completion does not give."""
        return self.has_labels and not isinstance(self._scorer, AnswerScorer)

    def prediction_step(self, step: Callable[..., Any], model: Any, inputs: Batch, *args: Any, **kwargs: Any) -> Any:
        self._scorer = self._scorer or find_scorer(self.trainer, self._model, inputs)
        if self._scorer and not (self.is_recorded or self.has_metrics):
            self._is_complete = False
            return step(model, inputs, *args, **kwargs)
        labels = find_labels(inputs, self.trainer.label_names)
        if self._scorer:
            labels = torch.zeros(self._scorer.count_rows(inputs), dtype=torch.int64)
        self.has_labels &= labels is not None
        outputs: list[torch.Tensor] = []

        def keep(output: Any) -> None:
            logits = find_logits(output)
            if logits is not None and (logits.ndim == 2 or self._are_words(logits, labels)):
                outputs.append(logits.clone())  # the loss may change them in place

        with self._scorer.watch(model, inputs, len(labels), keep) if self._scorer else first_output(model, keep):  # type: ignore[arg-type]
            result = step(model, inputs, *args, **kwargs)
        self._is_complete &= bool(outputs) and (labels is None or len(labels) == len(outputs[0]))
        if self._is_complete:
            arrays = [self._gathered(each, outputs[0]) for each in (outputs[0], labels) if each is not None]
            for kept, values in zip((self._logits, self._labels), arrays, strict=False):
                kept.append(unpadded(values, arrays[1]) if outputs[0].ndim == 3 else values)
        return result

    def _are_words(self, logits: torch.Tensor, labels: torch.Tensor | None) -> bool:
        return labels is not None and self._task(np.empty((0, *labels.shape[1:])), tuple(logits.shape)) is not None

    def _gathered(self, values: torch.Tensor, logits: torch.Tensor) -> NDArray[Any]:
        accelerator, values = self.trainer.accelerator, values.to(logits.device)
        if logits.ndim == 3:
            values = accelerator.pad_across_processes(values, dim=1, pad_index=IGNORE_INDEX)
        return to_host(accelerator.gather_for_metrics(values))

    def _task(self, labels: NDArray[Any], shape: tuple[int, ...]) -> Task | None:
        with suppress(DifficultyError):
            return task_of(self._model, self.trainer, labels, shape)
        return None

    def result(self, task: Task | None) -> Evaluated | None:
        """Nothing if some batch gave no logits, or those of other classes, or of no task."""
        if not self._is_complete or len({logits.shape[1:] for logits in self._logits}) != 1:
            return None
        logits, labels = np.concatenate(self._logits), np.concatenate(self._labels) if self.has_labels else None
        if logits.dtype == object:
            return Evaluated(find_task(TOKENS), logits, labels)
        task = task or (self._scorer.task if self._scorer else None)
        task = task or self._task(self._stand_ins(logits) if labels is None else labels, logits.shape)
        return Evaluated(task, task.keep(torch.from_numpy(logits)).numpy(), labels) if task else None

    def _stand_ins(self, logits: NDArray[Any]) -> NDArray[Any]:
        """For labels, so that the model alone says what the task is."""
        if logits.shape[1] == 1:
            return np.array([0.5])
        return np.zeros_like(logits[:1] if problem_type(self.trainer.model) == "multi_label_classification" else [0])


class Metrics:
    """The chosen modules. Names are checked at once, and loaded at the first evaluation."""

    def __init__(self, chosen: Sequence[Any]) -> None:
        self._modules = [metric_path(_checked(metric)) if isinstance(metric, str) else metric for metric in chosen]
        self._own = [metric for metric in chosen if not isinstance(metric, str)]

    def __bool__(self) -> bool:
        return bool(self._modules)

    def compute(self, evaluated: Evaluated | None) -> dict[str, float]:
        """Score the rows that have a label and finite logits, and keep the results that are single numbers.

        Where a row has several choices to make, among words or classes, each counts by itself.
        """
        if evaluated is None:
            raise DifficultyError("the evaluation gave no logits of shape (rows, classes)")
        outputs, stored = evaluated.flat()
        if (choices := evaluated.task.choices(outputs, stored)) is None:
            return self._of_numbers(outputs[stored[0] >= 0, 0], np.asarray(stored[1])[stored[0] >= 0, 0])
        (logits, indices), soft = choices, stored[1] if evaluated.task.outputs == CLASS_LOGITS else None
        is_finite = np.isfinite(logits).all(axis=1)
        if not (indices >= 0).any():
            return {}
        if not (is_usable := is_finite & (indices >= 0)).any():
            raise DifficultyError("no labelled row has finite logits")
        results: dict[str, Any] = {}
        for module in self._loaded():
            references: NDArray[Any] = indices[is_usable]
            if getattr(module, "name", None) in _READ_VOTES:
                is_label = references[:, None] == np.arange(logits.shape[1])
                references = is_label.astype(float) if soft is None else soft[is_usable]
            results |= module.compute(**_predictions(module, logits[is_usable]), references=references)
        if "n_skipped" in results:
            results["n_skipped"] = int((~is_usable).sum())
        return _single_numbers(results)

    def _of_numbers(self, predictions: NDArray[Any], labels: NDArray[Any]) -> dict[str, float]:
        """This package's modules read classes, so only the user's own are asked."""
        results: dict[str, Any] = {}
        for module in self._own:
            results |= module.compute(predictions=predictions, references=labels)
        return _single_numbers(results)

    def _loaded(self) -> list[Any]:
        import evaluate  # slow, and not needed by a run that never evaluates

        self._modules = [evaluate.load(module) if isinstance(module, str) else module for module in self._modules]
        return self._modules


def _single_numbers(results: dict[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in results.items() if isinstance(value, numbers.Real)}


def _checked(name: str) -> str:
    if name in _NEED_OTHER_INPUTS:
        raise DifficultyError(
            f"The metric {name!r} needs more than one evaluation's logits and labels; "
            "take it out of metrics=, and compute it from trainer.recording."
        )
    return name


def _predictions(module: Any, logits: NDArray[np.float32]) -> dict[str, Any]:
    """Give a module what it asks for: logits, the predicted classes, or probabilities."""
    if "from_logits" in inspect.signature(getattr(module, "_compute", module.compute)).parameters:
        return {"predictions": logits, "from_logits": True}
    features = getattr(module, "features", None)
    features = features[0] if isinstance(features, list) else features
    dtype = str(getattr((features or {}).get("predictions"), "dtype", ""))
    if dtype.startswith("int"):
        return {"predictions": logits.argmax(axis=1)}
    probs = softmax(logits)
    return {"predictions": probs[:, 1] if dtype.startswith("float") and probs.shape[1] == 2 else probs}
