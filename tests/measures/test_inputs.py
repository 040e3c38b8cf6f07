"""Checks that every measure must pass, whatever it computes."""

import ast
import dataclasses
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hf_difficulty import DifficultyError, measures
from tests.measures.helpers import calibrated


def one_hot(labels):
    return 3 * np.eye(100)[np.asarray(labels, dtype=int)]


def twice(probs):
    return np.stack([probs, probs], axis=1) if isinstance(probs, np.ndarray) else [[row, row] for row in probs]


def votes_for(probs, labels):
    return one_hot(labels)[:, : np.shape(probs)[-1]] + 1


# Each gives a figure for the whole dataset from probabilities and labels.
WITH_LABELS = {
    "ece": measures.expected_calibration_error,
    "brier": lambda p, y: measures.calibration(p, y).brier,
    "pvi": lambda p, y: measures.pointwise_v_information(p, y).v_information,
    "aum": lambda p, y: np.nanmean(measures.data_map(twice(p), y).aum),
    "early_exit": lambda p, y: np.nanmean(measures.early_exit(twice(p), y, from_logits=False)),
    "lac": lambda p, y: measures.ConformalPredictor.fit(p, y, alpha=0.5).threshold,
    "aps": lambda p, y: measures.ConformalPredictor.fit(p, y, alpha=0.5, method="aps").threshold,
}
EVERY = WITH_LABELS | {
    "ua_accuracy": lambda p, y: measures.ua_accuracy(p, votes_for(p, y), from_logits=False).mean,
    "kl": lambda p, y: measures.human_alignment(p, votes_for(p, y)).kl,
    "entropy": lambda p, y: measures.entropy(p).mean(),
    "utility": lambda p, y: measures.utility_maximizing_sets(p).mean(),
}
every = pytest.mark.parametrize("measure", EVERY.values(), ids=EVERY)
with_labels = pytest.mark.parametrize("measure", WITH_LABELS.values(), ids=WITH_LABELS)


@every
@pytest.mark.parametrize("n_classes", [3, 40])
def test_result_does_not_depend_on_form_or_order(measure, n_classes):
    _, probs, labels = calibrated(70_000 // n_classes, n_classes)  # More than one block.
    probs.setflags(write=False)
    expected = measure(probs, labels)
    rng = np.random.default_rng(1)
    rows, classes = rng.permutation(len(probs)), rng.permutation(n_classes)
    assert measure(probs[rows], labels[rows]) == pytest.approx(expected)
    assert measure(probs[:, classes], classes.argsort()[labels]) == pytest.approx(expected)
    assert measure(np.asfortranarray(probs), labels.astype(np.uint8)) == pytest.approx(expected)
    assert measure(probs.astype(np.float32), labels.astype(float)) == pytest.approx(expected, abs=1e-5)
    assert measure(probs[:50].tolist(), labels[:50].tolist()) == pytest.approx(measure(probs[:50], labels[:50]))


@every
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([2.0, -1.0], "from_logits=True"),
        ([0.9, 0.3], "sums to 1.2"),
        ([np.nan, 0.5], "NaN or infinity"),
        ([np.inf, 0.0], "NaN or infinity"),
        (["a", "b"], "only numbers"),
        ([None, 1.0], "only numbers"),
    ],
)
def test_bad_probabilities_are_refused(measure, row, message):
    with pytest.raises(DifficultyError, match=message):
        measure([[0.5, 0.5], row], [0, 1])


@every
def test_rounded_probabilities_pass(measure):
    assert np.isfinite(measure([[0.70002, 0.3], [0.2, 0.79], [0.61, 0.4]], [0, 1, 1]))


@with_labels
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.9, 1.7], r"labels\[0\] is 0.9"),
        ([0, np.nan], r"labels\[1\] is nan"),
        ([0, 2], r"must lie in 0\.\.1"),
        ([0, -2], "use -1"),
        ([0], "2 rows of predictions but 1"),
        (["pos", "neg"], "only numbers"),
        ([[1, 0], [0, 1]], "one whole number a row"),
    ],
)
def test_bad_labels_are_refused(measure, labels, message):
    with pytest.raises(DifficultyError, match=message):
        measure([[0.5, 0.5], [0.2, 0.8]], labels)


@with_labels
def test_unlabelled_rows_are_left_out(measure):
    _, probs, labels = calibrated(60, 3)
    marked = np.r_[labels[:40], [-1] * 10, [-100] * 10]
    assert measure(probs, marked) == pytest.approx(measure(probs[:40], labels[:40]))


@pytest.mark.parametrize(
    ("probs", "message"),
    [
        ([], "empty"),
        ([0.2, 0.8], r"\[1 - p, p\]"),
        ([[1.0], [1.0]], "two classes"),
        ([[1], [0, 1]], "differ in length"),
    ],
)
def test_bad_shapes_are_refused(probs, message):
    with pytest.raises(DifficultyError, match=message):
        measures.calibration(probs, [0, 0])


def test_an_error_names_the_row_in_a_later_block():
    probs = np.full((50_000, 2), 0.5)
    probs[41_234] = 3
    with pytest.raises(DifficultyError, match=re.escape("predictions[41234] sums to 6")):
        measures.calibration(probs, np.zeros(len(probs)))


def test_data_frames_are_read_by_position():
    _, probs, labels = calibrated(20, 3)
    index = np.arange(20)[::-1]
    expected = measures.expected_calibration_error(probs, labels)
    for table in (pd.DataFrame(probs, index=index), pd.Series(probs.tolist(), index=index)):
        assert measures.expected_calibration_error(table, pd.Series(labels, index=index)) == pytest.approx(expected)


def test_an_array_on_disk_is_never_loaded_whole():
    class OnDisk:
        shape = (20_000, 4, 50)

        def __getitem__(self, rows):
            return np.zeros((rows.stop - rows.start, 4, 50), dtype=np.float32)

    tracemalloc.start()
    result = measures.data_map(OnDisk(), np.zeros(20_000, dtype=int), from_logits=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_allclose(result.confidence, 1 / 50)
    assert peak < np.prod(OnDisk.shape)  # A quarter of its bytes.


def test_softmax_keeps_shapes_and_unseen_rows():
    logits = np.array([[[1000.0, 0.0], [np.nan, np.nan]]], dtype=np.float16)
    assert_allclose(measures.softmax(logits), [[[1, 0], [np.nan, np.nan]]])
    assert_allclose(measures.entropy(logits, from_logits=True), [[0, np.nan]])
    assert measures.softmax(logits).dtype == np.float64


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        measures.calibration([[0.5, 0.5]], [0]).ece = 0


def test_measures_can_be_copied_out_of_the_package():
    """Published metrics carry this folder with them, and only one of its files may reach outside it."""
    outside = set()
    for path in Path(measures.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.level > 1 or (node.module or "").startswith("hf_difficulty")):
                outside.add((path.name, node.module))
    assert outside == {("_validation.py", "errors")}
