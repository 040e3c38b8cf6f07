"""A study's folder of results, and the object that a Python caller gets."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from .._files import as_path, plain, write_atomically
from .._version import __version__
from ..audit import write_summary
from ..data import as_dataset
from ..errors import DifficultyError
from ..report import render_markdown
from .repeats import split_kind

if TYPE_CHECKING:
    from datasets import Dataset

STUDY_FORMAT = 1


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
def study_folder(out: str | PathLike[str] | None, study: str) -> Iterator[Path]:
    """`out`, or without it a folder that is gone after the block."""
    with tempfile.TemporaryDirectory() as scratch:
        check_study_folder(folder := as_path(out) or Path(scratch), study)
        yield folder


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
    """Write `summary.json`, and `README.md` from the study's template, which gets `summary` and `values`."""
    summary = {"format_version": STUDY_FORMAT, "study": study, "version": __version__, **plain(figures)}
    out.mkdir(parents=True, exist_ok=True)
    write_summary(out / "summary.json", summary)
    write_atomically(out / "README.md", render_study(study, summary=summary, **values))
    return summary


def render_study(study: str, **values: Any) -> str:
    return render_markdown(f"{__package__}.{study}", "report.md.jinja", split_kind=split_kind, **values)
