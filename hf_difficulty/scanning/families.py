"""Rows that share one of their texts: the hypotheses of a premise, or the answers to a prompt.

Splits usually keep such a family whole. A training row then has its kin close by and an evaluation row has not, which
would make every evaluation split look strange.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data import distinct, strings

_LARGEST_SHARE = 0.05  # a text that more rows have is a category, such as a topic

Families = Sequence[NDArray[np.integer]]


def families_of(fields: Sequence[Sequence[str]]) -> Families:
    """For each field in which some rows share a text, a number for every row. Only those rows share their number."""
    families = []
    for field in fields if len(fields) > 1 else ():
        texts = distinct(strings(field))[1]
        sizes = np.bincount(texts)[texts]
        if (has_kin := (sizes > 1) & (sizes <= _LARGEST_SHARE * len(texts))).any():
            families.append(np.where(has_kin, texts, len(texts) + np.arange(len(texts))))
    return families


def with_kin_last(neighbours: NDArray[np.integer], families: Families) -> NDArray[np.integer]:
    """Each row's neighbours, with those of its families moved behind the others. Gaps stay at the end."""
    if not families:
        return neighbours
    is_kin = np.any([family[neighbours] == family[:, None] for family in families], axis=0)
    return np.take_along_axis(neighbours, np.argsort(is_kin | (neighbours < 0), axis=1, kind="stable"), axis=1)


def one_of_each(families: Families, rows: NDArray[np.intp], others: NDArray[np.intp]) -> NDArray[np.intp]:
    """`rows`, with only the first of each family that has no member among `others`."""
    is_kept = np.ones(len(rows), bool)
    for family in families:
        is_first = np.zeros(len(rows), bool)
        is_first[np.unique(family[rows], return_index=True)[1]] = True
        is_kept &= is_first | np.isin(family[rows], family[others])
    return rows[is_kept]
