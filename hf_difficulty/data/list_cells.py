"""Lists that a text table holds in one cell: `["a", "b"]`, `['a' 'b']` or `a#b`."""

import ast
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from .arrow import as_text, is_list
from .classes import label_key
from .edits import Cell
from .source import Source, features_of

_SEPARATORS = ("\n", "#", "|", ";", ",")
_QUOTED = re.compile(r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """, re.VERBOSE)
_NUMPY_NUMBER = re.compile(r"np\.(?:float|u?int)\d+\(([^()]*)\)")
_ROWS_LOOKED_AT = 200


def parse_list(cell: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy prints it. None for any other text."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        return list(json.loads(cell))
    except (ValueError, RecursionError):
        pass
    try:
        if quoted := _QUOTED.findall(cell):
            rest = _QUOTED.sub("", cell[1:-1]).replace("np.str_()", "")
            return None if rest.strip(", \r\n") else [*map(ast.literal_eval, quoted)]
        bare = re.sub(r"(?<=\d)\.(?!\d)", "", _NUMPY_NUMBER.sub(r"\1", cell))
        joined = ",".join(re.findall(r"[\[\]]|[^\[\],\s]+", bare))
        return list(json.loads(joined.replace("[,", "[").replace(",]", "]")))
    except (ValueError, SyntaxError, RecursionError):
        return None


def list_cells(source: Source, name: str, most: int | None = None) -> list[list[Any] | None] | None:
    """The first rows' lists, be they typed or printed, with None for an empty cell. None for any other column."""
    column = source.columns[name][:most]
    if is_list(column):
        return list(column.to_pylist())
    if "string" not in str(column.type) or column.type.num_fields:
        return None
    lists = []
    for cell in as_text(column).to_pylist():
        lists.append(parse_list(cell))
        if lists[-1] is None and cell.strip():
            return None
    return lists if any(each is not None for each in lists) else None


def first_items(source: Source, name: str) -> list[Any] | None:
    """Some of the items in a column of lists."""
    lists = list_cells(source, name, _ROWS_LOOKED_AT)
    if lists is not None and not any(lists):
        lists = list_cells(source, name)
    return None if lists is None else [item for each in lists for item in each or () if item is not None]


def list_cell(source: Source, name: str, items: list[Any]) -> Cell:
    """A list, typed or printed as those of its column are."""
    column, printed = source.columns[name], json.dumps(items, ensure_ascii=False, default=str)
    if is_list(column) or any(isinstance(item, list | dict) for item in items):
        return Cell(printed, value=items)
    is_python = any(cell.lstrip().startswith("['") for cell in as_text(column[:_ROWS_LOOKED_AT]).to_pylist())
    return Cell(repr(items) if is_python else printed)


def split_outside_brackets(cell: str, separator: str) -> list[str]:
    """A separator within brackets belongs to the name."""
    parts: list[list[str]] = [[]]
    for stretch, bracket in re.findall(r"([^()\[\]]*+)(.?)", cell):
        first, *rest = [stretch] if bracket in (")", "]") else stretch.split(separator)
        parts[-1].append(first)
        parts += ([each] for each in rest)
        parts[-1].append(bracket)
    return ["".join(each) for each in parts]


def split_cell(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in split_outside_brackets(cell, separator) if part.strip()]


def vote_separator(cells: Sequence[str], classes: Sequence[str]) -> str | None:
    """What stands between the votes of these distinct cells. A comma may belong to a class's name instead."""
    bare = [cell.strip()[1:-1] if cell.strip().startswith(("[", "(")) else cell for cell in cells]
    separator = next((mark for mark in ";|," if any(len(split_outside_brackets(x, mark)) > 1 for x in bare)), None)
    if separator != "," or bare != list(cells):
        return separator
    known, parts = {*map(label_key, classes)}, {cell: [*map(label_key, split_cell(cell, ","))] for cell in cells}
    seen = Counter(part for each in parts.values() for part in each)
    joined = {cell: each for cell, each in parts.items() if len(each) > 1}

    def is_one_name(cell: str) -> bool:
        is_new = any(seen[part] == 1 and part not in known and part[-1].isalpha() for part in joined[cell])
        return label_key(cell) in known or (", " in cell and ">" not in cell and is_new)

    has_repeats = any(len(set(each)) < len(each) for each in joined.values())
    return None if not has_repeats and 2 * sum(map(is_one_name, joined)) > len(joined) else separator


def find_separator(counts: Mapping[str, int], *, is_certain: bool) -> str | None:
    """What joins labels in these cells, if anything does. Unless it `is_certain` that they may hold several, their
    parts must turn up in other cells too."""
    cells = [cell for cell in counts if cell.strip()]
    for separator in _SEPARATORS:
        parts = [[*map(label_key, split_cell(cell, separator))] for cell in cells]
        if not (joined := [each for each in parts if len(each) > 1]):
            continue
        if is_certain:
            return separator
        if all(part.isdecimal() for each in parts for part in each) and separator == ",":
            return None if _are_decimals(counts) else separator
        seen = Counter(part for each in {frozenset(each) for each in parts} for part in each)
        n_recurring = sum(all(seen[part] > 1 for part in each) for each in joined)
        if 2 * n_recurring >= len(joined) and len(set(map(len, parts))) > 1:
            return separator
    return None


def _are_decimals(counts: Mapping[str, int]) -> bool:
    """Whether `2,5` is a number with a decimal comma, and not the classes 2 and 5."""
    pairs = {cell: cell.strip().split(",") for cell in counts if "," in cell}
    if any(len(each) > 2 or each[1].startswith(" ") for each in pairs.values()):
        return False
    if any(not second or re.match(r"0", second) or first == second for first, second in pairs.values()):
        return True
    are_halves = {second for _, second in pairs.values()} <= {"5", "25", "75"}
    return are_halves or 2 * sum(counts[cell] for cell in pairs) > sum(counts.values())


def split_cells(cells: Sequence[str], separator: str, whole: Sequence[str]) -> list[list[str]]:
    """Each distinct cell's labels. A name with a comma stays in one piece if it is one of `whole`, or if a cell holds
    just that name and its parts are never seen apart."""
    parts = [split_cell(cell, separator) for cell in cells]
    if separator != ",":
        return parts
    names = [split_cell(name, ",") for name in whole]
    seen = Counter(part for each in parts for part in set(each))
    pairs = Counter(pair for each in parts for pair in set(pairwise(each)))
    for cell, each in zip(cells, parts, strict=True):
        is_prose = ", " in cell and not any(part.isdecimal() for part in each)
        if is_prose and all(seen[a] == seen[b] == pairs[a, b] for a, b in pairwise(each)):
            names.append(list(each))
    for name in (name for name in names if len(name) > 1):
        for each in parts:
            at = each.index(name[0]) if name[0] in each else len(each)
            if each[at : at + len(name)] == name:
                each[at : at + len(name)] = [", ".join(name)]
    return parts


def names_in_lists(source: Source, column: str) -> list[str] | None:
    """The names of a column that `datasets` describes as a list of `ClassLabel`."""
    try:
        feature = features_of(source.table)[column]
        return [str(name) for name in (feature[0] if isinstance(feature, list) else feature["feature"])["names"]]
    except (KeyError, TypeError, ValueError):
        return None
