"""Equal-mass and classwise ECE, its intervals, risk against coverage, and temperatures on real logits."""

import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.frozen import FrozenEstimator

from hf_difficulty import DifficultyError, measures
from hf_difficulty.measures.calibration_views import ece_by_row
from hf_difficulty.measures.risk import OperatingPoint
from hf_difficulty.measures.temperature import cross_fitted_temperatures
from tests.measures.helpers import calibrated, draw_labels


def overconfident(n_rows, n_classes=3, seed=0):
    logits, _, labels = calibrated(n_rows, n_classes, seed, scale=1)
    return 2 * logits, labels


@pytest.mark.parametrize("from_logits", [False, True])
def test_equal_mass_against_scikit_learn(from_logits):
    logits, labels = overconfident(3000)
    probs = measures.softmax(logits)
    given = {"from_logits": from_logits, "binning": "mass"}
    predictions = np.vstack([logits if from_logits else probs, [[1, 0, 0]] * 99])
    result = measures.calibration(predictions, [*labels, *[-1] * 99], **given)
    accuracy, confidence = calibration_curve(probs.argmax(1) == labels, probs.max(1), n_bins=15, strategy="quantile")
    assert result.bin_count.tolist() == [200] * 15
    assert_allclose(result.bin_accuracy, accuracy)
    assert result.ece == pytest.approx(np.abs(accuracy - confidence).mean())
    assert measures.expected_calibration_error(predictions[:3000], labels, **given) == pytest.approx(result.ece)


def test_equal_mass_keeps_ties_together():
    result = measures.calibration(np.float32([[0.8, 0.2]] * 10), [0] * 8 + [1] * 2, n_bins=5, binning="mass")
    assert result.bin_count.tolist() == [10, 0, 0, 0, 0]
    assert result.ece == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("n_classes", [3, 40])
def test_classwise_against_scikit_learn(n_classes):
    logits, labels = overconfident(2000, n_classes)
    probs, errors = measures.softmax(logits), []
    for each in range(n_classes):
        frequency, confidence = calibration_curve(labels == each, probs[:, each], n_bins=15)
        counts = np.histogram(probs[:, each], 15, (0, 1))[0]
        errors.append(np.average(abs(frequency - confidence), weights=counts[counts > 0]))
    assert measures.classwise_calibration_error(probs, labels) == pytest.approx(np.mean(errors))
    with_unlabelled = np.vstack([logits, logits[:50]]), [*labels, *[-100] * 50]
    assert measures.classwise_calibration_error(*with_unlabelled, from_logits=True) == pytest.approx(np.mean(errors))


def test_ece_by_epoch_skips_unseen_rows():
    logits, labels = overconfident(500)
    epochs = np.stack([logits / 2, logits, np.full_like(logits, np.nan)], axis=1)
    epochs[:100, 1] = np.nan
    expected = [
        measures.expected_calibration_error(logits / 2, labels, from_logits=True),
        measures.expected_calibration_error(logits[100:], labels[100:], from_logits=True),
        np.nan,
    ]
    assert_allclose(measures.ece_by_epoch(epochs, labels, from_logits=True), expected)


@pytest.mark.parametrize("temperature", [1, 2])
def test_the_bootstrap_interval_covers_the_average_ece(temperature):
    """At temperature 2 the model is calibrated, which is where plain percentiles fail."""
    samples = [overconfident(400, seed=seed) for seed in range(100)]
    estimates = [measures.ece_interval(z / temperature, y, from_logits=True, n_resamples=200) for z, y in samples]
    values = np.array([estimate.value for estimate in estimates])
    assert values[-1] == pytest.approx(
        measures.calibration(measures.softmax(samples[-1][0] / temperature), samples[-1][1]).ece
    )
    assert sum(each.interval[0] <= values.mean() <= each.interval[1] for each in estimates) >= 88  # 95, less 3 sigma
    assert np.mean([each.standard_error for each in estimates]) < 1.5 * values.std()


def test_the_bootstrap_of_many_rows_has_the_binomial_error():
    """The wrong rows come last, so drawing a fixed number from each block would find almost no error."""
    n_rows = 200_000
    ece = measures.ece_interval(np.tile([0.9, 0.1], (n_rows, 1)), np.arange(n_rows) >= 131_072, n_resamples=300)
    assert ece.standard_error == pytest.approx(np.sqrt(0.655 * 0.345 / n_rows), rel=0.15)


