"""Time the measures and the evaluate modules beside their peers, and check that the answers agree.

    OMP_NUM_THREADS=1 python benchmarks/metric_speed.py [JOB]...

Needs torchmetrics, mapie, crowd-kit and scikit-learn. Times are the best of a few interleaved runs, in CPU seconds.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import datasets
import evaluate
import numpy as np
import pandas as pd
import torch
from crowdkit.aggregation import DawidSkene
from mapie.classification import SplitConformalClassifier
from mapie.metrics.calibration import expected_calibration_error
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from torchmetrics.functional.classification import multiclass_calibration_error

import hf_difficulty as hd
from hf_difficulty import measures


def make_rows(n_rows: int, n_classes: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Float32 logits and probabilities of an overconfident model, and labels."""
    rng = np.random.default_rng(seed)
    logits = 3 * rng.standard_normal((n_rows, n_classes), dtype=np.float32)
    labels = (logits / 1.5 + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return logits, measures.softmax(logits).astype(np.float32), labels


def race(
    job: str, ours: Callable, peer_name: str, peer: Callable, *, tolerance: float | None, repeats: int = 3
) -> None:
    best, answers = [np.inf, np.inf], [None, None]
    for _ in range(repeats):
        for side, function in enumerate((ours, peer)):
            answers[side] = None
            start = time.process_time()
            answers[side] = function()
            best[side] = min(best[side], time.process_time() - start)
    if tolerance is not None:
        np.testing.assert_allclose(np.asarray(answers[0]), np.asarray(answers[1]), atol=tolerance, rtol=0)
    print(f"| {job} | {best[0]:.3f} s | {peer_name} | {best[1]:.3f} s | {best[1] / best[0]:.2f}x |", flush=True)


class Echo(ClassifierMixin, BaseEstimator):
    """A classifier whose input is already its output."""

    def fit(self, scores: np.ndarray, _labels: Any = None) -> "Echo":
        self.classes_ = np.arange(scores.shape[1])
        return self

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def predict_proba(self, scores: np.ndarray) -> np.ndarray:
        return scores

    decision_function = predict_proba


def ece() -> None:
    def mapie(probs: np.ndarray, labels: np.ndarray) -> float:
        return expected_calibration_error((probs.argmax(axis=1) == labels).astype(int), probs.max(axis=1), num_bins=15)

    for shape in ((1_000_000, 10), (50_000, 1000)):
        _, probs, labels = make_rows(*shape)
        job, ours = "ECE, {:,} x {:,}".format(*shape), partial(measures.expected_calibration_error, probs, labels)
        peer = partial(multiclass_calibration_error, torch.from_numpy(probs), torch.from_numpy(labels), shape[1])
        race(job, ours, "torchmetrics", peer, tolerance=1e-3)
        race(job, ours, "MAPIE", partial(mapie, probs, labels), tolerance=1e-3)


def sets() -> None:
    (_, calibration, labels), (_, probs, _) = make_rows(100_000, 100), make_rows(100_000, 100, seed=1)
    module = evaluate.load(hd.metric_path("cp_set_size"))

    def ours(method: str) -> list[int]:
        rows = {"predictions": probs, "calibration_predictions": calibration, "calibration_references": labels}
        return module.compute(**rows, method=method, randomized=method == "aps")["set_size"]

    def mapie(method: str) -> np.ndarray:
        peer = SplitConformalClassifier(Echo().fit(probs), conformity_score=method, random_state=0)
        options = {"include_last_label": "randomized"} if method == "aps" else None
        return (
            peer.conformalize(calibration, labels)
            .predict_set(probs, conformity_score_params=options)[1]
            .sum(axis=(1, 2))
        )

    job = "sets through the module, 100,000 + 100,000 x 100"
    race(f"LAC {job}", partial(ours, "lac"), "MAPIE", partial(mapie, "lac"), tolerance=1)
    # Both draw at random, so only the mean sizes can agree.
    race(f"APS {job}", lambda: np.mean(ours("aps")), "MAPIE", lambda: mapie("aps").mean(), tolerance=0.1, repeats=2)


def temperature() -> None:
    logits, _, labels = make_rows(50_000, 100)

    def scikit_learn() -> float:
        every_row = [(np.arange(len(labels)),) * 2]
        peer = CalibratedClassifierCV(FrozenEstimator(Echo().fit(logits)), method="temperature", cv=every_row)
        return 1 / float(peer.fit(logits, labels).calibrated_classifiers_[0].calibrators[0].beta_)

    ours = partial(measures.fit_temperature, logits, labels)
    race("Temperature, 50,000 x 100", ours, "scikit-learn", scikit_learn, tolerance=0.01)


def dawid_skene() -> None:
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(100_000), 5)
    annotators = (rng.integers(200, size=100_000)[:, None] + 7 * np.arange(5)).ravel() % 200
    is_careful = rng.random(len(items)) < rng.uniform(0.3, 0.95, size=200)[annotators]
    labels = np.where(is_careful, rng.integers(5, size=100_000)[items], rng.integers(5, size=len(items)))
    table = pd.DataFrame({"task": items, "worker": annotators, "label": labels})
    race(
        "Dawid-Skene, 100,000 items x 5 votes, 10 rounds",
        lambda: measures.dawid_skene(items, annotators, labels, max_iterations=10, tolerance=0).probs,
        "crowd-kit",
        lambda: DawidSkene(n_iter=10, tol=-np.inf).fit(table).probas_.sort_index().sort_index(axis=1),
        tolerance=1e-6,
        repeats=2,
    )
    race(
        "Dawid-Skene, the same with each one's default stopping rule",
        lambda: measures.dawid_skene(items, annotators, labels).labels,
        "crowd-kit",
        lambda: DawidSkene().fit(table).labels_,
        tolerance=None,
        repeats=2,
    )


