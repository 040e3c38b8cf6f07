"""Means with confidence intervals: of all rows, of slices of them, and as a share of another mean."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ._validation import DifficultyError, Floats, as_floats, check_share
from .segments import in_runs


@dataclass(frozen=True)
class Estimate:
    """A figure measured on a sample of rows.

    Attributes:
        value: NaN without rows.
        interval: Student's confidence interval; NaN with fewer than two rows. It covers the sampling of rows, not
            of models.
        standard_error: The standard error of `value`.
        n: The rows that it rests on.
    """

    value: float
    interval: tuple[float, float]
    standard_error: float
    n: int


def estimate_mean(values: ArrayLike, *, level: float = 0.95) -> Estimate:
    """The mean of the values that are not NaN.

    Of PVI this is V-information. Of the PVI from two inputs together minus the PVI from the first alone, it is
    conditional V-information (Hewitt et al., 2021).

    Example:
        >>> mean = estimate_mean([0.6781, 1, -1])
        >>> round(mean.value, 3), round(mean.standard_error, 3)
        (0.226, 0.62)
    """
    check_share(level, "level")
    values = as_column(values, "values")
    values = values[~np.isnan(values)]
    return _estimate(float(values.mean()) if len(values) else math.nan, values, level)


def estimate_ratio(part: ArrayLike, whole: ArrayLike, *, level: float = 0.95) -> Estimate:
    """The mean of `part` over the mean of `whole`, both measured on the same rows.

    The interval is the delta method's, so it holds only where the mean of `whole` is clearly not 0.

    Example:
        >>> estimate_ratio([1, 0, 2], [2, 2, 2]).value
        0.5
    """
    check_share(level, "level")
    part = as_column(part, "part")
    whole = as_column(whole, "whole", len(part))
    known = ~(np.isnan(part) | np.isnan(whole))
    part, whole = part[known], whole[known]
    if not whole.sum():
        return Estimate(math.nan, (math.nan, math.nan), math.nan, len(part))
    ratio = float(part.sum() / whole.sum())
    return _estimate(ratio, (part - ratio * whole) / whole.mean(), level)


def slice_means(values: ArrayLike, groups: ArrayLike, *, level: float = 0.95) -> dict[Any, Estimate]:
    """The mean of a score in each group of rows, with the groups in sorted order. NaN values are left out.

    A slice's mean PVI says how hard its rows are for a model trained on all rows. It is not the slice's own
    V-information, which would need models trained on the slice alone (Ethayarajh et al., 2022).

    Args:
        values: Shape `(rows,)`.
        groups: Each row's group, a number or a string, shape `(rows,)`.
        level: The confidence level of the intervals.

    Example:
        >>> {name: (mean.value, mean.n) for name, mean in slice_means([1, 0, 2], ["a", "b", "a"]).items()}
        {'a': (1.5, 2), 'b': (0.0, 1)}
    """
    values, keys = as_column(values, "values"), np.asarray(groups)
    if keys.shape != values.shape:
        raise DifficultyError(f"groups must have shape {values.shape}, one for each value, not {keys.shape}.")
    try:
        names, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    except TypeError:
        raise DifficultyError("groups must be all numbers or all strings; give missing values a name.") from None
    parts = in_runs(values[np.argsort(codes, kind="stable")], counts)
    return {name: estimate_mean(part, level=level) for name, part in zip(names.tolist(), parts, strict=True)}


def as_column(values: ArrayLike, name: str, n_rows: int | None = None) -> Floats:
    """One finite value or NaN a row, in float64."""
    column = as_floats(values, name).astype(np.float64, copy=False)
    if column.ndim != 1 or np.isinf(column).any():
        raise DifficultyError(f"{name} must hold one finite value or NaN a row; its shape is {column.shape}.")
    if n_rows not in (None, len(column)):
        raise DifficultyError(f"{name} must have {n_rows} rows, not {len(column)}.")
    return column


def _estimate(value: float, influence: Floats, level: float) -> Estimate:
    n = len(influence)
    if n < 2:
        return Estimate(value, (math.nan, math.nan), math.nan, n)
    standard_error = float(influence.std(ddof=1)) / math.sqrt(n)
    margin = float(stdtrit(n - 1, (1 + level) / 2)) * standard_error
    return Estimate(value, (value - margin, value + margin), standard_error, n)
