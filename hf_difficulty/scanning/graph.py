"""The one graph of neighbours, which serves the probe, the near copies and the outliers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..measures import nearest_neighbours, row_slices, thread_count, unit_rows

_MOST_PAIRS_COMPARED = 15_000**2  # beyond this, an approximate index is faster
_ROWS_AT_ONCE = 20_000
_SEARCH_BREADTH = 48


def find_neighbours(
    vectors: NDArray[np.floating], rows: NDArray[np.intp], among: NDArray[np.intp], k: int
) -> NDArray[np.int32]:
    """For each of `rows`, its `k` nearest other rows of `among` by cosine, the nearest first; -1 where they run out."""
    found = np.full((len(rows), k), -1, np.int32)
    if (n_found := min(k + 1, len(among))) == 0:
        return found
    if len(rows) * len(among) <= _MOST_PAIRS_COMPARED and len(among) <= _ROWS_AT_ONCE:
        reference = unit_rows(vectors[among])

        def search(block: NDArray[np.float32]) -> NDArray[np.integer]:
            return among[nearest_neighbours(block, reference, n_found)]
    else:
        from usearch.index import Index

        index = Index(
            ndim=vectors.shape[1], dtype="i8", expansion_add=_SEARCH_BREADTH, expansion_search=_SEARCH_BREADTH
        )
        for keys in (among[part] for part in row_slices(among.shape, _ROWS_AT_ONCE)):
            index.add(keys, unit_rows(vectors[keys]), threads=1)  # more would build another index every time

        def search(block: NDArray[np.float32]) -> NDArray[np.integer]:
            # A lone query would come back in another shape.
            matches: Any = index.search(np.vstack([block, block[:1]]), n_found, threads=thread_count())
            return np.where(np.arange(n_found) < matches.counts[:, None], matches.keys.astype(np.int64), -1)[:-1]

    for part in row_slices(rows.shape, _ROWS_AT_ONCE):
        own = rows[part]
        nearest = search(unit_rows(vectors[own]))
        found[part, :n_found] = without(nearest, nearest == own[:, None])[:, :k]
    return found


def without(neighbours: NDArray[np.integer], is_left_out: NDArray[np.bool_]) -> NDArray[np.integer]:
    """The other neighbours move up, and -1 fills the end."""
    order = np.argsort(is_left_out, axis=1, kind="stable")
    return np.take_along_axis(np.where(is_left_out, -1, neighbours), order, axis=1)


def similarities(vectors: NDArray[np.floating], neighbours: NDArray[np.integer]) -> NDArray[np.float32]:
    """The cosine between each row and each of its neighbours; NaN for none."""
    found = np.empty(neighbours.shape, np.float32)
    for rows in row_slices((len(vectors),), 1000):
        found[rows] = np.einsum("nd,nkd->nk", unit_rows(vectors[rows]), unit_rows(vectors[neighbours[rows]]))
    return np.where(neighbours >= 0, found, np.nan)
