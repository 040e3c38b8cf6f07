"""Embeddings and predictions that the user brings: a line for each row of the data, and then of the evaluation data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import logit

from .._files import as_path
from .._wording import counted, first_line, listed, without_flags
from ..data import (
    CLASSIFICATION,
    MISSING_NUMBERS,
    MULTI_LABEL,
    PREFERENCE,
    REGRESSION,
    TOKENS,
    DataOptions,
    LabelledData,
    Source,
    as_text,
    is_list,
    label_key,
    match_ids,
    name_key,
    open_source,
    strings,
    take,
    to_integers,
    trimmed,
    whole,
)
from ..errors import DifficultyError
from ..measures import as_array, logits_of_scores, unit_rows, warn
from ..recording import row_chunks, without_non_finite
from ..tasks import find_task, word_offsets

_MOST_DIMENSIONS = 8192
_PREFIXES = ("", "p", "prob", "proba", "probs", "probability", "score", "logit", "logits", "logprob", "class", "label")
_LISTS = ("probs", "probabilities", "predprobs", "logits", "scores", "predictions", "embedding", "embeddings", "vector")
_LABELS = ("prediction", "predicted", "predictedlabel", "pred", "predlabel", "llmlabel", "answer", "label")
_CONFIDENCES = ("confidence", "probability", "prob", "score", "llmconfidence", "conf")
_SUREST = 0.995  # a stated confidence of 1 would make any other label impossible


def read_embeddings(given: Any, splits: Mapping[str, LabelledData]) -> NDArray[np.float16]:
    """Unit vectors for the rows of all splits, end to end."""
    opened, name = _open(given, "--embeddings")
    rows = _positions(opened, name, splits)
    vectors = opened if isinstance(opened, np.ndarray) else _from_lists(opened)
    if vectors is None:
        vectors = _from_columns(
            opened, _number_columns(opened, splits) or _number_columns(opened, splits, are_whole=True)
        )
    if vectors.ndim != 2 or not 2 <= vectors.shape[1] <= _MOST_DIMENSIONS:
        raise DifficultyError(
            f"{name} must hold 2 to {_MOST_DIMENSIONS:,} numbers a row; its shape is {vectors.shape}."
        )
    found = np.empty((len(rows), vectors.shape[1]), np.float16)
    for part in row_chunks(found.shape):
        block = vectors[rows[part]]
        if len(faulty := np.flatnonzero(~np.isfinite(block).all(axis=1))):
            raise DifficultyError(f"Row {rows[part][faulty[0]]} of {name} has a gap or is not finite; embed it again.")
        found[part] = unit_rows(block)
    return found


def read_predictions(given: Any, splits: Mapping[str, LabelledData]) -> tuple[NDArray[np.floating], str]:
    """Logits for the rows of all splits, NaN where there is no prediction; and how they were read, in a sentence."""
    opened, name = _open(given, "--predictions")
    like = next(iter(splits.values()))
    if like.task == TOKENS:
        return _of_words(opened, name, splits)
    rows, classes = _positions(opened, name, splits), like.class_names
    if like.task == REGRESSION:
        return _of_numbers(opened, name, splits)[rows], f"Read {name} as a number for each row."
    order = f"in the order {listed(classes)}; --classes sets another"
    if isinstance(opened, np.ndarray):
        scores = opened
    elif columns := _class_columns(opened, classes):
        scores, order = _from_columns(opened, columns), f"from the columns {listed(columns)}"
    elif (lists := _from_lists(opened)) is not None:
        scores = lists
    elif len(numbers := _number_columns(opened, splits)) == len(classes) and not opened.named(*_CONFIDENCES):
        scores = _from_columns(opened, numbers)
    else:
        scores, order = _from_answers(opened, like)
    scores = np.asarray(scores[rows], np.float64)
    if len(classes) == 2 and scores.size == len(rows) and like.task == CLASSIFICATION:  # of the second class
        is_logit = ((scores < 0) | (scores > 1)).any()
        scores = np.column_stack([0 * scores if is_logit else 1 - scores, scores])
    return _as_logits(scores, name, like, order)


def _of_numbers(opened: Any, name: str, splits: Mapping[str, LabelledData]) -> NDArray[np.floating]:
    if isinstance(opened, Source):
        named = next(filter(None, map(opened.named, (*_LABELS[:-1], "predictions", "score"))), None)
        opened = _from_columns(opened, named or _number_columns(opened, splits))
    if opened.size != len(opened):
        raise DifficultyError(f"{name} needs one number a row; call its column `prediction`.")
    return without_non_finite(np.asarray(opened, np.float32).reshape(-1, 1))


def _of_words(opened: Any, name: str, splits: Mapping[str, LabelledData]) -> tuple[NDArray[np.floating], str]:
    """From a column with a list of scores for each word of each row, or an array with a line for each word."""
    like, n_words = next(iter(splits.values())), np.concatenate([np.diff(word_offsets(x)) for x in splits.values()])
    if isinstance(opened, Source):
        nested = [each for each in opened.columns.values() if is_list(each) and is_list(pc.list_flatten(each))]
        if not nested:
            raise DifficultyError(f"{name} needs a column with a list of scores for each word of each row.")
        rows = take(nested[0], lines := _positions(opened, name, splits))
        if (is_uneven := to_integers(pc.list_value_length(rows)) != n_words).any():
            at = is_uneven.argmax()
            raise DifficultyError(
                f"Row {lines[at]} of {name} needs scores for {counted(n_words[at], 'word')}; mend it."
            )
        opened = _from_lists(Source(name, pa.table({"scores": pc.list_flatten(rows)})))
    elif len(splits) > 1 and len({data.fingerprint for data in splits.values()}) == 1:
        raise DifficultyError(f"{name} cannot be matched to labelled and unlabelled rows; give a column of lists.")
    if opened is None or len(opened) != n_words.sum():
        raise DifficultyError(f"{name} needs a line of scores for each of the {n_words.sum():,} words, in their order.")
    return _as_logits(np.asarray(opened, np.float64), name, like, f"in the order {listed(like.class_names)}")


def _as_logits(scores: NDArray[np.float64], name: str, like: LabelledData, order: str) -> tuple[NDArray[Any], str]:
    classes = like.class_names
    if scores.shape[1:] != (len(classes),):
        raise DifficultyError(
            f"{name} needs a number for each of the {len(classes)} classes, but its shape is {scores.shape}; "
            "name all of the model's classes, in its order, with --classes."
        )
    is_missing = np.isnan(scores).any(axis=1) | np.isposinf(scores).any(axis=1)
    if is_missing.all():
        raise DifficultyError(f"No row of {name} has a prediction among {listed(classes)}; check --classes.")
    if is_missing.any():
        warn(f"{name} has no usable prediction for {counted(int(is_missing.sum()), 'row')}.")
    logits = np.full(scores.shape, np.nan, np.float32)
    if like.task == PREFERENCE:
        logits[~is_missing], kind = scores[~is_missing], "rewards"
    elif like.task != MULTI_LABEL:
        logits[~is_missing], kind = logits_of_scores(scores[~is_missing])
    elif ((known := scores[~is_missing]) >= 0).all() and (known <= 1).all():
        logits[~is_missing], kind = logit(np.clip(known, 1e-7, 1 - 1e-7)), "probabilities"
    else:
        logits[~is_missing], kind = known, "logits"
    return logits, f"Read {name} as {kind}, {order}."


def _open(given: Any, flag: str) -> tuple[Any, str]:
    path = as_path(given)
    if path is None and not hasattr(given, "columns") and not hasattr(given, "column_names"):
        return as_array(given, flag), flag
    if path is not None and not path.is_file():
        raise DifficultyError(f"There is no file {path}; check {flag}.")
    if path is None or path.suffix.lower() != ".npy":
        try:
            source = open_source(given, DataOptions())
        except DifficultyError as error:
            raise DifficultyError(without_flags(str(error))) from error
        return source, source.name
    try:
        return as_array(np.load(path, mmap_mode="r", allow_pickle=False), path.name), path.name
    except (ValueError, EOFError) as error:
        raise DifficultyError(
            f"{path.name} is not an array of numbers ({first_line(error)}); write it with np.save from one of floats."
        ) from error


def _positions(opened: Any, name: str, splits: Mapping[str, LabelledData]) -> NDArray[np.int64]:
    """Each row's line: by its id if both sides have ids that tell all rows apart, or else by its position."""
    parts = list(splits.values())
    ids = [each for data in parts if data.ids is not None for each in data.ids.tolist()]
    column = isinstance(opened, Source) and opened.columns.get(parts[0].options.id or "")
    if column and len(set(ids)) == sum(map(len, parts)):
        lines, _ = match_ids(strings(ids), whole(trimmed(as_text(column))), name)
        if lines.min() < 0:
            raise DifficultyError(f"{name} has no line with the id {ids[lines.argmin()]!r}; add it.")
        return lines
    is_first = [(data.source, data.fingerprint) == (parts[0].source, parts[0].fingerprint) for data in parts]
    is_first = [same and split != "eval" for same, split in zip(is_first, splits, strict=True)]
    sizes = {first: data.source_rows for first, data in zip(is_first, parts, strict=True)}
    if (n_lines := len(opened) if isinstance(opened, Source) or opened.ndim else 0) != sum(sizes.values()):
        sources = " and then ".join(dict.fromkeys(f"the {data.source_rows:,} of {data.source}" for data in parts))
        raise DifficultyError(f"{name} has {counted(n_lines, 'row')}; it needs {sources}, in their order.")
    lines = np.concatenate(
        [data.rows + (0 if first else sizes[True]) for first, data in zip(is_first, parts, strict=True)]
    )
    if column and len(ids) == len(lines) and trimmed(as_text(column)).take(lines).to_pylist() != ids:
        raise DifficultyError(f"The two files share ids, so the lines of {name} must come in their order; sort it so.")
    return lines


