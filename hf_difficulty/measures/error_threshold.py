"""The PVI at which a model's predictions turn wrong."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._validation import DifficultyError
from .estimates import as_column


@dataclass(frozen=True)
class PviThreshold:
    """How PVI divides right from wrong predictions. Everything but `n` is NaN if all are right or all are wrong.

    Attributes:
        threshold: The PVI, in bits, above which predictions are mostly right.
        agreement: The share of the rows in which "PVI above the threshold" and "right" agree.
        gap: The mean PVI of the right predictions minus that of the wrong ones.
        n: The rows with a PVI.
    """

    threshold: float
    agreement: float
    gap: float
    n: int


def pvi_threshold(pvi: ArrayLike, correct: ArrayLike) -> PviThreshold:
    """Find the observed PVI that best separates right from wrong predictions; the lowest, where several do.

    Ethayarajh et al. (2022) read about 0.5 bits off a plot. The value depends on the classes' frequencies, so this
    estimator, which is not theirs, measures it.

    Args:
        pvi: Shape `(rows,)`; NaN leaves a row out.
        correct: Whether each row's prediction is its label, shape `(rows,)`.

    Example:
        >>> pvi_threshold([-2, 0, 1, 2], [False, False, True, True])
        PviThreshold(threshold=0.0, agreement=1.0, gap=2.5, n=4)
    """
    values = as_column(pvi, "pvi")
    known = ~np.isnan(values)
    values, flags = values[known], as_column(correct, "correct", len(known))[known]
    if not np.isin(flags, (0, 1)).all():
        raise DifficultyError("correct must hold True or False for each row; pass predicted == labels.")
    is_right = flags == 1
    if is_right.all() or not is_right.any():
        return PviThreshold(math.nan, math.nan, math.nan, len(values))
    candidates = np.unique(values)
    right, wrong = np.sort(values[is_right]), np.sort(values[~is_right])
    mistakes = right.searchsorted(candidates, "right") + len(wrong) - wrong.searchsorted(candidates, "right")
    best = mistakes.argmin()
    agreement = 1 - int(mistakes[best]) / len(values)
    return PviThreshold(float(candidates[best]), agreement, float(right.mean() - wrong.mean()), len(values))
