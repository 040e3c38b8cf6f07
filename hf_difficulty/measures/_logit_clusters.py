"""Rows of one true class have like logits, whatever their label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ._noise_matrix import bayes, label_likelihood
from ._validation import Floats, Ints

_DEGREES_OF_FREEDOM = 8  # of each cluster's Student t distribution
_CLUSTER_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class LogitClusters:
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
            posterior = bayes(clusters._log_density(distances), label_likelihood(posterior, labels))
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
