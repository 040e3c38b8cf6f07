"""The look that every picture shares. Nothing here changes matplotlib's global settings."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tasks import COLOURS

BLUE, ORANGE, RED, GREY = COLOURS["hard"], COLOURS["ambiguous"], COLOURS["mislabelled"], "#6b7480"
SIZE = (5.6, 4.0)


def new_axes(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """The caller's axes, or those of a new pyplot figure, which a notebook shows."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def finish(ax: Axes, x: str, y: str, title: str = "") -> Axes:
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.set_title(literal(title), loc="left", fontweight="bold", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize="small")
    ax.grid(color="#eceff2")
    return ax


def literal(text: str) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")


def save_picture(path: Path, draw: Callable[[Axes], object], size: tuple[float, float] = SIZE) -> None:
    figure = Figure(figsize=size, layout="constrained")
    draw(figure.add_subplot())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(path, dpi=150, facecolor="white", metadata={"Software": None})


def save_wanted(
    folder: Path, pictures: Mapping[str, tuple[Callable[[Axes], object], Any, tuple[float, float]]]
) -> list[str]:
    """Each picture comes with whether it is wanted, and its size. Remove the others, and return the names drawn."""
    for name, (draw, is_wanted, size) in pictures.items():
        (folder / f"{name}.png").unlink(missing_ok=True)
        if is_wanted:
            save_picture(folder / f"{name}.png", draw, size)
    return [name for name, (_, is_wanted, _) in pictures.items() if is_wanted]


def point_in_interval(ax: Axes, value: float, interval: Sequence[float], y: float, colour: str, marker: str) -> None:
    ax.plot(interval, [y, y], color=colour, linewidth=1.5)
    ax.plot(value, y, marker, color=colour, markersize=5)
