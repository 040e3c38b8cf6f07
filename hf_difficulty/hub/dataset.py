"""The files of a dataset repo: an audit by itself, or an audit beside the owner's data."""

import itertools
from pathlib import Path
from typing import Any

from ..audit import write_audit
from ..errors import DifficultyError
from ..measures import warn
from ..pipeline import Audit
from ..report import Card, loading_example, render_body, render_card, save_pictures
from .formats import data_files, format_of, write_config
from .repos import CARD, Repo

# No pattern of the owner's, not even `**`, makes `load_dataset` enter a folder whose name starts with `__`.
GUEST_FOLDER = "__difficulty__/"
_GUEST_CONFIG = "difficulty"


def assemble_dataset(audit: Audit, repo: Repo, folder: Path) -> str:
    """Write what goes into `repo`, as it now is, and return the line of Python that will load the scores."""
    card = Card.parse(repo.read_text(CARD))
    theirs = [config for config in card.configs if not _is_ours(config, repo)]
    is_alone = not theirs and not data_files(repo.owners_files)
    is_at_root = is_alone and (not card.body.strip() or "summary.json" in repo.our_files)
    prefix = "" if is_at_root else GUEST_FOLDER

    write_audit(folder / prefix, audit._parts)
    pictures = save_pictures(audit, folder / prefix)
    new_card = Card.parse(render_card(audit, pictures))
    if is_at_root:
        card = card if card.metadata else Card(new_card.front_matter, card.body)
        card = card.with_configs([write_config(audit, folder, name="default", prefix="", file_format="parquet")])
        usage, body = f'load_dataset("{repo.repo_id}")', new_card.body
    else:
        card, usage = _beside(audit, repo, card, theirs, folder)
        body = render_body(audit, pictures, title="Label quality and difficulty", prefix=prefix, level=2)
    (folder / CARD).write_bytes(bytes(card.with_section(body.replace(loading_example(), loading_example(usage), 1))))

    if taken := sorted(path for path in repo.owners_files if (folder / path).exists()):
        raise DifficultyError(f"{taken[0]} in {repo} is not from an earlier push; move it, or choose another repo.")
    return usage


def _is_ours(config: dict[str, Any], repo: Repo) -> bool:
    files = config.get("data_files")
    paths = [each.get("path") if isinstance(each, dict) else None for each in files] if isinstance(files, list) else []
    return bool(paths) and all(
        isinstance(path, str) and (path in repo.our_files or path.startswith(GUEST_FOLDER)) for path in paths
    )


def _beside(audit: Audit, repo: Repo, card: Card, theirs: list[dict[str, Any]], folder: Path) -> tuple[Card, str]:
    """Add the scores as the last config, so that `load_dataset(repo)` gives what it gave before."""
    if not theirs and data_files(repo.owners_files):
        configs: list[dict[str, Any]] = [{"config_name": "default"}]  # Without data_files, they are found as before.
    elif len(theirs) == 1 and theirs[0]["config_name"] != "default":
        configs = [{**theirs[0], "default": True}]  # It was the default only for being alone.
    else:
        configs = theirs
    file_format = format_of(configs[0], repo.owners_files) if configs else "parquet"

    if file_format is None or "configs" in Card(repo.read_text(".huggingface.yaml")).metadata:
        files = write_config(audit, folder, name="", prefix=GUEST_FOLDER, file_format="parquet")["data_files"]
        usage = f'load_dataset("parquet", data_files="hf://datasets/{repo.repo_id}/{files[0]["path"]}")'
        warn(
            f"The data of {repo} is read in a way that no config of scores can share, so none was added; use {usage}.",
            stacklevel=4,
        )
        return card.with_configs(theirs), usage

    names = itertools.chain([_GUEST_CONFIG], (f"{_GUEST_CONFIG}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if all(config["config_name"] != name for config in configs))
    ours = write_config(audit, folder, name=name, prefix=GUEST_FOLDER, file_format=file_format)
    return card.with_configs([*configs, ours]), f'load_dataset("{repo.repo_id}", "{name}")'
