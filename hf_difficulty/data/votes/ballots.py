"""Votes as people keep them, brought to two raw forms: single ballots, or counts."""

import ast
import fnmatch
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..._wording import listed
from ...errors import DifficultyError
from .. import limits, names
from ..arrow import Column, as_text, distinct, is_list, is_scalar, strings, to_integers
from ..classes import MISSING_NUMBERS, Classes, Values, label_key, whole_number
from ..list_cells import parse_list, split_outside_brackets, vote_separator
from ..names import name_key
from ..options import DataOptions
from ..source import Source

_UNNAMED = re.compile(r"column\d+")
_TOKEN = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")


@dataclass(frozen=True, eq=False)
class Ballots:
    """One entry for each vote, or for each class in a ranking.

    `annotators` index `annotator_names`; without names they only tell one row's rankings apart. A lower rank is better.
    """

    items: NDArray[np.int64]
    labels: Values
    annotators: NDArray[np.int64] | None = None
    annotator_names: tuple[str, ...] = ()
    ranks: NDArray[np.int64] | None = None


@dataclass(frozen=True, eq=False)
class Counts:
    """Votes for each row and class. `headings` name the classes, where the source does."""

    counts: NDArray[np.int64]
    where: str
    headings: Values | None = None


@dataclass(frozen=True, eq=False)
class _Cells:
    """Cells under headings that are annotators or classes: each one's row and the place of its heading.

    Most of a crowd's annotators judge few rows, so absent cells take no room. `columns` hold the others in turn.
    """

    headings: list[str]
    n_rows: int
    rows: NDArray[np.int64]
    places: NDArray[np.int64]
    columns: list[Column]
    where: str

    @classmethod
    def of_columns(cls, columns: dict[str, Column], where: str) -> Self:
        n_rows = len(next(iter(columns.values())))
        filled = [np.flatnonzero(to_integers(column.is_valid())) for column in columns.values()]
        places = np.repeat(np.arange(len(columns)), list(map(len, filled)))
        kept = [column.drop_null() for column in columns.values()]
        return cls(list(columns), n_rows, np.concatenate(filled), places, kept, where)

    @classmethod
    def of_objects(cls, objects: list[Any], where: str) -> Self:
        by_key: dict[str, list[tuple[int, Any]]] = {}
        for row, each in enumerate(objects):
            if not isinstance(each, dict) and not all(isinstance(pair, tuple) and len(pair) == 2 for pair in each):
                raise DifficultyError(f"Row {row}, among {where}, is not an object as other rows are; mend it.")
            for key, value in dict(each).items():
                by_key.setdefault(str(key), []).append((row, value))
        cells = [cell for column in by_key.values() for cell in column]
        rows = np.array([row for row, _ in cells], np.int64)
        places = np.repeat(np.arange(len(by_key)), list(map(len, by_key.values())))
        return cls(list(by_key), len(objects), rows, places, [_texts([value for _, value in cells])], where)


def find_vote_columns(source: Source, wanted: Sequence[str]) -> tuple[str, ...] | None:
    """The columns meant by names, lists of names, patterns and names of nested objects; `None` if one is missing."""
    found: list[str] = []
    for name in source.spread(wanted):
        matches = source.matches(name) if "*" not in name else []
        pattern = _path_key(name)
        for patterns in ((pattern, f"{pattern}.*"), (f"*.{pattern}", f"*.{pattern}.*")):
            matches = matches or [
                column for column in source.columns if any(fnmatch.fnmatchcase(_path_key(column), p) for p in patterns)
            ]
        if not matches:
            return None
        found += matches
    return tuple(dict.fromkeys(found))


def _path_key(name: str) -> str:
    return ".".join(part.strip() for part in name.casefold().split("."))


