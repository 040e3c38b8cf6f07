"""Lists of words and phrases: one on each line of a text file, or in one column of a table."""

import re
from pathlib import Path

from ..errors import DifficultyError
from ._arrow import as_text, is_scalar
from ._wording import listed
from .decoding import decode, format_suffix, read_bytes
from .names import WORDS, name_key
from .opening import TABLE_SUFFIXES, open_source
from .options import DataOptions


def read_word_list(path: Path) -> list[str]:
    """The entries, some perhaps empty. In a table they are those below a heading such as `word`, or else all cells."""
    if format_suffix(path) not in TABLE_SUFFIXES:
        return decode(read_bytes(path), path.name, None).data.decode("utf-8-sig").splitlines()
    source = open_source(path, DataOptions(text=WORDS))
    columns = []
    for name, column in source.columns.items():
        # A first word looks like a heading, so the heading stays among the cells.
        heading = [name] if source.has_header and not re.fullmatch(r"column\d+", name) else []
        cells = [*heading, *as_text(column).to_pylist()] if is_scalar(column) else []
        if cells and name_key(cells[0].rpartition(".")[2]) in WORDS:
            return cells[1:]
        columns += [cells] * any(map(str.strip, cells))
    if len(columns) > 1:
        found = listed(cells[0] for cells in columns)
        raise DifficultyError(f"The word list {path.name} has several columns ({found}); head the right one 'word'.")
    return columns[0] if columns else []
