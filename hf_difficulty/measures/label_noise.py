"""The probability that a given label is wrong. `docs/label-errors.md` explains the method and its limits.

A row has one true class, and its label is that class passed through a class-to-class noise matrix. A model trained
on such labels learns the noise too, so its probabilities cannot tell a wrong label from a doubtful row. The *pattern*
of its logits can: rows of one true class lie together, whatever their label. So the noise is estimated from clusters
of logits, and then weighed against the evidence of each row by Bayes' rule.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betainc, gammaln

from ._blocks import at_labels, label_index
from ._validation import Floats, Ints
from .probabilities import softmax

_FIRST_RATE = 0.2  # where the search starts; high, since a rate of zero would explain itself
_ROWS_TO_OWN_RATE = 100  # a class with this many rows weighs its own noise rate as much as the overall one
_DEGREES_OF_FREEDOM = 8  # of each cluster's Student t distribution
_CLUSTER_ROUNDS = 12
_FEWEST_ROWS_A_CLUSTER = 5
_LOWEST_KAPPA = 0.4  # with less agreement than this, the model's mistakes cannot be told from the labels'
ASSUMED_RATE = 0.03


def epoch_weights(agreement: Floats, *, held_out: bool) -> Floats:
    """How much each epoch's logits count, given the share of labels that each epoch predicts.

    Weights rise until agreement nears its best. On training rows they then fall again, as what a model gains after
    that point is mostly the memory of single labels, wrong ones included.

    Example:
        >>> (epoch_weights(np.array([0.4, 0.9, 0.95, 1.0, 1.0]), held_out=False) * 6).round(6).tolist()
        [1.0, 2.0, 2.0, 1.0, 0.0]
    """
    agreement = np.nan_to_num(agreement)
    epochs = np.arange(1, len(agreement) + 1)
    elbow = np.argmax(agreement >= 0.85 * agreement.max()) + 1
    weights = np.clip(epochs, 0, elbow if held_out else np.maximum(2 * elbow + 1 - epochs, 0))
    return weights / weights.sum()


@dataclass(frozen=True, eq=False)
class _Noise:
    """Expected counts of rows by true class (first axis) and given label.

    `spread` is the concentration of a Dirichlet prior on where a class's wrong labels go: large if they scatter
    evenly, small if they go to a few classes.
    """

    counts: Floats
    spread: float

    @classmethod
    def fit(cls, posterior: Floats, labels: Ints) -> Self:
        n_classes = posterior.shape[1]
        counts = np.stack([np.bincount(labels, column, n_classes) for column in posterior.T])
        truth = posterior.argmax(axis=1)
        pairs, by_pair = np.unique((truth * n_classes + labels)[truth != labels], return_counts=True)
        by_class = np.bincount(pairs // n_classes, by_pair)

        def surprise(log_spread: float) -> float:
            spread, each = np.exp(log_spread), np.exp(log_spread) / (n_classes - 1)
            return (gammaln(spread + by_class) - gammaln(spread)).sum() - (
                gammaln(each + by_pair) - gammaln(each)
            ).sum()

        return cls(counts, np.exp(minimize_scalar(surprise, bounds=(-1, 8), options={"xatol": 0.1}).x))

    @classmethod
    def assumed(cls, n_classes: int) -> Self:
        """Even noise at `ASSUMED_RATE`, in counts so large that no row moves them."""
        shares = np.where(np.eye(n_classes, dtype=bool), 1 - ASSUMED_RATE, ASSUMED_RATE / (n_classes - 1))
        return cls(1e12 * shares, 1.0)

    @property
    def rate(self) -> float:
        return float((self.counts.sum() - self.counts.trace() + 0.01) / (self.counts.sum() + 0.02))

    def likelihood(self, labels: Ints, own: Floats) -> Floats:
        """P(a row's label | each true class). The row's `own` posterior is left out, or it would vouch for itself."""
        n_rows, n_classes = self.counts.sum(axis=1), len(self.counts)
        is_label = labels[:, None] == np.arange(n_classes)
        n_wrong = np.maximum(n_rows - self.counts.diagonal() - own * ~is_label, 0)
        rate = (n_wrong + _ROWS_TO_OWN_RATE * self.rate) / (np.maximum(n_rows - own, n_wrong) + _ROWS_TO_OWN_RATE)
        share = (np.maximum(self.counts.T[labels] - own, 0) + self.spread / (n_classes - 1)) / (n_wrong + self.spread)
        return np.where(is_label, 1 - rate, rate * share)


@dataclass(frozen=True, eq=False)
class _Clusters:
    """One Student t distribution of logits for each true class, all of one shape."""

    whitening: Floats
    centres: Floats
    log_sizes: Floats

    @classmethod
    def fit(cls, logits: Floats, labels: Ints, posterior: Floats) -> tuple[Self, Floats]:
        """Expectation-maximisation, with the labels as noisy hints. Also returns the last posterior."""
        n_rows, n_classes = logits.shape
        centred = logits - logits.mean(axis=1, keepdims=True)
        ridge = 0.01 + n_classes / n_rows
        typicality = np.ones((n_rows, 1))  # outliers move a t distribution less
        for _ in range(_CLUSTER_ROUNDS):
            weights = posterior * typicality
            mass = weights.sum(axis=0)[:, None] + 1e-9
            centres = weights.T @ centred / mass
            scatter = ((centred * typicality).T @ centred - (centres * mass).T @ centres) / n_rows
            scatter += (ridge * scatter.trace() / n_classes + 1e-6 * centred.var()) * np.eye(n_classes)
            whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
            clusters = cls(whitening, centres @ whitening, np.log(posterior.sum(axis=0) + 1))

            distances = clusters._squared_distances(logits)
            posterior = _bayes(clusters._log_density(distances), _label_likelihood(posterior, labels))
            closeness = (_DEGREES_OF_FREEDOM + n_classes - 1) / (_DEGREES_OF_FREEDOM + distances)
            typicality = (posterior * closeness).sum(axis=1, keepdims=True)
        return clusters, posterior

    def scores(self, logits: Floats) -> Floats:
        return self._log_density(self._squared_distances(logits))

    def _squared_distances(self, logits: Floats) -> Floats:
        points = (logits - logits.mean(axis=1, keepdims=True)) @ self.whitening
        squares = np.square(points).sum(axis=1, keepdims=True) + np.square(self.centres).sum(axis=1)
        return np.maximum(squares - 2 * points @ self.centres.T, 0)

    def _log_density(self, distances: Floats) -> Floats:
        power = (_DEGREES_OF_FREEDOM + len(self.centres) - 1) / 2
        return self.log_sizes - power * np.log1p(distances / _DEGREES_OF_FREEDOM)


@dataclass(frozen=True, eq=False)
class LabelNoise:
    """A fitted model of which labels are wrong. It trusts its input: finite logits, and a label for every row.

    Attributes:
        trust: For each label, from 0 to 1, how far the model may doubt it. A class whose rows nearly all look wrong
            is one that the model did not learn, so its labels get the overall noise rate instead.
        is_assumed: The logits were too weak to measure the noise, so it is taken to be even, at `ASSUMED_RATE`.
    """

    logit_scale: float
    cluster_scale: float
    clusters: _Clusters | None
    noise: _Noise
    trust: Floats
    is_assumed: bool = False

    @classmethod
    def fit(cls, logits: Floats, labels: Ints, *, held_out: bool) -> Self:
        n_rows, n_classes = logits.shape
        is_label = labels[:, None] == np.arange(n_classes)
        likelihood = np.where(is_label, 1 - _FIRST_RATE, _FIRST_RATE / (n_classes - 1))
        logit_scale = _best_scale(logits, likelihood, 2.0)
        clusters, cluster_scale = None, 0.0

        if _kappa(logits, labels) < _LOWEST_KAPPA:
            noise = _Noise.assumed(n_classes)
            logit_scale = _best_scale(logits, noise.likelihood(labels, np.zeros_like(logits)), logit_scale, steps=15)
            return cls(logit_scale, 0.0, None, noise, np.ones(n_classes), is_assumed=True)
        if n_rows < _FEWEST_ROWS_A_CLUSTER * len(np.unique(labels)):
            logit_scale, likelihood = _settle(logits, labels, likelihood, logit_scale, rounds=30)
            evidence = logit_scale * logits
        else:
            clusters, posterior = _Clusters.fit(logits, labels, _bayes(1.5 * logit_scale * logits, likelihood))
            likelihood, scores = _label_likelihood(posterior, labels), clusters.scores(logits)
            logit_scale = _best_scale(logits, likelihood, logit_scale) / 2
            # Training rows lean towards their own label, which further rounds would read as an absence of noise.
            rounds = 8 if held_out else 1
            cluster_scale, likelihood = _settle(
                scores, labels, likelihood, _best_scale(scores, likelihood, 0.3), rounds
            )
            cluster_scale /= 2  # the two views get an equal say
            evidence = logit_scale * logits + cluster_scale * scores

        noise = _Noise.fit(_bayes(evidence, likelihood), labels)
        confirmed = noise.counts.diagonal() / (noise.counts.sum(axis=0) + 1)
        return cls(logit_scale, cluster_scale, clusters, noise, np.clip((confirmed - 0.15) / 0.3, 0, 1))

    def distrusting(self, classes: Any) -> Self:
        """The same model, doubting no label of the classes in this mask."""
        return replace(self, trust=np.where(classes, 0, self.trust))

    def judge(self, logits: Floats, labels: Ints) -> tuple[Floats, Ints]:
        """For each row, the probability that its label is wrong, and the likeliest other class."""
        evidence = self.logit_scale * logits
        if self.clusters:
            evidence += self.cluster_scale * self.clusters.scores(logits)
        posterior = np.zeros_like(evidence)
        for _ in range(3):
            posterior = _bayes(evidence, self.noise.likelihood(labels, posterior))
        posterior[label_index(posterior, labels)] = -1
        error, trust = np.maximum(posterior, 0).sum(axis=1), self.trust[labels]
        return trust * error + (1 - trust) * np.minimum(error, min(self.noise.rate, 0.5)), posterior.argmax(axis=1)


def label_error_given_votes(votes: Floats, labels: Ints, error: Floats, other: Ints) -> tuple[Floats, Ints]:
    """Update `LabelNoise.judge`'s answer with people's votes, against which the model counts for two.

    Here a label is wrong if people at large would choose some other class at least three times as often. A closer
    split is a disagreement, not an error. `error` is NaN where the model has no opinion.

    Example:
        >>> votes = np.array([[1, 9], [5, 5], [9, 1]])
        >>> label_error_given_votes(votes, np.zeros(3, int), np.full(3, 0.5), np.ones(3, int))[0].round(2).tolist()
        [0.8, 0.03, 0.0]
    """
    ranking = votes + 1e-6 * (np.arange(votes.shape[1]) == other[:, None])  # the model breaks ties
    ranking[label_index(ranking, labels)] = -1
    rival = ranking.argmax(axis=1)
    doubt = np.clip(np.nan_to_num(error, nan=0.25), 0.01, 0.99)
    updated = betainc(at_labels(votes, labels) + 2 * (1 - doubt), at_labels(votes, rival) + 2 * doubt, 1 / 4)
    return np.where(votes.any(axis=1), updated, error), rival


def _bayes(evidence: Floats, likelihood: Floats) -> Floats:
    return softmax(evidence + np.log(likelihood + 1e-300))


def _label_likelihood(posterior: Floats, labels: Ints) -> Floats:
    return _Noise.fit(posterior, labels).likelihood(labels, posterior)


def _settle(scores: Floats, labels: Ints, likelihood: Floats, scale: float, rounds: int) -> tuple[float, Floats]:
    """Fit the sharpness of the scores and the noise in turn. Whatever blunter scores can explain is not noise."""
    for _ in range(rounds):
        scale = _best_scale(scores, likelihood, scale, steps=1)
        likelihood = _label_likelihood(_bayes(scale * scores, likelihood), labels)
    return scale, likelihood


def _best_scale(scores: Floats, likelihood: Floats, scale: float, steps: int = 6) -> float:
    """Damped Newton steps towards the factor on the scores that makes the given labels most likely."""
    for _ in range(steps):
        (mean, variance), (mean_given_label, variance_given_label) = (
            _moments(scores, probs) for probs in (softmax(scale * scores), _bayes(scale * scores, likelihood))
        )
        # The last term holds the scale still where the labels hardly care about it.
        curvature = max(variance - variance_given_label, 0.3 * variance) + 1 / scale**2
        scale = float(np.clip(scale + (mean_given_label - mean) / curvature, scale / 1.5, min(scale * 1.5, 30)))
    return scale


def _moments(scores: Floats, probs: Floats) -> tuple[float, float]:
    means = np.einsum("ij,ij->i", probs, scores)
    return means.sum(), np.einsum("ij,ij->", probs, np.square(scores - means[:, None]))


def _kappa(logits: Floats, labels: Ints) -> float:
    """Cohen's agreement beyond chance between the top class and the label."""
    predicted, n_classes = logits.argmax(axis=1), logits.shape[1]
    chance = np.bincount(predicted, minlength=n_classes) @ np.bincount(labels, minlength=n_classes) / len(labels) ** 2
    return float(((predicted == labels).mean() - chance) / max(1 - chance, 1e-9))
