"""What is known of a recording's rows besides their logits: text, position in the file, ids and votes."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..data import Judgements, LabelledData
from ..data.votes import read_votes
from ..errors import DifficultyError
from ..measures._validation import as_votes
from ..recording import Recording
from ..recording.labels import are_placeholders
from ..recording.manifest import damaged
from .given import label_column, recorded_rows, text_columns
from .storage import file_stems

_FOLDER = "source"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Source:
    """One split's rows, in the recording's order. `class_names` and the votes follow the recording's classes."""

    texts: pa.Table | None = None
    rows: NDArray[np.int64] | None = None
    ids: NDArray[Any] | None = None
    votes: NDArray[Any] | None = None
    judgements: Judgements | None = None
    class_names: list[str] | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    below_aum_threshold: NDArray[np.bool_] | None = None


def source_of(data: LabelledData) -> Source:
    texts = data.inputs.select([*data.text_columns, *data.choice_columns])
    if data.image_column:
        texts = pa.table({data.image_column: _image_names(data.inputs[data.image_column])})
    provenance = {**data.provenance(), "task": data.task}
    return Source(texts, data.rows, data.ids, data.votes, data.judgements, data.class_names, provenance, data.notes)


def _image_names(images: pa.ChunkedArray) -> pa.Array:
    """The last folder and the file's name: enough to find an image, without the rest of the user's disk."""
    paths = pa.chunked_array([chunk.field("path") for chunk in images.chunks]).to_pylist()
    return pa.array(["/".join((path or "").replace("\\", "/").split("/")[-2:]) for path in paths], pa.string())


def gather_sources(
    recording: Recording, dataset: Any, text: str | Sequence[str] | None, votes: str | Mapping[str, Any] | None
) -> dict[str, Source]:
    """Join what the caller gave to what is stored beside the recording, after checking that it is the same rows."""

    def read_rows(rows: Any, split: str) -> Source:
        if not isinstance(rows, LabelledData):
            return _source_of_dataset(rows, recording, split, text, votes if isinstance(votes, str) else None)
        _check_length(len(rows), recording, split)
        return _in_recorded_classes(source_of(rows), rows.labels, recording, split)

    def read_counts(given: Any, split: str) -> Source:
        counts, shape = as_votes(given), (len(recording.labels(split)), len(recording.class_names))
        if counts.shape != shape:
            raise DifficultyError(f"The votes for {split!r} must be counts of shape {shape}, not {counts.shape}.")
        return Source(votes=counts)

    sources = {split: Source(ids=recording.ids(split)) for split in recording.splits} | load_sources(recording)
    for split, source in _by_split(recording, dataset, "dataset", read_rows).items():
        given = {name: value for name, value in vars(source).items() if _is_set(value)}
        sources[split] = replace(sources[split], **given)
    if not isinstance(votes, str):
        for split, source in _by_split(recording, votes, "votes", read_counts).items():
            sources[split] = replace(sources[split], votes=source.votes, judgements=None)
    elif all(source.votes is None for source in sources.values()):
        raise DifficultyError(f"No split of `dataset` has a column {votes!r}; name the one that holds the votes.")
    return sources


def main_split(recording: Recording) -> str:
    """The split that data without a split's name belongs to: the one trained on, or else the first."""
    check_has_epochs(recording)
    return min(recording.splits, key=recording.held_out)


def check_has_epochs(recording: Recording) -> None:
    if not recording.splits:
        raise DifficultyError(f"The recording in {recording.folder} has no finished epoch yet; train for at least one.")


def _is_set(value: Any) -> bool:
    return value is not None and (not isinstance(value, dict | tuple) or bool(value))