def _from_lists(source: Source) -> NDArray[Any] | None:
    found = [name for name, column in source.columns.items() if is_list(column) and _is_number(column.type.value_type)]
    found = [name for name in source.named(*_LISTS) if name in found] or found
    if not found:
        return None
    column = source.columns[found[0]]
    lengths = np.asarray(pc.list_value_length(column).fill_null(0))
    if len(uneven := np.flatnonzero(lengths != lengths.max())):
        raise DifficultyError(
            f"Row {uneven[0]} of {source.name} has fewer numbers in {found[0]!r} than others; mend it."
        )
    return np.asarray(pc.list_flatten(column)).reshape(len(column), -1)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _numbers(column: Any) -> NDArray[np.float64] | None:
    """NaN for an empty cell or a mark such as NA. A spreadsheet may have written 0,9 or 90%."""
    if _is_number(column.type):
        return np.asarray(column.cast(pa.float64(), safe=False))
    try:
        cells = pc.replace_substring(trimmed(as_text(column)), ",", ".")
        bare = pc.utf8_rtrim(cells, "% ")
        is_missing = pc.is_in(pc.utf8_lower(bare), strings(["", *MISSING_NUMBERS]))
        numbers = np.asarray(pc.if_else(is_missing, None, bare).cast(pa.float64()))
    except pa.ArrowException:
        return None
    return np.where(np.asarray(pc.ends_with(cells, "%")), numbers / 100, numbers)


