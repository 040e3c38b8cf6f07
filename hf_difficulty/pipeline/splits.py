"""The splits of an audit, read from the user's data and announced."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._progress import Reporter
from ..data import (
    CLASSIFICATION,
    COMPLETION,
    MULTI_LABEL,
    PREFERENCE,
    REGRESSION,
    TOKENS,
    DataOptions,
    LabelledData,
    distinct,
    hold_out,
    label_from_votes,
    read_splits,
)
from ..errors import DifficultyError
from ..review import held_out_before

_FEWEST_PROMPTS = 10


def read_for_training(
    source: Any,
    eval_source: Any,
    reading: DataOptions,
    seed: int,
    reporter: Reporter,
    previous: Path | None = None,
    *,
    any_task: bool = False,
) -> dict[str, LabelledData]:
    """The splits `train`, all labelled, and `eval`. Unlabelled rows join a held-out share, or else are `unlabelled`.

    Evaluation data without any label can measure nothing, so it is `unlabelled`, and a share is held out as well.
    That share keeps the rows that the audit in `previous` held out.
    """
    data, evaluation = read_splits(source, eval_source, reading, seed=seed)
    if not any_task:
        require_classification(data)
    announce(data, evaluation, reporter)
    if evaluation is not None and evaluation.class_counts().any():
        return name_splits(data, evaluation)
    before = held_out_before(previous, data, seed)
    train, held_out = hold_out(data, seed=seed, before=_by_prompt(data, seed) if before is None else before)
    reporter.note(f"Holding out {len(held_out):,} rows; they are scored too.")
    return {"train": train, "eval": held_out} | ({} if evaluation is None else {"unlabelled": evaluation})


def _by_prompt(data: LabelledData, seed: int) -> NDArray[np.integer] | None:
    """The rows of one prompt are held out together, or the model would have met the prompts that it is tested on."""
    if data.task not in (COMPLETION, PREFERENCE):
        return None
    prompts, rows = distinct(data.inputs["prompt"])
    if len(prompts) < _FEWEST_PROMPTS:
        return None
    return (np.random.default_rng(seed).permutation(len(prompts)) < round(len(prompts) / 10))[rows].astype(np.int8)


def require_classification(data: LabelledData) -> None:
    if data.task != CLASSIFICATION:
        raise DifficultyError(
            f"{data.source} is {data.task} data, and this study needs one class a row; use `scan` or `audit`."
        )


def name_splits(data: LabelledData, evaluation: LabelledData | None) -> dict[str, LabelledData]:
    """Rows without a label are `unlabelled`. A split has one source, so if the evaluation data takes that name,
    those of `data` stay where they are."""
    is_labelled = data.labels >= 0
    if evaluation is not None and not evaluation.class_counts().any():
        return {"train": data, "unlabelled": evaluation}
    others = {} if evaluation is None else {"eval": evaluation}
    if np.all(is_labelled) or not np.any(is_labelled):
        return {"train" if np.any(is_labelled) else "unlabelled": data} | others
    return {"train": data.take(is_labelled), **others, "unlabelled": data.take(~is_labelled)}


def announce(data: LabelledData, evaluation: LabelledData | None, reporter: Reporter) -> None:
    for each in filter(None, (data, evaluation)):
        columns = ", ".join([*each.text_columns, *each.choice_columns]) or each.image_column
        label = each.label_column or label_from_votes(each.task)
        what = {MULTI_LABEL: "any of {} classes", REGRESSION: "numbers", TOKENS: "{} tags"}.get(each.task, "{} classes")
        classes = f"{what.format(len(each.class_names))} from {label}" if each.class_counts().any() else "no labels"
        if each.task in (COMPLETION, PREFERENCE):
            columns, classes = ", ".join(each.options.text) or label, f"answers from {label}"
        reporter.note(f"{each.source}: {len(each):,} rows; input from {columns}; {classes}.")
        for note in each.notes:
            reporter.note(f"  {note}")
