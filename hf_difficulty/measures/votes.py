"""How much people disagree about a row, from their votes alone."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import ratio, read_block, row_slices
from ._dirichlet import chance_of_being_largest
from ._validation import Floats, as_votes, check_positive
from .probabilities import bits


def vote_shares(votes: np.ndarray, rows: slice) -> Floats:
    """Some rows of checked votes as shares; NaN for a row without votes."""
    block = read_block(votes, rows, "votes").astype(np.float64, copy=False)
    return ratio(block, block.sum(axis=1, keepdims=True))


def annotation_entropy(votes: ArrayLike) -> Floats:
    """The entropy of each row's votes, in bits; NaN without votes. Higher is more disagreement.

    Args:
        votes: Counts, shape `(rows, classes)`.

    Example:
        >>> annotation_entropy([[6, 3, 1], [5, 0, 0]]).round(4).tolist()
        [1.2955, 0.0]
    """
    votes = as_votes(votes)
    return np.concatenate([bits(vote_shares(votes, rows)) for rows in row_slices(votes.shape)])


def dissensus(votes: ArrayLike) -> Floats:
    """The share of each row's votes that went against its most popular class; NaN without votes.

    Example:
        >>> dissensus([[6, 3, 1]]).tolist()
        [0.4]
    """
    votes = as_votes(votes)
    return np.concatenate([1 - vote_shares(votes, rows).max(axis=1) for rows in row_slices(votes.shape)])


def annotation_certainty(votes: ArrayLike, *, reliability: float = 1, prior: float | None = None) -> Floats:
    """The probability that the most voted class would still lead if many more people voted (Stutz et al., 2023).

    The shares of the classes are taken to follow `Dirichlet(reliability * votes + prior)`, and the probability is
    integrated, not sampled. Lower is less certain; a row without votes gives NaN.

    Args:
        votes: Counts, shape `(rows, classes)`.
        reliability: How many votes each vote counts for. Infinity takes the majority as the truth.
        prior: Votes that every class has beforehand; by default `1 / classes`.

    Example:
        >>> annotation_certainty([[3, 1]], prior=1).round(4).tolist()
        [0.8125]
    """
    parts = certainty_blocks(as_votes(votes), reliability, prior)
    return np.concatenate([np.asfortranarray(certainty).max(axis=1) for _, certainty in parts])


def certainty_blocks(votes: np.ndarray, reliability: float, prior: float | None) -> Iterator[tuple[slice, Floats]]:
    """Yield, for blocks of checked votes, the probability that each class is the top one."""
    check_positive(reliability, "reliability", or_infinite=True)
    prior = 1 / votes.shape[1] if prior is None else prior
    check_positive(prior, "prior")
    for rows in row_slices(votes.shape, 1 << 20):  # Large blocks hold more repeats of each row.
        block = votes[rows].astype(np.float64)
        if np.isinf(reliability):
            leads = block == block.max(axis=1, keepdims=True)
            certainty = leads / leads.sum(axis=1, keepdims=True)
        else:
            certainty = chance_of_being_largest(reliability * block + prior)
        certainty[~block.any(axis=1)] = np.nan
        yield rows, certainty
