"""What is known of a recording's rows besides their logits: text, position in the file, ids and votes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from .._files import file_stems
from ..data import Judgements, LabelledData
from .manifest import Manifest, damaged
from .reader import Recording

_FOLDER, _INDEX = "source", "source.json"
ROWS_INDEX = f"{_FOLDER}/{_INDEX}"
_FORMAT_VERSION = 1
_TABLES = ("slices", "thumbnails", "annotations", "tokens")
_SCANNED = "scanned_"


@dataclass(frozen=True)
class RecordedRows:
    """One split's rows, in the recording's order. `class_names` and the votes follow the recording's classes.

    Attributes:
        fold_logits: From cross-validation, each by a model that was trained without the row.
        slices: Further columns of the data, as text.
        thumbnails: One column of small JPEG files, for rows that are images.
        annotations: As in `LabelledData`, for any task but classification.
        tokens: For an answer, where each token ends in its text and how many bits it cost a language model.
        scanned: What a scan found, by row: the probe's `logits`, by word for tags; the `group` of near copies, or -1;
            the positions in the first split of the nearest `neighbours`, and a mean `distance` to such; and principal
            `components`. Other splits than the first also have `drift`, an area under the ROC curve and its standard
            error. Answers have a `prompt_group` of near copies, and may have a `pvi` and a `fit` to their prompt.
    """

    texts: pa.Table | None = None
    rows: NDArray[np.int64] | None = None
    ids: NDArray[Any] | None = None
    votes: NDArray[Any] | None = None
    judgements: Judgements | None = None
    class_names: list[str] | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    below_aum_threshold: NDArray[np.bool_] | None = None
    fold_logits: NDArray[np.floating] | None = None
    slices: pa.Table | None = None
    thumbnails: pa.Table | None = None
    annotations: pa.Table | None = None
    tokens: pa.Table | None = None
    scanned: dict[str, NDArray[Any]] = field(default_factory=dict)


def rows_to_record(data: LabelledData) -> RecordedRows:
    texts = data.inputs.select([*data.text_columns, *data.choice_columns])
    if data.image_column:
        texts = pa.table({data.image_column: _image_names(data.inputs[data.image_column])})
    provenance = {**data.provenance(), "task": data.modality}
    return RecordedRows(
        texts,
        data.rows,
        data.ids,
        data.votes,
        data.judgements,
        data.class_names,
        provenance,
        data.notes,
        slices=data.carried,
        annotations=data.annotations,
    )


def _image_names(images: pa.ChunkedArray) -> pa.Array:
    """The last folder and the file's name: enough to find an image, without the rest of the user's disk."""
    paths = pa.chunked_array([chunk.field("path") for chunk in images.chunks]).to_pylist()
    return pa.array(["/".join((path or "").replace("\\", "/").split("/")[-2:]) for path in paths], pa.string())


def save_rows(recording_folder: Path, sources: Mapping[str, RecordedRows]) -> None:
    """Keep the rows inside the recording's folder, so that the audit can be made again from it alone."""
    folder = recording_folder / _FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    index: dict[str, Any] = {}
    for split, stem in file_stems(sources).items():
        source = sources[split]
        arrays = {name: getattr(source, name) for name in ("rows", "votes", "below_aum_threshold", "fold_logits")}
        arrays["ids"] = None if source.ids is None else np.asarray(source.ids, str)
        index[split] = {"provenance": source.provenance, "notes": source.notes}
        arrays |= {_SCANNED + name: values for name, values in source.scanned.items()}
        index[split]["tables"] = [name for name in _TABLES if getattr(source, name) is not None]
        for name in index[split]["tables"]:
            pq.write_table(getattr(source, name), folder / f"{stem}.{name}.parquet")
        if source.judgements:
            arrays |= {name: getattr(source.judgements, name) for name in ("items", "annotators", "labels")}
            index[split]["annotator_names"] = source.judgements.annotator_names
        np.savez(folder / f"{stem}.npz", **{name: array for name, array in arrays.items() if array is not None})
        pq.write_table(source.texts, folder / f"{stem}.parquet")
    (folder / _INDEX).write_text(json.dumps({"format_version": _FORMAT_VERSION, "splits": index}))


def load_rows(recording: Recording) -> dict[str, RecordedRows]:
    folder = recording.folder / _FOLDER
    if not (folder / _INDEX).exists():
        return {}
    sources = {}
    try:
        saved = json.loads((folder / _INDEX).read_text())
        if saved["format_version"] > _FORMAT_VERSION:
            raise ValueError("its format is newer than this version reads")
        for split, stem in file_stems(saved["splits"]).items():
            entry = saved["splits"][split]
            with np.load(folder / f"{stem}.npz") as file:
                arrays = dict(file)
            scanned = {name.removeprefix(_SCANNED): arrays.pop(name) for name in list(arrays) if _SCANNED in name}
            judgements = None
            if "items" in arrays:
                single_votes = (arrays.pop(name) for name in ("items", "annotators", "labels"))
                judgements = Judgements(*single_votes, annotator_names=tuple(entry["annotator_names"]))  # type: ignore[misc]
            sources[split] = RecordedRows(
                texts=pq.read_table(folder / f"{stem}.parquet"),
                judgements=judgements,
                provenance=entry["provenance"],
                notes=tuple(entry["notes"]),
                **{
                    name: pq.read_table(folder / f"{stem}.{name}.parquet")
                    for name in _TABLES
                    if name in entry.get("tables", ())
                },
                scanned=scanned,
                **arrays,
            )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(recording.folder, f"{_FOLDER}/ cannot be read ({error})") from error
    return sources


def add_metadata(recording: Recording, **entries: Any) -> Recording:
    manifest = Manifest.load(recording.folder)
    manifest.metadata.update(entries)
    manifest.save(recording.folder)
    return Recording.open(recording.folder)
