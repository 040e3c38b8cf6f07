"""Classifiers with a closed form, for features that stay fixed. Each gives every row logits that are out of sample.

Rows with a label are learned from, and -1 marks the others. A row is scored by a model that leaves out the row's whole
fold. The logits leave out how common each class is; `blend` adds that.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._blocks import at_labels, row_slices
from ._validation import Ints
from .information import label_frequencies

Floats = NDArray[np.floating[Any]]  # large arrays stay in single or half precision

_SHRINKAGE = 2.0  # times the mean variance, added to each; much of it keeps a probe from learning wrong labels
_PSEUDO_COUNT = 0.1
_VOTES_OF_THE_PRIOR = 2
_HALF_WEIGHT_RANK = 3
_VALUES_BLENDED = 2**20


def deal_folds(groups: Ints, labels: Ints, n_folds: int = 10) -> Ints:
    """A fold for each row: one for a whole group, and each class spread evenly. Groups without a label get -1.

    Example:
        >>> deal_folds(np.array([0, 0, 1, 2, 3, 4]), np.array([0, -1, 0, 1, 1, -1]), n_folds=2).tolist()
        [0, 0, 1, 0, 1, -1]
    """
    label_of_group = np.full(groups.max() + 1, -1)
    np.maximum.at(label_of_group, groups, labels)
    dealt = np.flatnonzero(label_of_group >= 0)
    folds = np.full(len(label_of_group), -1)
    folds[dealt[np.argsort(label_of_group[dealt], kind="stable")]] = np.arange(len(dealt)) % n_folds
    return folds[groups]


def discriminant_logits(features: Floats, labels: Ints, folds: Ints, n_classes: int) -> Floats:
    """Linear discriminant analysis with a shrunken covariance. A fold's sums are taken off those of all rows."""

    def sums(rows: Ints) -> list[Floats]:
        found: list[Floats] = [np.zeros(n_classes), np.zeros((n_classes, width)), np.zeros((width, width))]
        for part in in_parts(rows[labels[rows] >= 0], width):
            block = features[part] - centre
            found[0] += np.bincount(labels[part], minlength=n_classes)
            found[1] += _one_hot(labels[part], n_classes).T @ block
            found[2] += block.T @ block
        return found

    width, centre = features.shape[1], features[:: len(features) // 1000 + 1].mean(axis=0, dtype=np.float32)
    logits, whole = np.empty((len(labels), n_classes), np.float32), sums(np.arange(len(labels)))
    for rows in by_fold(folds):
        counts, totals, squares = (of_all - of_fold for of_all, of_fold in zip(whole, sums(rows), strict=True))
        means, n_rows = totals / np.maximum(counts, 1)[:, None], max(counts.sum(), 1)
        spread = (squares - means.T @ totals) / n_rows
        # The second term stands in where every class is one point, and so has no variance.
        ridge = max(_SHRINKAGE * spread.trace() + 1e-3 * squares.trace() / n_rows, 0) / width + 1e-9
        weights = np.linalg.solve(spread + ridge * np.eye(width), means.T)
        offsets = np.einsum("kd,dk->k", means, weights) / 2
        for part in in_parts(rows, width):
            logits[part] = (features[part] - centre) @ weights.astype(np.float32) - offsets
    return logits


def naive_bayes_logits(counts: Any, labels: Ints, folds: Ints, n_classes: int) -> Floats:
    """Multinomial naive Bayes on a sparse matrix. Smoothing grows with a class's size, so that it favours no class."""

    def sums(block: Any, its_labels: Ints) -> Floats:
        return (_one_hot(its_labels, n_classes).T @ block).toarray().T

    logits, whole = np.empty((len(labels), n_classes), np.float32), sums(counts, labels)
    for rows in by_fold(folds):
        block = counts[rows]
        totals = np.maximum(whole - sums(block, labels[rows]), 0)
        sizes = totals.sum(axis=0) + 1e-3
        totals += _PSEUDO_COUNT * sizes / sizes.mean()
        logits[rows] = block @ np.log(totals / totals.sum(axis=0))
    return logits


def neighbour_weights(n_neighbours: int) -> Floats:
    """They fall with the rank, and have a mean of 1."""
    weights = 1 / (np.arange(n_neighbours) + _HALF_WEIGHT_RANK)
    return weights / weights.mean()


def neighbour_logits(neighbour_labels: Ints, frequencies: Floats) -> Floats:
    """How much commoner each class is among a row's neighbours, the nearest first, than among all rows.

    Example:
        >>> np.exp(neighbour_logits(np.array([[0, -1], [-1, -1]]), np.array([0.5, 0.5]))).round(1).tolist()
        [[4.3, 2.0], [2.0, 2.0]]
    """
    n_rows, n_neighbours = neighbour_labels.shape
    votes = np.zeros((n_rows, len(frequencies) + 1), np.float32)
    for column, weight in zip(neighbour_labels.T, neighbour_weights(n_neighbours), strict=True):
        votes[np.arange(n_rows), column] += weight
    return np.log(votes[:, :-1] / frequencies + _VOTES_OF_THE_PRIOR)


def blend(views: Sequence[Floats], labels: Ints) -> tuple[Floats, Floats]:
    """The sum of the views and the classes' log frequencies, with the weights that make the labels likeliest.

    No weight is negative, so a view that knows nothing drops out. Also returns each view's share of the weight.
    """
    n_classes = views[0].shape[1]
    rows = np.flatnonzero(labels >= 0)
    rows = rows[:: len(rows) * n_classes // _VALUES_BLENDED + 1]
    prior = np.log(label_frequencies(labels, n_classes, smoothing=0.5)).astype(np.float32)
    sample = np.stack([view[rows] - view[rows].mean(axis=1, keepdims=True) for view in views])
    scales = np.maximum(sample.std(axis=(1, 2)), 1e-4)
    sample = np.concatenate([sample / scales[:, None, None], np.broadcast_to(prior, (1, *sample.shape[1:]))])
    usual = np.append(np.zeros(len(views)), 1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_probs = log_softmax(np.tensordot(weights, sample, 1), axis=1)
        errors = np.exp(log_probs)
        errors[np.arange(len(rows)), labels[rows]] -= 1
        pull = (weights - usual) / 10  # keeps the weights finite where the classes lie wholly apart
        value = pull @ (weights - usual) / 2 - at_labels(log_probs, labels[rows]).sum()
        return value / len(rows), (np.tensordot(sample, errors, 2) + pull) / len(rows)

    weights = minimize(loss, np.ones(len(sample)), jac=True, bounds=[(0, None)] * len(sample), tol=1e-7).x
    logits = np.tile(np.float32(weights[-1]) * prior, (len(labels), 1))
    for view, weight in zip(views, weights[:-1] / scales, strict=True):
        logits += np.float32(weight) * (view - view.mean(axis=1, keepdims=True))
    return logits, weights[:-1] / max(weights[:-1].sum(), 1e-9)


def area_under_roc(scores: Floats, is_positive: Any) -> tuple[float, float]:
    """The chance that a positive row outscores a negative one, and its standard error if the scores know nothing.

    Example:
        >>> area_under_roc(np.array([1, 2, 2, 3]), np.array([False, True, False, True]))[0]
        0.875
    """
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    beaten = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right")) / 2
    n_pairs = len(positives) * len(negatives)
    return float(beaten / n_pairs), ((len(scores) + 1) / (12 * n_pairs)) ** 0.5


def _one_hot(labels: Ints, n_classes: int) -> Any:
    rows = np.flatnonzero(labels >= 0)
    return sparse.csc_array((np.ones(len(rows), np.float32), (rows, labels[rows])), (len(labels), n_classes))


def one_hot_features(features: Sequence[Ints]) -> Any:
    """A sparse column for each value of each feature, side by side."""
    numbered = (np.unique(each, return_inverse=True) for each in features)
    return sparse.hstack([_one_hot(codes, len(values)) for values, codes in numbered], format="csr")


def by_fold(folds: Ints) -> Iterator[Ints]:
    return (np.flatnonzero(folds == fold) for fold in np.unique(folds))


def in_parts(rows: Ints, width: int) -> Iterator[Ints]:
    return (rows[part] for part in row_slices((len(rows), width), 2**22))
