"""CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ..._wording import counted
from ...errors import DifficultyError
from ..arrow import Column, strings
from ..decoding import Text, format_suffix
from ..edits import Edit
from ..limits import check_gaps
from ..names import is_known
from ..options import DataOptions
from ..source import Source
from ._format import File, Format, flat_cell, records_of
from ._grid import SAMPLE_ROWS, Heading, find_heading, make_source

# Where two split the rows equally well, the one that is rarer in prose is the delimiter.
_DELIMITERS = "\t;,|"
_DECIMAL_COMMA = re.compile(r"(?<![^;\t])-?\d+,\d+(?![^;\t\r\n])")
_SPACED_NAMES = re.compile(r'"[^"]+"(?: "[^"]+")+\s*')  # the header of R's write.table
_SAMPLE_BYTES = 2**20

csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))


@dataclass(frozen=True)
class Dialect:
    """How a text table is written. `records` gives each data row's place among the records that follow the title.

    With `has_row_names`, as R writes them, the header lacks its first cell.
    """

    delimiter: str = ","
    quoted: bool = True
    encoding: str = "utf-8"
    newline: str = "\n"
    title: str = ""
    is_spaced: bool = False
    has_row_names: bool = False
    records: Sequence[int] | NDArray[np.int64] = ()

    def reader(self, lines: Iterable[str]) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, skipinitialspace=self.is_spaced)


class Delimited(Format):
    """Any text that no other format recognises."""

    rank, suffixes, layout = 100, (".csv", ".tsv"), Dialect

    def recognises(self, file: File) -> bool:
        return True

    def read(self, file: File, options: DataOptions) -> Source:
        return _read_text(file.text, file.path, options)

    def write(self, source: Source, suffix: str, out: IO[bytes]) -> None:
        with io.TextIOWrapper(out, encoding="utf-8", newline="") as text:
            writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t")
            writer.writerow(source.table.column_names)
            writer.writerows(map(flat_cell, record.values()) for record in records_of(source))

    def rewrite_text(self, edit: Edit, text: Text) -> Iterable[str]:
        return _rewrite_table(edit, text, edit.source.layout)


def _read_text(text: Text, path: Path, options: DataOptions) -> Source:
    """Read every cell as text, so that `NA` and `007` stay what they are."""
    sample = io.StringIO(text.data[:_SAMPLE_BYTES].decode(errors="ignore"), newline="").readlines()
    delimiter = _delimiter(text.data, sample, path, options.delimiter)
    dialect = Dialect(delimiter, encoding=text.encoding, newline=text.newline)
    bare = replace(dialect, quoted=False)
    if options.quotes:
        return _read(text, sample, path, dialect if options.quotes == "standard" else bare, options)

    fault = _first_quoting_fault(text.data, delimiter)
    if fault is not None or (delimiter != "," and _quotes_may_be_text(text.data, delimiter)):
        with suppress(pa.ArrowInvalid):
            # Uneven rows speak for line breaks inside quoted cells, unless the quotes of a TSV do not even pair up.
            source = _read(text, sample, path, bare, options, even_rows_only=fault is None or delimiter != "\t")
            if fault is not None or not _title_explains_quotes(source.layout.title, text.data, delimiter):
                note = f"The quotes in {path.name} were read as part of the text; --quotes sets this."
                return replace(source, notes=(*source.notes, note))
    if fault is not None:
        raise DifficultyError(
            f"The quote that opens a cell on line {text.line_at(fault):,} of {path.name} does not close it; "
            "mend that line, or give --quotes none if quotes are part of the text."
        )
    return _read(text, sample, path, dialect, options)


def _delimiter(data: bytes, sample: list[str], path: Path, given: str | None) -> str:
    if given is not None:
        delimiter = "\t" if given.lower() in ("tab", "\\t") else given
        if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
            raise DifficultyError(f"--delimiter takes one character, such as ';', or the word tab; not {given!r}.")
        return delimiter
    if hint := re.fullmatch(r'"?sep=([\t;,|])"?\s*', sample[0] if sample else ""):
        return hint[1]
    if sample and _SPACED_NAMES.fullmatch(sample[0]):
        return " "

    def evenness(delimiter: str, quoted: bool) -> float:
        lines = (_DECIMAL_COMMA.sub("0", line) if ";" in line or "\t" in line else line for line in sample)
        rows = islice(Dialect(delimiter, quoted).reader(lines), SAMPLE_ROWS)
        widths = Counter(len(row) for row in rows if "".join(row).strip())
        return max((count for width, count in widths.items() if width > 1), default=0) / max(widths.total(), 1)

    # Bare quotes are common with tabs. With other delimiters, ignoring quotes would split inside the texts.
    scores = {delimiter: evenness(delimiter, quoted=True) for delimiter in _DELIMITERS}
    scores["\t"] = max(scores["\t"], evenness("\t", quoted=False))
    rivals = [delimiter for delimiter, score in scores.items() if score]
    if len(rivals) > 1 and b'"' in data and scores["\t"] < 1:
        # One that cuts through quoted cells loses to one at which every quote opens or closes a cell.
        scores = {each: scores[each] for each in rivals if _quotes_only_enclose(data, each)} or scores
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "\t" if format_suffix(path) == ".tsv" else ","


def _quote_patterns(delimiter: str, inside: bytes) -> tuple[bytes, bytes]:
    """Patterns for a whole quoted cell made of `inside` characters, and for a quote in the middle of a cell."""
    other = b"[^" + re.escape(delimiter.encode()) + b"\r\n]"
    return b'(?<!%b)"(?:%b++|"")*+"(?= *+(?!%b))' % (other, inside, other), b'(?<=%b)"' % other


def _first_quoting_fault(data: bytes, delimiter: str) -> int | None:
    """The offset of the first cell that opens with a quote and does not end with one.

    Lenient parsers read on from there and swallow rows without a word.
    """
    if _quotes_only_enclose(data, delimiter):
        return None
    cell, stray = _quote_patterns(delimiter, b'[^"]')
    sound = re.match(b'(?:[^"]++|%b|%b)*+' % (cell, stray), data)
    return sound.end() if sound and sound.end() < len(data) else None


def _quotes_only_enclose(data: bytes, delimiter: str) -> bool:
    """The usual case, told quickly: quotes open and close in turn, each at a cell's edge or beside another."""
    content = np.frombuffer(data, np.uint8)
    is_edge = np.isin(np.arange(256), list(f'{delimiter}\r\n"'.encode()))
    is_open = 0
    for start in range(0, len(content), _SAMPLE_BYTES):
        quotes = start + np.flatnonzero(content[start : start + _SAMPLE_BYTES] == ord('"'))
        outside = np.concatenate([quotes[is_open::2] - 1, quotes[1 - is_open :: 2] + 1])
        if not is_edge[content.take(outside, mode="clip")].all():
            return False
        is_open = (is_open + len(quotes)) % 2
    return not is_open


