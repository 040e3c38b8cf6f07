"""Temperature scaling."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import at_labels, map_blocks
from ._validation import Floats, Ints, as_labels, as_rows, count_labelled, row_sums, warn

MIN_TEMPERATURE, MAX_TEMPERATURE = 0.01, 100.0


def fit_temperature(logits: ArrayLike, labels: ArrayLike) -> float:
    """Find the `T` for which `softmax(logits / T)` has the lowest negative log-likelihood (Guo et al., 2017).

    Fit it on held-out rows, and judge it on others. `T` lies between 0.01 and 100, with a warning at either bound.

    Args:
        logits: Shape `(rows, classes)`.
        labels: Class indices, shape `(rows,)`. Rows marked -1 or -100 are skipped.

    Example:
        >>> round(fit_temperature([[2, 0]] * 4, labels=[0, 0, 0, 1]), 4)
        1.8205
    """
    scores = as_rows(logits, "logits")
    labels = as_labels(labels, *scores.shape)
    count_labelled(labels)
    scale = _best_scale(scores, labels)
    if scale >= 1 / MIN_TEMPERATURE:
        warn(
            f"The temperature is at its lower bound of {MIN_TEMPERATURE}; fit it on rows where the model makes errors."
        )
    elif scale <= 1 / MAX_TEMPERATURE:
        warn(f"The temperature is at its upper bound of {MAX_TEMPERATURE:g}; the logits say little about these labels.")
    return 1 / scale


def cross_fitted_temperatures(logits: Floats, labels: Ints, *, n_folds: int = 5, seed: int = 0) -> Floats:
    """For each of two or more labelled rows, a temperature fitted on the other folds, which never saw that row."""
    folds = np.random.default_rng(seed).permutation(len(labels)) % n_folds
    scales = [_best_scale(logits[folds != fold], labels[folds != fold]) for fold in range(folds.max() + 1)]
    return 1 / np.array(scales)[folds]


def _best_scale(logits: Any, labels: Ints) -> float:
    """Minimise the loss, which is convex in 1 / T, by Newton's method inside a shrinking bracket."""
    lowest, highest = 1 / MAX_TEMPERATURE, 1 / MIN_TEMPERATURE
    low, high, scale = 0.0, math.inf, 1.0
    for _ in range(100):
        shortfall, expected_shortfall, variance = _moments(logits, labels, scale)
        if shortfall == 0:  # Every label has the top logit, so sharper is always better.
            return highest
        low, high = (scale, high) if shortfall < expected_shortfall else (low, scale)
        if low >= highest or high <= lowest:
            return scale
        # The expected shortfall decays about exponentially, so its logarithm is close to a straight line.
        has_slope = variance > 0 and expected_shortfall > 0
        step = math.log(expected_shortfall / shortfall) * expected_shortfall / variance if has_slope else -math.inf
        if abs(step) < 1e-5 * scale:
            return min(max(scale + step, lowest), highest)
        scale = scale + step if low < scale + step < high else math.sqrt(max(low, lowest / 2) * min(high, highest * 2))
        scale = min(max(scale, lowest), highest)
    return scale


def _moments(logits: Any, labels: Ints, scale: float) -> tuple[float, float, float]:
    """Sums over rows of how far the label's logit trails the top one, and of that gap's mean and variance under
    the scaled model. The loss has its minimum where the first two are equal."""

    def sums(rows: slice, block: Floats) -> Floats:
        gaps = block.max(axis=1, keepdims=True) - block
        weights = gaps * -scale
        np.exp(weights, out=weights)
        totals = row_sums(weights)
        weights *= gaps
        mean = row_sums(weights) / totals
        by_row = at_labels(gaps, labels[rows]), mean, np.einsum("ij,ij->i", weights, gaps) / totals - mean**2
        return np.sum(by_row, axis=1, dtype=np.float64, where=labels[rows] >= 0)

    shortfall, expected, variance = np.sum(list(map_blocks(sums, logits, from_logits=True, name="logits")), axis=0)
    return float(shortfall), float(expected), float(variance)
