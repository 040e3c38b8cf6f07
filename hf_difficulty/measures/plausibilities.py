"""Plausibilities: what annotations say about the true shares of the classes, and how surely (Stutz et al., 2023)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import ratio, row_slices
from ._dirichlet import chance_of_being_largest, log_gamma_samples, log_total
from ._plackett_luce import Posterior
from ._rankings import clean_rankings, inverse_rank_weights
from ._validation import Bools, DifficultyError, Floats, as_votes, check_choice, check_count, check_positive
from .votes import vote_shares

AGGREGATIONS = ("irn", "probabilistic_irn", "plackett_luce")


def inverse_rank_normalization(rankings: Any, n_classes: int, *, ties: str = "full") -> Floats:
    """Turn partial rankings into shares: a class in an annotator's i-th group earns `1 / i`, an unlisted one nothing.

    Args:
        rankings: For each row, a ranking by each annotator: a list of groups of tied class indices, best first.
        n_classes: The number of classes.
        ties: Whether tied classes each earn the `"full"` weight, as in the authors' code, or it is `"shared"`.

    Returns:
        Shape `(rows, classes)`; NaN for a row without rankings.

    Example:
        >>> (inverse_rank_normalization([[[[0], [1, 2]], [[1], [0]]]], n_classes=4) * 7).round(4).tolist()
        [[3.0, 3.0, 1.0, 0.0]]
    """
    check_count(n_classes, "n_classes", low=2)
    check_choice(ties, "ties", ("full", "shared"))
    weights = inverse_rank_weights(clean_rankings(rankings, n_classes), n_classes, ties)
    return ratio(weights, weights.sum(axis=1, keepdims=True))


class Plausibilities(ABC):
    """For each row, a distribution over the shares that the classes might truly have.

    Make one with `from_votes` or `from_rankings`, and pass it to any measure that compares a model with votes.
    Samples are drawn a few rows at a time, when needed, and the same seed gives the same ones. Reliability is
    assumed, not fitted, so report several values. A row without annotations gives NaN throughout.

    Example:
        >>> Plausibilities.from_votes([[3, 2, 0]], prior=1).certainty().round(4).tolist()
        [[0.6363, 0.3312, 0.0325]]
    """

    def __init__(self, shape: tuple[int, ...], has_votes: Bools, n_samples: int, seed: int) -> None:
        check_count(n_samples, "n_samples")
        check_count(seed, "seed", low=0)
        self.shape = shape
        self._has_votes, self._n_samples, self._seed = has_votes, n_samples, seed

    @staticmethod
    def from_votes(
        votes: ArrayLike, *, reliability: float = 1, prior: float | None = None, n_samples: int = 1000, seed: int = 0
    ) -> "Plausibilities":
        """`Dirichlet(reliability * votes + prior)`, which narrows as votes accumulate.

        Args:
            votes: Counts, shape `(rows, classes)`.
            reliability: How many votes each vote counts for. Infinity takes the vote shares as the truth.
            prior: Votes that every class has beforehand; by default `1 / classes`.
            n_samples: Samples a row, for the measures that have no exact form.
            seed: For those samples.
        """
        votes = as_votes(votes)
        prior = 1 / votes.shape[1] if prior is None else prior
        check_positive(reliability, "reliability", or_infinite=True)
        check_positive(prior, "prior")
        if np.isinf(reliability):
            return PointEstimate(votes, n_samples, seed)
        return _Dirichlet(votes, reliability, prior, n_samples, seed)

    @staticmethod
    def from_rankings(
        rankings: Any,
        n_classes: int,
        *,
        aggregation: str = "probabilistic_irn",
        reliability: float | None = None,
        prior: float | None = None,
        ties: str = "full",
        n_samples: int = 1000,
        seed: int = 0,
    ) -> "Plausibilities":
        """Aggregate partial rankings with ties.

        Args:
            rankings: As for `inverse_rank_normalization` (IRN).
            n_classes: The number of classes.
            aggregation: `"irn"` takes the IRN shares as the truth. `"probabilistic_irn"` is
                `Dirichlet(reliability * IRN + prior)`, which does not narrow with more annotators.
                `"plackett_luce"` is the posterior of a model in which annotators pick classes one after another
                in proportion to their shares; it is sampled by Gibbs sweeps, after 500 to settle.
            reliability: Higher is sharper. By default 10 for probabilistic IRN. For Plackett-Luce it is a whole
                number of copies of each annotator, by default 3.
            prior: By default 0.01 for probabilistic IRN and `1 / classes` for Plackett-Luce.
            ties: As for `inverse_rank_normalization`. Plackett-Luce sums over the orders of tied classes instead.
            n_samples: Samples a row, for the measures that have no exact form.
            seed: For those samples.
        """
        check_choice(aggregation, "aggregation", AGGREGATIONS)
        if aggregation == "plackett_luce":
            check_count(n_classes, "n_classes", low=2)
            copies: Any = 3 if reliability is None else reliability
            copies = int(copies) if isinstance(copies, float) and copies.is_integer() else copies
            check_count(copies, "For Plackett-Luce, reliability", high=1000)
            prior = 1 / n_classes if prior is None else prior
            check_positive(prior, "prior")
            cleaned = clean_rankings(rankings, n_classes)
            return _PlackettLuce(Posterior(cleaned, n_classes, copies, prior, n_samples, seed))
        if aggregation == "irn" and (reliability is not None or prior is not None):
            raise DifficultyError("Plain IRN has no reliability or prior; use aggregation='probabilistic_irn'.")
        return Plausibilities.from_votes(
            np.nan_to_num(inverse_rank_normalization(rankings, n_classes, ties=ties)),
            reliability=np.inf if aggregation == "irn" else 10 if reliability is None else reliability,
            prior=0.01 if prior is None else prior,
            n_samples=n_samples,
            seed=seed,
        )

    def mean(self) -> Floats:
        """The expected share of each class: shape `(rows, classes)`."""
        return self._collect(self._mean_blocks(), self.shape)

    def certainty(self) -> Floats:
        """The probability that each class has the largest share: shape `(rows, classes)`.

        It is exact, except for Plackett-Luce. Classes that tie in a point estimate split the credit.
        """
        return self._collect(self._certainty_blocks(), self.shape)

    def sample(self) -> Floats:
        """All the samples at once: shape `(rows, n_samples, classes)`, which can be large."""
        parts = ((rows, np.exp(logs - log_total(logs))) for rows, logs in self._log_sample_blocks())
        return self._collect(parts, (self.shape[0], self._n_samples, self.shape[1]))

    def _collect(self, parts: Iterator[tuple[slice, Floats]], shape: tuple[int, ...]) -> Floats:
        """Join results for blocks of rows, with NaN where a row has no annotations."""
        result = np.empty(shape)
        for rows, part in parts:
            result[rows] = part
        result[~self._has_votes] = np.nan
        return result

    @abstractmethod
    def _mean_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """`mean` for blocks of rows. Rows without annotations hold some finite value."""

    @abstractmethod
    def _certainty_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """`certainty` for blocks of rows. Rows without annotations hold some finite value."""

    def _log_sample_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Unnormalised log shares, of shape (some rows, samples, classes). A point estimate needs none."""
        raise NotImplementedError


