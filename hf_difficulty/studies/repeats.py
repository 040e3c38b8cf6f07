"""What the studies that repeat a training over seeds share. This module imports nothing heavy."""

import hashlib
import os
import re
from typing import Any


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
