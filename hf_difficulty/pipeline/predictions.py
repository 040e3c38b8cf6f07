"""The predictions of a model that the user has trained, for a scan to audit in place of its probe's."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import models
from .._files import as_path, public_name
from .._progress import Reporter
from .._wording import listed
from ..data import CLASSIFICATION, COMPLETION, MULTI_LABEL, PREFERENCE, TOKENS, DataOptions, LabelledData, read_splits
from ..errors import DifficultyError
from ..measures import in_runs
from ..recording import are_placeholders
from ..scanning import ScanOptions, read_predictions
from ..tasks import find_task

_GAIN_FROM_ANOTHER_ORDER = 0.2
_FEWEST_ROWS_A_CLASS = 5
_IN_SAMPLE = (
    "If {} was trained on these rows, it has learned their wrong labels too, and its accuracy and calibration are too "
    "good. Say which with --trained-on data or --trained-on other."
)


def read_for_classifier(
    source: Any, eval_source: Any, reading: DataOptions, options: ScanOptions
) -> tuple[LabelledData, LabelledData | None]:
    """The data on the model's classes, in the model's order. It need have no labels."""
    task, names = models.trained_task(str(options.classifier))
    if reading.task in (COMPLETION, PREFERENCE):
        raise DifficultyError(
            "--classifier reads no answers; give a language model as --model, or rewards as --predictions."
        )
    # transformers marks any model that was trained on soft labels as multi-label, so --task may overrule that.
    if reading.task not in (None, task) and {reading.task, task} != {CLASSIFICATION, MULTI_LABEL}:
        raise DifficultyError(f"The classifier is for the task {task}, not {reading.task}; leave --task out.")
    reading = replace(reading, task=reading.task or task)

    def read(classes: Iterable[str]) -> tuple[LabelledData, LabelledData | None]:
        chosen = replace(reading, classes=tuple(classes))
        return read_splits(source, eval_source, chosen, seed=options.seed, needs_labels=not chosen.classes)

    if names is None:
        return read(reading.classes)
    if reading.classes and len(reading.classes) != len(names):
        raise DifficultyError(f"The classifier has the {len(names)} classes {listed(names)}; give --classes as many.")
    if reading.classes or not are_placeholders(names):
        try:
            return read(reading.classes or names)
        except DifficultyError as error:
            if reading.classes or "--classes" not in str(error):
                raise
            hint = f"The classifier's are {listed(names)}; give --classes your names for them, in that order."
            raise DifficultyError(f"{str(error).partition(';')[0]}. {hint}") from error
    with suppress(DifficultyError):
        if len((found := read(()))[0].class_names) == len(names):
            return found
    return read(map(str, range(len(names))))


def own_predictions(
    splits: Mapping[str, LabelledData], options: ScanOptions, reporter: Reporter
) -> tuple[dict[str, NDArray[np.floating]] | None, str | None, list[str]]:
    """Each split's logits, the model's name and cautions; or nothing, if the user brought no model."""
    train = next(iter(splits.values()))
    if options.classifier:
        name, settings = (
            public_name(options.classifier),
            models.TrainOptions(max_length=options.max_length, device=options.device),
        )
        reporter.note(f"Scoring with {name}.")
        model = models.SavedModel(options.classifier, train, settings, flag="--classifier")
        logits = np.concatenate([model.logits_with_progress(data, reporter) for data in splits.values()])
        cautions = [_IN_SAMPLE.format(name)] * (options.trained_on is None and bool(train.class_counts().any()))
    elif options.predictions is not None:
        path = as_path(options.predictions)
        name = f"the predictions in {path.name}" if path else "the given predictions"
        logits, note = read_predictions(options.predictions, splits)
        reporter.note(
            note + " They count as out of sample; --trained-on data says otherwise." * (not options.trained_on)
        )
        cautions = []
    else:
        return None, None, []
    labels = [find_task(data.task).labels_of(data) for data in splits.values()]
    by_split = dict(zip(splits, in_runs(logits, map(len, labels)), strict=True))
    if train.task in (CLASSIFICATION, TOKENS):
        cautions += _order_caution(logits[: len(labels[0])], labels[0], train.class_names)
    return by_split, name, cautions


def _order_caution(logits: NDArray[np.floating], given: NDArray[np.int64], classes: list[str]) -> list[str]:
    """Outputs that are matched to the wrong classes would have most rows called mislabelled."""
    from scipy.optimize import linear_sum_assignment

    n_classes, rows = len(classes), (given >= 0) & ~np.isnan(logits[:, 0])
    if rows.sum() < _FEWEST_ROWS_A_CLASS * n_classes:
        return []
    cells = logits[rows].argmax(axis=1) * n_classes + given[rows]
    shares = np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes) / rows.sum()
    outputs, labels = linear_sum_assignment(shares, maximize=True)
    if (best := shares[outputs, labels].sum()) < shares.trace() + _GAIN_FROM_ANOTHER_ORDER:
        return []
    return [
        f"The predictions match {shares.trace():.0%} of the labels, and would match {best:.0%} if the model's outputs "
        f"stood for {listed(classes[label] for label in labels)}; if so, give that order with --classes."
    ]
