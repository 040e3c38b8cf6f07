"""All rows of an audit under one numbering, and what each is known by in another audit of the same data."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..audit import AuditTables
from ..errors import DifficultyError
from .audited import splits_by_source

_ROWS_IN_AN_IDENTITY = 100_000


def digest_of(inputs: Iterable[str | bytes | None]) -> str:
    """Blind to white space, which spreadsheets and editors change."""
    parts = (each if isinstance(each, bytes) else " ".join((each or "").split()).encode() for each in inputs)
    return hashlib.blake2b(b"\0".join(parts), digest_size=10).hexdigest()


class AuditRows:
    """A row's *place* counts through the splits end to end. Its *source* is 0, or 1 in the evaluation data."""

    def __init__(self, audit: AuditTables) -> None:
        self.audit = audit
        self._starts = np.cumsum([0, *(len(audit._table(split)) for split in audit.splits)])
        source_of = {split: index for index, group in enumerate(splits_by_source(audit)) for split in group}
        self.split_indices = np.repeat(np.arange(len(audit.splits)), np.diff(self._starts))
        self.sources = np.array([source_of[split] for split in audit.splits])[self.split_indices]
        self.numbers = self.values("row").astype(np.int64)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def column(self, name: str, *, of_details: bool = False) -> pa.ChunkedArray:
        """Null where a split lacks the column. Labels are spelled."""
        tables = [(self.audit._details if of_details else self.audit._table)(split) for split in self.audit.splits]
        tables = [self.audit._spelled(table.select([name] * (name in table.column_names))) for table in tables]
        kind = next((table[name].type for table in tables if name in table.column_names), pa.null())
        parts = (
            table[name].cast(kind).chunks if name in table.column_names else [pa.nulls(len(table), kind)]
            for table in tables
        )
        return pa.chunked_array([chunk for part in parts for chunk in part], kind)

    def values(self, name: str) -> NDArray[np.float64]:
        return np.asarray(self.column(name).cast(pa.float64()))

    @cached_property
    def labels(self) -> list[str | None]:
        return list(self.column("label").to_pylist())

    @cached_property
    def ids(self) -> list[str | None]:
        return list(self.column("id").cast(pa.string()).to_pylist())

    @cached_property
    def digests(self) -> list[str]:
        """Of the inputs. Where an audit has none, a row is known only within its own training run."""
        thumbnails = self.column("thumbnail", of_details=True)
        inputs = [thumbnails] if not thumbnails.null_count else [self.column(name) for name in self.audit.text_columns]
        rows = zip(*(column.to_pylist() for column in inputs), strict=True) if inputs else [()] * len(self)
        nameless = (f"{self.identity} {place}" for place in range(len(self)))
        return [
            digest_of(row if any(each is not None for each in row) else [name])
            for row, name in zip(rows, nameless, strict=True)
        ]

    @cached_property
    def identity(self) -> str:
        """It tells apart audits of other data, or with another ranking."""
        known = self.audit._sources
        fingerprints = [each.get("fingerprint") for each in known.values()]
        kinds = {"row": pa.int64(), "label_error": pa.float64(), "aum": pa.float64()}
        firsts = (self.column(name)[:_ROWS_IN_AN_IDENTITY].cast(kind) for name, kind in kinds.items())
        return digest_of([*fingerprints, *(np.asarray(each).tobytes() for each in firsts)])

    @cached_property
    def _by_name(self) -> dict[tuple[int, str, str], list[int]]:
        found = defaultdict(list)
        sources = self.sources.tolist()
        for place in np.argsort(self.numbers, kind="stable").tolist():
            found[sources[place], "inputs", self.digests[place]].append(place)
            if self.ids[place] is not None:
                found[sources[place], "id", str(self.ids[place])].append(place)
        return found

    @cached_property
    def _has_ids(self) -> set[int]:
        return {source for source, id_ in zip(self.sources.tolist(), self.ids, strict=True) if id_ is not None}

    def known_as(self, source: int, id_: str | None, digest: str) -> list[int]:
        """The rows with this id, where both sides have ids, or else with these inputs; in the source's order."""
        name = ("id", id_) if id_ is not None and source in self._has_ids else ("inputs", digest)
        return self._by_name.get((source, *name), [])

    def key_of(self, place: int) -> dict[str, Any]:
        """Where rows share their inputs, `twin` says which of those with its label it is, and sums up their labels."""
        source, id_, digest = int(self.sources[place]), self.ids[place], self.digests[place]
        key: dict[str, Any] = {"source": source, "id": id_, "inputs": digest, "was": self.labels[place]}
        if len(found := self.known_as(source, id_, digest)) > 1:
            twins = [each for each in found if self.labels[each] == self.labels[place]]
            key["twin"] = [twins.index(place), self.digest_of_labels(found)]
        return key

    def digest_of_labels(self, places: Iterable[int]) -> str:
        return digest_of(sorted(self.labels[place] or "" for place in places))

    def place_of(self, split: str, row: int) -> int:
        self.audit._table(split)
        start, stop = self._starts[self.audit.splits.index(split) :][:2]
        at = start + np.searchsorted(self.numbers[start:stop], row) if isinstance(row, int | np.integer) else stop
        if at == stop or self.numbers[at] != row:
            raise DifficultyError(f"The split {split!r} has no row {row!r}; give a number from its column `row`.")
        return int(at)

    def where(self, place: int) -> dict[str, Any]:
        return {"split": self.audit.splits[self.split_indices[place]], "row": int(self.numbers[place])}

    def describe(self, place: int, names: Iterable[str], *, spelled: bool = False) -> dict[str, Any]:
        """A row's split, its number and those of the named scores that it has."""
        where = self.where(place)
        table, at = self.audit._table(where["split"]), int(place - self._starts[self.split_indices[place]])
        table = table.select([name for name in dict.fromkeys(names) if name in table.column_names])[at : at + 1]
        return where | next(iter((self.audit._spelled(table) if spelled else table).to_pylist()), {})

    def by_split(self, values: Any) -> dict[str, Any]:
        return {
            split: values[start:stop]
            for split, start, stop in zip(self.audit.splits, self._starts, self._starts[1:], strict=False)
        }
