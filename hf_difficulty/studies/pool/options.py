"""Which runs make the pool. This module imports nothing heavy, so `--help` can read it."""

from dataclasses import dataclass, field, fields
from typing import Any

from ...errors import DifficultyError
from ..options import TrainOptions
from ..repeats import seeds_from, several

_SEEDS_OF_ONE_MODEL = 3


def _flag(default: Any, metavar: str, help: str) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class PoolOptions(TrainOptions):
    """The training options with any number of models, or else the recordings to take in their place."""

    model: tuple[str, ...] = _flag((), "NAME", "Hub id or folder; repeat it for several. Default: as in audit.")  # type: ignore[assignment]
    seeds: int | None = _flag(None, "N", "Train each model with this many seeds. Default: 3 for one model, else 1.")
    folds: int | None = _flag(None, "N", "Repeat each run on this many folds, to score the training rows too.")
    recording: tuple[str, ...] = _flag((), "DIR", "Train nothing, and take this recording or audit; repeat it.")
    recorded_split: str | None = _flag(None, "NAME", "The split to score. Default: eval, or the first held-out one.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("model", "recording"):
            object.__setattr__(self, name, tuple(dict.fromkeys(several(getattr(self, name)))))
        for name, lowest in (("seeds", 1), ("folds", 2)):
            if (value := getattr(self, name)) is not None and value < lowest:
                raise DifficultyError(f"--{name} is {value}, but it must be at least {lowest}.")
        if self.recording:
            for name in ("model", "seeds", "folds", "epochs", "learning_rate"):
                if getattr(self, name):
                    raise DifficultyError(f"With --recording nothing is trained; leave out --{name.replace('_', '-')}.")
        elif self.recorded_split:
            raise DifficultyError("--recorded-split names a split of the recordings; give --recording too.")
        elif len(self.members()) * (self.folds or 1) < 2:
            raise DifficultyError("A pool needs two runs or more; raise --seeds, or give another --model.")

    def members(self) -> list[TrainOptions]:
        """The settings of each model with each seed."""
        shared = {option.name: getattr(self, option.name) for option in fields(TrainOptions)}
        del shared["model"], shared["seed"]
        seeds = seeds_from(self.seed, self.seeds or (1 if len(self.model) > 1 else _SEEDS_OF_ONE_MODEL))
        models: tuple[str | None, ...] = self.model or (None,)
        return [TrainOptions(model=model, seed=seed, **shared) for model in models for seed in seeds]
