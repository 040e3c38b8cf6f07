"""Copies in a source's own format, in which whatever was not edited stays as it was."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import DifficultyError
from .decoding import Text, decode, read_bytes
from .delimited import Dialect
from .edits import Edit
from .json_records import JsonLayout, Record, load_records
from .workbook import SheetLayout, load_workbook


def rewrite(edit: Edit, path: Path) -> bytes:
    """The content of the edited copy of the text table, JSON file or workbook at `path`."""
    layout, data = edit.source.layout, read_bytes(path)
    if isinstance(layout, SheetLayout):
        return _rewrite_workbook(edit, data, layout)
    text = decode(data, path.name, layout.encoding)
    parts = _rewrite_table(edit, text, layout) if isinstance(layout, Dialect) else _rewrite_json(edit, text, layout)
    try:
        return "".join(parts).encode(layout.encoding)
    except UnicodeEncodeError as error:
        raise DifficultyError(
            f"{layout.encoding} cannot hold {error.object[error.start]!r}; save {path.name} as UTF-8 first."
        ) from None


def _rewrite_table(edit: Edit, text: Text, dialect: Dialect) -> Iterator[str]:
    yield dialect.title
    lines = io.StringIO(text.data.decode()[len(dialect.title) :], newline="").readlines()
    row_of_record = {int(record): row for row, record in enumerate(dialect.records)}
    is_kept, position, adds_column = edit.is_kept(), edit.position, edit.adds_column
    reader, start, record = dialect.reader(lines), 0, -1
    for cells in reader:
        original, start = "".join(lines[start : reader.line_num]), reader.line_num
        record += bool(cells)
        row = row_of_record.get(record, -1) if cells else -1
        new = edit.cells[row].text if row in edit.cells else None
        if adds_column and "".join(cells).strip():
            is_header = row < 0 and record < dialect.records[-1]  # Below the last row stand only totals.
            new = edit.column if is_header else new or ""
        if row >= 0 and not is_kept[row]:
            continue
        if new is None:
            yield original
        else:
            cells += [""] * (position + 1 - len(cells))
            cells[position] = new
            yield _line(cells, dialect) + original[len(original.rstrip("\r\n")) :]


def _line(cells: list[str], dialect: Dialect) -> str:
    if not dialect.quoted:
        return dialect.delimiter.join(cells)
    line = io.StringIO()
    csv.writer(line, delimiter=dialect.delimiter).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _rewrite_json(edit: Edit, text: Text, layout: JsonLayout) -> Iterator[str]:
    records, _, document = load_records(text, edit.source.name, layout.key)
    column = edit.column or ""
    values = {row: _json_value(edit, records, row) for row in edit.cells}
    for row, value in values.items():
        holder, key = _locate(records[row], column)
        holder[key] = value
    # Escapes are needed only where the file had no other way to write a character.
    settings: dict[str, Any] = {"ensure_ascii": text.data.isascii() or not layout.encoding.startswith("utf")}
    if layout.shape == "lines":
        lines = [line for line in text.data.splitlines() if line.strip()]
        for row in edit.rows.tolist():
            is_same = row not in values and len(lines) == len(records)
            yield (lines[row].decode() if is_same else json.dumps(records[row], **settings)) + layout.newline
        return
    indent = re.match(rb"\s*[\[{]\r?\n([ \t]+)", text.data)
    content = json.dumps(_rewrap(document, records, edit, layout), indent=indent and indent[1].decode(), **settings)
    yield f"{content}\n".replace("\n", layout.newline)


def _json_value(edit: Edit, records: list[Record], row: int) -> Any:
    cell, column = edit.cells[row], edit.column or ""
    if cell.like_row is not None:
        holder, key = _locate(records[cell.like_row], column)
        return holder[key]
    is_number = not edit.adds_column and pa.types.is_integer(edit.source.columns[column].type)
    return int(cell.text) if is_number and re.fullmatch(r"-?\d+", cell.text) else cell.text


def _locate(record: Record, path: str) -> tuple[Record, str]:
    """The object that holds a dotted path's value, and its key there."""
    if path in record or "." not in path:
        return record, path
    outer = next((key for key in record if path.startswith(f"{key}.")), path.partition(".")[0])
    if not isinstance(record.get(outer), dict):
        record[outer] = {}
    return _locate(record[outer], path[len(outer) + 1 :])


def _rewrap(document: Any, records: list[Record], edit: Edit, layout: JsonLayout) -> Any:
    rows = edit.rows.tolist()
    if isinstance(document, list):
        return [records[row] for row in rows]
    if layout.key is not None:
        return {**document, layout.key: [records[row] for row in rows]}
    if layout.shape == "list":
        keys = list(document)
        return {keys[row]: records[row] for row in rows}
    names = dict.fromkeys([*document, *([edit.column] if edit.adds_column else [])])
    columns = {name: [records[row].get(name) for row in rows] for name in names}
    if isinstance(index := next(iter(document.values())), list):
        return columns
    keys = np.array(list(index))[rows].tolist()
    return {name: dict(zip(keys, values, strict=True)) for name, values in columns.items()}


def _rewrite_workbook(edit: Edit, data: bytes, layout: SheetLayout) -> bytes:
    from openpyxl.worksheet.cell_range import CellRange

    # Formulas become their values: openpyxl cannot work them out again, nor keep them right when rows move.
    book = load_workbook(data, edit.source.name, data_only=True)
    sheet, column = book[layout.sheet], edit.position + 1
    values = {
        int(layout.rows[row]): cell.text
        if cell.like_row is None
        else sheet.cell(layout.rows[cell.like_row], column).value
        for row, cell in edit.cells.items()
    }
    if edit.adds_column and layout.header_row:
        values[layout.header_row] = edit.column
    for number, value in values.items():
        keep_as_text(sheet.cell(number, column, value))

    dropped, end, width = layout.rows[~edit.is_kept()].tolist(), sheet.max_row + 1, sheet.max_column
    for shift, (gap, next_gap) in enumerate(zip(dropped, [*dropped[1:], end], strict=False), 1):
        if next_gap > gap + 1:
            sheet.move_range(CellRange(min_col=1, min_row=gap + 1, max_col=width, max_row=next_gap - 1), rows=-shift)
    if dropped:
        sheet.delete_rows(end - len(dropped), len(dropped))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def keep_as_text(cell: Any) -> Any:
    """openpyxl takes a text that begins with `=` for a formula."""
    if isinstance(cell.value, str):
        cell.data_type = "s"
    return cell


def copy_images(edit: Edit, folder: Path, out: Path) -> None:
    """Copy the kept images, each into the subfolder of its label."""
    files = edit.source.columns["image"].to_pylist()
    out.mkdir()
    for row in sorted(edit.rows.tolist(), key=lambda row: row in edit.cells):  # Images that stay keep their names.
        target = out / files[row]
        if row in edit.cells:
            label = edit.cells[row].text
            if Path(label).name != label or label.startswith("."):
                raise DifficultyError(f"The class {label!r} cannot be a folder's name; write a .csv file instead.")
            target = out / label / files[row].split("/", 1)[-1]
        while target.exists():
            target = target.with_stem(f"{target.stem}_{row}")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / files[row], target)
