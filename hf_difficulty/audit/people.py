"""What the votes say of the labels and of the model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data import Judgements
from .scores import Scored

_CERTAIN = 0.99


def summarise_votes(scored: Scored, votes: NDArray[Any], judgements: Judgements | None, alpha: float) -> dict[str, Any]:
    has_votes = votes.sum(axis=1) > 0
    return {
        "rows": np.count_nonzero(has_votes),
        "votes_per_row": votes.sum() / np.count_nonzero(has_votes),
        "mean_entropy": np.nanmean(scored.columns["annotation_entropy"], dtype=np.float64),
        "uncertain_labels": np.count_nonzero(scored.columns["annotation_certainty"] < _CERTAIN),
    }
