"""What a file format has to provide."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, ClassVar

from ..._plugins import Plugin
from ...errors import DifficultyError
from ..decoding import Text, decode, read_bytes
from ..edits import Edit
from ..options import DataOptions
from ..source import Source, named_cells


@dataclass(frozen=True)
class File:
    """A file whose bytes and text are read at most once, and only if a format asks for them."""

    path: Path
    encoding: str | None = None

    @cached_property
    def data(self) -> bytes:
        return read_bytes(self.path)

    @cached_property
    def text(self) -> Text:
        return decode(self.data, self.path.name, self.encoding)


class Format(Plugin, ABC):
    """The first format, by rank, that recognises a file reads it. The one with a destination's suffix writes it.

    Attributes:
        layout: The class of what `read` leaves in `Source.layout`, if the format can `rewrite`.
        name: For one that is no plain table: what `inspect` calls it. `--format table` passes over it.
    """

    suffixes: ClassVar[tuple[str, ...]]
    layout: ClassVar[type | tuple[()]] = ()
    name: ClassVar[str | None] = None

    @abstractmethod
    def recognises(self, file: File) -> bool: ...

    @abstractmethod
    def read(self, file: File, options: DataOptions) -> Source: ...

    def write(self, source: Source, suffix: str, out: IO[bytes]) -> None:
        """Write a table that may have come in any format. One without `suffixes` is never asked to."""
        raise NotImplementedError

    def rewrite(self, edit: Edit, file: File) -> bytes:
        """The content of an edited copy of `file`, in which whatever was not edited stays as it was."""
        encoding = edit.source.layout.encoding
        text = "".join(self.rewrite_text(edit, replace(file, encoding=encoding).text))
        try:
            return text.encode(encoding)
        except UnicodeEncodeError as error:
            raise DifficultyError(
                f"{encoding} cannot hold {error.object[error.start]!r}; save {file.path.name} as UTF-8 first."
            ) from None

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        """The same in pieces, for a format of text whose layout has an `encoding`."""
        raise NotImplementedError


def records_of(source: Source) -> Iterator[dict[str, Any]]:
    """The rows, for a format that cannot keep a `ClassLabel` and so gets its names."""
    table = source.table
    for name in source.class_labels:
        table = table.set_column(table.column_names.index(name), name, named_cells(source, name))
    return (record for batch in table.to_batches(max_chunksize=10_000) for record in batch.to_pylist())


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, it takes no other character for one."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def flat_cell(value: Any) -> Any:
    return as_json(value) if isinstance(value, list | dict | bytes) else value


def as_json(value: Any) -> str:
    def plain(other: Any) -> str:
        if isinstance(other, bytes):
            raise DifficultyError("The data holds images or other bytes; write a .parquet file or a folder.")
        return str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)
