"""What an audit can say of a row, in every task."""

from collections.abc import Mapping
from typing import Any

VERDICTS = ("mislabelled", "contested", "ambiguous", "hard", "easy")
NO_VERDICT = "no verdict"
MEANINGS = {
    "mislabelled": "the evidence says another label is right",
    "contested": "the votes say that people disagree",
    "ambiguous": "the model wavers",
    "hard": "not learned, with no convincing other label",
    "easy": "learned",
    NO_VERDICT: "evidence is missing; the row's reason says what",
}
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = dict(zip(MEANINGS, ("#D55E00", "#CC79A7", "#E69F00", "#0072B2", "#009E73", "#999999"), strict=True))


def as_verdict(typed: str) -> str:
    """Our spelling of a verdict that someone typed."""
    return typed.strip().lower().replace("mislabeled", "mislabelled")


def verdict_counts(figures: Mapping[str, Any]) -> dict[str, int]:
    """Of a summary or one of its splits, with the rows that have none."""
    return {**figures["verdicts"], NO_VERDICT: figures["no_verdict"]}
