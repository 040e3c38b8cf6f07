"""Partial rankings with ties, nested as row > annotator > tied group > class."""

from numbers import Integral
from typing import Any

import numpy as np

from ._validation import DifficultyError, Floats

Ranking = list[list[int]]
Rankings = list[list[Ranking]]


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | set | frozenset) or getattr(value, "ndim", 0) > 0


def holds_rankings(values: Any) -> bool:
    """Whether the rows hold rankings, where they might otherwise hold one count for each class."""
    if getattr(values, "ndim", 0) == 2 or not hasattr(values, "__iter__"):
        return False
    n_empty = 0
    for row in values:
        if not _is_list(row):
            return False
        if len(row):
            return _is_list(next(iter(row)))
        n_empty += 1
    return n_empty > 0


def clean_rankings(rankings: Any, n_classes: int | None = None) -> Rankings:
    """Check rankings and copy them as plain lists, without empty groups or empty rankings."""
    if not hasattr(rankings, "__iter__") or not (rows := list(rankings)):
        raise DifficultyError("rankings must be a list with at least one row.")
    cleaned = []
    for index, row in enumerate(rows):
        by_annotator = [
            _clean(ranking, f"rankings[{index}]", n_classes) for ranking in _nested(row, f"rankings[{index}]")
        ]
        cleaned.append([ranking for ranking in by_annotator if ranking])
    return cleaned


def _nested(value: Any, place: str) -> Any:
    if not _is_list(value):
        raise DifficultyError(
            f"{place} must hold a ranking for each annotator, each a list of tied groups, as in [[[0], [1, 2]]]."
        )
    return value


def _clean(ranking: Any, place: str, n_classes: int | None) -> Ranking:
    groups = [list(group) for group in _nested(ranking, place) if len(_nested(group, place))]
    listed = set()
    for label in (label for group in groups for label in group):
        if not isinstance(label, Integral) or not 0 <= int(label) < (n_classes or np.inf):
            known = "a class index" if n_classes is None else f"a class in 0..{n_classes - 1}"
            raise DifficultyError(f"{place} lists {label!r}, which is not {known}.")
        if label in listed:
            raise DifficultyError(f"{place} has a ranking that lists class {label} twice; keep one place for it.")
        listed.add(label)
    return [[int(label) for label in group] for group in groups]


def inverse_rank_weights(rankings: Rankings, n_classes: int, ties: str) -> Floats:
    """For each row and class, the sum over annotators of one over the place of the class's group."""
    weights = np.zeros((len(rankings), n_classes))
    for row_weights, row in zip(weights, rankings, strict=True):
        for ranking in row:
            for place, group in enumerate(ranking, start=1):
                for label in group:
                    row_weights[label] += 1 / (place if ties == "full" else place * len(group))
    # Sums that differ only through the order of their terms must tie.
    return weights.round(12)
