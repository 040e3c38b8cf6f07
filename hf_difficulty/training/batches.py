"""Where a batch's labels and a model's logits are, and which task they belong to."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Trainer

from ..errors import DifficultyError
from ..recording import IGNORE_INDEX, are_placeholders
from ..tasks import Seen, Task, check_architecture, find_task, task_for
from .processes import describe

LABEL_KEYS = ("labels", "label", "label_ids")

SHARDED = "its weights are sharded, as under FSDP or DeepSpeed"

Batch = Mapping[str, Any]


def find_labels(batch: Batch, label_names: Sequence[str]) -> torch.Tensor | None:
    """Return the batch's labels, `(n_rows,)`, `(n_rows, n_classes)` or `(n_rows, n_tokens)`, if it has any."""
    for key in (LABEL_KEYS[0], *label_names, *LABEL_KEYS[1:]):
        if isinstance(labels := batch.get(key), torch.Tensor):
            return labels.squeeze(1) if labels.ndim == 2 and labels.shape[1] == 1 else labels
    return None


def find_logits(output: Any) -> torch.Tensor | None:
    """Return the logits among a model's outputs: the entry of that name or `scores`, or the first that is no loss."""
    logits = (
        output.get("logits", output.get("scores")) if isinstance(output, Mapping) else getattr(output, "logits", output)
    )
    if isinstance(logits, tuple | list):
        logits = next((value for value in logits if isinstance(value, torch.Tensor) and value.ndim > 1), None)
    if not isinstance(logits, torch.Tensor):
        return None
    return logits.detach()[:, None] if logits.ndim == 1 else logits.detach()


@dataclass(frozen=True)
class ModelCall:
    """How to get logits from the model outside the Trainer's own steps.

    Attributes:
        accepted: The only keys to pass, if batches hold others that the user's `compute_loss` takes out.
        needs_labels: Whether `forward` fails without labels. It then gets stand-ins for the missing ones.
        compute_loss: The Trainer's, where batches hold raw texts that only the loss can give to the model.
        task: Says what to keep of the logits, once it is known.
    """

    model: torch.nn.Module
    label_names: Sequence[str]
    accepted: frozenset[str] | None = None
    needs_labels: bool = False
    compute_loss: Callable[..., Any] | None = None
    task: Task | None = None

    def __call__(self, batch: Batch) -> torch.Tensor | None:
        inputs = {key: value for key, value in batch.items() if self.accepted is None or key in self.accepted}
        for key in {*LABEL_KEYS, *self.label_names} & inputs.keys():
            labels = inputs.pop(key)
            if self.needs_labels:
                inputs[key] = labels.clamp(min=0)
        outputs: list[Any] = []
        if self.compute_loss:
            with self.model.register_forward_hook(lambda module, args, output: outputs.append(output)):
                self.compute_loss(self.model, inputs)
        logits = find_logits(outputs[-1] if outputs else self.model(**inputs))
        return self.task.keep(logits) if self.task and logits is not None else logits


@dataclass(frozen=True)
class FirstBatch:
    """What the first batch shows. `call`, a `ModelCall` or a `Scorer`, makes snapshots, or `obstacle` says why not."""

    task: Task
    n_classes: int
    call: Any
    obstacle: str = ""


def identify_task(
    model: torch.nn.Module,
    batch: Batch,
    trainer: Any,
    more_labels: Callable[[], NDArray[Any] | None],
    *,
    is_sharded: bool,
) -> FirstBatch:
    """Look at one training batch, with the model in evaluation mode, and at `more_labels` if it leaves doubt.

    Raises:
        DifficultyError: If no task fits it.
    """
    labels = find_labels(batch, trainer.label_names)
    check_architecture(architecture(model))
    if labels is None:
        raise DifficultyError(
            f"Training batches have no labels, only {sorted(batch)}; "
            "call the column 'labels', or name it in TrainingArguments(label_names=...)."
        )
    call, logits, obstacle = None, None, SHARDED
    if not is_sharded:
        try:
            call, logits = _find_call(model, batch, trainer)
        except torch.OutOfMemoryError:
            raise  # auto_find_batch_size waits for this
        except Exception as error:
            obstacle = f"calling it on a batch fails ({describe(error)})"
    if call is None:
        is_multiple_choice = getattr(batch.get("input_ids"), "ndim", 0) == 3
        config = getattr(model, "config", None)
        n_classes = batch["input_ids"].shape[1] if is_multiple_choice else getattr(config, "num_labels", None)
        if n_classes is None:
            raise DifficultyError(f"The model has no config.num_labels, and {obstacle}; give it one.")
        logits = torch.zeros(*labels.shape[: 1 + architecture(model).endswith("ForTokenClassification")], n_classes)
    elif logits is None:
        raise DifficultyError("The model's output has no 'logits'; return them, with shape (rows, classes).")
    values = labels.detach().cpu().double().numpy()
    if logits.ndim == 2 and (values.ndim == 2 or logits.shape[1] == 1):
        more = more_labels()
        values = more if more is not None and more.shape[1:] == values.shape[1:] else values
    task = task_of(model, trainer, values, tuple(logits.shape))
    return FirstBatch(task, task.keep(logits).shape[-1], call and replace(call, task=task), obstacle)


