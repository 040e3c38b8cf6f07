"""`push-metrics`: each `evaluate` module as a Space of its own."""

import html
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it import MarkdownIt

from .._metric_path import metric_folders, metric_path
from ..errors import DifficultyError
from ..report import Card
from .flattening import flatten
from .repos import CARD, Repo, Upload, check_repo_id, sign_in
from .spaces import check_replaceable

_LOCAL_LOAD = re.compile(r"""(?:hd|hf_difficulty)\.metric_path\("(\w+)"\)|"\./metrics/(\w+)\"""")
_PACKAGE_IMPORT = re.compile(r"^(>>> )?import hf_difficulty( as hd)?\n", re.MULTILINE)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ font: 16px/1.55 system-ui, sans-serif; max-width: 50rem; margin: 2rem auto; padding: 0 1rem; }}
pre {{ background: #8881; border-radius: 6px; overflow-x: auto; padding: 0.8rem 1rem; }}
table {{ border-collapse: collapse; }}
th, td {{ border-bottom: 1px solid #8884; padding: 0.35rem 1rem 0.35rem 0; text-align: left; vertical-align: top; }}
</style>
{body}</html>
"""


def push_metrics(
    namespace: str, names: Sequence[str] = (), *, private: bool = False, dry_run: bool = False, token: str | None = None
) -> Iterator[Upload]:
    """Publish the named metrics, or else all, yielding each when it is up. Nothing goes unless every id is free."""
    scripts = {name: Path(metric_path(name), f"{name}.py") for name in names or metric_folders()}
    for name in scripts:
        check_repo_id(f"{namespace}/{name}")
    api = None if dry_run else sign_in(token)
    spaces = {name: Repo.look_up(api, f"{namespace}/{name}", "space") for name in scripts}
    for space in spaces.values():
        check_replaceable(space, "metric", "choose another namespace, or name the other metrics with --metric")
        if private and space.private is False:
            raise DifficultyError(f"Anyone can read {space}, so nothing was sent; leave out --private.")
    for name, space in spaces.items():
        with tempfile.TemporaryDirectory() as folder:
            assemble_metric(scripts[name], namespace, Path(folder))
            usage = f'evaluate.load("{space.repo_id}")'
            yield space.commit(
                Path(folder), "Upload the metric", private=private, sdk="static", usage=usage, holds="metric"
            )


def assemble_metric(script: Path, namespace: str, folder: Path) -> None:
    """A static Space, which is free: `evaluate.load` fetches files and needs no running app."""
    for name, source in flatten(script).items():
        (folder / name).write_text(source, encoding="utf-8")
    shutil.copyfile(script.with_name("requirements.txt"), folder / "requirements.txt")

    card = Card.parse(script.with_name(CARD).read_text(encoding="utf-8"))
    body = _LOCAL_LOAD.sub(lambda found: f'"{namespace}/{found[1] or found[2]}"', card.body)
    if not re.search(r"\b(hd|hf_difficulty)\.\w", body):
        body = _PACKAGE_IMPORT.sub("", body)
    metadata = {"title": script.stem, **card.metadata, "sdk": "static", "app_file": "index.html"}
    (folder / CARD).write_bytes(bytes(Card.of(metadata, body)))
    page = _PAGE.format(title=html.escape(metadata["title"]), body=MarkdownIt("js-default").render(body))
    (folder / "index.html").write_text(page, encoding="utf-8")