def _quotes_may_be_text(data: bytes, delimiter: str) -> bool:
    """Whether any quote does something else than enclose a cell within one line."""
    cell, _ = _quote_patterns(delimiter, b'[^"\r\n]')
    return re.fullmatch(b'(?:[^"]++|%b)*+' % cell, data) is None


def _title_explains_quotes(title: str, data: bytes, delimiter: str) -> bool:
    """Whether the title opens a quoted cell, or holds the only quotes that may be text."""
    if '"' not in title:
        return False
    return title.count('"') % 2 == 1 or not _quotes_may_be_text(data[len(title.encode()) :], delimiter)


def _read(
    text: Text, sample: list[str], path: Path, dialect: Dialect, options: DataOptions, *, even_rows_only: bool = False
) -> Source:
    reader = dialect.reader(sample)
    rows, lines_before = [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        lines_before.append(reader.line_num)
    if has_row_names := options.header_row in (None, 1) and _has_row_names(rows):
        rows[0].insert(0, "")
        options = replace(options, header_row=1)
    heading = find_heading(rows, path.name, options)
    title_lines = lines_before[heading.start]
    is_spaced = dialect.quoted and _is_spaced(rows[heading.start])
    dialect = replace(dialect, title="".join(sample[:title_lines]), is_spaced=is_spaced, has_row_names=has_row_names)
    if is_spaced and heading.header:
        header = next(dialect.reader(sample[title_lines:]))
        heading = replace(heading, header=tuple(header), width=len(header))
    data = dialect.delimiter.encode() + text.data if has_row_names else text.data
    body = memoryview(data)[len(dialect.title.encode()) :]

    columns, notes = None, list(text.notes)
    try:
        columns = None if is_spaced else _parse_even(body, dialect, heading.width)
    except pa.ArrowInvalid:
        if even_rows_only:
            raise
    if columns is None:
        reader = dialect.reader(io.StringIO(str(body, "utf-8"), newline=""))
        cells = list(_even_rows(reader, heading, title_lines, path.name, notes))
        columns = [strings(column) for column in zip(*cells, strict=True)]
    source, records = make_source(columns, heading, path, options.footer_rows)
    return replace(source, layout=replace(dialect, records=records), notes=(*notes, *source.notes))


def _has_row_names(rows: list[list[str]]) -> bool:
    """Whether names head all cells but the first, which differs from row to row."""
    header, *below = rows or [[]]
    below = [row for row in below if "".join(row).strip()]
    if len(header) < 2 or len(below) < 2 or any(len(row) != len(header) + 1 for row in below):
        return False
    firsts = {row[0] for row in below}
    are_names = all(name.strip() and len(name.split()) <= 2 for name in header) and any(row[-1] for row in below)
    is_keyed = len(firsts) == len(below) and all(len(first.split()) == 1 for first in firsts)
    return are_names and is_keyed and (any(map(is_known, header)) or not any(map(is_known, below[0])))


def _is_spaced(row: list[str]) -> bool:
    """Whether the row was typed as `a, b, c`, where a quoted cell opens after a space."""
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _parse_even(body: memoryview, dialect: Dialect, width: int) -> list[Column]:
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(body)),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, quote_char='"' if dialect.quoted else False, newlines_in_values=dialect.quoted
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return list(table.columns)


