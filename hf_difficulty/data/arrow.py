"""Moves between Python, NumPy and Arrow.

`pyarrow.array`, `pyarrow.scalar` and `to_numpy` all import pandas, which takes longer than reading most files does.
So all but `lists_of` and the `_column` functions build on the buffers directly.
"""

import uuid
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from datasets import Dataset

Column: TypeAlias = pa.Array | pa.ChunkedArray


def strings(values: Iterable[str | None]) -> pa.Array:
    """An Arrow array of texts, in which `None` is null."""
    values = list(values)
    encoded = [b"" if value is None else value.encode(errors="replace") for value in values]
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    valid = np.packbits(np.array([value is not None for value in values], bool), bitorder="little")
    buffers = [pa.py_buffer(part) for part in (valid, offsets, b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def integers(values: ArrayLike) -> pa.Array:
    array = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(array), [None, pa.py_buffer(array)])


def take(values: Column | pa.Table, indices: ArrayLike) -> Column | pa.Table:
    return values.take(integers(indices))


def to_integers(values: Column, *, null: int = -1) -> NDArray[np.int64]:
    """A column of whole numbers or booleans as a NumPy array of its own."""
    array = whole(pc.coalesce(values.cast(pa.int64()), integers([null])[0]))
    if not len(array):
        return np.empty(0, np.int64)
    return np.frombuffer(array.buffers()[1], np.int64, len(array), array.offset * 8).copy()


def whole(values: Column) -> pa.Array:
    """The column in one piece."""
    if not isinstance(values, pa.ChunkedArray):
        return values
    if values.num_chunks == 1:
        return values.chunk(0)
    return pa.concat_arrays(values.chunks) if values.num_chunks else pa.nulls(0, values.type)


def is_list(values: Column) -> bool:
    kind = values.type
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def is_scalar(values: Column) -> bool:
    """Whether each cell holds one value that can be written as text."""
    kind = values.type
    return not (pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def as_text(values: Column) -> pa.Array:
    """Any column of single values as text. Null and NaN become the empty text."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), pa.nulls(1, values.type)[0], values)
    texts = values.cast(pa.large_string())
    return whole(pc.coalesce(texts, strings([""])[0]) if texts.null_count else texts)


def text_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """A view of what `as_text` gives: all the bytes, and the offsets into them at which the texts begin and end."""
    _, offsets, content = texts.buffers()
    edges = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return np.frombuffer(content or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def trimmed(texts: pa.Array) -> pa.Array:
    """What `as_text` gives, without spaces at the ends. Most columns have none, and are then not copied."""
    content, edges = text_bytes(texts)
    ends = content.take(np.concatenate([edges, edges - 1]), mode="clip") if len(content) else content
    return texts if ((ends > ord(" ")) & (ends < 128)).all() else pc.utf8_trim_whitespace(texts)


def distinct(values: Column) -> tuple[list[str], NDArray[np.int64]]:
    """A column's distinct cells as text, in order of first appearance, and each row's index into them."""
    encoded = as_text(values).dictionary_encode()
    return encoded.dictionary.to_pylist(), to_integers(encoded.indices)


def number_column(values: NDArray[Any]) -> pa.Array:
    return pa.array(values, mask=np.isnan(values) if values.dtype.kind == "f" else values < 0)


def name_column(indices: NDArray[Any], names: Sequence[str]) -> pa.Array:
    return pa.array(names, pa.string()).take(number_column(indices))


def list_column(values: NDArray[Any]) -> pa.Array:
    return pa.ListArray.from_arrays(
        np.arange(len(values) + 1, dtype=np.int32) * values.shape[1], pa.array(values.ravel())
    )


def as_dataset(table: pa.Table) -> "Dataset":
    from datasets import Dataset

    return Dataset(table, fingerprint=uuid.uuid4().hex)  # or the whole table would be hashed


def lists_of(values: pa.Array, lengths: NDArray[np.integer], is_missing: NDArray[np.bool_] | None = None) -> pa.Array:
    offsets = pa.array(np.append(0, np.cumsum(lengths)), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=None if is_missing is None else pa.array(is_missing))


def sets_column(marks: NDArray[np.bool_], classes: Sequence[str], is_missing: NDArray[np.bool_]) -> pa.Array:
    """Rows of flags as lists of the classes' names."""
    marks = marks & ~is_missing[:, None]
    return lists_of(name_column(marks.nonzero()[1], classes), marks.sum(axis=1), is_missing)
