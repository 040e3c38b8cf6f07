"""Walks over large arrays in blocks that fit the processor's cache, and the row-wise steps that measures share."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._threads import Result, in_order, thread_count
from ._validation import Bools, Floats, Ints, as_floats, check_block

BLOCK_CELLS = 1 << 16
SHARED_CELLS = 1 << 18  # Threads pass the interpreter's lock back and forth, which only pays over a longer block.
PROBABILITY_FLOOR = 1e-12

# NumPy reduces a short last axis slowly. Up to this many classes, blocks are laid out class by class (Fortran
# order), which makes a row maximum five to twenty times faster and changes no index.
_FEW_CLASSES = 32


def row_slices(shape: tuple[int, ...], cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Cut the first axis into runs of about `cells` values."""
    step = max(1, cells // max(1, math.prod(shape[1:])))
    for start in range(0, shape[0], step):
        yield slice(start, min(start + step, shape[0]))


def read_block(values: Any, rows: slice, name: str) -> Floats:
    block = as_floats(values[rows], name)
    return np.asfortranarray(block) if block.shape[-1] <= _FEW_CLASSES else np.ascontiguousarray(block)


def checked_block(predictions: Any, rows: slice, from_logits: bool | None, name: str = "predictions") -> Floats:
    """Some rows of logits or probabilities. `None` is either."""
    block = read_block(predictions, rows, name)
    check_block(block, rows.start, name, from_logits=from_logits)
    return block


def blocks(predictions: Any, *, from_logits: bool | None, name: str = "predictions") -> Iterator[tuple[slice, Floats]]:
    """Yield checked blocks of logits or probabilities, each with the rows that it holds."""
    for rows in _block_rows(predictions.shape, BLOCK_CELLS):
        yield rows, checked_block(predictions, rows, from_logits, name)


def map_blocks(
    work: Callable[[slice, Floats], Result], predictions: Any, *, from_logits: bool | None, name: str = "predictions"
) -> Iterator[Result]:
    """`work` on each of `blocks`, in threads. Neither the blocks nor their order depend on the number of threads."""

    def task(rows: slice, values: Any) -> Result:
        block = read_block(values, slice(None), name)
        check_block(block, rows.start, name, from_logits=from_logits)
        return work(rows, block)

    parts = list(_block_rows(predictions.shape, SHARED_CELLS))
    # Rows are fetched here, as a lazy array need not be safe in threads.
    return in_order((partial(task, rows, predictions[rows]) for rows in parts), thread_count() if len(parts) > 3 else 1)


def _block_rows(shape: tuple[int, ...], cells: int) -> Iterator[slice]:
    """Each block costs some fixed time in Python, so with many classes it grows to keep about a thousand rows."""
    return row_slices(shape, min(max(cells, 1024 * shape[1]), 16 * BLOCK_CELLS))


def step_blocks(predictions: Any, *, from_logits: bool | None) -> Iterator[tuple[slice, Floats, Bools]]:
    """Like `blocks` for shape (rows, steps, classes), also saying which steps were seen.

    A step that is all NaN was not seen, and is given equal values.
    """
    for rows in row_slices(predictions.shape):
        block = read_block(predictions, rows, "predictions")
        seen = ~np.isnan(block[..., 0])
        if not seen.all():
            seen |= ~np.isnan(block).all(axis=-1)
            block = block.copy(order="K")
            block[~seen] = 1 / block.shape[-1]
        check_block(block, rows.start, "predictions", from_logits=from_logits)
        yield rows, block, seen


def label_index(block: np.ndarray, labels: Ints) -> tuple[Any, ...]:
    """The index of each row's label in a block of two or three axes. Unlabelled rows point at class 0."""
    return np.arange(len(block)), ..., np.maximum(labels, 0)


def at_labels(block: Floats, labels: Ints) -> Floats:
    if block.ndim == 2 and block.flags.f_contiguous:
        return block.T.ravel().take(np.maximum(labels, 0) * len(block) + np.arange(len(block)))
    return block[label_index(block, labels)]


def without_labels(block: np.ndarray, labels: Ints) -> np.ndarray:
    """A copy with minus infinity at each row's label, so that its largest value is the strongest rival's."""
    rivals, rows = block.astype(np.result_type(block, np.float16), order="K"), np.flatnonzero(labels >= 0)
    rivals[rows, ..., labels[rows]] = -np.inf
    return rivals


def top_and_right(block: Floats, labels: Ints) -> tuple[Floats, Bools]:
    """Each row's largest value, and whether it falls on the label. Ties go to the lowest class."""
    labels_by_row = labels if block.ndim == 2 else labels[:, None]
    if block.shape[-1] > _FEW_CLASSES:
        predicted = block.argmax(axis=-1)
        return np.take_along_axis(block, predicted[..., None], axis=-1)[..., 0], predicted == labels_by_row
    top = block.max(axis=-1)
    if np.count_nonzero(block == top[..., None]) > top.size:  # Only ties need the slow argmax.
        return top, block.argmax(axis=-1) == labels_by_row
    return top, (at_labels(block, labels) == top) & (labels_by_row >= 0)


def exponentiate(logits: Floats, top: Floats) -> tuple[Floats, Floats]:
    """Softmax's numerators, in the precision of the logits, and their row sums in float64."""
    weights = logits - top[..., None]
    np.exp(weights, out=weights)
    return weights, weights.sum(axis=-1, dtype=np.float64)


def floored_log(probs: Floats, floor: float = PROBABILITY_FLOOR) -> Floats:
    return np.log(np.maximum(probs, floor, dtype=np.float64))


def label_log_probs(block: Floats, labels: Ints, *, from_logits: bool) -> Floats:
    """The natural logarithm of each label's probability. Logits need no floor."""
    if not from_logits:
        return floored_log(at_labels(block, labels))
    top = block.max(axis=-1)
    return np.subtract(at_labels(block, labels), top, dtype=np.float64) - np.log(exponentiate(block, top)[1])


def ratio(numerator: Any, denominator: Any) -> Floats:
    """Divide, with NaN wherever there is nothing to divide by."""
    return np.true_divide(numerator, np.where(denominator != 0, denominator, np.nan))


def row_hashes(block: np.ndarray, seed: int = 0) -> NDArray[np.uint64]:
    """A well-mixed 64-bit number for each row, which depends only on its values and the seed."""
    bits = np.add(block, 0.0, dtype=np.float64).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    columns = _mix(np.arange(1, block.shape[1] + 1, dtype=np.uint64) + _mix(np.array([seed], dtype=np.uint64)))
    bits += columns
    return _mix(_mix(bits).sum(axis=1))


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014), in place."""
    shifted = np.empty_like(bits)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= np.right_shift(bits, np.uint64(shift), out=shifted)
        bits *= np.uint64(factor)
    bits ^= np.right_shift(bits, np.uint64(31), out=shifted)
    return bits
