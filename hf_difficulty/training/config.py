"""The options that `DifficultyTrainer` adds to `Trainer`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, get_args

from ..measures import check_choice
from .method import TrainingMethod

TrainLogits = Literal["step", "snapshot"]
Layers = Literal["final", "every", "off"]

DEFAULT_FOLDER_NAME = "_difficulty"


@dataclass(frozen=True, kw_only=True)
class DifficultyConfig:
    """What to record, and where.

    Args:
        train_logits: `"step"` keeps the logits of the training forward pass, which is free but has dropout on.
            `"snapshot"` runs the training split in evaluation mode after each epoch.
        layers: Record each layer's logits for all splits with the `"final"` model, after `"every"` epoch, or never.
        metrics: Names of this package's metrics, or loaded `evaluate` modules. Their scalar results join each
            evaluation's log, as `eval_ece`, and can serve as `metric_for_best_model`.
        folder: Where the recording goes; by default `<output_dir>/_difficulty`, which `Trainer.push_to_hub` leaves
            out. A new run moves an earlier recording to a numbered sibling.
        id_column: A column of stable ids. Streams need one; otherwise a row's position is its id.
        prediction_depth: Also measure the final model's prediction depth, by k-nearest-neighbour probes.
        method: A `TrainingMethod`, or the name of one, to train with in place of the model's own loss. Those that mix
            hidden states set `train_logits` to `"snapshot"`, so that only unmixed rows are recorded.
        before_and_after: Also run every split in evaluation mode before the first step and with the final model; and,
            for completions, once more with each answer cut off from its prompt.
    """

    train_logits: TrainLogits = "step"
    layers: Layers = "final"
    metrics: Sequence[Any] = ("ece",)
    folder: str | PathLike[str] | None = None
    id_column: str | None = None
    prediction_depth: bool = False
    method: TrainingMethod | str | None = None
    before_and_after: bool = False

    def __post_init__(self) -> None:
        for name, choices in (("train_logits", get_args(TrainLogits)), ("layers", get_args(Layers))):
            check_choice(getattr(self, name), name, choices)
        if self.method is not None:
            method = self.method if isinstance(self.method, TrainingMethod) else TrainingMethod(self.method)
            object.__setattr__(self, "method", method)
            object.__setattr__(self, "train_logits", "snapshot" if method._mixes_inputs else self.train_logits)
        is_single = isinstance(self.metrics, str) or hasattr(self.metrics, "compute")
        object.__setattr__(self, "metrics", (self.metrics,) if is_single else tuple(self.metrics or ()))
