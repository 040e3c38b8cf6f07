import numpy as np
import pytest
from numpy.testing import assert_allclose

from hf_difficulty import DifficultyError, measures

PROBS = [[0.8, 0.1, 0.1], [0.25, 0.5, 0.25], [0.5, 0.375, 0.125]]


@pytest.mark.parametrize("null", [[0.5, 0.25, 0.25], [[0.5, 0.25, 0.25]] * 3])
@pytest.mark.parametrize("from_logits", [False, True])
def test_worked_example(null, from_logits):
    predictions = np.log(PROBS) - 3 if from_logits else PROBS
    result = measures.pointwise_v_information(predictions, [0, 1, 2], null, from_logits=from_logits)
    assert_allclose(result.pvi, [0.6781, 1, -1], atol=1e-4)
    assert (result.v_information, result.standard_error) == pytest.approx((0.2260, 0.6200), abs=1e-4)


def test_probabilities_are_floored_and_counted_but_logits_are_exact():
    floored = measures.pointwise_v_information([[1, 0], [1, 0]], [1, -1], [0.5, 0.5])
    assert (floored.n_floored, floored.n_skipped) == (1, 1)
    assert floored.v_information == pytest.approx(np.log2(1e-12) + 1)
    assert np.isnan(floored.standard_error)
    exact = measures.pointwise_v_information(np.float32([[0, -500]]), [1], [0.5, 0.5], from_logits=True)
    assert (exact.v_information, exact.n_floored) == (pytest.approx(-500 / np.log(2) + 1), 0)


def test_a_class_without_rows_keeps_its_column():
    assert measures.label_frequencies([0, 1, 1, 1], 3).tolist() == [0.25, 0.75, 0]
    assert measures.pointwise_v_information([[0.5, 0.25, 0.25]] * 2, [0, 1]).pvi.tolist() == [0, -1]


@pytest.mark.parametrize(("null", "message"), [([0.5, 0.5], "must have shape"), ([2, 1, 1], "sums to 4")])
def test_bad_null_models_are_refused(null, message):
    with pytest.raises(DifficultyError, match=message):
        measures.pointwise_v_information(PROBS, [0, 1, 2], null)
