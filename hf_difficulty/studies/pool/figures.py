"""A pool's indicators as a table for each split, and as figures for its summary."""

from dataclasses import asdict
from itertools import combinations

import numpy as np
import pyarrow as pa

from ...audit import shown_name
from ...data import list_column, name_column, number_column
from ...measures import DEPTH_GROUPS, INDICATORS, DepthGroups, PoolIndicators, label_frequencies, pool_indicators
from ..repeats import Figures
from .members import Pool, PoolSplit


def measure(pool: Pool) -> tuple[Figures, dict[str, pa.Table]]:
    splits, tables = {}, {}
    for name, rows in pool.splits.items():
        indicators = _indicators(rows) if rows.members else None
        tables[name] = _table(rows, indicators, pool.class_names)
        splits[name] = {
            "rows": len(rows.labels),
            "source": rows.source.provenance.get("source"),
            "indicators": indicators and _indicator_figures(rows, indicators),
            "depth_groups": rows.depth and _depth_figures(rows.depth),
        }
    data = {name: rows.source.provenance for name, rows in pool.splits.items() if rows.source.provenance}
    return {"classes": pool.class_names, "runs": _runs(pool), "splits": splits, "data": data}, tables


def _indicators(rows: PoolSplit) -> PoolIndicators:
    layers = [member.layers for member in rows.members if member.layers is not None]
    return pool_indicators(
        [member.checkpoints for member in rows.members],
        rows.labels,
        votes=rows.source.votes,
        layers=layers if len(layers) == len(rows.members) else None,
        final=[member.final for member in rows.members],
        from_logits=True,
    )


def _runs(pool: Pool) -> list[Figures]:
    rows = pool.splits["eval"]
    return [
        {
            "name": member.name,
            **{key: recording.metadata.get(key) for key in ("model", "seed", "training")},
            "checkpoints": member.checkpoints.shape[1],
            "layers": None if member.layers is None else member.layers.shape[1],
            "accuracy": (member.final.argmax(axis=1) == rows.labels)[rows.labels >= 0].mean(),
        }
        for member, recording in zip(rows.members, pool.recordings, strict=True)
    ]


def _indicator_figures(rows: PoolSplit, indicators: PoolIndicators) -> Figures:
    known = {name: values for name, values in indicators.values.items() if not np.isnan(values).all()}
    correlations = {
        half: [{"a": a, "b": b, **asdict(table[a, b])} for a, b in combinations(known, 2)]
        for half, table in indicators.correlations().items()
    }
    fail = known["M_fail"]
    return {
        "models": len(rows.members),
        "rows": {"all": len(fail), "fail": np.sum(fail > 0.5), "succeed": np.sum(fail <= 0.5)},
        "commonest_class_share": label_frequencies(rows.labels, rows.members[0].final.shape[1]).max(),
        "all_right": np.sum(fail == 0),
        "all_wrong": np.sum(fail == 1),
        "tied_majority": indicators.tied_majority.sum(),
        "with_empty_sets": [name for name in known if name.startswith("M_CP") and (known[name] < 1).any()],
        "means": {name: np.nanmean(values) for name, values in known.items()},
        "correlations": correlations,
    }


def _depth_figures(depth: DepthGroups) -> Figures:
    is_known = depth.group >= 0
    sizes = np.bincount(depth.group[is_known], minlength=len(DEPTH_GROUPS))
    return {
        "rows": dict(zip(DEPTH_GROUPS, sizes, strict=True)),
        "median_training_depth": np.median(depth.training_depth[is_known]),
        "median_held_out_depth": np.median(depth.held_out_depth[is_known]),
    }


def _table(rows: PoolSplit, indicators: PoolIndicators | None, class_names: list[str]) -> pa.Table:
    source = rows.source
    scores = {"label": name_column(rows.labels, class_names)}
    if indicators:
        scores |= {name: number_column(indicators.values[name]) for name in INDICATORS}
    if indicators and source.votes is not None:
        scores |= {"votes": list_column(source.votes), "tied_majority": pa.array(indicators.tied_majority)}
    if rows.depth:
        scores |= {name: number_column(getattr(rows.depth, name)) for name in ("training_depth", "held_out_depth")}
        scores["depth_group"] = name_column(rows.depth.group, DEPTH_GROUPS)

    first = {}
    if source.rows is not None or rows.members:  # rows that were gathered by id have no position
        first["row"] = pa.array(np.arange(len(rows.labels)) if source.rows is None else source.rows)
    if source.ids is not None:
        first["id"] = pa.array(source.ids.tolist())
    if source.texts is not None:
        for name in source.texts.column_names:
            first[f"input_{name}" if name in scores else shown_name(name)] = source.texts[name].cast(pa.string())
    return pa.table(first | scores)


def by_pair(correlations: list[Figures]) -> dict[tuple[str, str], Figures]:
    """One half's correlations, to be looked up by two indicators in either order."""
    return {pair: each for each in correlations for pair in ((each["a"], each["b"]), (each["b"], each["a"]))}
