"""Any number of classes a row: as lists, as joined cells, or in a column for each class."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from ..._wording import counted, listed
from ...errors import DifficultyError
from .. import names
from ..arrow import as_text, distinct, is_scalar, lists_of, strings
from ..classes import MARKS, MISSING_NUMBERS, Classes, Values, label_key
from ..edits import Cell
from ..labelled import MULTI_LABEL
from ..limits import MAX_VOTE_CELLS, check_limit
from ..list_cells import find_separator, first_items, list_cell, list_cells, names_in_lists, parse_list, split_cells
from ..source import Source
from ..targets import with_class_label_names
from ..votes.ballots import without_common_ends
from ._kind import Annotated, Cells, Kind, Request

_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}
_UNKNOWN = MARKS | MISSING_NUMBERS
_ROWS_LOOKED_AT = 2000


@dataclass(frozen=True)
class _Layout:
    """Each row's labels as they are spelled, or None; and how the source holds them.

    `marks` has what stands for no and for yes, where there is a column or a position for each of `names`.
    """

    columns: list[str]
    rows: list[list[Any] | None]
    separator: str | None = None
    names: list[str] | None = None
    marks: tuple[Any, Any] | None = None


class Sets(Kind):
    rank, name = 20, MULTI_LABEL

    def claims(self, request: Request) -> bool:
        source, options = request.source, request.options
        if options.votes or options.votes_file:
            return False
        if columns := flag_columns(request):
            rows = _of_columns(source, columns).rows
            return bool(options.label) or any(each is not None and len(each) != 1 for each in rows)
        if (name := request.label_column()) is None:
            return False
        if (lists := list_cells(source, name)) is not None:
            if any(isinstance(item, list | dict) for item in first_items(source, name) or ()):
                return False
            if flags := _of_flags(name, lists, ()):
                return any(each is not None and len(each) != 1 for each in flags.rows)
            # Lists that repeat an entry are votes.
            several = [each for each in lists if each and len(each) > 1]
            return bool(several) and 10 * sum(len(set(each)) < len(each) for each in several) < len(several)
        if not is_scalar(source.columns[name]):
            return False
        counts = _counts(source, name)
        is_listed = {*map(label_key, counts)} - MARKS - {""} <= {*map(label_key, options.classes)}
        has_lists = any(len(parse_list(cell) or ()) > 1 for cell in counts)
        return not is_listed and (has_lists or find_separator(counts, is_certain=False) is not None)

    def read(self, request: Request) -> Annotated:
        source, layout = request.source, _layout(request)
        notes = [] if layout.columns else request.no_label("labels")
        roles, inputs, input_notes = request.inputs_beside(layout.columns)
        classes, rows = _encode(request, layout)
        check_limit(len(rows) * len(classes), MAX_VOTE_CELLS, "Rows times classes", "take a part")
        if len(layout.columns) > 1 and not request.options.label:
            notes.append(f"Took {listed(layout.columns)} as the classes of {source.name}; --label sets this.")
        if layout.separator:
            notes.append(
                f"Read the labels of {source.name} as several a row, joined by {layout.separator!r}; "
                "--task classification keeps each cell whole."
            )
        if n_empty := sum(each == [] for each in rows):
            notes.append(f"Read {counted(n_empty, 'row')} of {source.name} as having none of the classes.")
        flat = pa.array([index for each in rows for index in each or ()], pa.int32())
        labels = lists_of(flat, np.array([len(each or ()) for each in rows]), np.array([each is None for each in rows]))
        return Annotated(
            replace(roles, label=",".join(layout.columns) or None),
            inputs,
            pa.table({"label": labels}),
            classes.names,
            [*input_notes, *notes, *classes.notes],
        )

    def cells(self, request: Request, labels: Mapping[int, Any]) -> Cells:
        source, layout = request.source, _layout(request)
        classes = _encode(request, layout)[0].names
        in_place = [classes[k] for k in _indices(request, layout, layout.names or [])[1]]
        if len(layout.columns) > 1:
            return {
                column: _flag_cells(source, column, {row: name in new for row, new in labels.items()})
                for column, name in zip(layout.columns, in_place, strict=True)
            }
        (column,) = layout.columns
        spelled = {} if layout.marks else _spellings(request, layout, classes)

        def cell(row: int, new: list[str]) -> Cell:
            if layout.marks:
                return list_cell(source, column, [layout.marks[name in new] for name in in_place])
            wanted, old = [spelled.get(name, name) for name in new], layout.rows[row] or []
            items = [*(each for each in old if each in wanted), *(each for each in wanted if each not in old)]
            if layout.separator is None:
                return list_cell(source, column, items)
            return Cell(joiner.join(map(str, items)))

        joiner = layout.separator or ","
        if layout.separator and any(f"{joiner} " in each for each in _counts(source, column)):
            joiner += " "
        return {column: {row: cell(row, new) for row, new in labels.items()}}


def _layout(request: Request) -> _Layout:
    source, options = request.source, request.options
    if columns := flag_columns(request):
        return _of_columns(source, columns)
    if (name := request.label_column()) is None:
        return _Layout([], [None] * len(source))
    if (lists := list_cells(source, name)) is not None:
        if any(isinstance(item, list | dict) for each in lists for item in each or ()):
            raise DifficultyError(f"Column {name!r} of {source.name} holds no lists of classes; check --label.")
        flags = None if names_in_lists(source, name) else _of_flags(name, lists, options.classes)
        return flags or _Layout([name], lists)
    if not is_scalar(source.columns[name]):
        raise DifficultyError(f"Column {name!r} of {source.name} holds {source.columns[name].type}; check --label.")
    counts = _counts(source, name)
    if any(parse_list(cell) for cell in counts):  # A row with one class has it without a list.
        texts = as_text(source.columns[name]).to_pylist()
        return _Layout([name], [[cell] if (own := parse_list(cell)) is None and cell else own for cell in texts])
    separator = find_separator(counts, is_certain=False) or find_separator(counts, is_certain=True) or ","
    cells, codes = distinct(source.columns[name])
    parts = split_cells(cells, separator, [*options.classes, *(request.known_classes or ())])
    marks = {*map(label_key, options.unlabelled)} or MARKS if any(parts) else {""}
    rows = [None if label_key(cell) in marks else each for cell, each in zip(cells, parts, strict=True)]
    return _Layout([name], [rows[code] for code in codes.tolist()], separator)


def _counts(source: Source, name: str) -> dict[str, int]:
    cells, codes = distinct(source.columns[name])
    return dict(zip(cells, np.bincount(codes).tolist(), strict=True))


def flag_columns(request: Request) -> list[str]:
    """Two or more columns of yes and no: those that were named, or else all, if no name points to another label."""
    source, wanted = request.source, request.options.label

    def holds_flags(name: str) -> bool:
        if not is_scalar(column := source.columns[name]) or name in request.carried:
            return False
        keys = {*map(label_key, distinct(column[:_ROWS_LOOKED_AT])[0])}
        return keys <= _YES | _NO | _UNKNOWN and bool(keys - {""} - _UNKNOWN) and len(keys & _YES) < 2

    if wanted is None:
        is_named = any(source.named(*tier) for tier in names.LABEL_TIERS[:2])
        found = [] if is_named else [name for name in source.columns if holds_flags(name)]
        if len(found) < 2 or any(map(names.is_annotator, found)):
            return []
        # Two such columns beside one of classes are more likely to describe the row.
        rivals = replace(request, carried=(*request.carried, *found)) if len(found) == 2 else request
        return found if request.options.task or rivals.label_column() is None else []
    if source.matches(wanted):
        return []
    fitting = [name for name in source.columns if fnmatchcase(name, wanted) or name.startswith(f"{wanted}.")]
    found = fitting or [name for part in wanted.split(",") for name in source.matches(part.strip())[:1]]
    if not fitting and len(found) < len(wanted.split(",")):
        return []
    return found if len(found) > 1 else []


def flagged_classes(source: Source, columns: list[str]) -> list[list[Any] | None]:
    """Each row's classes, from a column of yes and no for each. A row of empty cells has no answer."""
    is_filled = np.any([[bool(cell.strip()) for cell in as_text(source.columns[x]).to_pylist()] for x in columns], 0)
    return [
        row if has_cells else None for row, has_cells in zip(_of_columns(source, columns).rows, is_filled, strict=True)
    ]


