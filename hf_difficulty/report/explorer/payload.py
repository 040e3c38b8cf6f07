"""An audit packed for the page: a manifest in JSON, and compressed blocks that `assets/data.js` reads back.

A block of numbers holds fixed-point codes, 0 for a missing value, split into planes of bytes so that they compress.
A block of text holds a JSON list of up to `_TEXTS_IN_A_BLOCK` strings, so that a row is shown without reading all.
"""

import base64
import itertools
import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ... import measures
from ..._files import plain
from ...audit import ACROSS_THE_MAP, AXES, COLUMNS, FITS, AuditTables, rows_of_findings
from ...data import TOKENS, Column, Scheme, flat_lists, lists_of, whole
from ...review import AuditRows, review_order
from ...tasks import CLASS_LOGITS, COLOURS, MEANINGS, VERDICTS
from .sample import choose_rows

_TEXTS_IN_A_BLOCK = 1024
_DECIMALS, _DECIMALS_SHOWN = 5, (2, 4)  # on the page, and in an export
_FIRST_DRAWN = ("verdict", "variability", "confidence", "outlier_score")
_MOST_STEPS_JITTERED = 40
_ROWS_CORRELATED = 50_000
_FEWEST_ROWS_CORRELATED = 10


@dataclass
class Payload:
    """`early` blocks stand before the script, for the first draw; `late` ones after it, the texts last."""

    manifest: dict[str, Any]
    early: dict[str, str] = field(default_factory=dict)
    late: dict[str, str] = field(default_factory=dict)

    def add(self, data: bytes, *, is_early: bool = False) -> str:
        name = f"block-{len(self.early) + len(self.late)}"
        (self.early if is_early else self.late)[name] = base64.b64encode(zlib.compress(data, 3)).decode()
        return name

    def add_numbers(self, values: NDArray[Any], decimals: int = 0, *, is_early: bool = False) -> dict[str, Any]:
        is_known = np.isfinite(values)
        known = values[is_known].astype(np.float64)
        while decimals > -40 and known.size and np.ptp(known) * 10.0**decimals >= 2**32 - 2:
            decimals -= 1
        known = _codes(known, decimals)
        low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
        codes = np.zeros(len(values), "<u4")
        codes[is_known] = known - low + 1
        width = (int(high - low + 1).bit_length() + 7) // 8
        block = self.add(codes.view(np.uint8).reshape(-1, 4)[:, :width].T.tobytes(), is_early=is_early)
        return {"block": block, "width": width, "decimals": decimals, "low": low, "high": high, "known": known.size}


def _codes(values: NDArray[np.float64], decimals: int) -> NDArray[np.float64]:
    """The nearest codes, except that none becomes a tie for the page to round again, perhaps the wrong way."""
    exact = values * 10.0**decimals
    codes = np.round(exact)
    for unit in (10 ** (decimals - shown) for shown in _DECIMALS_SHOWN if decimals == _DECIMALS):
        is_tie = codes % unit == unit // 2
        codes[is_tie] += np.sign(exact[is_tie] - codes[is_tie])
    return codes


class _ChosenRows:
    """The chosen rows of every split, end to end. They are copied one column at a time."""

    def __init__(self, audit: AuditTables, masks: dict[str, NDArray[np.bool_]]) -> None:
        self.parts = [(audit._spelled(audit._table(split)), mask) for split, mask in masks.items()]
        self.details = [(audit._details(split), mask) for split, mask in masks.items()]
        self.names = {name for table, _ in self.parts for name in table.column_names}

    def column(self, name: str, kind: pa.DataType, *, of_details: bool = False) -> pa.ChunkedArray:
        chunks = []
        for table, mask in self.details if of_details else self.parts:
            if name in table.column_names:
                chunks += _kept(table[name], mask).cast(kind).chunks
            else:
                chunks.append(pa.nulls(np.count_nonzero(mask), kind))
        return pa.chunked_array(chunks, kind)

    def is_fractional(self, name: str) -> bool:
        return any(pa.types.is_floating(table[name].type) for table, _ in self.parts if name in table.column_names)


