"""JSON Lines, and JSON that holds records or columns."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ..._wording import first_line, listed
from ...errors import DifficultyError
from ..decoding import Text, format_suffix
from ..edits import Cell, Edit
from ..limits import MAX_NESTING, check_columns, check_gaps, check_nesting
from ..options import DataOptions
from ..source import Source
from ._format import File, Format, as_json, records_of
from ._json_shapes import Record, Shape, Steps, find_shape
from ._json_text import DROP, JsonText, Patch

_SPACE = re.compile(r"\s*")
_FIELD = re.compile(rb'"([^"]*+)"\s*:')
_OPENING = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_MANY_FIELDS = 500
_EXACT_UP_TO = 2**53
_UNMARKED = bytes(set(range(256)) - set(b'"[]{}'))


@dataclass(frozen=True)
class JsonLayout:
    """`key` names the list of records, where an object wraps it."""

    key: str | None = None
    encoding: str = "utf-8"


class Json(Format):
    rank, suffixes, layout = 30, (".json", ".jsonl", ".ndjson"), JsonLayout

    def recognises(self, file: File) -> bool:
        return format_suffix(file.path) in self.suffixes or bool(_OPENING.match(file.text.data))

    def read(self, file: File, options: DataOptions) -> Source:
        return _read_json(file.text, file.path, options.split)

    def write(self, source: Source, suffix: str, out: IO[bytes]) -> None:
        lines = (as_json(record).encode() for record in records_of(source))
        if suffix == ".json":
            out.write(b"[\n" + b",\n".join(lines) + b"\n]\n")
        else:
            out.writelines(line + b"\n" for line in lines)

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        return _rewrite_json(edit, text, edit.source.layout)


def _read_json(text: Text, path: Path, split: str | None) -> Source:
    _check_nesting(text.data, path.name)
    if re.match(rb"\s*\{[^\n]*\}\s*\n\s*\{", text.data) and not _has_many_fields(text.data):
        with suppress(pa.ArrowException):
            table = _parse_lines(text.data)
            if not any(_may_be_rounded(column) for column in table.columns):
                return Source(path.name, table, path, JsonLayout(encoding=text.encoding), notes=text.notes)
    shape, notes = _load_records(text.data.decode(), path.name, split), text.notes
    if shape.others:
        notes += (f"Read the list {shape.key!r} of {path.name}, not {listed(shape.others)}; --split sets this.",)
    table = _table_of(shape.records, path.name)
    return Source(path.name, table, path, JsonLayout(shape.key, text.encoding), notes=notes)


def _may_be_rounded(column: pa.ChunkedArray) -> bool:
    if pa.types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if pa.types.is_list(column.type):
        return _may_be_rounded(pc.list_flatten(column))
    if not pa.types.is_floating(column.type):
        return False
    return bool((pc.max(pc.abs(column.filter(pc.is_finite(column)))).as_py() or 0) >= _EXACT_UP_TO)


def _whole_or_text(digits: str) -> int | str:
    return number if abs(number := int(digits)) < 2**63 else digits


def _fraction_or_text(digits: str) -> float | str:
    number = float(digits)
    return (
        number if abs(number) < _EXACT_UP_TO or Decimal(digits) in (Decimal(repr(number)), Decimal(number)) else digits
    )


# A number that is too long for a table is read as its digits.
_DECODER = json.JSONDecoder(
    strict=False, parse_int=_whole_or_text, parse_float=_fraction_or_text, parse_constant=lambda _: None
)


def _load_records(content: str, name: str, split: str | None) -> Shape:
    values = list(_values(content, name))
    if not values:
        raise DifficultyError(f"{name} is empty.")
    shape = find_shape(values, name, split)
    for position, record in enumerate(shape.records, 1):
        if not isinstance(record, dict):
            raise DifficultyError(
                f'Record {position:,} of {name} is not an object; write each row as {{"text": ..., "label": ...}}.'
            )
    return shape


def _table_of(records: list[Record], name: str) -> pa.Table:
    """A table of records, which it changes: a field whose type varies from row to row becomes text."""
    if not any(records):
        raise DifficultyError(f"{name} has no rows.")
    _unify(records, name)
    try:
        return _parse_lines(
            "\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode(errors="replace")
        )
    except pa.ArrowException as error:
        raise DifficultyError(f"{name} does not form a table: {first_line(error)}.") from error


def _check_nesting(data: bytes, name: str) -> None:
    """Refuse deep nesting before a parser recurses into it."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(bytes.maketrans(b'"[{]}', b"\0\1\1\xff\xff"), _UNMARKED), np.int8)
    is_in_string = np.logical_xor.accumulate(marks == 0)
    check_nesting(int(marks[~is_in_string].cumsum().max(initial=0)), name)


