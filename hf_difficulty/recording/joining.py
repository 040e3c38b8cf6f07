"""Joining the rows that a caller gives to a recording, after checking that they are the recorded ones."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..data import CLASSIFICATION, LabelledData, read_votes, trained_label_column
from ..errors import DifficultyError
from ..measures import as_votes
from .annotated import annotated_dataset, check_annotations, other_label
from .given import recorded_rows, text_columns
from .labels import are_placeholders, match_classes
from .reader import Recording
from .rows import RecordedRows, load_rows, rows_to_record


def gather_rows(
    recording: Recording, dataset: Any, text: str | Sequence[str] | None, votes: str | Mapping[str, Any] | None
) -> dict[str, RecordedRows]:
    """Join what the caller gave to what is stored beside the recording, after checking that it is the same rows."""

    def read_rows(rows: Any, split: str) -> RecordedRows:
        if not isinstance(rows, LabelledData):
            return _source_of_dataset(rows, recording, split, text, votes if isinstance(votes, str) else None)
        _check_length(len(rows), recording, split)
        if rows.task != recording.task:
            raise DifficultyError(f"{rows.source} was read as {rows.task} data; give --task {recording.task}.")
        if rows.annotations is not None:
            return check_annotations(rows_to_record(rows), recording, split)
        return _in_recorded_classes(rows_to_record(rows), rows.labels, recording, split)

    def read_counts(given: Any, split: str) -> RecordedRows:
        recording._require_classification("a table of counted votes")
        counts, shape = as_votes(given), (len(recording.labels(split)), len(recording.class_names))
        if counts.shape != shape:
            raise DifficultyError(f"The votes for {split!r} must be counts of shape {shape}, not {counts.shape}.")
        return RecordedRows(votes=counts)

    sources = {split: RecordedRows(ids=recording.ids(split)) for split in recording.splits} | load_rows(recording)
    for split, source in _by_split(recording, dataset, "dataset", read_rows).items():
        given = {name: value for name, value in vars(source).items() if _is_set(value)}
        sources[split] = replace(sources[split], **given)
    if not isinstance(votes, str):
        for split, source in _by_split(recording, votes, "votes", read_counts).items():
            sources[split] = replace(sources[split], votes=source.votes, judgements=None)
    elif not any(source.votes is not None or _has_ratings(source) for source in sources.values()):
        raise DifficultyError(f"No split of `dataset` has a column {votes!r}; name the one that holds the votes.")
    return sources


def main_split(recording: Recording) -> str:
    """The split that data without a split's name belongs to: the one trained on, or else the first."""
    check_has_epochs(recording)
    return min(recording.splits, key=recording.held_out)


def check_has_epochs(recording: Recording) -> None:
    if not recording.splits:
        raise DifficultyError(f"The recording in {recording.folder} has no finished epoch yet; train for at least one.")


def _has_ratings(source: RecordedRows) -> bool:
    return source.annotations is not None and "ratings" in source.annotations.column_names


def _is_set(value: Any) -> bool:
    return value is not None and (not isinstance(value, dict | tuple) or bool(value))


def _by_split(
    recording: Recording, given: Any, name: str, read: Callable[[Any, str], RecordedRows]
) -> dict[str, RecordedRows]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        given = {main_split(recording): given}
    found = {split: read(given[split], split) for split in recording.splits if split in given}
    others = [key for key in given if key not in found]
    if "eval" in recording.splits and "eval" not in found:  # the Trainer's name for any one split of a DatasetDict
        for key in sorted(others, key=lambda key: key != "validation"):
            with suppress(DifficultyError):
                return {**found, "eval": read(given[key], "eval")}
    if others and len(found) < len(recording.splits):
        missing = next(split for split in recording.splits if split not in found)
        raise DifficultyError(
            f"`{name}` has a split {others[0]!r}, but the recorded ones are {recording.splits}; "
            f"give the same rows under the same names, such as {missing!r}."
        )
    return found


def _source_of_dataset(
    dataset: Any, recording: Recording, split: str, text: str | Sequence[str] | None, votes: str | None
) -> RecordedRows:
    """Read the dataset that a Trainer was given, whatever else it holds."""
    table = recorded_rows(dataset, recording, split, votes)
    _check_length(len(table), recording, split)
    if recording.task != CLASSIFICATION:
        return annotated_dataset(table, recording, split, text, votes)
    names, label = text_columns(table, recording, split, text, votes), trained_label_column(table)
    source = RecordedRows(table.select(names) if names else None)
    if label and pa.types.is_integer(table[label].type):
        _check_same_labels(table[label].cast(pa.int64()).fill_null(-1).to_numpy(), recording, split)
        class_names = getattr((getattr(dataset, "features", None) or {}).get(label), "names", [])
        source = replace(source, class_names=class_names if len(class_names) == len(recording.class_names) else None)
    elif label and table[label].null_count < len(table):
        cells = table[label].combine_chunks().dictionary_encode()
        source = replace(source, class_names=cells.dictionary.to_pylist())
        source = _in_recorded_classes(source, cells.indices.fill_null(-1).to_numpy(), recording, split)
    if votes in table.column_names:
        counted = read_votes(table.select([votes]), votes, classes=choose_class_names(recording, [source]))
        source = replace(source, votes=counted.counts, judgements=counted.judgements)
    return source


def _check_length(n_rows: int, recording: Recording, split: str) -> None:
    if n_rows != (n_recorded := recording._n_rows(split)):
        raise DifficultyError(
            f"The data for {split!r} has {n_rows:,} rows but {n_recorded:,} were recorded; give the same rows."
        )


def _check_same_labels(labels: NDArray[np.int64], recording: Recording, split: str) -> None:
    recorded = recording.labels(split)
    differing = np.flatnonzero((labels != recorded) & (recorded >= 0))
    if len(differing):
        raise other_label(differing[0], split)


def _in_recorded_classes(
    source: RecordedRows, labels: NDArray[np.int64], recording: Recording, split: str
) -> RecordedRows:
    """Renumber a file's classes as the model did. The rows themselves tell which class became which."""
    recorded, n_classes, names = recording.labels(split), len(recording.class_names), source.class_names or []
    both = (labels >= 0) & (recorded >= 0)
    position = match_classes(names, [recording.class_names], labels[both], recorded[both])
    _check_same_labels(np.where(labels >= 0, position[labels], -1), recording, split)

    class_names = recording.class_names
    for name, index in zip(names, position, strict=True):
        if index >= 0:
            class_names[index] = name
    votes, judgements = source.votes, source.judgements
    if votes is not None:
        if votes[:, position < 0].any():
            raise DifficultyError(f"The votes for {split!r} name a class that the model lacks; check --classes.")
        votes = votes @ (position[:, None] == np.arange(n_classes)).astype(votes.dtype)
        judgements = judgements and replace(judgements, labels=position[judgements.labels])
    is_usable = len(set(class_names)) == n_classes
    return replace(source, votes=votes, judgements=judgements, class_names=class_names if is_usable else None)


def choose_class_names(recording: Recording, sources: Sequence[RecordedRows]) -> list[str]:
    """The model's names for its classes, unless they are mere numbers and the data has better ones."""
    names = recording.class_names
    if are_placeholders(names):
        # A source knows only the classes of its own rows, and leaves the others as they were.
        offers = zip(names, *(source.class_names for source in sources if source.class_names), strict=True)
        better = [next((other for other in others if other != name), name) for name, *others in offers]
        if len(set(better)) == len(names):
            return better
    return names