def _number_columns(source: Source, splits: Mapping[str, LabelledData], *, are_whole: bool = False) -> list[str]:
    """Unless they `are_whole`, those with fractions, and so not ids, row numbers or labels."""
    own_id = next(iter(splits.values())).options.id
    found = ((name, _numbers(column)) for name, column in source.columns.items() if name != own_id)
    return [name for name, numbers in found if numbers is not None and (are_whole or np.nan_to_num(numbers % 1).any())]


def _from_columns(source: Source, names: Sequence[str]) -> NDArray[np.float32]:
    table = np.empty((len(source), len(names)), np.float32)
    for place, name in enumerate(names):
        if (numbers := _numbers(source.columns[name])) is None:
            raise DifficultyError(
                f"Column {name!r} of {source.name} holds more than numbers; mend or empty those cells."
            )
        table[:, place] = numbers
    return table


def _class_columns(source: Source, classes: Sequence[str]) -> list[str]:
    """A column for each class, named as it is, or all with one prefix such as `prob_`."""
    exact = {label_key(name.rpartition(".")[2]): name for name in source.columns}
    exact |= {label_key(name): name for name in source.columns}
    loose = {name_key(name): name for name in source.columns}
    tries = [[exact.get(label_key(name), "") for name in classes]]
    tries += [[loose.get(prefix + name_key(name), "") for name in classes] for prefix in _PREFIXES]
    return next((found for found in tries if len(set(found) - {""}) == len(classes)), [])


def _from_answers(source: Source, like: LabelledData) -> tuple[NDArray[np.float64], str]:
    """A predicted label with its confidence. The other classes share what is left."""
    labels = next(filter(None, map(source.named, _LABELS)), None)
    confidences = next(filter(None, map(source.named, _CONFIDENCES)), None)
    if not (labels and confidences and like.task == CLASSIFICATION):
        raise DifficultyError(
            f"{source.name} has the columns {listed(source.columns)}; it needs one for each class, one of lists, "
            "or `prediction` and `confidence`."
        )
    confidence = _from_columns(source, confidences[:1]).astype(np.float64)
    confidence /= 100 if np.nanmedian(confidence) > 1 else 1
    if len(faulty := np.flatnonzero((confidence < 0) | (confidence > 1 + 1e-6))):
        raise DifficultyError(
            f"Row {faulty[0]} of {source.name} has a confidence outside 0 to 1, or 0 to 100; mend it."
        )
    classes = like.class_names
    find = find_task().label_finder(classes, like.spellings, ())
    answers = as_text(source.columns[labels[0]]).dictionary_encode()
    named = [classes.index(name) if (name := find(cell.strip())) else -1 for cell in answers.dictionary.to_pylist()]
    chosen = np.array(named)[np.asarray(answers.indices), None]
    confidence = np.clip(confidence, 1.001 / len(classes), _SUREST)  # so that the answer stays the prediction
    probs = np.where(chosen == np.arange(len(classes)), confidence, (1 - confidence) / (len(classes) - 1))
    return np.where(chosen >= 0, probs, np.nan), f"from {labels[0]!r} and {confidences[0]!r}"
