"""The Trainer that records. Importing this package loads torch and transformers."""

from .config import DifficultyConfig
from .trainer import DifficultyMixin, DifficultyTrainer

__all__ = ["DifficultyConfig", "DifficultyMixin", "DifficultyTrainer"]
