"""Which methods to compare. This module imports nothing heavy, so `--help` can read it."""

import re
from dataclasses import dataclass

from ..._flags import check_above_zero, check_below_one, flag
from ...errors import DifficultyError
from ...models import LABEL_SMOOTHING, MIXUP_ALPHA, TRAINING_METHODS
from ..repeats import OodOptions, check_seeds

NONE, SMOOTHING, SOFT_LABELS = "none", "label-smoothing", "soft-labels"
AUM, CARTOGRAPHY = "aum-mixup", "cartography-mixup"
METHODS = (NONE, *TRAINING_METHODS)

_FORMS = f"{', '.join(METHODS)}, {AUM}:similar or {AUM}:dissimilar, or a combination as mixup+{SMOOTHING}"
_NAME = re.compile(rf"(?P<base>[a-z-]+)(?::(?P<partners>similar|dissimilar))?(?P<smoothed>\+{SMOOTHING})?")


@dataclass(frozen=True)
class MethodName:
    """A method's `name` as typed, and its parts."""

    name: str
    base: str
    partners: str
    is_smoothed: bool


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(OodOptions):
    """An option that holds several values also takes one."""

    method: tuple[str, ...] = flag((), "NAME", f"Repeat it. One of {_FORMS}. Default: all that the data allows.")
    seeds: int = flag(3, "N", "Train each method with this many seeds.")
    label_smoothing: float = flag(
        LABEL_SMOOTHING, "X", "Where labels are smoothed, the share that goes to the other classes."
    )
    mixup_alpha: float = flag(MIXUP_ALPHA, "X", "Mixing weights are drawn from Beta(X, X).")
    target_accuracy: float = flag(0.9, "X", "Find the confidence above which the saved model is this accurate.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("method", tuple(_parse(name).name for name in self.method))
        check_seeds(self.seeds)
        check_below_one(label_smoothing=self.label_smoothing, target_accuracy=self.target_accuracy)
        check_above_zero(mixup_alpha=self.mixup_alpha)

    def recipes(self, *, has_votes: bool) -> list[MethodName]:
        """Plain training always comes first: it is the baseline, and the guide of the guided methods."""
        names = self.method or [name for name in METHODS if has_votes or name != SOFT_LABELS]
        return [_parse(name) for name in dict.fromkeys([NONE, *names])]


def _parse(name: str) -> MethodName:
    match = _NAME.fullmatch(str(name).replace(" ", "").lower())
    if (
        not match
        or match["base"] not in METHODS
        or (match["partners"] and match["base"] != AUM)
        or (match["smoothed"] and match["base"] in (NONE, SMOOTHING))
    ):
        raise DifficultyError(f"There is no --method {name!r}; choose from {_FORMS}.")
    is_smoothed = bool(match["smoothed"]) or match["base"] == SMOOTHING
    return MethodName(match[0], match["base"], match["partners"] or "both", is_smoothed)
