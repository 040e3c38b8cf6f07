"""From the rows of all splits to what frozen features say of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import measures
from .._progress import Reporter
from ..data import CLASSIFICATION, COMPLETION, PREFERENCE, TOKENS, LabelledData, thumbnail
from ..measures import unit_rows
from ..models import TrainOptions, embed, embed_words, fields_of, load_encoder, unreadable_caution, words_of
from ..recording import sized
from ..tasks import find_task
from . import copies, letters
from .answers import preference_logits
from .completions import fit_of_answers, read_answers
from .families import families_of, one_of_each, with_kin_last
from .graph import find_neighbours, similarities, without
from .options import ScanOptions
from .probe import probe_logits, probe_outputs
from .words import row_vectors, word_logits

_NEIGHBOURS, _NEAR, _NEAREST = 30, 10, 5  # those that vote, that say how strange a row is, and that may be its copies
_WIDTH_OF_A_SKETCH = 384
_LARGE_THUMBNAIL, _MOST_LARGE_THUMBNAILS = 160, 10_000
_COMPONENTS = 24
_ROWS_FITTED = 20_000


@dataclass(frozen=True)
class Scan:
    """`arrays` has, for each split, what `RecordedRows.scanned` describes; `about` goes into the provenance."""

    arrays: dict[str, dict[str, NDArray[Any]]]
    about: dict[str, Any]
    cautions: list[str]
    thumbnails: dict[str, pa.Table]
    tokens: dict[str, pa.Table]


def scan_rows(
    splits: Mapping[str, LabelledData],
    options: ScanOptions | TrainOptions,
    reporter: Reporter,
    embeddings: NDArray[np.floating] | None = None,
) -> Scan:
    """The probe learns from the labelled rows of the first split, and every row's neighbours are among those."""
    train, ends = next(iter(splits.values())), np.cumsum([len(data) for data in splits.values()])
    fields = [[each for part in parts for each in part] for parts in zip(*map(fields_of, splits.values()), strict=True)]
    labels = np.pad(train.labels, (0, ends[-1] - len(train)), constant_values=-1)
    has_prompts = train.task in (COMPLETION, PREFERENCE)
    runs = None if train.image_column else letters.count_runs(fields, len(train.class_names))

    parts: list[Any] = [embeddings]
    name, device, caution = "the given embeddings", "cpu", None
    words = [row for data in splits.values() for row in words_of(data)] if train.task == TOKENS else None
    offsets, states = np.cumsum([0, *map(len, words or ())]), None
    if embeddings is None:
        encoder = load_encoder(
            None if train.task == COMPLETION else options.model, train.modality, options.max_length, options.device
        )
        name, device, inputs = encoder.name, encoder.device, [each for field in fields for each in field]
        caution = None if train.image_column else unreadable_caution(encoder, inputs)
        states = None if words is None else embed_words(encoder, words, reporter)
        parts = np.split(
            embed(encoder, inputs, reporter) if states is None else row_vectors(states, offsets), len(fields)
        )
    vectors: Any = parts[0] if len(parts) == 1 else np.hstack(parts)
    if caution and runs is not None:
        vectors = letters.sketch(runs, _WIDTH_OF_A_SKETCH)

    thumbnails = {}
    if train.image_column:
        side = _LARGE_THUMBNAIL if len(labels) <= _MOST_LARGE_THUMBNAILS else _LARGE_THUMBNAIL // 2
        fields = [[{"bytes": thumbnail(image, side)} for image in fields[0]]]
        table = pa.table({"thumbnail": pa.array([image["bytes"] for image in fields[0]], pa.large_binary())})
        thumbnails = _by_split(table, splits)

    neighbours, groups = _neighbours_and_groups(vectors, fields, labels, len(train))
    families = families_of(fields)
    arrays = {
        "neighbours": neighbours[:, :_NEAREST],
        "group": np.where(np.bincount(groups)[groups] > 1, groups, -1),
        "distance": _distances(vectors, with_kin_last(neighbours, families)[:, :_NEAR]),
        "components": _components(vectors),
    }
    about: dict[str, Any] = {"encoder": name, "device": device}
    folds, logits, tokens = measures.deal_folds(groups, labels), None, None
    if has_prompts:
        sides = parts if len(parts) == len(fields) and not caution else []
        prompts, arrays["prompt_group"] = _groups_of_prompts(fields[0], sides[0] if sides else vectors)
        folds = measures.deal_folds(prompts, labels)
        if train.task == PREFERENCE:
            logits = preference_logits(fields, sides, folds)
        else:
            found, tokens, more = read_answers(splits, options, reporter, fit_of_answers(fields, sides, prompts, folds))
            logits, arrays, about = found.pop("logits"), arrays | found, about | more
    elif train.task == CLASSIFICATION and np.count_nonzero(train.class_counts()) > 1:
        logits, about["weights"] = probe_logits(train, fields, parts, runs, neighbours, labels, folds)
    elif words is not None and (labels >= 0).any():
        tags = sized(find_task(TOKENS).labels_of(train), offsets[-1], -1)
        logits, about["weights"] = word_logits(words, states, tags, folds, len(train.class_names))
    elif train.task != CLASSIFICATION and (labels >= 0).any():
        logits = probe_outputs(train, parts, runs, neighbours, folds)
    by_split = {
        split: {key: values[end - len(data) : end] for key, values in arrays.items()}
        for (split, data), end in zip(splits.items(), ends, strict=True)
    }
    if logits is not None:
        for split, own in zip(splits, np.split(logits, ends if words is None else offsets[ends]), strict=False):
            by_split[split]["logits"] = own
    for split, start, end in zip(list(splits)[1:], ends, ends[1:], strict=False):
        first, second = np.arange(len(train)), np.arange(start, end)
        compared = one_of_each(families, first, second), one_of_each(families, second, first)
        by_split[split]["drift"] = _told_apart(vectors, groups, *compared)
    return Scan(by_split, about, [caution] if caution else [], thumbnails, _by_split(tokens, splits))