def _of_columns(source: Source, columns: list[str]) -> _Layout:
    states = []
    for name in columns:
        cells, codes = distinct(source.columns[name])
        if others := [cell for cell in cells if label_key(cell) not in _YES | _NO | _UNKNOWN]:
            raise DifficultyError(
                f"Column {name!r} of {source.name} holds {listed(others, most=3)}, where a class's column needs 0 or "
                "1; check --label."
            )
        states.append(np.array([(key in _YES) - (key in _UNKNOWN) for key in map(label_key, cells)], np.int8)[codes])
    classes = [name.rpartition(".")[2] for name in columns]
    classes = classes if len(set(classes)) == len(classes) else without_common_ends(columns)
    table = np.column_stack(states)
    rows = [None if row.min() < 0 else [classes[k] for k in np.flatnonzero(row)] for row in table]
    return _Layout(columns, rows, names=classes)


def _of_flags(name: str, lists: list[list[Any] | None], classes: tuple[str, ...]) -> _Layout | None:
    """Lists of one length with nothing but 0 and 1 have a position for each class."""
    given = [each for each in lists if each is not None]
    if len(lengths := set(map(len, given))) != 1 or (n_classes := lengths.pop()) < 2:
        return None
    if not {item for each in given for item in each} <= {0, 1}:
        return None
    known = list(classes) if len(classes) == n_classes else [*map(str, range(n_classes))]
    rows = [each and [known[k] for k, flag in enumerate(each) if flag] for each in lists]
    kind = type(given[0][0])
    return _Layout([name], rows, names=known, marks=(kind(0), kind(1)))


