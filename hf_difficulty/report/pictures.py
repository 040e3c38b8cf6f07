"""The pictures of the dataset card."""

from functools import partial
from pathlib import Path

from ..audit import Audit


def save_pictures(audit: Audit, folder: Path) -> list[str]:
    """Draw each picture that the audit has the figures for, and return their names, without `.png`."""
    from . import plots
    from ._drawing import SIZE, save_picture

    splits = audit.summary["splits"].values()
    held_out = audit.summary["splits"].get(audit.summary["held_out_split"], {})
    wanted = {
        "data_map": True,
        "reliability_diagram": audit.summary["held_out_split"] is not None,
        "pvi_distribution": audit.summary["splits"][plots._held_out(audit, None)]["accuracy"] is not None,
        "accuracy_by_layer": any("accuracy_by_layer" in each for each in splits),
        "accuracy_by_reliability": "by_reliability" in held_out.get("votes", {}),
    }
    for name, is_wanted in wanted.items():
        path = folder / f"{name}.png"
        if is_wanted:
            draw = partial(getattr(plots, name), audit)
            save_picture(path, lambda ax, draw=draw: draw(ax=ax), (7.2, 5.6) if name == "data_map" else SIZE)  # type: ignore[misc]
        else:
            path.unlink(missing_ok=True)
    return [name for name, is_wanted in wanted.items() if is_wanted]