def _by_split(recording: Recording, given: Any, name: str, read: Callable[[Any, str], Source]) -> dict[str, Source]:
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
) -> Source:
    """Read the dataset that a Trainer was given, whatever else it holds."""
    table = recorded_rows(dataset, recording, split, votes)
    _check_length(len(table), recording, split)
    names, label = text_columns(table, recording, split, text, votes), label_column(table)
    source = Source(table.select(names) if names else None)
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
    if n_rows != (n_recorded := len(recording.labels(split))):
        raise DifficultyError(
            f"The data for {split!r} has {n_rows:,} rows but {n_recorded:,} were recorded; give the same rows."
        )


def _check_same_labels(labels: NDArray[np.int64], recording: Recording, split: str) -> None:
    recorded = recording.labels(split)
    differing = np.flatnonzero((labels != recorded) & (recorded >= 0))
    if len(differing):
        raise DifficultyError(
            f"Row {differing[0]} of the data for {split!r} has another label than was recorded; "
            "give the same rows in the same order."
        )


def _in_recorded_classes(source: Source, labels: NDArray[np.int64], recording: Recording, split: str) -> Source:
    """Renumber a file's classes as the model did. The rows themselves tell which class became which."""
    recorded, n_classes, names = recording.labels(split), len(recording.class_names), source.class_names or []
    both = (labels >= 0) & (recorded >= 0)
    position = np.array([recording.class_names.index(name) if name in recording.class_names else -1 for name in names])
    present, first = np.unique(labels[both], return_index=True)
    position[present] = recorded[both][first]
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


def choose_class_names(recording: Recording, sources: Sequence[Source]) -> list[str]:
    """The model's names for its classes, unless they are mere numbers and the data has better ones."""
    names = recording.class_names
    if are_placeholders(names):
        # A source knows only the classes of its own rows, and leaves the others as they were.
        offers = zip(names, *(source.class_names for source in sources if source.class_names), strict=True)
        better = [next((other for other in others if other != name), name) for name, *others in offers]
        if len(set(better)) == len(names):
            return better
    return names


def save_sources(recording_folder: Path, sources: Mapping[str, Source]) -> None:
    """Keep the rows inside the recording's folder, so that the audit can be made again from it alone."""
    folder = recording_folder / _FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    index: dict[str, Any] = {}
    for split, stem in file_stems(sources).items():
        source = sources[split]
        arrays = {name: getattr(source, name) for name in ("rows", "votes", "below_aum_threshold")}
        arrays["ids"] = None if source.ids is None else np.asarray(source.ids, str)
        index[split] = {"provenance": source.provenance, "notes": source.notes}
        if source.judgements:
            arrays |= {name: getattr(source.judgements, name) for name in ("items", "annotators", "labels")}
            index[split]["annotator_names"] = source.judgements.annotator_names
        np.savez(folder / f"{stem}.npz", **{name: array for name, array in arrays.items() if array is not None})
        pq.write_table(source.texts, folder / f"{stem}.parquet")
    (folder / "source.json").write_text(json.dumps({"format_version": _FORMAT_VERSION, "splits": index}))


def load_sources(recording: Recording) -> dict[str, Source]:
    folder = recording.folder / _FOLDER
    if not (folder / "source.json").exists():
        return {}
    sources = {}
    try:
        saved = json.loads((folder / "source.json").read_text())
        if saved["format_version"] > _FORMAT_VERSION:
            raise ValueError("its format is newer than this version reads")
        for split, stem in file_stems(saved["splits"]).items():
            entry = saved["splits"][split]
            with np.load(folder / f"{stem}.npz") as file:
                arrays = dict(file)
            judgements = None
            if "items" in arrays:
                single_votes = (arrays.pop(name) for name in ("items", "annotators", "labels"))
                judgements = Judgements(*single_votes, annotator_names=tuple(entry["annotator_names"]))  # type: ignore[misc]
            sources[split] = Source(
                texts=pq.read_table(folder / f"{stem}.parquet"),
                judgements=judgements,
                provenance=entry["provenance"],
                notes=tuple(entry["notes"]),
                **arrays,
            )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(recording.folder, f"{_FOLDER}/ cannot be read ({error})") from error
    return sources
