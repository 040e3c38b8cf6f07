"""Excel workbooks."""

import datetime
import io
import warnings
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DifficultyError
from . import limits
from ._arrow import strings
from ._wording import first_line, listed
from .grid import SAMPLE_ROWS, confirmed, find_heading, make_table
from .names import is_known
from .options import DataOptions
from .source import Source

SHEET_ROWS = 2**20


@dataclass(frozen=True, eq=False)
class SheetLayout:
    """Where the table stands: its sheet, and the numbers, from 1, of its header's row and of each data row."""

    sheet: str
    header_row: int | None
    rows: NDArray[np.int64]
    other_sheets: tuple[str, ...] = ()


def load_workbook(data: bytes, name: str, **settings: bool) -> Any:
    import openpyxl

    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, f"Unpacked bytes in {name}", "save it as CSV")
        limits.check_packing(size, len(data), name)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            return openpyxl.load_workbook(io.BytesIO(data), **settings)
    except DifficultyError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError, ValueError) as error:
        raise DifficultyError(
            f"{name} is not an .xlsx workbook ({first_line(error)}); unpack it, or save it as .xlsx or CSV."
        ) from error


def read_workbook(data: bytes, path: Path, options: DataOptions) -> Source:
    """Read one sheet's cells as text. Formulas give the values that were saved with them; none is run."""
    book = load_workbook(data, path.name, read_only=True, data_only=True)
    try:
        sheet, others = _choose_sheet(book, path.name, options)
        rows = _rows(sheet, path.name)
    except DifficultyError:
        raise
    except (zipfile.BadZipFile, zlib.error, SyntaxError, ValueError, IndexError) as error:
        raise DifficultyError(f"{path.name} is damaged ({first_line(error)}); save it again.") from error
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows]
    heading = find_heading(rows[:SAMPLE_ROWS], path.name, options)
    columns = [strings(column) for column in zip(*rows[heading.start :], strict=True)]
    heading = confirmed(heading, columns)
    table, kept, table_notes = make_table(columns, heading, path.name, options.footer_rows)
    layout = SheetLayout(sheet.title, heading.start + 1 if heading.header else None, heading.start + kept + 1, others)
    notes = [f"Read sheet {sheet.title!r} of {path.name}, not {listed(others)}; --sheet sets this."] * bool(others)
    return Source(path.name, table, path, layout, heading.header is not None, notes=(*notes, *table_notes))


def _choose_sheet(book: Any, name: str, options: DataOptions) -> tuple[Any, tuple[str, ...]]:
    """The sheet that was asked for, or else the first visible one that has known column names, or a table's shape.

    With it come the names of the others that it was chosen from.
    """
    if options.sheet is not None:
        for sheet in book.worksheets:
            if sheet.title.strip().casefold() == options.sheet.strip().casefold():
                return sheet, ()
        raise DifficultyError(f"{name} has no sheet {options.sheet!r}; give --sheet one of {listed(book.sheetnames)}.")
    tops = {sheet: _rows(sheet, name, 30) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    used = [sheet for sheet, rows in tops.items() if rows]
    if not used:
        raise DifficultyError(f"{name} is empty.")

    def likeness_to_a_table(sheet: Any) -> tuple[bool, ...]:
        rows = [row for row in tops[sheet] if row]
        n_known = max(sum(map(is_known, row)) for row in rows)
        return n_known > 1, sum(len(row) > 1 for row in rows) > 2, n_known > 0, len(rows) > 1

    chosen = max(used, key=likeness_to_a_table)
    return chosen, tuple(sheet.title for sheet in used if sheet is not chosen)


def _rows(sheet: Any, name: str, most: int | None = None) -> list[list[str]]:
    sheet.reset_dimensions()  # Some writers state a wrong size, which would cut the table short.
    rows: list[list[str]] = []
    width = n_met = n_filled = 0
    for number, cells in enumerate(sheet.iter_rows(max_row=most), 1):
        limits.check_limit(number, SHEET_ROWS, f"Rows of a sheet of {name}", "save it again")
        filled = {place: _cell_text(cell) for place, cell in enumerate(cells) if cell.value not in (None, "")}
        width, n_met, n_filled = max(width, 1 + max(filled, default=-1)), n_met + len(cells), n_filled + len(filled)
        limits.check_gaps(max(n_met, number * width if filled else 0) - n_filled, name)
        if filled:
            rows += [[]] * (number - 1 - len(rows))
            rows.append([filled.get(place, "") for place in range(1 + max(filled))])
    return rows


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        from openpyxl.utils.escape import unescape

        return str(unescape(value))
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        shown = cell.number_format  # The format 000 is how a sheet keeps the id 007 as a number.
        return str(int(value)).zfill(0 if shown.strip("0") else len(shown))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)
