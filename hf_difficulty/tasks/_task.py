"""What a task has to say, from a batch of training to correcting a label."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._plugins import Plugin
from .._wording import listed
from ..data import CLASSIFICATION, Column, LabelledData
from ..errors import DifficultyError
from ..recording import RecordedRows, Recording, StoredLabels
from ._evidence import Evidence, SplitScores

CLASS_LOGITS, WORD_LOGITS, LABEL_LOGITS, NUMBERS = "class logits", "word logits", "label logits", "numbers"
ANSWER_SCORES, REWARDS = "answer scores", "rewards"

Choices = tuple[NDArray[Any], NDArray[Any]]
"""The logits `(n, n_classes)` and the labels `(n,)` of choices among classes."""


@dataclass(frozen=True)
class Seen:
    """What a Trainer's model and some of its labels show.

    Attributes:
        shape: That of a batch's logits.
        has_own_loss: Whether the user computes the loss, and not a model of transformers.
    """

    architecture: str
    problem_type: str | None
    labels: NDArray[Any]
    shape: tuple[int, ...]
    has_own_loss: bool = False


class Task(Plugin, ABC):
    """One kind of label. Tensors pass through it by their own methods, so it needs no torch.

    Attributes:
        outputs: What the recorded numbers are. The checks that read such numbers run on this task's audits.
        auto_models: For each modality, the name of the class of transformers that loads a model with its head.
        baseline: What a model knows that has not learned, to complete "nothing that ... not give".
    """

    name: ClassVar[str]
    outputs: ClassVar[str]
    auto_models: ClassVar[Mapping[str, str]] = {
        "text": "AutoModelForSequenceClassification",
        "multiple_choice": "AutoModelForMultipleChoice",
        "image": "AutoModelForImageClassification",
    }
    baseline: ClassVar[str] = "the class frequencies do"
    problem_type: ClassVar[str | None] = None
    output_names: ClassVar[tuple[str, ...]] = ()  # where the data has no classes to name them by
    drops: ClassVar[tuple[str, ...]] = ()  # the labels that a row cannot be written with, so that `apply` drops it
    has_one_output = False  # for two classes

    def head(self, class_names: Sequence[str]) -> dict[str, Any]:
        """The settings of a model's config that give it a new head."""
        return {
            "id2label": dict(enumerate(class_names)),
            "label2id": {label: index for index, label in enumerate(class_names)},
            "problem_type": self.problem_type,
        }

    @abstractmethod
    def claim(self, seen: Seen) -> "Task | None":
        """Itself, or a variant of itself, if this is a run of its kind."""

    def keep(self, logits: Any) -> Any:
        """What to record of a batch's logits. It runs on the device, in every step."""
        return logits

    @abstractmethod
    def stored_labels(self, labels: NDArray[Any], n_outputs: int, rows: NDArray[np.int64]) -> StoredLabels:
        """A batch's labels as a recording keeps them."""

    def labels_of(self, data: LabelledData) -> NDArray[Any]:
        """A file's labels as a batch has them; those of words end to end."""
        return data.labels

    def to_import(self, labels: StoredLabels, n_outputs: int) -> dict[str, Any]:
        """Stored labels as the arguments of `import_split`."""
        indices, soft = labels
        if self.outputs in (CLASS_LOGITS, WORD_LOGITS):
            return {"labels": indices if soft is None else soft}
        return {"labels": indices, "targets": np.full((len(indices), n_outputs), np.nan) if soft is None else soft}

    def choices(self, outputs: NDArray[Any], labels: StoredLabels) -> Choices | None:
        """The outputs as choices among classes, which is what the measures of calibration read."""
        return outputs, labels[0]

    def read_splits(self, recording: Recording, sources: Mapping[str, RecordedRows]) -> list[SplitScores]:
        return [SplitScores.of(recording, name, source) for name, source in sources.items()]

    @abstractmethod
    def score(self, evidence: Evidence) -> None:
        """Add the columns that follow from each row's own outputs. The checks come next."""

    @abstractmethod
    def judge(self, evidence: Evidence, split: SplitScores) -> None:
        """Add `verdict`, as indices into `VERDICTS`, once the checks have added their columns."""

    @abstractmethod
    def show(self, values: Mapping[str, Any], classes: Sequence[str]) -> dict[str, pa.Array]:
        """Of some rows' columns, those that a reader should not get as bare numbers; and `reason`."""

    def spell(self, labels: Column) -> Column:
        """A column of labels as the texts that stand for them in a review."""
        return labels

    def read_spelled(self, spelled: str) -> Any:
        """The label for which `spell` gives this text."""
        return spelled

    @abstractmethod
    def label_finder(
        self, classes: Sequence[str], spellings: Mapping[str, str], reserved: Collection[str]
    ) -> Callable[[str], str | None]:
        """A function from what a reviewer typed to the label that it means, if any, as `spell` gives it.

        Args:
            spellings: Other names for the classes, such as the numbers that the data uses for them.
            reserved: Words such as `drop`, which a label must not be taken for by mere likeness.
        """

    def describe_label(self, classes: Sequence[str]) -> tuple[str, str]:
        """For a message: what a label is, and how to write one."""
        return "a class", f"one of {listed(classes)}"

    def is_same(self, typed: str, label: str) -> bool:
        """Whether a spelled label is another one, as far as a spreadsheet keeps it."""
        return typed == label

    def misfit(self, label: str, row: Mapping[str, Any]) -> str | None:
        """Why a label cannot be that of a row of the scores, if it cannot."""
        return None


def find_task(name: str | None = None) -> Task:
    """Recordings and audits that name no task are of classification."""
    for task in Task.members():
        if task.name == (name or CLASSIFICATION):
            return task
    raise DifficultyError(f"This version does not know the task {name!r}; upgrade hf_difficulty.")


_OTHER_HEADS = {
    "Question answering": ("ForQuestionAnswering",),
    "Language modelling": ("ForCausalLM", "ForMaskedLM", "LMHeadModel", "ForConditionalGeneration"),
}


def check_architecture(architecture: str) -> None:
    for what, endings in _OTHER_HEADS.items():
        if architecture.endswith(endings):
            raise _refusal(what, f"the model is a {architecture}")


def task_for(seen: Seen) -> Task:
    """The first task, by rank, that claims the run."""
    check_architecture(seen.architecture)
    if task := next(filter(None, (each.claim(seen) for each in Task.members())), None):
        return task
    if len(seen.shape) == 2 and seen.labels.shape[1:] == seen.shape[1:]:
        raise _refusal("Regression on several numbers", f"each row has {seen.shape[1]} that are not classes")
    labels = "are not whole numbers" if seen.labels.ndim == 1 else f"have shape {seen.labels.shape}"
    raise _refusal("This task", f"the logits have shape {seen.shape}, and the labels {labels}")


def _refusal(what: str, evidence: str) -> DifficultyError:
    return DifficultyError(
        f"{what} cannot be recorded ({evidence}): each row needs a class, a set of classes, one number or a tag for "
        "each word; or, for a model that generates, input_ids and the answer's tokens as labels. "
        "Use transformers.Trainer for this run."
    )
