"""Knowing the audited data again, before anything is copied from it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .._files import as_path
from .._wording import listed
from ..audit import AUDIT_NAMES, AuditTables, shown_name
from ..data import (
    COMPLETION,
    PREFERENCE,
    TOKENS,
    DataOptions,
    Edit,
    LabelledData,
    RoleFinder,
    Source,
    as_text,
    check_new,
    distinct,
    is_scalar,
    open_source,
    read_again,
    strings,
    take,
    to_integers,
)
from ..errors import DifficultyError
from ..tasks import CLASS_LOGITS
from .annotated import options_if_recorded
from .log import LOG_NAME


@dataclass(frozen=True, eq=False)
class Audited:
    """One file or split of the user's data, and the audit's splits whose rows came from it.

    `label_column` is `None` where the labels came from votes. `choices` has a column for each choice, if any.
    `options` are those that read it.
    """

    source: Source
    splits: tuple[str, ...]
    label_column: str | None
    choices: Sequence[pa.ChunkedArray] = ()
    options: DataOptions | None = None


def as_audit(audit: AuditTables | str | PathLike[str]) -> AuditTables:
    return audit if isinstance(audit, AuditTables) else AuditTables.open(audit)


def splits_by_source(audit: AuditTables) -> list[tuple[str, ...]]:
    """The audit's splits, with those together that are parts of one source, such as its held-out share."""
    known = audit._sources
    groups: dict[Any, list[str]] = {}
    for split in audit.splits:
        about = known.get(split, {})
        key = (about.get("fingerprint", split), about.get("options", {}).get("split"))
        groups.setdefault(key, []).append(split)
    return [tuple(group) for group in groups.values()]


def joined_scores(audit: AuditTables, splits: Sequence[str]) -> pa.Table:
    """The scores of some splits of one source, in the source's order, with a first column `split`."""
    tables = [
        audit._table(name).add_column(0, "split", take(strings([name]), np.zeros(len(audit._table(name)))))
        for name in splits
    ]
    scores = pa.concat_tables(tables, promote_options="default")
    # A file that was also its own evaluation data has each row twice.
    return take(scores, np.unique(to_integers(scores["row"]), return_index=True)[1])


def source_name(audit: AuditTables, split: str) -> str:
    return str(audit._sources.get(split, {}).get("source", f"the {split} split"))


def check_out(
    audit: AuditTables, folder: Path | None, out: Path, originals: Sequence[Path | None], overwrite: bool
) -> None:
    """The audit's own files count as originals too, and so does an existing file with the name of an audited source."""
    own = [folder / name for name in (*AUDIT_NAMES, LOG_NAME, "recording")] if folder else []
    is_named_so = out.name in {source_name(audit, split) for split in audit.splits}
    check_new(out, [*originals, *own, out if is_named_so else None], overwrite=overwrite)


def find_audited(audit: AuditTables, data: Any, split: str | None = None) -> list[Audited]:
    """What the audit covered of `data`: one part, or several for a dataset with splits. `split` keeps just one.

    Raises:
        DifficultyError: If `data` is not what was audited.
    """
    if split is not None:
        audit._table(split)
    groups = [group for group in splits_by_source(audit) if split is None or split in group]
    found, faults = [], []
    for group in groups:
        provenance = audit._sources.get(group[0])
        try:
            found.append(_by_fingerprint(data, provenance, group) if provenance else _by_rows(audit, data, group[0]))
        except DifficultyError as fault:
            faults.append(fault)
    if not found:
        raise faults[0]
    return found


def untouched_splits(parts: Sequence[Audited]) -> dict[str, Edit]:
    """Every split of the dataset that the parts belong to, unedited."""
    opened = {part.source.split: part.source for part in parts}
    sources = {name: opened[name] if name in opened else opener() for name, opener in parts[0].source.splits.items()}
    return {name: Edit(source, np.arange(len(source))) for name, source in sources.items()}


