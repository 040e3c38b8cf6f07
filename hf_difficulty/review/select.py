"""Subsets of an audit's rows: by verdict, by region or by any score."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._files import as_path, drafting
from .._flags import group_options
from .._wording import listed
from ..audit import AuditTables
from ..data import Edit, Source, distinct, take, to_integers, write_csv, write_edit
from ..errors import DifficultyError
from ..measures import REGIONS, places_within, warn
from ..tasks import VERDICTS, as_verdict
from .audited import as_audit, check_out, find_audited, joined_scores, splits_by_source
from .options import SelectOptions


@dataclass(frozen=True)
class Selection:
    """The chosen rows' scores, the number of rows that they were chosen from, the rows themselves, and their task."""

    scores: pa.Table
    n_rows: int
    edit: Edit
    task: str


def select_rows(
    audit: AuditTables | str | PathLike[str],
    dataset: Any = None,
    *,
    out: str | PathLike[str] | None = None,
    split: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Any:
    """Choose audited rows, and return them as a `Dataset` in their original order: the `select` command, from Python.

    Args:
        audit: An `Audit` or its folder.
        dataset: The audited data, whose rows are then returned with all their columns. Without it, their scores are.
        out: Also write the rows there.
        split: Choose from this split of the audit alone. By default from all that came from `dataset`, or else
            from the training data.
        overwrite: Replace a file at `out`.
        **options: The command's flags, as `without="mislabelled"` or `by="variability", fraction=0.33`.

    Raises:
        DifficultyError: If `dataset` is not what was audited, or no row is left.
    """
    return make_selection(audit, dataset, as_path(out), split, overwrite, **options).edit.dataset()


def make_selection(
    audit: Any, data: Any, out: Path | None, split: str | None, overwrite: bool, **options: Any
) -> Selection:
    """`select_rows` without the `Dataset`, which a command has no need to import."""
    (criteria,) = group_options(options, [SelectOptions])
    folder, audit = as_path(audit), as_audit(audit)
    if out is not None:
        check_out(audit, folder, out, [as_path(data)], overwrite)
    part = None if data is None else find_audited(audit, data, split)[0]
    splits = (split,) if split else part.splits if part else splits_by_source(audit)[0]
    scores = joined_scores(audit, splits)

    positions = choose_rows(scores, criteria)
    if not len(positions):
        raise DifficultyError(f"None of the {len(scores):,} rows fits; loosen the choice, or see the audit's verdicts.")
    chosen = take(scores, positions)
    edit = Edit(part.source, to_integers(chosen["row"])) if part else Edit(Source("scores", scores), positions)
    if out is not None and part is None and out.suffix.lower() == ".csv":
        with drafting(out) as draft:
            write_csv(draft, chosen)
    elif out is not None:
        write_edit(edit, out)
    return Selection(chosen, len(scores), edit, audit.task)


def choose_rows(scores: pa.Table, criteria: SelectOptions) -> NDArray[np.int64]:
    """Ascending positions in a table of scores, perhaps none."""
    fits = np.ones(len(scores), bool)
    if criteria.verdict:
        fits &= _is_among(scores["verdict"], criteria.verdict, VERDICTS, "--verdict")
    if criteria.without:
        fits &= ~_is_among(scores["verdict"], criteria.without, VERDICTS, "--without")
    if criteria.region:
        if "region" not in scores.column_names:
            raise DifficultyError("A scan has no data map, and so no regions; use --verdict, or run `audit`.")
        fits &= _is_among(scores["region"], criteria.region, REGIONS, "--region")
    values = _score(scores, criteria.by) if criteria.by else np.zeros(len(scores))
    fits &= ~np.isnan(values)
    if criteria.deduplicate:
        fits = _one_of_each_group(scores, fits)
    if criteria.balanced and not pa.types.is_string(scores["label"].type):
        raise DifficultyError("--balanced needs one class a row; leave it out.")
    names, labels = distinct(scores["label" if criteria.balanced else "verdict"])
    if criteria.balanced and "" in names:
        fits &= labels != names.index("")

    ranked = np.random.default_rng(criteria.seed).permutation(np.flatnonzero(fits))
    ranked = ranked[np.argsort(values[ranked] if criteria.lowest else -values[ranked], kind="stable")]
    amount = criteria.top if criteria.fraction is None else max(1, round(criteria.fraction * len(ranked)))
    if criteria.balanced and len(ranked):
        ranked, amount = _in_turn(ranked, labels, names, amount)
    return np.sort(ranked[:amount])


def _one_of_each_group(scores: pa.Table, fits: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Of the rows that fit, a group keeps its first among those with the least doubted label."""
    name = next((name for name in ("near_duplicate_group", "duplicate_group") if name in scores.column_names), None)
    if name is None:
        raise DifficultyError("This audit has no texts, so it knows no duplicates; run `scan` on the data.")
    groups, doubt = to_integers(scores[name]), np.nan_to_num(_score(scores, "label_error"), nan=2).round(1)
    members = np.flatnonzero(fits & (groups >= 0))
    members = members[np.argsort(doubt[members], kind="stable")]
    kept = fits & (groups < 0)
    kept[members[np.unique(groups[members], return_index=True)[1]]] = True
    return kept


def _is_among(column: pa.ChunkedArray, wanted: Sequence[str], known: Sequence[str], option: str) -> NDArray[np.bool_]:
    names = {as_verdict(part) for name in wanted for part in name.split(",")}
    if unknown := names - set(known):
        raise DifficultyError(f"{option} takes {', '.join(known)}; not {listed(sorted(unknown))}.")
    cells, codes = distinct(column)
    return np.array([cell in names for cell in cells], bool)[codes]


def _score(scores: pa.Table, name: str) -> NDArray[np.float64]:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    numeric = [each.name for each in scores.schema if any(kind(each.type) for kind in kinds) and each.name != "row"]
    if name not in numeric:
        raise DifficultyError(f"The audit has no score {name!r}; give --by one of {', '.join(numeric)}.")
    values = np.asarray(scores[name].cast(pa.float64()), np.float64)
    # Where a row must have a class, an empty conformal set is the most doubt and not the least.
    is_of_a_choice = name == "set_size" and "missing_labels" not in scores.column_names
    return np.where(values == 0, np.inf, values) if is_of_a_choice else values


def _in_turn(
    ranked: NDArray[np.int64], labels: NDArray[np.int64], names: list[str], amount: int | None
) -> tuple[NDArray[np.int64], int]:
    """Every class's best row, then every class's second, and so on; and how many of them to keep."""
    counts = np.bincount(labels[ranked], minlength=len(names))
    by_class = np.argsort(labels[ranked], kind="stable")
    place_in_class = np.empty(len(ranked), np.int64)
    place_in_class[by_class] = places_within(counts)
    n_present = int(np.count_nonzero(counts))
    amount = amount or n_present * int(counts[counts > 0].min())
    share = max(1, amount // n_present)
    if short := [name for name, count in zip(names, counts, strict=True) if name and count < share]:
        warn(f"Too few rows of {listed(short)} fit, so the selection is not fully balanced.", stacklevel=5)
    return ranked[np.argsort(place_in_class, kind="stable")], amount
