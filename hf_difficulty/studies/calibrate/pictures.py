"""The pictures of a comparison of calibration methods."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ...measures import RiskCoverage
from ...report import BLUE, GREY, ORANGE, finish, literal, point_in_interval, save_picture
from ...tasks import COLOURS
from ..repeats import split_title

_SCALINGS = {"unscaled": (ORANGE, "s", "as trained"), "scaled": (BLUE, "o", "with a temperature")}
_PANELS_IN_A_ROW = 3
_FEWEST_ROWS_IN_A_BIN = 5  # for each seed; the accuracy of fewer is noise
_APART = 0.16  # of a method's two results, in rows of the picture


def save_pictures(figures: Mapping[str, Any], curves: Mapping[str, RiskCoverage], folder: Path) -> None:
    for stale in folder.glob("reliability_ood*.png"):
        stale.unlink()
    n_methods = len(figures["methods"])
    size = (2.2 + 3.4 * len(curves), 1.6 + 0.42 * n_methods)
    save_picture(folder / "ece.png", partial(_errors, figures), size)
    shape = (math.ceil(n_methods / _PANELS_IN_A_ROW), min(n_methods, _PANELS_IN_A_ROW))
    for split in figures["splits"]:
        size = (1.2 + 2.7 * shape[1], 0.7 + 2.6 * shape[0])
        save_picture(folder / f"reliability_{split}.png", partial(_diagrams, figures, split, shape), size)
    save_picture(folder / "risk_coverage.png", partial(_risks, figures, curves))


def _panels(ax: Axes, shape: tuple[int, int], *keys: Line2D) -> list[Axes]:
    figure = ax.figure
    ax.remove()
    handles = [Line2D([], [], color=colour, marker=marker, label=name) for colour, marker, name in _SCALINGS.values()]
    figure.legend(handles=[*handles, *keys], loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return list(figure.subplots(*shape, sharey=True, squeeze=False).ravel())


def _errors(figures: Mapping[str, Any], whole: Axes) -> None:
    floor = Line2D([], [], color="black", marker="|", linestyle="", label="noise floor")
    panels = _panels(whole, (1, len(figures["splits"])), floor)
    for ax, split in zip(panels, figures["splits"], strict=True):
        for place, method in enumerate(figures["methods"].values()):
            for y, (scaling, (colour, marker, _)) in zip(
                (place - _APART, place + _APART), _SCALINGS.items(), strict=True
            ):
                result = method["splits"][split][scaling]
                point_in_interval(ax, result["ece"], result["intervals"]["ece"], y, colour, marker)
                ax.plot(result["noise_floor"], y, "|", color="black", markersize=7)
        ax.set_xlim(left=0)
        ax.locator_params(axis="x", nbins=6)
        finish(ax, "ECE (95% interval)", "", split_title(figures, split, 24)).grid(False, axis="y")
    panels[0].set_yticks(range(len(figures["methods"])), list(figures["methods"]))
    panels[0].set_ylim(len(figures["methods"]) - 0.5, -0.5)


def _diagrams(figures: Mapping[str, Any], split: str, shape: tuple[int, int], whole: Axes) -> None:
    panels = _panels(whole, shape, Line2D([], [], color=GREY, linestyle="--", label="perfect calibration"))
    for number, (name, method) in enumerate(figures["methods"].items()):
        ax = panels[number]
        ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
        for side, (scaling, (colour, marker, _)) in enumerate(_SCALINGS.items()):
            bins = {key: np.array(values, float) for key, values in method["splits"][split][scaling]["bins"].items()}
            width = 0.46 * np.diff(bins["edges"])
            shares = bins["count"] / bins["count"].sum()
            ax.bar(bins["edges"][:-1] + side * width, shares, width, align="edge", color=colour, alpha=0.25)
            shown = bins["count"] >= min(_FEWEST_ROWS_IN_A_BIN * len(figures["seeds"]), bins["count"].max())
            ax.plot(bins["confidence"][shown], bins["accuracy"][shown], color=colour, marker=marker, markersize=3.5)
        ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
        finish(ax, "Confidence", "" if number % shape[1] else "Accuracy; bars: share of rows", name.replace("+", "\n+"))
    for ax in panels[len(figures["methods"]) :]:
        ax.remove()


def _risks(figures: Mapping[str, Any], curves: Mapping[str, RiskCoverage], ax: Axes) -> None:
    model = figures["saved_model"]
    ax.set_prop_cycle(color=[BLUE, ORANGE, COLOURS["easy"], COLOURS["contested"]])
    for split, curve in curves.items():
        shown = curve.coverage >= 0.02  # the risk of the first few rows is noise
        (line,) = ax.plot(curve.coverage[shown], curve.risk[shown], label=literal(split_title(figures, split, 24)))
        if (point := model["at_threshold"][split])["coverage"]:
            ax.plot(point["coverage"], 1 - point["accuracy"], "o", color=line.get_color())
    ax.axhline(1 - model["target_accuracy"], color=GREY, linestyle="--", linewidth=1, label="wanted")
    ax.set_xlim(0, 1.01)
    ax.set_ylim(bottom=0)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, fontsize="small")
    finish(ax, "Rows answered, the most confident first", "Errors among them", "The saved model's risk and coverage")
