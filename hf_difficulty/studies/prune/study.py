"""From a dataset to the accuracy that each of its subsets gives."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._files import plain
from ..._flags import group_options
from ..._progress import Reporter
from ...data import DataOptions, LabelledData, as_dataset
from ...errors import DifficultyError
from ...models import TrainOptions
from ...pipeline import Audit, read_for_training
from ..held_out import describe_splits, read_held_out
from ..repeats import Figures
from ..results import StudyResult, save_study, study_folder
from ..runs import Runs
from ..trials import ALL, Trials
from .figures import measure
from .findings import findings
from .inputs import audited_scores
from .options import PruneOptions
from .subsets import Recipe, Subset, choose, parse

if TYPE_CHECKING:
    from datasets import Dataset

NAME = "prune"


class PruneStudy(StudyResult):
    """What `compare_subsets` found."""

    def __init__(self, summary: dict[str, Any], subsets: pa.Table) -> None:
        super().__init__(summary)
        self._subsets = subsets

    def __repr__(self) -> str:
        trials = {ALL: self._summary[ALL], **self._summary["subsets"]}
        accuracies = ", ".join(f"{name}: {trial['splits']['eval']['accuracy']:.1%}" for name, trial in trials.items())
        return f"PruneStudy({accuracies})"

    def subsets(self) -> "Dataset":
        """The training rows: each one's `row` in the source, and a column for each subset that says if it is in."""
        return as_dataset(self._subsets)


def compare_subsets(
    dataset: Any,
    eval_dataset: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    audit: str | PathLike[str] | None = None,
    quiet: bool = False,
    **options: Any,
) -> PruneStudy:
    """Train on chosen subsets, on random ones and on all rows, to see if a cut helps: the `prune` command, from Python.

    Args:
        dataset: A `Dataset`, a `DatasetDict`, a `DataFrame`, a file, a folder or a Hub id.
        eval_dataset: The rows to measure on. By default the dataset's own validation split, or else a stratified
            tenth of its rows.
        out: Where to write the report and keep the finished runs. Without it nothing stays on disk.
        audit: The folder of an audit of the same data, whose scores then choose the rows.
        quiet: Print no notes and no progress.
        **options: The command's flags, as `subset=["ambiguous", "without:mislabelled"]`, `fraction=[0.25, 0.5]` or
            `ood=other_dataset`.

    Returns:
        An object with `summary` (a dict) and `subsets()` (which rows each subset holds).
    """
    reading, training, wanted = group_options(options, (DataOptions, TrainOptions, PruneOptions))
    reporter = Reporter(quiet=quiet)
    with study_folder(out, NAME) as folder:
        recipes = [parse(name) for name in wanted.subset]
        splits = read_for_training(dataset, eval_dataset, reading, training.seed, reporter)
        train = splits["train"]
        held_out = read_held_out(train, splits["eval"], reading, wanted, reporter)
        trainings = Trials(
            Runs(folder / "runs", reporter),
            train,
            held_out,
            training,
            wanted.seeds,
            repeats_rows=wanted.budget == "steps",
        )
        if audit is None:
            _check_epochs(recipes, trainings.epochs)
            scores = Audit.from_recording(trainings.first, {"train": train})._table("train")
        else:
            scores = audited_scores(Path(audit).expanduser(), dataset, train, held_out["eval"])

        chosen = choose(recipes, scores, wanted.fraction, balanced=wanted.balanced, seed=training.seed)
        subsets, skipped = _worth_training(chosen, train)
        for sentence in skipped:
            reporter.note(sentence)
        trials = measure(subsets, scores, train, trainings)
        figures = {
            "model": trainings.first.metadata["model"],
            "training": trainings.first.metadata["training"],
            "epochs": trainings.epochs,
            "seeds": trainings.seeds,
            "budget": wanted.budget,
            "balanced": wanted.balanced,
            "scores_from": "first run" if audit is None else "audit",
            "data": {name: data.provenance() for name, data in {"train": train, **held_out}.items()},
            "splits": describe_splits(held_out),
            "skipped": skipped,
        }
        return _save(folder, plain(figures | trials), _membership(subsets, train))


def _check_epochs(recipes: list[Recipe], epochs: int) -> None:
    if epochs < 2 and any(ranking.score == "variability" for recipe in recipes for ranking in recipe.rankings):
        raise DifficultyError("Ambiguous rows are those that vary between epochs; give --epochs 2 or more.")


def _worth_training(chosen: Iterable[Subset], train: LabelledData) -> tuple[list[Subset], list[str]]:
    """The subsets to train on, and a sentence on each of the others."""
    subsets, skipped = [], []
    for subset in chosen:
        if len(subset.rows) == len(train):
            skipped.append(f"{subset.name} keeps every row, so it was not trained.")
        elif len(np.unique(train.labels[subset.rows])) < 2:
            skipped.append(f"{subset.name} holds fewer than two classes, so it was not trained; try --balanced.")
        else:
            subsets.append(subset)
    if not subsets:
        raise DifficultyError(f"{' '.join(skipped)} That leaves nothing to compare; give another --subset.")
    return subsets, skipped


def _membership(subsets: list[Subset], train: LabelledData) -> pa.Table:
    ids = {} if train.ids is None else {"id": train.ids.tolist()}
    is_in = {subset.name: np.isin(np.arange(len(train)), subset.rows) for subset in subsets}
    return pa.table({"row": train.rows, **ids, **is_in})


def _save(out: Path, figures: Figures, membership: pa.Table) -> PruneStudy:
    from .pictures import save_pictures

    pq.write_table(membership, out / "subsets.parquet")
    save_pictures(figures, out)
    return PruneStudy(save_study(out, NAME, {"findings": findings(figures), **figures}), membership)
