"""The probability that each label is wrong, and the label to put in its place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..measures._blocks import at_labels
from ..measures.label_noise import fit_label_noise
from ..recording import Recording
from ..recording.arrays import row_chunks
from .scores import Scored
from .spill import zeros

_WORTH_A_SUGGESTION = 0.1


def add_label_errors(
    recording: Recording, scored: Scored, votes: NDArray[Any] | None, is_rare: NDArray[np.bool_], has_learned: bool
) -> None:
    """Add `label_error` and `suggested_label`."""
    epochs, labels = recording.logits(scored.name), scored.columns["label"]
    noise = None
    if has_learned and scored.is_judged:
        sample = scored.sample(epochs.shape[1] * epochs.shape[2])
        noise = fit_label_noise(np.nan_to_num(np.nanmean(epochs[sample], axis=1)), labels[sample])
    errors, suggestions = zeros(labels.shape), zeros(labels.shape, np.int32)
    for rows in row_chunks(epochs.shape):
        error, other = np.full(rows.stop - rows.start, np.nan), scored.columns["rival"][rows]
        if noise:
            posterior = noise.posterior(np.nan_to_num(np.nanmean(epochs[rows], axis=1)), labels[rows])
            error = np.where(labels[rows] >= 0, 1 - at_labels(posterior, labels[rows]), np.nan)
        errors[rows] = error
        suggestions[rows] = np.where(error >= _WORTH_A_SUGGESTION, other, -1)
    scored.columns.update(label_error=errors, suggested_label=suggestions)