def build_payload(audit: AuditTables, max_rows: int) -> Payload:
    sample = choose_rows(audit, max_rows)
    rows, payload = _ChosenRows(audit, sample.masks), Payload({})
    manifest = {
        "title": audit._title,
        "identity": AuditRows(audit).identity,
        "summary": audit.summary,
        "sample": sample.statement,
        "verdicts": [{"name": name, "meaning": MEANINGS[name], "colour": COLOURS[name]} for name in MEANINGS],
        "task": audit.task,
        "fits": FITS,
        "across": ACROSS_THE_MAP,
        "axes": _axes(audit),
        "columns": {**_names(payload, rows, audit), **_numbers(payload, rows, audit), **_places(payload, rows, audit)},
        "findingRows": rows_of_findings(audit.summary, audit._task),
        "slices": audit._slice_columns,
        "splits": [_split(payload, audit, split, sample.masks) for split in sample.masks],
        "textsInABlock": _TEXTS_IN_A_BLOCK,
        "id": _texts(payload, rows, "id") if "id" in rows.names else None,
        "texts": [_texts(payload, rows, name) for name in audit.text_columns if name in rows.names],
        "thumbnails": _thumbnails(payload, audit, sample.masks),
        "words": _words(payload, rows, audit),
        "answers": _answers(payload, rows, audit),
    }
    payload.manifest = plain(manifest)
    return payload


def _kept(column: pa.ChunkedArray, mask: NDArray[np.bool_]) -> pa.ChunkedArray:
    return column if mask.all() else column.filter(mask)


def _names(payload: Payload, rows: _ChosenRows, audit: AuditTables) -> dict[str, Any]:
    """Columns of names, as indices: into the classes, or into the `names` that come with the column.

    Where a label is more than one class, the columns of labels share one list of them, spelled. That and the reasons
    may be as long as the data, and so lie in blocks.
    """
    columns, labels, spelled = {}, audit.class_names, None
    if audit._task.outputs != CLASS_LOGITS:
        chunks = (rows.column(each.name, pa.string()).chunks for each in audit._columns if each.kind == "label")
        distinct = pa.chunked_array(itertools.chain(*chunks), pa.string()).unique().drop_null()
        labels, spelled = distinct.to_pylist(), _pages(payload, distinct)
    kinds = {each.name: each.kind for each in audit._columns if each.kind in ("label", "name")}
    for name, kind in (kinds | dict.fromkeys(audit._slice_columns, "name")).items():
        column = rows.column(name, pa.string())
        known = VERDICTS if name == "verdict" else labels if kind == "label" else ()
        names = list(dict.fromkeys([*known, *column.unique().drop_null().to_pylist()]))
        indices = pc.index_in(column, pa.array(names, pa.string())).cast(pa.float64()).to_numpy()
        columns[name] = payload.add_numbers(indices, is_early=name in _FIRST_DRAWN)
        if spelled is not None and (kind == "label" or name == "reason"):
            columns[name]["blocks"] = spelled if kind == "label" else _pages(payload, pa.array(names, pa.string()))
        elif names != audit.class_names:
            columns[name]["names"] = names
    return columns


def _numbers(payload: Payload, rows: _ChosenRows, audit: AuditTables) -> dict[str, Any]:
    """The scores that rank the rows come axis by axis, which is the order of the page's menus."""
    columns, axes = {}, ["label", *AXES, "inputs", ""]
    for each in sorted(audit._columns, key=lambda each: axes.index(each.axis)):
        if each.kind in ("number", "flag"):
            name = each.name
            values, decimals = rows.column(name, pa.float64()).to_numpy(), _DECIMALS if rows.is_fractional(name) else 0
            columns[name] = payload.add_numbers(values, decimals, is_early=name in _FIRST_DRAWN)
            if each.harder:
                about = {"axis": each.axis, "title": each.title, "meaning": each.meaning, "harder": each.harder}
                columns[name] |= {**about, "step": _step(values, decimals)}
    return columns