def read_vote_columns(
    source: Source, columns: Sequence[str], classes: Classes, labels: NDArray[np.int64] | None, form: str | None
) -> Ballots | Counts:
    """Read one column that holds all of a row's votes, or a column for each annotator or class."""
    where = f"the votes of {source.name}"
    if len(columns) > 1:
        raw = _side_by_side(_Cells.of_columns({name: source.columns[name] for name in columns}, where), classes, form)
        return replace(raw, headings=None) if isinstance(raw, Counts) and not source.has_header else raw
    column = source.columns[columns[0]]
    if is_list(column) and is_scalar(flat := pc.list_flatten(column)):
        lengths = to_integers(pc.list_value_length(column), null=0)
    else:
        rows = _parsed(column, where, classes.names)
        entries = [entry for row in rows if isinstance(row, list) for entry in row]
        if any(isinstance(row, dict) for row in rows) or (entries and isinstance(entries[0], tuple)):
            return _side_by_side(_Cells.of_objects(rows, where), classes, form)
        if any(isinstance(entry, dict) for entry in entries):
            return _from_records(rows, where)
        if any(isinstance(entry, list) or ">" in str(entry).lstrip("<>=") for entry in entries):
            return _from_rankings([enumerate(row) for row in rows], where)
        lengths, flat = np.array([len(row) for row in rows], np.int64), _texts(entries)
    if form == "rankings":
        return _from_rankings([enumerate(row) for row in _parsed(column, where)], where)
    ballots = Ballots(np.repeat(np.arange(len(lengths)), lengths), Values.of(flat, where))
    if form != "counts" and (people := _annotators_beside(source, columns[0], lengths)):
        return with_annotators(ballots, _texts(people))
    if form is None:
        form = _counts_or_labels(ballots, lengths, classes, labels, columns[0])
    return ballots if form == "labels" else _count_lists(ballots.labels, lengths)


def _annotators_beside(source: Source, votes: str, lengths: NDArray[np.int64]) -> list[Any]:
    """Who cast each vote, if another column lists as many different people in every row."""
    for name in (name for name in source.columns if name != votes and names.is_crowd(name)):
        with suppress(DifficultyError):
            rows = _parsed(source.columns[name], name)
            if [len(set(map(str, row))) for row in rows] == [*map(len, rows)] == lengths.tolist():
                return [person for row in rows for person in row]
    return []


def _texts(values: list[Any]) -> pa.Array:
    return strings(None if value is None or value != value else str(value) for value in values)


def _parsed(column: Column, where: str, classes: Sequence[str] = ()) -> list[Any]:
    """Each cell as a list or a dict, whether it is stored as one or written out as text."""
    if not is_scalar(column):
        return [cell or [] for cell in column.to_pylist()]
    cells, codes = distinct(column)
    separator = vote_separator(cells, classes)
    parsed = [_parse_cell(cell.strip(), separator, where) for cell in cells]
    return [parsed[code] for code in codes]


def _parse_cell(cell: str, separator: str | None, where: str) -> Any:
    if cell.startswith(("{", "[", "(")) and cell.endswith(("}", "]", ")")):
        inside = cell[1:-1]
        if not re.search(r"[,:;|\[]", inside):  # as NumPy prints an array
            return ["".join(token) for token in _TOKEN.findall(inside)]
        if (items := parse_list(cell)) is not None:
            return items
        for parse in (json.loads, ast.literal_eval):
            try:
                value = parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            return value if isinstance(value, dict) else list(value) if isinstance(value, list | tuple) else [value]
        if re.search(r"[\[{]", cell[1:]) or cell.startswith("{"):
            raise DifficultyError(f"{listed([cell])}, among {where}, cannot be read; write it as JSON.")
        cell, separator = inside, separator or ","
    if separator is None and not re.fullmatch(r"[\d\s.-]*", cell):
        return [cell]
    parts = split_outside_brackets(cell, separator) if separator else cell.split()
    return [part.strip().strip("'\"") for part in parts] if cell else []


def _numbers(values: Values) -> NDArray[np.int64] | None:
    """The cells as counts, with 0 for an empty one; `None` if any is not a whole number of at least 0."""
    numbers = [number for key in values.keys if (number := whole_number(key)) is not None and number >= 0]
    return np.maximum(values.mapped(numbers), 0) if len(numbers) == len(values.spellings) else None


def _require_numbers(values: Values) -> NDArray[np.int64]:
    values = values.without({"-", *MISSING_NUMBERS})
    numbers = _numbers(values)
    if numbers is None:
        odd = next(name for name in values.spellings if not label_key(name).isdecimal())
        raise DifficultyError(
            f"{odd!r}, among {values.where}, is not a count; give whole numbers of votes, not shares."
        )
    return numbers


def _without_rare_words(values: Values) -> Values:
    """A gap or a typing error among numbers must not change what the numbers are taken for."""
    is_word = np.array([whole_number(key) is None for key in values.keys], bool)
    words = {key for key in values.keys if whole_number(key) is None}
    are_gaps = words <= {"-", *MISSING_NUMBERS} and not is_word.all()
    return values.without(words) if are_gaps or values.counts[is_word].sum() < 0.1 * values.counts.sum() else values


def _are_shares(values: Values) -> bool:
    return any(re.fullmatch(r"0\.\d+", key) for key in values.keys)


def _are_one_total(totals: NDArray[Any]) -> bool:
    totals = totals[totals > 0]
    return len(totals) > 1 and np.unique(totals, return_counts=True)[1].max() >= 0.9 * len(totals)


