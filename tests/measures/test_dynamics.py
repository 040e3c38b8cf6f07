import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from hf_difficulty import DifficultyError, DifficultyWarning, measures
from tests.measures.helpers import RUNNING_EXAMPLE

UNSEEN = [np.nan] * 3


@pytest.mark.parametrize("from_logits", [False, True])
def test_worked_example_with_and_without_an_unseen_epoch(from_logits):
    path = RUNNING_EXAMPLE[0]
    for probs in (RUNNING_EXAMPLE, [[*path[:2], UNSEEN, *path[2:]]]):
        predictions = np.log(probs) + 5 if from_logits else probs
        result = measures.data_map(predictions, [0], from_logits=from_logits)
        found = [result.confidence, result.variability, result.correctness, result.forgetting_events, result.aum]
        assert_allclose(np.ravel(found), [0.5, 0.2236, 0.5, 1, 0.4083], atol=1e-4)
        assert measures.early_exit(predictions, [0]) == [0.75]


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_against_a_loop_over_rows(n_classes):
    rng = np.random.default_rng(0)
    logits = rng.integers(-2, 3, size=(300, 6, n_classes)).astype(np.float32)  # Full of ties.
    logits[:, 1:][rng.random((300, 5)) < 0.2] = np.nan
    labels = rng.integers(n_classes, size=300)
    result, exits = measures.data_map(logits, labels, from_logits=True), measures.early_exit(logits, labels)
    for row, label in enumerate(labels):
        seen = logits[row][~np.isnan(logits[row, :, 0])].astype(float)
        given, right = softmax(seen, axis=1)[:, label], seen.argmax(axis=1) == label
        assert result.confidence[row] == pytest.approx(given.mean(), abs=1e-6)
        assert result.variability[row] == pytest.approx(given.std(), abs=1e-6)
        assert result.correctness[row] == right.mean()
        assert result.forgetting_events[row] == (right[:-1] & ~right[1:]).sum()
        assert result.never_learned[row] == (not right.any())
        assert result.aum[row] == pytest.approx((seen[:, label] - np.delete(seen, label, axis=1).max(axis=1)).mean())
        assert exits[row] == max(np.flatnonzero(~right) + 1, default=0) / len(right)


def test_unlabelled_and_unseen_rows_have_no_scores():
    predictions, labels = [RUNNING_EXAMPLE[0], [UNSEEN] * 4, RUNNING_EXAMPLE[0]], [-1, 0, 0]
    result = measures.data_map(predictions, labels)
    for values in (result.confidence, result.aum, result.forgetting_events, measures.early_exit(predictions, labels)):
        assert_array_equal(np.isnan(values), [True, True, False])
    assert not result.never_learned.any()
    assert measures.accuracy_by_step(predictions, labels).tolist() == [0, 1, 0, 1]


def test_a_partly_missing_epoch_is_an_error():
    with pytest.raises(DifficultyError, match=r"predictions\[0, 1\]"):
        measures.data_map([[[1, 0], [np.nan, 0]]], [0], from_logits=True)


def test_one_epoch_warns():
    with pytest.warns(DifficultyWarning, match="one epoch"):
        assert measures.data_map([[[0.9, 0.1]]], [0]).variability == [0]


def test_regions_take_the_floor_and_break_ties_by_row():
    confidence = [0.9, 0.5, 0.49, 0.2, 0.7, 0.6, np.nan]
    variability = [0.1, 0.1, 0.1, 0.4, 0.3, 0.3, np.nan]
    regions = measures.map_regions(confidence, variability, fraction=0.49)
    assert regions.region.tolist() == [0, 0, 2, 1, 1, 0, -1]
    assert regions.variability_cutoff == 0.3


def test_region_count_survives_rounding():
    regions = measures.map_regions(np.ones(100), np.linspace(0.1, 0.5, 100), fraction=0.29)
    assert (regions.region == 1).sum() == 29


def test_rows_that_never_vary_are_not_ambiguous():
    regions = measures.map_regions(np.ones(10), np.zeros(10))
    assert regions.region.tolist() == [0] * 10
    assert np.isnan(regions.variability_cutoff)