def test_the_parts_of_the_ece_add_up():
    logits, labels = overconfident(500)
    assert ece_by_row(logits, labels).mean() == pytest.approx(
        measures.calibration(logits, labels, from_logits=True).ece
    )


def test_risk_and_coverage_by_hand():
    probs = [[0.6, 0.4], [0.1, 0.9], [0.8, 0.2], [0.8, 0.2], [0.7, 0.3], [1, 0]]
    curve = measures.risk_coverage(probs, [1, 1, 0, 1, 0, -1])
    assert curve.threshold.tolist() == [0.9, 0.8, 0.7, 0.6]
    assert_allclose(curve.coverage, [0.2, 0.6, 0.8, 1])
    assert_allclose(curve.risk, [0, 1 / 3, 1 / 4, 2 / 5])
    assert curve.area == pytest.approx((2 / 3 + 1 / 4 + 2 / 5) / 5)
    assert curve.threshold_for(0.75) == OperatingPoint(0.7, 0.8, 0.75)  # past a threshold that falls short
    assert curve.threshold_for(1).coverage == 0.2
    assert curve.at(0.75).coverage == 0.6
    unreachable = curve.threshold_for(0.75, level=0.95)
    assert (unreachable.threshold, unreachable.coverage) == (np.inf, 0)


def test_a_threshold_with_a_level_holds_on_new_rows():
    _, probs, _ = calibrated(1000, 3)
    rng, shortfalls = np.random.default_rng(1), {None: 0, 0.95: 0}
    for _ in range(100):
        curve = measures.risk_coverage(probs, draw_labels(rng, probs))
        for level in shortfalls:
            point = curve.threshold_for(0.85, level=level)
            shortfalls[level] += probs.max(axis=1)[probs.max(axis=1) >= point.threshold].mean() < 0.85
    assert shortfalls[0.95] <= 12 < 30 <= shortfalls[None]
    n_answered = round(1000 * point.coverage)
    test = binomtest(round(point.accuracy * n_answered), n_answered, 0.85, alternative="greater")
    assert test.pvalue <= 0.05


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda p, y: measures.calibration(p, y, binning="quantile"), "binning"),
        (lambda p, y: measures.ece_interval(p, y, n_resamples=1), "n_resamples"),
        (lambda p, y: measures.risk_coverage(p, y).threshold_for(95), "at most 1"),
        (lambda p, y: measures.risk_coverage(p, [-1]), "unlabelled"),
        (lambda p, y: measures.ece_by_epoch(p, y), "epochs"),
    ],
)
def test_bad_arguments_are_named(call, name):
    with pytest.raises(DifficultyError, match=name):
        call([[0.6, 0.4]], [0])


def test_no_row_helps_to_fit_its_own_temperature():
    logits, labels = overconfident(50)
    before = cross_fitted_temperatures(logits, labels)
    labels[7] = (labels[7] + 1) % 3
    is_unchanged = cross_fitted_temperatures(logits, labels) == before
    assert is_unchanged[7]
    assert is_unchanged.sum() == 10


class Identity(ClassifierMixin, BaseEstimator):
    def fit(self, logits, labels):
        self.classes_ = np.unique(labels)
        return self

    def decision_function(self, logits):
        return logits

    def predict(self, logits):
        return logits.argmax(axis=1)


@pytest.mark.parametrize("half", ["dev", "test"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_temperature_of_roberta_against_scikit_learn(public_data, half, seed):
    with gzip.open(public_data / f"nli_predictions/SNLI_{half}_roberta-base_{seed}.json.gz", "rt") as lines:
        logits, labels = map(
            np.array, zip(*((row["logits"], row["true"]) for row in map(json.loads, lines)), strict=True)
        )
    reference = CalibratedClassifierCV(FrozenEstimator(Identity().fit(logits, labels)), method="temperature")
    reference.fit(logits, labels)
    temperature = measures.fit_temperature(logits, labels)
    assert temperature == pytest.approx(1 / reference.calibrated_classifiers_[0].calibrators[0].beta_, abs=1e-4)
    assert_allclose(measures.softmax(logits / temperature), reference.predict_proba(logits), atol=1e-4)
