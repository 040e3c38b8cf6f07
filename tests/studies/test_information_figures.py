"""The study's formulas: worked examples, independent references, and the tables of Ethayarajh et al. (2022)."""

import math

import numpy as np
import pyarrow.csv
import pytest
from scipy import stats

from hf_difficulty import DifficultyError
from hf_difficulty.measures import pvi_threshold, slice_means
from hf_difficulty.measures.estimates import estimate_mean, estimate_ratio
from hf_difficulty.studies.information import figures, slices


def test_slice_means_match_scipy_and_leave_out_nan():
    rng = np.random.default_rng(0)
    values, groups = rng.normal(size=60), rng.choice(["b", "a", "c"], 60)
    values[:5] = np.nan
    means = slice_means(values, groups, level=0.9)
    assert list(means) == ["a", "b", "c"]
    for name, mean in means.items():
        sample = values[5:][groups[5:] == name]
        assert (mean.value, mean.n) == (pytest.approx(sample.mean()), len(sample))
        assert mean.interval == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval(0.9))


def test_a_slice_too_small_has_nan_and_its_count():
    empty, single = slice_means([np.nan, 2], [0, 1]).values()
    assert math.isnan(empty.value) and empty.n == 0
    assert single.value == 2 and np.isnan(single.interval).all()


def test_the_interval_of_a_ratio_covers_the_truth():
    rng = np.random.default_rng(0)
    whole = 2 - rng.exponential(size=(600, 400))
    part = 0.3 * whole + rng.normal(0.1, 0.5, whole.shape)
    low, high = np.transpose([estimate_ratio(*pair).interval for pair in zip(part, whole, strict=True)])
    assert np.mean((low < 0.4) & (high > 0.4)) == pytest.approx(0.95, abs=3 * math.sqrt(0.95 * 0.05 / 600))


def test_threshold_is_the_lowest_best_value_of_a_full_search():
    rng = np.random.default_rng(0)
    for _ in range(20):
        pvi = rng.integers(-4, 5, 30) / 2
        correct = pvi + rng.normal(size=30) > 0
        mistakes, best = min((np.sum((pvi > value) != correct), value) for value in pvi)
        found = pvi_threshold([*pvi, np.nan], [*correct, False])
        assert (found.threshold, found.agreement, found.n) == (best, pytest.approx(1 - mistakes / 30), 30)


@pytest.mark.parametrize("correct", [True, False])
def test_no_threshold_without_both_outcomes(correct):
    assert math.isnan(pvi_threshold([0, 1], [correct] * 2).threshold)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: slice_means([1, 2], ["a"]), "one for each value"),
        (lambda: slice_means([1, 2], ["a", None]), "missing values"),
        (lambda: slice_means([1, np.inf], [0, 0]), "finite"),
        (lambda: pvi_threshold([1, 2], [True]), "2 rows"),
        (lambda: pvi_threshold([1, 2], [0, 2]), "True or False"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(DifficultyError, match=message):
        call()


def test_no_share_is_given_of_information_that_is_not_there():
    noise = figures.Scored(np.array([0.5, -0.4, 0.1]), np.ones(3, bool), np.zeros(3))
    assert figures.share_of_full(noise, noise)["share_of_full"] is None


def test_ranges_keep_equal_values_together():
    grouping = slices.by_number([0] * 6 + [1, 2, 3, 4, 5, 9, np.nan])
    assert grouping.names == ["0", "1 to 2", "3 to 4", "5 to 9"]
    assert grouping.codes.tolist() == [0] * 6 + [1, 1, 2, 2, 3, 3, -1]
    assert slices.by_number(range(100)).names[:2] == ["0", "1 to 19"]


def test_a_column_of_many_values_gives_few_slices():
    assert slices.by_cell([str(number) for number in range(1, 101)]).names[0] == "1 to 20"
    cells = ["", "", *(f"name {number}" for number in range(40))]
    rows = {line["name"]: line["rows"] for line in slices.by_cell(cells).means(np.zeros(42))}
    assert (len(rows), rows["(empty)"], rows["(other)"]) == (31, 2, 11)


@pytest.fixture(scope="module")
def published(public_data):
    """Read one of the authors' tables for BERT-base."""

    def read(name):
        (path,) = (public_data / "pvi_published").glob(f"bert-base-cased_{name}*")
        table = pyarrow.csv.read_csv(path)
        return figures.Scored(np.array(table["PVI"]), np.array(table["correct_yx"]), predicted=None), table

    return read


@pytest.mark.parametrize(
    ("name", "bits"), [("std2", 1.187), ("std10", 0.851), ("shuffled", 1.113), ("hypothesis", 0.570), ("premise", 0.0)]
)
def test_published_v_information(published, name, bits):
    assert figures.performance(published(f"snli_{name}")[0])["v_information"] == pytest.approx(bits, abs=1e-3)


def test_published_overfitting_costs_information_but_not_accuracy(published):
    runs = {name: published(f"snli_{name}")[0] for name in ("std2", "std10")}
    early, late = map(figures.performance, runs.values())
    assert late["interval"][1] < early["interval"][0]
    assert {round(each["accuracy"], 2) for each in (early, late)} <= {0.89, 0.90}
    (agreement,) = figures.pairwise_agreement(runs)
    pvi = [each.pvi for each in runs.values()]
    assert agreement["pearson"] == pytest.approx(stats.pearsonr(*pvi).statistic)
    assert agreement["spearman"] == pytest.approx(stats.spearmanr(*pvi).statistic)


def test_published_share_of_the_hypothesis(published):
    (full, _), (hypothesis, _) = published("snli_std2"), published("snli_hypothesis")
    assert figures.share_of_full(hypothesis, full)["share_of_full"] == pytest.approx(0.570 / 1.187, abs=1e-3)
    assert estimate_mean(full.pvi - hypothesis.pvi).value == pytest.approx(1.187 - 0.570, abs=1e-3)


def test_published_slices(published):
    scored, table = published("snli_std2")
    classes = slices.Grouping(["entailment", "neutral", "contradiction"], np.array(table["label"]))
    assert [line["mean_pvi"] for line in classes.means(scored.pvi)] == pytest.approx([1.188, 1.064, 1.309], abs=1e-3)
    pairs = zip(table["premise"].to_pylist(), table["hypothesis"].to_pylist(), strict=True)
    cells = slices.by_class_and(slices.by_overlap(pairs), classes, scored.pvi)["entailment"]
    assert np.average([cell["mean_pvi"] for cell in cells], weights=[cell["rows"] for cell in cells]) == pytest.approx(
        1.188, abs=1e-3
    )


def test_published_threshold(published):
    snli, cola = (figures.threshold(published(name)[0]) for name in ("snli_std2", "cola"))
    assert (snli["gap"], snli["pvi"]) == pytest.approx((2.87, 0.56), abs=0.005)
    assert cola["pvi"] < 0  # its classes are unbalanced, so the paper's 0.5 bits do not hold
