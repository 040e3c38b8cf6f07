"""What the study measures. This module imports nothing heavy, so `--help` can read it."""

import math
import os
from dataclasses import dataclass, field, fields
from typing import Any

from ...errors import DifficultyError

VIEW_FORMS = (
    "full, only:COLUMN, shuffled, overlap, length, choices, words:FILE, without:COLUMN, without:overlap, "
    "without:words:FILE, function:FILE.py:NAME"
)
NULL_MODELS = ("frequencies", "trained")


def _option(default: Any, metavar: str, help: str) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class InformationOptions:
    """An option that holds several values also takes one. From Python, a view may be a function."""

    view: tuple[Any, ...] = _option((), "VIEW", f"A view to train on, beside full; repeat it. One of {VIEW_FORMS}.")
    given: tuple[Any, ...] = _option((), "VIEW", "Also measure what each view adds to this one.")
    test: tuple[str, ...] = _option(
        (), "TEST:VIEW", "Exit with 1 unless the view is applicable, exclusive, sufficient, necessary, or not-TEST."
    )
    tolerance: float = _option(0.01, "BITS", "The tests count less than this as no information.")
    null: str = _option("frequencies", "KIND", "The model without input: frequencies, or trained.")
    folds: int | None = _option(None, "N", "Cross-fit in this many folds, to give the training rows a PVI too.")
    slice: tuple[str, ...] = _option((), "COLUMN", "Also give the mean PVI by this column; repeat it.")
    token_budget: int = _option(50_000, "N", "The most inputs to score in the search for token cues; 0 for none.")
    seeds: int = _option(1, "N", "Train on the full input with this many seeds, and compare.")
    compare_model: tuple[str, ...] = _option((), "NAME", "Also train this model on the full input; repeat it.")
    compare: tuple[str, ...] = _option((), "DIR", "An earlier study, of any dataset, to show beside this one.")

    def __post_init__(self) -> None:
        for name in (option.name for option in fields(self) if option.default == ()):
            object.__setattr__(self, name, _distinct(getattr(self, name)))
        for name, lowest in (("tolerance", 0), ("folds", 2), ("token_budget", 0), ("seeds", 1)):
            value = getattr(self, name)
            if value is not None and not lowest <= value < math.inf:
                raise DifficultyError(f"--{name.replace('_', '-')} is {value}, but it must be at least {lowest}.")
        if self.null not in NULL_MODELS:
            raise DifficultyError(f"--null is frequencies or trained, not {self.null!r}.")


def _distinct(value: Any) -> tuple[Any, ...]:
    values = [value] if isinstance(value, str | os.PathLike) or callable(value) else value or ()
    return tuple(dict.fromkeys(os.fspath(each) if isinstance(each, os.PathLike) else each for each in values))