class StockEce(evaluate.Metric):
    """The same formula behind evaluate's own input path."""

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int64")}
        return evaluate.MetricInfo(description="", citation="", features=datasets.Features(features))

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"ece": measures.calibration(predictions, references).ece}


def stock_path() -> None:
    _, probs, labels = make_rows(1_000_000, 10)
    ours, stock = (
        lambda module=module: module.compute(predictions=probs, references=labels)["ece"]
        for module in (evaluate.load(hd.metric_path("ece")), StockEce())
    )
    race("The `ece` module, 1,000,000 x 10", ours, "evaluate's input path", stock, tolerance=1e-6, repeats=1)


def overhead() -> None:
    """Each module beside the plain functions that it calls, followed by `tolist`."""
    _, probs, labels = make_rows(400_000, 10)
    steps, votes = probs.reshape(-1, 4, 10), np.random.default_rng(0).poisson(5 * probs)
    labelled, voted = {"predictions": probs, "references": labels}, {"predictions": probs, "references": votes}
    by_step = {"predictions": steps, "references": labels[::4]}

    def cartography() -> list:
        result = measures.data_map(steps, labels[::4])
        regions = measures.map_regions(result.confidence, result.variability)
        return [
            values.tolist() for values in (*vars(result).values(), np.array(measures.REGIONS, object)[regions.region])
        ]

    def set_sizes() -> tuple:
        chosen = measures.ConformalPredictor.fit(probs, labels).predict(probs)
        return chosen.sum(axis=1).tolist(), measures.coverage(chosen, labels)

    plain = {
        "ece": (labelled, lambda: measures.calibration(probs, labels)),
        "pvi": (labelled, lambda: measures.pointwise_v_information(probs, labels).pvi.tolist()),
        "cartography": (by_step, cartography),
        "early_exit": (by_step, lambda: measures.early_exit(steps, labels[::4], from_logits=False).tolist()),
        "cp_set_size": (labelled | {"calibration_predictions": probs, "calibration_references": labels}, set_sizes),
        "annotation_entropy": (
            voted,
            lambda: [f(votes).tolist() for f in (measures.annotation_entropy, measures.dissensus)],
        ),
        "annotation_certainty": (voted, lambda: measures.annotation_certainty(votes).tolist()),
        "ua_accuracy": (voted, lambda: measures.ua_accuracy(probs, votes, from_logits=False)),
        "human_alignment": (voted, lambda: measures.human_alignment(probs, votes)),
    }
    for name, (inputs, functions) in plain.items():
        module = partial(evaluate.load(hd.metric_path(name)).compute, **inputs)
        race(f"The `{name}` module on arrays", module, "its functions", functions, tolerance=None, repeats=5)


JOBS = {job.__name__: job for job in (ece, sets, temperature, dawid_skene, stock_path, overhead)}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="crowdkit|mapie|sklearn")
    print("| Job | Time | Peer | Peer's time | Speed-up |\n| --- | --- | --- | --- | --- |")
    for chosen_job in sys.argv[1:] or JOBS:
        JOBS[chosen_job]()