def _count_lists(values: Values, lengths: NDArray[np.int64]) -> Counts:
    width = int(lengths.max())
    if len(uneven := np.flatnonzero((lengths != width) & (lengths > 0))):
        raise DifficultyError(
            f"Row {uneven[0]} has {lengths[uneven[0]]} counts where others have {width}, among {values.where}; "
            "give one count for each class."
        )
    limits.check_limit(width, limits.MAX_CLASSES, f"Counts in a row of {values.where}", "give one for each class")
    limits.check_vote_cells(len(lengths), width)
    counts = np.zeros((len(lengths), width), np.int64)
    counts[lengths > 0] = _require_numbers(values).reshape(-1, max(width, 1))
    return Counts(counts, values.where)


def _counts_or_labels(
    ballots: Ballots, lengths: NDArray[np.int64], classes: Classes, labels: NDArray[np.int64] | None, name: str
) -> str:
    """Whether `[2, 0, 1]` is two votes for the first class and one for the last, or three annotators' labels."""
    values = ballots.labels
    if _are_shares(values) and not classes.closed:
        return "counts"
    numbers, widths = _numbers(values), np.unique(lengths[lengths > 0])
    if numbers is None or len(widths) != 1 or widths[0] == 1:
        return "labels"
    lists = numbers.reshape(-1, widths[0])
    is_numbered = set(values.keys) <= set(classes.keys) or (classes.declared and numbers.max() <= len(classes))
    if classes.names and (widths[0] < len(classes) or (widths[0] > len(classes) and is_numbered)):
        return "labels"
    if _are_one_total(lists.sum(axis=1)) or (classes.names and not is_numbered) or "count" in name_key(name):
        return "counts"
    if "label" in name_key(name) or "rating" in name_key(name):
        return "labels"
    if labels is not None and (given := labels[lengths > 0]).max() >= 0:
        lists, given = lists[given >= 0], given[given >= 0]
        as_numbers = np.array([int(key) for key in classes.keys])[given] if classes.are_numbers else given
        as_labels = (lists == as_numbers[:, None]).mean()
        as_counts = (lists[np.arange(len(given)), given] / np.maximum(lists.sum(axis=1), 1)).mean()
        if abs(as_labels - as_counts) > 0.2:
            return "labels" if as_labels > as_counts else "counts"
    raise _unclear(values.where)


def _unclear(where: str) -> DifficultyError:
    return DifficultyError(
        f"The numbers among {where} could be counts for each class or labels from each annotator; "
        "give --votes-format counts or --votes-format labels."
    )


def _side_by_side(cells: _Cells, classes: Classes, form: str | None) -> Ballots | Counts:
    headings, where = cells.headings, cells.where
    if not headings:
        raise DifficultyError(f"All of {where} are empty; check --votes.")
    short = without_common_ends(headings)
    people = tuple(name.rpartition(".")[2] for name in headings)
    people = people if len(set(people)) == len(people) else tuple(headings)
    are_scalars = all(map(is_scalar, cells.columns))
    values = Values.of(pa.chunked_array(map(as_text, cells.columns)), where) if are_scalars else None
    if values is None or form == "rankings" or (form is None and any(map(_is_ranking, values.spellings))):
        rows: list[list[tuple[int, Any]]] = [[] for _ in range(cells.n_rows)]
        rankings = (ranking for column in cells.columns for ranking in _ranking_cells(column, where))
        for row, place, ranking in zip(cells.rows.tolist(), cells.places.tolist(), rankings, strict=True):
            rows[row].append((place, ranking))
        return replace(_from_rankings(rows, where), annotator_names=people)

    known = set(classes.keys)
    class_names = next((found for found in (headings, people, short) if known & set(map(label_key, found))), short)
    if form is None:
        numbers = _numbers(_without_rare_words(values))
        are_named_as_classes = len(known & set(map(label_key, class_names))) > len(headings) / 2
        # A number may be a declared class's place, unless the columns could as well be those classes.
        could_be_classes = are_named_as_classes or (
            len(headings) == len(classes) and all(map(_UNNAMED.match, headings))
        )
        places = set(map(str, range(len(classes)))) if classes.declared and not could_be_classes else set()
        are_class_numbers = {key for key in values.keys if key.isdecimal()} <= known | places
        are_named_as_people = all(map(names.is_annotator, headings))
        if numbers is None:
            form = "counts" if _are_shares(values) else "labels"
        elif (are_named_as_classes and not classes.are_numbers) or (
            _are_one_total(np.bincount(cells.rows, numbers)) and not are_named_as_people
        ):
            form = "counts"
        elif are_named_as_people or (are_class_numbers and not are_named_as_classes):
            form = "labels"
        elif are_named_as_classes and not are_class_numbers:
            form = "counts"
        else:
            raise _unclear(where)
    if form == "counts":
        limits.check_vote_cells(cells.n_rows, len(headings))
        counts = np.zeros((cells.n_rows, len(headings)), np.int64)
        counts[cells.rows, cells.places] = _require_numbers(values)
        return Counts(counts, where, Values(list(class_names), np.arange(len(headings)), where))
    return Ballots(cells.rows, values, cells.places, people)