def _classes(request: Request, layout: _Layout) -> tuple[Classes, list[str] | None]:
    options, own = request.options, layout.columns and names_in_lists(request.source, layout.columns[0])
    known = request.known_classes or layout.names or options.classes or own or []
    closed = bool(options.classes) and not layout.names
    return Classes(known, declared=bool(known), closed=closed, unlabelled=options.unlabelled), own or None


def _indices(request: Request, layout: _Layout, items: list[Any]) -> tuple[Classes, list[int]]:
    classes, own = _classes(request, layout)
    if not items:
        return classes, []
    texts = strings(None if each is None else str(each) for each in items)
    values = Values.of(texts, f"the labels of {request.source.name}")
    return classes, classes.encode(with_class_label_names(values, own, classes) if own else values).tolist()


def _encode(request: Request, layout: _Layout) -> tuple[Classes, list[list[int] | None]]:
    classes, indices = _indices(request, layout, [item for each in layout.rows for item in each or ()])
    rest = iter(indices)
    return classes, [each and sorted({next(rest) for _ in each} - {-1}) for each in layout.rows]


def _spellings(request: Request, layout: _Layout, classes: list[str]) -> dict[str, Any]:
    """How the source spells each class. One that no row has goes by its position, if the others do."""
    items = [item for each in layout.rows for item in each or ()]
    found = {classes[k]: item for item, k in zip(items, _indices(request, layout, items)[1], strict=True) if k >= 0}
    by_position = all(str(item) == str(classes.index(name)) for name, item in found.items())
    kind = type(next(iter(found.values()), ""))
    return {name: kind(k) for k, name in enumerate(classes) if by_position} | found


def _flag_cells(source: Source, column: str, wanted: Mapping[int, bool]) -> dict[int, Cell]:
    """Only the cells that change, spelled as another row of the column is."""
    cells = as_text(source.columns[column]).to_pylist()
    keys = [*map(label_key, cells)]
    like = {
        state: next((row for row, key in enumerate(keys) if key in _YES | _NO and (key in _YES) == state), None)
        for state in (False, True)
    }
    new = {state: Cell(str(int(state))) if row is None else Cell(cells[row], row) for state, row in like.items()}
    return {row: new[state] for row, state in wanted.items() if keys[row] not in (_YES if state else _NO)}
