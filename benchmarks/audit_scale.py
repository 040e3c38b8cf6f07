"""Time and heap of an audit of ten million rows, beside one of a million: 5 epochs, 3 classes, folder included.

python benchmarks/audit_scale.py
"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
from heap import Heap

import hf_difficulty as hd


def record(folder: Path, n_rows: int) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n_rows)
    labels = np.where(rng.random(n_rows) < 0.05, (truth + 1) % 3, truth)
    logits = np.lib.format.open_memmap(folder / "logits.npy", "w+", np.float32, (n_rows, 5, 3))
    for start in range(0, n_rows, 100_000):
        rows = slice(start, start + 100_000)
        signal = 3 * np.eye(3)[truth[rows]] + rng.normal(size=(100_000, 3))
        logits[rows] = signal[:, None] + rng.standard_normal((100_000, 5, 3), np.float32)
    hd.Recording.from_logits(folder / "recording", logits, labels)


def measure(folder: Path) -> tuple[float, float, int]:
    heap = Heap()
    from_recording, save_report = hd.Audit.from_recording, hd.save_report
    start = time.process_time()
    audit = from_recording(folder / "recording")
    scored = time.process_time()
    save_report(audit, folder / "audit")
    return scored - start, time.process_time() - start, heap.peak


if __name__ == "__main__":
    print("| Rows | CPU seconds to score | With the folder | Heap, GB |\n| ---: | ---: | ---: | ---: |")
    results = []
    for n_rows in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
            record(Path(folder), n_rows)
            results.append(pool.apply(measure, [Path(folder)]))
        print("| {:,} | {:.1f} | {:.1f} | {:.2f} |".format(n_rows, *results[-1][:2], results[-1][2] / 1e9))
    print("| ratio | {:.1f}x | {:.1f}x | {:.1f}x |".format(*np.divide(*results[::-1])))
