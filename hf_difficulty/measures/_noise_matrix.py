"""How often each true class is given each label."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from ._validation import Floats, Ints
from .probabilities import softmax

ASSUMED_RATE = 0.03
_ROWS_TO_OWN_RATE = 100  # with this many rows, a measured noise rate weighs as much as the one expected of it
_LEAST_SPREAD = 0.4


@dataclass(frozen=True, eq=False)
class NoiseMatrix:
    """Expected counts of rows by true class (first axis) and given label.

    `spread` is the concentration of a Dirichlet prior on where a class's wrong labels go: large if they scatter
    evenly, small if they go to a few classes.
    """

    counts: Floats
    spread: float

    @classmethod
    def fit(cls, posterior: Floats, labels: Ints) -> Self:
        n_classes = posterior.shape[1]
        counts = np.stack([np.bincount(labels, column, n_classes) for column in posterior.T], dtype=float)
        truth = posterior.argmax(axis=1)
        pairs, by_pair = np.unique((truth * n_classes + labels)[truth != labels], return_counts=True)
        by_class = np.bincount(pairs // n_classes, by_pair)

        def surprise(log_spread: float) -> float:
            spread, each = np.exp(log_spread), np.exp(log_spread) / (n_classes - 1)
            of_classes = gammaln(spread + by_class) - gammaln(spread)
            of_pairs = gammaln(each + by_pair) - gammaln(each)
            return of_classes.sum() - of_pairs.sum()

        best = minimize_scalar(surprise, bounds=(math.log(_LEAST_SPREAD), 8), options={"xatol": 0.1})
        return cls(counts, math.exp(best.x))

    @classmethod
    def assumed(cls, n_classes: int) -> Self:
        """Even noise at `ASSUMED_RATE`, in counts so large that no row moves them."""
        return cls(1e12 * even_likelihood(np.arange(n_classes), n_classes, ASSUMED_RATE), 1.0)

    @property
    def rate(self) -> float:
        """The overall share of wrong labels. It starts from `ASSUMED_RATE`, or a lone error could never be believed."""
        n_wrong = self.counts.sum() - self.counts.trace()
        return float((n_wrong + _ROWS_TO_OWN_RATE * ASSUMED_RATE) / (self.counts.sum() + _ROWS_TO_OWN_RATE))

    @property
    def trust(self) -> Floats:
        confirmed = self.counts.diagonal() / (self.counts.sum(axis=0) + 1)
        return np.clip((confirmed - 0.15) / 0.3, 0, 1)

    @property
    def focus(self) -> float:
        """From 0, where wrong labels scatter evenly, to 1, where each class's go to a single other."""
        return (1 + _LEAST_SPREAD) / (1 + self.spread) if len(self.counts) > 2 else 1.0

    def guarded_likelihood(self, labels: Ints, own: Floats) -> Floats:
        """`likelihood`, drawn towards even noise unless it is focused: a mild pattern is mostly class overlap."""
        even = even_likelihood(labels, len(self.counts), self.rate)
        return self.likelihood(labels, own) ** self.focus * even ** (1 - self.focus)

    def likelihood(self, labels: Ints, own: Floats) -> Floats:
        """P(a row's label | each true class). The row's `own` posterior is left out, or it would vouch for itself."""
        n_rows, n_classes = self.counts.sum(axis=1), len(self.counts)
        is_label = labels[:, None] == np.arange(n_classes)
        n_wrong = np.maximum(n_rows - self.counts.diagonal() - own * ~is_label, 0)
        rate = (n_wrong + _ROWS_TO_OWN_RATE * self.rate) / (np.maximum(n_rows - own, n_wrong) + _ROWS_TO_OWN_RATE)
        share = (np.maximum(self.counts.T[labels] - own, 0) + self.spread / (n_classes - 1)) / (n_wrong + self.spread)
        return np.where(is_label, 1 - rate, rate * share)


def bayes(evidence: Floats, likelihood: Floats) -> Floats:
    return softmax(evidence + np.log(likelihood + 1e-300))


def even_likelihood(labels: Ints, n_classes: int, rate: float) -> Floats:
    return np.where(labels[:, None] == np.arange(n_classes), 1 - rate, rate / (n_classes - 1))


def label_likelihood(posterior: Floats, labels: Ints) -> Floats:
    return NoiseMatrix.fit(posterior, labels).likelihood(labels, posterior)
