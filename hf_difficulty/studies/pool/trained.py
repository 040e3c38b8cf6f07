"""A pool whose runs are trained here, each kept on disk once it is finished."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...audit.sources import source_of
from ...data import LabelledData
from ...errors import DifficultyError
from ...recording import Recording
from ..options import TrainOptions
from ..progress import Reporter
from ..repeats import run_name, short_name
from ..runs import recorded_run, stratified_folds
from .members import Member, Placed, Pool, Rows, group_by_depth, joined, member_of
from .options import PoolOptions


def train_pool(
    train: LabelledData, evaluation: LabelledData, folder: Path, options: PoolOptions, reporter: Reporter
) -> Pool:
    if options.folds and options.folds > len(train):
        raise DifficultyError(f"--folds is {options.folds}, but there are only {len(train):,} training rows.")
    runs = _Runs(evaluation, folder, len(options.members()) * (options.folds or 1), reporter)
    splits = {}
    if options.folds:
        splits["train"] = _cross_fit(train, options.members(), options.folds, runs)
    else:
        for training in options.members():
            runs.add(train, {}, training)
    scored = Rows(source_of(evaluation), evaluation.labels, runs.members)
    return Pool(train.class_names, {"eval": scored, **splits}, runs.recordings)


class _Runs:
    """The runs so far. All of them score the evaluation rows."""

    def __init__(self, evaluation: LabelledData, folder: Path, n_planned: int, reporter: Reporter) -> None:
        self._evaluation, self._folder, self._n_planned, self._reporter = evaluation, folder, n_planned, reporter
        self.recordings: list[Recording] = []
        self.members: list[Member] = []

    def add(
        self, train: LabelledData, others: dict[str, LabelledData], options: TrainOptions, suffix: str = "", **more: Any
    ) -> Recording:
        name = run_name(short_name(options.model or "default"), options.seed) + suffix
        while name in {member.name for member in self.members}:  # two models' folders may share a name
            name += "_"
        self._reporter.note(f"Run {len(self.members) + 1} of {self._n_planned}: {name}.")
        held_out = {"eval": self._evaluation, **others}
        recording = recorded_run(train, held_out, self._folder / name, options, self._reporter, **more)
        self.recordings.append(recording)
        self.members.append(member_of(name, recording, "eval"))
        return recording


def _cross_fit(train: LabelledData, members: list[TrainOptions], n_folds: int, runs: _Runs) -> Rows:
    """Each member holds out every fold in turn, so that it has a view of every training row from outside."""
    n_trained_on = len(train) - len(train) // n_folds
    placed: list[Placed] = []
    cross_fitted = []
    for options in members:
        # Folds differ in size by a row, which must not change the number of epochs.
        options = replace(options, epochs=options.epochs_for(n_trained_on, len(train.class_names)))
        folds, parts = stratified_folds(train.labels, n_folds, options.seed), []
        for fold in range(n_folds):
            rest, own = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            suffix = f"-fold-{fold + 1}"
            recording = runs.add(train.take(rest), {"fold": train.take(own)}, options, suffix, prediction_depth=True)
            placed.append((recording, {"train": rest, "fold": own}))
            parts.append(member_of(runs.members[-1].name, recording, "fold"))
        cross_fitted.append(joined(parts, folds))
    depth = group_by_depth(placed, len(train))
    return Rows(source_of(train), train.labels, cross_fitted if len(cross_fitted) > 1 else (), depth)
