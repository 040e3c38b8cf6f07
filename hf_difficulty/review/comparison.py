"""What changed from one audit to the next: in the rows, in the findings and in the model."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._files import plain
from .._outcomes import difference
from ..audit import AuditTables
from ..data import REGRESSION
from ..errors import DifficultyError
from ..measures import estimate_mean
from .rows import AuditRows

_FLAGS = {
    "outliers": "is_outlier",
    "leaked": "leaked",
    "near_leaked": "near_leaked",
    "conflicting": "near_duplicate_conflict",
}
_CHANGES_LISTED = 20


def compare_audits(before: AuditTables, after: AuditTables) -> dict[str, Any]:
    """Ready for JSON. Rows are matched as decisions are: by id, or else by their inputs."""
    old, new = AuditRows(before), AuditRows(after)
    was, now = _match(old, new)
    if before.task != after.task:
        raise DifficultyError(f"One audit is of {before.task} data and one of {after.task}; compare two of one task.")
    if not len(was):
        raise DifficultyError("The two audits have no row in common, by id or by input; compare audits of one dataset.")
    labels = np.array(old.labels, object)[was], np.array(new.labels, object)[now]
    is_same = labels[0] == labels[1]
    changes = Counter(zip(labels[0][~is_same], labels[1][~is_same], strict=True)).most_common(_CHANGES_LISTED)
    n_reworded = sum(old.digests[a] != new.digests[b] for a, b in zip(was.tolist(), now.tolist(), strict=True))
    findings = {}
    for name in ("mislabelled", "contested", *_FLAGS):
        flags = _flags(old, name), _flags(new, name)
        if flags[0] is not None and flags[1] is not None and (flags[0].any() or flags[1].any()):
            counts, stayed = [each.sum() for each in flags if each is not None], (flags[0][was] & flags[1][now]).sum()
            findings[name] = {
                "before": counts[0],
                "after": counts[1],
                "went": counts[0] - stayed,
                "came": counts[1] - stayed,
            }
    rows = {"before": len(old), "after": len(new), "added": len(new) - len(now), "removed": len(old) - len(was)}
    return dict(
        plain(
            {
                "rows": rows | {"relabelled": np.count_nonzero(~is_same), "reworded": n_reworded},
                "relabelled": [{"from": first, "to": second, "rows": count} for (first, second), count in changes],
                "findings": findings,
                "model": _compare_models(old, new, was[is_same], now[is_same]),
            }
        )
    )


def _match(old: AuditRows, new: AuditRows) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Places on both sides. Among rows with the same inputs, those that kept their label are paired first."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for needs_same_label in (True, False):
        next_free: Counter[Any] = Counter()
        for place in (place for place in np.argsort(new.numbers, kind="stable").tolist() if place not in taken):
            key = int(new.sources[place]), new.ids[place], new.digests[place]
            found, turn = old.known_as(*key), (key, needs_same_label and new.labels[place])
            while next_free[turn] < len(found):
                other = found[next_free[turn]]
                next_free[turn] += 1
                if other not in pairs and (not needs_same_label or old.labels[other] == new.labels[place]):
                    pairs[other] = place
                    taken.add(place)
                    break
    return np.array(list(pairs), np.int64), np.array(list(pairs.values()), np.int64)


def _flags(rows: AuditRows, name: str) -> NDArray[np.bool_] | None:
    if name not in _FLAGS:
        return np.asarray(pc.equal(rows.column("verdict"), name).fill_null(False))
    values = rows.values(_FLAGS[name])
    if np.isnan(values).all():
        return None
    return np.asarray((values > 0) & (rows.split_indices > 0 if name == "leaked" else True))


def _compare_models(
    old: AuditRows, new: AuditRows, was: NDArray[np.int64], now: NDArray[np.int64]
) -> dict[str, Any] | None:
    """On rows that neither model learned from. A row whose label was corrected would flatter the later model."""
    sides = ((old, was), (new, now))
    is_test = np.all(
        [(rows.values("in_sample") == 0)[at] & np.isfinite(rows.values("pvi"))[at] for rows, at in sides], axis=0
    )
    # Rows are dropped from the training data for the first model's mistakes on them, which flatters it on the rest.
    is_apart = is_test & (old.split_indices[was] > 0) & (new.split_indices[now] > 0)
    is_test = is_apart if is_apart.sum() > 1 else is_test
    if is_test.sum() < 2:
        return None
    about = {"rows": is_test.sum(), "is_cross_validated": is_test is not is_apart}
    if new.audit.task == REGRESSION:
        errors = [np.abs(rows.values("residual"))[at][is_test] for rows, at in sides]
        return about | {
            "error_before": errors[0].mean(),
            "error_after": errors[1].mean(),
            **_change(*errors, lower_is_better=True),
        }
    right = [
        np.asarray(pc.equal(rows.column("label"), rows.column("predicted")).fill_null(False))[at][is_test]
        for rows, at in sides
    ]
    return about | {"accuracy_before": right[0].mean(), "accuracy_after": right[1].mean(), **_change(*right)}


def _change(before: NDArray[Any], after: NDArray[Any], *, lower_is_better: bool = False) -> dict[str, Any]:
    return difference(estimate_mean(after.astype(float) - before), lower_is_better=lower_is_better)
