"""Which method to use, if the differences are more than noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..._outcomes import BETTER, WORSE
from .figures import SCALED, UNSCALED, MethodResult, Predictions
from .options import NONE


@dataclass(frozen=True, eq=False)
class Contender:
    """A method with or without a temperature, and its predictions by split."""

    method: str
    is_scaled: bool
    predictions: Mapping[str, Predictions]

    @property
    def name(self) -> str:
        return candidate_name(self.method, self.is_scaled)

    @property
    def mean_ece(self) -> float:
        return float(np.mean([each.by_row["ece"].mean() for each in self.predictions.values()]))

    def beats(self, rival: "Contender") -> bool:
        """Whether its ECE is clearly lower on some split, and nothing is clearly worse on any."""
        return ("ece", BETTER) in self._outcomes(rival) and not self.is_worse_somewhere(rival)

    def is_worse_somewhere(self, rival: "Contender") -> bool:
        return any(outcome == WORSE for _, outcome in self._outcomes(rival))

    def _outcomes(self, rival: "Contender") -> set[tuple[str, str]]:
        comparisons = (own.against(rival.predictions[split]) for split, own in self.predictions.items())
        return {(score, each["outcome"]) for comparison in comparisons for score, each in comparison.items()}


@dataclass(frozen=True)
class Recommendation:
    """`choice` is what to use. Unless it `is_clear`, nothing beat plain training.

    Attributes:
        ties: The other candidates that also beat plain training, and that the choice does not beat.
    """

    choice: Contender
    is_clear: bool
    ties: list[Contender]


def candidate_name(method: str, is_scaled: bool) -> str:
    return f"{method} + temperature" if is_scaled else method


def recommend(trials: Mapping[str, MethodResult]) -> Recommendation:
    """A temperature is the cheapest fix. Where it helps, another way of training has to beat it as well."""
    candidates = {
        (name, is_scaled): Contender(name, is_scaled, trial.predictions[SCALED if is_scaled else UNSCALED])
        for name, trial in trials.items()
        for is_scaled in (False, True)
        if trial.can_be_scaled or not is_scaled
    }
    plain = candidates[NONE, False]
    scaled = candidates.get((NONE, True), plain)
    helpful = sorted((each for each in candidates.values() if each.beats(plain)), key=lambda each: each.mean_ece)
    if not helpful:
        return Recommendation(plain if scaled.is_worse_somewhere(plain) else scaled, False, [])
    choice = next((each for each in helpful if each.beats(scaled)), scaled) if scaled in helpful else helpful[0]
    return Recommendation(choice, True, [each for each in helpful if each is not choice and not choice.beats(each)])
