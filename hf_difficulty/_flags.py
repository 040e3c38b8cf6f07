"""Options that are at once a command's flags and a function's keywords. Standard library only, for `--help`."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

from .errors import DifficultyError


def flag(default: Any, metavar: str | None, help: str) -> Any:
    """A field of a dataclass of options. A switch has no `metavar`."""
    return field(default=default, metadata={"help": help, "metavar": metavar})


def spelled(name: str) -> str:
    """The flag for a keyword."""
    return f"--{name.replace('_', '-')}"


def several(value: Any) -> tuple[Any, ...]:
    """The values of an option that takes one or many, with paths as text."""
    values = value if isinstance(value, list | tuple) else () if value is None else (value,)
    return tuple(os.fspath(each) if isinstance(each, os.PathLike) else each for each in values)


@dataclass(frozen=True)
class Options:
    """A group of flags. One whose default is `()` holds several values, and also takes one."""

    _drops_repeats: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default == ():
                self._set(option.name, self._several(getattr(self, option.name)))

    def _several(self, value: Any) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(several(value))) if self._drops_repeats else several(value)

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


def group_options(options: Mapping[str, Any], groups: Sequence[Any]) -> list[Any]:
    """One instance of each dataclass in `groups`, from the keyword arguments that name its fields."""
    names = [{option.name for option in fields(group) if option.metadata} for group in groups]
    known: set[str] = set().union(*names)
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"Unknown option {unknown[0]!r}; choose from {', '.join(sorted(known))}.")
    return [
        group(**{name: options[name] for name in its & options.keys()})
        for group, its in zip(groups, names, strict=True)
    ]


def check_above_zero(**values: float | None) -> None:
    for name, value in values.items():
        _check(name, value, value is None or 0 < value < math.inf, "be above 0")


def check_at_least(lowest: int, **values: float | None) -> None:
    for name, value in values.items():
        _check(name, value, value is None or lowest <= value < math.inf, f"be at least {lowest}")


def check_up_to_one(**values: float | None) -> None:
    for name, value in values.items():
        _check(name, value, value is None or 0 < value <= 1, "be above 0 and at most 1")


def check_below_one(**values: float) -> None:
    for name, value in values.items():
        _check(name, value, 0 < value < 1, "lie between 0 and 1")


def check_seed(seed: int) -> None:
    _check("seed", seed, 0 <= seed < 2**32, f"lie between 0 and {2**32 - 1}")


def check_among(choices: Sequence[str], **values: str | None) -> None:
    for name, value in values.items():
        if value is not None and value not in choices:
            raise DifficultyError(f"{spelled(name)} is {', '.join(choices[:-1])} or {choices[-1]}, not {value!r}.")


def _check(name: str, value: float | None, is_valid: bool, rule: str) -> None:
    if not is_valid:
        raise DifficultyError(f"{spelled(name)} is {value}, but it must {rule}.")
