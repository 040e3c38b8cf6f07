"""CoNLL files: a line for each word with its tags, and an empty line after each sentence."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

import pyarrow as pa

from ...errors import DifficultyError
from ..decoding import Text, format_suffix
from ..edits import Edit
from ..list_cells import list_cells, names_in_lists
from ..options import DataOptions
from ..schemes import OUTSIDE, PREFIXED, TAG_COLUMNS, WORD_COLUMNS
from ..source import Source
from ._format import File, Format, split_lines

_UNIVERSAL = ("id", "tokens", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NO_WORD = re.compile(r"\d+[-.]\d+\t")  # in CoNLL-U, a contraction or an empty node
_COMMENT = re.compile(r"#\s*[^\t=]+ =|# (new(doc|par)|\S+ \S+ \S+ \S+)")
_BYTES_LOOKED_AT = 2**16


@dataclass(frozen=True)
class ConllLayout:
    encoding: str
    newline: str


@dataclass
class _Sentence:
    """Its lines are `lines[start:stop]`, with the comments before it and the empty lines after it."""

    start: int
    stop: int
    words: list[int]


class Conll(Format):
    rank, suffixes, layout = 25, (".conll", ".conllu", ".iob", ".iob2", ".bio"), ConllLayout
    name = "conll"

    def recognises(self, file: File) -> bool:
        if (suffix := format_suffix(file.path)) in (*self.suffixes, ".json", ".jsonl", ".csv", ".xlsx"):
            return suffix in self.suffixes
        lines = split_lines(file.text.data[:_BYTES_LOOKED_AT].decode(errors="ignore"))[:-1]
        sentences, field = list(_sentences(lines)), _field_pattern(lines)
        rows = [field.findall(lines[at]) for each in sentences for at in each.words]
        has_breaks = len(sentences) > 1 or bool(rows and any(map(PREFIXED.fullmatch, rows[0] + rows[-1])))
        return has_breaks and any(_are_tags(column) for column in list(zip(*rows, strict=False))[1:])

    def read(self, file: File, options: DataOptions) -> Source:
        name, lines = file.path.name, split_lines(file.text.data.decode())
        sentences, field = list(_sentences(lines)), _field_pattern(lines)
        rows = {at: [cell.strip() for cell in field.findall(lines[at])] for each in sentences for at in each.words}
        if not rows:
            raise DifficultyError(f"{name} has no rows.")
        width = Counter(map(len, rows.values())).most_common(1)[0][0]
        if (odd := next((at for at, row in rows.items() if len(row) != width), None)) is not None:
            raise DifficultyError(
                f"Line {odd + 1:,} of {name} has {len(rows[odd])} fields where the others have {width}; mend it."
            )
        columns = [[[rows[at][k] for at in each.words] for each in sentences] for k in range(width)]
        table = pa.table(dict(zip(_headings(list(zip(*rows.values(), strict=True))), columns, strict=True)))
        return Source(name, table, file.path, ConllLayout(file.text.encoding, file.text.newline), notes=file.text.notes)

    def write(self, source: Source, suffix: str, out: IO[bytes]) -> None:
        words, tags = (
            next((name for key in keys for name in source.named(key) if list_cells(source, name, 9)), None)
            for keys in (WORD_COLUMNS, TAG_COLUMNS)
        )
        if not (words and tags):
            raise DifficultyError(f"A {suffix} file needs lists of tokens and of tags; write .jsonl or .parquet.")
        names = names_in_lists(source, tags)
        for own, its_tags in zip(list_cells(source, words) or (), list_cells(source, tags) or (), strict=True):
            if len(own or ()) != len(its_tags or ()) or any(re.search(r"[\t\r\n]|^\s*$", str(x)) for x in own or ()):
                raise DifficultyError(f"A {suffix} file cannot hold empty or untagged words; write .jsonl or .parquet.")
            pairs = zip(own or (), its_tags or (), strict=True)
            out.write("".join([*(f"{word}\t{names[tag] if names else tag}\n" for word, tag in pairs), "\n"]).encode())

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        lines = split_lines(text.data.decode())
        sentences, field = list(_sentences(lines)), _field_pattern(lines)
        for column, cells in edit.changes.items():
            position = edit.position(column)
            for row, cell in cells.items():
                for at, tag in zip(sentences[row].words, json.loads(cell.text), strict=True):
                    start, end = list(field.finditer(lines[at]))[position].span()
                    lines[at] = lines[at][:start] + tag + lines[at][end:]
        for sentence, is_kept in zip(sentences, edit.is_kept(), strict=True):
            if not is_kept:
                lines[sentence.start : sentence.stop] = [""] * (sentence.stop - sentence.start)
        return lines


def _field_pattern(lines: list[str]) -> re.Pattern[str]:
    """Beside tabs, a word may hold a space."""
    filled = [line for line in lines[:1000] if line.strip() and not line.startswith("#")]
    has_tabs = 2 * sum("\t" in line.strip() for line in filled) > len(filled)
    return re.compile(r"[^\t\r\n]+" if has_tabs else r"[^ \t\r\n]+")


def _sentences(lines: list[str]) -> Iterator[_Sentence]:
    found = _Sentence(0, 0, [])
    for at, line in enumerate([*lines, "-DOCSTART-"]):
        if not line.strip(" \t\r\n"):
            continue
        is_marker = line.startswith("-DOCSTART-")
        if found.words and (is_marker or not lines[at - 1].strip(" \t\r\n")):
            yield replace(found, stop=at)
            found = _Sentence(at, at, [])
        if is_marker:
            found.start = at + 1 + (at + 1 < len(lines) and not lines[at + 1].strip())
        elif not (_NO_WORD.match(line) or (not found.words and _is_comment(line))):
            found.words.append(at)


def _is_comment(line: str) -> bool:
    """A hashtag is a word."""
    fields = line.split()
    return fields[0] == "#" and (bool(_COMMENT.match(line)) or not _are_tags(fields[-1:], with_prefixes=False))


def _are_tags(cells: tuple[str, ...] | list[str], *, with_prefixes: bool = True) -> bool:
    tags = [cell.strip() for cell in cells]
    n_prefixed = sum(map(bool, map(PREFIXED.fullmatch, tags)))
    return n_prefixed + tags.count(OUTSIDE) > 0.95 * len(tags) and (n_prefixed > 0 or not with_prefixes)


def _headings(columns: list[tuple[str, ...]]) -> list[str]:
    """The words follow any column of numbers. The tags are the last column that marks entities, or else the last."""
    is_numbered = len(columns) > 2 and all(map(str.isdecimal, columns[0]))
    if is_numbered and len(columns) == len(_UNIVERSAL):
        return list(_UNIVERSAL)
    headings, first = [f"column{k + 1}" for k in range(len(columns))], int(is_numbered)
    headings[first] = "tokens"
    if later := range(first + 1, len(columns)):
        headings[max((k for k in later if _are_tags(columns[k])), default=later[-1])] = "tags"
    return headings
