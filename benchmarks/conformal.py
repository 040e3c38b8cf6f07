"""Reproduce the coverage tables of docs/conformal.md from the public data in HF_DIFFICULTY_DATA.

    OMP_NUM_THREADS=1 python benchmarks/conformal.py

Each figure is a mean over random splits into calibration and test rows, with its standard error.
"""

from collections.abc import Iterator

import numpy as np
from annotators import DATA, chaos_nli_roberta

from hf_difficulty import measures
from hf_difficulty.measures import ConformalPredictor

N_SPLITS = 1000


def splits(n_rows: int, n_calibration: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    for seed in range(N_SPLITS):
        order = np.random.default_rng([seed, 1]).permutation(n_rows)
        yield seed, order[:n_calibration], order[n_calibration : 2 * n_calibration]


def print_row(name: str, results: list[tuple[float, float, float]]) -> None:
    (coverage, other, size), errors = np.mean(results, axis=0), np.std(results, axis=0) / np.sqrt(len(results))
    print(f"| {name} | {coverage:.4f} ± {errors[0]:.4f} | {other:.3f} | {size:.2f} |")


def on_labels() -> None:
    probs = np.load(DATA / "cifar10/cifar10_test_set_pyx.npy")
    labels = np.load(DATA / "cifar10/cifar10_test_set_original_labels.npy")
    print("| Method | Coverage | Worst class | Mean set size |\n| --- | --- | --- | --- |")
    for name, options in {
        "LAC": {},
        "LAC, class-conditional": {"class_conditional": True},
        "APS": {"method": "aps"},
        "APS, randomised": {"method": "aps", "randomized": True},
        "RAPS": {"method": "raps"},
        "RAPS, randomised": {"method": "raps", "randomized": True},
    }.items():
        results, by_class = [], np.zeros(10)
        for seed, calibration, test in splits(len(labels), 999):
            sets = ConformalPredictor.fit(probs[calibration], labels[calibration], seed=seed, **options).predict(
                probs[test]
            )
            covered = sets[np.arange(len(test)), labels[test]]
            by_class += np.bincount(labels[test], covered) / np.bincount(labels[test]) / N_SPLITS
            results.append((covered.mean(), sets.sum(axis=1).mean()))
        print_row(name, [(coverage, by_class.min(), size) for coverage, size in results])


def on_votes() -> None:
    logits, votes = chaos_nli_roberta(seed=0)
    probs, majority = measures.softmax(logits), votes.argmax(axis=1)
    print("\n| Calibrated on | Aggregated coverage | Majority covered | Mean set size |\n| --- | --- | --- | --- |")
    for name, options in {
        "Majority labels": None,
        "Votes, 1 draw": {"n_draws": 1},
        "Votes, 10 draws": {},
        "Votes, 10 draws, ECDF correction": {"ecdf_correction": True},
    }.items():
        results = []
        for seed, calibration, test in splits(len(votes), len(votes) // 2):
            if options is None:
                predictor = ConformalPredictor.fit(probs[calibration], majority[calibration])
            else:
                predictor = ConformalPredictor.fit_votes(probs[calibration], votes[calibration], seed=seed, **options)
            sets = predictor.predict(probs[test])
            coverages = measures.aggregated_coverage(sets, votes[test]), measures.coverage(sets, majority[test])
            results.append((*coverages, sets.sum(axis=1).mean()))
        print_row(name, results)


if __name__ == "__main__":
    on_labels()
    on_votes()
