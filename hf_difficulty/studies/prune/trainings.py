"""Training on some of the rows, on the same budget as on all of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...audit import Audit
from ...data import LabelledData
from ...errors import DifficultyError
from ...recording import Recording
from ..options import TrainOptions
from ..progress import Reporter
from ..repeats import run_name, seeds_from
from ..runs import recorded_run
from .options import PruneOptions

ALL = "all"


@dataclass(frozen=True, eq=False)
class Trial:
    """One choice of rows, trained with each seed. `is_right` has, for each held-out split, shape `(rows, seeds)`."""

    n_rows: int
    n_steps: int
    is_right: dict[str, NDArray[np.bool_]]


class Trainings:
    """All of a study's runs. Each is kept on disk once it is finished, and each choice of rows is trained once."""

    def __init__(
        self,
        train: LabelledData,
        held_out: dict[str, LabelledData],
        folder: Path,
        training: TrainOptions,
        options: PruneOptions,
        reporter: Reporter,
    ) -> None:
        self._train, self._held_out, self._folder, self._reporter = train, held_out, folder, reporter
        self._repeats_rows = options.budget == "steps"
        self._recordings: dict[str, Recording] = {}
        self.seeds = seeds_from(training.seed, options.seeds)
        self.epochs = training.epochs_for(len(train), len(train.class_names))
        self._training = replace(training, epochs=self.epochs)
        self.n_planned: int | None = None

    @property
    def first(self) -> Recording:
        """The run on all rows with the first seed."""
        return self._run(ALL, np.arange(len(self._train)), self.seeds[0])

    def audit(self) -> Audit:
        return Audit.from_recording(self.first, {"train": self._train})

    def trial(self, name: str, rows: NDArray[np.int64] | Callable[[int], NDArray[np.int64]]) -> Trial:
        """Train on `rows` with each seed. A function gets the seed, and gives as many rows each time."""
        chosen = [rows(seed) if callable(rows) else rows for seed in self.seeds]
        recordings = [self._run(name, own, seed) for own, seed in zip(chosen, self.seeds, strict=True)]
        n_rows = len(chosen[0])
        rows_in_an_epoch = len(self._train) if self._repeats_rows else n_rows
        return Trial(
            n_rows,
            self.epochs * math.ceil(rows_in_an_epoch / self._training.batch_size),
            {split: np.stack([_is_right(run, split) for run in recordings], axis=1) for split in self._held_out},
        )

    def _run(self, name: str, rows: NDArray[np.int64], seed: int) -> Recording:
        folder = run_name(name, seed)
        if folder not in self._recordings:
            total = f" of {self.n_planned}" if self.n_planned else ""
            self._reporter.note(f"Run {len(self._recordings) + 1}{total}: {name}, seed {seed}.")
            if self._repeats_rows and len(rows) < len(self._train):
                self._reporter.note(f"Repeating its {len(rows):,} rows, for as many steps as all rows get.")
                rows = np.sort(np.resize(np.random.default_rng(seed).permutation(rows), len(self._train)))
            # Only the run that may be audited needs a last pass over its training rows.
            settings: dict[str, Any] = {} if (name, seed) == (ALL, self.seeds[0]) else {"layers": "off"}
            self._recordings[folder] = recorded_run(
                self._train.take(rows),
                self._held_out,
                self._folder / folder,
                replace(self._training, seed=seed),
                self._reporter,
                **settings,
            )
        return self._recordings[folder]


def _is_right(recording: Recording, split: str) -> NDArray[np.bool_]:
    logits = np.asarray(recording.logits(split)[:, -1])
    if not np.isfinite(logits).all():
        raise DifficultyError(f"The run {recording.folder.parent.name} diverged; lower --learning-rate.")
    return logits.argmax(axis=1) == recording.labels(split)
