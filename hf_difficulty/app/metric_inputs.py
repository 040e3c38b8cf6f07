"""From chosen columns to the arrays that a metric takes."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._wording import listed
from ..data import (
    Classes,
    Column,
    Source,
    Values,
    encode_labels,
    is_list,
    is_scalar,
    label_key,
    label_values,
    parse_list,
    read_vote_columns,
    tally,
    whole_number,
    without_common_ends,
)
from ..errors import DifficultyError

_CLASSES_TOLD = 6

Kind = Literal["scores", "step_scores", "labels", "votes", "labels_or_votes", "votes_or_rankings"]


def depth(column: Column) -> int:
    """How deeply the first cell nests, as a list or written out as one."""
    cell = str(next(iter(column[:1].to_pylist()), "")).lstrip()
    return len(cell) - len(cell.lstrip("[{"))


def in_order(source: Source, classes: Sequence[str]) -> Source:
    """Put columns of scores in the order of the `classes` that their headings name, or else of their numbers."""
    headings, keys = list(source.columns), list(map(label_key, classes))
    for spelled in (headings, without_common_ends(headings)):
        by_key = dict(zip(map(label_key, spelled), headings, strict=True))
        if len(headings) == len(keys) and by_key.keys() == set(keys):
            return replace(source, table=source.table.select([by_key[key] for key in keys]))
    if len({re.sub(r"\d+", "0", name) for name in headings}) == 1:  # `p1, p10, p2`, as sorting by name leaves them
        headings.sort(key=lambda name: list(map(int, re.findall(r"\d{1,18}", name))))
    return replace(source, table=source.table.select(headings))


def read_scores(source: Source) -> NDArray[np.float64]:
    """One column of lists, or else the columns side by side."""
    arrays = [_numbers(column, name) for name, column in source.columns.items()]
    if len({array.shape for array in arrays}) > 1:
        raise DifficultyError(f"The columns {', '.join(source.columns)} hold lists of different lengths; choose again.")
    return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1)


def _numbers(column: Column, name: str) -> NDArray[np.float64]:
    cells = column.to_pylist()
    with suppress(ValueError, TypeError):
        return np.array(cells, np.float64)
    rows: list[NDArray[np.float64]] = []
    for row, cell in enumerate(cells):
        with suppress(ValueError, TypeError, RecursionError):
            rows.append(np.array(_parse(cell) if isinstance(cell, str) else cell, np.float64))
        if len(rows) == row or rows[row].shape != rows[0].shape:
            raise DifficultyError(
                f"Column {name!r} must hold a number in every row, or a list of numbers of one length, "
                f"such as [0.2, 0.8]; row {row} has {listed([str(cell)])}."
            )
    return np.array(rows)


def _parse(cell: str) -> Any:
    """A number as spreadsheets write it, such as `0,25` or `25%`; or a list as JSON, NumPy or `[0,2; 0,8]` has it."""
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
    if not cell.startswith("["):
        return float(cell.removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
    return parse_list(cell.replace(",", ".").replace(";", ",") if ";" in cell else cell) or cell


def choose_classes(given: Sequence[str], predictions: Source | None, n_classes: int | None, truth: Source) -> Classes:
    """The classes in the order of the predictions: as given, as their headings name them, or else from 0."""
    if given and n_classes not in (None, len(given)):
        raise DifficultyError(f"The predictions have {n_classes} classes, but {len(given)} are named under Classes.")
    if given or predictions is None or n_classes is None:
        return Classes(given, declared=bool(given), closed=bool(given))
    if not any(map(depth, predictions.columns.values())):
        spelled = _spellings(truth)
        for headings in (list(predictions.columns), without_common_ends(list(predictions.columns))):
            if spelled & set(map(label_key, headings)) or all(map(str.isdecimal, headings)):
                return Classes(headings, declared=True, closed=True)
    return Classes(map(str, range(n_classes)), declared=True, closed=True)


def assumed_order(classes: Classes, predictions: Source) -> str | None:
    """What class numbers were taken to mean, where the predictions' headings do not say."""
    headings = list(predictions.columns)
    if classes.names != list(map(str, range(len(headings)))) or any(map(depth, predictions.columns.values())):
        return None
    if [re.findall(r"\d+", name)[-1:] for name in headings] == [[name] for name in classes.names]:
        return None
    pairs = ", ".join(f"{number} for {listed([name])}" for number, name in enumerate(headings[:_CLASSES_TOLD]))
    pairs += ", and so on" * (len(headings) > _CLASSES_TOLD)
    return (
        f"The classes are numbered in the order of the columns: {pairs}. "
        "If that is wrong, name them from 0 up under Options, Classes."
    )


def _spellings(truth: Source) -> set[str]:
    """The words in labels or votes, and in their headings, that may be names of classes."""
    headings = list(truth.columns)
    words = {*headings, *without_common_ends(headings)}
    for column in truth.columns.values():
        cells = pc.list_flatten(column) if is_list(column) else column
        if is_scalar(cells):
            for cell in Values.of(cells, "").spellings:
                words |= {cell, *re.split(r"""[\s'"]*[\[\]{},;:|>=][\s'"]*""", cell)}
    return {key for key in map(label_key, words) if whole_number(key) is None}


def read_truth(source: Source, kind: Kind, classes: Classes) -> Any:
    """Class indices, vote counts or rankings."""
    headings = list(source.columns)
    first = source.columns[headings[0]]
    if kind == "labels" or (kind == "labels_or_votes" and len(headings) == 1 and not depth(first)):
        if len(headings) > 1:
            raise DifficultyError(f"The labels must be one column, not {len(headings)}.")
        return encode_labels(label_values(source, headings[0]), classes).indices
    votes = tally(read_vote_columns(source, headings, classes, None, None), len(source), classes, None)
    return votes.rankings if votes.rankings and kind == "votes_or_rankings" else votes.counts
