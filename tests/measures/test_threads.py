"""Inputs large enough to be shared among threads."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hf_difficulty import DifficultyError, measures
from hf_difficulty.measures import _blocks, _threads
from tests.measures.helpers import calibrated

LOGITS, PROBS, LABELS = calibrated(150_000, 10)
LABELS[::7] = -1
JOBS = {
    "ece": lambda: measures.expected_calibration_error(PROBS, LABELS, binning="mass"),
    "calibration": lambda: np.hstack(list(vars(measures.calibration(LOGITS, LABELS, from_logits=True)).values())),
    "temperature": lambda: measures.fit_temperature(LOGITS, LABELS),
    "sets": lambda: measures.ConformalPredictor.fit(PROBS, LABELS, method="aps", randomized=True).predict(PROBS),
    "utility": lambda: measures.utility_maximizing_sets(PROBS),
}


@pytest.fixture
def use_threads(monkeypatch):
    return lambda count: monkeypatch.setattr(_blocks, "thread_count", lambda: count)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_any_number_of_threads_gives_the_same_bits(use_threads, job):
    use_threads(1)
    alone = job()
    use_threads(3)
    assert_array_equal(job(), alone)


def test_the_first_bad_row_is_named_and_no_thread_is_left(use_threads):
    use_threads(3)
    probs, before = PROBS.copy(), set(threading.enumerate())
    probs[[52_000, 53_000, 140_000]] = np.nan
    with pytest.raises(DifficultyError, match=r"predictions\[52000\]"):
        measures.expected_calibration_error(probs, LABELS)
    assert set(threading.enumerate()) <= before


def test_the_work_leaves_the_calling_thread_and_the_reading_does_not(use_threads):
    use_threads(2)
    readers = set()

    class Lazy:
        shape = PROBS.shape

        def __getitem__(self, rows):
            readers.add(threading.get_ident())
            return PROBS[rows]

    workers = set(_blocks.map_blocks(lambda *_: threading.get_ident(), Lazy(), from_logits=False))
    assert readers == {threading.get_ident()}
    assert not workers & readers


@pytest.mark.parametrize(("setting", "expected"), [("", 4), ("1", 1), ("2", 2), ("64", 4), ("0", 1), ("4,2", 4)])
def test_the_users_limit_on_threads_holds(monkeypatch, setting, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert _threads.thread_count() == expected
