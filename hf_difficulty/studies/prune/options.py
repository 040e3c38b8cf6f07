"""Which cuts to try. This module imports nothing heavy, so `--help` can read it."""

from dataclasses import dataclass, field
from typing import Any

from ...errors import DifficultyError
from ..repeats import several

SUBSET_FORMS = "ambiguous, hard, easy, highest:SCORE, lowest:SCORE, without:VERDICT, or a mixture as ambiguous=3+easy"
BUDGETS = ("steps", "epochs")
_SUBSETS = ("ambiguous", "hard", "easy", "ambiguous+easy", "without:mislabelled")
_FRACTION = 0.33


def _flag(default: Any, metavar: str | None, help: str) -> Any:
    return field(default=default, metadata={"help": help, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class PruneOptions:
    """An option that holds several values also takes one. From Python, `ood` may be any kind of dataset."""

    subset: tuple[str, ...] = _flag((), "NAME", f"Repeat it. One of {SUBSET_FORMS}. Default: {', '.join(_SUBSETS)}.")
    fraction: tuple[float, ...] = _flag((), "X", f"The share of the rows to keep; repeat it. Default: {_FRACTION}.")
    balanced: bool = _flag(False, None, "Take the classes in turn, in ranked subsets and in their random controls.")
    seeds: int = _flag(3, "N", "Train on each subset with this many seeds.")
    budget: str = _flag("steps", "KIND", "What a subset's run shares with the run on all rows: steps, or epochs.")
    ood: tuple[Any, ...] = _flag((), "DATA", "Out-of-domain rows to measure on too; repeat it.")
    ood_text: tuple[str, ...] = _flag((), "COLUMN", "Text column of that data, if it has another name.")
    ood_label: str | None = _flag(None, "COLUMN", "Label column of that data, if it has another name.")
    ood_split: str | None = _flag(None, "NAME", "Its split. Default: validation, or else test.")

    def __post_init__(self) -> None:
        values = {
            "subset": tuple(dict.fromkeys(name.replace(" ", "") for name in several(self.subset))) or _SUBSETS,
            "fraction": tuple(sorted(set(map(_as_fraction, several(self.fraction))))) or (_FRACTION,),
            "ood": several(self.ood),
            "ood_text": several(self.ood_text),
        }
        for name, value in values.items():
            object.__setattr__(self, name, value)
        if self.seeds < 2:
            raise DifficultyError(f"--seeds is {self.seeds}, but telling an effect from luck needs at least 2.")
        if self.budget not in BUDGETS:
            raise DifficultyError(f"--budget is steps or epochs, not {self.budget!r}.")
        if not self.ood and (self.ood_text or self.ood_label or self.ood_split):
            raise DifficultyError(
                "--ood-text, --ood-label and --ood-split describe out-of-domain data; give --ood too."
            )


def _as_fraction(value: Any) -> float:
    try:
        if 0 < float(value) < 1:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise DifficultyError(f"--fraction must lie between 0 and 1, such as 0.33, not {value}.")
