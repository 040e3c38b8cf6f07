import json
from itertools import chain, permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import betainc

from hf_difficulty import DifficultyError, measures
from hf_difficulty.measures import Plausibilities
from tests.measures.helpers import TWO_RANKINGS

AGGREGATIONS = ["irn", "probabilistic_irn", "plackett_luce"]


@pytest.mark.parametrize(("ties", "expected"), [("full", [3, 3, 1, 0]), ("shared", [6, 5, 1, 0])])
def test_irn_worked_example(ties, expected):
    assert_allclose(
        measures.inverse_rank_normalization(TWO_RANKINGS, 4, ties=ties)[0], np.divide(expected, sum(expected))
    )


def test_probabilistic_irn_is_a_dirichlet_around_irn():
    truth = Plausibilities.from_rankings(TWO_RANKINGS, 4, reliability=7, n_samples=20_000)
    shapes = np.array([3, 3, 1, 0]) + 0.01
    mean = shapes / shapes.sum()
    assert_allclose(truth.mean()[0], mean)
    assert_allclose(truth.sample()[0].mean(axis=0), mean, atol=0.005)
    assert_allclose(truth.sample()[0].var(axis=0), mean * (1 - mean) / (shapes.sum() + 1), atol=0.002)


@pytest.mark.parametrize("prior", [1e-4, 0.01, 0.5, 3])
@pytest.mark.parametrize("reliability", [1e-3, 0.1, 1, 50, 1e4])
def test_certainty_of_two_classes_is_a_beta_tail(prior, reliability):
    votes = np.array([[1, 0], [3, 1], [2, 2], [50, 49], [100, 0], [40, 60]])
    a, b = (reliability * votes + prior).T
    found = Plausibilities.from_votes(votes, reliability=reliability, prior=prior).certainty()
    assert_allclose(found[:, 0], betainc(b, a, 0.5), atol=1e-7)


def test_exact_certainty_agrees_with_numpys_sampler():
    rng = np.random.default_rng(0)
    votes = np.r_[rng.poisson(1, size=(5, 30)), [[4] * 29 + [5]]]
    for row, certainty in zip(votes, Plausibilities.from_votes(votes).certainty(), strict=True):
        winners = rng.dirichlet(row + 1 / 30, size=20_000).argmax(axis=1)
        assert_allclose(certainty, np.bincount(winners, minlength=30) / 20_000, atol=4 * 0.5 / np.sqrt(20_000))


def test_tiny_shapes_do_not_tie():
    truth = Plausibilities.from_votes([[9, 0, 0, 0, 0]], prior=1e-4, n_samples=4000)
    assert measures.annotation_certainty(truth, k=2) == pytest.approx(0.25, abs=0.03)


def likelihood(shares, ranking):
    """The Plackett-Luce probability of a partial ranking, summed over the orders of its ties."""
    total = 0
    for order in product(*map(permutations, ranking)):
        unplaced, probability = np.ones(shares.shape[1], dtype=bool), 1
        for pick in chain(*order):
            probability = probability * shares[:, pick] / shares[:, unplaced].sum(axis=1)
            unplaced[pick] = False
        total = total + probability
    return total


@pytest.mark.parametrize(
    ("rankings", "n_classes", "copies", "prior"),
    [
        (TWO_RANKINGS[0], 4, 1, 1),
        ([[[0, 1, 2], [3]], [[2], [4]]], 7, 2, 0.5),  # A tie of three, and classes that nobody lists.
        ([[[0], [1, 2]], [[2, 1, 0]], [[1]]], 3, 3, 1),  # Rankings of every class.
    ],
)
def test_plackett_luce_against_importance_sampling(rankings, n_classes, copies, prior):
    shares = np.random.default_rng(0).dirichlet([prior] * n_classes, size=300_000)
    weights = np.prod([likelihood(shares, ranking) ** copies for ranking in rankings], axis=0)
    weights /= weights.sum()
    options = {"aggregation": "plackett_luce", "reliability": copies, "prior": prior, "n_samples": 400}
    truth = Plausibilities.from_rankings([rankings] * 200, n_classes, **options)
    assert_allclose(truth.mean().mean(axis=0), weights @ shares, atol=0.008)
    assert_allclose(truth.sample().mean(axis=(0, 1)), weights @ shares, atol=0.008)
    assert_allclose(truth.certainty().mean(axis=0), np.bincount(shares.argmax(axis=1), weights), atol=0.02)


