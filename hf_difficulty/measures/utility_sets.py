"""Sets of classes that maximise an expected utility. They need no calibration and promise no coverage."""

import numpy as np
from numpy.typing import ArrayLike

from ._set_scores import descending, top_classes
from ._validation import Bools, Floats, as_rows, check_positive
from .probabilities import by_row


def utility_maximizing_sets(predictions: ArrayLike, *, beta: float = 1, from_logits: bool = False) -> Bools:
    """For each row, the set with the highest expected F-beta utility (Mortier et al., 2021).

    A set's utility is its probability times `(1 + beta²) / (size + beta²)`. Sets are never empty, and the smaller
    wins a tie. This is not conformal prediction: it trusts the probabilities as they are.

    Args:
        predictions: Shape `(rows, classes)`.
        beta: Higher values favour larger sets.
        from_logits: Whether `predictions` are logits.

    Example:
        >>> utility_maximizing_sets([[0.45, 0.35, 0.2]]).tolist()
        [[True, True, False]]
    """
    check_positive(beta, "beta")
    values = as_rows(predictions, "predictions")
    discount = (1 + beta**2) / (np.arange(1, values.shape[1] + 1) + beta**2)

    def choose(_: slice, probs: Floats) -> Bools:
        ranked = descending(probs)
        utility = ranked.cumsum(axis=1) * discount
        sizes = (utility >= utility.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1) + 1
        return top_classes(probs, ranked, sizes)

    return by_row(choose, values, np.empty(values.shape, bool), from_logits)
