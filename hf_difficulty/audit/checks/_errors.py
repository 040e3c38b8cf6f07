"""What the checks of wrong labels share, whatever the task."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data import REGRESSION
from ...measures import warn
from ...tasks import Evidence, SplitScores
from ._check import Check, Figures, about, count_of

WORTH_A_SUGGESTION = 0.1
DOUBT_OF_THE_UNLEARNED = 0.1  # the share that is kept, for a class that the model does not know
_ACCURACY_TO_ACCUSE = 0.8


class Errors(Check):
    """Its `score` adds `label_error`, and fills `evidence.least_label_errors`."""

    rank = 10

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        return {"estimated_label_errors": evidence.least_label_errors[split.name]}

    def findings(self, summary: Figures) -> Iterator[str]:
        splits = {name: each for name, each in summary["splits"].items() if each["accuracy"] is not None}
        unknown = [name for name, each in splits.items() if each["estimated_label_errors"] is None]
        if not summary["model_learned"]:
            rest = ", so it judges no row" if unknown else ", so the verdicts come from the scan and any votes"
            known = "the mean label" if summary.get("task") == REGRESSION else "how common each class is"
            yield f"The model learned nothing beyond {known}{rest}."
        if unknown:
            yield (
                f"The evidence cannot tell how many labels of {' and '.join(unknown)} are wrong: the model agrees "
                "with too few of them. Either the task is beyond it, or a large part of the labels is wrong."
            )
        if len(unknown) < len(splits):
            flagged = summary["verdicts"]["mislabelled"]
            sentence = f"{count_of(flagged, 'row looks', 'rows look')} mislabelled."
            if (least := summary["estimated_label_errors"]) and not summary.get("review", {}).get("estimate"):
                sentence += (
                    f" At least {count_of(least, 'label seems', 'labels seem')} to be wrong, and there may be many "
                    "more; checking a random sample in the review measures how many."
                )
            yield about(sentence, verdict="mislabelled") if flagged else sentence
            if flagged and summary["model_learned"] and (summary["accuracy"] or 1) < _ACCURACY_TO_ACCUSE:
                yield "The model is often wrong here, so many of those may be its own mistakes."


def below_an_accusation(errors: NDArray[Any]) -> NDArray[Any]:
    """In the same order, but none above a half."""
    return np.asarray(0.499 * np.tanh(errors / 0.499))


def add_errors(evidence: Evidence, split: SplitScores, errors: NDArray[Any], *, can_tell: bool) -> NDArray[Any]:
    """Add `label_error`, and return it."""
    if split.is_judged and evidence.has_learned and not can_tell:
        warn_of_weakness(evidence, split)
    errors = np.where(split.judged_labels >= 0, errors if can_tell else below_an_accusation(errors), np.nan)
    split.columns["label_error"] = errors.astype(np.float32)
    evidence.least_label_errors[split.name] = _least_errors(errors) if can_tell else None
    return errors


def add_faults(
    evidence: Evidence, split: SplitScores, errors: NDArray[Any], faults: NDArray[Any], *, can_tell: bool
) -> None:
    """As `add_errors`, with the doubts of `faults` that show in a row's text whatever the model made of it."""
    errors = add_errors(evidence, split, errors, can_tell=can_tell)
    errors = np.where(faults > 0, 1 - (1 - faults) * (1 - np.nan_to_num(errors)), errors)
    split.columns.update(label_error=errors.astype(np.float32), is_malformed=faults > 0.5)
    if can_tell:
        evidence.least_label_errors[split.name] = _least_errors(errors)


def _least_errors(errors: NDArray[Any]) -> int:
    """The sum of the flagged rows' own probabilities."""
    return round(errors[errors > 0.5].sum())


def warn_of_weakness(evidence: Evidence, split: SplitScores) -> None:
    advice = "a larger model or more epochs would tell"
    if evidence.probe_logits(split) is (split.recorded or split).logits:
        advice = "frozen features cannot learn tasks such as entailment, so fine-tune with `hf-difficulty audit`"
    warn(
        f"The model is too weak on {split.name} to tell wrong labels from its own mistakes, so label_error only ranks "
        f"the rows. Check the columns; if they are right, {advice}."
    )
