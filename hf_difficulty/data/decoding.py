"""From a file on disk to UTF-8: compression, byte-order marks and encodings."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..errors import DifficultyError
from . import limits
from ._wording import first_line

_COMPRESSORS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_MAGIC = {".gz": rb"\x1f\x8b", ".bz2": rb"BZh\d1AY&SY", ".xz": rb"\xfd7zXZ"}
_MARKS = {  # UTF-32 comes first, because its little-endian mark begins with UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


@dataclass(frozen=True)
class Text:
    """A file's content in UTF-8 without a byte-order mark, and the encoding that it came in."""

    data: bytes
    encoding: str
    notes: tuple[str, ...] = ()

    @property
    def newline(self) -> str:
        first = re.search(rb"\r\n?|\n", self.data)
        return first[0].decode() if first else "\n"

    def line_at(self, offset: int) -> int:
        return self.data.count(self.newline[-1].encode(), 0, offset) + 1


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `train.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSORS else path).suffix.lower()


def is_compressed(path: Path) -> bool:
    return _compressor_of(path) is not None


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is compressed."""
    what, fix = f"Bytes in {path.name}", "save it as Parquet, or take a part"
    packed = path.stat().st_size
    limits.check_limit(packed, limits.MAX_TEXT_BYTES, what, fix)
    compressor = _compressor_of(path)
    if compressor is None:
        return path.read_bytes()
    blocks, size = [], 0
    try:
        with path.open("rb") as raw, compressor.open(raw) as file:
            while block := file.read(2**24):
                size += len(block)
                limits.check_limit(size, limits.MAX_TEXT_BYTES, what, fix)
                limits.check_packing(size, raw.tell(), path.name)
                if size > limits.ANY_PACKING_BYTES:  # By now the whole can be foreseen, to well within a half.
                    limits.check_limit(
                        size * packed // raw.tell() // 2, limits.MAX_TEXT_BYTES, f"{what}, at least", fix
                    )
                blocks.append(block)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DifficultyError(f"{path.name} cannot be unpacked ({first_line(error)}); copy it again.") from error
    return b"".join(blocks)


def open_for_writing(path: Path) -> IO[bytes]:
    """Open a new file, compressed if its name says so."""
    compressor = _COMPRESSORS.get(path.suffix.lower())
    file: IO[bytes] = compressor.open(path, "wb") if compressor else path.open("wb")
    return file


def decode(data: bytes, name: str, encoding: str | None) -> Text:
    marked = next((marked for mark, marked in _MARKS.items() if data.startswith(mark)), None)
    if chosen := marked or encoding or _unmarked_utf16(data):
        return Text(_transcode(data, chosen, name), chosen)
    if len(re.findall(rb"[\0-\x08\x0e-\x1a]", data[:4096])) > 2 + len(data[:4096]) / 50:
        raise DifficultyError(f"{name} is not a text file; save it as CSV, TSV, JSON, JSON Lines, Parquet or .xlsx.")
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        # Windows-1252 text is almost never valid UTF-8 by chance, so much valid UTF-8 means damage instead.
        lenient = data.decode(errors="replace")
        invalid = lenient.count("\ufffd")
        if len(lenient) - len(lenient.encode("ascii", "ignore")) >= 2 * invalid:
            line = data.count(b"\n", 0, error.start) + 1
            raise DifficultyError(
                f"{name} is UTF-8, but line {line:,} is not; mend that line or give --encoding."
            ) from None
        note = f"{name} is not UTF-8 and was read as Windows-1252; --encoding sets another."
        return Text(_transcode(data, "cp1252", name), "cp1252", (note,))
    return Text(data, "utf-8")


def _compressor_of(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(10)
    return next((_COMPRESSORS[suffix] for suffix, magic in _MAGIC.items() if re.match(magic, start)), None)


def _unmarked_utf16(data: bytes) -> str | None:
    even, odd = data[:2048:2], data[1:2048:2]
    if 2 * odd.count(0) > len(odd) and not even.count(0):
        return "utf-16-le"
    return "utf-16-be" if 2 * even.count(0) > len(even) and not odd.count(0) else None


def _transcode(data: bytes, encoding: str, name: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise DifficultyError(f"--encoding {encoding!r} is unknown; try one such as utf-8 or cp1251.") from None
    except UnicodeError as error:
        raise DifficultyError(f"{name} is not in {encoding} ({first_line(error)}); give its --encoding.") from None