def _places(payload: Payload, rows: _ChosenRows, audit: AuditTables) -> dict[str, Any]:
    """What the page could not work out from rounded scores: each row's place in the review, and its calibration bin."""
    order = review_order(rows.parts)
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    columns = {"page:order": payload.add_numbers(places)}
    edges = [each["calibration"]["bin_edges"] for each in audit.summary["splits"].values() if "calibration" in each]
    if audit._task.outputs != CLASS_LOGITS:
        columns["page:missed"] = payload.add_numbers(rows.column("missed", pa.float64(), of_details=True).to_numpy())
    elif edges and "predicted_probability" in rows.names:
        sure = rows.column("predicted_probability", pa.float64()).to_numpy()
        is_counted = np.isfinite(sure) & np.asarray(rows.column("label", pa.string()).is_valid())
        bins = np.searchsorted(np.array(edges[0][1:-1], np.float32), sure)
        columns["page:bin"] = payload.add_numbers(np.where(is_counted, bins, np.nan))
    return columns


def _axes(audit: AuditTables) -> dict[str, dict[str, str]]:
    """An axis whose usual score this task lacks takes its first other one."""
    names = [each.name for each in audit._columns if each.harder]
    return {
        name: axis | {"score": next((x for x in (axis["score"], *names) if x in names and COLUMNS[x].axis == name), "")}
        for name, axis in AXES.items()
    }


def _words(payload: Payload, rows: _ChosenRows, audit: AuditTables) -> dict[str, Any] | None:
    """For tags: each word's place and error in per cent; and how the scheme spells an entity of each type, by the
    tags of a lone word, of a first, a middle and a last one, and of a first one just after such an entity."""
    if audit.task != TOKENS:
        return None
    scheme = replace(Scheme.of(audit.class_names), name=audit.summary["splits"][audit.splits[0]]["scheme"])

    def spellings(kind: str) -> list[str]:
        lone, first, middle, last = scheme.spell([(0, 1, kind)], 1) + scheme.spell([(0, 3, kind)], 3)
        return [lone, first, middle, last, scheme.spell([(0, 1, kind), (1, 3, kind)], 3)[1]]

    tags = list(dict.fromkeys([*scheme.tags, *(tag for kind in scheme.type_names for tag in spellings(kind))]))
    whole_scheme, errors = Scheme.of(tags), whole(rows.column("token_errors", pa.list_(pa.float64())))
    bounds = rows.column("bounds", pa.list_(pa.int32()), of_details=True)
    return {
        "types": {kind: spellings(kind) for kind in scheme.type_names},
        "hasOutside": scheme.name != "plain",
        "tags": dict(zip(tags, zip(whole_scheme.prefixes, whole_scheme.types, strict=True), strict=False)),
        "errors": {"blocks": _pages(payload, _whole_numbers(errors, 100))},
        "bounds": {"blocks": _pages(payload, bounds)},
    }


def _answers(payload: Payload, rows: _ChosenRows, audit: AuditTables) -> dict[str, Any] | None:
    """For prompts with answers: the turns of a conversation; and where each token ends, and its cost in whole bits."""
    if not audit._task.output_names:
        return None
    bits = whole(rows.column("token_bits", pa.list_(pa.float32()), of_details=True))
    columns = {
        "turns": rows.column("turns", pa.string(), of_details=True),
        "ends": rows.column("token_ends", pa.list_(pa.int32()), of_details=True),
        "bits": _whole_numbers(bits, 1),
    }
    return {name: {"blocks": _pages(payload, column)} for name, column in columns.items()}


def _whole_numbers(lists: pa.Array, factor: int) -> pa.Array:
    rounded = pc.round(pc.multiply(pc.list_flatten(lists), factor)).cast(pa.int32())
    return lists_of(rounded, np.diff(flat_lists(lists)[1]))


def _step(values: NDArray[np.float64], decimals: int) -> float:
    """The usual gap between the values of a score that takes only a few, or else 0. The map jitters within it."""
    known = values[np.isfinite(values)]
    distinct = np.unique(known.round(min(decimals, 4)))
    if decimals == 0:
        return 1.0
    is_stepped = 1 < len(distinct) <= min(_MOST_STEPS_JITTERED, len(known) / 4)
    return float(np.median(np.diff(distinct))) if is_stepped else 0.0


