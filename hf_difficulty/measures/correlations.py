"""Correlations with confidence intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ._validation import DifficultyError, Floats, Ints, as_floats, check_share

_NO_INTERVAL = (math.nan, math.nan)


@dataclass(frozen=True)
class Correlation:
    """How closely two columns go together. Everything but `n` is NaN if either is constant.

    Attributes:
        spearman: The correlation of their ranks, with average ranks for ties.
        spearman_interval: Its confidence interval; NaN with fewer than five rows.
        pearson: Their linear correlation.
        pearson_interval: Its confidence interval.
        r_squared: The square of `pearson`.
        n: The rows in which both are known.
    """

    spearman: float
    spearman_interval: tuple[float, float]
    pearson: float
    pearson_interval: tuple[float, float]
    r_squared: float
    n: int


def correlation(x: ArrayLike, y: ArrayLike, *, level: float = 0.95) -> Correlation:
    """Spearman's and Pearson's correlation, leaving out rows in which either value is NaN.

    Difficulty scores are skewed and full of ties, so the intervals do not assume normal data: the standard error
    comes from each row's influence on the estimate, and is applied on Fisher's z scale. They cover the sampling of
    rows, not of models.

    Args:
        x: Shape `(rows,)`.
        y: Shape `(rows,)`.
        level: The confidence level of the intervals.

    Example:
        >>> round(correlation([1, 2, 3, 4], [1, 3, 2, 9]).spearman, 4)
        0.8
    """
    check_share(level, "level")
    x, y = as_floats(x, "x"), as_floats(y, "y")
    if x.ndim != 1 or x.shape != y.shape or np.isinf(x).any() or np.isinf(y).any():
        raise DifficultyError(
            f"x and y must hold one finite value or NaN a row; their shapes are {x.shape}, {y.shape}."
        )
    known = ~(np.isnan(x) | np.isnan(y))
    x, y = x[known].astype(np.float64, copy=False), y[known].astype(np.float64, copy=False)
    if not len(x) or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Correlation(math.nan, _NO_INTERVAL, math.nan, _NO_INTERVAL, math.nan, len(x))
    pearson, pearson_interval = _pearson(x, y, level)
    return Correlation(*_spearman(x, y, level), pearson, pearson_interval, pearson**2, len(x))


def _pearson(x: Floats, y: Floats, level: float) -> tuple[float, tuple[float, float]]:
    r, influence = _with_influence(_standardised(x), _standardised(y))
    return r, _interval(r, influence, level)


def _spearman(x: Floats, y: Floats, level: float) -> tuple[float, tuple[float, float]]:
    codes_x, codes_y = (np.unique(values, return_inverse=True)[1] for values in (x, y))
    ranks_x, ranks_y = (_mean_below(codes, np.ones(len(x))) for codes in (codes_x, codes_y))
    u, v = _standardised(ranks_x), _standardised(ranks_y)
    r, influence = _with_influence(u, v)
    # A row also acts by shifting the ranks of the others.
    influence -= _mean_below(codes_x, v - r * u) / ranks_x.std()
    influence -= _mean_below(codes_y, u - r * v) / ranks_y.std()
    return r, _interval(r, influence, level)


def _mean_below(codes: Ints, weights: Floats) -> Floats:
    """For each row, the weight of the rows that rank below it plus half that of its ties, over the number of rows."""
    totals = np.bincount(codes, weights)
    return ((totals.cumsum() - totals / 2) / len(codes))[codes]


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _with_influence(u: Floats, v: Floats) -> tuple[float, Floats]:
    r = float(np.clip(u @ v / len(u), -1, 1))
    return r, u * v - r * (u**2 + v**2) / 2


def _interval(r: float, influence: Floats, level: float) -> tuple[float, float]:
    n = len(influence)
    if n < 5:
        return _NO_INTERVAL
    if abs(r) > 1 - 1e-12:
        return r, r
    margin = stdtrit(n - 3, (1 + level) / 2) * influence.std() / math.sqrt(n - 3) / (1 - r**2)
    return math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin)
