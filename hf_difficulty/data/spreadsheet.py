"""CSV files that spreadsheets open safely, and the way back."""

import csv
import re
from pathlib import Path
from typing import Any

import pyarrow as pa

# Leading apostrophes are part of the pattern, so that a text which already has one survives the round trip.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def defuse(cell: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula. Plain numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def restore(cell: str) -> str:
    """Undo `defuse`."""
    return cell[1:] if cell.startswith("'") and defuse(cell[1:]) == cell else cell


def write_csv(path: str | Path, table: pa.Table) -> None:
    """Write a table with the byte-order mark that Excel needs to see UTF-8, and with no cell that it would run."""
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(defuse, table.column_names))
        for batch in table.to_batches(max_chunksize=65_536):
            writer.writerows(zip(*(map(_cell, column.to_pylist()) for column in batch.columns), strict=True))


def _cell(value: Any) -> Any:
    return defuse(value) if isinstance(value, str) else value
