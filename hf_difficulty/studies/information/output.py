"""The study's folder, and the object that a Python caller gets."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from ..._files import plain
from ...data.spreadsheet import write_csv
from ..runs import ScoredResult, save_scores, save_study
from .findings import clear_cues, findings

NAME = "information"
_CUES_IN_SUMMARY, _CUES_IN_REPORT, _CUES_WITH_MANY_CLASSES = 20, 8, 3
_FEW_CLASSES = 10


class InformationStudy(ScoredResult):
    """What `measure_information` found."""

    def __repr__(self) -> str:
        views = ", ".join(f"{name} {view['v_information']:z.2f}" for name, view in self._summary["views"].items())
        return f"InformationStudy(bits: {views})"

    @property
    def passed(self) -> bool:
        """Whether no dataset test failed."""
        return all(test["passed"] for test in self._summary["tests"])


def save_results(out: Path, figures: dict[str, Any], scores: dict[str, pa.Table]) -> InformationStudy:
    from .pictures import save_pictures

    figures = plain(figures)
    figures = {"findings": findings(figures), **figures}
    save_scores(out, scores)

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
