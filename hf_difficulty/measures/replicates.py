"""Intervals that cover both the sampling of rows and the luck of training."""

import math

from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ._validation import DifficultyError, as_floats, check_share
from .estimates import Estimate


def estimate_over_runs(values: ArrayLike, baseline: ArrayLike | None = None, *, level: float = 0.95) -> Estimate:
    """The mean of a score over rows and runs, less that of `baseline`, which other runs gave on the same rows.

    The variance is that of the rows' means, paired with the baseline's, plus that of the runs' means on each side,
    with Satterthwaite's degrees of freedom. Noise that belongs to neither rows nor runs counts in both terms, so the
    interval errs wide, by up to 1.4 times. That offsets how badly a few runs show their own variance.

    Args:
        values: Shape `(rows, runs)`, with at least two of each.
        baseline: Shape `(rows, runs)`; its number of runs may differ.
        level: The confidence level of the interval.

    Example:
        >>> gain = estimate_over_runs([[1, 1], [1, 0], [1, 1], [0, 0]], [[1, 1], [0, 0], [0, 0], [0, 0]])
        >>> gain.value, round(gain.standard_error, 4)
        (0.375, 0.27)
    """
    check_share(level, "level")
    sides = [as_floats(side, "values").astype(float) for side in (values, baseline) if side is not None]
    if any(side.ndim != 2 or min(side.shape) < 2 or len(side) != len(sides[0]) for side in sides):
        raise DifficultyError("values and baseline need the same rows, and two or more rows and runs.")
    by_row = sides[0].mean(axis=1) - (0 if baseline is None else sides[1].mean(axis=1))
    samples = [by_row, *(side.mean(axis=0) for side in sides)]
    terms = [float(sample.var(ddof=1)) / len(sample) for sample in samples]
    mean, variance = float(by_row.mean()), sum(terms)
    if not variance:
        return Estimate(mean, (mean, mean), 0.0, len(by_row))
    freedom = variance**2 / sum(term**2 / (len(sample) - 1) for term, sample in zip(terms, samples, strict=True))
    margin = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    return Estimate(mean, (mean - margin, mean + margin), math.sqrt(variance), len(by_row))
