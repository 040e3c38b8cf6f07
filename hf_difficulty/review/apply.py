"""From an edited review to a corrected copy of the data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._files import as_path, drafting
from .._wording import counted, listed
from ..audit import AuditTables
from ..data import (
    Cell,
    Edit,
    distinct,
    format_suffix,
    is_folder,
    is_list,
    label_key,
    only_entries,
    strings,
    to_integers,
    whole_number,
    write_csv,
    write_edit,
    write_splits,
)
from ..errors import DifficultyError
from ..tasks import CLASS_LOGITS
from .annotated import edit_annotated
from .audited import Audited, as_audit, check_out, find_audited, source_name, untouched_splits
from .decision import Decision
from .importing import entries_of, other_sheets
from .ledger import Ledger
from .log import LOG_NAME, Log
from .queue import own_reviews
from .rows import AuditRows

_CONFLICTS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Corrections:
    """What `apply_review` did.

    Attributes:
        changes: For each changed row its `split`, `row`, `id` if any, texts, `action` (`"relabel"` or `"drop"`),
            `old_label` and `new_label`.
        notes: What was passed over, in sentences.
    """

    changes: list[dict[str, Any]]
    notes: tuple[str, ...]
    _edits: Edit | dict[str, Edit] = field(repr=False)

    def dataset(self) -> Any:
        """The corrected data as a `Dataset`, or as a `DatasetDict` if it has splits."""
        import datasets

        if isinstance(self._edits, Edit):
            return self._edits.dataset()
        return datasets.DatasetDict({split: edit.dataset() for split, edit in self._edits.items()})


def apply_review(
    audit: AuditTables | str | PathLike[str],
    dataset: Any,
    *,
    out: str | PathLike[str] | None = None,
    review: Any = None,
    split: str | None = None,
    overwrite: bool = False,
) -> Corrections:
    """Correct a copy of the audited data as the reviewers decided. The original is never changed.

    Args:
        audit: An audit folder, or an `Audit` together with `review`.
        dataset: The training or the evaluation data that was audited, in any form that `audit_dataset` takes.
        out: Where to write the copy, with the list of changes beside it as `<name>.changes.csv`. With the suffix of
            `dataset` it keeps the format, down to the delimiter and the spelling of the labels.
        review: An edited review or the explorer's export, as CSV, .xlsx or a `DataFrame`. By default the review in
            the audit folder. Its decisions join those in the folder's log.
        split: For a dataset with several splits, correct only the one that this split of the audit came from.
        overwrite: Replace a file at `out`.

    Raises:
        DifficultyError: If `dataset` is not what was audited, or the review cannot be followed. Nothing is written.
    """
    folder = as_path(audit)
    reviews = _reviews(folder, review)
    audit, target = as_audit(audit), as_path(out)
    parts = find_audited(audit, dataset, split)
    as_splits = bool(parts[0].source.splits) and split is None and (target is None or is_folder(target))
    parts = parts if as_splits else parts[:1]
    if target is not None:
        originals = [as_path(dataset), *map(as_path, reviews)]
        check_out(audit, folder, target, originals, overwrite)
        check_out(audit, folder, changes_path(target), originals, overwrite)

    cells = [_spellings(audit, part) for part in parts]
    ledger = Ledger(AuditRows(audit), folder)
    ledger.spellings |= {cell.text: name for each in cells for name, cell in each.items()}
    entries, notes = entries_of(ledger, reviews)
    ledger.take_in([*entries, *(other_sheets(ledger, reviews[0]) if review is not None and ledger.last_read else ())])
    decisions = _changes_wanted(ledger, notes)
    edits = {
        part.source.split or "": _edit(audit, part, decisions, each) for part, each in zip(parts, cells, strict=True)
    }
    covered = {name for part in parts for name in part.splits}
    changes = [_change(each) for each in sorted(decisions, key=_in_order) if each.row["split"] in covered]
    elsewhere = Counter(each.row["split"] for each in decisions if each.row["split"] not in covered)
    for name, count in elsewhere.items():
        how = f"--split {name}" if parts[0].source.splits else "that as DATA"
        notes.append(f"Not applied: {counted(count, 'decision')} on {source_name(audit, name)}; run again with {how}.")
    if any(part.label_column is None for part in parts):
        notes.append("The data has no label column, so the copy gains one, with any labels that votes gave.")

    written = untouched_splits(parts) | edits if as_splits else next(iter(edits.values()))
    if target is not None:
        with drafting(changes_path(target)) as draft:
            write_csv(draft, _changes_table(changes))
            write_edit(written, target) if isinstance(written, Edit) else write_splits(written, target)
    if folder is not None:
        try:
            Log(folder).add(entries)
        except OSError as error:
            notes.append(f"The review's decisions were applied, but not added to {LOG_NAME} ({error.strerror}).")
    for change, name in product(changes, ("old_label", "new_label")):
        change[name] = change[name] and audit._task.read_spelled(change[name])
    return Corrections(changes, tuple(notes), written)


def changes_path(out: Path) -> Path:
    suffix = format_suffix(out)
    return out.with_name(f"{out.name[: out.name.lower().rindex(suffix)] if suffix else out.name}.changes.csv")


def _reviews(folder: Path | None, review: Any) -> list[Any]:
    if review is not None:
        return [as_path(review) or review]
    if folder is None:
        raise DifficultyError("An Audit object does not know its folder; give the edited file as review=.")
    return own_reviews(folder) or ([] if (folder / LOG_NAME).exists() else [folder / "review.csv"])


def _changes_wanted(ledger: Ledger, notes: list[str]) -> list[Decision]:
    rows, standings = ledger.rows, ledger.standings
    shown = ("id", *rows.audit.text_columns, "label")
    changes = ((place, each.change) for place, each in standings.items())
    decisions = [
        Decision(change[1], row=rows.describe(place, shown, spelled=True)) for place, change in changes if change
    ]
    find = rows.audit._task.label_finder(rows.audit.class_names, {}, ())
    if retired := [each for each in decisions if each.label is not None and find(each.label) != each.label]:
        decisions = [each for each in decisions if each not in retired]
        names = listed(sorted({str(each.label) for each in retired}))
        notes.append(
            f"Left as they are: {counted(len(retired), 'row')} relabelled as {names}, which is no longer a class."
        )
    decisions = [replace(each, label=None) if each.label in rows.audit._task.drops else each for each in decisions]
    seen = (
        (place, entry["inputs"]) for place, each in standings.items() if each.change for entry in each.entries.values()
    )
    if reworded := {place for place, inputs in seen if inputs != rows.digests[place]}:
        notes.append(
            f"The inputs of {counted(len(reworded), 'row')} changed after they were decided; their ids matched."
        )
    if conflicts := [rows.where(place) for place, each in standings.items() if each.is_conflict]:
        where = ", ".join("row {row} of {split}".format(**each) for each in conflicts[:_CONFLICTS_NAMED])
        notes.append(
            f"Left as they are: {counted(len(conflicts), 'row')} on which reviewers disagree ({where}"
            f"{' and more' * (len(conflicts) > _CONFLICTS_NAMED)}); decide them again with `hf-difficulty review`."
        )
    elif not decisions:
        notes.append("The review asks for no change; fill in the new_label column of review.csv and save it.")
    return decisions


def _audited_labels(audit: AuditTables, part: Audited) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The audited rows' positions in the source and their labels' indices into the third value."""
    table = pa.concat_tables([audit._table(split).select(["row", "label"]) for split in part.splits])
    names, codes = distinct(table["label"])
    return to_integers(table["row"]), codes, names


