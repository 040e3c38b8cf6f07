"""Rows that repeat one text: with conflicting labels, or on both sides of training."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..recording import Recording
from .sources import Source


@dataclass(frozen=True)
class Duplicates:
    """For each row of a split: its group of equal texts (-1 if it stands alone), and what is wrong with the group."""

    group: NDArray[np.int64]
    conflict: NDArray[np.bool_]
    leaked: NDArray[np.bool_]


def find_duplicates(recording: Recording, sources: Mapping[str, Source]) -> dict[str, Duplicates]:
    """Compare the texts of all splits, ignoring letter case and white space. Empty texts repeat nothing."""
    keys = {
        split: _keys(source.texts)
        for split, source in sources.items()
        if source.texts is not None and source.provenance.get("task") != "image"
    }
    if not keys:
        return {}
    encoded = pa.concat_arrays(list(keys.values())).dictionary_encode()
    n_texts = len(encoded.dictionary)
    text = encoded.indices.fill_null(n_texts).to_numpy()
    labels = np.concatenate([recording.labels(split) for split in keys])
    held_out = np.concatenate([np.full(len(keys[split]), recording.held_out(split)) for split in keys])

    def count(rows: NDArray[np.bool_] | slice) -> NDArray[np.int64]:
        return np.bincount(text[rows], minlength=n_texts + 1)

    is_repeated = count(slice(None)) > 1
    is_repeated[n_texts] = False
    some_label = np.zeros(n_texts + 1, np.int64)
    some_label[text[labels >= 0]] = labels[labels >= 0]
    group = np.where(is_repeated, np.cumsum(is_repeated) - 1, -1)
    conflict = is_repeated & (count((labels >= 0) & (labels != some_label[text])) > 0)
    leaked = is_repeated & (count(held_out) > 0) & (count(~held_out) > 0)

    by_split = np.split(text, np.cumsum([len(each) for each in keys.values()])[:-1])
    return {
        split: Duplicates(group[own], conflict[own], leaked[own]) for split, own in zip(keys, by_split, strict=True)
    }


def _keys(texts: pa.Table) -> pa.Array:
    space, separator = pa.scalar(" ", pa.large_string()), pa.scalar("\0", pa.large_string())
    columns = [pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null("")) for column in texts.columns]
    columns = [pc.binary_join(pc.utf8_split_whitespace(pc.utf8_lower(column)), space) for column in columns]
    keys = pc.binary_join_element_wise(*columns, separator)
    return pc.if_else(pc.less(pc.binary_length(keys), len(columns)), None, keys).combine_chunks()
