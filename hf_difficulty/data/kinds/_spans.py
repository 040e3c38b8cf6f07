"""Entities as ranges of characters, in the shapes that doccano, Prodigy and Label Studio export."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import regex

from ..._wording import UNSPACED
from ...errors import DifficultyError
from ..schemes import Entity

_WORD = regex.compile(rf"[\w--[{UNSPACED}]]+(?:['\u2019][\w--[{UNSPACED}]]+)*|(?!\s)\X", regex.V1)
_RANGES = (("start", "end"), ("start_offset", "end_offset"))
_TYPES = ("label", "labels", "type", "entity")

Bounds = list[tuple[int, int]]


@dataclass(frozen=True)
class Span:
    """`item` is the entry of the source's list that it came from."""

    start: int
    end: int
    kind: str
    item: Any


def holds_spans(items: Sequence[Any]) -> bool:
    return any(_span(each) for item in items for each in ([item] if _results(item) is None else _results(item) or ()))


def spans_of(items: list[Any] | None) -> list[Span] | None:
    """None for a row that nobody annotated."""
    if items and _results(items[0]) is not None:
        items = None if (chosen := _chosen(items)) is None else _results(items[chosen])
    return None if items is None else [span for span in map(_span, items) if span]


def is_by_annotation(items: Sequence[Any]) -> bool:
    return bool(items) and _results(items[0]) is not None


def word_bounds(text: str, spans: Sequence[Span], given: Bounds | None, where: str) -> Bounds:
    """Words are also cut wherever a span begins or ends."""
    if outside := [span for span in spans if not 0 <= span.start < span.end <= len(text)]:
        raise DifficultyError(
            f"{where} has a span from {outside[0].start} to {outside[0].end} in a text of {len(text)} characters; "
            "mend it, or check --text."
        )
    cuts = sorted({edge for span in spans for edge in (span.start, span.end)})
    bounds: Bounds = []
    for start, end in given or (found.span() for found in _WORD.finditer(text)):
        bounds += pairwise([start, *cuts[bisect_left(cuts, start + 1) : bisect_left(cuts, end)], end])
    return bounds


def as_entities(spans: Sequence[Span], bounds: Bounds) -> dict[Entity, Span]:
    """A word has one tag, so of spans that overlap, the longest is kept."""
    starts, is_taken, found = [start for start, _ in bounds], [False] * len(bounds), {}
    for span in sorted(spans, key=lambda span: span.start - span.end):
        first, last = bisect_left(starts, span.start), bisect_left(starts, span.end)
        if first < last and not any(is_taken[first:last]):
            is_taken[first:last] = [True] * (last - first)
            found[first, last, span.kind] = span
    return found


def with_entities(
    items: list[Any] | None, entities: Sequence[Entity], text: str, bounds: Bounds, pattern: Any, tokens: Bounds | None
) -> list[Any]:
    """A row's list with these entities. Entries that stay, and those that were never read, are kept as they are.

    Args:
        pattern: An entry of the column, whose shape new ones take.
    """
    if _results(pattern) is not None:
        items = list(items or ())
        if (chosen := _chosen(items)) is None:
            items, chosen = [*items, {"result": []}], len(items)
        inner = next(each for each in _results(pattern) or () if _span(each))
        results = with_entities(_results(items[chosen]), entities, text, bounds, inner, tokens)
        return [{**each, "result": results} if at == chosen else each for at, each in enumerate(items)]
    old = as_entities(spans_of(items) or [], bounds)
    gone = [span.item for entity, span in old.items() if entity not in entities]
    gone_ids = {each["id"] for each in gone if isinstance(each, dict) and each.get("id") is not None}
    kept = [each for each in items or () if each not in gone and not gone_ids & set(_ends_of_relation(each))]
    new = [
        _like(pattern, bounds[first][0], bounds[last - 1][1], kind, text, tokens)
        for first, last, kind in entities
        if (first, last, kind) not in old
    ]
    return sorted([*kept, *new], key=lambda each: span.start if (span := _span(each)) else len(text))


def _ends_of_relation(item: Any) -> Iterator[Any]:
    return (item.get(name) for name in ("from_id", "to_id") if isinstance(item, dict))


def _results(item: Any) -> list[Any] | None:
    return list(item["result"] or ()) if isinstance(item, dict) and "result" in item else None


def is_done(annotation: dict[str, Any]) -> bool:
    return not (annotation.get("was_cancelled") or annotation.get("skipped"))


def is_truth(annotation: dict[str, Any]) -> bool:
    return bool(annotation.get("ground_truth"))


def _chosen(annotations: list[Any]) -> int | None:
    """The ground truth, or else the last that was done."""
    done = [at for at, each in enumerate(annotations) if is_done(each)]
    return max(done, key=lambda at: (is_truth(annotations[at]), at), default=None)


def _span(item: Any) -> Span | None:
    start, end, kind = item if isinstance(item, list) and len(item) == 3 else (None, None, None)
    if isinstance(item, dict):
        fields = item["value"] if isinstance(item.get("value"), dict) else item
        start, end = next(((fields[a], fields.get(b)) for a, b in _RANGES if fields.get(a) is not None), (None, None))
        kind = next((fields[name] for name in _TYPES if fields.get(name) not in (None, [])), None)
        kind = kind[0] if isinstance(kind, list) else kind
    if isinstance(start, int) and isinstance(end, int) and kind is not None:
        return Span(start, end, str(kind), item) if isinstance(item, dict) or isinstance(kind, str) else None
    return None


def _like(pattern: Any, start: int, end: int, kind: str, text: str, tokens: Bounds | None) -> Any:
    if isinstance(pattern, list):
        return [start, end, kind]
    known: dict[str, Any] = {"start": start, "end": end, "start_offset": start, "end_offset": end}
    known |= {name: [kind] if isinstance(pattern.get(name), list) else kind for name in _TYPES}
    known["text"] = text[start:end]
    digest = hashlib.blake2b(f"{start} {end} {kind} {text}".encode(), digest_size=5).hexdigest()
    known["id"] = digest if isinstance(pattern.get("id"), str) else int(digest, 16) % 2**31
    if isinstance(pattern.get("value"), dict):  # In Label Studio, `type` is the kind of control.
        known = {name: pattern.get(name) for name in ("from_name", "to_name", "type")} | {"id": digest}
        known["value"] = _like(pattern["value"], start, end, kind, text, tokens)
    elif tokens:
        known["token_start"] = bisect_left([each[1] for each in tokens], start + 1)
        known["token_end"] = bisect_left([each[0] for each in tokens], end) - 1
    return {name: known[name] for name, value in pattern.items() if name in known and value is not None}
