"""Prediction depth for each split, from the features that the final snapshots leave in a scratch folder."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..errors import DifficultyError
from ..measures import knn_predictions, prediction_depth, softmax
from ..tasks import bounded_sample

MAX_REFERENCE_ROWS = 20_000  # the search costs rows times reference rows
ROWS_IN_A_BLOCK = 5000


class DepthProbes:
    """k-NN probes at the input, after each block and at the softmax, fitted on the training split."""

    def __init__(self, features: NDArray[np.float32], logits: NDArray[np.float32], labels: NDArray[np.int64]) -> None:
        rows = np.flatnonzero((labels >= 0) & ~np.isnan(logits[:, 0]))
        if len(rows) < 2:
            raise DifficultyError("prediction depth needs at least two labelled training rows")
        self._rows = rows = bounded_sample(rows, 1, MAX_REFERENCE_ROWS)
        self._references = _spaces(features[rows], logits[rows])
        self._labels = labels[rows]

    def depths(
        self, features: NDArray[np.float32], logits: NDArray[np.float32], *, is_training: bool
    ) -> Iterator[NDArray[np.int16]]:
        """Each row's depth, or -1 where it has no logits; a block of rows at a time."""
        own_reference = np.full(len(logits), -1)
        if is_training:
            own_reference[self._rows] = np.arange(len(self._rows))
        for start in range(0, len(logits), ROWS_IN_A_BLOCK):
            rows = slice(start, start + ROWS_IN_A_BLOCK)
            probes = [
                knn_predictions(
                    space, reference, self._labels, own_reference=own_reference[rows] if is_training else None
                )
                for space, reference in zip(_spaces(features[rows], logits[rows]), self._references, strict=True)
            ]
            depth = prediction_depth(np.stack(probes, axis=1), logits[rows].argmax(axis=1))
            yield np.where(np.isnan(logits[rows, 0]), -1, depth).astype(np.int16)


def _spaces(features: NDArray[np.float32], logits: NDArray[np.float32]) -> list[NDArray[np.floating]]:
    return [*features.swapaxes(0, 1), softmax(np.nan_to_num(logits))]
