"""`review.csv`: the rows most worth a person's time, first."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._files import move_aside
from ..audit import REVIEW_NAMES, WORTH_A_SUGGESTION, AuditTables
from ..data import strings, write_csv
from ..measures import warn
from .ledger import CONFLICT, REVIEW_DIGEST

_FEWEST_ROWS, _MOST_ROWS = 100, 20_000
_DOUBTFUL = ["mislabelled", "contested", "ambiguous", "hard"]
_DECIDED = 9  # a tier that is never shown
_ORDER = [("tier", "ascending"), ("label_error", "descending"), ("aum", "ascending")]


def review_table(audit: AuditTables) -> pa.Table:
    """Every undecided row that is not easy, is doubted or has a conflicting twin, and enough others to make a hundred.

    The mislabelled come first, then the conflicts; within each part the likeliest errors lead.
    """
    table = pa.concat_tables([_candidates(audit, split) for split in audit.splits], promote_options="permissive")
    table = table.filter(pc.not_equal(table["tier"], _DECIDED)).sort_by(_ORDER)
    n_doubtful = np.count_nonzero(table["tier"].to_numpy() < 3)
    table = audit._spelled(table[: min(max(n_doubtful, _FEWEST_ROWS), _MOST_ROWS)])
    columns = {name: table[name] for name in table.column_names}
    scores = [each for each in audit._columns if each.in_review]
    columns |= {each.name: pc.round(table[each.name].cast(pa.float64()), 4) for each in scores if each.kind == "number"}
    if "votes" in columns:
        columns["votes"] = strings(_in_words(row or (), audit.class_names) for row in table["votes"].to_pylist())
    columns["new_label"] = pa.nulls(len(table), pa.string())
    order = (*first_columns(audit), *(each.name for each in scores))
    return pa.table({name: columns[name] for name in order if name in columns})


def first_columns(audit: AuditTables) -> tuple[str, ...]:
    """Those before the scores. A review that lost its header is read by this order."""
    ids = ["id"] * any("id" in audit._table(split).column_names for split in audit.splits)
    return ("split", "row", *ids, *audit.text_columns, "label", "suggested_label", "new_label")


def _in_words(votes: Sequence[float], classes: Sequence[str]) -> str:
    cast = sorted((each for each in zip(votes, classes, strict=False) if each[0]), key=lambda each: -each[0])
    return ", ".join(f"{name} ({count:.3g})" if count % 1 else f"{name} ({count:.0f})" for count, name in cast)


def review_order(parts: Sequence[tuple[pa.Table, np.ndarray]]) -> np.ndarray:
    """The order in which a review would list the masked rows of these tables, laid end to end."""
    keys = pa.concat_tables((_keys(table).filter(mask) for table, mask in parts), promote_options="permissive")
    return np.asarray(pc.sort_indices(keys, _ORDER))


def _keys(table: pa.Table) -> pa.Table:
    def has_verdict(verdicts: list[str]) -> np.ndarray:
        return np.asarray(pc.is_in(table["verdict"], pa.array(verdicts)))

    conflicts = (name for name in ("near_duplicate_conflict", "duplicate_conflict") if name in table.column_names)
    conflict = np.any([np.zeros(len(table), bool), *(np.asarray(table[name]) for name in conflicts)], axis=0)
    errors = table["label_error"].fill_null(-1)
    is_doubted = np.asarray(errors) >= WORTH_A_SUGGESTION  # a model can learn a row that other evidence speaks against
    tiers: list[Any] = [has_verdict(_DOUBTFUL[:1]), conflict, has_verdict(_DOUBTFUL) | is_doubted]
    tier = np.select(tiers, [np.int8(index) for index in range(len(tiers))], np.int8(len(tiers)))
    if "decision" in table.column_names:
        tier[np.asarray(pc.not_equal(table["decision"], CONFLICT).fill_null(False))] = _DECIDED
    return pa.table({"tier": tier, "label_error": errors, "aum": table["aum"]})


def _candidates(audit: AuditTables, split: str) -> pa.Table:
    table = audit._table(split)
    keys = _keys(table)
    chosen = np.sort(pc.select_k_unstable(keys, min(_MOST_ROWS, len(table)), _ORDER))
    is_chosen = np.zeros(len(table), bool)
    is_chosen[chosen] = True
    table = table.filter(is_chosen)  # unlike `take`, this does not join a large table's chunks first
    return table.append_column("tier", keys["tier"].take(chosen)).append_column("split", pa.repeat(split, len(table)))


def own_reviews(folder: Path) -> list[Path]:
    return [folder / name for name in REVIEW_NAMES if (folder / name).exists()]


def write_review(audit: AuditTables, folder: Path) -> None:
    for path in own_reviews(folder):
        if is_edited(path):
            warn(f"The edited {path.name} is kept as {move_aside(path)}.", stacklevel=3)
    write_csv(folder / "review.csv", review_table(audit))
    (folder / REVIEW_DIGEST).write_text(_digest(folder / "review.csv"))


def is_edited(review: Path) -> bool:
    digest = review.parent / REVIEW_DIGEST
    return not (digest.exists() and digest.read_text() == _digest(review))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
