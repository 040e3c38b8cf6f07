"""The study's folder, and the object that a Python caller gets."""

import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..._files import plain
from ...data.spreadsheet import write_csv
from ...errors import DifficultyError
from ..runs import save_study
from .findings import clear_cues, findings

if TYPE_CHECKING:
    from datasets import Dataset

NAME = "information"
_CUES_IN_SUMMARY, _CUES_IN_REPORT, _CUES_WITH_MANY_CLASSES = 20, 8, 3
_FEW_CLASSES = 10


class InformationStudy:
    """What `measure_information` found."""

    def __init__(self, summary: dict[str, Any], scores: dict[str, pa.Table]) -> None:
        self._summary = summary
        self._scores = scores

    def __repr__(self) -> str:
        views = ", ".join(f"{name} {view['v_information']:z.2f}" for name, view in self._summary["views"].items())
        return f"InformationStudy(bits: {views})"

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return self._summary

    @property
    def passed(self) -> bool:
        """Whether no dataset test failed."""
        return all(test["passed"] for test in self._summary["tests"])

    def scores(self, split: str = "eval") -> "Dataset":
        """Each labelled row's PVI: `pvi` from the full input and, for `eval`, `pvi:<view>` from each other view."""
        from datasets import Dataset

        if split not in self._scores:
            raise DifficultyError(f"The study has no PVI for {split!r}; it scores eval, and with `folds` also train.")
        return Dataset(self._scores[split], fingerprint=uuid.uuid4().hex)


def scores_path(folder: Path, split: str) -> Path:
    return folder / "pvi" / f"{split}.parquet"


def save_results(out: Path, figures: dict[str, Any], scores: dict[str, pa.Table]) -> InformationStudy:
    from .pictures import save_pictures

    figures = plain(figures)
    figures = {"findings": findings(figures), **figures}
    scores_path(out, "eval").parent.mkdir(parents=True, exist_ok=True)
    scores_path(out, "train").unlink(missing_ok=True)  # of an earlier study with folds
    for split, table in scores.items():
        pq.write_table(table, scores_path(out, split))

    cues = figures["cues"]["by_class"] if figures["cues"] else {}
    _write_cues(out / "cues.csv", cues)
    if cues:
        figures["cues"]["by_class"] = {name: found[:_CUES_IN_SUMMARY] for name, found in cues.items()}
    n_shown = _CUES_IN_REPORT if len(cues) <= _FEW_CLASSES else _CUES_WITH_MANY_CLASSES
    shown = {name: clear[:n_shown] for name, found in cues.items() if (clear := clear_cues(found))}
    pictures = save_pictures(figures, scores["eval"], out)
    return InformationStudy(save_study(out, NAME, figures, cues=shown, pictures=pictures), scores)


def _write_cues(path: Path, cues: dict[str, list[dict[str, Any]]]) -> None:
    def line(name: str, cue: dict[str, Any]) -> dict[str, Any]:
        bits, low, high = (round(value, 4) for value in (cue["bits"], *cue["interval"]))
        counts = {"rows": cue["rows"], "scored": cue["scored"]}
        return {"class": name, "token": cue["token"], "bits": bits, "low": low, "high": high, **counts}

    lines = [line(name, cue) for name, found in cues.items() for cue in found]
    if lines:
        write_csv(path, pa.Table.from_pylist(lines))
    else:
        path.unlink(missing_ok=True)
