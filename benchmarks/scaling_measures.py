"""What ten times the rows costs in every function of `hd.measures`.

    OMP_NUM_THREADS=1 python benchmarks/scaling_measures.py [NAME]...

Time is the best of three runs, in CPU seconds. Memory is the peak that the call allocates, apart from its input.
"""

import inspect
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

from hf_difficulty import measures as m

ROWS, CLASSES = 100_000, 10
FEWER_ROWS = 2_000  # for the samplers, which take milliseconds a row


def jobs(n_rows: int, n_sampled: int) -> dict[str, Callable]:
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((n_rows, CLASSES), np.float32)
    probs = m.softmax(logits).astype(np.float32)
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    steps = m.softmax(logits[:, None] + rng.standard_normal((n_rows, 4, CLASSES), np.float32)).astype(np.float32)
    votes, sets, x, y = rng.poisson(10 * probs), probs > 0.1, *rng.random((2, n_rows))
    items = np.repeat(np.arange(n_rows), 3)
    judged = np.where(rng.random(len(items)) < 0.7, labels[items], rng.integers(CLASSES, size=len(items)))
    annotators = (rng.integers(50, size=n_rows)[:, None] + np.arange(3)).ravel() % 50
    few = slice(n_sampled)
    orders = np.argsort(logits[few, None] + rng.gumbel(size=(n_sampled, 3, CLASSES)))[..., :3, None].tolist()
    trained_on = np.arange(n_rows)[:, None] % 3 != np.arange(3)
    calls = [
        *(partial(f, probs, labels) for f in (m.calibration, m.classwise_calibration_error, m.cross_conformal_sets)),
        *(partial(f, probs, labels) for f in (m.expected_calibration_error, m.pointwise_v_information)),
        *(partial(f, steps, labels) for f in (m.accuracy_by_step, m.data_map, m.early_exit, m.ece_by_epoch)),
        *(partial(f, votes) for f in (m.annotation_certainty, m.annotation_entropy, m.dissensus, m.krippendorff_alpha)),
        *(partial(f, probs) for f in (m.entropy, m.utility_maximizing_sets)),
        *(partial(f, probs, votes) for f in (m.human_alignment, m.ua_accuracy)),
        *(partial(f, probs[few], votes[few]) for f in (m.ua_average_overlap, m.ua_set_accuracy)),
        *(partial(f, x, y) for f in (m.correlation, m.map_regions)),
        partial(m.aggregated_coverage, sets, votes),
        partial(m.cohen_kappa, labels, probs.argmax(axis=1)),
        partial(m.coverage, sets, labels),
        partial(m.dawid_skene, items, annotators, judged, max_iterations=10, tolerance=0),
        partial(m.depth_groups, rng.integers(6, size=trained_on.shape), trained_on),
        partial(m.ece_interval, probs, labels, n_resamples=50),
        partial(m.estimated_max_variability, steps),
        partial(m.fit_temperature, logits, labels),
        partial(m.inverse_rank_normalization, orders, CLASSES),
        partial(m.label_frequencies, labels, CLASSES),
        partial(m.pool_indicators, [steps, steps[:, ::-1]], labels, votes=votes),
        partial(m.pvi_threshold, x, x > y),
        partial(m.risk_coverage, probs, labels),
        partial(m.slice_means, x, labels),
        partial(m.softmax, logits),
    ]
    fit, fit_votes, ranked = m.ConformalPredictor.fit, m.ConformalPredictor.fit_votes, m.Plausibilities.from_rankings
    return {call.func.__name__: call for call in calls} | {
        "ConformalPredictor": lambda: fit(probs, labels, method="aps", class_conditional=True).predict(probs),
        "ConformalPredictor, on votes": lambda: fit_votes(probs, votes, ecdf_correction=True).predict(probs),
        "Plausibilities": lambda: ranked(orders, CLASSES, n_samples=100).certainty(),
        "Plausibilities, Plackett-Luce": lambda: ranked(
            orders, CLASSES, aggregation="plackett_luce", n_samples=20
        ).mean(),
    }


def cost(job: Callable) -> tuple[float, int]:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


if __name__ == "__main__":
    small, large = jobs(ROWS, FEWER_ROWS), jobs(10 * ROWS, 10 * FEWER_ROWS)
    missing = {name for name, value in inspect.getmembers(m, callable) if name in m.__all__} - small.keys()
    assert not missing, f"Add a job for {missing}."
    print("| Measure | Seconds | Times as long | MB | Times as much |\n| --- | ---: | ---: | ---: | ---: |")
    for name in sys.argv[1:] or sorted(small):
        before, after = cost(small[name]), cost(large[name])
        longer, more = np.divide(after, before)
        print(f"| {name} | {after[0]:.3f} | {longer:.1f} | {after[1] / 1e6:.0f} | {more:.1f} |", flush=True)
