"""Time each job beside its peers, check that the answers agree, and hold the ratio against its target.

    python benchmarks/speed.py [JOB]...

Times are the best of several interleaved runs on the wall clock, with each library's default threads, so leave the
machine idle. The exit code is 1 if a target is missed.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import evaluate
import numpy as np
import pandas as pd
import torch
from crowdkit.aggregation import DawidSkene
from mapie.classification import SplitConformalClassifier
from mapie.metrics.calibration import expected_calibration_error
from netcal.metrics import ECE
from probmetrics.calibrators import TemperatureScalingCalibrator
from probmetrics.distributions import CategoricalLogits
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


@dataclass(frozen=True)
class Result:
    job: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float

    @property
    def is_met(self) -> bool:
        return self.peer_seconds / self.seconds >= self.target

    def __str__(self) -> str:
        times = f"{self.seconds:.3f} s | {self.peer} | {self.peer_seconds:.3f} s"
        target = f"{self.target:.2g}x{'' if self.is_met else ', MISSED'}"
        return f"| {self.job} | {times} | {self.peer_seconds / self.seconds:.3g}x | {target} |"


def race(
    job: str, ours: Callable, peers: dict[str, Callable], *, target: float, tolerance: float | None, repeats: int = 7
) -> Iterator[Result]:
    """`target` is the least speed-up wanted. With `tolerance=None` the two sides have no answer in common."""
    sides = {"ours": ours, **peers}
    best, answers = dict.fromkeys(sides, np.inf), {}
    for _ in range(repeats):
        for name, function in sides.items():
            answers[name] = None  # so that freeing the last answer is not timed
            start = time.perf_counter()
            answers[name] = function()
            best[name] = min(best[name], time.perf_counter() - start)
    for name in peers:
        if tolerance is not None:
            np.testing.assert_allclose(np.asarray(answers["ours"]), np.asarray(answers[name]), atol=tolerance, rtol=0)
        yield Result(job, best["ours"], name, best[name], target)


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


def ece() -> Iterator[Result]:
    def mapie(probs: np.ndarray, labels: np.ndarray) -> float:
        return expected_calibration_error((probs.argmax(axis=1) == labels).astype(int), probs.max(axis=1), num_bins=15)

    for shape in ((1_000_000, 10), (50_000, 1000)):
        _, probs, labels = make_rows(*shape)
        peers = {
            "torchmetrics": partial(multiclass_calibration_error, *map(torch.from_numpy, (probs, labels)), shape[1]),
            "MAPIE": partial(mapie, probs, labels),
            "netcal": partial(ECE(bins=15).measure, probs, labels),
        }
        ours = partial(measures.expected_calibration_error, probs, labels)
        yield from race("ECE, {:,} x {:,}".format(*shape), ours, peers, target=1, tolerance=1e-3)


def sets() -> Iterator[Result]:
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
    yield from race(f"LAC {job}", partial(ours, "lac"), {"MAPIE": partial(mapie, "lac")}, target=2, tolerance=1)
    # Both draw at random, so only the mean sizes can agree.
    peers = {"MAPIE": lambda: mapie("aps").mean()}
    yield from race(f"APS {job}", lambda: np.mean(ours("aps")), peers, target=2, tolerance=0.1, repeats=3)


def temperature() -> Iterator[Result]:
    logits, _, labels = make_rows(50_000, 100)

    def scikit_learn() -> float:
        every_row = [(np.arange(len(labels)),) * 2]
        peer = CalibratedClassifierCV(FrozenEstimator(Echo().fit(logits)), method="temperature", cv=every_row)
        return 1 / float(peer.fit(logits, labels).calibrated_classifiers_[0].calibrators[0].beta_)

    def probmetrics() -> float:
        peer = TemperatureScalingCalibrator()
        peer.fit_torch(CategoricalLogits(torch.from_numpy(logits)), torch.from_numpy(labels))
        return 1 / peer.invtemp_

    ours = partial(measures.fit_temperature, logits, labels)
    peers = {"probmetrics": probmetrics, "scikit-learn": scikit_learn}
    yield from race("Temperature, 50,000 x 100", ours, peers, target=2, tolerance=0.01)


def dawid_skene() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    items = np.repeat(np.arange(100_000), 5)
    annotators = (rng.integers(200, size=100_000)[:, None] + 7 * np.arange(5)).ravel() % 200
    is_careful = rng.random(len(items)) < rng.uniform(0.3, 0.95, size=200)[annotators]
    truth = rng.integers(5, size=100_000)
    labels = np.where(is_careful, truth[items], rng.integers(5, size=len(items)))
    table = pd.DataFrame({"task": items, "worker": annotators, "label": labels})
    yield from race(
        "Dawid-Skene, 100,000 items x 5 votes, 10 rounds",
        lambda: measures.dawid_skene(items, annotators, labels, max_iterations=10, tolerance=0).probs,
        {"crowd-kit": lambda: DawidSkene(n_iter=10, tol=-np.inf).fit(table).probas_.sort_index().sort_index(axis=1)},
        target=5,
        tolerance=1e-6,
        repeats=3,
    )
    # They stop after different rounds, so what must agree is how often each is right.
    yield from race(
        "The same, each with its own stopping rule",
        lambda: np.mean(measures.dawid_skene(items, annotators, labels).labels == truth),
        {"crowd-kit": lambda: np.mean(DawidSkene().fit(table).labels_.sort_index() == truth)},
        target=5,
        tolerance=0.005,
        repeats=3,
    )


class StockEce(evaluate.Metric):
    """The same formula behind evaluate's own input path."""

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float64")), "references": datasets.Value("int64")}
        return evaluate.MetricInfo(description="", citation="", features=datasets.Features(features))

    def _compute(self, predictions: list, references: list) -> dict[str, float]:
        return {"ece": measures.calibration(predictions, references).ece}


