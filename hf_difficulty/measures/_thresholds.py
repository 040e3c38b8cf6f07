"""Conformal thresholds from calibration scores. Each is an order statistic, or infinity when rows are too few."""

import math

import numpy as np

from ._validation import Floats, Ints


def rows_needed(alpha: float) -> int:
    return math.ceil(1 / alpha - 1 - 1e-9)


def _rank_from_top(n_rows: int, alpha: float, n_draws: int = 1) -> int:
    # Without the nudge, 0.29 * 100 would round down to 28.
    return min(math.floor(alpha * n_draws * (n_rows + 1) + 1e-9) - n_draws + 1, n_rows * n_draws)


def _largest(scores: Floats, rank: int) -> float:
    return float(np.partition(scores, -rank, axis=None)[-rank]) if rank >= 1 else math.inf


def split(scores: Floats, alpha: float) -> float:
    """For scores of shape (rows,), or (rows, draws) in Monte Carlo conformal prediction."""
    return _largest(scores, _rank_from_top(len(scores), alpha, math.prod(scores.shape[1:])))


def by_class(scores: Floats, labels: Ints, alpha: float, n_classes: int) -> tuple[float, ...]:
    order = np.argsort(labels)
    _unlabelled, *classes = np.split(scores[order], np.searchsorted(labels[order], np.arange(n_classes)))
    return tuple(split(class_scores, alpha) for class_scores in classes)


def ecdf_corrected(scores: Floats, alpha: float) -> float:
    """For shuffled scores of shape (rows, draws). The first half's pooled scores define p-values, and one draw for
    each row of the second half calibrates them. A p-value steps down only past a pooled score, so the rule comes
    to the second half's own threshold, raised to the next pooled score."""
    pooled, single = scores[: len(scores) // 2], scores[len(scores) // 2 :, 0]
    return float(pooled.min(where=pooled >= split(single, alpha), initial=math.inf))


def out_of_fold(scores: Floats, alpha: float, n_folds: int, seed: int) -> Floats:
    """A threshold for each row, from the rows of the other folds."""
    folds = np.random.default_rng(seed).permutation(np.resize(np.arange(n_folds, dtype=np.int16), len(scores)))
    return np.array([split(scores[folds != fold], alpha) for fold in range(n_folds)])[folds]


def leave_one_out(scores: Floats, alpha: float) -> Floats:
    """A threshold for each row, from all the others. Leaving out one of the top scores moves it down one place."""
    rank = _rank_from_top(len(scores) - 1, alpha)
    threshold = _largest(scores, rank)
    return np.where(scores >= threshold, _largest(scores, rank + 1), threshold)