def without_common_ends(headings: list[str]) -> list[str]:
    """`cat` and `dog` from `n_cat_votes` and `n_dog_votes`."""
    words = [re.split(r"([_. ]+)", heading) for heading in headings]
    most = min(map(len, words)) - 1
    before = next((n for n in range(most) if len({parts[n] for parts in words}) > 1), most)
    after = next((n for n in range(most - before) if len({parts[-1 - n] for parts in words}) > 1), most - before)
    return ["".join(parts[before : len(parts) - after]) for parts in words]


def _is_ranking(cell: str) -> bool:
    return cell.startswith("[") or ">" in cell.lstrip("<>=")


def _ranking_cells(column: Column, where: str) -> list[Any]:
    cells = (as_text(column) if is_scalar(column) else column).to_pylist()
    return [_parse_cell(cell, ",", where) if isinstance(cell, str) and cell[:1] == "[" else cell for cell in cells]


def _groups(ranking: Any) -> Iterator[list[Any]]:
    """The tied groups, best first, of `a > b = c`, `["a", ["b", "c"]]` or a single label."""
    if isinstance(ranking, str):
        yield from (group.split("=") for group in ranking.split(">"))
    elif isinstance(ranking, list | tuple):
        yield from (list(group) if isinstance(group, list | tuple) else [group] for group in ranking)
    elif ranking is not None:
        yield [ranking]


def _from_rankings(rows: Sequence[Any], where: str) -> Ballots:
    entries = [
        (item, annotator, rank, label)
        for item, row in enumerate(rows)
        for annotator, ranking in row
        for rank, group in enumerate(_groups(ranking))
        for label in group
    ]
    if deep := next((entry for entry in entries if isinstance(entry[3], list | dict)), None):
        raise DifficultyError(f"Row {deep[0]}, among {where}, is nested deeper than annotator, tied group and class.")
    items, annotators, ranks = np.array([entry[:3] for entry in entries], np.int64).reshape(-1, 3).T
    return Ballots(items, Values.of(_texts([entry[3] for entry in entries]), where), annotators, ranks=ranks)


def _from_records(rows: list[Any], where: str) -> Ballots:
    """Read `[{"annotator": "ann", "label": "cat"}, ...]`."""
    entries = [(item, entry) for item, row in enumerate(rows) for entry in row if isinstance(entry, dict)]
    fields = list(dict.fromkeys(str(key) for _, entry in entries for key in entry))
    vote = next((field for key in (*names.VOTES, "value") for field in fields if name_key(field) == key), None)
    if vote is None:
        raise DifficultyError(
            f"The objects among {where} have {listed(fields)} but no 'label'; rename the vote's field."
        )
    items = np.array([item for item, _ in entries], np.int64)
    ballots = Ballots(items, Values.of(_texts([entry.get(vote) for _, entry in entries]), where))
    person = next(filter(names.is_annotator, fields), None)
    if person is None:
        return ballots
    return with_annotators(ballots, _texts([entry.get(person) for _, entry in entries]))


def with_annotators(ballots: Ballots, column: Column) -> Ballots:
    """Say who cast each ballot. Names that differ only in case or spacing are one person's."""
    cells, codes = distinct(column)
    keys = [" ".join(unicodedata.normalize("NFKC", cell).casefold().split()) for cell in cells]
    people: dict[str, tuple[int, str]] = {}
    for key, cell in zip(keys, cells, strict=True):
        people.setdefault(key, (len(people), cell.strip()))
    annotators = np.array([people[key][0] for key in keys], np.int64)[codes]
    return replace(ballots, annotators=annotators, annotator_names=tuple(name for _, name in people.values()))


def vote_columns_of(source: Source, options: DataOptions, prefix: str = "--") -> tuple[str, ...]:
    columns = find_vote_columns(source, options.votes)
    if columns is None:
        raise DifficultyError(
            f"{source.name} has no column {listed(options.votes)}; give {prefix}votes one of "
            f"{source.offered(options.votes[0])}."
        )
    return columns
