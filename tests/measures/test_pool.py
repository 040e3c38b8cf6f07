import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from hf_difficulty import DifficultyError, DifficultyWarning, measures
from tests.measures.helpers import RUNNING_EXAMPLE, calibrated

NATS = np.log(2)


def test_worked_example():
    calibration = {"calibration_predictions": [[[0.3, 0.7, 0]] * 19] * 3, "calibration_labels": [0] * 19}
    final = [[[0.7, 0.2, 0.1]], [[0.5, 0.4, 0.1]], [[0.2, 0.7, 0.1]]]
    layers = [[[[0, 1, 0], [1, 0, 0]]], RUNNING_EXAMPLE, [[[0, 1, 0]]]]  # Models of three depths.
    result = measures.pool_indicators(
        [RUNNING_EXAMPLE] * 3, votes=[[6, 3, 1]], final=final, layers=layers, **calibration
    )
    expected = {
        "H_ent": 1.2955, "H_dis": 0.4,
        "M_dis": 1 / 3, "M_ent": 0.6365 / NATS, "M_avg_ent": 0.8490 / NATS,
        "M_CP_05": 4 / 3, "M_CP_10": 4 / 3, "M_CP_20": 4 / 3,
        "M_fail": 1 / 3, "M_1st_layer": 0.75, "M_1st_ckpt": 0.75, "M_avg_ckpt": 0.5, "M_avg_ckpt_p": 0.5,
    }  # fmt: skip
    assert list(result.values) == list(measures.INDICATORS) == list(expected)
    assert {name: values[0] for name, values in result.values.items()} == pytest.approx(expected, abs=1e-3)


def noisy_pool(n_models, n_rows=600):
    logits, probs, _ = calibrated(n_rows, 3)
    rng = np.random.default_rng(1)
    bias = rng.normal(scale=2, size=logits.shape)
    paths = [(logits + bias)[:, None] + rng.normal(size=(n_rows, 1 + model, 3)) for model in range(n_models)]
    return paths, rng.multinomial(10, probs)


def test_label_free_and_label_based_indicators_change_sign_between_the_halves():
    paths, votes = noisy_pool(5)
    tables = measures.pool_indicators(paths, votes=votes, from_logits=True).correlations()
    assert tables["fail"]["M_dis", "M_fail"].spearman_interval[1] < 0
    assert tables["succeed"]["M_fail", "M_dis"].spearman == pytest.approx(1)
    assert tables["fail"]["H_ent", "M_dis"].n + tables["succeed"]["H_ent", "M_dis"].n == 600
    assert tables["all"]["H_ent", "M_1st_layer"].n == 0


def test_rows_without_votes_keep_only_the_label_free_indicators():
    paths, votes = noisy_pool(2, n_rows=40)
    votes[:2] = [[0, 0, 0], [0, 4, 4]]
    result = measures.pool_indicators(paths, votes=votes, layers=paths, from_logits=True)
    assert (result.labels[:2].tolist(), result.tied_majority[:2].tolist()) == ([-1, 1], [False, True])
    for name, kind in measures.INDICATORS.items():
        assert np.isnan(result.values[name][:2]).tolist() == [kind != "label_free", False]
    assert (result.values["M_CP_05"] >= result.values["M_CP_20"]).all()


def test_a_pool_of_one_warns():
    paths, votes = noisy_pool(1)
    with pytest.warns(DifficultyWarning, match="one model"):
        measures.pool_indicators(paths, votes.argmax(axis=1), from_logits=True)


def test_mismatched_pools_are_refused():
    paths, votes = noisy_pool(2)
    with pytest.raises(DifficultyError, match="same rows and classes"):
        measures.pool_indicators([paths[0], paths[1][:5]], votes=votes)
    with pytest.raises(DifficultyError, match="each of the 2 models"):
        measures.pool_indicators(paths, votes=votes, layers=paths[:1])
    with pytest.raises(DifficultyError, match="labels, or votes"):
        measures.pool_indicators(paths)


def skewed_and_tied(rng, n_rows):
    shared = rng.exponential(size=n_rows)
    return np.floor(shared + rng.exponential(size=n_rows)), np.maximum(shared + rng.normal(size=n_rows) - 1, 0)


def test_correlations_against_scipy():
    x, y = skewed_and_tied(np.random.default_rng(0), 200)
    result = measures.correlation(np.r_[x, np.nan, 1], np.r_[y, 1, np.nan])
    assert (result.spearman, result.pearson, result.n) == pytest.approx(
        (stats.spearmanr(x, y)[0], stats.pearsonr(x, y)[0], 200)
    )
    assert result.r_squared == pytest.approx(stats.linregress(x, y).rvalue ** 2)


def test_intervals_cover_skewed_and_tied_data():
    rng = np.random.default_rng(0)
    truth = measures.correlation(*skewed_and_tied(rng, 500_000))
    results = [measures.correlation(*skewed_and_tied(rng, 1500), level=0.9) for _ in range(800)]
    for name in ("spearman", "pearson"):
        low, high = np.transpose([getattr(result, f"{name}_interval") for result in results])
        covered = (low <= getattr(truth, name)) & (getattr(truth, name) <= high)
        assert covered.mean() == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 800))


@pytest.mark.parametrize(("x", "n"), [([0.1, 0.1, 0.1], 3), ([np.nan] * 3, 0)])
def test_a_constant_or_empty_column_gives_nan_and_its_count(x, n):
    result = measures.correlation(x, [1, 2, 3])
    assert np.isnan([result.spearman, result.pearson, *result.pearson_interval]).all()
    assert result.n == n


def test_depth_groups_average_each_side_and_count_ties_as_low():
    depths = [[1, 1, 1], [4, 6, 1], [1, 5, np.nan], [6, 6, 6], [1, 1, 1], [9, 9, 9]]
    trained_on = [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 1, 1]]
    result = measures.depth_groups(depths, trained_on)
    assert result.group.tolist() == [0, 1, 2, 3, 0, -1]
    assert_allclose(result.training_depth, [1, 5, 1, 6, 1, 9])
    assert_allclose(result.held_out_depth, [1, 1, 5, 6, 1, np.nan])
