"""The one form in which labels and ids are stored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..data import IGNORE_INDEX, UNLABELLED, Column, flat_lists
from ..errors import DifficultyError
from ..measures import owners

StoredLabels = tuple[NDArray[np.int64], NDArray[Any] | None]
"""A whole number for each row, -1 if it has no label; and where that is not all, a value for each of its outputs."""


def hard_labels(
    labels: NDArray[Any], n_classes: int, *, rows: Sequence[int] | NDArray[np.int64] | None = None
) -> NDArray[np.int64]:
    """Turn class indices `(n_rows,)` or soft labels `(n_rows, n_classes)` into indices, with -1 for unlabelled rows.

    A soft label counts as its most probable class, and as unlabelled if it has no positive entry.

    Args:
        rows: The positions by which an error names the labels, if they are not 0, 1, ...
    """
    if labels.ndim == 2:
        is_labelled = (labels > 0).any(axis=1)
        is_bad = is_labelled & ~((np.abs(labels.sum(axis=1) - 1) <= 0.01) & (labels >= 0).all(axis=1))
        expected = "soft labels must be probabilities that sum to 1; multi-label rows need config.problem_type"
        indices = labels.argmax(axis=1)
    else:
        is_labelled = (labels != UNLABELLED) & (labels != IGNORE_INDEX)
        is_bad = is_labelled & ~((labels >= 0) & (labels < n_classes) & (labels % 1 == 0))
        expected = f"must be a whole number in 0..{n_classes - 1}, or -1 for an unlabelled row"
        indices = labels
    if is_bad.any():
        bad = int(is_bad.argmax())
        raise DifficultyError(f"labels[{bad if rows is None else rows[bad]}] is {labels[bad].tolist()} but {expected}.")
    return np.where(is_labelled, indices.astype(np.int64), UNLABELLED)


def multi_hot(sets: Column, n_classes: int) -> NDArray[np.float32]:
    """Lists of class indices as rows of 0 and 1."""
    classes, offsets = flat_lists(sets)
    marks = np.zeros((len(sets), n_classes), np.float32)
    marks[owners(offsets), classes] = 1
    return marks


def as_ids(ids: ArrayLike, n_rows: int) -> NDArray[Any]:
    """Check that there is one distinct id for each row, and return them as integers or strings."""
    array = np.asarray(ids)
    if array.shape != (n_rows,):
        raise DifficultyError(f"ids must have shape ({n_rows},), one for each row, not {array.shape}.")
    if array.dtype.kind not in "iuU":
        if any(value is None or value != value for value in array.tolist()):
            raise DifficultyError("Some rows have no id; give every row one, or record without ids.")
        array = np.array([str(value) for value in array.tolist()])
    ordered = np.sort(array)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        raise DifficultyError(f"The id {repeated[0].item()!r} belongs to several rows; give each row its own id.")
    return array


def are_placeholders(class_names: Sequence[str]) -> bool:
    """Whether the names are only the classes' numbers, as `0` or as transformers' `LABEL_0`."""
    return all(name.removeprefix("LABEL_") == str(index) for index, name in enumerate(class_names))


def match_classes(
    names: Sequence[str], spellings: Sequence[Sequence[str]], labels: NDArray[Any], recorded: NDArray[Any]
) -> NDArray[np.int64]:
    """The recorded class of each of a file's classes, or -1. Its first row decides, and without one its name."""
    position = np.array(
        [next((each.index(name) for each in spellings if name in each), -1) for name in names], np.int64
    )
    present, first = np.unique(labels, return_index=True)
    position[present] = recorded[first]
    return position
