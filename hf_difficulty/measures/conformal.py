"""Split conformal prediction: sets of classes that hold the label with a chosen probability."""

import json
import math
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _thresholds
from ._set_scores import Scorer, with_top_class
from ._validation import (
    Bools,
    DifficultyError,
    Floats,
    Ints,
    as_labels,
    as_rows,
    check_count,
    check_share,
    count_labelled,
    count_voted,
    warn,
)
from .alignment import voted_blocks
from .plausibilities import Plausibilities, as_shares
from .probabilities import by_row

_FORMAT, _FORMAT_VERSION = "hf_difficulty.conformal", 1


@dataclass(frozen=True)
class ConformalPredictor:
    """A calibrated rule that turns probabilities into sets of classes. Make one with `fit` or `load`.

    Attributes:
        threshold: The highest score that enters a set (for LAC the score is `1 - p`), or one for each class when
            calibration was class-conditional. Infinity admits everything.
        alpha: The error rate that it was calibrated for.
        n_classes: The number of classes.
        n_calibration: The number of rows that calibrated it.

    The other attributes are the settings given to `fit`.

    Example:
        >>> calibration_probs = [[p / 10, 1 - p / 10] for p in range(1, 10)]
        >>> predictor = ConformalPredictor.fit(calibration_probs, labels=[0] * 9, alpha=0.3)
        >>> predictor.predict([[0.6, 0.4], [0.9, 0.1]]).tolist()
        [[True, True], [True, False]]
    """

    threshold: float | tuple[float, ...]
    alpha: float
    n_classes: int
    n_calibration: int
    method: str = "lac"
    randomized: bool = False
    allow_empty: bool = True
    penalty: float = 0.01
    k_reg: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        check_share(self.alpha, "alpha")
        check_count(self.n_classes, "n_classes", low=2)
        self._scorer()
        thresholds = np.asarray(self.threshold, dtype=np.float64)
        if thresholds.shape not in ((), (self.n_classes,)) or np.isnan(thresholds).any():
            raise DifficultyError(f"threshold must be one number, or one for each of the {self.n_classes} classes.")

    @classmethod
    def fit(
        cls,
        predictions: ArrayLike,
        labels: ArrayLike,
        *,
        alpha: float = 0.1,
        method: str = "lac",
        class_conditional: bool = False,
        randomized: bool = False,
        allow_empty: bool = True,
        penalty: float = 0.01,
        k_reg: int = 1,
        seed: int = 0,
        from_logits: bool = False,
    ) -> Self:
        """Calibrate on rows that the model was not trained on.

        The set of a new row that is exchangeable with them holds its label with probability at least `1 - alpha`.
        With too few rows for that promise, every set holds every class, and a warning says how many are needed.

        Args:
            predictions: Shape `(rows, classes)`.
            labels: Class indices, shape `(rows,)`. Rows marked -1 or -100 are skipped.
            alpha: The error rate.
            method: `"lac"` (Sadinle et al., 2019) gives the smallest sets, `"aps"` (Romano et al., 2020) adapts them
                to the row, and `"raps"` (Angelopoulos et al., 2021) trims APS's long tails. The last two never add a
                class of probability 0, so a label with that probability is missed.
            class_conditional: Calibrate each class on its own rows, so that each has the promised coverage.
            randomized: For APS and RAPS, count a random share of a class's own probability, which makes sets
                smaller. The share is fixed by `seed` and the row's values.
            allow_empty: If false, the top class joins every set. It always does for plain APS and RAPS.
            penalty: What RAPS adds to the score for each rank beyond `k_reg`.
            k_reg: The number of ranks that RAPS leaves unpenalised.
            seed: For `randomized`.
            from_logits: Whether `predictions` are logits.
        """
        check_share(alpha, "alpha")
        scorer = Scorer(method, bool(randomized), penalty, k_reg, seed)
        values = as_rows(predictions, "calibration predictions")
        n_classes = values.shape[1]
        labels = as_labels(labels, values.shape[0], n_classes, "calibration labels")
        n_labelled = count_labelled(labels)
        scores = _label_scores(scorer, values, labels, from_logits, "calibration predictions")
        threshold = (
            _thresholds.by_class(scores, labels, alpha, n_classes)
            if class_conditional
            else _thresholds.split(scores[labels >= 0], alpha)
        )
        _warn_of_full_sets(threshold, alpha)
        return cls(threshold, alpha, n_classes, n_labelled, allow_empty=bool(allow_empty), **asdict(scorer))

    @classmethod
    def fit_votes(
        cls,
        predictions: ArrayLike,
        votes: ArrayLike | Plausibilities,
        *,
        alpha: float = 0.1,
        method: str = "lac",
        n_draws: int = 10,
        ecdf_correction: bool = False,
        randomized: bool = False,
        allow_empty: bool = True,
        penalty: float = 0.01,
        k_reg: int = 1,
        seed: int = 0,
        from_logits: bool = False,
    ) -> Self:
        """Monte Carlo conformal prediction: calibrate on labels drawn from the votes (Stutz et al., 2023).

        Sets then cover a label drawn from a new row's votes, which `aggregated_coverage` measures. The promise is
        `1 - alpha` for one draw or with the correction; otherwise it is `1 - 2 * alpha`, and in practice close to
        `1 - alpha`. Rows without votes are skipped.

        Args:
            votes: Counts or shares of shape `(rows, classes)`, or `Plausibilities`, whose mean is used.
            n_draws: The labels to draw for each row. More make the threshold steadier.
            ecdf_correction: Spend a random half of the rows on calibrating the other half's p-values. This version
                uses their finite-sample rank, where the paper uses the plain empirical distribution.
            seed: For the draws and the halves, and for `randomized`.

        The other arguments are those of `fit`.
        """
        check_share(alpha, "alpha")
        check_count(n_draws, "n_draws", high=10_000)
        scorer = Scorer(method, bool(randomized), penalty, k_reg, seed)
        truth = as_shares(votes)
        n_voted = count_voted(truth._has_votes)
        rng = np.random.default_rng(seed)
        parts = voted_blocks(predictions, truth, from_logits)
        scores = np.concatenate(
            [
                np.take_along_axis(scorer.of_classes(block), _draw(rng, shares, n_draws), axis=1)
                for block, shares in parts
            ]
        )
        threshold = (
            _thresholds.ecdf_corrected(rng.permutation(scores), alpha)
            if ecdf_correction
            else _thresholds.split(scores, alpha)
        )
        _warn_of_full_sets(threshold, alpha, halved=ecdf_correction)
        return cls(threshold, alpha, truth.shape[1], n_voted, allow_empty=bool(allow_empty), **asdict(scorer))

    def predict(self, predictions: ArrayLike, *, from_logits: bool = False) -> Bools:
        """Mark the classes in each row's set: shape `(rows, classes)`. An empty set is a sign of doubt, not ease."""
        values = as_rows(predictions, "predictions")
        if values.shape[1] != self.n_classes:
            raise DifficultyError(f"predictions have {values.shape[1]} classes, but calibration had {self.n_classes}.")
        scorer, thresholds = self._scorer(), np.array(self.threshold, dtype=np.float64, ndmin=2)

        def choose(_: slice, probs: Floats) -> Bools:
            chosen = scorer.sets(probs, thresholds)
            return chosen if self.allow_empty else with_top_class(chosen, probs)

        return by_row(choose, values, np.empty(values.shape, bool), from_logits)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the predictor as a small JSON file, in which an infinite threshold is `null`."""
        thresholds = np.asarray(self.threshold, dtype=np.float64)
        state = asdict(self) | {"threshold": np.where(np.isinf(thresholds), None, thresholds).tolist()}  # type: ignore[call-overload]
        text = json.dumps({"format": _FORMAT, "version": _FORMAT_VERSION, **state}, indent=2, default=np.generic.item)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file that `save` wrote."""
        try:
            state = json.loads(Path(path).read_text(encoding="utf-8"))
            if (state.pop("format"), state.pop("version")) == (_FORMAT, _FORMAT_VERSION):
                return cls(threshold=_read_threshold(state.pop("threshold")), **state)
        except OSError as error:
            raise DifficultyError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise DifficultyError(f"{path} is not a saved conformal predictor; write one with save().") from None
        raise DifficultyError(f"{path} is in a format that this release cannot read; upgrade hf_difficulty.")

    def _scorer(self) -> Scorer:
        return Scorer(self.method, self.randomized, self.penalty, self.k_reg, self.seed)


