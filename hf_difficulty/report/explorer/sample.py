"""Which rows of an audit the explorer holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...audit import AuditTables
from ...measures import in_runs

# Of Arrow data. It keeps the page well below the longest string that a browser holds, and bounds the memory here.
_MOST_BYTES = 320_000_000
_SHARE_FOR_DOUBTFUL = 0.75
_TIER_OF_VERDICT = {"mislabelled": 0, "contested": 1, "ambiguous": 1, "hard": 1}
_TIERS = ("mislabelled rows", "contested, ambiguous or hard rows", "remaining rows")


@dataclass(frozen=True)
class Sample:
    """For each split, whether each row is kept; and a sentence that says what was left out, if anything was."""

    masks: dict[str, NDArray[np.bool_]]
    statement: str | None = None


def choose_rows(audit: AuditTables, max_rows: int) -> Sample:
    """Every row, if they fit. Otherwise the likeliest errors, then other doubtful rows, then some of the rest."""
    tables = [audit._table(split) for split in audit.splits]
    n_rows = sum(map(len, tables))
    limit = min(max_rows, max(1, _MOST_BYTES * n_rows // _size(audit)))
    is_kept, statement = np.ones(n_rows, bool), None
    if n_rows > limit:
        is_kept, statement = _sample(tables, limit)
    masks = in_runs(is_kept, map(len, tables))
    return Sample(dict(zip(audit.splits, masks, strict=True)), statement)


def _size(audit: AuditTables) -> int:
    details = [audit._details(split) for split in audit.splits]
    paths = sum(table[name].nbytes for table in details for name in table.column_names if name != "logits")
    return int(paths + sum(audit._table(split).nbytes for split in audit.splits))


def _sample(tables: Sequence[pa.Table], limit: int) -> tuple[NDArray[np.bool_], str]:
    tier_of = np.array([*_TIER_OF_VERDICT.values(), 2], np.int8)
    verdicts = (pc.index_in(table["verdict"], pa.array(list(_TIER_OF_VERDICT))).fill_null(-1) for table in tables)
    tiers = np.concatenate([tier_of[each.to_numpy()] for each in verdicts])
    sizes = [int(np.count_nonzero(tiers == tier)) for tier in range(len(_TIERS))]
    doubtful = min(sizes[0] + sizes[1], max(round(limit * _SHARE_FOR_DOUBTFUL), limit - sizes[2]))
    quotas = (min(sizes[0], doubtful), max(doubtful - sizes[0], 0), limit - doubtful)

    is_kept, rng = np.zeros(len(tiers), bool), np.random.default_rng(0)
    error = np.concatenate([table["label_error"].to_numpy() for table in tables])[tiers == 0]
    is_kept[np.flatnonzero(tiers == 0)[np.argsort(-error, kind="stable")[: quotas[0]]]] = True
    for tier in (1, 2):
        is_kept[rng.choice(np.flatnonzero(tiers == tier), quotas[tier], replace=False)] = True

    parts = [
        _describe(name, quota, size, "the likeliest" if name == _TIERS[0] else "a random")
        for name, quota, size in zip(_TIERS, quotas, sizes, strict=True)
        if size
    ]
    return is_kept, f"This page holds a sample of {limit:,} of the {len(tiers):,} rows: {'; '.join(parts)}."


def _describe(name: str, quota: int, size: int, choice: str) -> str:
    if quota == size:
        return f"all {size:,} {name}"
    return f"{f'{choice} {quota:,}' if quota else 'none'} of the {size:,} {name}"
