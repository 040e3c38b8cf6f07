"""`push_to_hub`: an audit to a dataset repo, and its explorer to a Space."""

import shutil
import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path

from .._flags import check_among
from ..errors import DifficultyError
from ..measures import warn
from ..pipeline import Audit
from .dataset import assemble_dataset
from .failures import PaidPlanError, explained
from .privacy import shareable
from .repos import Repo, Upload, check_repo_id, sign_in
from .spaces import SDKS, assemble_space, check_replaceable


def push_to_hub(
    audit: Audit | str | PathLike[str],
    repo_id: str,
    *,
    space: bool = False,
    space_sdk: str | None = None,
    public: bool = False,
    with_text: bool = False,
    dry_run: bool = False,
    token: str | None = None,
) -> list[Upload]:
    """Upload an audit's scores, card and pictures to a dataset repo, in one commit. A push can always be repeated.

    In a repo that already holds a dataset, the scores become the config `difficulty` and a section of the card.

    Args:
        audit: An `Audit`, or its folder. The files are made afresh; nothing is copied from the folder.
        repo_id: `"namespace/name"`, or a name in your own namespace.
        space: Also publish the explorer, as the Space with the same id.
        space_sdk: `"static"` (the default, free) or `"gradio"` (needs a paid plan). It implies `space`.
        public: Make new repos public, and allow a push into one that is. No repo's visibility is ever changed.
        with_text: Include the rows' text and votes.
        dry_run: Send nothing and ask nothing of the Hub; write what would go to new repos into a temporary `folder`.
        token: A token that may write. By default that of `hf auth login` or `HF_TOKEN`.

    Returns:
        For the dataset and then the Space: its `url`, whether it is `private`, its `files` with their sizes, and
        the `usage` that loads it.

    Raises:
        DifficultyError: If the Hub refuses or cannot be reached, or a push would expose or replace something.
    """
    check_among(SDKS, space_sdk=space_sdk)
    sdk = space_sdk or ("static" if space else None)
    check_repo_id(repo_id)
    shared = shareable(audit if isinstance(audit, Audit) else Audit.open(audit), with_text=with_text)
    api = None if dry_run else sign_in(token)
    if api and "/" not in repo_id:
        with explained("your account"):
            repo_id = f"{api.whoami()['name']}/{repo_id}"

    dataset = Repo.look_up(api, repo_id, "dataset")
    explorer = Repo.look_up(api, repo_id, "space") if sdk else None
    if explorer:
        check_replaceable(explorer, "explorer", "push to another id, or leave out --space")
    for repo in filter(None, (dataset, explorer)):
        _check_exposure(repo, public, with_text)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "dataset")
        usage = assemble_dataset(shared, dataset, folder)
        uploads = [
            dataset.commit(
                folder, "Upload the audit", private=not public, usage=usage, holds="audit", with_text=with_text
            )
        ]
        if explorer and sdk:
            uploads.append(_push_explorer(shared, explorer, sdk, Path(scratch, "space"), public, with_text))
        if dry_run:
            kept = Path(shutil.copytree(scratch, Path(tempfile.mkdtemp(prefix="hf-difficulty-push-"), "files")))
            uploads = [
                replace(each, folder=kept / name) for each, name in zip(uploads, ("dataset", "space"), strict=False)
            ]
    return uploads


def _check_exposure(repo: Repo, public: bool, with_text: bool) -> None:
    if repo.private is False and not public:
        what = (
            f"The app of a protected Space is public: anyone can open {repo}"
            if repo.is_protected
            else f"Anyone can read {repo}"
        )
        raise DifficultyError(f"{what}, so nothing was sent; add --public to publish there, or choose another id.")
    if repo.private and public:
        warn(f"--public does not change {repo}, which stays private; its settings on the Hub can.", stacklevel=3)
    if repo.manifest.get("with_text") and not with_text:
        warn(
            f"Earlier commits of {repo} still hold the rows' text; to be rid of it, delete the repo and push again.",
            stacklevel=3,
        )


def _push_explorer(audit: Audit, space: Repo, sdk: str, folder: Path, public: bool, with_text: bool) -> Upload:
    assemble_space(folder, sdk, audit, space.repo_id)
    try:
        return space.commit(
            folder, "Upload the explorer", private=not public, sdk=sdk, holds="explorer", with_text=with_text
        )
    except DifficultyError as error:
        offer = " A static Space is free: repeat with --space-sdk static."
        is_free_if_static = isinstance(error, PaidPlanError) and sdk != "static"
        raise DifficultyError(
            f"The dataset is pushed, but not the Space. {error}{offer * is_free_if_static}"
        ) from error
