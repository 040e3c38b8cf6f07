"""Choices of the training rows, each trained with every seed, and how their accuracies compare."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._outcomes import difference
from ..data import LabelledData
from ..measures import estimate_over_runs
from ..models import TrainOptions
from ..recording import Recording
from .repeats import Figures, run_name, seeds_from
from .runs import Runs

ALL = "all"


@dataclass(frozen=True, eq=False)
class Trial:
    """One choice of rows, trained with each seed. `is_right` has, for each held-out split, shape `(rows, seeds)`."""

    n_rows: int
    n_steps: int
    is_right: dict[str, NDArray[np.bool_]]


class Trials:
    """With `repeats_rows`, the rows of a choice are repeated until it gets as many steps as all rows do."""

    def __init__(
        self,
        runs: Runs,
        train: LabelledData,
        held_out: dict[str, LabelledData],
        training: TrainOptions,
        n_seeds: int,
        *,
        repeats_rows: bool,
    ) -> None:
        self.runs, self._train, self._held_out, self._repeats_rows = runs, train, held_out, repeats_rows
        self.seeds = seeds_from(training.seed, n_seeds)
        self.epochs = training.epochs_for(len(train), len(train.class_names))
        self._training = replace(training, epochs=self.epochs)

    @property
    def first(self) -> Recording:
        """The run on all rows with the first seed."""
        return self._run(ALL, np.arange(len(self._train)), self.seeds[0])

    def trial(self, name: str, rows: NDArray[np.int64] | Callable[[int], NDArray[np.int64]]) -> Trial:
        """Train on `rows` with each seed. A function gets the seed, and gives as many rows each time."""
        chosen = [rows(seed) if callable(rows) else rows for seed in self.seeds]
        recordings = [self._run(name, own, seed) for own, seed in zip(chosen, self.seeds, strict=True)]
        is_right = {
            split: np.stack(
                [run.logits(split)[:, -1].argmax(axis=1) == run.labels(split) for run in recordings], axis=1
            )
            for split in self._held_out
        }
        rows_in_an_epoch = len(self._train if self._repeats_rows else chosen[0])
        return Trial(len(chosen[0]), self.epochs * math.ceil(rows_in_an_epoch / self._training.batch_size), is_right)

    def _run(self, name: str, rows: NDArray[np.int64], seed: int) -> Recording:
        title = f"{name}, seed {seed}"
        if self._repeats_rows and len(rows) < len(self._train):
            title += f", repeating its {len(rows):,} rows for as many steps as all rows get"
            rows = np.sort(np.resize(np.random.default_rng(seed).permutation(rows), len(self._train)))
        # Only the run that may be audited needs a last pass over its training rows.
        settings: dict[str, Any] = {} if (name, seed) == (ALL, self.seeds[0]) else {"layers": "off"}
        training = replace(self._training, seed=seed)
        return self.runs.record(
            run_name(name, seed), title, self._train.take(rows), self._held_out, training, **settings
        )


def trial_figures(trial: Trial, **baselines: Trial) -> Figures:
    """`baselines` name the comparisons, as in `against_all=everything`."""
    splits = {}
    for split, is_right in trial.is_right.items():
        accuracy = estimate_over_runs(is_right)
        splits[split] = {
            "accuracy": accuracy.value,
            "interval": np.clip(accuracy.interval, 0, 1),
            "by_seed": is_right.mean(axis=0),
            **{
                name: difference(estimate_over_runs(is_right, other.is_right[split]), bound=1)
                for name, other in baselines.items()
            },
        }
    return {"rows": trial.n_rows, "steps": trial.n_steps, "splits": splits}