def _by_fingerprint(data: Any, provenance: dict[str, Any], splits: tuple[str, ...]) -> Audited:
    kept = DataOptions(**provenance["options"])
    # The same content may come saved in another way, to which the options for the format do not apply.
    resaved = replace(kept, delimiter=None, encoding=None, header_row=None, footer_rows=None, quotes=None, sheet=None)
    readings = [kept, resaved, replace(resaved, format=None if kept.format else "table")]
    # An earlier release took every file for a table, and may have split it at another delimiter.
    if not (kept.format or kept.delimiter) and (path := as_path(data)) and path.name == provenance["source"]:
        readings += [replace(kept, format="table", delimiter=each) for each in (None, *"\t;,|")]
    faults = []
    for options in dict.fromkeys(readings):
        try:
            for source in _candidates(data, options):
                found = _match(source, options, provenance, splits)
                if isinstance(found, Audited):
                    return found
                faults.append(_not_audited(source, f"the {provenance['source']} that was audited", found))
        except DifficultyError as fault:
            faults.append(fault)
    raise faults[0]


def _match(source: Source, options: DataOptions, provenance: dict[str, Any], splits: tuple[str, ...]) -> Audited | str:
    """The source as the audited one, or else how it differs."""
    if len(source) != provenance["source_rows"]:
        return f"it has {len(source):,} rows, not {provenance['source_rows']:,}"
    try:
        roles, inputs, fingerprint = read_again(source, options)
    except DifficultyError as fault:
        return str(fault).partition(";")[0]
    if fingerprint != provenance["fingerprint"]:
        return "an input, a label or the order of the rows has changed"
    return Audited(source, splits, roles.label, inputs.columns[len(roles.text) :] if roles.choices else (), options)


def _by_rows(audit: AuditTables, data: Any, split: str) -> Audited:
    """An audit of a Trainer's recording has no fingerprint, so its texts and labels themselves are compared."""
    scores, faults = audit._table(split), []
    for source in _candidates(data, DataOptions()):
        why = "a label or the order of the rows has changed"
        if len(source) != len(scores):
            why = f"it has {len(source):,} rows, not {len(scores):,}"
        elif audit.task not in (TOKENS, COMPLETION, PREFERENCE) and (
            changed := _changed_texts(source, scores, audit.text_columns)
        ):
            why = f"{listed(changed)} differs"
        elif audit._task.outputs != CLASS_LOGITS:
            if options := options_if_recorded(audit, source, scores):
                return Audited(source, (split,), options.label, options=options)
        elif (label := RoleFinder(source, DataOptions()).label()) and _have_same_classes(
            source.columns[label], scores["label"]
        ):
            return Audited(source, (split,), label)
        faults.append(_not_audited(source, f"the {split} split as it was audited", why))
    raise faults[0]


def _candidates(data: Any, options: DataOptions) -> Iterator[Source]:
    """The likeliest split of the data first, and then any others."""
    first = open_source(data, options)
    yield first
    for name in (name for name in first.splits if name != first.split):
        yield open_source(replace(first.splits[name](), split=name, splits=first.splits), options)


def _changed_texts(source: Source, scores: pa.Table, text_columns: list[str]) -> list[str]:
    columns = {shown_name(name): column for name, column in source.columns.items() if is_scalar(column)}
    shown = [name for name in text_columns if name in scores.column_names]
    return [name for name in shown if name not in columns or not as_text(columns[name]).equals(as_text(scores[name]))]


def _have_same_classes(cells: pa.ChunkedArray, labels: pa.ChunkedArray) -> bool:
    """Whether the cells group the labelled rows as the labels do, whatever the classes are called."""
    if not is_scalar(cells):
        return False
    is_labelled = to_integers(labels.is_valid()).astype(bool)
    pairs = np.unique(np.stack([distinct(cells)[1], distinct(labels)[1]])[:, is_labelled], axis=1)
    return all(len(set(side.tolist())) == len(side) for side in pairs)


def _not_audited(source: Source, expected: str, why: str) -> DifficultyError:
    return DifficultyError(f"{source.name} is not {expected}: {why}; give the audited data, or audit this again.")


def check_fingerprint(folder: Path, known: Collection[str], data: LabelledData) -> None:
    if data.fingerprint not in known:
        raise DifficultyError(
            f"The audit in {folder} is not of these rows and columns of {data.source}; give --audit one that is."
        )
