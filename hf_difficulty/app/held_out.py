"""An audit's held-out rows as arrays, for the tabs that compute on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data import CLASSIFICATION
from ..pipeline import Audit
from ..tasks import bounded_sample

_MOST_ROWS = 100_000


def held_out_splits(audit: Audit) -> list[str]:
    """Those with labelled rows, if each row has one class."""
    if audit.task != CLASSIFICATION:
        return []
    return [name for name, figures in audit.summary["splits"].items() if "calibration" in figures]


def other_task(audit: Audit) -> str | None:
    """Why an audit's rows cannot be computed on here, if its task is the reason."""
    is_other = audit.task != CLASSIFICATION
    return f"This needs one class a row, and the task of the open audit is {audit.task}." if is_other else None


@dataclass(frozen=True)
class HeldOut:
    """The rows that have a label and logits, or a seeded sample of them that keeps a slider quick."""

    scores: pa.Table
    logits: NDArray[np.float64]
    labels: NDArray[np.int64]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, audit: Audit, split: str) -> Self:
        scores, n_classes = audit._table(split), len(audit.class_names)
        rows = np.flatnonzero(pc.and_(scores["label"].is_valid(), scores["predicted"].is_valid()))
        notes: tuple[str, ...] = ()
        n_rows, rows = len(rows), bounded_sample(rows, n_classes, _MOST_ROWS)
        if len(rows) < n_rows:
            notes = (f"This uses a random {len(rows):,} of the {n_rows:,} labelled rows of {split}.",)
        logits = np.asarray(pc.list_flatten(audit._details(split)["logits"].take(rows)), np.float64)
        scores = scores.take(rows)
        labels = np.asarray(pc.index_in(scores["label"], pa.array(audit.class_names)), np.int64)
        return cls(scores, logits.reshape(len(rows), n_classes), labels, notes)
