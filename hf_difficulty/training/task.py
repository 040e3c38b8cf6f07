"""Everything that depends on the task: where labels and logits are, and which tasks can be recorded."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import DifficultyError
from ..recording.labels import are_placeholders, hard_labels
from .processes import describe

LABEL_KEYS = ("labels", "label", "label_ids")

Batch = Mapping[str, Any]


def find_labels(batch: Batch, label_names: Sequence[str]) -> torch.Tensor | None:
    """Return the batch's labels, `(n_rows,)` or soft `(n_rows, n_classes)`, if it has any."""
    for key in (LABEL_KEYS[0], *label_names, *LABEL_KEYS[1:]):
        if isinstance(labels := batch.get(key), torch.Tensor):
            return labels.squeeze(1) if labels.ndim == 2 and labels.shape[1] == 1 else labels
    return None


def find_logits(output: Any) -> torch.Tensor | None:
    """Return the logits among a model's outputs: the entry of that name, or else the first that is not the loss."""
    logits = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", output)
    if isinstance(logits, tuple | list):
        logits = next((value for value in logits if isinstance(value, torch.Tensor) and value.ndim > 1), None)
    return logits.detach() if isinstance(logits, torch.Tensor) else None


@dataclass(frozen=True)
class ModelCall:
    """How to get logits from the model outside the Trainer's own steps.

    Attributes:
        accepted: The only keys to pass, if batches hold others that the user's `compute_loss` takes out.
        needs_labels: Whether `forward` fails without labels. It then gets stand-ins for the missing ones.
    """

    model: torch.nn.Module
    label_names: Sequence[str]
    accepted: frozenset[str] | None = None
    needs_labels: bool = False

    def __call__(self, batch: Batch) -> torch.Tensor | None:
        inputs = {key: value for key, value in batch.items() if self.accepted is None or key in self.accepted}
        for key in {*LABEL_KEYS, *self.label_names} & inputs.keys():
            labels = inputs.pop(key)
            if self.needs_labels:
                inputs[key] = labels.clamp(min=0)
        return find_logits(self.model(**inputs))


@dataclass(frozen=True)
class Task:
    """What the first batch shows.

    Attributes:
        call: How to run the model for a snapshot, or `None`, with the reason in `obstacle`.
    """

    n_classes: int
    call: ModelCall | None
    obstacle: str = ""


def identify_task(model: torch.nn.Module, batch: Batch, label_names: Sequence[str], *, is_sharded: bool) -> Task:
    """Look at one training batch, with the model in evaluation mode.

    Raises:
        DifficultyError: Unless each row has one class, or one distribution over classes.
    """
    config = getattr(model, "config", None)
    labels = find_labels(batch, label_names)
    _check_declared_task(_base_model(model))
    if labels is None:
        raise DifficultyError(
            f"Training batches have no labels, only {sorted(batch)}; "
            "call the column 'labels', or name it in TrainingArguments(label_names=...)."
        )
    call, logits, obstacle = None, None, "its weights are sharded, as under FSDP or DeepSpeed"
    if not is_sharded:
        try:
            call, logits = _find_call(model, batch, label_names)
        except torch.OutOfMemoryError:
            raise  # auto_find_batch_size waits for this
        except Exception as error:
            obstacle = f"calling it on a batch fails ({describe(error)})"
    if call is None:
        input_ids = batch.get("input_ids")
        is_multiple_choice = input_ids is not None and input_ids.ndim == 3
        n_classes = batch["input_ids"].shape[1] if is_multiple_choice else getattr(config, "num_labels", None)
        if n_classes is None:
            raise DifficultyError(f"The model has no config.num_labels, and {obstacle}; give it one.")
    elif logits is None:
        raise DifficultyError("The model's output has no 'logits'; return them, with shape (rows, classes).")
    elif logits.ndim > 2:
        raise _refusal("Token classification or language modelling", f"the logits have shape {tuple(logits.shape)}")
    else:
        n_classes = logits.shape[1] if logits.ndim == 2 else 1
    _check_labels(labels, n_classes, is_multi_label=is_trained_as_multi_label(model))
    return Task(n_classes, call, obstacle)


def _refusal(task: str, evidence: str) -> DifficultyError:
    return DifficultyError(
        f"{task} cannot be recorded ({evidence}): each row needs one class out of two or more. "
        "Use transformers.Trainer for this run."
    )


def _base_model(model: torch.nn.Module) -> torch.nn.Module:
    return model.get_base_model() if hasattr(model, "get_base_model") else model  # under PEFT


def _check_declared_task(model: torch.nn.Module) -> None:
    name = type(model).__name__
    if name.endswith("ForTokenClassification"):
        raise _refusal("Token classification", f"the model is a {name}")
    if name.endswith("ForQuestionAnswering"):
        raise _refusal("Question answering", f"the model is a {name}")
    if name.endswith(("ForCausalLM", "ForMaskedLM", "LMHeadModel", "ForConditionalGeneration")):
        raise _refusal("Language modelling", f"the model is a {name}")
    if getattr(getattr(model, "config", None), "problem_type", None) == "regression":
        raise _refusal("Regression", "config.problem_type is 'regression'")


def _find_call(
    model: torch.nn.Module, batch: Batch, label_names: Sequence[str]
) -> tuple[ModelCall, torch.Tensor | None]:
    named = frozenset(inspect.signature(_base_model(model).forward).parameters)
    for call in (ModelCall(model, label_names), ModelCall(model, label_names, named)):
        try:
            if (logits := call(batch)) is not None:
                return call, logits
        except (TypeError, AttributeError, KeyError, ValueError):
            continue
    call = ModelCall(model, label_names, named, needs_labels=True)
    return call, call(batch)


def _check_labels(labels: torch.Tensor, n_classes: int, *, is_multi_label: bool) -> None:
    values = labels.detach().cpu().double().numpy()
    if n_classes < 2:
        raise _refusal("Regression", "the model gives one number for each row")
    if values.ndim == 1:
        if (values % 1 != 0).any():
            raise _refusal("Regression", "the labels are not whole numbers")
        return
    if values.shape[1:] != (n_classes,):
        raise _refusal("Token classification or language modelling", f"the labels have shape {values.shape}")
    if is_multi_label and (values % 1 == 0).all():
        raise _refusal("Multi-label classification", "config.problem_type is 'multi_label_classification'")
    try:
        hard_labels(values, n_classes)
    except DifficultyError:
        raise _refusal("Multi-label classification or regression", "a row's labels do not sum to 1") from None


def is_trained_as_multi_label(model: torch.nn.Module) -> bool:
    """transformers takes any float labels, soft ones too, as multi-label, and then says so in the config."""
    return getattr(getattr(model, "config", None), "problem_type", None) == "multi_label_classification"


def find_class_names(model: torch.nn.Module, dataset: Any, n_classes: int) -> list[str]:
    """Name the classes from the dataset's `ClassLabel`, or else from the model's config, or else by number."""
    features = getattr(dataset, "features", None)
    candidates = [getattr(features.get(key), "names", None) for key in LABEL_KEYS if isinstance(features, Mapping)]
    config = getattr(model, "config", None)
    if id2label := getattr(config, "id2label", None):
        candidates.append([id2label[index] for index in sorted(id2label, key=int)])
    if label2id := getattr(config, "label2id", None):
        candidates.append(sorted(label2id, key=lambda name: int(label2id[name])))
    for candidate in filter(None, candidates):
        names = [str(name) for name in candidate]
        if len(names) == len(set(names)) == n_classes and not are_placeholders(names):
            return names
    return [str(number) for number in range(n_classes)]
