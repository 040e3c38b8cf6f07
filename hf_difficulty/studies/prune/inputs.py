"""What a study of pruning reads besides its training data: rows to measure on, and an earlier audit."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...audit import Audit
from ...audit.audited import find_audited
from ...data import DataOptions, LabelledData, read_evaluation
from ...data._arrow import take, to_integers
from ...errors import DifficultyError
from ..progress import Reporter
from .options import PruneOptions


def read_held_out(
    train: LabelledData, evaluation: LabelledData, reading: DataOptions, options: PruneOptions, reporter: Reporter
) -> dict[str, LabelledData]:
    """The splits `eval`, `ood`, `ood_2` and so on, each with only the rows that a model could get right."""
    reading = replace(
        reading.for_evaluation(), eval_text=options.ood_text, eval_label=options.ood_label, eval_split=options.ood_split
    )
    splits = {"eval": evaluation}
    for number, source in enumerate(options.ood, 1):
        try:
            _, data = read_evaluation(source, train, reading)
        except DifficultyError as error:
            raise DifficultyError(_with_ood_flags(str(error))) from None
        reporter.note(f"{data.source}: {len(data):,} rows out of domain.")
        for note in data.notes:
            reporter.note(f"  {_with_ood_flags(note)}")
        splits["ood" if number == 1 else f"ood_{number}"] = data
    return {name: _measurable(data, train.class_names, reporter) for name, data in splits.items()}


def _with_ood_flags(message: str) -> str:
    for role in ("text", "label", "split"):
        message = message.replace(f"--eval-{role}", f"--ood-{role}")
    return message


def _measurable(data: LabelledData, class_names: list[str], reporter: Reporter) -> LabelledData:
    kept = data.take((data.labels >= 0) & (data.labels < len(class_names)))
    if len(kept) < 2:
        raise DifficultyError(f"{data.source} has too few rows with a label of the training data; check its labels.")
    if len(kept) < len(data):
        reporter.note(f"Leaving out {len(data) - len(kept):,} rows of {data.source} with no label that is trained.")
    return replace(kept, class_names=class_names, votes=None, judgements=None, rankings=None)


def audited_scores(folder: Path, source: Any, train: LabelledData, evaluation: LabelledData) -> pa.Table:
    """The training rows' scores from an audit that trained on all of them, and on none of the evaluation rows."""
    audit = Audit.open(folder)
    split = next((name for name, figures in audit.summary["splits"].items() if not figures["held_out"]), None)
    if split is None:
        raise DifficultyError(f"The audit in {folder} has no training rows; give --audit one that has, or none.")
    fingerprint = audit.summary["provenance"]["data"].get(split, {}).get("fingerprint")
    if fingerprint is None:
        find_audited(audit, source, split)
    elif fingerprint != train.fingerprint:
        raise DifficultyError(
            f"The audit in {folder} is not of these rows and columns of {train.source}; give --audit one that is."
        )
    scores = audit._table(split)
    rows = to_integers(scores["row"])
    is_leaked = evaluation.fingerprint == train.fingerprint and np.isin(evaluation.rows, rows).any()
    if is_leaked or not np.isin(train.rows, rows).all():
        raise DifficultyError(
            f"The audit in {folder} trained on other rows of {train.source} than this study would; give the --eval, "
            "--seed and --max-rows that made it."
        )
    by_row = np.argsort(rows)
    return take(scores, by_row[np.searchsorted(rows, train.rows, sorter=by_row)])
