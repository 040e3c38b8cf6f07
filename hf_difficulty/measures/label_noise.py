"""The probability that a given label is wrong. `docs/label-errors.md` explains the method and its limits.

Three clues are read from a model's logits, and a logistic regression adds them up. Its weights come from datasets whose
wrong labels are known; `benchmarks/real_errors.py --fit` fits them, and shows what each clue is worth.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import betainc, gammaln, log_softmax, softmax

from ._blocks import at_labels, label_index, without_labels
from ._validation import DifficultyWarning, Floats, Ints
from .information import label_frequencies
from .temperature import fit_temperature

CLUES = ("rival", "noise", "rarity")
WEIGHTS, INTERCEPT = np.array([2.37, 1.23, 1.38]), -0.15

_PRIOR_ANCHORS, _PRIOR_RATE = 20, 0.05  # so that a lone wrong label among few rows can be believed
_STRENGTHS = np.geomspace(15, 10_000, 12)
_RECALL_UNLEARNED, _RECALL_LEARNED = 0.15, 0.45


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
    """What one model's logits say of one split's labels. It trusts its input: finite logits, and a label for every row.

    The *anchors* of a class are the half of the rows predicted as that class of which the model is surest. The model
    is seldom wrong there, so their labels show how often that class is given each other label.

    Attributes:
        bars: For each class, the log-probability from which a row is an anchor.
        anchors: Their counts, as a sparse matrix by predicted class and then by label.
        strength: How many anchors' worth of even noise is added to those counts; few if wrong labels are seen to go
            to particular classes.
        usual: The mean probability that the model gives to a row's label.
        trust: For each label, from 0 to 1, how far the model may doubt it: not at all if it did not learn the class.
        least_rate: The share of wrong labels among the surer half of the anchors. Harder rows have more, so the share
            in all is hardly lower.
    """

    temperature: float
    bars: Floats
    anchors: Any
    strength: float
    usual: float
    frequencies: Floats
    trust: Floats
    least_rate: float

    @classmethod
    def fit(cls, logits: Floats, labels: Ints) -> Self:
        n_classes, predicted = logits.shape[1], logits.argmax(axis=1)
        sizes = np.bincount(labels, minlength=n_classes)
        recall = np.bincount(labels, predicted == labels, n_classes) / np.maximum(sizes, 1)
        trust = np.clip((recall - _RECALL_UNLEARNED) / (_RECALL_LEARNED - _RECALL_UNLEARNED), 0, 1)
        known = trust[labels] > 0 if trust.any() else slice(None)

        with warnings.catch_warnings(action="ignore", category=DifficultyWarning):
            temperature = fit_temperature(logits[known], labels[known])
        log_probs = log_softmax(logits / temperature, axis=1)
        top, is_doubted = log_probs.max(axis=1), trust[labels] > 0
        bars = np.zeros((n_classes, 2))
        for k in np.unique(predicted):
            bars[k] = np.quantile(top[predicted == k], [0.5, 0.75])
        is_anchor, is_surer = ((top >= bar[predicted]) & is_doubted for bar in bars.T)
        cells = predicted[is_anchor], labels[is_anchor]
        anchors = sparse.csc_array((np.ones(len(cells[0])), cells), (n_classes, n_classes))
        return cls(
            temperature=temperature,
            bars=bars[:, 0],
            anchors=anchors,
            strength=_strength(anchors),
            usual=float(np.exp(at_labels(log_probs, labels)).mean()) + 1e-6,
            frequencies=label_frequencies(labels, n_classes, smoothing=0.5),
            trust=trust,
            least_rate=min(
                np.count_nonzero((predicted != labels)[rows]) / max(rows.sum(), 1) for rows in (is_anchor, is_surer)
            ),
        )

    def clues(self, logits: Floats, labels: Ints) -> tuple[Floats, Ints]:
        """The values of `CLUES` for each row, and the likeliest class other than its label.

        - rival: that class's probability, against what the model usually gives a label.
        - noise: the log-odds that the label came by noise from another class, at the anchors' rates. Far from 0
          they are damped, as no model is as sure as it says.
        - rarity: how much commoner the label is than the rival. A model is slow to predict a rare class.
        """
        log_probs, own = log_softmax(logits / self.temperature, axis=1), label_index(logits, labels)
        predicted, given = logits.argmax(axis=1), log_probs[own]
        is_anchor = log_probs.max(axis=1) >= self.bars[predicted]
        others = np.exp(log_probs)
        others[own] = 0
        rival = without_labels(logits, labels).argmax(axis=1)

        itself = is_anchor[:, None] & (predicted[:, None] == np.arange(logits.shape[1]))  # no row vouches for itself
        rates = np.maximum(self.anchors.T[labels].toarray() - itself, 0)
        rates += self.strength * _even_rate(self.anchors)
        rates /= np.maximum(self.anchors.sum(axis=1) - itself, 0) + self.strength
        columns = (
            at_labels(others, rival) / self.usual,
            np.arcsinh(np.log(np.einsum("nk,nk->n", others, rates) + 1e-300) - given),
            np.log(self.frequencies[labels] / self.frequencies[rival]),
        )
        return np.column_stack(columns), rival

    def log_odds(self, logits: Floats, labels: Ints) -> tuple[Floats, Ints]:
        """For each row, the log-odds that its label is wrong, and the likeliest other class."""
        clues, rival = self.clues(logits, labels)
        return clues @ WEIGHTS + INTERCEPT, rival


def _even_rate(anchors: Any) -> float:
    """The chance of each wrong label, if all were as likely."""
    n_wrong = anchors.sum() - anchors.trace() + _PRIOR_ANCHORS * _PRIOR_RATE
    return float(n_wrong / (anchors.sum() + _PRIOR_ANCHORS) / (anchors.shape[0] - 1))


def _strength(anchors: Any) -> float:
    """The concentration of a Dirichlet prior around even noise that fits the anchors' labels.

    It is a mean over the candidates by their likelihood, since with few anchors the likeliest is a matter of chance.
    """
    classes, labels, counts = sparse.find(anchors)
    sizes, even = anchors.sum(axis=1), _even_rate(anchors)
    shares = np.where(classes == labels, 1 - even * (anchors.shape[0] - 1), even)

    def likelihood(strength: float) -> float:
        of_cells = gammaln(counts + strength * shares) - gammaln(strength * shares)
        return float(of_cells.sum() - (gammaln(sizes + strength) - gammaln(strength)).sum())

    return float(np.exp(softmax(list(map(likelihood, _STRENGTHS))) @ np.log(_STRENGTHS)))


def label_error_given_votes(votes: Floats, labels: Ints, error: Floats, other: Ints) -> tuple[Floats, Ints]:
    """Update a model's probability of a wrong label with people's votes, against which the model counts for two.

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
    # A model never says much over 0.9, so from 0.75 on both its votes go against the label.
    doubt = np.clip(np.nan_to_num(2 * error - 0.5, nan=0.25), 0.01, 0.99)
    updated = betainc(at_labels(votes, labels) + 2 * (1 - doubt), at_labels(votes, rival) + 2 * doubt, 1 / 4)
    return np.where(votes.any(axis=1), updated, error), rival
