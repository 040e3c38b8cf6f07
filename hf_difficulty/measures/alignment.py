"""How close a model's probabilities, or its sets, come to the labels and votes that people gave."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from ._blocks import checked_block, label_index
from ._validation import (
    Bools,
    DifficultyError,
    Floats,
    as_array,
    as_labels,
    as_rows,
    check_same_shape,
    count_labelled,
    count_voted,
)
from .plausibilities import Plausibilities, as_shares
from .probabilities import as_probabilities, bits

_KL_FLOOR = 1e-15


@dataclass(frozen=True)
class HumanAlignment:
    """Mean distances from the model's probabilities to the vote shares, over rows with votes. Lower is closer.

    Attributes:
        js_distance: Jensen-Shannon distance: the square root of the divergence in nats, at most 0.8326.
        kl: KL(votes ‖ model) in nats, with the model's probabilities floored at 1e-15.
        dist_ce: Total variation distance, from 0 to 1.
        ent_ce: Absolute difference of the two entropies, in nats.
        majority_accuracy: How often the model's top class is the most voted one. Ties go to the lowest class.
        n_skipped: Rows without votes.
    """

    js_distance: float
    kl: float
    dist_ce: float
    ent_ce: float
    majority_accuracy: float
    n_skipped: int


def human_alignment(
    predictions: ArrayLike, votes: ArrayLike | Plausibilities, *, from_logits: bool = False
) -> HumanAlignment:
    """Compare a model with the whole spread of votes, not only their majority (Nie et al., 2020; Baan et al., 2022).

    Args:
        predictions: Shape `(rows, classes)`.
        votes: Counts or shares of the same shape, or `Plausibilities`, whose mean is used.
        from_logits: Whether predictions are logits.

    Example:
        >>> result = human_alignment([[0.8, 0.1, 0.1]], [[6, 3, 1]])
        >>> round(result.kl, 4), round(result.js_distance, 4)
        (0.157, 0.1826)
    """
    truth = as_shares(votes)
    n_voted = count_voted(truth._has_votes)
    totals = np.zeros(5)
    for probs, shares in voted_blocks(predictions, truth, from_logits):
        middle = (probs + shares) / 2
        js_divergence = (rel_entr(probs, middle) + rel_entr(shares, middle)).sum(axis=1) / 2
        totals += (
            np.sqrt(np.maximum(js_divergence, 0)).sum(),
            rel_entr(shares, np.maximum(probs, _KL_FLOOR)).sum(),
            np.abs(probs - shares).sum() / 2,
            np.abs(bits(probs) - bits(shares)).sum() * math.log(2),
            np.count_nonzero(probs.argmax(axis=1) == shares.argmax(axis=1)),
        )
    js_distance, kl, dist_ce, ent_ce, majority_accuracy = (totals / n_voted).tolist()
    return HumanAlignment(js_distance, kl, dist_ce, ent_ce, majority_accuracy, truth.shape[0] - n_voted)


def voted_blocks(predictions: Any, truth: Plausibilities, from_logits: bool) -> Iterator[tuple[Floats, Floats]]:
    """Yield the model's probabilities and the mean plausibilities, for blocks of the rows that have votes."""
    scores = as_rows(predictions, "predictions")
    check_same_shape(scores.shape, truth.shape)
    for rows, shares in truth._mean_blocks():
        probs = as_probabilities(checked_block(scores, rows, from_logits), from_logits)
        has_votes = truth._has_votes[rows]
        yield (probs, shares) if has_votes.all() else (probs[has_votes], shares[has_votes])


def coverage(sets: ArrayLike, labels: ArrayLike) -> float:
    """The share of the labelled rows whose set holds their label.

    Example:
        >>> coverage([[True, False], [True, False]], labels=[0, 1])
        0.5
    """
    members = _as_sets(sets)
    labels = as_labels(labels, *members.shape)
    return int(np.count_nonzero(members[label_index(members, labels)] & (labels >= 0))) / count_labelled(labels)


def aggregated_coverage(sets: ArrayLike, votes: ArrayLike | Plausibilities) -> float:
    """The mean share of a row's votes that its set holds, over rows with votes (Stutz et al., 2023).

    It is the coverage of a label drawn from the votes, where ordinary coverage looks only at their majority.

    Args:
        sets: Whether each class is in each row's set, shape `(rows, classes)`.
        votes: Counts or shares of the same shape, or `Plausibilities`, whose mean is used.

    Example:
        >>> aggregated_coverage([[True, False, True]], [[2, 1, 1]])
        0.75
    """
    truth = as_shares(votes)
    members = _as_sets(sets)
    check_same_shape(members.shape, truth.shape)
    covered = sum(
        (shares * members[rows]).sum(axis=1) @ truth._has_votes[rows] for rows, shares in truth._mean_blocks()
    )
    return float(covered) / count_voted(truth._has_votes)


def _as_sets(sets: ArrayLike) -> Bools:
    members = as_array(as_rows(sets, "sets"), "sets")
    if members.dtype != bool and not np.isin(members, (0, 1)).all():
        raise DifficultyError("sets must hold True or False for each class, as ConformalPredictor.predict gives them.")
    return members.astype(bool, copy=False)