def _even_rows(reader: Any, heading: Heading, title_lines: int, name: str, notes: list[str]) -> Iterator[list[str]]:
    """Bring rows to one width. Missing cells are empty; a surplus cell means that a text was split."""
    short_lines, n_gaps = [], 0
    for row in reader:
        line = title_lines + reader.line_num
        if any(cell.strip() for cell in row[heading.width :]):
            raise DifficultyError(
                f"Line {line:,} of {name} has {len(row)} cells where the table has {heading.width}; "
                f"put quotes around a text that holds {reader.dialect.delimiter!r}, or give --delimiter."
            )
        if len(row) < heading.width and "".join(row).strip():
            short_lines.append(line)
        if row:
            n_gaps += max(heading.width - len(row), 0)
            check_gaps(n_gaps, name)
            yield row[: heading.width] + [""] * (heading.width - len(row))
    if short_lines:
        notes.append(
            f"Cells are missing, and were read as empty, on {counted(len(short_lines), 'line')} of {name}, "
            f"first on line {short_lines[0]:,}."
        )


def _rewrite_table(edit: Edit, text: Text, dialect: Dialect) -> Iterator[str]:
    yield dialect.title
    lines = io.StringIO(text.data.decode()[len(dialect.title) :], newline="").readlines()
    row_of_record = {int(record): row for row, record in enumerate(dialect.records)}
    is_kept, adds_column = edit.is_kept(), edit.adds_column
    changes = {edit.position(name): cells for name, cells in edit.changes.items()}
    reader, start, record = dialect.reader(lines), 0, -1
    for cells in reader:
        original, start = "".join(lines[start : reader.line_num]), reader.line_num
        record += bool(cells)
        row = row_of_record.get(record, -1) if cells else -1
        new = {position: each[row].text for position, each in changes.items() if row in each}
        if adds_column and "".join(cells).strip():
            is_header = row < 0 and record < dialect.records[-1]  # Below the last row stand only totals.
            position = edit.position(edit.column) - (dialect.has_row_names and record == 0)
            new.setdefault(position, str(edit.column) if is_header else "")
        if row >= 0 and not is_kept[row]:
            continue
        if not new:
            yield original
        else:
            yield _with_cells(original, new, dialect)


def _with_cells(line: str, new: dict[int, str], dialect: Dialect) -> str:
    """The other cells stay as they were written, and a new one is spaced and quoted as the old one was."""
    body, mark = line.rstrip("\r\n"), re.escape(dialect.delimiter)
    quoted = f'(?:{" *" * dialect.is_spaced}"(?:[^"]|"")*+")?' * dialect.quoted
    cells = re.findall(f"{mark}({quoted}[^{mark}]*)", dialect.delimiter + body)
    cells += [""] * (max(new) + 1 - len(cells))
    for position, text in new.items():
        old = cells[position].lstrip(" ") if dialect.is_spaced else cells[position]
        needs_quotes = re.search(f"[{mark}\r\n]", text)
        if needs_quotes and not dialect.quoted:
            raise DifficultyError(f"A table without quotes cannot hold {text!r}; write a .jsonl file.")
        if dialect.quoted and (needs_quotes or '"' in text or old.startswith('"')):
            text = '"{}"'.format(text.replace('"', '""'))
        cells[position] = cells[position].removesuffix(old) + text
    return dialect.delimiter.join(cells) + line[len(body) :]
