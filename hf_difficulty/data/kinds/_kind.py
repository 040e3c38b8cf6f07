"""What a kind of label has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import pyarrow as pa

from ..._plugins import Plugin
from ...errors import DifficultyError
from ..columns import RoleFinder, Roles
from ..edits import Cell
from ..inputs import read_inputs
from ..options import DataOptions
from ..source import Source

Cells = dict[str, dict[int, Cell]]
"""New cells, by column and then by row."""


@dataclass(frozen=True)
class Request:
    """A source to read, and how.

    Attributes:
        known_classes: Those of the training data, where this is evaluation data, which need have no labels.
        prefix: What the options are called in messages: `--` or `--eval-`.
        carried: Columns that are kept beside the rows, and so have no other part.
    """

    source: Source
    options: DataOptions
    known_classes: list[str] | None = None
    prefix: str = "--"
    carried: Sequence[str] = ()

    def label_column(self) -> str | None:
        """The one that was named, or else the one that would be taken for a column of classes."""
        if self.options.label:
            found = self.source.matches(self.options.label)
            return found[0] if len(found) == 1 else None
        finder = RoleFinder(self.source, self.options, votes=tuple(self.options.votes))
        finder.taken.update(self.carried, *map(self.source.matches, self.source.spread(self.options.text)))
        with suppress(DifficultyError):
            return finder.label()
        return None

    def no_label(self, what: str) -> list[str]:
        """A note, where the rows may do without labels."""
        if self.options.label:
            self.source.find(self.options.label, f"{self.prefix}label")
        if self.known_classes is None:
            raise DifficultyError(f"{self.source.name} has no column of {what}; name it with {self.prefix}label.")
        return [without_labels_note(self.source.name, self.prefix)]

    def inputs_beside(self, taken: Sequence[str]) -> tuple[Roles, pa.Table, list[str]]:
        """The text or image columns among those that are not `taken`, their cells, and notes."""
        finder = RoleFinder(self.source, replace(self.options, label=None), prefix=self.prefix, votes=tuple(taken))
        roles = finder.find(needs_label=False, never_guessed=self.carried)
        if roles.choices:
            raise DifficultyError(f"Multiple choice needs one right choice a row; check {self.prefix}text and --task.")
        inputs, notes = read_inputs(self.source, roles)
        return roles, inputs, [*roles.notes, *notes]

    def id_column(self) -> str | None:
        return self.options.id and self.source.find(self.options.id, f"{self.prefix}id")


@dataclass(frozen=True)
class Annotated:
    """What a kind has read. `annotations` is described at `LabelledData`, and `roles.label` names its columns."""

    roles: Roles
    inputs: pa.Table
    annotations: pa.Table
    class_names: list[str]
    notes: list[str] = field(default_factory=list)
    choice_columns: tuple[str, ...] = ()


class Kind(Plugin, ABC):
    """Without `--task`, the first kind by rank that claims a source reads it. What none claims is classification.

    Attributes:
        name: That of its task.
        takes_votes: Whether it reads `--votes`.
    """

    name: ClassVar[str]
    takes_votes: ClassVar[bool] = False

    @abstractmethod
    def claims(self, request: Request) -> bool: ...

    @abstractmethod
    def read(self, request: Request) -> Annotated: ...

    @abstractmethod
    def cells(self, request: Request, labels: Mapping[int, Any]) -> Cells:
        """What to write for some rows' new labels, in the source's own form. Classes come by name."""


def without_labels_note(name: str, prefix: str) -> str:
    return f"{name} has no label column, so its rows are unlabelled; {prefix}label names one."
