"""Which runs make the pool. This module imports nothing heavy, so `--help` can read it."""

from dataclasses import dataclass, fields

from ..._flags import check_at_least, flag, spelled
from ...errors import DifficultyError
from ...models import TrainOptions
from ..repeats import seeds_from

_SEEDS_OF_ONE_MODEL = 3


@dataclass(frozen=True, kw_only=True)
class PoolOptions(TrainOptions):
    """The training options with any number of models, or else the recordings to take in their place."""

    model: tuple[str, ...] = flag((), "NAME", "Hub id or folder; repeat it for several. Default: as in audit.")  # type: ignore[assignment]
    seeds: int | None = flag(None, "N", "Train each model with this many seeds. Default: 3 for one model, else 1.")
    folds: int | None = flag(None, "N", "Repeat each run on this many folds, to score the training rows too.")
    recording: tuple[str, ...] = flag((), "DIR", "Train nothing, and take this recording or audit; repeat it.")
    recorded_split: str | None = flag(None, "NAME", "The split to score. Default: eval, or the first held-out one.")

    _drops_repeats = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least(1, seeds=self.seeds)
        check_at_least(2, folds=self.folds)
        if self.recording:
            for name in ("model", "seeds", "folds", "epochs", "learning_rate"):
                if getattr(self, name):
                    raise DifficultyError(f"With --recording nothing is trained; leave out {spelled(name)}.")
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
