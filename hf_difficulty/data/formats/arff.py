"""Weka's ARFF."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..._wording import first_line
from ...errors import DifficultyError
from ..arrow import strings
from ..decoding import Text, format_suffix
from ..edits import Edit
from ..kinds.numbers import spell_number
from ..options import DataOptions
from ..source import Source
from ._format import File, Format, split_lines

_OPENING = re.compile(rb"(?:\s*%[^\r\n]*+)*+\s*@relation\s", re.IGNORECASE)
_DATE = re.compile(r"(?i)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*")
_VALUE = re.compile(r""",(\s*)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s]*)""")


@dataclass(frozen=True)
class ArffLayout:
    """`classes` has the values that each nominal attribute allows."""

    encoding: str
    classes: dict[str, list[str]]


class Arff(Format):
    rank, suffixes, layout, name = 23, (), ArffLayout, "arff"

    def recognises(self, file: File) -> bool:
        return format_suffix(file.path) == ".arff" or bool(_OPENING.match(file.text.data))

    def read(self, file: File, options: DataOptions) -> Source:
        import arff

        name, lines = file.path.name, split_lines(file.text.data.decode())
        try:
            # The library knows neither dates nor a tab after a keyword.
            loaded = arff.load(_DATE.sub(r"\1string", re.sub(r"^(\s*@\w+)\t", r"\1 ", line)) for line in lines)
        except (arff.ArffException, ValueError) as error:
            raise DifficultyError(f"{name} is not sound ARFF ({first_line(error)}); mend it.") from error
        attributes = dict(loaded["attributes"])
        columns = {key: strings(_text(row[at]) for row in loaded["data"]) for at, key in enumerate(attributes)}
        classes = {key: kind for key, kind in attributes.items() if isinstance(kind, list)}
        layout = ArffLayout(file.text.encoding, classes)
        return Source(name, pa.table(columns), file.path, layout, notes=file.text.notes)

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        import arff

        layout, name = edit.source.layout, edit.source.name
        lines = split_lines(text.data.decode())
        start = next(at for at, line in enumerate(lines) if line.lstrip().lower().startswith("@data"))
        places = [at for at in range(start + 1, len(lines)) if lines[at].strip()[:1] not in ("", "%")]
        for column, cells in edit.changes.items():
            for row, cell in cells.items():
                line, is_allowed = lines[places[row]], cell.text in layout.classes.get(column, [cell.text])
                if edit.adds_column or not is_allowed or line.lstrip().startswith("{"):
                    raise DifficultyError(f"Row {row} of {name} cannot take {cell.text!r} as ARFF; write a .csv file.")
                begin, end = list(_VALUE.finditer(f",{line}"))[edit.position(column)].span(2)
                lines[places[row]] = line[: begin - 1] + arff.encode_string(cell.text) + line[end - 1 :]
        for row in np.flatnonzero(~edit.is_kept()).tolist():
            lines[places[row]] = ""
        return lines


def _text(value: Any) -> str | None:
    return spell_number(value) if isinstance(value, float) else None if value is None else str(value)
