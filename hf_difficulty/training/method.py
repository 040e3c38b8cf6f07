"""Ways of training that aim at trustworthy confidence, as options."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from ..errors import DifficultyError
from ..measures import check_choice, check_positive
from ..models import LABEL_SMOOTHING, MIXUP_ALPHA, TRAINING_METHODS
from ..recording import Recording

PARTNERS = ("both", "similar", "dissimilar")


@dataclass(frozen=True, eq=False)
class TrainingMethod:
    """A loss to train with in place of the model's own: `DifficultyConfig(method=TrainingMethod(...))`.

    Every method takes class indices or, as soft labels, each row's shares of the votes.

    Args:
        name: `"label-smoothing"`; `"soft-labels"`; `"mixup"` of embeddings (Zhang et al., 2018); `"manifold-mixup"` of
            a random layer (Verma et al., 2019); or a MixUp of logits, between easy and hard rows in `"aum-mixup"`
            (Park and Caragea, 2022a) and between easy and ambiguous rows in `"cartography-mixup"` (2022b).
        label_smoothing: The share of the target that goes to the other classes, in equal parts. By default 0.1 for
            `"label-smoothing"`, and 0 for the rest.
        mixup_alpha: Each batch draws its mixing weight from `Beta(mixup_alpha, mixup_alpha)`.
        mixing_weight: A fixed weight for the row itself, instead. With 1, nothing is mixed.
        guide: For the last two methods: the recording, or its folder, of an earlier run on the same training rows.
        partners: For `"aum-mixup"`: mix with the most `"similar"` row by saliency, the most `"dissimilar"`, or both.
        exclude: For the last two methods: the positions of rows to leave out, such as those with suspect labels.
    """

    name: str
    label_smoothing: float | None = field(default=None, kw_only=True)
    mixup_alpha: float = field(default=MIXUP_ALPHA, kw_only=True)
    mixing_weight: float | None = field(default=None, kw_only=True)
    guide: Recording | str | os.PathLike[str] | None = field(default=None, kw_only=True, repr=False)
    partners: str = field(default="both", kw_only=True)
    exclude: Sequence[int] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        check_choice(self.name, "The training method", TRAINING_METHODS)
        check_choice(self.partners, "partners", PARTNERS)
        check_positive(self.mixup_alpha, "mixup_alpha")
        if self.label_smoothing is None:
            object.__setattr__(self, "label_smoothing", LABEL_SMOOTHING if self.name == "label-smoothing" else 0.0)
        if not _is_share(self.label_smoothing) or self.label_smoothing == 1:
            raise DifficultyError(f"label_smoothing must be at least 0 and below 1, not {self.label_smoothing!r}.")
        if self.mixing_weight is not None and not _is_share(self.mixing_weight):
            raise DifficultyError(f"mixing_weight must lie between 0 and 1, not {self.mixing_weight!r}.")
        if self._is_guided and not isinstance(self.guide, Recording | str | os.PathLike):
            raise DifficultyError(
                f"{self.name} takes its easy rows from an earlier run on the same data; "
                f"pass TrainingMethod({self.name!r}, guide=earlier_trainer.recording)."
            )
        is_stray = {
            "guide": self.guide is not None and not self._is_guided,
            "exclude": len(self.exclude) and not self._is_guided,
            "partners": self.partners != "both" and self.name != "aum-mixup",
            "mixing_weight": self.mixing_weight is not None and not (self._is_guided or self._mixes_inputs),
        }
        if stray := next((option for option, is_so in is_stray.items() if is_so), None):
            raise DifficultyError(f"{self.name} has no use for {stray}; leave it out.")

    @property
    def _mixes_inputs(self) -> bool:
        return self.name in ("mixup", "manifold-mixup")

    @property
    def _is_guided(self) -> bool:
        return self.name in ("aum-mixup", "cartography-mixup")

    def _settings(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in fields(self) if option.repr}


def _is_share(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
