import math

import datasets
import evaluate
import numpy as np
import pytest
from sklearn.metrics import log_loss

from hf_difficulty import DifficultyError, DifficultyWarning, measures, metric_path
from tests.training.helpers import assert_close, labels_of, make_rows, make_trainer, predict, trained

EVAL_ROWS = make_rows(10, seed=1)
BEST_ECE = {
    "num_train_epochs": 4,
    "eval_strategy": "epoch",
    "save_strategy": "epoch",
    "load_best_model_at_end": True,
    "metric_for_best_model": "ece",
}


def logged(trainer, key):
    return [entry[key] for entry in trainer.state.log_history if key in entry]


class Accuracy(evaluate.Metric):
    def _info(self):
        features = datasets.Features(predictions=datasets.Value("int32"), references=datasets.Value("int32"))
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions, references):
        return {"accuracy": np.mean(np.equal(predictions, references))}


def test_the_lowest_ece_picks_the_best_model(tmp_path):
    trainer = trained(tmp_path, args=BEST_ECE)
    logits, labels = trainer.recording.logits("eval"), labels_of(EVAL_ROWS)
    expected = [measures.expected_calibration_error(logits[:, e], labels, from_logits=True) for e in range(4)]
    assert_close(logged(trainer, "eval_ece"), expected)
    assert trainer.state.best_metric == min(logged(trainer, "eval_ece")) < max(expected)
    assert_close(predict(trainer.model, EVAL_ROWS), logits[:, np.argmin(expected)])


def test_modules_log_beside_the_users_own_metrics_on_every_labelled_split(tmp_path):
    splits = {"dev": [*EVAL_ROWS, {"input_ids": [1, 2], "labels": -100}], "bare": [{"input_ids": [1, 2]}]}
    trainer = make_trainer(
        tmp_path,
        eval_dataset=splits,
        config={"metrics": ["ece", evaluate.load(metric_path("pvi")), "human_alignment", "ua_accuracy", Accuracy()]},
        preprocess_logits_for_metrics=lambda logits, labels: logits.argmax(-1),
        compute_metrics=lambda evaluation: {"axes": evaluation.predictions.ndim, "brier": -1},
    )
    results = trainer.evaluate()
    probs, labels = measures.softmax(predict(trainer.model, EVAL_ROWS)), labels_of(EVAL_ROWS)
    assert results["eval_dev_kl"] == pytest.approx(results["eval_dev_nll"])  # as one vote is all there is
    assert results["eval_dev_nll"] == pytest.approx(log_loss(labels, probs), abs=1e-5)
    assert results["eval_dev_accuracy"] == np.mean(probs.argmax(axis=1) == labels)
    assert (results["eval_dev_axes"], results["eval_dev_brier"], results["eval_dev_n_skipped"]) == (1, -1, 1)
    assert {"eval_dev_v_information", "eval_dev_ua_accuracy"} <= results.keys()
    assert "eval_dev_pvi" not in results
    assert "eval_bare_ece" not in results


def test_no_metrics_leaves_evaluation_and_its_direction_alone(tmp_path):
    trainer = make_trainer(tmp_path, config={"metrics": ()}, args={"metric_for_best_model": "ece"})
    assert trainer.args.greater_is_better
    assert "eval_ece" not in trainer.evaluate()


def test_a_failing_module_does_not_cost_the_run(tmp_path):
    class Failing(Accuracy):
        def _compute(self, predictions, references):
            raise RuntimeError("no")

    with pytest.warns(DifficultyWarning, match="metrics were not computed: RuntimeError: no"):
        trainer = trained(tmp_path, args=BEST_ECE | {"num_train_epochs": 2}, config={"metrics": Failing()})
    assert [math.isnan(value) for value in logged(trainer, "eval_ece")] == [True, True]
    assert trainer.recording.metadata["kept_epoch"] == 2


@pytest.mark.parametrize(("name", "message"), [("eec", "no metric named"), ("cartography", "needs more than")])
def test_unusable_names_are_refused_at_once(tmp_path, name, message):
    with pytest.raises(DifficultyError, match=message):
        make_trainer(tmp_path, config={"metrics": name})
