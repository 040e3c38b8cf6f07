"""The public face of an audit."""

import copy
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..data._dataset import as_dataset
from ..errors import DifficultyError
from ..recording import Recording
from .storage import read_audit, with_early_exit

if TYPE_CHECKING:
    from datasets import Dataset


class Audit:
    """Scores and a verdict for every row, and a summary of the whole dataset.

    Get one from `Audit.from_recording`, `Audit.open` or `audit_dataset`, and write it with `save_report`.
    """

    def __init__(self, summary: dict[str, Any], scores: dict[str, pa.Table], details: dict[str, pa.Table]) -> None:
        self._summary = summary
        self._scores = scores
        self._paths = details

    @classmethod
    def from_recording(
        cls,
        recording: Recording | str | PathLike[str],
        dataset: Any = None,
        *,
        text: str | Sequence[str] | None = None,
        votes: str | Mapping[str, Any] | None = None,
        alpha: float = 0.1,
    ) -> "Audit":
        """Score every row of a recording. It is read in chunks, so it may be larger than memory.

        Args:
            recording: A `Recording`, or its folder.
            dataset: The recorded rows in their order, as a mapping from split to `Dataset` (or one `Dataset` for the
                training split). With it, the scores show each row's text, and duplicates are found. Streams will do,
                and rows recorded with an `id_column` may come in any order.
            text: The columns to show. By default, those that hold strings, other than ids and labels.
            votes: People's votes: the name of a column of `dataset`, or a mapping from split to counts of shape
                `(n_rows, n_classes)`.
            alpha: The share of held-out rows whose conformal set may miss their label.

        Raises:
            DifficultyError: If `dataset` or `votes` do not match the recorded rows.
        """
        from .build import build_audit
        from .sources import gather_sources

        if not isinstance(recording, Recording):
            recording = Recording.open(recording)
        return cls(*build_audit(recording, gather_sources(recording, dataset, text, votes), alpha))

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> "Audit":
        """Read an audit folder.

        Raises:
            DifficultyError: If the folder holds no audit, a damaged one, or one in a newer format.
        """
        return cls(*read_audit(Path(folder).expanduser()))

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self._summary["verdicts"].items() if count)
        return f"Audit({self._summary['rows']:,} rows: {verdicts or 'no verdicts'})"

    def _repr_html_(self) -> str:
        """A notebook shows the explorer."""
        from ..report.explorer import render_frame

        return render_frame(self)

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

    def _details(self, split: str) -> pa.Table:
        """What the explorer draws: `epoch_path`, `layer_path` and, for held-out rows, `logits`."""
        return self._paths[split]

    def _without_text(self) -> "Audit":
        """The same audit without the rows' text and votes, for sharing."""
        private = {*self.text_columns, "votes"}
        scores = {
            split: table.drop_columns([name for name in table.column_names if name in private])
            for split, table in self._scores.items()
        }
        summary = copy.deepcopy(self._summary)
        summary["text_columns"] = []
        for figures in summary["splits"].values():
            figures.get("votes", {}).pop("annotators", None)
        return Audit(summary, scores, self._paths)
