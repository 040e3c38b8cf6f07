"""Joining rows to a recording of sets of classes, of numbers or of tags."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data import (
    COMPLETION,
    PREFERENCE,
    REGRESSION,
    TOKENS,
    DataOptions,
    Source,
    bounds_column,
    flat_lists,
    is_list,
    join_words,
    lists_of,
    read_labelled,
    strings,
)
from ..errors import DifficultyError
from ..measures import owners, ranges
from .given import text_columns, word_column
from .labels import are_placeholders, match_classes, multi_hot
from .reader import Recording
from .rows import RecordedRows

_MODEL_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_PIECE = re.compile(r"\w+|\S")


def other_label(row: int, split: str) -> DifficultyError:
    return DifficultyError(
        f"Row {row} of the data for {split!r} has another label than was recorded; "
        "give the same rows in the same order."
    )


def annotated_dataset(
    table: pa.Table, recording: Recording, split: str, text: str | Sequence[str] | None, votes: str | None
) -> RecordedRows:
    """What can be had of the dataset that a Trainer was given."""
    if recording.task == TOKENS:
        return _words_of(table, recording, split, text)
    if recording.task in (COMPLETION, PREFERENCE):
        with suppress(DifficultyError):  # it may hold nothing but tokens
            options = DataOptions(task=recording.task, text=text or ())  # type: ignore[arg-type]
            data = read_labelled(Source("the dataset", table), options)
            return RecordedRows(data.inputs, annotations=data.annotations)
        return RecordedRows()
    names = text_columns(table, recording, split, text, votes)
    label = next((name for name in ("labels", "label") if name in table.column_names), None)
    annotations = {}
    if label and recording.task == REGRESSION and not is_list(table[label]):
        with suppress(pa.ArrowException):
            annotations["label"] = table[label].cast(pa.float64())
    elif label and is_list(table[label]) and pa.types.is_floating(table[label].type.value_type):
        marks, offsets = flat_lists(table[label])
        rows, is_set = owners(offsets), marks > 0.5
        classes = pa.array((np.arange(len(marks)) - offsets[rows])[is_set], pa.int32())
        annotations["label"] = lists_of(classes, np.bincount(rows[is_set], minlength=len(table)))
    if recording.task == REGRESSION and votes in table.column_names:
        if not is_list(table[votes]):
            raise DifficultyError(f"The column {votes!r} must hold a list of ratings for each row.")
        annotations["ratings"] = table[votes].cast(pa.list_(pa.float64()))
    source = RecordedRows(
        table.select(names) if names else None,
        class_names=recording.class_names,
        annotations=pa.table(annotations) if annotations else None,
    )
    return check_annotations(source, recording, split)


def _words_of(table: pa.Table, recording: Recording, split: str, text: str | Sequence[str] | None) -> RecordedRows:
    name = word_column(table.slice(0, 1).to_pylist()[0]) if text is None else text if isinstance(text, str) else text[0]
    if name is None:
        return RecordedRows()
    if name not in table.column_names or not is_list(table[name]):
        raise DifficultyError(f"{name!r} is no column of lists of words; give `text` one of {table.column_names}.")
    faults = []  # A dataset may have several columns of tags, or none.
    for tags in (each for each in table.column_names if each not in (name, *_MODEL_INPUTS) and is_list(table[each])):
        if pc.all(pc.equal(*(pc.list_value_length(table[each]) for each in (tags, name)))).as_py():
            data = None
            try:
                data = read_labelled(Source("the dataset", table), DataOptions(task=TOKENS, text=(name,), label=tags))
                source = RecordedRows(data.inputs, class_names=data.class_names, annotations=data.annotations)
                return check_annotations(source, recording, split)
            except DifficultyError as fault:
                faults += [fault] * (data is not None)
    if faults:
        raise faults[-1]
    texts, bounds = zip(*map(join_words, table[name].to_pylist()), strict=True)
    source = RecordedRows(pa.table({name: strings(texts)}), annotations=pa.table({"bounds": bounds_column(bounds)}))
    return check_annotations(source, recording, split)


def check_annotations(source: RecordedRows, recording: Recording, split: str) -> RecordedRows:
    """The same rows in the recording's classes, if they have the recorded labels."""
    table, targets = source.annotations, recording.soft_labels(split)
    if table is not None and recording.task == TOKENS:
        return _with_recorded_words(source, table, recording, split)
    if table is None or targets is None or "label" not in table.column_names:
        return source
    if recording.task == REGRESSION:
        differs = ~np.isclose(np.asarray(table["label"]), targets[:, 0], rtol=1e-6, atol=0)
    else:
        source, given = _with_recorded_classes(source, table, recording.class_names, targets > 0.5)
        differs = (given != (targets > 0.5)).any(axis=1)
    if (differs := differs & (recording.labels(split) >= 0)).any():
        raise other_label(int(differs.argmax()), split)
    return source


