"""From a dataset to the usable information in each view of it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ..._flags import group_options
from ...data import DataOptions
from ...errors import DifficultyError
from ..audit import read_for_training
from ..options import TrainOptions
from ..progress import Reporter
from ..runs import check_study_folder, study_folder
from .earlier import read_earlier
from .joining import check_audit, join_audit
from .measuring import Study
from .options import InformationOptions
from .output import NAME, InformationStudy, save_results
from .rows import Rows


def measure_information(
    dataset: Any,
    eval_dataset: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    audit: str | PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> InformationStudy:
    """Train a model on each view of the input, to find shortcuts: the `information` command, from Python.

    Args:
        dataset: A `Dataset`, a `DatasetDict`, a `DataFrame`, a file, a folder or a Hub id.
        eval_dataset: The rows to measure on. By default the dataset's own validation split, or else a stratified
            tenth of its rows.
        out: Where to write the report and keep the finished models. Without it nothing stays on disk.
        audit: The folder of an audit of the same data, whose card and explorer then show the results.
        quiet: Print no notes and no progress.
        **options: The command's flags, as `view=["only:hypothesis", "shuffled"]` or `folds=5`. A view may also be a
            function, which gets a dict of a row's input columns and returns one text, or one for each column.

    Returns:
        An object with `summary` (a dict), `scores(split)` (each row's PVI) and `passed` (whether all tests did).
    """
    reading, training, wanted = group_options(options, (DataOptions, TrainOptions, InformationOptions))
    audit_folder, reporter = None if audit is None else Path(audit).expanduser(), Reporter(quiet=quiet)
    with study_folder(out) as folder:
        return run_information(dataset, eval_dataset, folder, audit_folder, reading, training, wanted, reporter)


def run_information(
    source: Any,
    eval_source: Any,
    out: Path,
    audit: Path | None,
    reading: DataOptions,
    training: TrainOptions,
    options: InformationOptions,
    reporter: Reporter,
) -> InformationStudy:
    check_study_folder(out, NAME)
    earlier = [read_earlier(Path(folder).expanduser()) for folder in options.compare_study]
    splits = _read(source, eval_source, reading, training.seed, reporter)
    if audit is not None:
        check_audit(audit, splits["train"].data)
    study = Study(splits["train"], splits["eval"], out / "runs", training, options, reporter)
    results = save_results(out, *study.measure(earlier))
    if audit is not None:
        join_audit(audit, results.summary)
        reporter.note(f"The audit in {audit} now shows these results.")
    return results


def _read(source: Any, eval_source: Any, reading: DataOptions, seed: int, reporter: Reporter) -> Mapping[str, Rows]:
    splits = read_for_training(source, eval_source, reading, seed, reporter)
    evaluation = splits["eval"].take(splits["eval"].labels >= 0)
    if len(evaluation) < 2:
        raise DifficultyError(f"{evaluation.source} has too few labelled rows to measure on; check --eval-label.")
    if n_skipped := len(splits["eval"]) - len(evaluation) + len(splits.get("unlabelled", ())):
        reporter.note(f"Leaving out {n_skipped:,} rows without a label, which have no PVI.")
    return {
        "train": Rows(splits["train"], source),
        "eval": Rows(evaluation, source if eval_source is None else eval_source),
    }
