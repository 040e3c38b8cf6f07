"""A source as it was opened: a table that has not been interpreted yet."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._wording import listed
from ..errors import DifficultyError
from .arrow import Column, strings, take, to_integers
from .names import name_key

MOST_OFFERED = 20


@dataclass(frozen=True, eq=False)
class Source:
    """Every row and column of one file or split.

    Attributes:
        name: For messages; no directories.
        table: The cells. Those of a text table or a workbook are all texts.
        path: The file or folder, if there is one.
        layout: What the format's reader found out that its writer needs.
        has_header: False where the column names are made up.
        class_labels: The names of each `ClassLabel` column.
        split: Which split this is, of a dataset that has several.
        splits: Opens each split of that dataset.
        licence: As the dataset states it, if it does.
        format: The name of the format or of the tool's export, where it is no plain table.
        metadata: Columns that are never guessed to be the input or the label.
        preset: The options that read this table, where it was made from an export.
        to_export: Turns an `Edit` of this table into one of that export.
    """

    name: str
    table: pa.Table
    path: Path | None = None
    layout: Any = None
    has_header: bool = True
    class_labels: Mapping[str, list[str]] = field(default_factory=dict)
    split: str | None = None
    splits: Mapping[str, Callable[[], "Source"]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    licence: str = ""
    format: str | None = None
    metadata: frozenset[str] = frozenset()
    preset: Mapping[str, Any] = field(default_factory=dict)
    to_export: Callable[[Any], Any] | None = None

    def __len__(self) -> int:
        return int(self.table.num_rows)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column by name, with nested fields as `outer.inner`."""
        columns: dict[str, Column] = {}
        pending = list(zip(self.table.column_names, self.table.columns, strict=True))[::-1]
        while pending:
            name, column = pending.pop()
            if pa.types.is_struct(column.type) and not is_image(column):
                children = zip(column.type, column.flatten(), strict=True)
                pending += reversed([(f"{name}.{child.name}", values) for child, values in children])
            else:
                columns.setdefault(name, column)
        return columns

    def named(self, *keys: str) -> list[str]:
        """The columns whose own name, or else whose innermost name, has one of these keys."""
        whole = [name for name in self.columns if name_key(name) in keys]
        return whole or [name for name in self.columns if name_key(name.rpartition(".")[2]) in keys]

    def matches(self, wanted: str) -> list[str]:
        """The columns that a user may mean by a name or a position."""
        if wanted in self.columns:
            return [wanted]
        if found := self.named(name_key(wanted)):
            return found
        is_position = wanted.isdecimal() and 1 <= int(wanted) <= len(self.columns)
        return [list(self.columns)[int(wanted) - 1]] if is_position else []

    def spread(self, wanted: Sequence[str]) -> list[str]:
        """Take `a,b` for two columns, unless one has that name."""
        return [part for name in wanted for part in ([name] if name in self.columns else name.split(","))]

    def offered(self, wanted: str) -> str:
        """The columns, for a message. Where they are too many to list, those most like `wanted` come first."""

        def unlikeness(name: str) -> tuple[bool, float]:
            likeness = SequenceMatcher(None, name_key(wanted), name_key(name.rpartition(".")[2])).ratio()
            return likeness < 0.6 and name in self.metadata, -likeness

        are_few = len(self.columns) <= MOST_OFFERED
        return listed(self.columns if are_few else sorted(self.columns, key=unlikeness), most=MOST_OFFERED)

    def find(self, wanted: str, option: str) -> str:
        """The one column that a user named with `option`."""
        found = self.matches(wanted)
        if len(found) > 1:
            raise DifficultyError(f"{wanted!r} may mean {listed(found)} in {self.name}; give one in full to {option}.")
        if not found:
            columns = self.offered(wanted)
            raise DifficultyError(f"{self.name} has no column {wanted!r}; give {option} one of {columns}.")
        return found[0]


def named_cells(source: Source, name: str) -> Column:
    """A column, with the names of a `ClassLabel` in place of its numbers."""
    if not (names := source.class_labels.get(name)):
        return source.columns[name]
    numbers = to_integers(source.columns[name])
    return take(strings([*names, None]), np.where(numbers < 0, len(names), numbers))


def is_image(column: Column) -> bool:
    """Whether the column is stored as `datasets.Image` stores one."""
    return bool(pa.types.is_struct(column.type)) and {child.name for child in column.type} == {"bytes", "path"}


def features_of(table: pa.Table) -> dict[str, Any]:
    """What `datasets` says of each column in a table's metadata."""
    try:
        return dict(json.loads((table.schema.metadata or {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def class_labels_of(table: pa.Table) -> dict[str, list[str]]:
    return {
        name: [str(label) for label in feature["names"]]
        for name, feature in features_of(table).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
