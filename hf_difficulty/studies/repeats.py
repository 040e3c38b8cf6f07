"""What the studies that repeat a training over seeds share. This module imports nothing heavy."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._flags import Options, flag
from ..errors import DifficultyError

Figures = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class OodOptions(Options):
    """Out-of-domain data. From Python, `ood` may be any kind of dataset."""

    ood: tuple[Any, ...] = flag((), "DATA", "Out-of-domain rows to measure on too; repeat it.")
    ood_text: tuple[str, ...] = flag((), "COLUMN", "Text column of that data, if it has another name.")
    ood_label: str | None = flag(None, "COLUMN", "Label column of that data, if it has another name.")
    ood_split: str | None = flag(None, "NAME", "Its split. Default: validation, or else test.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ood and (self.ood_text or self.ood_label or self.ood_split):
            raise DifficultyError(
                "--ood-text, --ood-label and --ood-split describe out-of-domain data; give --ood too."
            )


def seeds_from(first: int, n_seeds: int) -> list[int]:
    return [(first + step) % 2**32 for step in range(n_seeds)]


def check_seeds(n_seeds: int) -> None:
    if n_seeds < 2:
        raise DifficultyError(f"--seeds is {n_seeds}, but telling an effect from luck needs at least 2.")


def folder_name(name: str) -> str:
    """Readable, valid on any file system, and different for different names."""
    readable = re.sub(r"\W+", "-", name, flags=re.ASCII)[-60:].strip("-")
    return readable if readable == name.lower() else f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def run_name(name: str, seed: int) -> str:
    return f"{folder_name(name)}-seed-{seed}"


def split_kind(split: str) -> str:
    return "Held out" if split == "eval" else "Out of domain"


def split_title(figures: Mapping[str, Any], split: str, longest_name: int = 1000) -> str:
    source = figures["splits"][split]["source"][-longest_name:]
    return split_kind(split) + ("" if split == "eval" else f" ({source})")