def test_plackett_luce_worked_example():
    truth = Plausibilities.from_rankings(TWO_RANKINGS * 50, 4, aggregation="plackett_luce", reliability=1, prior=1)
    assert_allclose(truth.mean().mean(axis=0), [0.398, 0.356, 0.171, 0.076], atol=0.005)
    assert_allclose(truth.certainty().mean(axis=0), [0.50, 0.40, 0.08, 0.01], atol=0.02)


def test_plackett_luce_on_single_votes_is_exactly_dirichlet():
    rankings = [[[[0]], [[0]], [[1]]], [[[3]]]] * 60
    sampled = Plausibilities.from_rankings(rankings, 5, aggregation="plackett_luce", reliability=2)
    exact = Plausibilities.from_votes([[2, 1, 0, 0, 0], [0, 0, 0, 1, 0]], reliability=2)
    assert_allclose(sampled.certainty().reshape(60, 2, 5).mean(axis=0), exact.certainty(), atol=0.01)


def test_plackett_luce_takes_a_tie_too_large_to_enumerate():
    truth = Plausibilities.from_rankings([[[range(15)]]] * 20, 16, aggregation="plackett_luce", n_samples=200)
    mean = truth.mean().mean(axis=0)
    assert_allclose(mean[:15], 1 / 15, atol=0.01)
    assert mean[15] < 0.002


@pytest.mark.parametrize("aggregation", AGGREGATIONS[1:])
def test_samples_follow_the_seed(aggregation):
    first, again, other = (
        Plausibilities.from_rankings(TWO_RANKINGS, 4, aggregation=aggregation, n_samples=5, seed=seed).sample()
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_rows_without_rankings_give_nan(aggregation):
    truth = Plausibilities.from_rankings([[], [[], [[]]], [[], [[], [1]]]], 3, aggregation=aggregation, n_samples=20)
    for values in (truth.mean(), truth.certainty(), truth.sample()[:, 0]):
        assert np.isnan(values).all(axis=1).tolist() == [True, True, False]
    assert truth.mean()[2].argmax() == 1
    assert np.isnan(Plausibilities.from_rankings([[]], 3, aggregation=aggregation, n_samples=2).certainty()).all()


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([[[0], [1, 0]]], r"rankings\[1\] .* class 0 twice"),
        ([[[3]]], r"lists 3, which is not a class in 0\.\.2"),
        ([[[-1]]], "lists -1"),
        ([[["eczema"]]], "lists 'eczema'"),
        ([[0, 1]], "list of tied groups"),
    ],
)
def test_bad_rankings_are_refused(aggregation, row, message):
    with pytest.raises(DifficultyError, match=message):
        Plausibilities.from_rankings([[[[0]]], row], 3, aggregation=aggregation)


@pytest.mark.parametrize(("aggregation", "reliability"), [("irn", 2), ("probabilistic_irn", 0), ("plackett_luce", 1.5)])
def test_bad_reliabilities_are_refused(aggregation, reliability):
    with pytest.raises(DifficultyError, match="reliability"):
        Plausibilities.from_rankings(TWO_RANKINGS, 4, aggregation=aggregation, reliability=reliability)


def test_dermatology_cases_run_through_every_model(public_data):
    rankings = json.loads((public_data / "dermatology/dermatology_selectors.json").read_text())
    full, shared = (measures.inverse_rank_normalization(rankings, 419, ties=ties) for ties in ("full", "shared"))
    assert (full.argmax(axis=1) != shared.argmax(axis=1)).mean() == pytest.approx(0.04, abs=0.01)
    for aggregation in AGGREGATIONS:
        mean = Plausibilities.from_rankings(rankings, 419, aggregation=aggregation, n_samples=20).mean()
        assert_allclose(mean.sum(axis=1), np.ones(1947))
        assert (mean.argmax(axis=1) == full.argmax(axis=1)).mean() > 0.7
