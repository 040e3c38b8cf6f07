"""What the studies of several trainings share: runs that are kept once finished, and the folder of results."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from .._files import plain, write_atomically
from .._version import __version__
from ..data import LabelledData
from ..data._dataset import as_dataset
from ..errors import DifficultyError
from ..measures import calibration
from ..recording import Recording
from ..report.markdown import render_markdown
from .options import TrainOptions
from .progress import Reporter

if TYPE_CHECKING:
    from datasets import Dataset

_FORMAT_VERSION = 1


def recorded_run(
    train: LabelledData,
    held_out: Mapping[str, LabelledData],
    folder: Path,
    options: TrainOptions,
    reporter: Reporter,
    *,
    save_model: bool = False,
    **difficulty: Any,
) -> Recording:
    """`fine_tune`, unless `folder` already holds a finished run on the same rows with the same settings."""
    rows = {name: _digest(data) for name, data in {"train": train, **held_out}.items()}
    settings = {"rows": rows, "options": asdict(options), "save_model": save_model, "difficulty": difficulty}
    stamp = json.dumps({"format_version": _FORMAT_VERSION, **settings}, indent=1, sort_keys=True, default=repr)
    finished = folder / "finished.json"
    if finished.exists() and finished.read_text(encoding="utf-8") == stamp:
        reporter.note(f"Keeping the finished run {folder.name}.")
        return Recording.open(folder / "recording")

    from .finetune import fine_tune

    finished.unlink(missing_ok=True)
    recording, _ = fine_tune(train, held_out, folder, options, reporter, save_model=save_model, **difficulty)
    write_atomically(finished, stamp)
    return recording


def best_epoch(recording: Recording, split: str) -> int:
    """The epoch, from 0, with the lowest loss on a held-out split; the earliest of equals."""
    logits, labels = recording.logits(split), recording.labels(split)
    if not recording.seen(split).all():
        raise DifficultyError("Training diverged: the model's output is not finite. Lower --learning-rate.")
    losses = [calibration(logits[:, epoch], labels, from_logits=True).nll for epoch in range(logits.shape[1])]
    return int(np.argmin(losses))


def stratified_folds(labels: NDArray[np.int64], n_folds: int, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Every class is dealt out evenly."""
    by_class = np.lexsort((np.random.default_rng(seed).permutation(len(labels)), labels))
    return np.argsort(by_class) % n_folds


def _digest(data: LabelledData) -> str:
    digest = hashlib.sha256(json.dumps([data.task, data.class_names]).encode())
    for array in (data.labels, data.votes):
        digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
    for column in data.inputs.columns:
        for start in range(0, len(column), 1000):
            digest.update(repr(column[start : start + 1000].to_pylist()).encode())
    return digest.hexdigest()


class StudyResult:
    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return self._summary


class ScoredResult(StudyResult):
    def __init__(self, summary: dict[str, Any], scores: dict[str, pa.Table]) -> None:
        super().__init__(summary)
        self._scores = scores

    def scores(self, split: str = "eval") -> "Dataset":
        """One line for each row, as in `scores/<split>.parquet`. With `folds` there is also `train`."""
        if split not in self._scores:
            raise DifficultyError(f"There are no scores for {split!r}; a study scores eval, and with `folds` train.")
        return as_dataset(self._scores[split])


def scores_path(out: Path, split: str) -> Path:
    return out / "scores" / f"{split}.parquet"


def save_scores(out: Path, scores: Mapping[str, pa.Table]) -> None:
    scores_path(out, "eval").parent.mkdir(parents=True, exist_ok=True)
    scores_path(out, "train").unlink(missing_ok=True)  # of an earlier study with folds
    for split, table in scores.items():
        pq.write_table(table, scores_path(out, split))


@contextmanager
def study_folder(out: str | PathLike[str] | None) -> Iterator[Path]:
    """`out`, or without it a folder that is gone after the block."""
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch if out is None else out).expanduser()


def check_study_folder(out: Path, study: str) -> None:
    """Refuse, before any training, a folder in which the study would replace something else's files."""
    if out.exists() and not out.is_dir():
        raise DifficultyError(f"{out} is a file; give --out a folder.")
    try:
        is_ours = json.loads((out / "summary.json").read_bytes())["study"] == study
    except (OSError, ValueError, KeyError, TypeError):
        is_ours = False
    taken = [name for name in ("summary.json", "README.md") if (out / name).exists()]
    if taken and not is_ours:
        raise DifficultyError(f"{out} holds a {taken[0]} that is not from `{study}`; give --out another folder.")


def save_study(out: Path, study: str, figures: Mapping[str, Any], **values: Any) -> dict[str, Any]:
    """Write `summary.json`, and `README.md` from the template `<study>.md.jinja`, which gets `summary` and `values`."""
    summary = {"format_version": _FORMAT_VERSION, "study": study, "version": __version__, **plain(figures)}
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / "summary.json", json.dumps(summary, indent=2, ensure_ascii=False) + "\n")
    write_atomically(out / "README.md", render_markdown(f"{study}.md.jinja", summary=summary, **values))
    return summary
