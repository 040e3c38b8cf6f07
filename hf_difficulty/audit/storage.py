"""The part of an audit folder that `Audit.open` reads: `summary.json`, `scores/` and `details/`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .._files import file_stems, write_atomically
from .._wording import first_line
from ..errors import DifficultyError
from ..recording import collect
from .columns import COLUMNS

FORMAT_VERSION = 2
SUMMARY_NAME = "summary.json"
_TABLES = ("scores", "details")
_REPLACING = ".replacing.json"
REVIEW_NAMES = ("review.csv", "review.xlsx")
AUDIT_NAMES = (SUMMARY_NAME, "README.md", "report.html", *REVIEW_NAMES, *_TABLES)
STORED_FILE = re.compile(r"summary\.json|(scores|details)/\w+\.parquet")
_OWN_COLUMNS = b"hf_difficulty.columns"
_ROWS_IN_A_GROUP = 100_000

Parts = tuple[dict[str, Any], dict[str, pa.Table], dict[str, pa.Table]]


def with_early_exit(scores: pa.Table) -> pa.Table:
    """Readers can count on this column, so it is there, empty, even where no layers were recorded."""
    if "early_exit" in scores.column_names:
        return scores
    later = list(COLUMNS)[list(COLUMNS).index("early_exit") :]
    place = sum(name not in later for name in scores.column_names)
    return scores.add_column(place, "early_exit", pa.nulls(len(scores), pa.float32()))


def check_destination(folder: Path) -> None:
    """Refuse a folder in which an audit would replace files that no audit wrote."""
    if folder.exists() and not folder.is_dir():
        raise DifficultyError(f"{folder} is a file; give a folder to write the audit to.")
    _finish_replacing(folder)
    taken = [name for name in AUDIT_NAMES if (folder / name).exists()]
    if taken and not _audited_splits(folder):
        raise DifficultyError(f"{folder} holds a {taken[0]} that is not from an audit; choose another folder.")


def _audited_splits(folder: Path) -> list[str]:
    """The splits of the audit in a folder; none if it holds no audit."""
    try:
        summary = json.loads((folder / SUMMARY_NAME).read_bytes())
        return list(summary["splits"]) if {"format_version", "verdicts"} <= summary.keys() else []
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return []


def holds_audit(folder: Path) -> bool:
    return bool(_audited_splits(folder))


def write_audit(folder: Path, parts: Parts) -> None:
    """Write everything under another name first, so that a full disk leaves an earlier audit whole.

    A list of the drafts is then what makes them the audit: after a kill among the renames, readers follow it.
    """
    summary, *tables = parts
    folder.mkdir(parents=True, exist_ok=True)
    _finish_replacing(folder)
    earlier = {f"{kind}/{stem}.parquet" for kind in _TABLES for stem in file_stems(_audited_splits(folder)).values()}
    names = [SUMMARY_NAME]
    try:
        write_summary(_draft(folder, SUMMARY_NAME), summary)
        for kind, by_split in zip(_TABLES, tables, strict=True):
            schema = pa.unify_schemas([table.schema for table in by_split.values()], promote_options="permissive")
            if kind == "scores":
                schema = with_early_exit(schema.empty_table()).schema
            for split, stem in file_stems(by_split).items():
                names.append(f"{kind}/{stem}.parquet")
                _write_table(by_split[split], _draft(folder, names[-1]), schema)
        write_atomically(folder / _REPLACING, json.dumps({"new": names, "stale": sorted(earlier - set(names))}))
    except BaseException:
        for name in names:
            _draft(folder, name).unlink(missing_ok=True)
        raise
    _finish_replacing(folder)


def _draft(folder: Path, name: str) -> Path:
    return folder / f".{name.replace('/', '-')}"


def _finish_replacing(folder: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        pending = json.loads((folder / _REPLACING).read_bytes())
        for name in filter(STORED_FILE.fullmatch, pending["new"]):
            (folder / name).parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):
                _draft(folder, name).replace(folder / name)
        for name in filter(STORED_FILE.fullmatch, pending["stale"]):
            (folder / name).unlink(missing_ok=True)
        (folder / _REPLACING).unlink()


def _current(folder: Path, name: str) -> Path:
    return _draft(folder, name) if (folder / _REPLACING).exists() and _draft(folder, name).exists() else folder / name


def write_summary(path: Path, summary: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_audit(folder: Path) -> Parts:
    if not _current(folder, SUMMARY_NAME).is_file():
        raise DifficultyError(f"{folder} is not an audit: it has no {SUMMARY_NAME}. `hf-difficulty audit` writes one.")
    try:
        summary = json.loads(_current(folder, SUMMARY_NAME).read_bytes())
        if summary["format_version"] <= FORMAT_VERSION:
            stems = file_stems(summary["splits"])
            scores, details = (
                {
                    split: _read_table(_current(folder, f"{kind}/{stem}.parquet"), summary["splits"][split]["rows"])
                    for split, stem in stems.items()
                }
                for kind in _TABLES
            )
            return summary, scores, details
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"{SUMMARY_NAME} lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise DifficultyError(
            f"The audit in {folder} is damaged ({cause}); make it again with `hf-difficulty report`."
        ) from error
    raise DifficultyError(
        f"The audit in {folder} has format {summary['format_version']}, newer than the format {FORMAT_VERSION} that "
        "this version reads; upgrade hf_difficulty."
    )


def _write_table(table: pa.Table, path: Path, schema: pa.Schema) -> None:
    """`load_dataset` wants the same columns in every split, so those that this one lacks are written empty."""
    schema = schema.with_metadata({_OWN_COLUMNS: json.dumps(table.column_names)})
    with pq.ParquetWriter(path, schema) as writer:
        for start in range(0, len(table), _ROWS_IN_A_GROUP):
            rows = table[start : start + _ROWS_IN_A_GROUP]
            columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
            writer.write_table(pa.table(columns, schema.names).cast(schema))


def _read_table(path: Path, n_rows: int) -> pa.Table:
    with pq.ParquetFile(path) as file:
        if file.metadata.num_rows != n_rows:
            raise ValueError(f"{path.name} has {file.metadata.num_rows} rows, not {n_rows}")
        own = (file.metadata.metadata or {}).get(_OWN_COLUMNS)
        return collect(file.iter_batches(columns=own and json.loads(own))).replace_schema_metadata()
