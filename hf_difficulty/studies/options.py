"""How the commands that train do so. This module imports nothing heavy, so `--help` can read it."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from ..data.options import DataOptions
from ..errors import DifficultyError

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "google/vit-base-patch16-224"


def _option(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """Settings of one fine-tune. Those left at `None` follow from the model and the data."""

    model: str | None = _option(None, f"Hub id or folder. Default: {TEXT_MODEL}, or {IMAGE_MODEL} for images.")
    epochs: int | None = _option(None, "Default: 3, and up to 20 for few rows or many classes.")
    learning_rate: float | None = _option(None, "Peak learning rate. Default: set by the model's size.")
    batch_size: int = _option(32, "Rows in one step.")
    max_length: int = _option(256, "Longer inputs are cut to this many tokens, and counted.")
    seed: int = _option(0, "Seeds sampling, the held-out share and training.")
    keep_checkpoints: bool = _option(False, "Also save the model after each epoch.")

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "batch_size", "max_length"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise DifficultyError(f"--{name.replace('_', '-')} is {value}, but it must be above 0.")
        if not 0 <= self.seed < 2**32:
            raise DifficultyError(f"--seed is {self.seed}, but it must lie between 0 and {2**32 - 1}.")

    def epochs_for(self, n_rows: int, n_classes: int) -> int:
        """A new head needs some hundreds of steps, and more with every class; a data map needs three epochs."""
        steps_wanted = max(300, 15 * n_classes)
        return self.epochs or min(20, max(3, math.ceil(steps_wanted / math.ceil(n_rows / self.batch_size))))

    def learning_rate_for(self, width: int, depth: int) -> float:
        """Near the usual choices: 1e-3 for a 2-layer BERT, 2e-4 for MiniLM, 5e-5 for base and 2e-5 for large models."""
        return self.learning_rate or float(f"{min(1e-3, 0.45 / (width * depth)):.0e}")


def split_options(options: Mapping[str, Any], *, own: Collection[str] = ()) -> tuple[DataOptions, TrainOptions]:
    """Sort a Python caller's keyword arguments into the two groups. The names in `own` are the study's to read."""
    reading, training = group_options(options, (DataOptions, TrainOptions), own=own)
    return reading, training


def group_options(options: Mapping[str, Any], groups: Sequence[Any], *, own: Collection[str] = ()) -> list[Any]:
    """One instance of each dataclass in `groups`, from the keyword arguments that name its fields."""
    names = [{option.name for option in fields(group)} for group in groups]
    known = set(own).union(*names)
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"Unknown option {unknown[0]!r}; choose from {', '.join(sorted(known))}.")
    return [
        group(**{name: options[name] for name in its & options.keys()})
        for group, its in zip(groups, names, strict=True)
    ]
