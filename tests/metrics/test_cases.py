"""Inputs that trip other tools, and what is particular to each module."""

import numpy as np
import pytest
import torch
from datasets import Dataset

from hf_difficulty import DifficultyError, DifficultyWarning, Recording, measures
from tests.measures.helpers import TWO_RANKINGS, calibrated


@pytest.mark.parametrize(
    ("predictions", "references", "options", "expected"),
    [
        ([[0.92, 0.08], [1, 0]], [0, 1], {"n_bins": 10}, {"ece": 0.46}),
        ([[0.92, 0.08], [1, 0]], [0, 1], {"n_bins": 10, "closed": "left"}, {"ece": 0.46}),
        ([[0.9, 0.1]], [0], {"from_logits": True}, {"ece": 0.3100}),
        ([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], [0, -1], {}, {"ece": 0.2, "n_skipped": 1}),
        ([[0.5, 0.1, 0.4], [0.1, 0.1, 0.8]], [0, 1], {}, {"ece": 0.65, "brier": 0.94}),
        (torch.tensor([[2, 0]], dtype=torch.bfloat16, requires_grad=True), [1], {"from_logits": True}, {"ece": 0.8808}),
    ],
    ids=["sure", "sure and left-closed", "logits like probabilities", "unlabelled", "class without rows", "bfloat16"],
)
def test_ece(load, predictions, references, options, expected):
    result = load("ece").compute(predictions=predictions, references=references, **options)
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("n_classes", [2, 1000])
def test_probabilities_that_were_stored_as_bfloat16(load, n_classes):
    _, probs, labels = calibrated(500, n_classes)
    rounded = load("ece").compute(predictions=torch.tensor(probs).bfloat16(), references=labels)
    assert rounded["ece"] == pytest.approx(measures.expected_calibration_error(probs, labels), abs=0.01)


def test_ece_of_rows_that_are_all_unlabelled(load):
    with pytest.raises(DifficultyError, match="Every row is unlabelled"):
        load("ece").compute(predictions=[[0.8, 0.2]] * 2, references=[-1, -100])


def test_pvi_warns_of_a_model_that_learned_nothing(load):
    with pytest.warns(DifficultyWarning, match="learned nothing"):
        result = load("pvi").compute(predictions=[[0.75, 0.25]] * 4, references=[0, 0, 0, 1])
    assert result["pvi"] == [0] * 4


def test_pvi_takes_null_predictions_by_batch_or_at_the_end(load):
    metric, row = load("pvi"), {"predictions": [[0.8, 0.2]], "references": [0]}
    metric.add_batch(**row, null_predictions=[[0.4, 0.6]])
    assert metric.compute(**row, null_predictions=[[0.2, 0.8]])["pvi"] == pytest.approx([1, 2])
    for null, expected in (([[0.4, 0.6], [0.2, 0.8]], [1, 2]), (torch.tensor([0.4, 0.6], requires_grad=True), [1, 1])):
        metric.add_batch(**row)
        metric.add_batch(**row)
        assert metric.compute(null_predictions=null)["pvi"] == pytest.approx(expected)
    logits = {"predictions": np.log([[0.8, 0.2]]), "null_predictions": np.log([4, 6])}
    assert metric.compute(**row | logits, from_logits=True)["pvi"] == pytest.approx([1])


def test_empty_sets_are_counted_and_need_no_references(load):
    metric = load("cp_set_size")
    metric.add_batch(predictions=[[0.4, 0.35, 0.25], [0.6, 0.2, 0.2]])
    result = metric.compute(calibration_predictions=[[0.5, 0.3, 0.2]] * 9, calibration_references=[0] * 9)
    assert result == {"set_size": [0, 1], "mean_set_size": 0.5, "empty_rate": 0.5, "coverage": None, "threshold": 0.5}


