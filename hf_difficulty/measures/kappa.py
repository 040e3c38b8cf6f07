"""Agreement between two sets of labels."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ._validation import as_integers, as_labels


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """Agreement beyond chance (Cohen, 1960): 1 is perfect, and 0 is what the two sides' class shares alone would give.

    Rows that either side left unlabelled are skipped. It is NaN if none is left, or both give one and the same label
    throughout.

    Args:
        first: Class indices, shape `(rows,)`; -1 or -100 for an unlabelled row.
        second: The other side's, for the same rows.

    Example:
        >>> cohen_kappa([0, 0, 1, 1], [0, 1, 1, 1])
        0.5
    """
    first, second = as_integers(first, "first"), as_integers(second, "second")
    n_classes = int(max(first.max(initial=0), second.max(initial=0))) + 1
    first, second = as_labels(first, None, n_classes, "first"), as_labels(second, len(first), n_classes, "second")
    both = (first >= 0) & (second >= 0)
    first, second = first[both], second[both]
    n_pairs = len(first) ** 2
    by_chance = int(np.bincount(first, minlength=n_classes) @ np.bincount(second, minlength=n_classes))
    agreeing = len(first) * int(np.count_nonzero(first == second))
    return (agreeing - by_chance) / (n_pairs - by_chance) if by_chance < n_pairs else math.nan
