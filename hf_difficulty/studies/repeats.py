"""What the studies that repeat a training over seeds share. This module imports nothing heavy."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from typing import Any

from ..errors import DifficultyError


def flag(default: Any, metavar: str | None, help: str) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class OodOptions:
    """Out-of-domain data. From Python, `ood` may be any kind of dataset."""

    ood: tuple[Any, ...] = flag((), "DATA", "Out-of-domain rows to measure on too; repeat it.")
    ood_text: tuple[str, ...] = flag((), "COLUMN", "Text column of that data, if it has another name.")
    ood_label: str | None = flag(None, "COLUMN", "Label column of that data, if it has another name.")
    ood_split: str | None = flag(None, "NAME", "Its split. Default: validation, or else test.")

    def __post_init__(self) -> None:
        for name in ("ood", "ood_text"):
            object.__setattr__(self, name, several(getattr(self, name)))
        if not self.ood and (self.ood_text or self.ood_label or self.ood_split):
            raise DifficultyError(
                "--ood-text, --ood-label and --ood-split describe out-of-domain data; give --ood too."
            )


def several(value: Any) -> tuple[Any, ...]:
    """The values of an option that takes one or many, with paths as text."""
    values = value if isinstance(value, list | tuple) else () if value is None else (value,)
    return tuple(os.fspath(each) if isinstance(each, os.PathLike) else each for each in values)


def seeds_from(first: int, n_seeds: int) -> list[int]:
    return [(first + step) % 2**32 for step in range(n_seeds)]


def run_name(name: str, seed: int) -> str:
    """A folder's name that is readable, valid on any file system, and different for different names."""
    readable = re.sub(r"\W+", "-", name, flags=re.ASCII)[-60:].strip("-")
    mark = "" if readable == name.lower() else f"-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return f"{readable}{mark}-seed-{seed}"
