"""How the commands that train do so. This module imports nothing heavy, so `--help` can read it."""

import math
from dataclasses import dataclass

from .._flags import Options, check_above_zero, check_among, check_seed, flag

DEVICES = ("cpu", "cuda", "mps")
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
IMAGE_MODEL = "google/vit-base-patch16-224"
IMAGE_ENCODER = "facebook/dinov2-small"
TRAINING_METHODS = ("label-smoothing", "mixup", "manifold-mixup", "aum-mixup", "cartography-mixup", "soft-labels")
LABEL_SMOOTHING, MIXUP_ALPHA = 0.1, 0.4


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Options):
    """Settings of one fine-tune. Those left at `None` follow from the model and the data."""

    model: str | None = flag(
        None,
        "NAME",
        f"Hub id or folder. Default: {TEXT_MODEL}; for images {IMAGE_MODEL}; for completions {LANGUAGE_MODEL}.",
    )
    epochs: int | None = flag(None, "N", "Default: 3, and up to 20 for few rows or many classes.")
    learning_rate: float | None = flag(None, "X", "Peak learning rate. Default: set by the model's size.")
    batch_size: int = flag(32, "N", "Rows in one step.")
    max_length: int = flag(256, "N", "Longer inputs are cut to this many tokens, and counted.")
    seed: int = flag(0, "N", "Seeds sampling, the held-out share and training.")
    keep_checkpoints: bool = flag(False, None, "Also save the model after each epoch.")
    device: str | None = flag(None, "KIND", "cpu, cuda or mps. Default: a GPU if there is one.")

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = ("epochs", "learning_rate", "batch_size", "max_length")
        check_above_zero(**{name: getattr(self, name) for name in sizes})
        check_seed(self.seed)
        check_among(DEVICES, device=self.device)

    def model_for(self, modality: str, task: str | None = None) -> str:
        default = LANGUAGE_MODEL if task == "completion" else IMAGE_MODEL if modality == "image" else TEXT_MODEL
        return str(self.model or default)

    def epochs_for(self, n_rows: int, n_classes: int, *, is_easy: bool = False) -> int:
        """A new head needs some hundreds of steps, and more with every class; a data map needs three epochs."""
        steps_wanted = max(150 if is_easy else 300, 15 * n_classes)
        return self.epochs or min(20, max(3, math.ceil(steps_wanted / math.ceil(n_rows / self.batch_size))))

    def learning_rate_for(self, width: int, depth: int) -> float:
        """Near the usual choices: 1e-3 for a 2-layer BERT, 2e-4 for MiniLM, 5e-5 for base and 2e-5 for large models."""
        return self.learning_rate or float(f"{min(1e-3, 0.45 / (width * depth)):.0e}")
