"""The probability that each label is wrong, and the label to put in its place."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..._wording import listed
from ...measures import label_error_given_votes
from ...recording import row_chunks, zeros
from ...tasks import Evidence, SplitScores
from ._check import Figures, about
from ._errors import DOUBT_OF_THE_UNLEARNED, WORTH_A_SUGGESTION, Errors, below_an_accusation, warn_of_weakness
from ._witnesses import Witness, call_witnesses

_LARGEST_LOG_ODDS = 12  # of one witness, so that none can overrule the others by being sure


class LabelErrors(Errors):
    def score(self, evidence: Evidence) -> None:
        for split in evidence.splits:
            witnesses = list(call_witnesses(evidence, split)) if split.is_judged else []
            able = [each for each in witnesses if each.can_tell]
            _add_label_errors(evidence, split, able or witnesses)
            if witnesses and not able:
                warn_of_weakness(evidence, split)
            evidence.least_label_errors[split.name] = _least_errors(split, able)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        unknown = evidence.is_never_predicted & np.isin(np.arange(len(evidence.classes)), split.judged_labels)
        figures = {"never_predicted": [evidence.classes[k] for k in np.flatnonzero(unknown)]} if unknown.any() else {}
        return {**super().summarise(evidence, split), **figures}

    def findings(self, summary: Figures) -> Iterator[str]:
        yield from super().findings(summary)
        splits = {name: each for name, each in summary["splits"].items() if each["accuracy"] is not None}
        never = dict.fromkeys(name for each in splits.values() for name in each.get("never_predicted", ()))
        if never and summary["model_learned"]:
            sentence = f"The model never predicts {listed(never)}, so it does not doubt those labels."
            yield about(sentence, show="never_predicted")


def _add_label_errors(evidence: Evidence, split: SplitScores, witnesses: Sequence[Witness]) -> None:
    """Add `label_error` and `suggested_label`. They are missing where neither a model nor the votes can say."""
    labels, votes = split.columns["label"], split.weighed_votes
    errors, suggestions = zeros(labels.shape), zeros(labels.shape, np.int32)
    for rows in row_chunks(split.logits.shape):
        error, other = np.full(rows.stop - rows.start, np.nan), split.columns["rival"][rows]
        if witnesses:
            error, other = _judge(witnesses, rows, np.maximum(labels[rows], 0), evidence.is_rare)
            error[~split.has_logits[rows]] = np.nan
        if votes is not None:
            error, other = label_error_given_votes(votes[rows], labels[rows], error, other)
        errors[rows] = np.where(labels[rows] >= 0, error, np.nan)
        suggestions[rows] = np.where(errors[rows] >= WORTH_A_SUGGESTION, other, -1)
    split.columns.update(label_error=errors, suggested_label=suggestions)


def _judge(
    witnesses: Sequence[Witness], rows: slice, labels: NDArray[np.int64], is_rare: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.integer]]:
    """The mean of the witnesses' log-odds. A witness has no say on a class that it did not learn."""
    log_odds, weights, opinions = [], [], []
    for each in witnesses:
        logits, weight = each.logits[rows].astype(float), each.weight
        log_odds.append(_LARGEST_LOG_ODDS * np.tanh(each.noise.log_odds(logits, labels)[0] / _LARGEST_LOG_ODDS))
        weights.append(weight * (each.noise.trust[labels] + 1e-6))
        opinions.append(weight / each.noise.temperature * logits)
    error, opinion = expit(np.average(log_odds, axis=0, weights=weights)), np.sum(opinions, axis=0)
    # No label is called wrong while the models prefer it, or if they cannot tell.
    may_accuse = (opinion.argmax(axis=1) != labels) & witnesses[0].can_tell
    error = np.where(may_accuse, error, below_an_accusation(error))
    trust = np.where(is_rare, 0, np.max([each.noise.trust for each in witnesses], axis=0))[labels]
    opinion[np.arange(len(labels)), labels] = -np.inf
    return error * np.maximum(trust, DOUBT_OF_THE_UNLEARNED), opinion.argmax(axis=1)


def _least_errors(split: SplitScores, witnesses: Sequence[Witness]) -> int | None:
    """Votes are a check by people, so with them the flagged rows' own probabilities are summed."""
    errors: Any = split.columns["label_error"]
    if split.given.votes is not None and split.given.votes.any():
        voted: Any = split.given.votes.any(axis=1)
        if witnesses or voted[split.columns["label"] >= 0].all():
            return round(np.sum(errors[voted & (errors > 0.5)], dtype=np.float64))
    if not witnesses:
        return None
    rate = np.average([each.noise.least_rate for each in witnesses], weights=[each.weight for each in witnesses])
    return round(rate * np.count_nonzero(split.judged_labels >= 0))
