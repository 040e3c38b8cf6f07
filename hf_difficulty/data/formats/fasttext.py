"""fastText's lines: a text among words that begin with `__label__`."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...errors import DifficultyError
from ..arrow import lists_of, strings
from ..decoding import Text, format_suffix
from ..edits import Edit
from ..options import DataOptions
from ..source import Source
from ._format import File, Format, split_lines

_PREFIX = "__label__"
# Scripts that turn a CSV into such lines leave quotes around some, or a comma after the label: `__label__2 , text`.
_LABEL = re.compile(rf'(?:(?<!\S)|(?<=^")){_PREFIX}(\S+)')
_QUOTED = re.compile(rf'"({_PREFIX}.*)"\s*')
_TO_TEXT = re.compile(r"^\s*,\s")
_BYTES_LOOKED_AT = 2**16


@dataclass(frozen=True)
class FastTextLayout:
    encoding: str


class FastText(Format):
    rank, suffixes, layout, name = 24, (), FastTextLayout, "fasttext"

    def recognises(self, file: File) -> bool:
        if format_suffix(file.path) in (".json", ".jsonl"):
            return False
        start = file.text.data[:_BYTES_LOOKED_AT].decode(errors="ignore")
        lines = [line for line in split_lines(start) if line.strip()]
        are_labelled = [bool(_LABEL.search(line)) and not re.match(rf'"?{_PREFIX}\S+[,;]\S', line) for line in lines]
        has_header = bool(lines) and not are_labelled[0] and bool(re.search(r"(?i)\blabels?\b", lines[0]))
        return 2 * sum(are_labelled) > len(lines) and not has_header

    def read(self, file: File, options: DataOptions) -> Source:
        lines = [line for line in split_lines(file.text.data.decode()) if line.strip()]
        lines = [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(line)) else line for line in lines]
        labels = [_LABEL.findall(line) for line in lines]
        lengths = np.array([*map(len, labels)])
        column = (
            lists_of(strings(name for each in labels for name in each), lengths, lengths == 0)
            if lengths.max() > 1
            else strings(each[0] if each else None for each in labels)
        )
        texts = strings(_TO_TEXT.sub("", _LABEL.sub("", line)).strip() for line in lines)
        table, layout = pa.table({"text": texts, "label": column}), FastTextLayout(file.text.encoding)
        return Source(file.path.name, table, file.path, layout, notes=file.text.notes)

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        lines = split_lines(text.data.decode())
        places = [at for at, line in enumerate(lines) if line.strip()]
        for row, cell in edit.changes.get("label", {}).items():
            names = json.loads(cell.text) if isinstance(cell.value, list) else [cell.text]
            lines[places[row]] = _relabelled(lines[places[row]], names)
        for row in np.flatnonzero(~edit.is_kept()).tolist():
            lines[places[row]] = ""
        return lines


def _relabelled(line: str, names: list[str]) -> str:
    """The new labels stand where the first old one stood."""
    if spaced := [name for name in names if len(name.split()) != 1]:
        raise DifficultyError(f"fastText cannot hold the class {spaced[0]!r}; write a .jsonl or .csv file.")
    new, first = " ".join(_PREFIX + name for name in names), _LABEL.search(line)
    if first is None:
        return f"{new} {line}"
    return line[: first.start()] + new + re.sub(rf"[ \t]+{_PREFIX}\S+", "", line[first.end() :])
