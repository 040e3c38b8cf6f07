"""The one loop of runs that every study goes through."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._progress import Reporter
from ..data import LabelledData
from ..errors import DifficultyError
from ..measures import deal_folds
from ..models import TrainOptions
from ..pipeline import recorded_run
from ..recording import Recording


class Runs:
    """A study's trainings: each is numbered as it starts, checked as it ends, and kept on disk for the next call."""

    def __init__(self, folder: Path, reporter: Reporter, n_planned: int | None = None) -> None:
        self.folder, self.reporter, self.n_planned = folder, reporter, n_planned
        self.finished: dict[str, Recording] = {}

    def record(
        self,
        name: str,
        title: str,
        train: LabelledData,
        held_out: Mapping[str, LabelledData],
        options: TrainOptions,
        **settings: Any,
    ) -> Recording:
        """The run in the subfolder `name`. `title` is what the user hears, and `settings` go to `fine_tune`."""
        if name not in self.finished:
            self.reporter.note(
                f"Run {len(self.finished) + 1}{f' of {self.n_planned}' if self.n_planned else ''}: {title}."
            )
            recording = recorded_run(train, held_out, self.folder / name, options, self.reporter, **settings)
            if not all(recording.seen(split).all() for split in held_out):
                raise DifficultyError(f"The run {name} diverged: its output is not finite. Lower --learning-rate.")
            self.finished[name] = recording
        return self.finished[name]


def stratified_folds(labels: NDArray[np.int64], n_folds: int, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Every class is dealt out evenly."""
    return np.asarray(deal_folds(np.random.default_rng(seed).permutation(len(labels)), labels, n_folds), np.int64)
