"""Sharing an audit folder with its user: one run writes at a time, and it touches only what an audit wrote."""

import difflib
import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from .._files import move_aside, write_atomically
from ..errors import DifficultyError
from ..measures import warn
from .front_matter import Card

_LOCK = ".hf_difficulty.lock"
_WRITTEN = Path("details", "written.json")
_FORMAT_VERSION = 1
_CARD = "README.md"
_PICTURES_OF_FORMAT_1 = (
    "data_map",
    "reliability_diagram",
    "pvi_distribution",
    "accuracy_by_layer",
    "accuracy_by_reliability",
)


class FolderBusy(DifficultyError):
    """Another run is writing to the folder."""


@contextmanager
def locked(folder: Path | None) -> Iterator[None]:
    """The system frees the lock when its process dies. A folder that was made for it and stays empty is removed."""
    if folder is None:
        yield
        return
    is_new, lock = not folder.exists(), FileLock(folder.resolve() / _LOCK, is_singleton=True)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FolderBusy(f"Another run is writing to {folder}; wait for it, or give another --out.") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and {path.name for path in folder.iterdir()} <= {_LOCK}:
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()


class OwnPages:
    """The card as it was generated, and the digests of the pictures, which tell our files from the user's."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._card, self._digests = folder, None, {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads((folder / _WRITTEN).read_bytes())
            self._card, self._digests = saved["card"], dict(saved["pictures"])
        if self._card is None and (folder / _CARD).exists():  # an earlier release kept no record, but its card tells
            shown = (folder / _CARD).read_text(encoding="utf-8", errors="replace")
            self._digests = {
                path.name: _digest(path)
                for path in folder.glob("*.png")
                if f"]({path.name})" in shown and path.stem in _PICTURES_OF_FORMAT_1
            }

    @property
    def pictures(self) -> list[str]:
        return [Path(name).stem for name in self._digests]

    @contextmanager
    def drawing(self) -> Iterator[Path]:
        """A folder to draw in. Its pictures then take the place of ours."""
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as scratch:
            yield Path(scratch)
            for path in self._folder.glob("*.png"):
                if self._digests.get(path.name) == _digest(path):
                    path.unlink()
            self._digests = {path.name: _digest(path) for path in sorted(Path(scratch).iterdir())}
            for name in self._digests:
                if kept := move_aside(self._folder / name):
                    warn(f"Your {name} is kept as {kept}.", stacklevel=6)
                Path(scratch, name).replace(self._folder / name)

    def write_card(self, card: str) -> None:
        """What the user added to the last card, or changed in it, goes into the new one."""
        path, merged = self._folder / _CARD, card
        if path.exists():
            try:
                merged = _with_edits(card, self._card, path.read_text(encoding="utf-8-sig"))
            except (ValueError, TypeError, AttributeError):  # no record, or no longer a card
                move_aside(path)
        write_atomically(path, merged)
        self._card = card
        write_atomically(
            self._folder / _WRITTEN,
            json.dumps({"format_version": _FORMAT_VERSION, "card": card, "pictures": self._digests}),
        )


def _with_edits(new: str, written: str | None, edited: str) -> str:
    if written == edited:
        return new
    if written is None:
        raise ValueError("what was written is not known")
    ours, old, theirs = cards = [*map(Card.parse, (new, written, edited))]
    if not theirs.front_matter:
        raise ValueError("it is no longer a card")
    lines, old_lines, their_lines = ([f"{line}\n" for line in card.body.splitlines()] for card in cards)
    metadata = ours.metadata | {key: value for key, value in theirs.metadata.items() if old.metadata.get(key) != value}
    before: list[str] = []
    after: dict[int, list[str]] = {}
    # Each block follows the nearest earlier line that is still there.
    places = {i + k: j + k for i, j, size in _matcher(old_lines, lines).get_matching_blocks() for k in range(size)}
    for kind, start, stop, their_start, their_stop in _matcher(old_lines, their_lines).get_opcodes():
        if kind != "equal":
            anchor = next((places[at] for at in range(start - 1, -1, -1) if at in places), None)
            (before if anchor is None else after.setdefault(anchor, [])).extend(their_lines[their_start:their_stop])
            for at in (places[at] for at in range(start, stop) if at in places):
                lines[at] = ""  # they changed or removed it, and it is still what it was
    body = "".join([*before, *(each for at, line in enumerate(lines) for each in (line, *after.get(at, ())))])
    return str(replace(theirs.with_metadata(metadata), body=body))


def _matcher(old: list[str], new: list[str]) -> difflib.SequenceMatcher[str]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
