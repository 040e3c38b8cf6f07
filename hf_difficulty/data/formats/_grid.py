"""Finding the table in the cells of a text table or a workbook: title, header, empty rows and totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._wording import counted, listed
from ...errors import DifficultyError
from ..arrow import Column, take, to_integers
from ..limits import check_columns
from ..names import is_known, name_key
from ..options import DataOptions
from ..source import Source
from ._totals import NUMBER, total_words

SAMPLE_ROWS = 1000
_MOST_TITLE_ROWS = 30

Cells = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Heading:
    """Where a table begins: the index of its first row, which is its header if it has one.

    A header is doubtful if it was guessed and might be a row of data.
    """

    start: int
    header: tuple[str, ...] | None
    width: int
    is_doubtful: bool = False


def find_heading(rows: Cells, name: str, options: DataOptions) -> Heading:
    """Look at a grid's first rows to tell a title, a header and data apart."""
    cells = [[cell.strip() for cell in row] for row in rows]
    filled = [index for index, row in enumerate(cells) if any(row)]
    if not filled:
        raise DifficultyError(f"{name} is empty.")
    width = Counter(len(cells[index]) for index in reversed(filled)).most_common(1)[0][0]
    check_columns(max(width, len(cells[filled[0]])), name)
    if options.header_row == 0:
        return Heading(filled[0], None, width)
    if options.header_row is None:
        first_gap = next((place for place, index in enumerate(filled) if index > filled[0] + place), 0)
        start, has_header = _guess_start([cells[index] for index in filled], first_gap, width, options)
        start = filled[start]
    elif options.header_row - 1 in filled:
        start, has_header = options.header_row - 1, True
    else:
        raise DifficultyError(f"Row {options.header_row} of {name} is empty, so it cannot be the --header-row.")
    if not has_header:
        return Heading(start, None, width)
    is_sure = options.header_row is not None or _is_surely_header([cells[i] for i in filled if i >= start], options)
    return Heading(start, tuple(rows[start]), len(rows[start]), is_doubtful=not is_sure)


def _is_surely_header(rows: Cells, options: DataOptions) -> bool:
    """Whether the first row has words above numbers, or known names and nothing that looks like data."""
    columns = [(top, rest) for top, *rest in zip(*rows, strict=False) if top]
    if any(not NUMBER.fullmatch(top) and all(map(NUMBER.fullmatch, rest)) for top, rest in columns):
        return True
    asked_for = _asked_for(options)
    keys = {name_key(name) for name in rows[0] if is_known(name) or name_key(name) in asked_for}
    return len(keys) > 1 or (len(keys) == 1 and all(_could_be_name(top) and top not in rest for top, rest in columns))


def _confirmed(heading: Heading, columns: Sequence[Column]) -> Heading:
    """A doubtful header of unknown names is data after all if, beyond the first rows, only some of them recur."""
    if not heading.is_doubtful or len(columns[0]) <= SAMPLE_ROWS or any(map(is_known, heading.header or ())):
        return heading
    words = (column for column in columns if (cell := column[0].as_py().strip()) and not NUMBER.fullmatch(cell))
    repeats = {int(to_integers(pc.equal(column, column[0])).sum()) for column in words}
    return Heading(heading.start, None, heading.width) if len(repeats) > 1 else heading


def _asked_for(options: DataOptions) -> set[str]:
    keys = {name_key(name) for name in (*options.text, *options.choices, options.label or "") if name}
    return {key for key in keys if not key.isdecimal()}


