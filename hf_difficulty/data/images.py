"""Folders of images, and columns of image paths."""

from pathlib import Path

import pyarrow as pa

from ..errors import DifficultyError
from ._arrow import as_text, is_scalar, strings, whole
from ._wording import counted
from .source import Source, is_image

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".pgm", ".tif", ".tiff", ".webp")


def has_images(folder: Path) -> bool:
    return any(path.suffix.lower() in IMAGE_SUFFIXES for path in folder.rglob("*"))


def read_image_folder(folder: Path) -> Source:
    """One row for each image, in the order of the paths. Its subfolder is its label; loose images have none."""
    paths = [path.relative_to(folder) for top in folder.iterdir() for path in (top, *top.rglob("*")) if path.is_file()]
    visible = [path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    files = sorted(path.as_posix() for path in visible if path.suffix.lower() in IMAGE_SUFFIXES)
    labels = [file.partition("/")[0] if "/" in file else "" for file in files]
    name, skipped = folder.resolve().name, len(visible) - len(files)
    if not any(labels):
        raise DifficultyError(f"{name} has no subfolders of images; make one for each class, or add a metadata.csv.")
    notes = (f"Skipped {counted(skipped, 'file')} in {name} whose suffix is not an image's.",) if skipped else ()
    table = pa.Table.from_arrays([strings(files), strings(labels)], ["image", "label"])
    return Source(name, table, folder, layout="images", notes=notes)


def image_column(source: Source, name: str) -> pa.Array:
    """The column as a struct of `bytes` and `path`. Relative paths start from the source's folder."""
    column = source.columns[name]
    if is_image(column):
        images = whole(column)
        content, paths = (images.flatten()[images.type.get_field_index(part)] for part in ("bytes", "path"))
    elif is_scalar(column):
        content, paths = pa.nulls(len(column), pa.binary()), column
    else:
        raise DifficultyError(f"Column {name!r} of {source.name} holds neither images nor paths; check --image.")
    base = Path() if source.path is None else source.path if source.path.is_dir() else source.path.parent
    located = []
    for row, (path, is_stored) in enumerate(
        zip(as_text(paths).to_pylist(), content.is_valid().to_pylist(), strict=True)
    ):
        file = (base / path.strip()).absolute()
        if not is_stored and not file.is_file():
            raise DifficultyError(
                f"The image {path!r} in row {row} of {source.name} is missing; mend or remove the row."
            )
        located.append(path or None if is_stored else str(file))
    return pa.StructArray.from_arrays([content, strings(located).cast(pa.string())], ["bytes", "path"])