def stock_path() -> Iterator[Result]:
    _, probs, labels = make_rows(1_000_000, 10)
    ours, stock = (
        lambda module=module: module.compute(predictions=probs, references=labels)["ece"]
        for module in (evaluate.load(hd.metric_path("ece")), StockEce())
    )
    peers = {"evaluate's input path": stock}
    yield from race("The `ece` module, 1,000,000 x 10", ours, peers, target=50, tolerance=1e-6, repeats=2)


def overhead() -> Iterator[Result]:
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
        peers = {"its functions": functions}
        yield from race(f"The `{name}` module on arrays", module, peers, target=1 / 1.1, tolerance=None, repeats=11)


def commands() -> Iterator[Result]:
    """Each in a new interpreter, as a user waits for it."""

    def python(*arguments: str) -> Callable[[], bytes]:
        return partial(subprocess.check_output, [sys.executable, *arguments])

    peers = {"`import transformers.trainer`": python("-c", "import transformers.trainer")}
    yield from race("`--help`", python("-m", "hf_difficulty", "--help"), peers, target=10, tolerance=None, repeats=4)
    with tempfile.TemporaryDirectory() as folder:
        rows = [f'"Row {row} says, in a dozen words or so, what it is about",topic {row % 77}' for row in range(10_000)]
        Path(folder, "rows.csv").write_text("\n".join(["text,label", *rows]))
        ours = python("-m", "hf_difficulty", "inspect", f"{folder}/rows.csv")
        assert b"10,000 rows" in ours()
        yield from race("`inspect` on 10,000 rows", ours, peers, target=2, tolerance=None, repeats=4)


JOBS = {job.__name__: job for job in (ece, sets, temperature, dawid_skene, stock_path, overhead, commands)}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="crowdkit|mapie|sklearn")
    print("| Job | Time | Peer | Peer's time | Speed-up | Target |\n| --- | ---: | --- | ---: | ---: | ---: |")
    all_met = True
    for chosen_job in sys.argv[1:] or JOBS:
        for result in JOBS[chosen_job]():
            print(result, flush=True)
            all_met &= result.is_met
    sys.exit(0 if all_met else 1)
