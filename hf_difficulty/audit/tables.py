"""A split's scores as Arrow tables, built a few rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import measures
from ..measures._blocks import at_labels
from ..recording import LazyArray, Recording
from ..recording.arrays import row_chunks
from .duplicates import Duplicates
from .scores import Scored
from .sources import Source
from .spill import collect
from .verdicts import VERDICT_OF_RULE, VERDICTS, reasons

_ROWS_IN_A_BATCH = 100_000
_IN_ORDER = (
    *("label", "predicted", "verdict", "reason", "label_error", "suggested_label"),
    *("confidence", "variability", "correctness", "forgetting_events", "aum", "below_aum_threshold", "region"),
    *("early_exit", "prediction_depth", "pvi", "entropy", "set_size", "in_sample"),
    *("votes", "annotation_entropy", "annotation_certainty", "duplicate_group", "duplicate_conflict", "leaked"),
)
_TAKEN = {"row", "id", "split", "new_label", *_IN_ORDER}


def shown_name(text_column: str) -> str:
    """A text column keeps its name, unless a score has it."""
    return f"input_{text_column}" if text_column.strip().lower() in _TAKEN else text_column


def scores_table(scored: Scored, source: Source, duplicates: Duplicates | None, classes: Sequence[str]) -> pa.Table:
    n_rows = len(scored.logits)
    return collect(
        _scores_batch(scored, source, duplicates, classes, slice(start, min(start + _ROWS_IN_A_BATCH, n_rows)))
        for start in range(0, n_rows, _ROWS_IN_A_BATCH)
    )


def _scores_batch(
    scored: Scored, source: Source, duplicates: Duplicates | None, classes: Sequence[str], rows: slice
) -> pa.RecordBatch:
    values = {name: column[rows] for name, column in scored.columns.items()}
    n_rows = rows.stop - rows.start
    columns = {name: number_column(values[name]) for name in _IN_ORDER if name in values}
    columns |= {name: name_column(values[name], classes) for name in ("label", "predicted", "suggested_label")}
    verdict = VERDICT_OF_RULE[values["rule"]]
    other = np.where(verdict == VERDICTS.index("mislabelled"), values["suggested_label"], values["rival"])
    conflict = duplicates.conflict[rows] if duplicates else np.zeros(n_rows, bool)
    columns |= {
        "verdict": name_column(verdict, VERDICTS),
        "reason": reasons(values["rule"], other, conflict, classes),
        "region": name_column(values["region"], measures.REGIONS),
        "forgetting_events": columns["forgetting_events"].cast(pa.int32()),
        "in_sample": pa.array(np.full(n_rows, not scored.held_out)),
    }
    if source.votes is not None:
        columns["votes"] = list_column(source.votes[rows])
    if source.below_aum_threshold is not None:
        columns["below_aum_threshold"] = pa.array(source.below_aum_threshold[rows])
    if duplicates:
        columns["duplicate_group"] = number_column(duplicates.group[rows])
        columns |= {"duplicate_conflict": pa.array(conflict), "leaked": pa.array(duplicates.leaked[rows])}

    first = {"row": pa.array(np.arange(rows.start, rows.stop) if source.rows is None else source.rows[rows])}
    if source.ids is not None:
        first["id"] = pa.array(source.ids[rows].tolist())
    if source.texts is not None:
        for name in source.texts.column_names:
            first[shown_name(name)] = source.texts[name][rows].cast(pa.string()).combine_chunks()
    return pa.record_batch(first | {name: columns[name] for name in _IN_ORDER if name in columns})


def details_table(recording: Recording, scored: Scored) -> pa.Table:
    """The probability of each row's label at every epoch and layer; for held-out rows also the final logits."""
    steps = {"epoch_path": recording.logits(scored.name)}
    if recording.has_layers(scored.name):
        steps["layer_path"] = recording.layer_logits(scored.name)

    def batches() -> Iterator[pa.RecordBatch]:
        for rows in row_chunks(max(each.shape for each in steps.values())):
            columns = {name: list_column(_path(each, scored.columns["label"], rows)) for name, each in steps.items()}
            if scored.held_out:
                logits = np.where(scored.has_logits[rows, None], scored.logits[rows], np.nan)
                columns["logits"] = list_column(logits.astype(np.float32))
            yield pa.record_batch(columns)

    return collect(batches())


def _path(logits: LazyArray, labels: NDArray[np.int64], rows: slice) -> NDArray[np.float32]:
    probs = at_labels(measures.softmax(logits[rows]), labels[rows])
    return np.where(labels[rows, None] >= 0, probs, np.nan).astype(np.float32)


def number_column(values: NDArray[Any]) -> pa.Array:
    return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else values < 0)


def name_column(indices: NDArray[Any], names: Sequence[str]) -> pa.Array:
    return pa.array(names, pa.string()).take(number_column(indices))


def list_column(values: NDArray[Any]) -> pa.Array:
    return pa.ListArray.from_arrays(
        np.arange(len(values) + 1, dtype=np.int32) * values.shape[1], pa.array(values.ravel())
    )
