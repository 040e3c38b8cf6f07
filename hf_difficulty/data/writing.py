"""Writing edited data, in the format that the destination's name asks for."""

import csv
import io
import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import DifficultyError
from ._arrow import strings, take, to_integers
from .decoding import format_suffix, open_for_writing
from .delimited import Dialect
from .edits import Edit
from .json_records import JsonLayout
from .opening import TABLE_SUFFIXES
from .rewriting import copy_images, keep_as_text, rewrite
from .source import Source
from .workbook import SHEET_ROWS, SheetLayout

_SHEET_CELL = 32_767


def is_folder(out: Path, source: Source | None = None) -> bool:
    """Whether `out` names a folder, rather than a file in a known format or in the source's own."""
    return format_suffix(out) not in TABLE_SUFFIXES and not (source is not None and _has_own_format(source, out))


def check_new(out: Path, originals: Sequence[Path | None], *, overwrite: bool) -> None:
    """Refuse a destination that is, holds or lies in an original, or that exists and may not be replaced."""
    target = out.resolve()
    for original in (path.resolve() for path in originals if path is not None and path.exists()):
        is_same = out.exists() and out.samefile(original)
        if is_same or target.is_relative_to(original) or original.is_relative_to(target):
            raise DifficultyError(
                f"Writing {out} would change {original.name}, which stays as it is; give another --out."
            )
    if out.is_dir() and (not is_folder(out) or any(out.iterdir())):
        raise DifficultyError(f"{out} is a folder in use; give --out a file's name or a new folder.")
    if out.is_file() and ((is_folder(out) and not out.suffix) or not overwrite):
        raise DifficultyError(f"{out} exists; give another --out, or --overwrite to replace a file.")


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `out` only once it is whole."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as folder:
        draft = Path(folder) / out.name
        yield draft
        draft.replace(out)


def write_edit(edit: Edit, out: Path) -> None:
    source = edit.source
    with drafting(out) as draft:
        if source.path and _has_own_format(source, out):
            content = rewrite(edit, source.path)
            with open_for_writing(draft) as file:
                file.write(content)
        elif not is_folder(out):
            write_table(edit.table(), draft, source.class_labels)
        elif source.path and source.layout == "images":
            copy_images(edit, source.path, draft)
        elif out.suffix:
            raise DifficultyError(
                f"{out.suffix} files cannot be written; end --out in {', '.join(TABLE_SUFFIXES)}, "
                "or in no suffix for a saved dataset."
            )
        else:
            edit.dataset().save_to_disk(str(draft))


def write_splits(edits: Mapping[str, Edit], out: Path) -> None:
    """Write a dataset with several splits as it came: as a folder of files or of image folders, or else saved."""
    paths = [edit.source.path for edit in edits.values()]
    with drafting(out) as draft:
        if all(path and edit.source.layout != "dataset" for path, edit in zip(paths, edits.values(), strict=True)):
            for split, path in zip(edits, paths, strict=True):
                write_edit(
                    edits[split],
                    draft / (path.name if path and path.name.lower().startswith(split) else f"{split}.csv"),
                )
        else:
            import datasets

            datasets.DatasetDict({split: edit.dataset() for split, edit in edits.items()}).save_to_disk(str(draft))


def _has_own_format(source: Source, out: Path) -> bool:
    is_rewritable = isinstance(source.layout, Dialect | JsonLayout | SheetLayout)
    return is_rewritable and source.path is not None and format_suffix(source.path) == format_suffix(out)


def write_table(table: pa.Table, out: Path, class_labels: Mapping[str, list[str]]) -> None:
    """Write any table. Formats that cannot keep a `ClassLabel` get its names."""
    suffix = format_suffix(out)
    if suffix != ".parquet":
        for name, names in class_labels.items():
            numbers = to_integers(table[name])
            labels = take(strings([*names, None]), np.where(numbers < 0, len(names), numbers))
            table = table.set_column(table.column_names.index(name), name, labels)
    records = (record for batch in table.to_batches(max_chunksize=10_000) for record in batch.to_pylist())
    with open_for_writing(out) as file:
        if suffix == ".parquet":
            import pyarrow.parquet

            pyarrow.parquet.write_table(table, file)
        elif suffix == ".xlsx":
            file.write(_workbook(table, records))
        else:
            with io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
                _write_text(text, suffix, table.column_names, records)


def _write_text(file: Any, suffix: str, names: list[str], records: Iterator[dict[str, Any]]) -> None:
    if suffix in (".csv", ".tsv"):
        writer = csv.writer(file, delimiter="," if suffix == ".csv" else "\t")
        writer.writerow(names)
        writer.writerows(map(_flat, record.values()) for record in records)
    elif suffix == ".json":
        file.write("[\n" + ",\n".join(map(_json, records)) + "\n]\n")
    else:
        file.writelines(f"{_json(record)}\n" for record in records)


def _workbook(table: pa.Table, records: Iterator[dict[str, Any]]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(table) >= SHEET_ROWS:
        raise DifficultyError(f"A sheet cannot hold {len(table):,} rows; write a .csv or .parquet file.")

    def fitted(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = str(_flat(value))
        if len(text) > _SHEET_CELL:
            raise DifficultyError(f"A sheet cannot hold a text of {len(text):,} characters; write a .csv file.")
        return ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)

    book, content = openpyxl.Workbook(), io.BytesIO()
    for number, row in enumerate([table.column_names, *(record.values() for record in records)], 1):
        for column, value in enumerate(row, 1):
            keep_as_text(book.active.cell(number, column, fitted(value)))
    book.save(content)
    return content.getvalue()


def _flat(value: Any) -> Any:
    return _json(value) if isinstance(value, list | dict | bytes) else value


def _json(value: Any) -> str:
    def plain(other: Any) -> str:
        if isinstance(other, bytes):
            raise DifficultyError("The data holds images or other bytes; write a .parquet file or a folder.")
        return str(other)

    return json.dumps(value, ensure_ascii=False, default=plain)
