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
from scipy.special import betainc, expit, logit

from ._blocks import at_labels, label_index
from ._logit_clusters import LogitClusters
from ._noise_matrix import ASSUMED_RATE, NoiseMatrix, bayes, even_likelihood, label_likelihood
from ._validation import Floats, Ints
from .kappa import cohen_kappa
from .probabilities import softmax

_FIRST_RATE = 0.2  # where the search starts; high, since a rate of zero would explain itself
_FEWEST_ROWS_A_CLUSTER = 5
_LOWEST_KAPPA = 0.4  # with less agreement than this, the model's mistakes cannot be told from the labels'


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
class LabelNoise:
    """A fitted model of which labels are wrong. It trusts its input: finite logits, and a label for every row.

    Attributes:
        trust: For each label, from 0 to 1, how far the model may doubt it. A class whose rows nearly all look wrong
            is one that the model did not learn, so its labels get the overall noise rate instead.
        is_assumed: The logits were too weak to measure the noise, so it is taken to be even, at `ASSUMED_RATE`.
        log_odds_shift: Added to every row's log-odds of a wrong label, by `allowing_for_memory`.
    """

    logit_scale: float
    cluster_scale: float
    clusters: LogitClusters | None
    noise: NoiseMatrix
    trust: Floats
    is_assumed: bool = False
    log_odds_shift: float = 0.0

    @classmethod
    def fit(cls, logits: Floats, labels: Ints, *, held_out: bool) -> Self:
        n_rows, n_classes = logits.shape
        if not cohen_kappa(logits.argmax(axis=1), labels) >= _LOWEST_KAPPA:  # or it is NaN
            scale = _best_scale(logits, even_likelihood(labels, n_classes, ASSUMED_RATE), 2.0, steps=20)
            return cls(scale, 0.0, None, NoiseMatrix.assumed(n_classes), np.ones(n_classes), is_assumed=True)

        likelihood = even_likelihood(labels, n_classes, _FIRST_RATE)
        scale = _best_scale(logits, likelihood, 2.0)
        if n_rows < _FEWEST_ROWS_A_CLUSTER * len(np.unique(labels)):
            scale, likelihood = _settle(logits, labels, likelihood, scale, rounds=30)
            noise = NoiseMatrix.fit(bayes(scale * logits, likelihood), labels)
            return cls(scale, 0.0, None, noise, noise.trust)

        clusters, posterior = LogitClusters.fit(logits, labels, bayes(1.5 * scale * logits, likelihood))
        likelihood, scores = label_likelihood(posterior, labels), clusters.scores(logits)
        scale = _best_scale(logits, likelihood, scale)
        # Training rows lean towards their own label, which further rounds would read as an absence of noise.
        rounds = 8 if held_out else 1
        cluster_scale, likelihood = _settle(scores, labels, likelihood, _best_scale(scores, likelihood, 0.3), rounds)

        # Focused noise bends the logits of the classes that it joins, so then the clusters get the larger say.
        # All that they add comes from the logits of the other classes, so with few classes they get little.
        share = 0.5
        for last in (False, False, True):
            posterior = bayes((1 - share) * scale * logits + share * cluster_scale * scores, likelihood)
            noise = NoiseMatrix.fit(posterior, labels)
            if not last:
                share = (0.1 + 0.6 * noise.focus) * (n_classes - 2) / n_classes
                likelihood = noise.likelihood(labels, posterior)
        return cls((1 - share) * scale, share * cluster_scale, clusters, noise, noise.trust)

    def allowing_for_memory(self, steps: Floats, weights: Floats, labels: Ints) -> Self:
        """The same ranking of training rows, with odds raised to count the wrong labels that the model has memorised.

        How far the suspect rows drift towards their labels over the epochs shows how much one visit teaches. That is
        taken off every row, in proportion to its error at earlier visits, and the noise is fitted again.

        Args:
            steps: The logits that were averaged, `(rows, epochs, classes)`; `weights` gave their average.
        """
        if self.is_assumed or not len(labels):
            return self
        logits = np.einsum("nek,e->nk", steps, weights)
        error, other = self.judge(logits, labels)
        suspect = error > 0.5
        if np.count_nonzero(suspect) < _FEWEST_ROWS_A_CLUSTER:
            return self
        usual = np.zeros((logits.shape[1], *steps.shape[1:]))
        np.add.at(usual, labels[~suspect], steps[~suspect])
        usual /= np.maximum(np.bincount(labels[~suspect], minlength=len(usual)), 1)[:, None, None]
        lead, usual_lead = (
            (at_labels(each, other[suspect]) - at_labels(each, labels[suspect])).mean(axis=0)
            for each in (steps[suspect], usual[other[suspect]])
        )
        if not (usual_lead > 0).all():
            return self
        kept = lead / usual_lead  # the share of the other class's usual lead that the suspects still show
        drift = weights @ ((np.maximum.accumulate(kept) - kept) * usual_lead)

        missed = 1 - at_labels(softmax(steps), labels)
        taught = (missed.cumsum(axis=1) - missed) @ weights
        logits[label_index(logits, labels)] -= drift * taught / max(taught[suspect].mean(), 1e-9)
        refitted = self.fit(logits, labels, held_out=False)
        if refitted.is_assumed or (count := refitted.judge(logits, labels)[0].sum()) <= error.sum():
            return self
        miss = minimize_scalar(lambda shift: abs(expit(logit(error) + shift).sum() - count), bounds=(0, 5))
        return replace(self, log_odds_shift=miss.x)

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
            posterior = bayes(evidence, self.noise.guarded_likelihood(labels, posterior))
        posterior[label_index(posterior, labels)] = -1
        error = expit(logit(np.minimum(np.maximum(posterior, 0).sum(axis=1), 1)) + self.log_odds_shift)
        trust = self.trust[labels]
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


def _settle(scores: Floats, labels: Ints, likelihood: Floats, scale: float, rounds: int) -> tuple[float, Floats]:
    """Fit the sharpness of the scores and the noise in turn. Whatever blunter scores can explain is not noise."""
    for _ in range(rounds):
        scale = _best_scale(scores, likelihood, scale, steps=1)
        likelihood = label_likelihood(bayes(scale * scores, likelihood), labels)
    return scale, likelihood


def _best_scale(scores: Floats, likelihood: Floats, scale: float, steps: int = 6) -> float:
    """Damped Newton steps towards the factor on the scores that makes the given labels most likely."""
    for _ in range(steps):
        (mean, variance), (mean_given_label, variance_given_label) = (
            _moments(scores, probs) for probs in (softmax(scale * scores), bayes(scale * scores, likelihood))
        )
        # The last term holds the scale still where the labels hardly care about it.
        curvature = max(variance - variance_given_label, 0.3 * variance) + 1 / scale**2
        scale = float(np.clip(scale + (mean_given_label - mean) / curvature, scale / 1.5, min(scale * 1.5, 30)))
    return scale


def _moments(scores: Floats, probs: Floats) -> tuple[float, float]:
    means = np.einsum("ij,ij->i", probs, scores)
    return means.sum(), np.einsum("ij,ij->", probs, np.square(scores - means[:, None]))
