"""What the conformal sets and intervals of the several tasks share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...measures import conformal_bounds
from ...tasks import SplitScores
from ._check import Figures


def bounds_by_row(split: SplitScores, reference: SplitScores, scores: NDArray[Any], alpha: float) -> NDArray[Any]:
    """From the `scores` of the reference's sample. No row helps to calibrate its own bound."""
    bound, of_others = conformal_bounds(scores, alpha)
    bounds = np.full(len(split.logits), bound)
    if reference is split:
        bounds[reference.sample()] = of_others
    return bounds


def set_figures(size: NDArray[Any], covered: NDArray[Any], alpha: float, by_class: Figures) -> Figures:
    means = {"coverage": covered.mean(), "mean_set_size": size.mean(), "empty_rate": (size == 0).mean()}
    return {"alpha": alpha, **means, "by_class": by_class}
