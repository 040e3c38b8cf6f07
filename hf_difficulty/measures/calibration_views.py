"""The expected calibration error by class, by epoch, and with its uncertainty."""

import numpy as np
from numpy.typing import ArrayLike

from ._blocks import blocks, row_slices, step_blocks
from ._validation import Floats, Ints, as_labels, as_rows, check_count, check_share, count_labelled
from .calibration_error import Bins, bins_for, confidence_and_right, top_class
from .estimates import Estimate
from .probabilities import as_probabilities


def classwise_calibration_error(
    predictions: ArrayLike, labels: ArrayLike, *, n_bins: int = 15, from_logits: bool = False, closed: str = "right"
) -> float:
    """The calibration error of each class's probability, top or not, averaged over classes (Kull et al., 2019).

    Bins are of equal width. Most probabilities are near 0 where classes are many, so compare it only within one
    task. The arguments are those of `calibration`.

    Example:
        >>> round(classwise_calibration_error([[0.5, 0.5, 0]] * 2, labels=[0, 2]), 4)
        0.3333
    """
    scores = as_rows(predictions, "predictions")
    labels = as_labels(labels, *scores.shape)
    n_labelled, classes, bins = count_labelled(labels), np.arange(scores.shape[1]), Bins(n_bins, closed)
    gaps = np.zeros(len(classes) * bins.n_bins)
    for rows, block in blocks(scores, from_logits=from_logits):
        probs = as_probabilities(block, from_logits)
        cells = bins.index(probs if from_logits else block) + classes * bins.n_bins
        errors = ((labels[rows, None] == classes) - probs) * (labels[rows, None] >= 0)
        gaps += np.bincount(cells.ravel(), errors.ravel(), len(gaps))
    return float(np.abs(gaps).sum() / (n_labelled * len(classes)))


def ece_by_epoch(predictions: ArrayLike, labels: ArrayLike, *, n_bins: int = 15, from_logits: bool = False) -> Floats:
    """The expected calibration error after each epoch, which shows when a model grows overconfident.

    Args:
        predictions: Shape `(rows, epochs, classes)`, such as a recording's `logits("eval")`. A row's epoch that is
            all NaN is skipped, and an epoch without rows gets NaN.
        labels: Class indices, shape `(rows,)`. Rows marked -1 or -100 are skipped.
        n_bins: The number of equal-width bins.
        from_logits: Whether predictions are logits.

    Example:
        >>> ece_by_epoch([[[0.6, 0.4], [0.9, 0.1]]] * 2, labels=[0, 1]).round(4).tolist()
        [0.1, 0.4]
    """
    scores = as_rows(predictions, "predictions", ("rows", "epochs", "classes"))
    labels = as_labels(labels, scores.shape[0], scores.shape[2])
    count_labelled(labels)
    epochs = [Bins(n_bins, "right") for _ in range(scores.shape[1])]
    for rows, block, seen in step_blocks(scores, from_logits=from_logits):
        confidence, right = top_class(block, labels[rows], from_logits)
        for epoch, bins in enumerate(epochs):
            bins.totals += bins.tally(confidence[:, epoch], right[:, epoch], seen[:, epoch] & (labels[rows] >= 0))
    return np.array([bins.ece if bins.count.any() else np.nan for bins in epochs])


def ece_interval(
    predictions: ArrayLike,
    labels: ArrayLike,
    *,
    level: float = 0.95,
    n_resamples: int = 1000,
    seed: int = 0,
    n_bins: int = 15,
    from_logits: bool = False,
    closed: str = "right",
    binning: str = "width",
) -> Estimate:
    """The expected calibration error with a bootstrap interval over rows. Other arguments are those of `calibration`.

    Resampling adds noise, which raises ECE, so plain percentiles can lie wholly above the value. Here they are
    shifted to centre on it. The interval is for the ECE that this many rows show on average, with its upward bias:
    compare it with the noise floor, not with 0.

    Args:
        level: The confidence level.
        n_resamples: How often the rows are drawn again, with replacement. The bins stay as they are.
        seed: Seeds those draws.

    Example:
        >>> ece = ece_interval([[0.9, 0.1]] * 100, labels=[0, 1] * 50)
        >>> round(ece.value, 4), [round(end, 1) for end in ece.interval]
        (0.4, [0.3, 0.5])
    """
    check_share(level, "level")
    check_count(n_resamples, "n_resamples", low=2)
    check_count(seed, "seed", low=0)
    bins = bins_for(predictions, labels, n_bins, from_logits, closed, binning)
    index, errors = _binned_errors(predictions, labels, bins, from_logits)
    n_rows, rng = len(index), np.random.default_rng(seed)

    # Random reads are slow in a large array, so the draws are shared out among blocks, and made block by block.
    parts = [(index[rows], errors[rows]) for rows in row_slices(index.shape)]
    shares = np.array([len(part) for part, _ in parts]) / n_rows

    def resample(count: int) -> Floats:
        gaps = np.zeros((count, bins.n_bins))
        for (its_index, its_errors), sizes in zip(parts, rng.multinomial(n_rows, shares, count).T, strict=True):
            for its_gaps, size in zip(gaps, sizes, strict=True):
                drawn = rng.integers(len(its_index), size=size)
                its_gaps += np.bincount(its_index[drawn], its_errors[drawn], bins.n_bins)
        return np.abs(gaps).sum(axis=1) / n_rows

    value = float(np.abs(np.bincount(index, errors)).sum() / n_rows)
    resampled = np.concatenate([resample(run.stop - run.start) for run in row_slices((n_resamples, bins.n_bins))])
    ends = np.quantile(resampled - resampled.mean() + value, [(1 - level) / 2, (1 + level) / 2]).clip(0, 1)
    return Estimate(value, (float(ends[0]), float(ends[1])), float(resampled.std(ddof=1)), n_rows)


def ece_by_row(logits: Floats, labels: Ints) -> Floats:
    """Each labelled row's part in the ECE: its error, signed as its bin's gap is. The parts' mean is the ECE, and their
    variance is the delta method's, so that models can be compared row by row."""
    index, errors = _binned_errors(logits, labels, Bins(15, "right"), from_logits=True)
    return np.sign(np.bincount(index, errors))[index] * errors


def _binned_errors(predictions: ArrayLike, labels: ArrayLike, bins: Bins, from_logits: bool) -> tuple[Ints, Floats]:
    confidence, right = confidence_and_right(predictions, labels, from_logits)
    return bins.index(confidence), right - confidence.astype(np.float64)
