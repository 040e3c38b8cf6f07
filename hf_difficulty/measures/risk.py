"""Risk against coverage: how accurate a model is if it sends its doubtful rows to a person."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ._validation import DifficultyError, Floats, Ints, check_positive, check_share
from .calibration_error import confidence_and_right


@dataclass(frozen=True)
class OperatingPoint:
    """What happens if the model answers only where its confidence is at least `threshold`.

    Attributes:
        coverage: The share of rows that it answers.
        accuracy: Its accuracy on those; NaN if there are none.
    """

    threshold: float
    coverage: float
    accuracy: float


@dataclass(frozen=True, eq=False)
class RiskCoverage:
    """One point for each distinct confidence, from the highest down.

    Attributes:
        threshold: The lowest confidence that is answered.
        n_answered: The rows that reach it.
        n_right: Those of them that the model gets right.
    """

    threshold: Floats
    n_answered: Ints
    n_right: Ints

    @property
    def coverage(self) -> Floats:
        """The share of rows that is answered."""
        return self.n_answered / self.n_answered[-1]

    @property
    def risk(self) -> Floats:
        """The share of errors among them."""
        return 1 - self.n_right / self.n_answered

    @property
    def area(self) -> float:
        """The area under the curve. It is low if the model errs little, and mostly where it is unsure."""
        return float(np.diff(self.coverage, prepend=0) @ self.risk)

    def threshold_for(self, accuracy: float, *, level: float | None = None) -> OperatingPoint:
        """The point that answers most rows with at least this accuracy; an infinite threshold if there is none.

        Args:
            accuracy: The wanted accuracy on answered rows.
            level: Ask it of the accuracy's lower confidence bound at this level (Clopper and Pearson), such as 0.95.
                Without that, new rows fall short about half the time. Each threshold is tested alone, so the level is
                approximate.
        """
        check_positive(accuracy, "accuracy")
        if accuracy > 1:
            raise DifficultyError(f"accuracy is a share of at most 1, such as 0.95, not {accuracy!r}.")
        reached = self.n_right / self.n_answered
        if level is not None:
            check_share(level, "level")
            reached = betaincinv(self.n_right, self.n_answered - self.n_right + 1, 1 - level)
        return self.at(float(self.threshold[reached >= accuracy].min(initial=math.inf)))

    def at(self, threshold: float) -> OperatingPoint:
        """What a threshold, which may have been chosen on other rows, does on these."""
        last = int(np.count_nonzero(self.threshold >= threshold)) - 1
        if last < 0:
            return OperatingPoint(threshold, 0.0, math.nan)
        return OperatingPoint(threshold, float(self.coverage[last]), float(self.n_right[last] / self.n_answered[last]))


def risk_coverage(predictions: ArrayLike, labels: ArrayLike, *, from_logits: bool = False) -> RiskCoverage:
    """Rank held-out rows by the probability of their top class (Geifman and El-Yaniv, 2017). Ties stay together.

    Args:
        predictions: Shape `(rows, classes)`.
        labels: Class indices, shape `(rows,)`. Rows marked -1 or -100 are skipped.
        from_logits: Whether predictions are logits.

    Example:
        >>> curve = risk_coverage([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.6, 0.4]], labels=[0, 0, 1, 1])
        >>> curve.threshold_for(0.95)
        OperatingPoint(threshold=0.8, coverage=0.5, accuracy=1.0)
    """
    confidence, right = confidence_and_right(predictions, labels, from_logits)
    order = np.argsort(-confidence)
    ranked = confidence[order].astype(np.float64)
    last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return RiskCoverage(ranked[last_of_tie], last_of_tie + 1, right[order].cumsum()[last_of_tie])
