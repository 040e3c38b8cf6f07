"""Whether a model's confidence matches how often it is right."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import at_labels, exponentiate, floored_log, map_blocks, ratio, top_and_right
from ._validation import Bools, Floats, Ints, as_labels, as_rows, check_choice, check_count, count_labelled

MAX_BINS = 100_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """Calibration of the top class over the labelled rows. Lower is better, except for accuracy.

    Attributes:
        ece: Expected calibration error: the gap between accuracy and confidence, averaged over bins by their size.
        mce: The largest gap of any bin that holds a row.
        brier: Mean squared distance from the one-hot label, from 0 to 2.
        nll: Mean negative log-likelihood, in nats. Probabilities, unlike logits, are floored at 1e-12.
        accuracy: The share of rows whose top class is the label.
        noise_floor: About the ECE that a perfectly calibrated model with these confidences would score.
        n_skipped: Unlabelled rows.
        bin_edges: Shape `(n_bins + 1,)`.
        bin_count: Rows in each bin.
        bin_confidence: Mean confidence of each bin; NaN where it is empty.
        bin_accuracy: Accuracy of each bin; NaN where it is empty.
    """

    ece: float
    mce: float
    brier: float
    nll: float
    accuracy: float
    noise_floor: float
    n_skipped: int
    bin_edges: Floats
    bin_count: Ints
    bin_confidence: Floats
    bin_accuracy: Floats


class Bins:
    """Running totals for confidence bins, which are of equal width unless `equalise` moves their edges."""

    def __init__(self, n_bins: int, closed: str) -> None:
        check_count(n_bins, "n_bins", high=MAX_BINS)
        check_choice(closed, "closed", ("right", "left"))
        self.n_bins = int(n_bins)
        self.edges = np.arange(self.n_bins + 1) / self.n_bins
        self._is_below = np.less_equal if closed == "right" else np.less
        self._is_equalised = False
        self.totals = np.zeros((4, self.n_bins))
        self.count, self.confidence, self.right, self.variance = self.totals

    def equalise(self, confidence: Floats) -> None:
        """Give each bin as many of these confidences as ties allow. A bin then includes its upper edge."""
        last_in_bin = (np.arange(1, self.n_bins) * len(confidence) - 1) // self.n_bins
        self.edges[1:-1] = np.sort(confidence)[last_in_bin]
        self._is_equalised = True

    def index(self, confidence: Floats) -> Ints:
        if self._is_equalised:
            return np.searchsorted(self.edges[1:-1], confidence)
        # Edges take the precision of the input, so that 0.8 lies on its edge in float32 too.
        nearest_edge = np.minimum(confidence * self.n_bins + 0.5, self.n_bins).astype(np.intp)
        index = nearest_edge - self._is_below(confidence, self.edges.astype(confidence.dtype).take(nearest_edge))
        return np.clip(index, 0, self.n_bins - 1, out=index)

    def tally(self, confidence: Floats, right: Bools, labelled: Bools) -> Floats:
        """What some rows would add to `totals`."""
        if not labelled.all():
            confidence, right = confidence[labelled], right[labelled]
        index = self.index(confidence)
        confidence = confidence.astype(np.float64, copy=False)
        outcomes = np.bincount(2 * index + right, minlength=2 * self.n_bins)
        sums, squares = (np.bincount(index, weights, self.n_bins) for weights in (confidence, confidence * confidence))
        return np.array([outcomes[::2] + outcomes[1::2], sums, outcomes[1::2], sums - squares])

    @property
    def ece(self) -> float:
        return float(np.abs(self.right - self.confidence).sum() / self.count.sum())

    @property
    def noise_floor(self) -> float:
        # Chance makes each bin's count of right rows roughly normal, and E|X| = sqrt(2 variance / pi).
        return float(np.sqrt(2 / math.pi * np.maximum(self.variance, 0)).sum() / self.count.sum())


def confidence_and_right(predictions: Any, labels: ArrayLike, from_logits: bool) -> tuple[Floats, Bools]:
    """For each labelled row, the probability of its top class, and whether that is its label."""
    scores = as_rows(predictions, "predictions")
    labels = as_labels(labels, *scores.shape)
    count_labelled(labels)
    parts = map_blocks(lambda rows, block: top_class(block, labels[rows], from_logits), scores, from_logits=from_logits)
    confidence, right = map(np.concatenate, zip(*parts, strict=True))
    return confidence[labels >= 0], right[labels >= 0]


def top_class(block: Floats, labels: Ints, from_logits: bool) -> tuple[Floats, Bools]:
    top, right = top_and_right(block, labels)
    return 1 / exponentiate(block, top)[1] if from_logits else top, right


def bins_for(scores: Any, labels: ArrayLike, n_bins: int, from_logits: bool, closed: str, binning: str) -> Bins:
    check_choice(binning, "binning", ("width", "mass"))
    bins = Bins(n_bins, closed)
    if binning == "mass":
        bins.equalise(confidence_and_right(scores, labels, from_logits)[0])
    return bins


def expected_calibration_error(
    probs: ArrayLike,
    labels: ArrayLike,
    *,
    n_bins: int = 15,
    from_logits: bool = False,
    closed: str = "right",
    binning: str = "width",
) -> float:
    """The `ece` of `calibration` alone, which is quicker. The arguments are the same.

    Example:
        >>> round(expected_calibration_error([[0.92, 0.08], [1, 0]], labels=[0, 1], n_bins=10), 4)
        0.46
    """
    scores = as_rows(probs, "predictions")
    labels = as_labels(labels, *scores.shape)
    count_labelled(labels)
    bins = bins_for(scores, labels, n_bins, from_logits, closed, binning)

    def tally(rows: slice, block: Floats) -> Floats:
        return bins.tally(*top_class(block, labels[rows], from_logits), labels[rows] >= 0)

    bins.totals += sum(map_blocks(tally, scores, from_logits=from_logits))
    return bins.ece


def calibration(
    predictions: ArrayLike,
    labels: ArrayLike,
    *,
    n_bins: int = 15,
    from_logits: bool = False,
    closed: str = "right",
    binning: str = "width",
) -> Calibration:
    """Compare confidence with accuracy, bin by bin (Naeini et al., 2015; Guo et al., 2017).

    ECE is biased upward on small samples: read it against `noise_floor`.

    Args:
        predictions: Shape `(rows, classes)`.
        labels: Class indices, shape `(rows,)`. Rows marked -1 or -100 are skipped and counted.
        n_bins: The number of bins between 0 and 1.
        from_logits: Whether predictions are logits.
        closed: The side on which a bin includes its edge. A confidence of 1 is always in the last bin.
        binning: Bins of equal `"width"`, or of equal `"mass"`: with as many rows each as ties allow, whatever `closed`.

    Example:
        >>> result = calibration([[0.8, 0.2], [0.8, 0.2]], labels=[0, 1])
        >>> round(result.ece, 4), round(result.brier, 4)
        (0.3, 0.68)
    """
    scores = as_rows(predictions, "predictions")
    labels = as_labels(labels, *scores.shape)
    n_labelled = count_labelled(labels)
    bins = bins_for(scores, labels, n_bins, from_logits, closed, binning)

    def tally(rows: slice, block: Floats) -> tuple[Floats, float, float]:
        labelled = labels[rows] >= 0
        top, right = top_and_right(block, labels[rows])
        given = at_labels(block, labels[rows]).astype(np.float64)
        if from_logits:
            weights, totals = exponentiate(block, top)
            log_probs = given - top - np.log(totals)
            top, given, squares = 1 / totals, np.exp(log_probs), _sum_of_squares(weights) / totals**2
        else:
            log_probs, squares = floored_log(given), _sum_of_squares(block)
        errors = np.maximum(squares - 2 * given + 1, 0)
        return bins.tally(top, right, labelled), errors.sum(where=labelled), log_probs.sum(where=labelled)

    brier = nll = 0.0
    for totals, squared_error, log_likelihood in map_blocks(tally, scores, from_logits=from_logits):
        bins.totals += totals
        brier += squared_error
        nll -= log_likelihood
    return Calibration(
        ece=bins.ece,
        mce=float(np.nanmax(ratio(np.abs(bins.right - bins.confidence), bins.count))),
        brier=float(brier / n_labelled),
        nll=float(nll / n_labelled),
        accuracy=float(bins.right.sum() / n_labelled),
        noise_floor=bins.noise_floor,
        n_skipped=len(labels) - n_labelled,
        bin_edges=bins.edges,
        bin_count=bins.count.astype(np.int64),
        bin_confidence=ratio(bins.confidence, bins.count),
        bin_accuracy=ratio(bins.right, bins.count),
    )


def _sum_of_squares(block: Floats) -> Floats:
    return np.einsum("ij,ij->i", block, block)
