"""Time to read a labelled file, against pandas loading the same file, at two sizes.

`read_labelled` also finds the columns, encodes the labels and takes the fingerprint. Times are CPU seconds.
Memory is how far reading raises the peak of a fresh process, and needs Linux.

    python benchmarks/reading.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from hf_difficulty.data import read_labelled

SIZES = (100_000, 1_000_000)
FORMATS = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}
PEAK = r"""
import re, sys
from hf_difficulty.data import read_labelled
def peak(): return int(re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
before = peak()
read_labelled(sys.argv[1])
print(peak() - before)
"""


def make_frame(n_rows):
    rng = np.random.default_rng(0)
    texts = [
        f'Row {row} says, in some "quoted" words, that payment {row * 7919} has not arrived yet'
        for row in range(n_rows)
    ]
    return pd.DataFrame({"text": texts, "label": [f"class_{label}" for label in rng.integers(20, size=n_rows)]})


def seconds(read, path):
    times = []
    for _ in range(3):
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times)


def megabytes(path):
    return (
        int(subprocess.check_output([sys.executable, "-c", PEAK, path])) / 1024 if sys.platform == "linux" else np.nan
    )


def main():
    print(f"{'format':8}{'rows':>11}{'seconds':>9}{'/ pandas':>10}{'file MB':>9}{'peak MB':>9}")
    for n_rows in SIZES:
        frame = make_frame(n_rows)
        for suffix, (write, peer) in FORMATS.items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"data.{suffix}"
                write(frame, path)
                ours = seconds(read_labelled, path)
                sizes = f"{path.stat().st_size / 2**20:9.0f}{megabytes(path):9.0f}"
                print(f"{suffix:8}{n_rows:11,}{ours:9.2f}{ours / seconds(peer, path):10.2f}{sizes}")


if __name__ == "__main__":
    main()
