"""How much people disagree about a row, from their votes alone."""

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import ratio, read_block, row_slices
from ._validation import Floats, as_votes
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
