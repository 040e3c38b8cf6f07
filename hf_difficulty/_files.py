"""Writing files without losing what is already on disk."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def move_aside(path: Path) -> Path | None:
    """Rename a file or folder, if there is one, to the first free name of `model.1` or `review.1.csv`, and so on."""
    if not path.exists():
        return None
    siblings = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(1))
    return path.rename(next(sibling for sibling in siblings if not sibling.exists()))


def write_atomically(path: Path, text: str) -> None:
    """A kill or a full disk leaves either the old file or the new one."""
    draft = path.with_name(f".{path.name}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def plain(value: Any) -> Any:
    """Ready for JSON: Python's own types throughout, with `None` for NaN."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
