"""The files of a Space that shows an audit: the explorer page alone, or the Gradio app."""

import shutil
from pathlib import Path

from .._metric_path import metric_folders
from ..audit import write_audit
from ..errors import DifficultyError
from ..pipeline import Audit
from ..report import Card, render_explorer
from .repos import CARD, Repo

SDKS = ("static", "gradio")
NOTICE = "NOTICE.txt"
"""Beside the demo audit: what it is of, and its credit, which the card and the app both show."""

_PACKAGE = Path(__file__).resolve().parent.parent
# An installed package has the folder inside it, and a checkout beside it.
_TEMPLATE = _PACKAGE / "spaces" if (_PACKAGE / "spaces").is_dir() else _PACKAGE.parent / "spaces"
_NOT_SOURCE = shutil.ignore_patterns("__pycache__", ".*", "*.pyc")
_STATIC_BODY = """
# Dataset audit

Which rows of a dataset are mislabelled, contested, ambiguous or easy, as scored by `hf_difficulty`. A model made the
verdicts: they show where to look, and are not corrections. `index.html` is the whole explorer, and works offline.
"""


def assemble_space(folder: Path, sdk: str, audit: Audit | None = None, dataset: str | None = None) -> None:
    """Write a Space that opens on `audit`, or else on the demo, and whose card links to the repo `dataset`."""
    folder.mkdir(parents=True, exist_ok=True)
    card = Card.parse((_TEMPLATE / CARD).read_text(encoding="utf-8"))
    metadata, body = card.metadata, card.body
    if sdk == "gradio":
        _assemble_app(folder, audit)
        if audit is None:
            body += f"\n{(folder / 'audit' / NOTICE).read_text(encoding='utf-8')}"
    else:
        assert audit is not None, "Only the Gradio app comes with the demo."
        (folder / "index.html").write_text(render_explorer(audit), encoding="utf-8")
        metadata = {key: value for key, value in metadata.items() if not key.endswith("_version")}
        metadata, body = metadata | {"sdk": "static", "app_file": "index.html"}, _STATIC_BODY
    if dataset:
        metadata |= {"title": dataset.rpartition("/")[2], "datasets": [dataset]}
    (folder / CARD).write_bytes(bytes(Card.of(metadata, body)))


def _assemble_app(folder: Path, audit: Audit | None) -> None:
    """The package goes along as source, since it is on no index from which the Space could install it."""
    for name in ("app.py", "requirements.txt"):
        shutil.copyfile(_TEMPLATE / name, folder / name)
    package = folder / _PACKAGE.name
    shutil.copytree(_PACKAGE, package, ignore=_NOT_SOURCE)
    for name in ("metrics", "spaces", "training"):
        shutil.rmtree(package / name, ignore_errors=True)
    for name, source in metric_folders().items():
        shutil.copytree(source, package / "metrics" / name, ignore=_NOT_SOURCE)
    if audit is None:
        shutil.copytree(_TEMPLATE / "audit", folder / "audit")
    else:
        write_audit(folder / "audit", audit._parts)


def check_replaceable(space: Repo, holds: str, fix: str) -> None:
    """Refuse a Space that holds anything but an earlier push of the same kind, or the Hub's starter page."""
    if space.manifest:
        is_free = space.manifest.get("holds") == holds
    else:
        is_free = not space.owners_files or (
            space.owners_files <= {"index.html", "style.css"}
            and "Welcome to your static Space" in space.read_text("index.html")
        )
    if not is_free:
        raise DifficultyError(f"There is something else in {space}, which a push would replace; {fix}.")