def _by_split(table: pa.Table | None, splits: Mapping[str, LabelledData]) -> dict[str, pa.Table]:
    ends = np.cumsum([len(data) for data in splits.values()])
    pairs = zip(splits.items(), ends, strict=True) if table is not None else ()
    return {split: table[end - len(data) : end] for (split, data), end in pairs}  # type: ignore[index]


def _groups_of_prompts(prompts: list[str], vectors: NDArray[np.floating]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A number for the rows with one prompt; and one for those whose prompts are near copies."""
    same = copies.group_texts([prompts], np.empty((len(prompts), 0), int))
    firsts, candidates = np.unique(same, return_index=True)[1], np.full((len(prompts), _NEAREST), -1)
    candidates[firsts] = find_neighbours(vectors, firsts, firsts, _NEAREST)
    return same, copies.group_texts([prompts], candidates)


def _neighbours_and_groups(
    vectors: NDArray[np.floating], fields: list[list[Any]], labels: NDArray[np.int64], n_train: int
) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Each row's neighbours among the training rows, less its own near copies; and the groups of those copies."""
    rows = np.arange(len(vectors))
    is_reference = labels >= 0 if (labels >= 0).any() else rows < n_train
    neighbours = find_neighbours(vectors, rows, rows[is_reference], _NEIGHBOURS)
    among_others = np.full((len(rows), _NEAREST), -1, np.int32)
    among_others[~is_reference] = find_neighbours(vectors, rows[~is_reference], rows[~is_reference], _NEAREST)
    candidates = np.hstack([neighbours[:, :_NEAREST], among_others])
    if isinstance(fields[0][0], str):
        groups = copies.group_texts(fields, candidates)
    else:
        groups = copies.group_images(fields[0], candidates, similarities(vectors, candidates))
    return without(neighbours, groups[neighbours] == groups[:, None]), groups


def _distances(vectors: NDArray[np.floating], nearest: NDArray[np.integer]) -> NDArray[np.float32]:
    """The mean cosine distance. A row with only copies around it is not strange, so it gets the usual one."""
    counts = np.count_nonzero(nearest >= 0, axis=1)
    distances = 1 - np.nansum(similarities(vectors, nearest), axis=1) / np.maximum(counts, 1)
    return np.where(counts > 0, distances, np.median(distances[counts > 0]) if counts.any() else 0).astype(np.float32)


def _components(vectors: NDArray[np.floating]) -> NDArray[np.float16]:
    """The leading principal components: enough to tell which rows are alike, without keeping the embeddings."""
    sample = unit_rows(vectors[:: len(vectors) // _ROWS_FITTED + 1])
    centre = sample.mean(axis=0)
    sample -= centre
    axes = np.linalg.eigh(sample.T @ sample)[1][:, : -_COMPONENTS - 1 : -1]
    blocks = (vectors[rows] for rows in measures.row_slices((len(vectors),), _ROWS_FITTED))
    return np.concatenate([((unit_rows(block) - centre) @ axes).astype(np.float16) for block in blocks])


def _told_apart(
    vectors: NDArray[np.floating], groups: NDArray[np.integer], first: NDArray[np.intp], second: NDArray[np.intp]
) -> NDArray[np.float64]:
    """How well a probe tells two sets of rows apart: the area under its ROC curve, and that area's error by chance."""
    first, second = (rows[:: len(rows) // _ROWS_FITTED + 1] for rows in (first, second))
    rows, sides = np.concatenate([first, second]), np.repeat([0, 1], [len(first), len(second)])
    folds = measures.deal_folds(groups[rows], sides, n_folds=5)
    logits = measures.discriminant_logits(unit_rows(vectors[rows]), sides, folds, 2)
    return np.array(measures.area_under_roc(logits[:, 1] - logits[:, 0], sides == 1))