def _spellings(audit: AuditTables, part: Audited) -> dict[str, Cell]:
    """How the data spells each class that its audited rows have: as most of them do."""
    if part.label_column is None or audit._task.outputs != CLASS_LOGITS:
        return {}
    column = part.source.columns[part.label_column]
    cells, cell_codes = distinct(only_entries(column) if is_list(column) else column)
    rows, codes, names = _audited_labels(audit, part)
    _, first, counts = np.unique(codes * len(cells) + cell_codes[rows], return_index=True, return_counts=True)
    found = {
        names[codes[index]]: Cell(cells[cell_codes[rows[index]]], int(rows[index]))
        for index in first[np.argsort(counts, kind="stable")]
    }
    found.pop("", None)
    is_answer_text = any(
        len(cell.text.strip()) > 1 and whole_number(label_key(cell.text)) is None for cell in found.values()
    )
    return {} if part.choices and is_answer_text else found


def _edit(audit: AuditTables, part: Audited, decisions: Sequence[Decision], spellings: dict[str, Cell]) -> Edit:
    wanted: dict[int, str | None] = {}
    for each in (each for each in decisions if each.row["split"] in part.splits):
        if wanted.setdefault(each.row["row"], each.label) != each.label:
            raise DifficultyError(f"The review decides row {each.row['row']} in two ways, in two splits; keep one.")
    if audit._task.outputs != CLASS_LOGITS:
        assert part.options is not None
        return edit_annotated(audit, part.source, part.options, wanted)
    cells = {}
    if part.label_column is None:
        rows, codes, names = _audited_labels(audit, part)
        cells = {row: Cell(names[code]) for row, code in zip(rows.tolist(), codes.tolist(), strict=True) if names[code]}
    for row, name in wanted.items():
        if name is not None:
            cells[row] = spellings.get(name) or Cell(_new_spelling(audit.class_names, name, part, row, spellings))
    dropped = [row for row, name in wanted.items() if name is None]
    return Edit(part.source, np.delete(np.arange(len(part.source)), dropped), part.label_column or "label", cells)


def _new_spelling(classes: list[str], name: str, part: Audited, row: int, spellings: dict[str, Cell]) -> str:
    """Spell a class that no audited row of this source has, after the pattern of those that some have."""
    if part.choices and part.label_column and not spellings:  # The labels repeat the text of the right choice.
        return str(part.choices[classes.index(name)][row].as_py())
    own_names = part.source.class_labels.get(part.label_column or "", [])
    if name in own_names:
        return str(own_names.index(name))
    if not own_names and all(label_key(cell.text) == label_key(known) for known, cell in spellings.items()):
        return name
    numbers = {known: whole_number(label_key(cell.text)) for known, cell in spellings.items()}
    offsets = {None if number is None else number - classes.index(known) for known, number in numbers.items()}
    if len(offsets) == 1 and (offset := offsets.pop()) is not None:
        number = classes.index(name) + offset
        if not own_names or number < len(own_names):
            return str(number)
    if own_names:
        raise DifficultyError(
            f"The ClassLabel of {part.source.name} has no {name!r}; choose another class for row {row}."
        )
    return name


def _in_order(decision: Decision) -> tuple[int, str]:
    return decision.row["row"], decision.row["split"]


def _change(decision: Decision) -> dict[str, Any]:
    shown = {name: value for name, value in decision.row.items() if name not in ("label", "suggested_label")}
    action = "drop" if decision.label is None else "relabel"
    labels = {"old_label": decision.row["label"], "new_label": decision.label}
    return {**shown, "action": action, **labels}


def _changes_table(changes: list[dict[str, Any]]) -> pa.Table:
    names = list(dict.fromkeys(name for change in changes for name in change))
    names = names or ["split", "row", "action", "old_label", "new_label"]
    columns = [strings(None if each.get(name) is None else str(each[name]) for each in changes) for name in names]
    return pa.Table.from_arrays(columns, names)