def has_own_loss(trainer: Any) -> bool:
    return bool(trainer.compute_loss_func) or type(trainer).compute_loss is not Trainer.compute_loss


def task_of(model: torch.nn.Module, trainer: Any, labels: NDArray[Any], shape: tuple[int, ...]) -> Task:
    if trainer._forced_task:
        return find_task(trainer._forced_task)
    is_stock = type(base_model(model)).forward.__module__.startswith("transformers.")
    is_binary_loss = type(getattr(trainer, "loss", None)).__name__ == "BinaryCrossEntropyLoss"  # a CrossEncoder's
    problem = "multi_label_classification" if is_binary_loss else problem_type(model)
    return task_for(Seen(architecture(model), problem, labels, shape, not is_stock or has_own_loss(trainer)))


def architecture(model: torch.nn.Module) -> str:
    return type(base_model(model)).__name__


def unpadded(values: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    """Of each row of a batch, the tokens that have a label, as an array of arrays."""
    rows = np.empty(len(values), object)
    for index, (row, is_word) in enumerate(zip(values, labels != IGNORE_INDEX, strict=True)):
        rows[index] = row[is_word]
    return rows


def problem_type(model: torch.nn.Module) -> str | None:
    """transformers takes any float labels, soft ones too, as multi-label, and then says so here."""
    return getattr(getattr(model, "config", None), "problem_type", None)


def base_model(model: torch.nn.Module) -> torch.nn.Module:
    return model.get_base_model() if hasattr(model, "get_base_model") else model  # under PEFT


def _find_call(model: torch.nn.Module, batch: Batch, trainer: Any) -> tuple[ModelCall, torch.Tensor | None]:
    label_names = trainer.label_names
    if any(kind.__module__.startswith("sentence_transformers.") for kind in type(trainer).__mro__):
        call = ModelCall(model, label_names, needs_labels=True, compute_loss=trainer.compute_loss)
        return call, call(batch)
    named = frozenset(inspect.signature(base_model(model).forward).parameters)
    for call in (ModelCall(model, label_names), ModelCall(model, label_names, named)):
        try:
            if (logits := call(batch)) is not None:
                return call, logits
        except (TypeError, AttributeError, KeyError, ValueError):
            continue
    call = ModelCall(model, label_names, named, needs_labels=True)
    return call, call(batch)


def find_class_names(task: Task, model: torch.nn.Module, dataset: Any, n_classes: int) -> list[str]:
    """Name the classes from the dataset's `ClassLabel`, or else from the model's config, or else by number."""
    if task.output_names:
        return list(task.output_names)
    features = getattr(dataset, "features", None)
    candidates = [getattr(features.get(key), "names", None) for key in LABEL_KEYS if isinstance(features, Mapping)]
    config = getattr(model, "config", None)
    if id2label := getattr(config, "id2label", None):
        candidates.append([id2label[index] for index in sorted(id2label, key=int)])
    if label2id := getattr(config, "label2id", None):
        candidates.append(sorted(label2id, key=lambda name: int(label2id[name])))
    for key in ("ner_tags", "tags") if isinstance(features, Mapping) else ():
        candidates.append(getattr(getattr(features.get(key), "feature", None), "names", None))  # type: ignore[union-attr]
    for candidate in filter(None, candidates):
        names = [str(name) for name in candidate]
        if len(names) == len(set(names)) == n_classes and not are_placeholders(names):
            return names
    return [str(number) for number in range(n_classes)]
