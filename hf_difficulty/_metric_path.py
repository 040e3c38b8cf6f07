"""Where the `evaluate` modules are."""

from importlib.resources import files
from pathlib import Path

from .errors import DifficultyError


def metric_folders() -> dict[str, Path]:
    """The folder of each module, by name."""
    # A checkout keeps them beside the package, and may shadow an installed copy that has them inside.
    package = Path(__file__).resolve().parent
    root = next(
        (place for place in (package / "metrics", package.parent / "metrics") if (place / "ece" / "ece.py").is_file()),
        None,
    ) or Path(str(files("hf_difficulty.metrics")))
    return {folder.name: folder for folder in sorted(root.iterdir()) if (folder / f"{folder.name}.py").is_file()}


def metric_path(name: str) -> str:
    """The path to give `evaluate.load` for one of this package's modules, such as `"ece"`, from any directory."""
    folders = metric_folders()
    if name not in folders:
        raise DifficultyError(f"There is no metric named {name!r}; choose from {', '.join(folders)}.")
    return str(folders[name])
