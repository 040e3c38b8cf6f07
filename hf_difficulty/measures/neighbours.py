"""Each row's nearest rows."""

import numpy as np
from numpy.typing import NDArray

from ._blocks import row_slices

_DISTANCES_PER_BLOCK = 2**22


def nearest_neighbours(
    features: NDArray[np.floating],
    reference: NDArray[np.floating],
    k: int,
    *,
    own_reference: NDArray[np.integer] | None = None,
) -> NDArray[np.int32]:
    """The indices of each row's `k` nearest reference rows by Euclidean distance, the nearest first.

    Args:
        features: Shape `(n_examples, n_features)`; read in blocks, so it may be memory-mapped.
        reference: Shape `(n_reference, n_features)`.
        own_reference: For each row its own index in `reference`, or -1. No row is its own neighbour.

    Example:
        >>> points = np.array([[0.0], [1.0], [5.0]])
        >>> nearest_neighbours(points, points, 2, own_reference=np.arange(3)).tolist()
        [[1, 2], [0, 2], [1, 0]]
    """
    # Hidden states share a large offset, which would swamp their differences in single precision.
    centre = reference.mean(axis=0)
    reference = reference - centre
    half_norms = (reference**2).sum(axis=1) / 2
    neighbours = np.empty((len(features), k), np.int32)
    for block in row_slices((len(features), len(reference)), _DISTANCES_PER_BLOCK):
        farness = half_norms - (features[block] - centre) @ reference.T  # in each row, ordered as the distances are
        if own_reference is not None:
            members = np.flatnonzero(own_reference[block] >= 0)
            farness[members, own_reference[block][members]] = np.inf
        nearest = np.argpartition(farness, k - 1, axis=1)[:, :k]
        order = np.lexsort((nearest, np.take_along_axis(farness, nearest, axis=1)))
        neighbours[block] = np.take_along_axis(nearest, order, axis=1)
    return neighbours


def unit_rows(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Each row at length 1, in single precision. A row of zeros stays so."""
    vectors = vectors.astype(np.float32)
    vectors /= np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), 1e-20)[..., None]
    return vectors


def varied_order(worth: NDArray[np.floating], places: NDArray[np.floating], n_varied: int = 1000) -> NDArray[np.intp]:
    """Rows by falling worth, except that among the first `n_varied` a row loses worth for lying near an earlier one.

    Example:
        >>> varied_order(np.array([1.0, 0.9, 0.5]), np.array([[0.0], [0.1], [5.0]])).tolist()
        [0, 2, 1]
    """
    by_worth = np.argsort(-worth, kind="stable")
    pool = by_worth[: 10 * n_varied]
    points, weights = places[pool].astype(np.float32), worth[pool].astype(float)
    gaps, chosen = np.full(len(pool), np.linalg.norm(points.std(axis=0)) + 1e-9), []
    for _ in range(min(n_varied, len(pool))):
        chosen.append(best := int(np.argmax(np.where(weights >= 0, weights * gaps, -1))))
        weights[best] = -1
        gaps = np.minimum(gaps, np.linalg.norm(points - points[best], axis=1))
    return np.concatenate([pool[chosen], np.delete(by_worth, chosen)])
