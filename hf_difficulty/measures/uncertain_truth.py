"""Certainty and accuracy when the labels are themselves uncertain (Stutz et al., 2023)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from ._blocks import blocks
from ._validation import Bools, Floats, Ints, as_rows, check_count, check_same_shape, count_voted
from .plausibilities import Plausibilities, PointEstimate, as_plausibilities


@dataclass(frozen=True, eq=False)
class AdjustedScore:
    """A model's score, averaged over what the truth might be. Higher is better.

    Attributes:
        mean: The expected score of the dataset, from 0 to 1.
        std: How much that score varies with the truth; 0 for a point estimate. It is not a sampling error over rows.
        by_row: The expected score of each row; NaN without votes.
        n_skipped: Rows without votes.
    """

    mean: float
    std: float
    by_row: Floats
    n_skipped: int


def annotation_certainty(
    votes: ArrayLike | Plausibilities, *, k: int = 1, reliability: float = 1, prior: float | None = None
) -> Floats:
    """The probability that the leading class, or set of `k` classes, would still lead if many more people voted.

    For counts and `k=1` it is integrated, not sampled. Lower is less certain; a row without votes gives NaN.

    Args:
        votes: Counts of shape `(rows, classes)`, or `Plausibilities`.
        k: The size of the set, whose order does not matter.
        reliability: For counts, as in `Plausibilities.from_votes`.
        prior: Likewise.

    Example:
        >>> annotation_certainty([[3, 1]], prior=1).round(4).tolist()
        [0.8125]
    """
    truth = as_plausibilities(votes, reliability, prior)
    check_count(k, "k", high=truth.shape[1])
    if k == 1:
        parts = ((rows, np.asfortranarray(block).max(axis=1)) for rows, block in truth._certainty_blocks())
    elif isinstance(truth, PointEstimate):
        parts = ((rows, _chance_of_each_top_set(_membership(shares, k))) for rows, shares in truth._mean_blocks())
    else:
        parts = ((rows, _share_of_commonest_set(_top(logs, k))) for rows, logs in truth._log_sample_blocks())
    return truth._collect(parts, truth.shape[:1])


def ua_accuracy(
    predictions: ArrayLike,
    votes: ArrayLike | Plausibilities,
    *,
    k: int = 1,
    reliability: float = 1,
    prior: float | None = None,
    from_logits: bool | None = None,
) -> AdjustedScore:
    """Uncertainty-adjusted accuracy: the probability that the truly leading class is among the model's top `k`.

    It is exact, as is its spread, except for Plackett-Luce.

    Args:
        predictions: Shape `(rows, classes)`. Ties go to the lowest class.
        votes: Counts of the same shape, or `Plausibilities`.
        k: How many classes the model may offer.
        reliability: For counts, as in `Plausibilities.from_votes`.
        prior: Likewise.
        from_logits: Only the order of classes matters, so any scores pass by default. `False` insists on
            probabilities.

    Example:
        >>> round(ua_accuracy([[0.3, 0.6, 0.1]], [[3, 2, 0]], prior=1).mean, 4)
        0.3312
    """
    truth = as_plausibilities(votes, reliability, prior)
    top = _model_top(predictions, truth, k, from_logits)
    parts = ((rows, _within(certainty, top[rows])) for rows, certainty in truth._certainty_blocks())
    return _score_of_hits(truth, parts)


def ua_set_accuracy(
    predictions: ArrayLike,
    votes: ArrayLike | Plausibilities,
    *,
    k: int = 2,
    reliability: float = 1,
    prior: float | None = None,
    from_logits: bool | None = None,
) -> AdjustedScore:
    """The probability that the model's top `k` are the true top `k`, in any order. Arguments as for `ua_accuracy`."""
    truth = as_plausibilities(votes, reliability, prior)
    top = _model_top(predictions, truth, k, from_logits)

    def chances() -> Iterator[tuple[slice, Floats]]:
        if k == 1:
            for rows, certainty in truth._certainty_blocks():
                yield rows, _within(certainty, top[rows])
        elif isinstance(truth, PointEstimate):
            for rows, shares in truth._mean_blocks():
                membership = _membership(shares, k)
                yield rows, _is_possible_top_set(membership, top[rows]) * _chance_of_each_top_set(membership)
        else:
            for rows, logs in truth._log_sample_blocks():
                yield rows, (np.sort(_top(logs, k)) == np.sort(top[rows])[:, None]).all(axis=2).mean(axis=1)

    return _score_of_hits(truth, chances())


