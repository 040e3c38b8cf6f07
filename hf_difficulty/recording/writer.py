"""Writing a recording: add array files, list them in the manifest, then commit."""

import contextlib
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike, NDArray

from ..errors import DifficultyError
from .arrays import ArrayFile, row_chunks
from .manifest import ARRAY_NAME, MANIFEST_NAME, Manifest, StoredArray


class RecordingWriter:
    """Changes to one recording. Readers see none of them until `commit`, and then all of them."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.manifest = manifest
        self._committed = self._manifest_on_disk()

    def store(self, name: str, values: NDArray[Any], dtype: DTypeLike | None = None) -> StoredArray:
        """Write an array in chunks, so that a memory-mapped one is never copied whole."""
        file = ArrayFile(self.folder, name, values.shape[1:], values.dtype if dtype is None else dtype)
        for rows in row_chunks(values.shape):
            file.append(values[rows])
        return file.finish()

    def commit(self) -> None:
        if self._is_taken_over():
            raise DifficultyError(f"Another run is writing to {self.folder}; give each run its own folder.")
        self.manifest.save(self.folder)
        self._committed = self._manifest_on_disk()
        self.remove_unlisted()

    def remove_unlisted(self) -> None:
        """Delete the arrays that the manifest on disk does not name: superseded ones, and those of a failed write."""
        if self._is_taken_over():
            return
        listed = {array.file for array in Manifest.load(self.folder).arrays()} if self._committed else set()
        for path in self.folder.iterdir():
            if ARRAY_NAME.fullmatch(path.name) and path.name not in listed:
                with contextlib.suppress(PermissionError):  # Windows, while a reader has it mapped
                    path.unlink()

    def _is_taken_over(self) -> bool:
        return self._manifest_on_disk() != self._committed

    def _manifest_on_disk(self) -> bytes | None:
        path = self.folder / MANIFEST_NAME
        return path.read_bytes() if path.exists() else None
