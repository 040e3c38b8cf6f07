import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from hf_difficulty import DifficultyError
from hf_difficulty.measures import cohen_kappa, data_map, estimated_max_variability, softmax


def test_max_variability_is_the_largest_that_any_label_would_give():
    logits = np.random.default_rng(0).normal(size=(50, 4, 3)) * 2
    logits[3, 1] = logits[4] = np.nan
    by_label = [data_map(logits, np.full(50, label), from_logits=True).variability for label in range(3)]
    np.testing.assert_allclose(estimated_max_variability(logits, from_logits=True), np.max(by_label, axis=0))
    probs = softmax(logits[5:])
    np.testing.assert_allclose(estimated_max_variability(probs), probs.std(axis=1).max(axis=1))
    with pytest.raises(DifficultyError, match="two or more epochs"):
        estimated_max_variability(probs[:, :1])


def test_kappa_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=200)
    second = np.where(rng.random(200) < 0.6, first, rng.integers(5, size=200))
    assert cohen_kappa([*first, -1, 2], [*second, 0, -100]) == pytest.approx(cohen_kappa_score(first, second))
    assert np.isnan([cohen_kappa([1, 1], [1, 1]), cohen_kappa([-1], [0])]).all()
    with pytest.raises(DifficultyError):
        cohen_kappa([0, 1], [0])
