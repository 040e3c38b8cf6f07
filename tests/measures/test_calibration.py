import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, log_loss

from hf_difficulty import DifficultyError, DifficultyWarning, measures
from tests.measures.helpers import calibrated, draw_labels


def test_worked_example():
    result = measures.calibration([[0.95, 0.05], [0.95, 0.05], [0.65, 0.35], [0.55, 0.45]], [0, 1, 0, 1], n_bins=10)
    assert (result.ece, result.mce, result.accuracy) == pytest.approx((0.45, 0.55, 0.5))
    assert result.bin_count.tolist() == [0, 0, 0, 0, 0, 1, 1, 0, 0, 2]
    assert np.isnan(result.bin_accuracy[0])


@pytest.mark.parametrize("n_classes", [3, 40])
@pytest.mark.parametrize("from_logits", [False, True])
def test_against_scikit_learn(n_classes, from_logits):
    logits, probs, _ = calibrated(3000, n_classes)
    labels = draw_labels(np.random.default_rng(1), measures.softmax(logits / 2))
    predictions = logits if from_logits else probs
    result = measures.calibration(predictions, labels, from_logits=from_logits)
    accuracy, confidence = calibration_curve(probs.argmax(axis=1) == labels, probs.max(axis=1), n_bins=15)
    filled = result.bin_count > 0
    assert_allclose(result.bin_accuracy[filled], accuracy)
    assert_allclose(result.bin_confidence[filled], confidence)
    assert result.ece == pytest.approx(np.average(abs(accuracy - confidence), weights=result.bin_count[filled]))
    assert result.nll == pytest.approx(log_loss(labels, probs))
    assert result.brier == pytest.approx(brier_score_loss(labels, probs))
    assert measures.expected_calibration_error(predictions, labels, from_logits=from_logits) == result.ece


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_bins", [10, 15, 49, 100])
def test_a_confidence_on_an_edge_goes_to_the_closed_side(dtype, n_bins):
    for edge in range(n_bins // 2 + 1, n_bins + 1):
        probs = np.array([[edge / n_bins, 1 - edge / n_bins]], dtype=dtype)
        assert measures.calibration(probs, [0], n_bins=n_bins).bin_count.argmax() == edge - 1
        assert measures.calibration(probs, [0], n_bins=n_bins, closed="left").bin_count.argmax() == min(
            edge, n_bins - 1
        )


def test_a_tie_goes_to_the_lowest_class():
    assert [measures.calibration([[0.5, 0.5]], [label]).accuracy for label in (0, 1)] == [1, 0]


def test_float32_is_summed_in_float64():
    probs = np.tile(np.float32([0.9, 0.1]), (1_000_000, 1))
    assert measures.expected_calibration_error(probs, np.arange(1_000_000) % 10 == 0) < 1e-6


def test_noise_floor_matches_a_simulation():
    _, probs, labels = calibrated(1000, 5)
    rng = np.random.default_rng(1)
    errors = [measures.expected_calibration_error(probs, draw_labels(rng, probs)) for _ in range(400)]
    tolerance = 4 * np.std(errors) / np.sqrt(len(errors))
    assert measures.calibration(probs, labels).noise_floor == pytest.approx(np.mean(errors), abs=tolerance)


@pytest.mark.parametrize("n_bins", [0, 2.5, True, 10**9, "10"])
def test_bad_bin_counts_are_refused(n_bins):
    with pytest.raises(DifficultyError, match="n_bins"):
        measures.calibration([[0.5, 0.5]], [0], n_bins=n_bins)


def test_temperature_worked_example_in_float32():
    logits = np.float32([[2, 0]] * 4 + [[-9, 9]])
    assert measures.fit_temperature(logits, [0, 0, 0, 1, -1]) == pytest.approx(2 / np.log(3), rel=1e-5)


@pytest.mark.parametrize("n_classes", [2, 50])
@pytest.mark.parametrize("sharpness", [0.5, 2, 10])
@pytest.mark.parametrize("true_temperature", [0.03, 1, 3, 40])
def test_temperature_against_a_bounded_search(n_classes, sharpness, true_temperature):
    logits, _, labels = calibrated(1000, n_classes, scale=sharpness)
    logits = logits * true_temperature
    loss = lambda log_t: -log_softmax(logits / np.exp(log_t), axis=1)[np.arange(1000), labels].mean()  # noqa: E731
    expected = np.exp(minimize_scalar(loss, bounds=np.log([0.01, 100]), method="bounded").x)
    assert measures.fit_temperature(logits.astype(np.float32), labels) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("logits", "labels", "bound", "expected"),
    [
        ([[2, 0], [0, 1]], [0, 1], "lower", 0.01),
        ([[0.001, 0]] * 4, [0, 0, 0, 1], "lower", 0.01),
        ([[2, 0], [0, 1]], [1, 0], "upper", 100),
        ([[5000, 0]] * 4, [0, 0, 0, 1], "upper", 100),
    ],
)
def test_temperature_warns_at_a_bound(logits, labels, bound, expected):
    with pytest.warns(DifficultyWarning, match=f"{bound} bound"):
        assert measures.fit_temperature(np.float32(logits), labels) == pytest.approx(expected)
