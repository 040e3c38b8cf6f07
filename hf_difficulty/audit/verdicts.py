"""From a row's scores to one verdict and its reason. No rule rests on a quantile, so clean data can come out clean."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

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

_CLEAR_MAJORITY = 2 / 3
_TOSS_UP = np.log(1.5)  # between the label's logit and its strongest rival's

# In order: the first that fits wins. `{other}` is the suggested label for a mislabelled row; for any other, the class
# besides the label that the model ends up rating highest.
_RULES = {
    "unlabelled": (None, "The row has no label."),
    "outvoted": ("mislabelled", "The votes point to {other}."),
    "tie_broken": ("mislabelled", "The votes leave it open, and the model points to {other}."),
    "split_vote": ("contested", "People disagree on the label."),
    "unseen": (None, "The row was never seen in a recorded epoch."),
    "nothing_learned": (None, "The model learned nothing, so it cannot judge the row."),
    "rare_class": ("hard", "Its class has too few training rows to be learned or doubted."),
    "never_agreed": ("mislabelled", "The model never agreed with the label, and points to {other}."),
    "outweighed": ("mislabelled", "The model agreed with the label at times, but on balance points to {other}."),
    "forgotten": ("ambiguous", "The model had it right and then lost it."),
    "toss_up": ("ambiguous", "The model ends torn between the label and {other}."),
    "backed_by_votes": ("hard", "The model prefers {other}, but the votes back the label."),
    "not_learned": ("hard", "The model prefers {other}, but not convincingly."),
    "learned_late": ("ambiguous", "The model came round to the label only late."),
    "learned": ("easy", "The model learned it."),
}
VERDICT_OF_RULE = np.array([VERDICTS.index(verdict) if verdict else -1 for verdict, _ in _RULES.values()], np.int8)


def choose_rules(
    scores: Mapping[str, NDArray[Any]], votes: NDArray[Any] | None, is_rare: NDArray[np.bool_], has_learned: bool
) -> NDArray[np.int8]:
    """The first rule that fits each row, as an index into `VERDICT_OF_RULE`. `is_rare` is by class."""
    labels, correctness = scores["label"], scores["correctness"]
    is_wrong = scores["label_error"] > 0.5
    is_missed = scores["predicted"] != labels
    has_votes = is_outvoted = is_split = np.zeros(len(labels), bool)
    if votes is not None:
        total, top = votes.sum(axis=1), votes.max(axis=1)
        has_votes = total > 0
        is_outvoted = votes[np.arange(len(votes)), labels] < top
        is_split = has_votes & ((top <= _CLEAR_MAJORITY * total + 1e-9) | is_outvoted)
    fits = {
        "unlabelled": labels < 0,
        "outvoted": is_wrong & is_outvoted,
        "tie_broken": is_wrong & has_votes,
        "split_vote": is_split,
        "unseen": np.isnan(correctness),
        "nothing_learned": not has_learned,
        "rare_class": is_rare[labels] & is_missed,
        "never_agreed": is_wrong & is_missed & (correctness == 0),
        "outweighed": is_wrong,
        # One slip in many epochs is not wavering, nor is a flat output whose top class changes by chance.
        "forgotten": (scores["forgetting_events"] > 0) & (correctness < 0.81) & (scores["variability"] >= 0.1),
        "toss_up": (np.abs(scores["margin"]) < _TOSS_UP) & (scores["probability"] > 0.35),
        "backed_by_votes": is_missed & has_votes,
        "not_learned": is_missed,
        "learned_late": correctness < 0.34,
        "learned": True,
    }
    conditions = [np.broadcast_to(fits[name], labels.shape) for name in _RULES]
    return np.select(conditions, range(len(_RULES))).astype(np.int8)


def reasons(
    rules: NDArray[np.int8], others: NDArray[Any], conflict: NDArray[np.bool_], names: Sequence[str]
) -> pa.Array:
    """Each row's reason in words. Every distinct sentence is built once."""
    templates = [template for _, template in _RULES.values()]
    shape = (len(templates), len(names), 2)
    distinct, index = np.unique(
        np.ravel_multi_index((rules, np.maximum(others, 0), conflict), shape), return_inverse=True
    )
    sentences = [
        templates[rule].format(other=names[other]) + " The same text also has another label." * int(conflicts)
        for rule, other, conflicts in zip(*np.unravel_index(distinct, shape), strict=True)
    ]
    return pa.array(sentences, pa.string()).take(index)
