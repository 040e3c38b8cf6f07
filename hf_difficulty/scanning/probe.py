"""Out-of-sample predictions from three views of a row: its embedding, its letters and its neighbours' labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from .. import measures
from ..data import REGRESSION, LabelledData
from ..tasks import bounded_sample, find_task
from . import letters

_WIDTH_OF_LETTERS = 1024
_FURTHEST_LABEL = 5  # standard deviations
_MOST_VALUES_OF_PAIRS = 2**28  # beyond this, a pair is just its two embeddings


def probe_logits(
    like: LabelledData,
    fields: list[list[Any]],
    embeddings: list[Any],
    runs: Any,
    neighbours: NDArray[np.integer],
    labels: NDArray[np.int64],
    folds: NDArray[np.integer],
) -> tuple[NDArray[np.floating], dict[str, float]]:
    """The blended logits, and each view's share in them. `embeddings` has one array for each field, or one in all."""
    n_classes = len(like.class_names)
    if like.choice_columns and len(embeddings) > 1:
        views = _views_of_choices(fields, embeddings, labels, folds)
    else:
        features = _of_pairs(*embeddings) if len(embeddings) == 2 else embeddings[0]
        frequencies = measures.label_frequencies(labels, n_classes, smoothing=0.5)
        views = {
            "embeddings": measures.discriminant_logits(features, labels, folds, n_classes),
            "neighbours": measures.neighbour_logits(np.append(labels, -1)[neighbours], frequencies),
        }
        if runs is not None:
            views["letters"] = measures.naive_bayes_logits(runs, labels, folds, n_classes)
    logits, shares = measures.blend(list(views.values()), labels)
    return logits, dict(zip(views, shares.round(3).tolist(), strict=True))


def probe_outputs(
    like: LabelledData, embeddings: list[Any], runs: Any, neighbours: NDArray[np.integer], folds: NDArray[np.integer]
) -> NDArray[np.floating]:
    """For numbers and for sets of classes. `like` has the labelled rows, which come first."""
    given = find_task(like.task).labels_of(like).reshape(len(like), -1)
    is_labelled, targets = np.zeros(len(folds), bool), np.zeros((len(folds), given.shape[1]), np.float32)
    is_labelled[: len(like)], given, mean, spread = like.labels >= 0, given[like.labels >= 0], 0.0, 1.0
    if like.task == REGRESSION:
        mean = measures.trimmed_mean(given)
        spread = measures.spread_around(given, mean)
    targets[is_labelled] = np.clip((given - mean) / spread, -_FURTHEST_LABEL, _FURTHEST_LABEL)

    features = [_of_pairs(*embeddings) if len(embeddings) == 2 else embeddings[0]]
    features += [] if runs is None else [letters.sketch(runs, _WIDTH_OF_LETTERS, np.float16)]
    views = [measures.ridge_predictions(each, targets, is_labelled, folds) for each in features]
    views.append(measures.neighbour_means(targets, neighbours, targets[is_labelled].mean(axis=0)))
    if like.task == REGRESSION and len(embeddings) == 2:
        cosines = np.einsum("nd,nd->n", *embeddings, dtype=np.float32)[:, None]
        views.append(measures.ridge_predictions(np.hstack([cosines, cosines**2]), targets, is_labelled, folds))
    rows, stacked = bounded_sample(np.flatnonzero(is_labelled), 4 * targets.shape[1]), np.stack(views, axis=2)
    if like.task != REGRESSION:
        return measures.fit_logistic(stacked[rows], targets[rows] > 0)(stacked)
    stacked = stacked[:, 0] - stacked[rows, 0].mean(axis=0)
    weights = nnls(stacked[rows], targets[rows, 0] - (middle := targets[rows].mean()))[0]
    return ((stacked @ weights + middle) * spread + mean)[:, None].astype(np.float32)


def _of_pairs(u: NDArray[np.floating], v: NDArray[np.floating]) -> NDArray[np.floating]:
    """A linear probe cannot compare two vectors by itself, so it also gets their difference and their product."""
    if 4 * u.size > _MOST_VALUES_OF_PAIRS:
        return np.hstack([u, v])
    return np.hstack([u, v, np.abs(u - v), u * (v * u.shape[1] ** 0.5)])


def _views_of_choices(
    fields: list[list[Any]], embeddings: list[Any], labels: NDArray[np.int64], folds: NDArray[np.integer]
) -> dict[str, NDArray[np.floating]]:
    """A choice's place means nothing, so one probe judges every choice as right or wrong."""
    context, *choices = embeddings
    is_right = np.concatenate([np.where(labels >= 0, labels == place, -1) for place in range(len(choices))])
    task = is_right, np.tile(folds, len(choices)), 2
    views = {
        "embeddings": measures.discriminant_logits(np.vstack([_of_pairs(context, each) for each in choices]), *task)
    }
    if (runs := letters.count_runs([[text for field in fields[1:] for text in field]], 2)) is not None:
        views["letters"] = measures.naive_bayes_logits(runs, *task)
    return {name: (each[:, 1] - each[:, 0]).reshape(len(choices), -1).T for name, each in views.items()}
