"""Usable information, doubt and conformal prediction where a label is a set of classes, or a number."""

import math

import numpy as np
from scipy.special import expit, log_expit

from . import _thresholds
from ._blocks import ratio
from ._validation import Bools, Floats, Ints
from .regressions import fit_logistic


def as_choices(logits: Floats, marks: Floats | Bools) -> tuple[Floats, Ints]:
    """Each class of each row as a choice between absent and present: its two logits, and its label."""
    return np.column_stack([0 * logits.ravel(), logits.ravel()]), (marks > 0.5).ravel().astype(np.int64)


def against_the_rest(margins: Floats) -> Floats:
    """Margins as the logits of two classes, of which the first is the label."""
    return np.stack([margins, 0 * margins], axis=-1)


def margins_of_sets(logits: Floats, marks: Floats | Bools) -> Floats:
    """For logits `(rows, steps, classes)`, the lead of the mark in each row's weakest class.

    Example:
        >>> margins_of_sets(np.array([[[3.0, 1], [3, -2]]]), np.array([[1, 0]])).tolist()
        [[-1.0, 2.0]]
    """
    return np.where(marks[:, None] > 0.5, logits, -logits).min(axis=2)


def margins_of_numbers(residuals: Floats, error: float) -> Floats:
    """Log-odds of a sort: 4 for a hit, and 0 at twice the model's usual `error`.

    Example:
        >>> margins_of_numbers(np.array([0.0, -1, 2]), 0.5).tolist()
        [4.0, 0.0, -4.0]
    """
    return 4 - 2 * np.abs(residuals) / error


def pvi_of_sets(logits: Floats, marks: Bools, frequencies: Floats) -> Floats:
    """The PVI of each class's being there or not, summed over a row's classes.

    Example:
        >>> pvi_of_sets(np.log([[3, 1]]), np.array([[True, False]]), np.array([0.375, 0.5])).round(6).tolist()
        [1.0]
    """
    null = np.log(np.where(marks, frequencies, 1 - frequencies))
    return (log_expit(np.where(marks, logits, -logits)) - null).sum(axis=1) / math.log(2)


def pvi_after_scaling(logits: Floats, marks: Bools) -> Floats:
    """As `pvi_of_sets`, once all logits have the one slope and each class the bias that fit the marks best."""
    scaled = fit_logistic(logits[..., None], marks, spread=1e-3)(logits[..., None])
    return pvi_of_sets(scaled.astype(np.float64), marks, (marks.sum(axis=0) + 1e-3) / (len(marks) + 2e-3))


def entropy_of_sets(logits: Floats) -> Floats:
    """The doubt about each class, in bits, summed over a row's classes.

    Example:
        >>> entropy_of_sets(np.zeros((1, 3))).round(6).tolist()
        [3.0]
    """
    return -(expit(logits) * log_expit(logits) + expit(-logits) * log_expit(-logits)).sum(axis=1) / math.log(2)


def pvi_of_numbers(residuals: Floats, error: float, deviations: Floats, spread: float) -> Floats:
    """PVI between two normal densities: around the prediction with the model's usual `error`, and around the mean
    with the labels' `spread`. Its mean is `log2(spread / error)`, whatever the unit.

    Example:
        >>> pvi_of_numbers(np.array([1.0]), 1, np.array([4.0]), 4).tolist()
        [2.0]
    """
    return math.log2(spread / error) + ((deviations / spread) ** 2 - (residuals / error) ** 2) / (2 * math.log(2))


def trimmed_mean(values: Floats) -> float:
    """With the hundredth at each end drawn in, so that a slip of the decimal point does not move it."""
    return float(np.clip(values, *np.quantile(values, [0.01, 0.99], method="inverted_cdf")).mean())


def trimmed_rms(values: Floats) -> float:
    """The root mean square, with the largest hundredth drawn in.

    Example:
        >>> trimmed_rms(np.array([2.0] * 199 + [1e6]))
        2.0
    """
    sizes = np.abs(values).astype(np.float64)
    return float(np.sqrt(np.mean(np.minimum(sizes, np.quantile(sizes, 0.99, method="inverted_cdf")) ** 2)))


def spread_around(labels: Floats, mean: float) -> float:
    """The unit in which numbers are learned and judged. It is never 0."""
    return trimmed_rms(labels - mean) or float(labels.std()) or 1.0


def weakest_mark(logits: Floats, marks: Bools) -> Floats:
    """A row's conformal score: a set holds all its classes if it takes every logit from minus this up.

    Example:
        >>> weakest_mark(np.array([[2.0, -1, 5], [0, 0, 0]]), np.array([[1, 1, 0], [0, 0, 0]], bool)).tolist()
        [1.0, -inf]
    """
    return np.where(marks, -logits, -np.inf).max(axis=1)


def conformal_bounds(scores: Floats, alpha: float) -> tuple[float, Floats]:
    """The score that a new row stays within, but for a chance of `alpha`; and the same for each of these rows, from
    the others alone.

    Example:
        >>> bound, own = conformal_bounds(np.arange(1.0, 5), 0.25)
        >>> bound, own.tolist()
        (4.0, [4.0, 4.0, 4.0, 3.0])
    """
    return _thresholds.split(scores, alpha), _thresholds.leave_one_out(scores, alpha)


def f1_scores(n_right: Ints, n_predicted: Ints, n_given: Ints) -> tuple[float, Floats]:
    """From counts by class: the F1 of all classes together, and that of each. NaN where there is nothing to find.

    Example:
        >>> micro, by_class = f1_scores(np.array([1, 0]), np.array([1, 1]), np.array([2, 0]))
        >>> micro, by_class.round(2).tolist()
        (0.5, [0.67, 0.0])
    """
    return float(ratio(2 * n_right.sum(), (n_predicted + n_given).sum())), ratio(2 * n_right, n_predicted + n_given)