def ua_average_overlap(
    predictions: ArrayLike,
    votes: ArrayLike | Plausibilities,
    *,
    k: int = 2,
    reliability: float = 1,
    prior: float | None = None,
    from_logits: bool | None = None,
) -> AdjustedScore:
    """The share that the model's top `j` and the true top `j` have in common, averaged over `j` from 1 to `k`.

    Classes that tie in a point estimate count by their chance of being in the top `j`, and the result is divided by
    the geometric mean of the two rankings' overlaps with themselves. Arguments as for `ua_accuracy`.
    """
    truth = as_plausibilities(votes, reliability, prior)
    top = _model_top(predictions, truth, k, from_logits)
    if isinstance(truth, PointEstimate):
        parts = ((rows, _tied_overlap(shares, top[rows])) for rows, shares in truth._mean_blocks())
        return _score(truth, truth._collect(parts, truth.shape[:1]), 0)
    moments = ((rows, _overlap_moments(_top(logs, k), top[rows])) for rows, logs in truth._log_sample_blocks())
    by_row, variance = truth._collect(moments, (len(top), 2)).T
    return _score(truth, by_row, variance)


def _score_of_hits(truth: Plausibilities, chances: Iterator[tuple[slice, Floats]]) -> AdjustedScore:
    by_row = truth._collect(chances, truth.shape[:1]).clip(0, 1)
    return _score(truth, by_row, 0 if isinstance(truth, PointEstimate) else by_row * (1 - by_row))


def _score(truth: Plausibilities, by_row: Floats, variance: Floats | float) -> AdjustedScore:
    n_voted = count_voted(truth._has_votes)
    # Rows are independent given their annotations, so their variances add.
    std = math.sqrt(np.nansum(variance)) / n_voted
    return AdjustedScore(float(np.nansum(by_row)) / n_voted, std, by_row, len(by_row) - n_voted)


def _model_top(predictions: Any, truth: Plausibilities, k: int, from_logits: bool | None) -> Ints:
    scores = as_rows(predictions, "predictions")
    check_same_shape(scores.shape, truth.shape)
    check_count(k, "k", high=truth.shape[1])
    return np.concatenate([_top(block, k) for _, block in blocks(scores, from_logits=from_logits)])


def _top(scores: Floats, k: int) -> Ints:
    """The `k` best classes along the last axis, best first. Ties go to the lowest class."""
    if k > 8:
        return np.argsort(-scores, axis=-1, kind="stable")[..., :k]
    remaining = scores.copy()
    top = np.empty((*scores.shape[:-1], k), dtype=np.intp)
    for place in range(k):
        top[..., place] = remaining.argmax(axis=-1)
        np.put_along_axis(remaining, top[..., place, None], -np.inf, axis=-1)
    return top


def _within(values: Floats, classes: Ints) -> Floats:
    return np.take_along_axis(values, classes, axis=1).sum(axis=1)


def _share_of_commonest_set(top: Ints) -> Floats:
    """For sampled sets of shape (rows, samples, k), the share of each row's samples that its commonest set has."""
    n_rows, n_samples, _ = top.shape
    keys = np.random.default_rng(0).integers(2**63, size=top.max() + 1, dtype=np.uint64)
    hashes = np.sort(keys[top].sum(axis=2), axis=1)  # A sum does not depend on the order within a set.
    position = np.arange(n_samples)
    starts_run = np.c_[np.ones(n_rows, dtype=bool), hashes[:, 1:] != hashes[:, :-1]]
    return (position - np.maximum.accumulate(position * starts_run, axis=1) + 1).max(axis=1) / n_samples


def _overlap_moments(sampled: Ints, top: Ints) -> Floats:
    """The mean and variance over samples of each row's average overlap: shape (rows, 2)."""
    k = top.shape[1]
    places = np.arange(k)
    # A class that both rankings hold counts at every depth from the later of its two places on.
    credit = ((1 / (places + 1))[::-1].cumsum()[::-1] / k)[np.maximum.outer(places, places)]
    overlap = sum((sampled == top[:, place, None, None]) @ credit[place] for place in places)
    return np.c_[np.mean(overlap, axis=1), np.var(overlap, axis=1)]


def _membership(shares: Floats, k: int) -> Floats:
    """Each class's chance of being in the top `k` when ties are broken at random."""
    cut = np.partition(shares, -k, axis=1)[:, -k, None]
    above, tied = shares > cut, shares == cut
    return above + tied * (k - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)


def _chance_of_each_top_set(membership: Floats) -> Floats:
    is_open = (membership > 0) & (membership < 1)
    return 1 / comb(is_open.sum(axis=1), np.rint((membership * is_open).sum(axis=1)))


def _is_possible_top_set(membership: Floats, classes: Ints) -> Bools:
    chosen = np.take_along_axis(membership, classes, axis=1)
    return (chosen > 0).all(axis=1) & ((chosen == 1).sum(axis=1) == (membership == 1).sum(axis=1))


def _tied_overlap(shares: Floats, top: Ints) -> Floats:
    k = top.shape[1]
    overlap, self_overlap = np.zeros((2, len(top)))
    for depth in range(1, k + 1):
        membership = _membership(shares, depth)
        overlap += _within(membership, top[:, :depth]) / (depth * k)
        self_overlap += (membership**2).sum(axis=1) / (depth * k)
    return overlap / np.sqrt(self_overlap)  # The model's ranking has no ties, so its self-overlap is 1.
