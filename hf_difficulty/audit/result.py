"""A finished audit."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._terminal import printable
from ..data import as_dataset
from ..errors import DifficultyError
from ..tasks import CLASS_LOGITS, Task, find_task
from .columns import COLUMNS, ScoreColumn
from .storage import Parts, read_audit, with_early_exit

if TYPE_CHECKING:
    from datasets import Dataset


class AuditTables:
    """The summary and the tables, which is all that reports, reviews and uploads need. Users get it as an `Audit`."""

    def __init__(self, summary: dict[str, Any], scores: dict[str, pa.Table], details: dict[str, pa.Table]) -> None:
        self._summary = summary
        self._scores = scores
        self._paths = details

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        """Read an audit folder.

        Raises:
            DifficultyError: If the folder holds no audit, a damaged one, or one in a newer format.
        """
        return cls(*read_audit(Path(folder).expanduser()))

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self._summary["verdicts"].items() if count)
        return f"Audit({self._summary['rows']:,} rows: {verdicts or 'no verdicts'})"

    @property
    def summary(self) -> dict[str, Any]:
        """Figures for the whole dataset and for each split, the findings in words, and provenance."""
        return self._summary

    @property
    def splits(self) -> list[str]:
        """The training split first, and those without labels last."""
        return list(self._scores)

    @property
    def class_names(self) -> list[str]:
        """The names of the classes, in the order of their indices."""
        return list(self._summary["classes"])

    @property
    def task(self) -> str:
        """`"classification"`, `"multi-label"`, `"regression"`, `"tokens"`, `"completion"` or `"preference"`."""
        return self._task.name

    @property
    def text_columns(self) -> list[str]:
        """The columns of the scores that hold the rows' own text. A split may lack them."""
        return list(self._summary["text_columns"])

    def scores(self, split: str | None = None) -> "Dataset":
        """One line for each row of a split, in the rows' order. By default the first split."""
        table = with_early_exit(self._table(self.splits[0] if split is None else split))
        return as_dataset(table)

    def _table(self, split: str) -> pa.Table:
        if split not in self._scores:
            raise DifficultyError(f"The audit has no split {split!r}; choose from {self.splits}.")
        return self._scores[split]

    def _require_classification(self, what: str) -> None:
        if self._task.outputs != CLASS_LOGITS:
            raise DifficultyError(f"This audit is of {self.task} data, and {what} needs one class a row.")

    def _is_missed(self, split: str) -> NDArray[np.bool_]:
        """Whether the model gets each row wrong. A row without a label or a prediction counts as neither."""
        if "missed" in (details := self._details(split)).column_names:
            return np.asarray(details["missed"])
        return np.asarray(pc.not_equal(*self._table(split).select(["label", "predicted"]).columns).fill_null(False))

    def _details(self, split: str) -> pa.Table:
        """What the explorer draws: `epoch_path`, `layer_path` and, for held-out rows, `logits`."""
        return self._paths[split]

    def _spelled(self, scores: pa.Table) -> pa.Table:
        """Some of the scores, with their labels as the texts that stand for them in a review."""
        for name in (name for name in scores.column_names if name in COLUMNS and COLUMNS[name].kind == "label"):
            scores = scores.set_column(scores.schema.get_field_index(name), name, self._task.spell(scores[name]))
        return scores

    @property
    def _parts(self) -> Parts:
        return self._summary, self._scores, self._paths

    @property
    def _is_scan(self) -> bool:
        """Whether there was no training, and so there are no epochs."""
        return self._summary["provenance"].get("trained") is False

    @property
    def _slice_columns(self) -> list[str]:
        return list(self._summary.get("slice_columns", ()))

    @cached_property
    def _task(self) -> Task:
        return find_task(self._summary["provenance"].get("task"))

    @property
    def _columns(self) -> list[ScoreColumn]:
        """Those that any split has."""
        return [each for name, each in COLUMNS.items() if any(name in t.column_names for t in self._scores.values())]

    @property
    def _sources(self) -> dict[str, Any]:
        """What is known of the data behind each split."""
        return dict(self._summary["provenance"].get("data", {}))

    @property
    def _title(self) -> str:
        sources = dict.fromkeys(each["source"] for each in self._sources.values())
        return printable(f"Audit of {' and '.join(sources)}") if sources else "Dataset audit"
