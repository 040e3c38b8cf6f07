"""Rows of unequal length, laid end to end. `offsets` has the place at which each row begins, and then the end."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._validation import Ints


def ranges(starts: Ints, lengths: Ints) -> NDArray[np.int64]:
    """The places of all these stretches, one after the other.

    Example:
        >>> ranges(np.array([5, 0, 1]), np.array([2, 0, 1])).tolist()
        [5, 6, 1]
    """
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def places_within(lengths: Ints) -> NDArray[np.int64]:
    """Each place's distance from the start of its row."""
    return ranges(np.zeros_like(lengths), lengths)


def in_runs(values: NDArray[Any], lengths: Iterable[int]) -> list[NDArray[Any]]:
    """Cut what was laid end to end back into its parts.

    Example:
        >>> [part.tolist() for part in in_runs(np.arange(3), [2, 0, 1])]
        [[0, 1], [], [2]]
    """
    return np.split(values, np.cumsum([*lengths], dtype=np.int64))[:-1]


def owners(offsets: Ints) -> Ints:
    """The row of each place."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def reduce_rows(combine: np.ufunc, values: NDArray[Any], offsets: Ints, empty: float = np.nan) -> NDArray[Any]:
    """One value for each row, and `empty` for a row of no length.

    Example:
        >>> reduce_rows(np.fmin, np.array([3.0, 1.0, np.nan, 2.0]), np.array([0, 2, 2, 4])).tolist()
        [1.0, nan, 2.0]
    """
    is_filled = np.diff(offsets) > 0
    found = np.full((len(is_filled), *values.shape[1:]), empty, np.result_type(values, empty))
    if is_filled.any():
        found[is_filled] = combine.reduceat(values, offsets[:-1][is_filled], axis=0)
    return found
