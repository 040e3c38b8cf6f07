"""An audit's pictures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..audit import ACROSS_THE_MAP, COLUMNS, AuditTables
from ..errors import DifficultyError
from ..tasks import COLOURS, NO_VERDICT, verdict_counts
from .drawing import BLUE, GREY, ORANGE, RED, finish, literal, new_axes

__all__ = ["accuracy_by_layer", "accuracy_by_reliability", "data_map", "pvi_distribution", "reliability_diagram"]

_POINTS_DRAWN = 30_000
_MARKERS = {"mislabelled": "X", "contested": "D", "ambiguous": "^", "hard": "s"}


def data_map(audit: AuditTables, split: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Confidence against variability, coloured by verdict, with a histogram of each. By default the first split.

    A scan has no variability, so another score takes that place.
    """
    split = audit.splits[0] if split is None else split
    scores = audit._table(split)
    tops = ((name, pc.max(scores[name]).as_py() or 0) for name in ACROSS_THE_MAP if name in scores.column_names)
    across, top = next(((name, top) for name, top in tops if top > 0), ("confidence", 1))
    title, widest = ("Variability over epochs", 0.5) if across == "variability" else (COLUMNS[across].title, top)
    table = scores.select([across, "confidence", "verdict"])
    ax = new_axes(ax, (7.2, 5.6))
    drawn = table
    if len(table) > _POINTS_DRAWN:
        drawn = table.filter(np.random.default_rng(0).random(len(table), np.float32) < _POINTS_DRAWN / len(table))
    size = float(np.clip(40_000 / len(drawn), 5, 24))
    counts = verdict_counts(audit.summary["splits"][split])

    handles = []
    for depth, verdict in enumerate(name for name, count in counts.items() if count):
        rows = drawn.filter(pc.equal(drawn["verdict"].fill_null(NO_VERDICT), verdict))
        style: dict[str, Any] = {"color": COLOURS[verdict], "marker": _MARKERS.get(verdict, "o")}
        stands_out = verdict == "mislabelled"
        points = _values(rows, across), _values(rows, "confidence")
        ax.scatter(
            *points, s=size * (1 + stands_out), alpha=0.9 if stands_out else 0.55, lw=0, zorder=10 - depth, **style
        )
        handles.append(Line2D([], [], ls="", label=f"{verdict} ({counts[verdict]:,})", **style))
    low = min(0, pc.min(table[across]).as_py() or 0)
    ax.set(xlim=(low - 0.02 * (widest - low), widest + 0.02 * (widest - low)), ylim=(-0.02, 1.02))
    below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.11), "ncols": 3}
    ax.legend(handles=handles, frameon=False, fontsize="small", handletextpad=0.1, **below)
    finish(ax, title, "Confidence in the given label")

    top, right = ax.inset_axes((0, 1.02, 1, 0.13), sharex=ax), ax.inset_axes((1.02, 0, 0.11, 1), sharey=ax)
    bars: dict[str, Any] = {"fill": True, "color": "#b9c0c7"}
    top.stairs(*np.histogram(_values(table, across), 50, (low, widest)), **bars)
    right.stairs(*np.histogram(_values(table, "confidence"), 50, (0, 1)), orientation="horizontal", **bars)
    top.axis("off")
    right.axis("off")
    top.set_title(literal(f"Data map of {split}"), loc="left", fontweight="bold")
    return ax


