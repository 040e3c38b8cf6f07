"""Scores of answers and of preferences, freed from an answer's length and from the step at which a row was met."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from ._validation import Floats, Ints

_MOST_SPANS, _FEWEST_ROWS_A_SPAN = 20, 30
_DEVIATIONS_IN_A_MEDIAN = 1.4826
_USUAL_REVERSALS, _USUAL_MOVED = 0.1, 0.02


def _spans(order_by: Floats) -> list[np.ndarray]:
    """Runs of rows that are alike in a value. Rows with the same value stay together."""
    n_spans = min(_MOST_SPANS, max(1, len(order_by) // _FEWEST_ROWS_A_SPAN))
    places = np.searchsorted(np.unique(np.quantile(order_by, np.arange(1, n_spans) / n_spans)), order_by, "right")
    return [np.flatnonzero(places == place) for place in np.unique(places)]


def _usual_at(values: Floats, by: Floats, at: Floats) -> Floats:
    spans = _spans(by)
    return np.interp(at, [by[rows].mean() for rows in spans], [np.median(values[rows]) for rows in spans])


def among_their_length(values: Floats, lengths: Floats) -> Floats:
    """How many standard deviations each value lies above what is usual for answers of its length. NaN stays so.

    A short answer's mean log-probability is lower and varies more, so a plain ranking would list the short ones.

    Example:
        >>> among_their_length(np.array([-1.0, -2, -3, np.nan]), np.full(4, 10)).round(2).tolist()
        [0.67, 0.0, -0.67, nan]
    """
    known, found = np.isfinite(values) & (lengths > 0), np.full(len(values), np.nan)
    if known.any():
        sizes = np.log(lengths[known])
        gaps = values[known] - _usual_at(values[known], sizes, sizes)
        least = 0.2 * np.abs(gaps).mean() + 1e-6
        found[known] = gaps / np.maximum(_DEVIATIONS_IN_A_MEDIAN * _usual_at(np.abs(gaps), sizes, sizes), least)
    return found


def as_at_the_end(log_probs: Floats, steps: Floats) -> Floats:
    """One epoch's mean log-probabilities, scaled by how much the usual one rose from each row's step to the last.

    Example:
        >>> as_at_the_end(np.repeat([-4.0, -1.0], 30), np.repeat([0.0, 1.0], 30))[[0, -1]].tolist()
        [-1.0, -1.0]
    """
    known = np.isfinite(log_probs) & np.isfinite(steps)
    if not known.any():
        return log_probs
    usual = np.minimum(_usual_at(log_probs[known], steps[known], np.append(steps, steps[known].max())), -1e-6)
    return log_probs * usual[-1] / usual[:-1]


def worth_of_margins(margins: Floats, steps: Floats) -> Floats:
    """One epoch's margins as log-odds, each scaled by how well the margins of nearby steps foretold the preference.

    At the start of training they are near 0 or are noise, and so come out as 0.
    """
    known = np.isfinite(margins) & np.isfinite(steps)
    if not known.any():
        return margins
    spans, own, when = _spans(steps[known]), margins[known], steps[known]
    # Each span borrows from those beside it.
    pooled = [np.concatenate(spans[max(0, place - 1) : place + 2]) for place in range(len(spans))]
    slopes = [max(fit_slope(own[rows]), 0) for rows in pooled]
    return margins * np.interp(steps, [when[rows].mean() for rows in spans], slopes)


def fit_slopes(leads: Floats, bounds: Sequence[tuple[float, float]] | None = None) -> Floats:
    """The weights that make the chosen answers likeliest, if the weighted sum of `leads`, of shape `(rows, views)`,
    is the log-odds that each is chosen. A preference has no side, so there is no intercept."""
    sizes = np.sqrt(np.mean(leads**2, axis=0)) + 1e-9

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = leads @ (weights / sizes)
        return weights @ weights / 20 - log_expit(log_odds).sum(), weights / 10 - expit(-log_odds) @ leads / sizes

    limits = None if bounds is None else np.array(bounds) * sizes[:, None]
    return minimize(loss, np.zeros(len(sizes)), jac=True, method="L-BFGS-B", bounds=limits).x / sizes


def fit_slope(leads: Floats) -> float:
    """As `fit_slopes`, for one view.

    Example:
        >>> round(fit_slope(np.array([1.0] * 300 + [-1.0] * 100)), 1)
        1.1
    """
    return float(fit_slopes(leads[:, None])[0])


def standing_elsewhere(chosen: Ints, rejected: Ints) -> Floats:
    """How much better each row's chosen answer fares in the other rows than its rejected one does.

    Answers are known by numbers. An answer's standing is its wins less its losses, over its other rows plus two.

    Example:
        >>> standing_elsewhere(np.array([0, 1, 2]), np.array([1, 2, 0])).round(2).tolist()
        [-0.67, -0.67, -0.67]
    """
    wins, losses = (np.bincount(each, minlength=max(chosen.max(), rejected.max()) + 1) for each in (chosen, rejected))
    net, rows = wins - losses, wins + losses + 1
    return np.where(chosen == rejected, 0, (net[chosen] - 1) / rows[chosen] - (net[rejected] + 1) / rows[rejected])


def one_margin_both_ways(margins: Floats, pairs: Ints, turned: Ints) -> Floats:
    """Rows that prefer the same two answers both ways round get opposite margins, so that only one side looks wrong.

    Args:
        pairs: A number for each row's chosen and rejected answer.
        turned: The number that the row would have if they were swapped.

    Example:
        >>> one_margin_both_ways(np.array([-1.0, -3, -4, 5]), np.array([1, 1, 2, 3]), np.array([2, 2, 1, 4])).tolist()
        [1.0, 1.0, -1.0, 5.0]
    """
    known, own = np.unique(pairs, return_inverse=True)
    means = np.bincount(own, margins) / np.bincount(own)
    other = np.minimum(np.searchsorted(known, turned), len(known) - 1)
    return np.where(known[other] == turned, (means[own] - means[other]) / 2, margins)


def unmix_moved(own: Floats, moved: Floats) -> tuple[Floats, float]:
    """From a score of the data's answers and of answers that were moved on purpose: for each of the first, the log of
    how much likelier its score is for a sound answer than for a moved one; and the share of them that are moved.

    The data holds moved answers too, so however low a score is, it is at least that share as common there.
    """
    scores, is_own = np.concatenate([own, moved]), np.arange(len(own) + len(moved)) < len(own)
    scores = (scores - np.median(scores)) / (scores.std() + 1e-9)

    def of(free: Floats) -> tuple[Floats, float]:
        return 6 * (free[0] * scores + free[1]), float(expit(logit(_USUAL_MOVED) + 1.5 * free[2]))

    def loss(free: Floats) -> float:
        fits, share = of(free)
        log_odds = np.logaddexp(np.log(share), np.log1p(-share) + fits) + np.log(len(own) / len(moved))
        return float(free @ free / 2 - log_expit(np.where(is_own, log_odds, -log_odds)).sum())

    fits, share = of(minimize(loss, np.array([0.5, 0, 0]), bounds=[(0, 10), (-10, 10), (-1, 2.5)]).x)
    return fits[is_own], share


def pvi_of_preferences(log_odds: Floats) -> Floats:
    """Bits beyond a toss of a coin.

    Example:
        >>> pvi_of_preferences(np.log([1, 1 / 3])).round(6).tolist()
        [0.0, -1.0]
    """
    return 1 + log_expit(log_odds) / np.log(2)


@dataclass(frozen=True)
class Reversals:
    """The better answer follows `expit(slope * margin)`, and the two are written the wrong way round at the `rate`."""

    slope: float
    rate: float

    @classmethod
    def fit(cls, margins: Floats) -> Self:
        usual = 1.5 * max(fit_slope(margins), 1e-9)

        def of(free: Floats) -> tuple[float, float]:
            return usual * np.exp(free[0] / 2), expit(logit(2 * _USUAL_REVERSALS) + free[1] / 2) / 2

        def loss(free: Floats) -> float:
            slope, rate = of(free)
            return float(free @ free / 2 - np.log(rate + (1 - 2 * rate) * expit(slope * margins)).sum())

        return cls(*of(minimize(loss, np.zeros(2), bounds=[(-4, 4)] * 2).x))

    def errors(self, margins: Floats) -> Floats:
        """The probability that the rejected answer is the better one.

        Example:
            >>> Reversals(1, 0.1).errors(np.log([1, 1 / 9])).round(6).tolist()
            [0.1, 0.5]
        """
        return expit(logit(self.rate) - self.slope * margins)
