"""The two groups of rows that a guided MixUp pairs, as ascending positions."""

import numpy as np

from ._validation import Floats, Ints
from .dynamics import REGIONS, DataMap, map_regions


def easy_and_hard(aum: Floats) -> tuple[Ints, Ints]:
    """Rows below the median AUM are hard (Park and Caragea, 2022a), and so is a row that has none.

    Example:
        >>> [rows.tolist() for rows in easy_and_hard(np.array([3, -1, 0.5, 2]))]
        [[0, 3], [1, 2]]
    """
    is_easy = aum >= np.nanmedian(aum)
    return np.flatnonzero(is_easy), np.flatnonzero(~is_easy)


def easy_and_ambiguous(dynamics: DataMap) -> tuple[Ints, Ints]:
    """The most variable third of the rows is ambiguous, and as many of the rest are easy, the most confident first
    (Park and Caragea, 2022b)."""
    region = map_regions(dynamics.confidence, dynamics.variability).region
    is_ambiguous = region == REGIONS.index("ambiguous")
    others = np.flatnonzero((region >= 0) & ~is_ambiguous)
    ranked = others[np.argsort(-dynamics.confidence[others], kind="stable")]
    return np.sort(ranked[: np.count_nonzero(is_ambiguous)]), np.flatnonzero(is_ambiguous)
