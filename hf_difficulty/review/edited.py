"""What a person decided in `review.csv`, whatever else they or their spreadsheet did to it."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import regex

from .._wording import counted, listed
from ..audit import AuditTables
from ..data import id_number, label_key, take, to_integers, whole_number
from ..errors import DifficultyError
from .decision import Decision, Vocabulary
from .queue import first_columns
from .sheets import Sheet, read_cells

_GROUPED_DIGITS = re.compile(r"\d{1,3}([.,'\s]\d{3})+")
_SCORES_OF_THE_LABEL = ("confidence", "label_error")
_SCORE = re.compile(r"([01])(?:[.,](\d+))?")
_NOT_ASCII = regex.compile(r"[^a-z0-9]+")
_NOT_A_SIGN = regex.compile(r"[^\p{L}\p{M}\p{N}\p{So}]+")

Line = dict[str, str]
Scores = dict[str, Any]


def read_decisions(
    audit: AuditTables, review: Any, spellings: Mapping[str, str] | None = None
) -> tuple[list[Decision], list[str]]:
    """The decisions in a review, which is a file or a table, and notes on what was passed over.

    Args:
        spellings: Other names for the classes, such as the numbers that the data uses for them.
    """
    path = review if isinstance(review, Path) else Path("the given review")
    sheet = _read_review(audit, review, path)
    lines = [dict(zip(sheet.columns, row, strict=True)) for row in zip(*sheet.columns.values(), strict=True)]
    classes = Vocabulary(audit._task, audit.class_names, spellings or {}, path.name)
    located = _locate(audit, lines, path.name)
    notes = [*sheet.notes, *_check_texts(audit, located, path.name)]
    if n_lost := len(lines) - len(located):
        notes.append(f"Passed over {counted(n_lost, 'line')} of {path.name} with no decision and no row of the audit.")
    if "new_label" not in sheet.columns:
        notes.append(f"{path.name} has no column headed new_label, so only edits of its label column count.")
    if not sheet.has_header:
        _check_suggestions(located, path.name)
    decisions: dict[tuple[str, int], Decision] = {}
    n_without_suggestion = n_stale = 0
    for line, split, scores in located:
        where = f"row {scores['row']} of {split}"
        if _is_of_an_earlier_audit(line, scores):
            n_stale += 1
            continue
        wanted = [classes.find(line["new_label"], where, scores)] if line.get("new_label") else []
        if line.get("label") and label_key(line["label"]) != label_key(scores["label"] or ""):
            in_place = classes.find(line["label"], where, scores)
            wanted += [in_place] * (in_place != ("relabel", scores["label"]))
        outcomes = set()
        for action, name in wanted:
            if action == "accept":
                typed = line.get("suggested_label")
                name = classes.find(typed, where, scores)[1] if typed else scores["suggested_label"]
                if name is None:
                    n_without_suggestion += 1
                    continue
            outcomes.add(None if action == "drop" else name or scores["label"] or "")
        if (earlier := decisions.get((split, scores["row"]))) and outcomes:
            outcomes.add(earlier.label)
        if len(outcomes) > 1:
            shown = listed(sorted(outcome or "drop" for outcome in outcomes))
            raise DifficultyError(f"{path.name} asks for both {shown} in {where}; keep one.")
        if outcomes:
            decisions[split, scores["row"]] = Decision(
                outcomes.pop(), row={"split": split, **scores}, reviewer=line.get("reviewer", "")
            )
    if n_without_suggestion:
        notes.append(
            f"Left as they are: {counted(n_without_suggestion, 'row')} marked accept without a suggested label."
        )
    if n_stale:
        notes.append(
            f"Passed over {counted(n_stale, 'line')} of {path.name} written for an earlier audit, in which the row had "
            "another label."
        )
    return list(decisions.values()), notes


def _is_of_an_earlier_audit(line: Line, scores: Scores) -> bool:
    """A label that differs from the audit's is an edit, unless the scores beside it differ too."""
    if not line.get("label") or label_key(line["label"]) == label_key(scores["label"] or ""):
        return False
    for name in _SCORES_OF_THE_LABEL:
        if (cell := _SCORE.fullmatch(line.get(name, ""))) and scores.get(name) is not None:
            rounding = 0.51 / 10 ** len(cell[2] or "")  # a spreadsheet may save only the digits that it shows
            if abs(float(f"{cell[1]}.{cell[2] or 0}") - scores[name]) > rounding + 1e-4:
                return True
    return False


def _read_review(audit: AuditTables, review: Any, path: Path) -> Sheet:
    later = [each.name for each in audit._columns if each.in_review]
    n_later = {len(later), len(later) - ("votes" in later)}  # older reviews lack the votes
    sheet = read_cells(review, first_columns(audit), n_later, also=("reviewer", *_SCORES_OF_THE_LABEL))
    columns = sheet.columns
    if not columns.keys() & {"new_label", "label"}:
        raise DifficultyError(f"{path.name} has no new_label column; put it back, with its heading.")
    if not columns.keys() & {"row", "id", *audit.text_columns}:
        raise DifficultyError(f"{path.name} has no row column, nor ids or texts to find the rows by; put it back.")
    return sheet


