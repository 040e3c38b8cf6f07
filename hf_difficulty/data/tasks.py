"""Which task a source is for; and reading and correcting it, where that is not classification."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import DifficultyError
from .arrow import as_text, is_list, lists_of, strings, whole
from .edits import Edit
from .inputs import fingerprint, read_ids
from .kinds._kind import Annotated, Kind, Request
from .labelled import CLASSIFICATION, UNLABELLED, LabelledData
from .options import DataOptions
from .source import Source

_KINDS = {kind.name: kind for kind in Kind.members()}


def task_of(request: Request) -> str:
    claimed = (name for name, kind in _KINDS.items() if kind.claims(request))
    return request.options.task or next(claimed, CLASSIFICATION)


def read_annotated(request: Request, task: str) -> LabelledData:
    source, options, kind = request.source, request.options, _KINDS[task]
    if options.votes_file or (options.votes and not kind.takes_votes):
        flag = "votes-file" if options.votes_file else "votes"
        raise DifficultyError(f"{request.prefix}{flag} is not read for the task {task}; leave it out, or check --task.")
    found = kind.read(request)
    roles, labels = found.roles, found.annotations["label"]
    if labels.null_count == len(labels) and request.known_classes is None:
        raise DifficultyError(f"No row of {source.name} has a label; check --label, or choose a labelled split.")
    return LabelledData(
        modality="image" if roles.image else "multiple_choice" if found.choice_columns else "text",
        inputs=found.inputs,
        labels=np.where(np.asarray(labels.is_valid()), 0, UNLABELLED),
        class_names=found.class_names,
        rows=np.arange(len(source)),
        source=source.name,
        source_rows=len(source),
        fingerprint=_fingerprint(found),
        text_columns=tuple(
            name for name in found.inputs.column_names if name not in (roles.image, *found.choice_columns)
        ),
        choice_columns=found.choice_columns,
        image_column=roles.image,
        label_column=roles.label,
        ids=read_ids(source, roles.id) if roles.id else None,
        notes=tuple(dict.fromkeys((*source.notes, *found.notes))),
        options=options.settled(
            source.split, text=roles.text, image=roles.image, label=roles.label, id=roles.id, task=task
        ),
        licence=source.licence,
        format=source.format,
        task=task,
        annotations=found.annotations,
    )


def edit_labels(
    source: Source, options: DataOptions, classes: list[str], rows: NDArray[np.int64], labels: Mapping[int, Any]
) -> Edit:
    """The `rows` of a source that was read with `options`, with new labels for some."""
    if labels and options.label is None and not options.votes:
        raise DifficultyError(f"{source.name} has no label column to write to; add an empty one, and audit it again.")
    cells = _KINDS[str(options.task)].cells(Request(source, options, classes), labels) if labels else {}
    added = next((name for name in cells if name not in source.columns), None)
    return Edit(source, rows, added, cells.pop(added) if added else {}, more=cells)


def named_labels(labels: pa.ChunkedArray | pa.Array, class_names: list[str]) -> pa.Array:
    """A column `label` of annotations, with names in place of the classes' indices."""
    labels = whole(labels)
    if not is_list(labels):
        return labels
    names = pa.array(class_names, pa.string()).take(pc.list_flatten(labels))
    return lists_of(names, np.asarray(pc.list_value_length(labels).fill_null(0)), np.asarray(labels.is_null()))


def _fingerprint(found: Annotated) -> str:
    """Blind to the order of the classes, which evaluation data takes from the training data."""
    labels = named_labels(found.annotations["label"], found.class_names)
    if is_list(labels):
        order: Any = list if "bounds" in found.annotations.column_names else sorted
        labels = strings(None if each is None else "\0".join(["", *order(each)]) for each in labels.to_pylist())
    return fingerprint(found.inputs.append_column("\0label", as_text(labels)), None, [])
