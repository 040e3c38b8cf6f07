"""The pictures of a study of pruning: one for each held-out split."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..._outcomes import BETTER, UNCLEAR, WORSE
from ...report import BLUE, GREY, RED, finish, literal, point_in_interval, save_picture
from ...tasks import COLOURS
from ..repeats import split_title

_OUTCOME_COLOURS = {BETTER: COLOURS["easy"], WORSE: RED, UNCLEAR: GREY}
_APART = 0.16  # of a subset and its control, in rows of the picture


def save_pictures(figures: Mapping[str, Any], folder: Path) -> None:
    for stale in folder.glob("accuracy_ood*.png"):
        stale.unlink()
    size = (8.6, 1.9 + 0.5 * len(figures["subsets"]))
    for split in figures["splits"]:
        save_picture(folder / f"accuracy_{split}.png", partial(_panels, figures, split), size)


def _panels(figures: Mapping[str, Any], split: str, ax: Axes) -> None:
    figure = ax.figure
    ax.remove()
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    _accuracies(figures, split, left)
    _gains([subset["splits"][split]["against_random"] for subset in figures["subsets"].values()], right)
    names = [f"{literal(name)}\n{subset['rows']:,} rows" for name, subset in figures["subsets"].items()]
    left.set_yticks(range(len(names)), names)
    left.set_ylim(len(names) - 0.5, -0.5)
    keys = [
        Line2D([], [], color=BLUE, marker="o", label="chosen rows"),
        Line2D([], [], color=GREY, marker="s", label="as many random rows"),
        Line2D([], [], color="black", linestyle="--", label="all rows"),
        Line2D([], [], color="black", marker="|", linestyle="", label="one seed"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize="small")


def _accuracies(figures: Mapping[str, Any], split: str, ax: Axes) -> None:
    everything = figures["all"]["splits"][split]
    ax.axvspan(*everything["interval"], color=GREY, alpha=0.12, linewidth=0)
    ax.axvline(everything["accuracy"], color="black", linestyle="--", linewidth=1)
    for place, subset in enumerate(figures["subsets"].values()):
        control = figures["random"][subset["control"]]
        for trial, y, colour, marker in ((subset, place - _APART, BLUE, "o"), (control, place + _APART, GREY, "s")):
            result = trial["splits"][split]
            point_in_interval(ax, result["accuracy"], result["interval"], y, colour, marker)
            ax.plot(result["by_seed"], [y] * len(result["by_seed"]), "|", color="black", markersize=7)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    title = split_title(figures, split, 32)
    finish(ax, "Accuracy (95% interval)", "", title).grid(False, axis="y")


def _gains(gains: Sequence[Mapping[str, Any]], ax: Axes) -> None:
    ax.axvline(0, color="black", linewidth=0.8)
    for place, gain in enumerate(gains):
        colour = _OUTCOME_COLOURS[gain["outcome"]]
        point_in_interval(ax, 100 * gain["difference"], [100 * end for end in gain["interval"]], place, colour, "o")
        beside = ax.get_yaxis_transform()
        ax.text(1.02, place, gain["outcome"], transform=beside, va="center", fontsize="small", color=colour)
    finish(ax, "Points of accuracy (95% interval)", "", "Gain over random rows").grid(False, axis="y")
    ax.tick_params(left=False)
