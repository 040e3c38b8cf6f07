"""How predictions develop over epochs or layers: data maps, margins, early exit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._blocks import at_labels, exponentiate, floored_log, ratio, step_blocks, top_and_right, without_labels
from ._validation import Bools, DifficultyError, Floats, Ints, as_floats, as_labels, as_rows, check_share, warn
from .probabilities import softmax

REGIONS = ("easy", "ambiguous", "hard")


@dataclass(frozen=True, eq=False)
class DataMap:
    """Training dynamics, one value a row; NaN for a row that is unlabelled or was never seen.

    Attributes:
        confidence: Mean probability of the label over epochs. Lower is harder.
        variability: Its standard deviation (`ddof=0`), from 0 to 0.5.
        correctness: Share of epochs in which the label was predicted.
        forgetting_events: Times that the row went from right to wrong. A row that was never learned has none.
        never_learned: Whether the row is labelled, was seen, and was wrong every time.
        aum: Area under the margin: the mean lead of the label's logit over its strongest rival.
    """

    confidence: Floats
    variability: Floats
    correctness: Floats
    forgetting_events: Floats
    never_learned: Bools
    aum: Floats


@dataclass(frozen=True, eq=False)
class Regions:
    """One region of the data map for each row.

    Attributes:
        region: An index into `REGIONS`, or -1 where the row has no place on the map.
        variability_cutoff: The lowest variability of an ambiguous row; NaN when there is none.
    """

    region: NDArray[np.int8]
    variability_cutoff: float


def data_map(predictions: ArrayLike, labels: ArrayLike, *, from_logits: bool = False) -> DataMap:
    """Summarise how each row was learned (Swayamdipta et al., 2020; Toneva et al., 2019; Pleiss et al., 2020).

    Rows do not affect each other, so the results for parts of a dataset can be concatenated.

    Args:
        predictions: Shape `(rows, epochs, classes)`. An epoch that is all NaN was not seen, and is skipped.
        labels: Class indices, shape `(rows,)`; -1 or -100 for an unlabelled row.
        from_logits: Whether predictions are logits. Probabilities are floored at 1e-12 to take margins.

    Example:
        >>> result = data_map([[[0.2, 0.8], [0.8, 0.2]]], labels=[0])
        >>> result.confidence.tolist(), result.variability.round(4).tolist()
        ([0.5], [0.3])
    """
    scores = as_rows(predictions, "predictions", ("rows", "epochs", "classes"))
    labels = as_labels(labels, scores.shape[0], scores.shape[2])
    if scores.shape[1] == 1:
        warn("With one epoch, variability is 0 for every row; record at least two.")
    return training_dynamics(scores, labels, from_logits=from_logits)


def training_dynamics(scores: Any, labels: Ints, *, from_logits: bool) -> DataMap:
    """The `data_map` of arrays with the right shapes, without a word on how few the epochs are."""
    n_rows = len(labels)
    confidence, variability, correctness, forgetting_events, aum = (np.empty(n_rows) for _ in range(5))
    for rows, block, seen in step_blocks(scores, from_logits=from_logits):
        seen &= labels[rows, None] >= 0
        n_seen = seen.sum(axis=1)
        top, right = top_and_right(block, labels[rows])
        label_probs, margins = _label_probs_and_margins(block, top, labels[rows], from_logits)
        confidence[rows] = ratio((label_probs * seen).sum(axis=1), n_seen)
        variability[rows] = np.sqrt(ratio(((label_probs - confidence[rows, None]) ** 2 * seen).sum(axis=1), n_seen))
        correctness[rows] = ratio((right & seen).sum(axis=1), n_seen)
        forgetting_events[rows] = np.where(n_seen > 0, _count_forgetting(right, seen), np.nan)
        aum[rows] = ratio((margins * seen).sum(axis=1), n_seen)
    return DataMap(confidence, variability, correctness, forgetting_events, correctness == 0, aum)


def _label_probs_and_margins(block: Floats, top: Floats, labels: Ints, from_logits: bool) -> tuple[Floats, Floats]:
    given = at_labels(block, labels).astype(np.float64, order="F")
    rival = without_labels(block, labels).max(axis=-1)
    if not from_logits:
        return given, floored_log(given) - floored_log(rival)
    weights, totals = exponentiate(block, top)
    return at_labels(weights, labels) / totals, given - rival


def _count_forgetting(right: Bools, seen: Bools) -> Ints:
    events = np.zeros(len(right), dtype=np.int64)
    was_right = np.zeros(len(right), dtype=bool)
    for is_right, is_seen in zip(right.T, seen.T, strict=True):
        events += was_right & is_seen & ~is_right
        was_right = np.where(is_seen, is_right, was_right)
    return events


def map_regions(confidence: ArrayLike, variability: ArrayLike, *, fraction: float = 0.33) -> Regions:
    """Give each row one region: the most variable are ambiguous, and the rest easy if confidence reaches 0.5.

    The paper ranks rows in three overlapping lists; one region a row is this package's reading. The ambiguous
    region is a quantile, so it fills even on clean data: look at the cut-off. Ties go to the earlier row, and a
    row whose variability is 0 is never ambiguous.

    Args:
        confidence: From `data_map`, shape `(rows,)`.
        variability: From `data_map`, shape `(rows,)`.
        fraction: The share of the rows on the map to call ambiguous, rounded down.

    Example:
        >>> regions = map_regions([0.9, 0.5, 0.1], [0.05, 0.4, 0.02], fraction=0.34)
        >>> [REGIONS[index] for index in regions.region]
        ['easy', 'ambiguous', 'hard']
    """
    check_share(fraction, "fraction")
    mean, spread = as_floats(confidence, "confidence"), as_floats(variability, "variability")
    if mean.ndim != 1 or mean.shape != spread.shape:
        raise DifficultyError(f"confidence and variability need one value a row, not {mean.shape} and {spread.shape}.")
    on_map = ~(np.isnan(mean) | np.isnan(spread))
    region = np.where(mean >= 0.5, np.int8(REGIONS.index("easy")), np.int8(REGIONS.index("hard")))
    region[~on_map] = -1
    candidates = spread[on_map & (spread > 1e-12)]  # The mean of equal values can be off by a rounding error.
    n_ambiguous = min(math.floor(fraction * np.count_nonzero(on_map) + 1e-9), len(candidates))
    if not n_ambiguous:
        return Regions(region, math.nan)
    candidates.partition(-n_ambiguous)
    cutoff = candidates[-n_ambiguous]
    ambiguous = on_map & (spread > cutoff)
    ambiguous[np.flatnonzero(on_map & (spread == cutoff))[: n_ambiguous - np.count_nonzero(ambiguous)]] = True
    region[ambiguous] = REGIONS.index("ambiguous")
    return Regions(region, float(cutoff))


def early_exit(predictions: ArrayLike, labels: ArrayLike, *, from_logits: bool | None = None) -> Floats:
    """The share of the layers (or checkpoints) that pass before the prediction is right for good.

    It is the position of the last wrong step, counted from 1, over the number of steps: 0 if every step is right,
    and 1 exactly when the last is wrong. Higher is harder (after Mickus, Sinha and Vázquez, 2025).

    Args:
        predictions: Logits or probabilities, shape `(rows, steps, classes)`. A step that is all NaN is skipped.
        labels: Class indices, shape `(rows,)`.
        from_logits: Only the top class matters, so any scores pass by default. `False` insists on probabilities.

    Returns:
        Shape `(rows,)`; NaN for a row that is unlabelled or was never seen.

    Example:
        >>> early_exit([[[0, 1], [1, 0], [0, 1], [1, 0]]], labels=[0]).tolist()
        [0.75]
    """
    scores = as_rows(predictions, "predictions", ("rows", "steps", "classes"))
    labels = as_labels(labels, scores.shape[0], scores.shape[-1])
    result = np.empty(len(labels))
    for rows, block, seen in step_blocks(scores, from_logits=from_logits):
        seen &= labels[rows, None] >= 0
        position = seen.cumsum(axis=1)
        wrong = seen & ~top_and_right(block, labels[rows])[1]
        result[rows] = ratio((position * wrong).max(axis=1), position[:, -1])
    return result


def accuracy_by_step(predictions: ArrayLike, labels: ArrayLike) -> Floats:
    """Accuracy at each epoch or layer, over the labelled rows seen there; NaN where there are none.

    Args:
        predictions: Logits or probabilities, shape `(rows, steps, classes)`.
        labels: Class indices, shape `(rows,)`.

    Example:
        >>> accuracy_by_step([[[0, 1], [1, 0]], [[0, 1], [0, 1]]], labels=[0, 1]).tolist()
        [0.5, 1.0]
    """
    scores = as_rows(predictions, "predictions", ("rows", "steps", "classes"))
    labels = as_labels(labels, scores.shape[0], scores.shape[-1])
    n_right, n_seen = np.zeros((2, scores.shape[1]))
    for rows, block, seen in step_blocks(scores, from_logits=None):
        seen &= labels[rows, None] >= 0
        n_right += (seen & top_and_right(block, labels[rows])[1]).sum(axis=0)
        n_seen += seen.sum(axis=0)
    return ratio(n_right, n_seen)


def estimated_max_variability(predictions: ArrayLike, *, from_logits: bool = False) -> Floats:
    """Variability without a label: the largest that any class would give (Liu et al., 2022).

    It lies between 0 and 0.5, and higher is more ambiguous.

    Args:
        predictions: Shape `(rows, epochs, classes)`, with two or more epochs. One that is all NaN is skipped.
        from_logits: Whether predictions are logits.

    Example:
        >>> estimated_max_variability([[[0.2, 0.4, 0.4], [0.8, 0.1, 0.1]]]).round(4).tolist()
        [0.3]
    """
    scores = as_rows(predictions, "predictions", ("rows", "epochs", "classes"))
    if scores.shape[1] < 2:
        raise DifficultyError("Variability needs the predictions of two or more epochs.")
    result = np.empty(len(scores))
    for rows, block, seen in step_blocks(scores, from_logits=from_logits):
        probs, weights = softmax(block) if from_logits else block, ratio(seen, seen.sum(axis=1, keepdims=True))
        deviations = probs - np.einsum("re,rek->rk", weights, probs)[:, None]
        result[rows] = np.sqrt(np.einsum("re,rek->rk", weights, deviations**2).max(axis=1))
    return result
