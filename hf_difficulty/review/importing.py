"""An edited review, as entries for the log."""

from pathlib import Path
from typing import Any

from ..errors import DifficultyError
from .decision import Decision
from .edited import read_decisions
from .ledger import DROP, RELABEL, SHEET, UNDO, Ledger
from .log import Entry, user_name
from .queue import is_edited, own_reviews


def entries_of(ledger: Ledger, reviews: list[Any]) -> tuple[list[Entry], list[str]]:
    """What the log lacks to agree with the review, and notes.

    A sheet speaks for itself and not for whoever applies it, so that where it differs from the page, that shows as a
    conflict. Only what changed in it since it was last read is news: a cell that was rubbed out is an undo.
    """
    read = [(review, *read_decisions(ledger.rows.audit, review, ledger.spellings)) for review in reviews]
    edited = [each for each in read if each[1]]
    if len(edited) > 1 and _as_set(edited[0][1]) != _as_set(edited[1][1]):
        raise DifficultyError(f"Both {reviews[0].name} and {reviews[1].name} hold decisions; choose one with --review.")
    if not read:
        return [], []
    review, decisions, notes = (edited or read)[0]
    entries, said = [], set()
    sheet = [ledger.round, review.stem if isinstance(review, Path) else None]
    for each in decisions:
        place, by = ledger.rows.place_of(each.row["split"], each.row["row"]), each.reviewer or SHEET
        said.add((place, by))
        entry = ledger.entry(
            place, DROP if each.label is None else RELABEL, each.label or None, by, sheet=sheet, read_by=user_name()
        )
        earlier = ledger.last_read.get((place, by), {})
        if any(earlier.get(name) != entry.get(name) for name in ("action", "label", "was")):
            entries.append(entry)
    speakers = {by for _, by in said} or {SHEET}
    for (place, by), entry in ledger.last_read.items():
        is_this_sheet = (entry["sheet"] == sheet and sheet[1]) if by == SHEET else entry["sheet"][0] == sheet[0]
        if by in speakers and is_this_sheet and (place, by) not in said and entry["action"] != UNDO:
            entries.append(ledger.entry(place, UNDO, None, by, sheet=sheet))
    return entries, notes


def other_sheets(ledger: Ledger, review: Any) -> list[Entry]:
    """Undos, not for the log, of what this round's other sheets say: a review that is named stands in for them."""
    said = {
        ledger.rows.place_of(each.row["split"], each.row["row"])
        for each in read_decisions(ledger.rows.audit, review, ledger.spellings)[0]
    }
    found = (
        place for (place, by), entry in ledger.last_read.items() if by == SHEET and entry["sheet"][0] == ledger.round
    )
    return [ledger.entry(place, UNDO, None, SHEET) for place in found if place not in said]


def import_own_review(ledger: Ledger, folder: Path) -> None:
    """Add to the log what has been typed into the folder's review. One that nobody touched says nothing."""
    if reviews := [path for path in own_reviews(folder) if is_edited(path)]:
        ledger.add(entries_of(ledger, reviews)[0])


def _as_set(decisions: list[Decision]) -> set[tuple[Any, ...]]:
    return {(each.row["split"], each.row["row"], each.label) for each in decisions}
