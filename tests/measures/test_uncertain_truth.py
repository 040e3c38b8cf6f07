import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from hf_difficulty import DifficultyError, measures
from hf_difficulty.measures import Plausibilities
from tests.measures.helpers import calibrated

VOTES, MODEL = [[3, 2, 0]], [[0.3, 0.6, 0.1]]
SCORES = [measures.ua_accuracy, measures.ua_set_accuracy, measures.ua_average_overlap]


def test_worked_examples():
    truth = Plausibilities.from_votes(VOTES, prior=1, n_samples=20_000)
    assert measures.annotation_certainty([[3, 1]], prior=1) == pytest.approx(13 / 16)
    assert [measures.ua_accuracy(MODEL, truth, k=k).mean for k in (1, 2, 3)] == pytest.approx(
        [0.3312, 0.9675, 1], abs=1e-4
    )
    assert measures.ua_set_accuracy(MODEL, truth).mean == pytest.approx(0.845, abs=0.01)
    assert measures.annotation_certainty(truth, k=2) == pytest.approx(0.845, abs=0.01)
    assert measures.ua_average_overlap(MODEL, truth).mean == pytest.approx(0.626, abs=0.01)
    assert measures.aggregated_coverage([[1, 1, 0]], truth) == pytest.approx(0.875)


@pytest.mark.parametrize(("n_classes", "k"), [(5, 1), (5, 3), (11, 9)])
def test_means_and_spreads_against_scoring_each_sample(n_classes, k):
    _, probs, _ = calibrated(25, n_classes)
    truth = Plausibilities.from_votes(np.random.default_rng(1).multinomial(12, probs), n_samples=2000)
    true_order, model_order = np.argsort(-truth.sample()), np.argsort(-probs)[:, None]

    def common(true_depth, model_depth):
        return (true_order[..., :true_depth, None] == model_order[..., None, :model_depth]).sum(axis=(2, 3))

    by_sample = [common(1, k), common(k, k) == k, np.mean([common(j, j) / j for j in range(1, k + 1)], axis=0)]
    for measure, scores in zip(SCORES, by_sample, strict=True):
        result = measure(probs, truth, k=k)
        assert result.mean == pytest.approx(scores.mean(), abs=0.005)
        assert result.std == pytest.approx(scores.mean(axis=0).std(), rel=0.07)
    commonest = [np.unique(np.sort(row[:, :k]), axis=0, return_counts=True)[1].max() / 2000 for row in true_order]
    assert_allclose(measures.annotation_certainty(truth, k=k), commonest, atol=0.04 if k == 1 else 0)


def test_a_point_estimate_splits_credit_among_ties():
    votes = [[5, 2, 2, 2], [5, 2, 2, 2], [4, 4, 1, 0], [3, 2, 1, 0]]
    model = [[4, 3, 2, 1], [1, 4, 3, 2], [4, 3, 2, 1], [4, 3, 2, 1]]
    truth = Plausibilities.from_votes(votes, reliability=np.inf)
    assert_allclose(measures.annotation_certainty(truth), [1, 1, 1 / 2, 1])
    assert_allclose(measures.annotation_certainty(truth, k=2), [1 / 3, 1 / 3, 1, 1])
    assert_allclose(measures.ua_accuracy(model, truth).by_row, [1, 0, 1 / 2, 1])
    assert_allclose(measures.ua_set_accuracy(model, truth).by_row, [1 / 3, 0, 1, 1])
    overlap = measures.ua_average_overlap(model, truth)
    assert_allclose(overlap.by_row, [(5 / 6) ** 0.5, (1 / 6) / (5 / 6) ** 0.5, 0.75**0.5, 1])
    assert overlap.std == measures.ua_accuracy(model, truth).std == 0


def test_rows_without_votes_are_skipped():
    votes, model = [*VOTES, [0, 0, 0]], MODEL * 2
    for measure in (measures.annotation_entropy, measures.dissensus, measures.annotation_certainty):
        assert np.isnan(measure(votes)).tolist() == [False, True]
    for measure in SCORES:
        result = measure(model, votes)
        assert (result.mean, result.n_skipped) == (pytest.approx(measure(MODEL, VOTES).mean, abs=0.05), 1)
    assert measures.human_alignment(model, votes).kl == measures.human_alignment(MODEL, VOTES).kl
    assert measures.aggregated_coverage([[1, 0, 0]] * 2, votes) == 0.6


@pytest.mark.parametrize("measure", [*SCORES, measures.human_alignment])
@pytest.mark.parametrize(
    ("votes", "message"),
    [
        ([[0, 0, 0]], "No row has a vote"),
        ([[3, -1, 0]], "zero or more"),
        ([[3, np.nan, 0]], "zero or more"),
        ([[3, 1]], "must match"),
    ],
)
def test_bad_votes_are_refused(measure, votes, message):
    with pytest.raises(DifficultyError, match=message):
        measure(MODEL, votes)


def test_settings_are_never_ignored():
    with pytest.raises(DifficultyError, match="their own reliability"):
        measures.ua_accuracy(MODEL, Plausibilities.from_votes(VOTES), reliability=2)
    with pytest.raises(DifficultyError, match="k must be a whole number from 1 to 3"):
        measures.ua_accuracy(MODEL, VOTES, k=4)


def test_distances_against_scipy():
    _, probs, _ = calibrated(200, 4)
    shares = np.random.default_rng(1).multinomial(5, probs) / 5
    result = measures.human_alignment(probs, shares * 5)
    assert result.js_distance == pytest.approx(jensenshannon(shares, probs, axis=1).mean())
    assert result.kl == pytest.approx(entropy(shares, probs, axis=1).mean())
    assert result.dist_ce == pytest.approx(abs(shares - probs).sum(axis=1).mean() / 2)
    assert result.ent_ce == pytest.approx(abs(entropy(shares, axis=1) - entropy(probs, axis=1)).mean())
    assert_allclose(measures.annotation_entropy(shares * 5), entropy(shares, base=2, axis=1))


def test_distances_stay_finite_at_the_extremes():
    assert measures.human_alignment([[1, 0]], [[0, 4]]).kl == pytest.approx(-np.log(1e-15))
    assert measures.human_alignment([[0.1, 0.2, 0.7]], [[1, 2, 7]]).js_distance == pytest.approx(0, abs=1e-7)
