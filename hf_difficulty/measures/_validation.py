"""Conversion and checks for everything that users pass in. Private helpers elsewhere trust their input."""

import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The only import from outside this folder. The other measures take both names from here.
from ..errors import DifficultyError, DifficultyWarning

Floats = NDArray[np.float64]  # Results always are; a block of input may be float32.
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]

SUM_TOLERANCE = 0.01
UNLABELLED = (-1, -100)


def warn(message: str, *, stacklevel: int = 2) -> None:
    """Issue a `DifficultyWarning`; by default it points at whoever called the calling function."""
    warnings.warn(message, DifficultyWarning, stacklevel=stacklevel + 1)


def as_array(values: Any, name: str) -> np.ndarray:
    """Turn lists, arrays and tensors (on any device, with gradients, in bfloat16) into a numeric array."""
    if values is None:
        raise DifficultyError(f"{name} is missing.")
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()
    if isinstance(values, list | tuple) and values and _holds_tensors(values):
        values = [as_array(row, name) for row in values]
    try:
        array = np.asarray(values)
        if array.dtype == object:  # A DataFrame column of lists, for one.
            array = np.asarray(array.tolist())
    except ValueError:
        raise DifficultyError(
            f"The rows of {name} differ in length; give each row one value for every class."
        ) from None
    if array.dtype.kind not in "biuf":
        raise DifficultyError(f"{name} must hold only numbers, but holds text or missing values; convert them first.")
    return array


def _holds_tensors(values: Any) -> bool:
    while isinstance(values, list | tuple) and values:
        values = values[0]
    return hasattr(values, "detach")


def as_floats(values: Any, name: str) -> Floats:
    """Like `as_array`, in float32 or float64. Either is passed through without a copy."""
    array = as_array(values, name)
    if array.dtype in (np.float32, np.float64):
        return array
    return array.astype(np.float32 if array.dtype == np.float16 else np.float64)


def as_rows(values: Any, name: str, axes: tuple[str, ...] = ("rows", "classes")) -> Any:
    """Check the shape of an array whose last axis is classes. An array on disk stays there, to be read in blocks."""
    if hasattr(values, "detach") or len(getattr(values, "shape", ())) != len(axes) or hasattr(values, "columns"):
        values = as_array(values, name)
    shape = tuple(values.shape)
    if 0 in shape:
        raise DifficultyError(f"{name} is empty, with shape {shape}.")
    if len(shape) != len(axes):
        hint = "; pass a value for every class, such as [1 - p, p] for two" if len(shape) == 1 else ""
        raise DifficultyError(f"{name} must have shape ({', '.join(axes)}), but has shape {shape}{hint}.")
    if shape[-1] < 2:
        raise DifficultyError(f"{name} must cover at least two classes, but has shape {shape}.")
    return values


def as_integers(values: Any, name: str) -> Ints:
    """A flat array of whole numbers. `1.0` passes, and `0.9` is never truncated."""
    array = as_array(values, name)
    if array.ndim != 1:
        raise DifficultyError(f"{name} must hold one whole number a row, but has shape {array.shape}.")
    if array.dtype.kind == "f":
        fractional = ~(np.abs(array, dtype=np.float64) < 2**53) | (array != np.floor(array))
        if fractional.any():
            row = fractional.argmax()
            raise DifficultyError(f"{name}[{row}] is {array[row]:g} but must be a whole number.")
    return array.astype(np.int64, copy=False)


def as_labels(labels: Any, n_rows: int | None, n_classes: int, name: str = "labels") -> Ints:
    """Class indices, negative where a row is unlabelled."""
    labels = as_integers(labels, name)
    if n_rows is not None:
        check_same_rows(n_rows, len(labels), name)
    if len(labels) and (labels.min() < 0 or labels.max() >= n_classes):
        invalid = ((labels < 0) | (labels >= n_classes)) & ~np.isin(labels, UNLABELLED)
        if invalid.any():
            row = invalid.argmax()
            raise DifficultyError(
                f"{name}[{row}] is {labels[row]} but must lie in 0..{n_classes - 1}; use -1 for an unlabelled row."
            )
    return labels