def _with_recorded_classes(
    source: RecordedRows, table: pa.Table, names: list[str], recorded: NDArray[np.bool_]
) -> tuple[RecordedRows, NDArray[np.bool_]]:
    """A class is known by its name, or else by the rows that have it."""
    own = source.class_names or []
    given, names = multi_hot(table["label"], len(own)) > 0, list(names)
    by_rows = {column.tobytes(): index for index, column in enumerate(recorded.T)}
    found = np.zeros_like(recorded)
    for name, column in zip(own, given.T, strict=True):
        if (index := names.index(name) if name in names else by_rows.get(column.tobytes())) is not None:
            found[:, index], names[index] = column, name
    return replace(source, class_names=names, annotations=None), found


def _with_recorded_words(source: RecordedRows, table: pa.Table, recording: Recording, split: str) -> RecordedRows:
    """A row may have more words than were recorded, if it was cut. It has fewer if pieces of words had labels too."""
    offsets: Any = recording.offsets(split)
    n_words, n_recorded = np.diff(flat_lists(table["bounds"])[1]) // 2, np.diff(offsets)
    if (is_finer := n_recorded > n_words).any():
        assert source.texts is not None
        bounds = [np.reshape(each, (-1, 2)).tolist() for each in table["bounds"].to_pylist()]
        for row in np.flatnonzero(is_finer).tolist():
            text = source.texts[0][row].as_py()
            pieces = [each.span() for each in _PIECE.finditer(text)] + [(len(text), len(text))] * n_recorded[row]
            bounds[row] = pieces[: n_recorded[row]]
        note = (
            f"{is_finer.sum():,} rows of {split} were recorded in smaller pieces than their words, so `apply` cannot "
            "write to their file. Leave the column of words in the Trainer's dataset to avoid that."
        )
        return replace(source, class_names=None, annotations=pa.table({"bounds": bounds_column(bounds)}), notes=(note,))
    if "label" not in table.column_names:
        return source

    (tags, starts), names, own = flat_lists(table["label"]), recording.class_names, source.class_names or []
    n_shared = np.minimum(np.diff(starts), n_recorded)
    places, recorded = ranges(starts[:-1], n_shared), recording.labels(split)[ranges(offsets[:-1], n_shared)]
    places, recorded = places[recorded >= 0], recorded[recorded >= 0]
    numbered = [str(index) for index in range(len(names))]
    position = match_classes(own, [names, numbered], tags[places], recorded)
    if (differs := position[tags[places]] != recorded).any():
        raise other_label(int(owners(starts)[places[differs.argmax()]]), split)
    if are_placeholders(names):
        names = [own[list(position).index(index)] if index in position else name for index, name in enumerate(names)]
    labels = lists_of(pa.array(position[tags], pa.int32()), np.diff(starts), np.asarray(table["label"].is_null()))
    return replace(source, class_names=names, annotations=pa.table({"label": labels, "bounds": table["bounds"]}))
