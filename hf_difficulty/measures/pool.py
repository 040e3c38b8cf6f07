"""Difficulty as a pool of models sees it, beside difficulty as people do (Mickus, Sinha and Vázquez, 2025)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._blocks import ratio, row_slices
from ._validation import (
    Bools,
    DifficultyError,
    Floats,
    Ints,
    as_array,
    as_floats,
    as_labels,
    as_rows,
    as_votes,
    check_same_shape,
    warn,
)
from .conformal import ConformalPredictor, cross_conformal_sets
from .correlations import Correlation, correlation
from .dynamics import early_exit, training_dynamics
from .probabilities import entropy, softmax
from .votes import annotation_entropy, dissensus

_ALPHAS = {"M_CP_05": 0.05, "M_CP_10": 0.1, "M_CP_20": 0.2}

INDICATORS = MappingProxyType(
    dict.fromkeys(("H_ent", "H_dis"), "human")
    | dict.fromkeys(("M_dis", "M_ent", "M_avg_ent", *_ALPHAS), "label_free")
    | dict.fromkeys(("M_fail", "M_1st_layer", "M_1st_ckpt", "M_avg_ckpt", "M_avg_ckpt_p"), "label_based")
)
DEPTH_GROUPS = ("easy", "resembles_another_class", "ambiguous_without_label", "ambiguous")


@dataclass(frozen=True, eq=False)
class PoolIndicators:
    """The thirteen indicators. Each rises with difficulty, and entropies are in bits.

    Attributes:
        values: For each name in `INDICATORS`, one value a row; NaN where its inputs are missing.
        labels: The labels that the models were held to.
        tied_majority: Rows whose top vote count is shared.
    """

    values: dict[str, Floats]
    labels: Ints
    tied_majority: Bools

    def correlations(self, *, level: float = 0.95) -> dict[str, dict[tuple[str, str], Correlation]]:
        """Every pair of indicators, in either order, over `"all"` rows, those that most models `"fail"`, and those
        on which they tend to `"succeed"`. A label-free indicator is low both when the pool is surely right and when
        it is surely wrong, so its correlation with a label-based one changes sign between the last two."""
        fail = self.values["M_fail"]
        tables = {}
        for subset, rows in {"all": slice(None), "fail": fail > 0.5, "succeed": fail <= 0.5}.items():
            columns = {name: values[rows] for name, values in self.values.items()}  # type: ignore[call-overload]
            table = {(a, b): correlation(columns[a], columns[b], level=level) for a, b in combinations(columns, 2)}
            tables[subset] = table | {(b, a): value for (a, b), value in table.items()}
        return tables


def pool_indicators(
    checkpoints: Sequence[ArrayLike],
    labels: ArrayLike | None = None,
    *,
    votes: ArrayLike | None = None,
    layers: Sequence[ArrayLike] | None = None,
    final: Sequence[ArrayLike] | None = None,
    calibration_predictions: Sequence[ArrayLike] | None = None,
    calibration_labels: ArrayLike | None = None,
    from_logits: bool = False,
) -> PoolIndicators:
    """Score held-out rows with a pool of models. Models may differ in depth and in their number of checkpoints.

    The list of indicators and its three groups are the authors'; most formulas are this package's reading of them.

    Args:
        checkpoints: For each model, its predictions in evaluation mode, shape `(rows, checkpoints, classes)`.
        labels: Shape `(rows,)`. By default the most voted class, or the lowest of those that tie.
        votes: People's vote counts, shape `(rows, classes)`.
        layers: For each model, the predictions of its layers, shape `(rows, layers, classes)`.
        final: For each model, its final predictions, shape `(rows, classes)`; by default its last checkpoint.
        calibration_predictions: For each model, final predictions on other held-out rows, to calibrate its
            conformal sets. Without them, each row is calibrated on all the others.
        calibration_labels: The labels of those rows.
        from_logits: Whether all these predictions are logits.
    """
    paths = [as_rows(path, "checkpoints", ("rows", "checkpoints", "classes")) for path in checkpoints]
    if len(shapes := {(path.shape[0], path.shape[-1]) for path in paths}) != 1:
        raise DifficultyError("checkpoints must hold an array for each model, all with the same rows and classes.")
    (shape,) = shapes
    for name, arrays in {"layers": layers, "final": final, "calibration_predictions": calibration_predictions}.items():
        if arrays is not None and len(arrays) != len(paths):
            raise DifficultyError(f"{name} must hold an array for each of the {len(paths)} models, not {len(arrays)}.")
    if (calibration_predictions is None) != (calibration_labels is None):
        raise DifficultyError("calibration_predictions and calibration_labels go together; pass both or neither.")
    if len(paths) == 1:
        warn("With one model, M_dis and M_ent are 0 for every row; use at least two.")

    values = {name: np.full(shape[0], np.nan) for name in INDICATORS}
    tied = np.zeros(shape[0], dtype=bool)
    if votes is not None:
        votes = as_votes(votes)
        check_same_shape(shape, votes.shape)
        values |= {"H_ent": annotation_entropy(votes), "H_dis": dissensus(votes)}
        top = votes.max(axis=1)
        tied = ((votes == top[:, None]).sum(axis=1) > 1) & (top > 0)
        labels = np.where(top > 0, votes.argmax(axis=1), -1) if labels is None else labels
    if labels is None:
        raise DifficultyError("A pool needs labels, or votes to take them from.")
    labels = as_labels(labels, *shape)

    totals: dict[str, Any] = {}
    model_votes = np.zeros(shape, dtype=np.int32)
    for index, path in enumerate(paths):
        outputs = _last_step(path) if final is None else as_floats(as_rows(final[index], "final"), "final")
        if outputs.shape != shape:
            raise DifficultyError(f"final must hold arrays of shape {shape}, not {outputs.shape}.")
        calibration = None if calibration_predictions is None else (calibration_predictions[index], calibration_labels)
        own = _output_indicators(outputs, labels, calibration, from_logits) | _path_indicators(
            path, labels, from_logits
        )
        if layers is not None:
            own["M_1st_layer"] = early_exit(layers[index], labels)
        totals = {name: totals.get(name, 0) + value for name, value in own.items()}
        model_votes[np.arange(shape[0]), outputs.argmax(axis=1)] += 1

    values |= {name: total / len(paths) for name, total in totals.items()}
    n_wrong = len(paths) - model_votes[np.arange(shape[0]), np.maximum(labels, 0)]
    values["M_fail"] = np.where(labels >= 0, n_wrong / len(paths), np.nan)
    values |= {"M_dis": dissensus(model_votes), "M_ent": annotation_entropy(model_votes)}
    # Values that differ only through the order of a sum must tie when they are ranked.
    return PoolIndicators({name: column.round(12) for name, column in values.items()}, labels, tied)


def _last_step(path: Any) -> Floats:
    return np.concatenate([as_floats(path[rows], "checkpoints")[:, -1].copy() for rows in row_slices(path.shape)])


def _output_indicators(outputs: Floats, labels: Ints, calibration: Any, from_logits: bool) -> dict[str, Any]:
    probs = softmax(outputs) if from_logits else outputs
    indicators = {"M_avg_ent": entropy(probs)}
    for name, alpha in _ALPHAS.items():
        if calibration is None:
            sets = cross_conformal_sets(probs, labels, alpha=alpha, n_folds=None)
        else:
            sets = ConformalPredictor.fit(*calibration, alpha=alpha, from_logits=from_logits).predict(probs)
        indicators[name] = sets.sum(axis=1)
    return indicators


def _path_indicators(path: Any, labels: Ints, from_logits: bool) -> dict[str, Any]:
    dynamics = training_dynamics(path, labels, from_logits=from_logits)
    return {
        "M_1st_ckpt": early_exit(path, labels),
        "M_avg_ckpt": 1 - dynamics.correctness,
        "M_avg_ckpt_p": 1 - dynamics.confidence,
    }


@dataclass(frozen=True, eq=False)
class DepthGroups:
    """Each row's mean prediction depth when trained on and when held out, and the group that the two put it in.

    Attributes:
        group: An index into `DEPTH_GROUPS`, or -1 where either depth is missing.
        training_depth: NaN for a row that no run trained on.
        held_out_depth: NaN for a row that no run held out.
    """

    group: NDArray[np.int8]
    training_depth: Floats
    held_out_depth: Floats


def depth_groups(depths: ArrayLike, trained_on: ArrayLike) -> DepthGroups:
    """Sort rows into the four groups of Baldock et al. (2021), from runs on different splits.

    A row that is deep only when trained on resembles another class and is often mislabelled. One that is deep only
    when held out is ambiguous until its label is known. Cutting at the medians, with ties as low, is this
    package's choice.

    Args:
        depths: Prediction depth, shape `(rows, runs)`; NaN where a run did not score the row. If the models differ
            in depth, divide each run by its number of probes first.
        trained_on: Whether each run trained on each row, of the same shape.

    Example:
        >>> result = depth_groups([[0, 0], [5, 0], [0, 5], [5, 5]], trained_on=[[True, False]] * 4)
        >>> [DEPTH_GROUPS[index] for index in result.group]
        ['easy', 'resembles_another_class', 'ambiguous_without_label', 'ambiguous']
    """
    depths, trained = as_floats(depths, "depths"), as_array(trained_on, "trained_on").astype(bool)
    if depths.ndim != 2 or depths.shape != trained.shape:
        raise DifficultyError(
            f"depths and trained_on need one shape (rows, runs), not {depths.shape}, {trained.shape}."
        )
    training, held_out = (
        ratio(depths.sum(axis=1, where=runs, dtype=np.float64), runs.sum(axis=1)).round(12)
        for runs in (trained & ~np.isnan(depths), ~trained & ~np.isnan(depths))
    )
    group = np.full(len(depths), -1, dtype=np.int8)
    if (known := ~np.isnan(training + held_out)).any():
        deep_in_training, deep_held_out = (depth[known] > np.median(depth[known]) for depth in (training, held_out))
        group[known] = deep_in_training + 2 * deep_held_out
    return DepthGroups(group, training, held_out)
