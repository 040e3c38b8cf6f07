"""The candidates that wait for review, as a folder keeps them. Nothing here needs torch."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from ..._files import write_atomically
from ...errors import DifficultyError

Row = dict[str, Any]

OWN_COLUMNS = frozenset(
    {"id", "new_label", "intended_label", "max_variability", "anchor_row", "generator"}
    | {"label", "label_source", "reviewed", "revised", "votes"}
)
_FILE = "candidates.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Candidates:
    """`rows` are what `rank_candidates` kept, and `origin` says how they were made."""

    columns: list[str]
    classes: list[str]
    rows: list[Row]
    origin: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        if not (folder / _FILE).is_file():
            raise DifficultyError(f"{folder} holds no candidates; give the folder that `hf-difficulty grow` wrote.")
        try:
            saved = json.loads((folder / _FILE).read_bytes())
            if saved["format_version"] > _FORMAT_VERSION:
                raise ValueError("its format is newer than this version reads")
            return cls(saved["columns"], saved["classes"], saved["rows"], saved["origin"])
        except (ValueError, KeyError, TypeError) as error:
            raise DifficultyError(f"{folder / _FILE} cannot be read ({error}); grow the candidates again.") from error

    @classmethod
    def earlier(cls, folder: Path) -> Self | None:
        return cls.open(folder) if (folder / _FILE).exists() else None

    def save(self, folder: Path) -> None:
        write_atomically(folder / _FILE, json.dumps({"format_version": _FORMAT_VERSION, **asdict(self)}, indent=1))


def wording(texts: Sequence[str]) -> tuple[str, ...]:
    """What is left of texts without case, punctuation and white space."""
    return tuple(
        "".join(
            character
            for character in unicodedata.normalize("NFKC", text).casefold()
            if not (character.isspace() or unicodedata.category(character).startswith("P"))
        )
        for text in texts
    )


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()