def _read_threshold(saved: Any) -> Any:
    if isinstance(saved, list):
        return tuple(map(_read_threshold, saved))
    return math.inf if saved is None else float(saved)


def cross_conformal_sets(
    predictions: ArrayLike,
    labels: ArrayLike,
    *,
    alpha: float = 0.1,
    method: str = "lac",
    n_folds: int | None = 5,
    seed: int = 0,
    from_logits: bool = False,
) -> Bools:
    """Conformal sets for held-out rows when there are no others to calibrate on.

    The labelled rows are dealt at random into folds, and each fold's sets are calibrated on the other folds, so no
    row calibrates itself. With `n_folds=None`, each is calibrated on all the other rows. Unlabelled rows get sets
    too. The other arguments are those of `ConformalPredictor.fit`.

    Returns:
        Shape `(rows, classes)`: whether each class is in the row's set.
    """
    check_share(alpha, "alpha")
    scorer = Scorer(method, False, ConformalPredictor.penalty, ConformalPredictor.k_reg, seed)
    values = as_rows(predictions, "predictions")
    labels = as_labels(labels, *values.shape)
    count_labelled(labels)
    scores = _label_scores(scorer, values, labels, from_logits, "predictions")[labels >= 0]
    thresholds = np.full(len(labels), _thresholds.split(scores, alpha))
    if n_folds is None:
        thresholds[labels >= 0] = _thresholds.leave_one_out(scores, alpha)
    else:
        check_count(n_folds, "n_folds", low=2, high=1000)
        thresholds[labels >= 0] = _thresholds.out_of_fold(scores, alpha, n_folds, seed)
    if np.isinf(thresholds).any():
        n_others = _thresholds.rows_needed(alpha)
        n_needed = n_others + 1 if n_folds is None else math.ceil(n_others * n_folds / (n_folds - 1))
        warn(f"alpha={alpha} needs at least {n_needed} labelled rows; with {len(scores)}, sets hold every class.")
    sets = np.empty(values.shape, bool)
    return by_row(lambda rows, probs: scorer.sets(probs, thresholds[rows, None]), values, sets, from_logits)


