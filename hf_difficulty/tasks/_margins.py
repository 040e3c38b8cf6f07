"""What the tasks share whose label is more than one class.

In each epoch a row has one *margin*: how far the model is from getting its label wrong, in log-odds. With it, the data
map, the verdicts and the page treat the row as a choice between its label and everything else.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import expit

from ..measures import against_the_rest
from ..recording import RecordedRows, Recording, logits_at_epoch_ends, row_chunks
from ._evidence import Evidence, SplitScores
from ._learning import add_data_map, check_learning, show_data_map
from ._rules import add_verdicts, reasons
from ._task import Task
from ._verdicts import VERDICTS


class MarginTask(Task):
    """Its `describe` adds `given` and `prediction` as Arrow arrays. A check then adds `label_error`, `suggestion`,
    and `fault`, which says in a sentence what seems to be wrong.

    Attributes:
        other: What a reason calls a label other than the row's.
        wording: Its own reasons, by the name of the rule.
    """

    other: ClassVar[str]
    wording: ClassVar[Mapping[str, str]] = {}

    def leads(self, outputs: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        """How well the outputs `(rows, visits, outputs)` fit the soft labels, in any unit."""
        raise NotImplementedError

    def as_recorded(self, recording: Recording, name: str, source: RecordedRows) -> SplitScores:
        return SplitScores.of(recording, name, source, logits_at_epoch_ends(recording, name, self.leads))

    def fit(self, recorded: Sequence[SplitScores]) -> Any:
        """Whatever `margins` and `describe` must know of all rows."""
        return None

    @abstractmethod
    def margins(self, outputs: Any, recorded: SplitScores, offsets: Any, fitted: Any) -> NDArray[Any]:
        """`(rows, steps)`, from the outputs `(entries, steps, outputs)` of a whole split. NaN where there are none."""

    @abstractmethod
    def describe(self, evidence: Evidence, split: SplitScores) -> None:
        """Add the columns of the final outputs. `label_key` is a number that differs where labels do."""

    @abstractmethod
    def shows_learning(self, evidence: Evidence, split: SplitScores) -> bool: ...

    def read_splits(self, recording: Recording, sources: Mapping[str, RecordedRows]) -> list[SplitScores]:
        recorded = [self.as_recorded(recording, name, source) for name, source in sources.items()]
        fitted = self.fit(recorded)
        return [self._by_row(each, recording.offsets(each.name), fitted) for each in recorded]

    def _by_row(self, recorded: SplitScores, offsets: Any, fitted: Any) -> SplitScores:
        def as_logits(outputs: Any) -> NDArray[Any]:
            return against_the_rest(self.margins(outputs, recorded, offsets, fitted)).astype(np.float32)

        def for_any_entry(flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
            return flags if offsets is None else np.diff(np.append(0, flags.cumsum())[offsets]) > 0

        is_labelled, has_logits = for_any_entry(recorded.columns["label"] >= 0), for_any_entry(recorded.has_logits)
        final = as_logits(recorded.logits[:, None])[:, 0]
        is_judged = is_labelled & has_logits & ~np.isnan(final[:, 0])
        columns = {"label": np.where(is_labelled, 0, -1), "in_sample": np.full(len(final), not recorded.held_out)}
        return SplitScores(
            recorded.name,
            recorded.held_out,
            np.where(is_judged[:, None], final, 0),
            has_logits,
            np.where(is_judged, 0, -1),
            columns,
            as_logits(recorded.epochs),
            recorded.given,
            recorded,
            offsets,
        )

    def score(self, evidence: Evidence) -> None:
        if evidence.fitted is None:
            evidence.fitted = self.fit([split.recorded for split in evidence.splits])
        for split in evidence.splits:
            margin = np.where(split.judged_labels >= 0, split.logits[:, 0], np.nan)
            predicted = np.where(split.has_logits, margin < 0, -1)
            split.columns.update(margin=margin, probability=expit(margin), predicted=predicted)
            add_data_map(evidence, split)
            self.describe(evidence, split)
        check_learning(evidence, lambda split: self.shows_learning(evidence, split), self.baseline)

    def reasons(self, values: Mapping[str, Any]) -> pa.Array:
        return reasons(values, np.zeros(len(values["rule"]), int), [self.other], self.wording)

    def judge(self, evidence: Evidence, split: SplitScores) -> None:
        add_verdicts(evidence, split, np.zeros(1, bool))

    def show(self, values: Mapping[str, Any], classes: Sequence[str]) -> dict[str, pa.Array]:
        is_wrong = pa.array(values["verdict"] == VERDICTS.index("mislabelled"))
        return {
            "label": values["given"],
            "predicted": values["prediction"],
            "suggested_label": values["suggestion"],
            "reason": pc.coalesce(pc.if_else(is_wrong, values["fault"], None), self.reasons(values)),
            **show_data_map(values),
        }


def in_chunks(values: Any, compute: Any) -> NDArray[Any]:
    """`compute(block, rows)` for a few rows of `values` at a time, joined."""
    return np.concatenate([compute(values[rows], rows) for rows in row_chunks(values.shape)])
