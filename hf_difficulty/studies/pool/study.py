"""From a dataset, or from recordings, to the thirteen indicators of each row and their correlations."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..._files import plain
from ..._flags import group_options, several
from ..._progress import Reporter
from ...data import DataOptions, LabelledData, read_splits
from ...errors import DifficultyError
from ...measures import INDICATORS
from ...pipeline import read_for_training, require_classification
from ..results import ScoredResult, save_scores, save_study, study_folder
from .figures import by_pair, measure
from .findings import findings
from .members import Pool
from .options import PoolOptions
from .recorded import open_pool
from .trained import train_pool

NAME = "pool"


class PoolStudy(ScoredResult):
    """What `measure_pool` found."""

    def __repr__(self) -> str:
        return f"PoolStudy({len(self._summary['runs'])} runs, {len(self._scores['eval']):,} held-out rows)"


def measure_pool(
    dataset: Any = None,
    eval_dataset: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> PoolStudy:
    """Score held-out rows with several models or seeds: the `pool` command, from Python.

    Args:
        dataset: A `Dataset`, a `DatasetDict`, a `DataFrame`, a file, a folder or a Hub id. With `recording=` it is
            optional, and gives the recorded rows their texts and votes.
        eval_dataset: The rows to score. By default the dataset's own validation split, or else a stratified tenth of
            its rows.
        out: Where to write the report and keep the finished runs. Without it nothing stays on disk.
        quiet: Print no notes and no progress.
        **options: The command's flags, as `model=["bert-base-uncased", "roberta-base"]`, `seeds=2` or `folds=5`.
            `recording=` takes folders or `Recording` objects.

    Returns:
        An object with `summary` (a dict) and `scores(split)` (each row's indicators).
    """
    options["recording"] = [getattr(run, "folder", run) for run in several(options.get("recording"))]
    reading, wanted = group_options(options, (DataOptions, PoolOptions))
    reporter = Reporter(quiet=quiet)
    with study_folder(out, NAME) as folder:
        if wanted.recording:
            data = _read_recorded_rows(dataset, eval_dataset, reading, reporter)
            return _save(folder, open_pool(wanted.recording, wanted.recorded_split, data))
        if dataset is None:
            raise DifficultyError("Give DATA to train a pool on, or --recording once for each run that you have.")
        splits = read_for_training(dataset, eval_dataset, reading, wanted.seed, reporter)
        if "unlabelled" in splits:
            reporter.note(f"Leaving out {len(splits['unlabelled']):,} rows without a label.")
        return _save(folder, train_pool(splits["train"], splits["eval"], folder / "runs", wanted, reporter))


def _read_recorded_rows(source: Any, eval_source: Any, reading: DataOptions, reporter: Reporter) -> LabelledData | None:
    """Of data with a split for evaluation, that split is what the runs held out."""
    if source is None:
        if eval_source is not None or reading.to_dict():
            raise DifficultyError("Texts and votes are read from DATA; give the file of the recorded rows as DATA.")
        return None
    own, evaluation = read_splits(source, eval_source, replace(reading, max_rows=None))
    require_classification(own)
    data = own if evaluation is None else evaluation
    for note in data.notes:
        reporter.note(note)
    return data


def _save(out: Path, pool: Pool) -> PoolStudy:
    from .pictures import save_pictures

    figures, tables = measure(pool)
    figures = plain(figures)
    save_scores(out, tables)

    scored = figures["splits"]["eval"]["indicators"]
    pairs = {half: by_pair(correlations) for half, correlations in scored["correlations"].items()}
    groups = {group: [name for name in scored["means"] if INDICATORS[name] == group] for group in INDICATORS.values()}
    save_pictures(figures, pairs, tables, out)
    summary = save_study(out, NAME, {"findings": findings(figures), **figures}, pairs=pairs, groups=groups)
    return PoolStudy(summary, tables)