def _label_scores(scorer: Scorer, values: Any, labels: Ints, from_logits: bool, name: str) -> Floats:
    scores = np.empty(len(labels))
    return by_row(lambda rows, probs: scorer.of_labels(probs, labels[rows]), values, scores, from_logits, name)


def _draw(rng: np.random.Generator, shares: Floats, n_draws: int) -> Ints:
    """Labels drawn from each row's shares, in random order: shape (rows, n_draws)."""
    counts = rng.multinomial(n_draws, shares)
    labels = np.repeat(np.tile(np.arange(shares.shape[1]), len(shares)), counts.ravel())
    return rng.permuted(labels.reshape(len(shares), n_draws), axis=1)


def _warn_of_full_sets(threshold: float | tuple[float, ...], alpha: float, *, halved: bool = False) -> None:
    needs = f"alpha={alpha} needs at least {_thresholds.rows_needed(alpha)} calibration rows"
    if halved:
        needs += " in each half of the ECDF correction, and often several times that"
    short = np.flatnonzero(np.isinf(threshold))
    if short.size and isinstance(threshold, tuple):
        names = ", ".join(map(str, short[:10])) + (f" and {len(short) - 10} more" if len(short) > 10 else "")
        warn(f"{needs} of each class; these classes have fewer, and are in every set: {names}.", stacklevel=3)
    elif short.size:
        warn(f"{needs}; with too few, every set holds every class.", stacklevel=3)