class PointEstimate(Plausibilities):
    """Shares that are taken as known."""

    def __init__(self, weights: np.ndarray, n_samples: int, seed: int) -> None:
        super().__init__(weights.shape, _has_any(weights), n_samples, seed)
        self._weights = weights

    def _mean_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in row_slices(self.shape):
            yield rows, np.nan_to_num(vote_shares(self._weights, rows), nan=1 / self.shape[1])

    def _certainty_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows, shares in self._mean_blocks():
            leads = shares == shares.max(axis=1, keepdims=True)
            yield rows, leads / leads.sum(axis=1, keepdims=True)

    def sample(self) -> Floats:
        return np.repeat(self.mean()[:, None], self._n_samples, axis=1)


class _Dirichlet(Plausibilities):
    def __init__(self, votes: np.ndarray, reliability: float, prior: float, n_samples: int, seed: int) -> None:
        super().__init__(votes.shape, _has_any(votes), n_samples, seed)
        self._votes, self._reliability, self._prior = votes, reliability, prior

    def _shapes(self, rows: slice) -> Floats:
        return self._reliability * self._votes[rows].astype(np.float64) + self._prior

    def _mean_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in row_slices(self.shape):
            shapes = self._shapes(rows)
            yield rows, shapes / shapes.sum(axis=1, keepdims=True)

    def _certainty_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in row_slices(self.shape, 1 << 20):  # Large blocks hold more repeats of each row.
            yield rows, chance_of_being_largest(self._shapes(rows))

    def _log_sample_blocks(self) -> Iterator[tuple[slice, Floats]]:
        rng = np.random.default_rng(self._seed)
        for rows in row_slices((*self.shape, self._n_samples)):
            shapes = self._shapes(rows)
            yield rows, log_gamma_samples(rng, shapes[:, None], (len(shapes), self._n_samples, self.shape[1]))


class _PlackettLuce(Plausibilities):
    def __init__(self, posterior: Posterior) -> None:
        has_votes = np.array([bool(row) for row in posterior.rankings])
        super().__init__((len(has_votes), posterior.n_classes), has_votes, posterior.n_samples, posterior.seed)
        self._posterior = posterior

    def _mean_blocks(self) -> Iterator[tuple[slice, Floats]]:
        return _one_row_blocks(self._posterior.means())

    def _certainty_blocks(self) -> Iterator[tuple[slice, Floats]]:
        return _one_row_blocks(self._posterior.certainties())

    def _log_sample_blocks(self) -> Iterator[tuple[slice, Floats]]:
        return _one_row_blocks(self._posterior.log_samples())


def _one_row_blocks(rows: Iterator[Floats]) -> Iterator[tuple[slice, Floats]]:
    return ((slice(row, row + 1), values[None]) for row, values in enumerate(rows))


def _has_any(votes: np.ndarray) -> Bools:
    return np.concatenate([np.asfortranarray(votes[rows]).max(axis=1) > 0 for rows in row_slices(votes.shape)])


def as_plausibilities(votes: "ArrayLike | Plausibilities", reliability: float, prior: float | None) -> Plausibilities:
    if not isinstance(votes, Plausibilities):
        return Plausibilities.from_votes(votes, reliability=reliability, prior=prior)
    if reliability != 1 or prior is not None:
        raise DifficultyError("Plausibilities carry their own reliability and prior; set both when you make them.")
    return votes


def as_shares(votes: "ArrayLike | Plausibilities") -> Plausibilities:
    """For measures that need only the mean: counts stand for their plain shares."""
    return votes if isinstance(votes, Plausibilities) else Plausibilities.from_votes(votes, reliability=np.inf)