def _split(payload: Payload, audit: AuditTables, split: str, masks: dict[str, NDArray[np.bool_]]) -> dict[str, Any]:
    """What differs in shape from split to split: the paths, and the votes, of which only those cast are stored."""
    scores, details, mask = audit._table(split), audit._details(split), masks[split]
    entry: dict[str, Any] = {"name": split, "rows": np.count_nonzero(mask), "pairs": _compare_axes(audit, split)}
    if not mask.any():
        return entry
    for name in ("epoch_path", "layer_path"):
        if name in details.column_names:
            entry[name] = payload.add_numbers(_flat(details[name], mask), 2)
    if "neighbours" in details.column_names:
        first = masks[audit.splits[0]]
        places = np.append(np.where(first, first.cumsum() - 1, np.nan), np.nan)
        entry["neighbours"] = payload.add_numbers(places[_flat(details["neighbours"], mask)])
    if "votes" in scores.column_names:
        votes = _flat(scores["votes"], mask).reshape(entry["rows"], -1)
        voted_rows, classes = np.nonzero(votes)
        entry["votes"] = {
            "lengths": payload.add_numbers(np.bincount(voted_rows, minlength=len(votes))),
            "classes": payload.add_numbers(classes),
            "counts": payload.add_numbers(votes[voted_rows, classes], 3 if votes.dtype.kind == "f" else 0),
        }
    return entry


def _flat(lists: pa.ChunkedArray, mask: NDArray[np.bool_]) -> NDArray[Any]:
    return np.asarray(pc.list_flatten(_kept(lists, mask)))


def _texts(payload: Payload, rows: _ChosenRows, name: str) -> dict[str, Any]:
    return {"name": name, "blocks": _pages(payload, rows.column(name, pa.string()))}


def _thumbnails(payload: Payload, audit: AuditTables, masks: dict[str, NDArray[np.bool_]]) -> dict[str, Any] | None:
    if not all("thumbnail" in audit._details(split).column_names for split in masks):
        return None
    chunks = (
        chunk for split, mask in masks.items() for chunk in _kept(audit._details(split)["thumbnail"], mask).chunks
    )
    return {"blocks": _pages(payload, pa.chunked_array(chunks, pa.large_binary()))}


def _pages(payload: Payload, column: Column) -> list[str]:
    def as_text(file: bytes) -> str:
        return base64.b64encode(file).decode()

    pages = (column[start : start + _TEXTS_IN_A_BLOCK] for start in range(0, len(column), _TEXTS_IN_A_BLOCK))
    return [payload.add(json.dumps(page.to_pylist(), ensure_ascii=False, default=as_text).encode()) for page in pages]


def _compare_axes(audit: AuditTables, split: str) -> list[dict[str, Any]]:
    """Spearman's correlation for each pair of axes in one split, on a uniform sample, which the page's is not.

    As in the summary, whose own figures are taken where it has them, each score is turned to rise with difficulty.
    """
    table, with_votes = audit._table(split), audit.summary["splits"][split].get("votes", {}).get("correlations", {})
    rows = np.random.default_rng(0).choice(len(table), min(len(table), _ROWS_CORRELATED), replace=False)
    names = [axis["score"] for axis in _axes(audit).values() if axis["score"] in table.column_names]
    values = {name: COLUMNS[name].harder * table[name].to_numpy()[rows] for name in names}
    pairs = []
    for x, y in itertools.combinations(names, 2):
        both = np.stack([values[x], values[y]])
        both = both[:, np.isfinite(both).all(axis=0)]
        if x == AXES["people"]["score"] and y in with_votes:
            pairs.append({"x": x, "y": y, **with_votes[y]})
        elif both.shape[1] >= _FEWEST_ROWS_CORRELATED and np.ptp(both, axis=1).all():
            found = measures.correlation(*both)
            pairs.append({"x": x, "y": y, "spearman": found.spearman, "interval": found.spearman_interval})
        elif both.size:
            pairs.append({"x": x, "y": y, "spearman": None})
    return pairs
