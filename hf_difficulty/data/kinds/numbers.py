"""A number a row, and any single ratings behind it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._wording import counted
from ...errors import DifficultyError
from .. import names
from ..arrow import as_text, distinct, is_scalar, lists_of
from ..classes import MISSING_NUMBERS, label_key
from ..edits import Cell
from ..labelled import REGRESSION
from ..list_cells import list_cells
from ..source import Source
from ..votes.ballots import vote_columns_of
from ._kind import Annotated, Cells, Kind, Request

_NAMES = ("score", "rating", "value", "similarity", "similarityscore", "relatedness", "relatednessscore", "stars")


def parse_number(cell: str) -> float | None:
    """`3.5`, `3,5` or `1e-3`. None for anything else."""
    try:
        number = float(label_key(cell))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def spell_number(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


class Numbers(Kind):
    rank, name, takes_votes = 30, REGRESSION, True

    def claims(self, request: Request) -> bool:
        name = request.label_column() or (None if request.options.votes else _column(request))
        if name is None or request.options.classes or request.options.votes_file:
            return False
        return _has_fractions(request.source, name)

    def read(self, request: Request) -> Annotated:
        source, options = request.source, request.options
        columns = vote_columns_of(source, options, request.prefix)
        name, ratings = _column(request, columns), _ratings(request, columns)
        notes = [] if name or columns else request.no_label("numbers")
        if name:
            numbers = _numbers(request, name)
        else:
            numbers = np.array([np.mean(each) if each else np.nan for each in ratings or [[]] * len(source)])
            notes += [f"{source.name} has no label column, so each row's label is its mean rating."] * bool(columns)
        if (n_missing := int(np.isnan(numbers).sum())) and name:
            notes.append(f"Read {counted(n_missing, 'row')} of {source.name} without a number as unlabelled.")
        if name and not options.task:
            notes.append(f"Took the numbers in {name!r} of {source.name} for regression; --task sets this.")
        if request.known_classes is None and len(np.unique(numbers[~np.isnan(numbers)])) < 2:
            raise DifficultyError(f"{source.name} needs two different numbers or more for regression; check --label.")
        table = {"label": pa.array(numbers, mask=np.isnan(numbers))}
        if ratings:
            flat = pa.array([rating for each in ratings for rating in each], pa.float64())
            table["ratings"] = lists_of(flat, np.array([*map(len, ratings)]))
        roles, inputs, input_notes = request.inputs_beside([*columns, *filter(None, [name])])
        return Annotated(replace(roles, label=name), inputs, pa.table(table), ["value"], [*input_notes, *notes])

    def cells(self, request: Request, labels: Mapping[int, Any]) -> Cells:
        source, name = request.source, request.options.label
        if name is None:  # The labels were mean ratings, so the copy gains a column of them.
            given = self.read(request).annotations["label"].to_pylist()
            numbers = {row: each for row, each in enumerate(given) if each is not None} | dict(labels)
            return {"label": {row: Cell(spell_number(each), value=each) for row, each in numbers.items()}}
        column = source.columns[name]
        mark = "," if any("," in cell for cell in distinct(column)[0]) else "."

        def cell(number: float) -> Cell:
            is_whole = number.is_integer() and not pa.types.is_floating(column.type)
            is_text = "string" in str(column.type) and not hasattr(source.layout, "sheet")
            value = None if is_text else int(number) if is_whole else number
            return Cell(spell_number(number).replace(".", mark), value=value)

        return {name: {row: cell(number) for row, number in labels.items()}}


def _has_fractions(source: Source, name: str) -> bool:
    if not is_scalar(source.columns[name]):
        return False
    cells = [cell for cell in distinct(source.columns[name][:100_000])[0] if label_key(cell) not in MISSING_NUMBERS]
    numbers = [number for cell in cells if (number := parse_number(cell)) is not None]
    return 2 * len(numbers) > len(cells) and not all(map(float.is_integer, numbers))


def _column(request: Request, taken: tuple[str, ...] = ()) -> str | None:
    """The one that was named, or has a label's name or a score's; or else the only one with fractions."""
    source = request.source
    if request.options.label:
        return source.find(request.options.label, f"{request.prefix}label")

    def is_numeric(name: str) -> bool:
        cells = as_text(source.columns[name][:100]).to_pylist() if is_scalar(source.columns[name]) else []
        return any(parse_number(cell) is not None for cell in cells)

    free = [name for name in source.columns if name not in (*taken, *request.carried) and is_numeric(name)]
    for tier in (*names.LABEL_TIERS[:3], _NAMES):
        if len(found := [name for name in source.named(*tier) if name in free]) == 1:
            return found[0]
    if taken or request.known_classes is not None:
        return None
    free = [name for name in free if not names.is_row_id(name)]
    found = [name for name in free if _has_fractions(source, name)] or free
    return found[0] if len(found) == 1 else None


def _parsed(request: Request, cells: list[str], name: str) -> list[float]:
    """NaN for an empty cell, and for a mark of no label."""
    marks = {"", "-", *MISSING_NUMBERS, *map(label_key, request.options.unlabelled)}
    numbers = [np.nan if label_key(cell) in marks else parse_number(cell) for cell in cells]
    if None in numbers:
        raise DifficultyError(
            f"{cells[numbers.index(None)][:40]!r}, in column {name!r} of {request.source.name}, is not a number; "
            "mend it, or give it to --unlabelled."
        )
    return [number for number in numbers if number is not None]


def _numbers(request: Request, name: str) -> NDArray[np.float64]:
    if not is_scalar(column := request.source.columns[name]):
        raise DifficultyError(f"Column {name!r} of {request.source.name} holds several values a row; try --votes.")
    cells, codes = distinct(column)
    return np.array(_parsed(request, cells, name))[codes]


def _ratings(request: Request, columns: tuple[str, ...]) -> list[list[float]] | None:
    """From a column of lists, or a column for each rater."""
    rows: list[list[float]] = [[] for _ in range(len(request.source))]
    for name in columns:
        if (lists := list_cells(request.source, name)) is None:
            lists = [[number] for number in _numbers(request, name).tolist()]
        for row, each in zip(rows, lists, strict=True):
            row += (number for number in _parsed(request, [*map(str, each or ())], name) if not math.isnan(number))
    return rows if columns else None
