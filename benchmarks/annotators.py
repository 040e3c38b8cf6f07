"""Reproduce the figures of docs/annotators.md from the public data in HF_DIFFICULTY_DATA.

    OMP_NUM_THREADS=1 python benchmarks/annotators.py [JOB]...

Needs crowd-kit and krippendorff. Times are CPU seconds.
"""

import json
import os
import sys
import time
import warnings
from pathlib import Path

import krippendorff
import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene

from hf_difficulty import measures

DATA = Path(os.environ["HF_DIFFICULTY_DATA"])


def chaos_nli_roberta(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """RoBERTa-base's logits on ChaosNLI-S, in the order of its classes, and its votes."""
    items = pd.read_json(DATA / "chaosnli/chaosNLI_snli.jsonl", lines=True)
    halves = (DATA / f"nli_predictions/SNLI_{half}_roberta-base_{seed}.json.gz" for half in ("dev", "test"))
    predictions = pd.concat(pd.read_json(path, lines=True) for path in halves).set_index("uid")
    return np.stack(predictions["logits"][items["uid"]].tolist())[:, [0, 2, 1]], np.stack(items["label_count"].tolist())


def cifar() -> None:
    votes, probs = (np.load(DATA / "cifar10" / name) for name in ("cifar10h-counts.npy", "cifar10_test_set_pyx.npy"))
    for prior in (0.1, 1):
        print(f"prior {prior}: {(measures.annotation_certainty(votes, prior=prior) < 0.99).sum()} images below 0.99")
    for reliability in (0.1, 1, np.inf):
        score = measures.ua_accuracy(probs, votes, reliability=reliability)
        print(f"reliability {reliability}: accuracy {score.mean:.4f} ± {score.std:.4f}")


def chaos_nli() -> None:
    for seed in range(3):
        logits, votes = chaos_nli_roberta(seed)
        for temperature in (1, 2):
            probs = measures.softmax(logits / temperature)
            ece = measures.expected_calibration_error(probs, votes.argmax(axis=1), n_bins=10)
            gaps = measures.human_alignment(probs, votes)
            print(f"seed {seed}, T {temperature}: ECE {ece:.3f}, DistCE {gaps.dist_ce:.3f}, EntCE {gaps.ent_ce:.3f}")


def dermatology() -> None:
    rankings = json.loads((DATA / "dermatology/dermatology_selectors.json").read_text())
    for aggregation in ("irn", "probabilistic_irn", "plackett_luce"):
        for k in (1, 3):
            start = time.process_time()
            truth = measures.Plausibilities.from_rankings(rankings, 419, aggregation=aggregation)
            certainty = measures.annotation_certainty(truth, k=k)
            print(
                f"{aggregation}, top {k}: {len(certainty)} cases in {time.process_time() - start:.1f} s, "
                f"mean certainty {certainty.mean():.3f}, {(certainty < 0.99).sum()} below 0.99"
            )
    other_chain = measures.Plausibilities.from_rankings(rankings, 419, aggregation="plackett_luce", seed=1)
    gaps = np.abs(truth.certainty() - other_chain.certainty()).max(axis=1)
    print(f"plackett_luce, two seeds: certainty differs by {np.quantile(gaps, [0.5, 0.99, 1])} (median, 99%, most)")


def convabuse() -> None:
    table = pd.read_csv(DATA / "convabuse/judgements.csv").apply(lambda column: pd.factorize(column, sort=True)[0])
    votes = pd.crosstab(table["item"], table["label"]).to_numpy()
    for level in ("nominal", "ordinal"):
        peer = krippendorff.alpha(value_counts=votes, level_of_measurement=level)
        print(f"{level} alpha {measures.krippendorff_alpha(votes, scale=level):.6f}, krippendorff package {peer:.6f}")
    for rule, ours, theirs in (
        ("100 rounds each", {"max_iterations": 100, "tolerance": 0}, {"n_iter": 100, "tol": -np.inf}),
        ("default stopping rules", {}, {}),
    ):
        result = measures.dawid_skene(table["item"], table["annotator"], table["label"], **ours)
        peer = DawidSkene(**theirs).fit(table.set_axis(["task", "worker", "label"], axis=1))
        peer_probs = peer.probas_.sort_index().sort_index(axis=1).to_numpy()
        print(
            f"Dawid-Skene, {rule} ({result.n_iterations} and {len(peer.loss_history_)} ran): "
            f"{(result.labels == peer_probs.argmax(axis=1)).sum()} of {len(votes)} labels equal crowd-kit's, "
            f"probabilities within {np.abs(result.probs - peer_probs).max():.1e}"
        )
    print(f"Reliability of the annotators: {result.reliability.round(2)}")


JOBS = {job.__name__: job for job in (cifar, chaos_nli, dermatology, convabuse)}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", message="The .* keyword")  # crowd-kit's use of pandas.
    for chosen_job in sys.argv[1:] or JOBS:
        print(f"# {chosen_job}")
        JOBS[chosen_job]()
