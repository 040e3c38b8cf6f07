"""Usable information: how much an input tells a model about its label."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import PROBABILITY_FLOOR, blocks, floored_log, label_log_probs
from ._validation import (
    DifficultyError,
    Floats,
    Ints,
    as_floats,
    as_labels,
    as_rows,
    check_count,
    check_positive,
    count_labelled,
)
from .estimates import estimate_mean


@dataclass(frozen=True, eq=False)
class UsableInformation:
    """Pointwise and mean usable information, in bits.

    Attributes:
        pvi: One value a row, NaN where it is unlabelled. Lower is harder; it may be negative.
        v_information: The mean of `pvi`; NaN without labelled rows.
        standard_error: The standard error of that mean; NaN with fewer than two labelled rows.
        n_skipped: Unlabelled rows.
        n_floored: Rows in which a probability of the label was raised to 1e-12.
    """

    pvi: Floats
    v_information: float
    standard_error: float
    n_skipped: int
    n_floored: int


def label_frequencies(labels: ArrayLike, n_classes: int, *, smoothing: float = 0) -> Floats:
    """The share of each class among the labelled rows, after adding `smoothing` to every count.

    Example:
        >>> label_frequencies([0, 0, -1], n_classes=2, smoothing=1).tolist()
        [0.75, 0.25]
    """
    check_count(n_classes, "n_classes")
    check_positive(smoothing, "smoothing", or_zero=True)
    labels = as_labels(labels, None, n_classes)
    if not smoothing:
        count_labelled(labels)
    counts = np.bincount(labels[labels >= 0], minlength=n_classes) + smoothing
    return counts / counts.sum()


def pointwise_v_information(
    predictions: ArrayLike, labels: ArrayLike, null_probs: ArrayLike | None = None, *, from_logits: bool = False
) -> UsableInformation:
    """How many bits the input adds to what is known of the label without it (Ethayarajh et al., 2022).

    PVI is `log2 p(label | input) - log2 p(label | no input)`. Its mean estimates V-information only on rows that
    the model was not trained on.

    Args:
        predictions: Shape `(rows, classes)`.
        labels: Class indices, shape `(rows,)`; -1 or -100 for an unlabelled row.
        null_probs: The probabilities of a model that sees no input, shape `(classes,)` or `(rows, classes)`;
            by default the frequencies of `labels`. A model that sees part of the input gives conditional
            V-information (Hewitt et al., 2021).
        from_logits: Whether `predictions` are logits. `null_probs` never are.

    Example:
        >>> pointwise_v_information([[1, 0], [0.75, 0.25]], labels=[0, 1]).pvi.tolist()
        [1.0, -1.0]
    """
    scores = as_rows(predictions, "predictions")
    n_rows, n_classes = scores.shape
    labels = as_labels(labels, n_rows, n_classes)
    null = label_frequencies(labels, n_classes) if null_probs is None else null_probs
    log_floor = floored_log(np.array(PROBABILITY_FLOOR))
    null_log_probs = _null_log_probs(null, labels, n_classes)
    floored = null_log_probs <= log_floor
    pvi = np.empty(n_rows)
    for rows, block in blocks(scores, from_logits=from_logits):
        log_probs = label_log_probs(block, labels[rows], from_logits=from_logits)
        pvi[rows] = (log_probs - null_log_probs[rows]) / math.log(2)
        if not from_logits:
            floored[rows] |= log_probs <= log_floor
    labelled = labels >= 0
    pvi[~labelled] = np.nan
    mean = estimate_mean(pvi)
    return UsableInformation(
        pvi=pvi,
        v_information=mean.value,
        standard_error=mean.standard_error,
        n_skipped=n_rows - mean.n,
        n_floored=int(np.count_nonzero(floored & labelled)),
    )


def _null_log_probs(null_probs: ArrayLike, labels: Ints, n_classes: int) -> Floats:
    name = "the null model's predictions"
    null = as_floats(null_probs, name)
    if null.shape == (n_classes,):
        ((_, prior),) = blocks(null[None], from_logits=False, name=name)
        return floored_log(prior[0])[np.maximum(labels, 0)]
    if null.shape != (len(labels), n_classes):
        raise DifficultyError(
            f"The null model's predictions must have shape ({n_classes},) or {len(labels), n_classes}, "
            f"not {null.shape}."
        )
    parts = blocks(null, from_logits=False, name=name)
    return np.concatenate([label_log_probs(block, labels[rows], from_logits=False) for rows, block in parts])
