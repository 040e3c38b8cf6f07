"""Where each row of an audit stands, given a log that may go back several audits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .log import Entry, Log, stamped
from .rows import AuditRows

KEEP, RELABEL, DROP, UNDO = "keep", "relabel", "drop", "undo"
CONFLICT = "conflict"
SHEET = "spreadsheet"  # the reviewer of a sheet that names none
REVIEW_DIGEST = Path("details", "review.sha256")


@dataclass(frozen=True)
class Standing:
    """Each reviewer's latest word on a row, and the label that the row has in this audit."""

    label: str | None
    entries: Mapping[str, Entry]

    @property
    def outcomes(self) -> set[tuple[str, str | None]]:
        """What the reviewers want done to the row now. If it was relabelled by other means since, that stands."""
        return {
            (each["action"], each.get("label"))
            if each["action"] != KEEP and each.get("was") == self.label
            else (KEEP, None)
            for each in self.entries.values()
        }

    @property
    def change(self) -> tuple[str, str | None] | None:
        """The action and any new label; nothing for a row that is kept, or on which reviewers disagree."""
        (outcome, *others) = self.outcomes
        return None if others or outcome[0] == KEEP else outcome

    @property
    def is_conflict(self) -> bool:
        return len(self.outcomes) > 1

    @property
    def is_wrong(self) -> bool:
        """Rows that are dropped in bulk, such as duplicates, were not judged by their labels."""
        is_bulk_drop = all(each["action"] == DROP and each.get("bulk") for each in self.entries.values())
        return self.change is not None and self.label is not None and not is_bulk_drop

    @property
    def was_corrected(self) -> bool:
        return any(each["action"] == RELABEL and each.get("label") == self.label for each in self.entries.values())

    @property
    def word(self) -> str:
        said = {_word(each) for each in self.entries.values()}
        if self.is_conflict:
            return CONFLICT
        return said.pop() if len(said) == 1 else KEEP

    @property
    def by_reviewer(self) -> dict[str, str]:
        return {name: _word(each) for name, each in self.entries.items()}


def _word(entry: Entry) -> str:
    return str(entry.get("label") if entry["action"] == RELABEL else entry["action"])


class Ledger:
    """`refresh` takes in what others have added to the log. Without a folder, it keeps its entries in memory.

    Attributes:
        round: Tells the review that was written for this audit from those of earlier ones.
        spellings: The classes by the numbers that the data has for them.
        last_read: By row and reviewer, what a sheet said when it was last read, even if that was since overruled.
    """

    def __init__(self, rows: AuditRows, folder: Path | None) -> None:
        self.rows, self._log = rows, folder and Log(folder)
        self._latest: dict[int, dict[str, Entry]] = defaultdict(dict)
        digest = folder and folder / REVIEW_DIGEST
        self.round = digest.read_text()[:16] if digest and digest.exists() else ""
        known = rows.audit._sources.values()
        self.spellings = {cell: name for each in known for cell, name in each.get("spellings", {}).items()}
        self.last_read: dict[tuple[int, str], Entry] = {}
        self.samples: list[Entry] = []
        self.decided_before_sampling: set[int] = set()
        self.refresh()

    @property
    def standings(self) -> dict[int, Standing]:
        return {place: each for place in self._latest if (each := self.standing(place))}

    def standing(self, place: int) -> Standing | None:
        return Standing(self.rows.labels[place], dict(entries)) if (entries := self._latest.get(place)) else None

    def refresh(self) -> None:
        self.take_in(self._log.read_new() if self._log else ())

    def add(self, entries: Iterable[Entry]) -> None:
        if self._log:
            self._log.add(entries)
            self.refresh()
        else:
            self.take_in(entries)

    def entry(self, place: int, action: str, label: str | None, by: str, **more: Any) -> Entry:
        """A decision, not yet added. To give a row the label that it has is to keep it."""
        action = KEEP if action == RELABEL and label == self.rows.labels[place] else action
        what = {"action": action} | ({"label": label} if action == RELABEL else {})
        return stamped("decision", **what, **self.rows.where(place), **self.rows.key_of(place), by=by, **more)

    def take_in(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry["kind"] == "decision":
                for place in self._places(entry):
                    self._note(place, entry)
            elif entry["audit"] == self.rows.identity:
                self.decided_before_sampling = self.decided_before_sampling if self.samples else set(self.standings)
                self.samples.append(entry)

    def _note(self, place: int, entry: Entry) -> None:
        latest = self._latest[place]
        if isinstance(entry.get("sheet"), list):
            self.last_read[place, entry["by"]] = entry
        is_of_another_label = self.rows.labels[place] not in (entry.get("was"), entry.get("label", entry.get("was")))
        if is_of_another_label and self.rows.describe(place, ["verdict"])["verdict"] == "mislabelled":
            return  # nobody has seen the label that is now in doubt
        for name in entry.get("overrules", ()):
            latest.pop(name, None)
        latest.pop(entry["by"], None)
        if entry["action"] != UNDO:
            latest[entry["by"]] = entry

    def _places(self, entry: Entry) -> list[int]:
        """Among rows with the same inputs, a change is for one. Once their labels are others, it has been made."""
        labels, name = self.rows.labels, (entry.get("id"), entry["inputs"])
        found = self.rows.known_as(entry["source"], *name)
        if not found and entry["action"] != DROP:  # the row may have moved to the other file
            found = self.rows.known_as(1 - entry["source"], None, entry["inputs"])
        twins = [each for each in found if labels[each] == entry.get("was")]
        if "twin" not in entry:
            return (
                found
                if len(found) < 2
                else [each for each in found if labels[each] in (entry.get("was"), entry.get("label"))]
            )
        which, among = entry["twin"]
        if among == self.rows.digest_of_labels(found):
            return twins[which : which + 1]
        if entry["action"] == RELABEL:
            return [each for each in found if labels[each] == entry.get("label")]
        return [] if entry["action"] == DROP else twins