def _has_many_fields(data: bytes) -> bool:
    """Judged from samples. Arrow would give each field a cell in every row before a limit could be checked."""
    starts = range(0, len(data), max(len(data) // 32, 2**15))
    return len({field for start in starts for field in _FIELD.findall(data, start, start + 2**15)}) > _MANY_FIELDS


def _parse_lines(data: bytes) -> pa.Table:
    def parse(schema: pa.Schema | None) -> pa.Table:
        def in_blocks(size: int) -> pa.Table:
            options = pyarrow.json.ReadOptions(block_size=size), pyarrow.json.ParseOptions(explicit_schema=schema)
            return pyarrow.json.read_json(pa.BufferReader(data), *options)

        try:
            return in_blocks(2**22)
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error):
                raise
            return in_blocks(2**30)

    table = parse(None)
    schema = pa.schema(_without_timestamps(pa.struct(table.schema)))
    return table if schema == table.schema else parse(schema)


def _without_timestamps(kind: pa.DataType) -> pa.DataType:
    """Arrow takes texts that look like dates for timestamps, which would respell them."""
    if pa.types.is_struct(kind):
        return pa.struct([(child.name, _without_timestamps(child.type)) for child in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_timestamps(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _values(content: str, name: str) -> Iterator[Any]:
    position = 0
    try:
        while (space := _SPACE.match(content, position)) and space.end() < len(content):
            value, position = _DECODER.raw_decode(content, space.end())
            yield value
    except json.JSONDecodeError as error:
        raise DifficultyError(f"Line {error.lineno:,} of {name} is not valid JSON ({error.msg}); mend it.") from None
    except RecursionError:
        raise DifficultyError(f"Nesting of {name} is past the limit of {MAX_NESTING}; flatten it.") from None
    except ValueError:
        raise DifficultyError(f"{name} holds a number with thousands of digits; put it in quotes.") from None


def _unify(records: list[Record], name: str, depth: int = 1) -> None:
    check_nesting(depth, name)
    for key, holders in _holders(records, name).items():
        values = [record[key] for record in holders]
        if all(isinstance(value, dict) for value in values):
            _unify(values, name, depth + 1)
        elif not _is_uniform(values, name, depth + 1):
            for record, value in zip(holders, values, strict=True):
                record[key] = value if isinstance(value, str) else json.dumps(value)


def _holders(records: list[Record], name: str) -> dict[str, list[Record]]:
    """For each field, the records that have a value in it."""
    holders: dict[str, list[Record]] = {}
    for record in records:
        for key, value in record.items():
            if value is not None:
                holders.setdefault(key, []).append(record)
    check_columns(len(holders), name)
    check_gaps(len(records) * len(holders) - sum(map(len, holders.values())), name)
    return holders


def _is_uniform(values: list[Any], name: str, depth: int) -> bool:
    check_nesting(depth, name)
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {list}:
        return _is_uniform([item for value in values if value for item in value], name, depth + 1)
    if kinds == {dict}:
        fields = _holders([value for value in values if value], name)
        return all(_is_uniform([record[key] for record in held], name, depth + 1) for key, held in fields.items())
    if kinds == {int, float}:
        return all(abs(value) <= _EXACT_UP_TO for value in values if isinstance(value, int))
    return len(kinds) <= 1


def _rewrite_json(edit: Edit, text: Text, layout: JsonLayout) -> Iterator[str]:
    content, patch = text.data.decode(), Patch()
    shape = _load_records(content, edit.source.name, layout.key)
    changes, is_kept = edit.changes, edit.is_kept()
    for column, cells in changes.items():
        for row in (row for row in cells if is_kept[row]):
            field, *inner = _steps(shape.records[row], column, is_new=column not in edit.source.columns)
            patch.put((*shape.cell(row, str(field)), *inner), _json_value(edit, shape.records, column, cells[row]))
    if edit.adds_column and edit.cells:
        _fill_column(patch, shape, edit)
    for path in (path for row in np.flatnonzero(~is_kept).tolist() for path in shape.parts(row)):
        patch.put(path, DROP)
    # Escapes are needed only where the file had no other way to write a character.
    return JsonText(content, _DECODER, text.data.isascii() or not layout.encoding.startswith("utf")).patched(patch)


def _fill_column(patch: Patch, shape: Shape, edit: Edit) -> None:
    """Where cells go by position, a new column needs one in every row."""
    name = str(edit.column)
    *holder, last = shape.cell(0, name)
    if last == name:
        return
    column = Patch()
    for row in edit.rows.tolist():
        value = _json_value(edit, shape.records, name, edit.cells[row]) if row in edit.cells else None
        if shape.heading:
            patch.put(shape.cell(row, name), value)
        else:
            column[shape.cell(row, name)[-1]] = value
    if shape.heading:
        patch.put(shape.heading, name)
    else:
        patch.put(holder, list(column.values()) if isinstance(last, int) else dict(column))


def _json_value(edit: Edit, records: list[Record], column: str, cell: Cell) -> Any:
    kind = edit.source.columns[column].type if column in edit.source.columns else pa.null()
    if cell.value is not None:
        return cell.typed(kind)
    if cell.like_row is not None:
        value: Any = records[cell.like_row]
        for step in _steps(value, column):
            value = value[step]
        return value
    is_number = pa.types.is_integer(kind)
    return int(cell.text) if is_number and re.fullmatch(r"-?\d+", cell.text) else cell.text


def _steps(record: Any, path: str, *, is_new: bool = False) -> Steps:
    """The keys that a dotted path stands for, some of which may hold dots themselves."""
    record = record if isinstance(record, dict) else {}
    if is_new or path in record or "." not in path:
        return (path,)
    outers = (key for key, value in record.items() if path.startswith(f"{key}.") and isinstance(value, dict))
    outer = next(outers, path.partition(".")[0])
    return outer, *_steps(record.get(outer), path[len(outer) + 1 :])
