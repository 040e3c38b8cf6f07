"""What a guided MixUp takes from an earlier recording, and how both of its groups get into every batch."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import Sampler

from ...errors import DifficultyError
from ...measures import as_integers, easy_and_ambiguous, easy_and_hard, training_dynamics
from ...recording import Recording
from ..method import TrainingMethod
from ..snapshotter import TRAIN

EASY, OTHER = 1, -1  # so that only rows of opposite groups have a negative product


@dataclass(frozen=True, eq=False)
class Guide:
    """Each training row's group (0 for neither), its label, and its logits in the last epoch (NaN if unseen)."""

    groups: NDArray[np.int8]
    labels: NDArray[np.int64]
    logits: NDArray[np.float32]


def read_guide(method: TrainingMethod, n_rows: int, own_folder: Path) -> Guide:
    assert method.guide is not None
    recording = method.guide if isinstance(method.guide, Recording) else Recording.open(method.guide)
    recording._require_classification("a guide")
    if recording.folder.resolve() == own_folder.resolve():
        raise DifficultyError("This run's recording would take the place of its guide; give it another output_dir.")
    logits, labels = recording.logits(TRAIN), np.array(recording.labels(TRAIN))
    if len(labels) != n_rows:
        raise DifficultyError(
            f"The guide has {len(labels):,} training rows, but this run {n_rows:,}; record it on the same rows."
        )
    if method.name == "cartography-mixup" and logits.shape[1] < 2:
        raise DifficultyError("Ambiguous rows are those that vary between epochs; record the guide for two or more.")
    excluded = as_integers(method.exclude, "exclude")
    if ((excluded < 0) | (excluded >= n_rows)).any():
        raise DifficultyError(f"exclude must hold positions of training rows, from 0 to {n_rows - 1}.")

    dynamics = training_dynamics(logits, labels, from_logits=True)
    easy, other = easy_and_hard(dynamics.aum) if method.name == "aum-mixup" else easy_and_ambiguous(dynamics)
    groups = np.zeros(n_rows, np.int8)
    groups[easy], groups[other] = EASY, OTHER
    groups[excluded] = 0
    if not (EASY in groups and OTHER in groups):
        raise DifficultyError(
            f"The guide leaves {method.name} without two groups of rows; train it for longer, or exclude fewer rows."
        )
    return Guide(groups, labels, np.array(logits[:, -1], np.float32))


class AlternatingSampler(Sampler):
    """Easy rows and the others in turn, each in the order of the Trainer's own sampler. The smaller group repeats.

    Args:
        seed: Gives a number for the present epoch, on which all processes, and a resumed run, agree.
    """

    def __init__(self, sampler: Iterable[int], groups: NDArray[np.int8], seed: Callable[[], int]) -> None:
        self._sampler = sampler
        self._groups = groups
        self._seed = seed
        self._n_pairs = max(np.count_nonzero(groups == group) for group in (EASY, OTHER))

    def __len__(self) -> int:
        return 2 * int(self._n_pairs)

    def __iter__(self) -> Iterator[int]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed())
            order = np.fromiter(self._sampler, np.int64)
        sides = [np.resize(order[self._groups[order] == group], self._n_pairs) for group in (EASY, OTHER)]
        return iter(np.stack(sides, axis=1).ravel().tolist())
