"""Groups of rows that repeat each other, be it exactly or nearly. `prefix` tells the two kinds of column apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...measures import in_runs
from ...tasks import SplitScores
from ._check import Figures


def mark_groups(splits: Sequence[SplitScores], keys: NDArray[np.integer], prefix: str) -> None:
    """Rows with one key, counted over all splits end to end, are a group. A key of -1 joins none."""
    keys, n_keys = keys + 1, int(keys.max()) + 2
    labels = np.concatenate([split.columns["label"] for split in splits])
    is_training = np.concatenate([np.full(len(split.logits), split.is_training) for split in splits])

    def count(rows: NDArray[np.bool_] | slice) -> NDArray[np.int64]:
        return np.bincount(keys[rows], minlength=n_keys)

    is_repeated = count(slice(None)) > 1
    is_repeated[0] = False
    names = (f"{prefix}label_key", "label_key", "label")
    values = np.concatenate([next(split.columns[x] for x in names if x in split.columns) for split in splits])[
        labels >= 0
    ]
    lowest, highest = np.full(n_keys, np.inf), np.full(n_keys, -np.inf)
    np.minimum.at(lowest, keys[labels >= 0], values.astype(np.float64))
    np.maximum.at(highest, keys[labels >= 0], values.astype(np.float64))
    by_key = {
        "duplicate_group": np.where(is_repeated, np.cumsum(is_repeated) - 1, -1),
        "duplicate_conflict": is_repeated & (highest - lowest >= 1),
        "leaked": is_repeated & (count(is_training) > 0) & (count(~is_training) > 0),
    }
    for split, own in zip(splits, in_runs(keys, (len(each.logits) for each in splits)), strict=True):
        split.columns.update({prefix + name: values[own] for name, values in by_key.items()})


def mark_leaked_prompts(splits: Sequence[SplitScores], keys: NDArray[np.integer], prefix: str) -> None:
    """An evaluation is spoilt by a prompt that was trained on, whatever its answer there."""
    sizes = [len(split.logits) for split in splits]
    is_training = np.repeat([split.is_training for split in splits], sizes)
    is_leaked = (keys >= 0) & np.isin(keys, keys[is_training]) & np.isin(keys, keys[~is_training])
    for split, own in zip(splits, in_runs(is_leaked, sizes), strict=True):
        split.columns[f"{prefix}leaked"] |= own


def count_groups(split: SplitScores, prefix: str) -> Figures:
    if (groups := split.columns.get(f"{prefix}duplicate_group")) is None:
        return {}
    conflicting, leaked = (split.columns[prefix + name].sum() for name in ("duplicate_conflict", "leaked"))
    return {
        f"{prefix}duplicates": {"rows": np.count_nonzero(groups >= 0), "conflicting": conflicting, "leaked": leaked}
    }