def test_too_few_calibration_rows(load):
    calibration = {"calibration_predictions": [[0.9, 0.1]] * 5, "calibration_references": [0] * 5}
    with pytest.warns(DifficultyWarning, match="at least 9"):
        result = load("cp_set_size").compute(predictions=[[1, 0]], **calibration)
    assert (result["set_size"], result["threshold"]) == ([2], None)
    with pytest.raises(DifficultyError, match="needs calibration_predictions and calibration_references"):
        load("cp_set_size").compute(predictions=[[1, 0]])


def test_sets_calibrate_on_votes(load):
    _, probs, _ = calibrated(400, 4)
    votes = np.random.default_rng(0).multinomial(20, probs)
    calibration = {"calibration_predictions": probs[:200], "calibration_references": votes[:200]}
    result = load("cp_set_size").compute(predictions=probs[200:], references=votes[200:], n_draws=3, **calibration)
    sets = measures.ConformalPredictor.fit_votes(probs[:200], votes[:200], n_draws=3).predict(probs[200:])
    assert result["coverage"] == pytest.approx((sets * votes[200:]).sum() / 4000)
    with pytest.raises(DifficultyError, match="not votes"):
        load("cp_set_size").compute(predictions=probs, class_conditional=True, **calibration)


@pytest.mark.parametrize("name", ["annotation_certainty", "ua_accuracy", "human_alignment"])
def test_rankings_in_batches(load, name):
    metric, rankings, probs = load(name), [[], *TWO_RANKINGS, [[[2]]]], [[0.1, 0.2, 0.3, 0.4][::-1]] * 3
    combined = {"predictions": probs, "references": rankings, "n_classes": 4}
    for row in range(3):
        metric.add_batch(**{key: combined[key][row : row + 1] for key in metric.features})
    assert metric.compute(n_classes=4) == metric.compute(**combined)
    with pytest.raises(DifficultyError, match="class 0 twice"):
        metric.compute(**combined | {"references": [[[[0], [0]]]] * 3})


def test_ranking_options_reach_the_measures(load):
    inputs = {"predictions": [[6 / 12, 5 / 12, 1 / 12, 0]], "references": TWO_RANKINGS}
    assert load("human_alignment").compute(**inputs, ties="shared")["dist_ce"] == pytest.approx(0, abs=1e-9)
    assert load("ua_accuracy").compute(**inputs, aggregation="irn", ties="shared")["ua_accuracy"] == 1
    result = load("ua_accuracy").compute(**inputs, aggregation="plackett_luce", reliability=1, prior=1, k=2)
    assert result["ua_accuracy"] == pytest.approx(0.90, abs=0.04)
    with pytest.raises(DifficultyError, match="pass n_classes"):
        load("annotation_certainty").compute(references=TWO_RANKINGS)
    with pytest.raises(DifficultyError, match="applies to rankings"):
        load("annotation_certainty").compute(references=[[3, 1]], aggregation="irn")


def test_recordings_and_dataset_columns_go_straight_in(load, tmp_path):
    logits, probs, labels = calibrated(24, 3)
    by_epoch = logits.reshape(8, 3, 3).astype(np.float32)
    recording = Recording.from_logits(tmp_path / "recording", by_epoch, labels[:8])
    recorded = {"predictions": recording.logits("eval"), "references": recording.labels("eval")}
    for metric in (load("cartography"), load("early_exit")):
        expected = metric.compute(predictions=by_epoch, references=labels[:8], from_logits=True)
        assert metric.compute(**recorded, from_logits=True) == expected
        metric.add_batch(**recorded)
        assert metric.compute(from_logits=True) == expected

    table = Dataset.from_dict({"probs": probs, "label": labels, "votes": np.eye(3)[labels]})
    for rows in (table, table.with_format("numpy"), table.with_format("torch")):
        result = load("ece").compute(predictions=rows["probs"], references=rows["label"])
        assert result["ece"] == pytest.approx(measures.expected_calibration_error(probs, labels), abs=1e-6)
        result = load("human_alignment").compute(predictions=rows["probs"], references=rows["votes"])
        assert result["kl"] == pytest.approx(measures.calibration(probs, labels).nll, abs=1e-6)
