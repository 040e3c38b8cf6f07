"""An audit that was pushed, opened again by its Hub id."""

import re
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from huggingface_hub import HfApi

from ..audit import STORED_FILE, SUMMARY_NAME
from ..errors import DifficultyError
from ..pipeline import Audit
from .dataset import GUEST_FOLDER
from .failures import explained
from .repos import Repo, check_repo_id


def fetch_audit(repo_id: str, *, token: str | bool | None = None, max_bytes: int | None = None) -> Audit:
    """Download and open the audit in a dataset repo, given by its id or its address.

    Neither the disk nor the Hub's cache is consulted, so with `token=False` only what is public can be opened.
    `max_bytes` bounds both the download and what it unpacks to.
    """
    repo_id = re.sub(r"^https?://[^/]+/datasets/([^/]+/[^/?#]+).*", r"\1", repo_id.strip())
    check_repo_id(repo_id)
    api = HfApi(token=token)
    repo = Repo.look_up(api, repo_id, "dataset")
    if repo.sha is None:
        access = "it must be public" if token is False else "if it is private, run `hf auth login`"
        raise DifficultyError(f"The Hub shows no dataset {repo_id}; check the id, and {access}.")
    prefix = next((each for each in (GUEST_FOLDER, "") if each + SUMMARY_NAME in repo.files), None)
    if prefix is None:
        raise DifficultyError(f"There is no audit in {repo}; `hf-difficulty push` uploads one.")
    paths = sorted(path for path in repo.files if re.fullmatch(f"{prefix}(?:{STORED_FILE.pattern})", path))

    def check_size(size: int) -> None:
        if max_bytes is not None and size > max_bytes:
            raise DifficultyError(
                f"The audit in {repo} is over the {max_bytes / 2**20:,.0f} MB that can be opened here; "
                f"run `hf-difficulty explore {repo_id}` on your own machine."
            )

    with tempfile.TemporaryDirectory() as cache, explained(str(repo)):
        if max_bytes is not None:
            found = api.get_paths_info(repo_id, paths, repo_type="dataset", revision=repo.sha)
            check_size(sum(getattr(each, "size", 0) for each in found))
        files = {path: repo.download(path, Path(cache)) for path in paths}
        check_size(sum(unpacked_size(file) for file in files.values() if file.suffix == ".parquet"))
        folder = files[prefix + SUMMARY_NAME].parent
        try:
            return Audit.open(folder)
        except DifficultyError as error:
            raise DifficultyError(str(error).replace(str(folder), repo_id)) from error


def unpacked_size(path: Path) -> int:
    """About the bytes that a Parquet file fills in memory. Repeated values take almost none in the file."""
    metadata = pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