def _skeleton(record: Mapping[str, Any], text_columns: list[str]) -> str:
    """What is left of the texts after any spreadsheet: their letters, digits and emoji, in any script."""
    texts = unicodedata.normalize("NFC", "".join(record.get(name) or "" for name in text_columns))
    return _NOT_A_SIGN.sub("", texts.lower())


def _row_number(cell: str) -> int | None:
    return int(re.sub(r"\D", "", cell)) if _GROUPED_DIGITS.fullmatch(cell) else whole_number(label_key(cell))


def _locate(audit: AuditTables, lines: list[Line], file_name: str) -> list[tuple[Line, str, Scores]]:
    """Each line's row in the audit: by its number, or failing that by its id or its text."""
    texts = [name for name in audit.text_columns if name in lines[0]]
    by = ["row"] if "row" in lines[0] else ["id"] if "id" in lines[0] else texts

    def key_of(record: Mapping[str, Any]) -> tuple[Any, ...]:
        cells = ["" if record.get(name) is None else str(record[name]) for name in by]
        if by == ["id"] and (number := id_number(cells[0])) is not None:  # A spreadsheet saves 007 as 7.
            return (number,)
        return (_row_number(cells[0]),) if by == ["row"] else tuple(" ".join(cell.split()) for cell in cells)

    keys = [key_of(line) for line in lines]
    index: dict[tuple[Any, ...], list[tuple[str, Scores]]] = {}
    for split in audit.splits:
        table = audit._table(split)
        names = ("row", "id", *audit.text_columns, "label", "predicted", "suggested_label", *_SCORES_OF_THE_LABEL)
        table = table.select([name for name in names if name in table.column_names])
        if by == ["row"]:
            numbers = [number for (number,) in keys if number is not None]
            table = take(table, np.flatnonzero(np.isin(to_integers(table["row"]), numbers)))
        for scores in audit._spelled(table).to_pylist():
            index.setdefault(key_of(scores), []).append((split, scores))

    located = []
    for line, key in zip(lines, keys, strict=True):
        found = index.get(key, [])
        if line.get("split"):
            found = [each for each in found if each[0].casefold() == line["split"].casefold()]
        if len(found) > 1 and texts:
            found = [each for each in found if _skeleton(each[1], texts) == _skeleton(line, texts)] or found
        labels = {label_key(scores["label"] or "") for _, scores in found}
        if len(found) == 1:
            located.append((line, *found[0]))
        elif line.get("new_label") or (found and line.get("label") and label_key(line["label"]) not in labels):
            shown = f"{by[0]} {listed([line[by[0]]])}" + (f" of {line['split']}" if line.get("split") else "")
            if found:
                raise DifficultyError(f"{shown} in {file_name} fits several rows; put the split and row columns back.")
            raise DifficultyError(
                f"{shown} in {file_name} is not in the audit; mend it, or give this audit's --review."
            )
    if not located:
        raise DifficultyError(f"No line of {file_name} points to one row of this audit; check --review.")
    return located


def _check_suggestions(located: list[tuple[Line, str, Scores]], file_name: str) -> None:
    """Without a header, moved columns would pass the suggestions off as decisions."""
    pairs = ((line["suggested_label"], scores["suggested_label"]) for line, _, scores in located)
    if any(label_key(cell) != label_key(suggested or "") for cell, suggested in pairs):
        raise DifficultyError(f"{file_name} has no header, and its columns seem to have moved; put the header back.")


def _check_texts(audit: AuditTables, located: list[tuple[Line, str, Scores]], file_name: str) -> list[str]:
    """Refuse a review whose texts stand beside other rows' numbers, as sorting just some columns leaves them."""
    texts = [name for name in audit.text_columns if name in located[0][0]]
    pairs = [
        (_skeleton(line, texts), _skeleton(scores, texts), split, scores["row"]) for line, split, scores in located
    ]
    audited = {pair[1] for pair in pairs}
    differing = [pair for pair in pairs if pair[0] and pair[0] != pair[1]]
    # Saving in another encoding may have spoilt all but the ASCII letters, which is no edit.
    changed = [pair for pair in differing if _NOT_ASCII.sub("", pair[0]) not in ("", _NOT_ASCII.sub("", pair[1]))]
    moved = [pair for pair in differing if pair[0] in audited and pair[0] != _NOT_ASCII.sub("", pair[1])]
    misplaced = changed if 2 * len(changed) > max(len(pairs), 2) else moved
    if misplaced:
        _, _, split, row = misplaced[0]
        raise DifficultyError(
            f"The text beside row {row} of {split} in {file_name} is not that row's; the review is of another audit, "
            "or only some of its columns were sorted."
        )
    if changed:
        return [f"The text of {counted(len(changed), 'row')} differs in {file_name}; only labels are applied."]
    return []