def reliability_diagram(audit: AuditTables, split: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Accuracy against confidence, with two standard errors. By default the first held-out split."""
    split = _held_out(audit, split)
    calibration = audit.summary["splits"][split].get("calibration")
    if calibration is None:
        raise DifficultyError(
            f"Calibration needs held-out rows with labels, which {split!r} lacks; record such a split."
        )
    ax = new_axes(ax)
    count, confidence, accuracy = (
        np.array(calibration[f"bin_{name}"], float) for name in ("count", "confidence", "accuracy")
    )
    edges, filled = np.array(calibration["bin_edges"]), count > 0
    ax.bar(edges[:-1], count / count.sum(), np.diff(edges) * 0.94, align="edge", color="#dfe3e7", label="share of rows")
    ax.plot([0, 1], [0, 1], color=GREY, ls="--", lw=1, label="perfect calibration")
    padded = (accuracy * count + 2) / (count + 4)  # so that a bin without errors still shows its doubt
    error = 2 * np.sqrt(padded * (1 - padded) / (count + 4))
    ax.errorbar(
        confidence[filled],
        accuracy[filled],
        error[filled],
        color=BLUE,
        marker="o",
        ms=4,
        elinewidth=0.6,
        label="accuracy",
    )
    ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    title = f"Calibration on {split}: ECE {calibration['ece']:.3f} (floor {calibration['noise_floor']:.3f})"
    return finish(ax, "Confidence in the predicted class", "Accuracy", title)


def pvi_distribution(audit: AuditTables, split: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Pointwise usable information of right and wrong predictions. By default the first held-out split."""
    split = _held_out(audit, split)
    table = audit._table(split)
    pvi = _values(table, "pvi")
    is_known = ~np.isnan(pvi)
    if not is_known.any():
        raise DifficultyError(f"No row of {split!r} has a label, so there is no PVI to draw; choose another split.")
    is_right = ~audit._is_missed(split)[is_known]
    pvi = pvi[is_known]
    ax = new_axes(ax)
    edges = np.histogram_bin_edges(pvi, 50, (pvi.min() - 0.01, pvi.max() + 0.01))
    for rows, colour, name in ((is_right, BLUE, "predicted rightly"), (~is_right, RED, "predicted wrongly")):
        ax.stairs(np.histogram(pvi[rows], edges)[0], edges, fill=True, color=colour, alpha=0.7, label=name)
    ax.axvline(pvi.mean(), color="black", lw=1, ls="--", label=f"mean: {pvi.mean():.2f} bits")
    ax.set_yscale("log")
    ax.set_ylim(bottom=0.7)
    ax.yaxis.set_major_formatter("{x:,.0f}")
    ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    in_sample = "" if audit.summary["splits"][split]["held_out"] else " (in sample)"
    return finish(ax, "PVI in bits (higher is easier)", "Rows", f"Usable information in {split}{in_sample}")


def accuracy_by_layer(audit: AuditTables, *, ax: Axes | None = None) -> Axes:
    """The accuracy of each layer's output, read through the model's own head, for every split."""
    splits = {
        name: each["accuracy_by_layer"] for name, each in audit.summary["splits"].items() if "accuracy_by_layer" in each
    }
    if not splits:
        raise DifficultyError('No layers were recorded; train with DifficultyConfig(layers="final").')
    ax = new_axes(ax)
    ax.set_prop_cycle(color=[ORANGE, BLUE, COLOURS["easy"], COLOURS["contested"]], marker=list("os^D"))
    lines = [ax.plot(range(1, len(accuracy) + 1), np.array(accuracy, float), ms=5)[0] for accuracy in splits.values()]
    ax.set_ylim(0, 1.02)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(lines, map(literal, splits), loc="lower right", frameon=False, fontsize="small")
    return finish(ax, "Layer", "Accuracy", "Accuracy by layer")


def accuracy_by_reliability(audit: AuditTables, split: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Uncertainty-adjusted accuracy and its spread, by the weight of a vote. By default the first held-out split."""
    split = _held_out(audit, split)
    votes = audit.summary["splits"][split].get("votes", {})
    if "by_reliability" not in votes:
        raise DifficultyError(f"This needs held-out rows with votes, which {split!r} lacks; audit with --votes.")
    ax = new_axes(ax)
    weight, accuracy, std = np.array([list(each.values()) for each in votes["by_reliability"]], float).T
    ax.fill_between(
        weight, accuracy - std, accuracy + std, color=BLUE, alpha=0.15, lw=0, label="one standard deviation"
    )
    ax.plot(weight, accuracy, color=BLUE, marker="o", ms=4, label="allowing for uncertain majorities")
    ax.axhline(votes["majority_accuracy"], color=GREY, ls="--", lw=1, label="against the majority")
    ax.set_xscale("log")
    ax.set_xticks(weight, [f"{each:g}" for each in weight])
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right", frameon=False, fontsize="small")
    return finish(
        ax, "Reliability: the weight of one vote", "Accuracy", f"Accuracy on {split} against uncertain labels"
    )


def _held_out(audit: AuditTables, split: str | None) -> str:
    split = (audit.summary["held_out_split"] or audit.splits[0]) if split is None else split
    audit._table(split)  # names the splits, if this is none of them
    return split


def _values(table: pa.Table, name: str) -> np.ndarray:
    return np.asarray(table[name], np.float32)