def _guess_start(rows: Cells, first_gap: int, width: int, options: DataOptions) -> tuple[int, bool]:
    """The table's first row among the filled `rows`, and whether it is a header. An empty row precedes `first_gap`."""
    asked_for = _asked_for(options)
    seen = Counter((column, cell.casefold()) for row in rows for column, cell in enumerate(row))

    def new_cells(index: int) -> list[str]:
        """A row's cells that stand nowhere else in their column, unless the whole row is repeated."""
        copies = rows.count(rows[index])
        return [cell for column, cell in enumerate(rows[index]) if cell and seen[column, cell.casefold()] == copies]

    def known_names(index: int) -> int:
        return sum(is_known(cell) or name_key(cell) in asked_for for cell in new_cells(index))

    def is_header(index: int) -> bool:
        names = [cell for cell in rows[index] if cell]
        if len(names) < min(width, 2):
            return False
        if known_names(index) >= (1 if index == 0 else 2):
            return True
        if names == [str(position) for position in range(len(names))]:  # as pandas heads unnamed columns
            below = rows[index + 1 :]
            has_row_numbers = not rows[index][0] and all(row[0] for row in below)
            heads_fractions = all(any(map(_is_fraction, row)) for row in below[:10])
            return len(names) > 3 or has_row_numbers or heads_fractions or not all(map(NUMBER.fullmatch, below[0]))
        return len(new_cells(index)) == len(names) and all(map(_could_be_name, names))

    # A title fills few cells, so the header is at the latest the first row that fills more.
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    first_wide = next(
        (index for index in top if len(rows[index]) == width and sum(map(bool, rows[index])) > 2), top[-1]
    )
    best = max(top[: first_wide + 1], key=lambda index: (known_names(index), index == first_gap))
    if known_names(best) and is_header(best):
        return best, True
    if 0 < first_gap < len(top) and (is_header(first_gap) or all(len(row) != width for row in rows[:first_gap])):
        top = top[first_gap:]
    first_unkeyed = next((index for index in top if not rows[index][0].endswith(":")), top[0])
    if first_unkeyed > top[0] and is_header(first_unkeyed):  # below lines such as `Exported: 1 March`
        return first_unkeyed, True
    first_full = next((index for index in top if sum(map(bool, rows[index])) >= min(width, 2)), top[0])
    first_fit = next((index for index in top if len(rows[index]) >= width), top[0])
    for index in sorted({first_full, max(first_full, first_fit)}, reverse=True):
        if is_header(index):
            return index, True
    return first_fit, False


def _is_fraction(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) and not cell.lstrip("+-").isdecimal()


def _could_be_name(cell: str) -> bool:
    return len(cell.split()) <= 4 and not NUMBER.fullmatch(cell) and not cell.endswith((".", "!"))


def make_source(
    columns: Sequence[Column], heading: Heading, path: Path, n_footer_rows: int | None
) -> tuple[Source, NDArray[np.int64]]:
    """The table in a grid that begins at its heading, without rows that hold no data; and its rows' indices there."""
    heading, name = _confirmed(heading, columns), path.name
    is_empty = np.ones(len(columns[0]), bool)
    is_header = np.full(len(is_empty), heading.header is not None)
    for column in columns:
        if is_empty.any():
            is_empty &= (to_integers(pc.binary_length(column)) == 0) | (to_integers(pc.utf8_is_space(column)) == 1)
        if is_header[1:].any():
            is_header &= to_integers(pc.equal(column, column[0])).astype(bool)
    kept = np.flatnonzero(~is_empty & ~is_header)
    totals = total_words(columns, kept) if n_footer_rows is None else []
    kept = kept[: max(len(kept) - (n_footer_rows or len(totals)), 0)]
    table = pa.Table.from_arrays(list(columns), _column_names(heading.header or ("",) * len(columns)))
    is_one_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1
    table = table.slice(int(kept[0]), len(kept)) if is_one_run else take(table, kept)

    notes = []
    if heading.start:
        notes.append(f"Skipped {counted(heading.start, 'row')} above the table in {name}; --header-row sets its start.")
    if heading.header is None:
        notes.append(f"{name} has no header, so its columns are column1, column2 and so on; --header-row sets one.")
    headings = Counter(filter(None, map(str.strip, heading.header or ())))
    if heading.is_doubtful:
        notes.append(f"Read the row {listed(headings)} as the header of {name}; --header-row 0 reads it as data.")
    if repeated := [cell for cell, count in headings.items() if count > 1]:
        notes.append(f"Several columns of {name} are headed {listed(repeated)}; that name means the first.")
    if is_empty.any():
        notes.append(f"Skipped {counted(int(is_empty.sum()), 'empty row')} in {name}.")
    if is_header[1:].any():
        notes.append(f"Skipped {counted(int(is_header[1:].sum()), 'repeated header')} in {name}.")
    if totals:
        rows = counted(len(totals), "row")
        notes.append(f"Skipped {rows} of totals at the foot of {name}: {listed(totals)}; --footer-rows sets this.")
    if n_footer_rows:
        notes.append(f"Skipped {counted(n_footer_rows, 'row')} at the foot of {name}.")
    return Source(name, table, path, has_header=heading.header is not None, notes=tuple(notes)), kept


def _column_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