def count_labelled(labels: Ints) -> int:
    """The number of labelled rows; none is an error."""
    n_labelled = int(np.count_nonzero(labels >= 0))
    if not n_labelled:
        raise DifficultyError("Every row is unlabelled (-1 or -100); at least one needs a label.")
    return n_labelled


def check_same_rows(n_predictions: int, n_rows: int, name: str) -> None:
    if n_rows != n_predictions:
        raise DifficultyError(f"There are {n_predictions} rows of predictions but {n_rows} of {name}; they must match.")


def as_votes(votes: Any, name: str = "votes") -> np.ndarray:
    """Vote counts of shape (rows, classes). Weighted votes need not be whole."""
    votes = as_array(as_rows(votes, name), name)
    if not (votes.min() >= 0 and np.isfinite(votes.max())):
        row = (~np.isfinite(votes) | (votes < 0)).any(axis=1).argmax()
        raise DifficultyError(f"{name}[{row}] must hold counts of zero or more; a row without votes is all zeros.")
    return votes


def check_same_shape(predictions: tuple[int, ...], votes: tuple[int, ...]) -> None:
    if tuple(predictions) != tuple(votes):
        raise DifficultyError(
            f"The predictions have shape {tuple(predictions)} but the votes {votes}; they must match."
        )


def count_voted(has_votes: Bools) -> int:
    """The number of rows with votes; none is an error."""
    if not has_votes.any():
        raise DifficultyError("No row has a vote; at least one must.")
    return int(np.count_nonzero(has_votes))


def row_sums(block: Floats) -> Floats:
    """Several times quicker than `sum`. A matrix product is quicker still, but starts threads that fight ours."""
    return np.einsum("...j->...", block)


def check_block(block: Floats, start: int, name: str, *, from_logits: bool | None) -> None:
    """Check the rows of logits or probabilities that begin at row `start`. With `None`, any finite scores pass."""
    if from_logits not in (True, False, None):
        raise DifficultyError(f"from_logits must be True or False, not {from_logits!r}.")
    with np.errstate(over="ignore", invalid="ignore"):
        if from_logits or from_logits is None:
            if np.isfinite(block).all():
                return
        else:
            sums = row_sums(block)
            is_off = ~(np.abs(sums - 1) <= SUM_TOLERANCE + 1e-6)
            if block.min() >= 0 and not is_off.any():
                return

    def first(is_bad: Any) -> tuple[tuple[int, ...], str]:
        index = tuple(np.argwhere(is_bad)[0])
        return index, f"{name}[{', '.join(map(str, (start + index[0], *index[1:])))}]"

    if not np.isfinite(block).all():
        _, place = first(~np.isfinite(block).all(axis=-1))
        raise DifficultyError(f"{place} holds NaN or infinity; every value must be finite.")
    index, place = first(is_off | (block < 0).any(axis=-1))
    fault = "holds a negative value" if block[index].min() < 0 else f"sums to {sums[index]:.4g}"
    raise DifficultyError(f"{place} {fault}, so it is not a row of probabilities; for logits, pass from_logits=True.")


def check_count(value: Any, name: str, *, low: int = 1, high: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= (high or int(value)):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise DifficultyError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_share(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise DifficultyError(f"{name} must lie strictly between 0 and 1, not {value!r}.")


def check_positive(value: Any, name: str, *, or_zero: bool = False, or_infinite: bool = False) -> None:
    is_number = isinstance(value, Real) and (or_infinite or np.isfinite(float(value)))
    if not (is_number and (value > 0 or (or_zero and value == 0))):
        raise DifficultyError(f"{name} must be a number {'of 0 or more' if or_zero else 'above 0'}, not {value!r}.")


def check_choice(value: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise DifficultyError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
