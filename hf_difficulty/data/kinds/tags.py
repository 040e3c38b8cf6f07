"""A tag for each word: as lists of words and of tags, or as a text with spans of characters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ..._wording import counted, listed
from ...errors import DifficultyError
from .. import names
from ..arrow import as_text, is_scalar, lists_of, strings
from ..columns import Roles
from ..labelled import IGNORE_INDEX, TOKENS
from ..limits import MAX_TAGS, check_limit
from ..list_cells import first_items, list_cell, list_cells, names_in_lists
from ..schemes import OUTSIDE, PREFIXED, TAG_COLUMNS, WORD_COLUMNS, Scheme
from ..source import Source
from . import _spans
from ._kind import Annotated, Cells, Kind, Request

_SPAN_COLUMNS = ("spans", "entities", "annotations", "label", "labels", "ner")


@dataclass
class _Rows:
    """Each row's text, its words' places in it, and its tags as the source spells them, or None."""

    roles: Roles
    texts: list[str] = field(default_factory=list)
    bounds: list[_spans.Bounds] = field(default_factory=list)
    tags: list[list[Any] | None] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Tags(Kind):
    rank, name = 10, TOKENS

    def claims(self, request: Request) -> bool:
        source, options = request.source, request.options
        label = request.label_column()
        is_named = label and (options.label or any(label in source.named(*tier) for tier in names.LABEL_TIERS[:3]))
        if options.votes or (is_named and label and first_items(source, label) is None):
            return False
        if _span_column(request):
            return True
        words, tags = _word_column(request), _tag_column(request)
        if not (words and tags):
            return False
        pairs = zip(*(list_cells(source, name, 200) or () for name in (words, tags)), strict=False)
        return bool(np.mean([len(a or ()) == len(b or ()) for a, b in pairs]) > 0.5)

    def read(self, request: Request) -> Annotated:
        rows = _read_spans(request) if _has_spans(request) else _read_lists(request)
        classes, indices = _encode(request, rows)
        lengths = np.array([*map(len, rows.bounds)])
        is_missing = np.array([not each for each in rows.tags])
        if (n_missing := int(is_missing.sum())) and rows.roles.label:
            rows.notes.append(f"Read {counted(n_missing, 'row')} of {request.source.name} as unlabelled.")
        labels = lists_of(pa.array(indices, pa.int32()), np.where(is_missing, 0, lengths), is_missing)
        inputs = pa.table({rows.roles.text[0]: strings(rows.texts)})
        table = pa.table({"label": labels, "bounds": bounds_column(rows.bounds)})
        return Annotated(rows.roles, inputs, table, classes, rows.notes)

    def cells(self, request: Request, labels: Mapping[int, Any]) -> Cells:
        source, has_spans = request.source, _has_spans(request)
        rows = _read_spans(request) if has_spans else _read_lists(request)
        column, classes = rows.roles.label or "", _encode(request, rows)[0]
        old, new = list_cells(source, column) or [], {}
        pattern = next((item for each in old for item in each or () if _spans.holds_spans([item])), None)
        tokens, scheme = _given_tokens(source), Scheme.of(classes)
        for row, tags in labels.items():
            if has_spans:
                items = _spans.with_entities(
                    old[row], scheme.entities(tags), rows.texts[row], rows.bounds[row], pattern, tokens[row]
                )
            elif any(isinstance(each, int) for each in next(filter(None, old))):
                items = _numbers_of(tags, classes, names_in_lists(source, column), source)
            else:
                items = list(tags)
            new[row] = list_cell(source, column, items)
        return {column: new}


def join_words(words: Sequence[Any] | None) -> tuple[str, _spans.Bounds]:
    """A text with a space between its words, and each word's place in it."""
    texts, bounds, start = ["" if word is None else str(word) for word in words or ()], [], 0
    for text in texts:
        bounds.append((start, start + len(text)))
        start += len(text) + 1
    return " ".join(texts), bounds


def bounds_column(bounds: Sequence[_spans.Bounds]) -> pa.Array:
    """For each row, its words' starts and ends in turn."""
    flat = np.fromiter((edge for each in bounds for word in each for edge in word), np.int32)
    return lists_of(pa.array(flat), 2 * np.array([*map(len, bounds)], int))


def _column(request: Request, given: str | None, keys: Sequence[str], fits: Any) -> str | None:
    source = request.source
    found = source.matches(given) if given else [x for key in keys for x in source.named(key)]
    return next((name for name in found if (items := first_items(source, name)) and fits(items)), None)


def _are_plain(items: list[Any]) -> bool:
    return not isinstance(items[0], list | dict)


def _word_column(request: Request) -> str | None:
    text = request.options.text
    return _column(request, text[0] if text else None, WORD_COLUMNS, _are_plain)


def _tag_column(request: Request) -> str | None:
    return _column(request, request.options.label, TAG_COLUMNS, _are_plain)


def _span_column(request: Request) -> str | None:
    return _column(request, request.options.label, _SPAN_COLUMNS, _spans.holds_spans)


def _has_spans(request: Request) -> bool:
    return bool(_span_column(request) or not _word_column(request))


def _read_lists(request: Request) -> _Rows:
    source, words, tags = request.source, _word_column(request) or "", _tag_column(request)
    rows = _Rows(Roles((words,), label=tags, id=request.id_column()))
    rows.notes += [] if tags else request.no_label("tags")
    if tags and not request.options.label:
        others = [x for key in TAG_COLUMNS for x in source.named(key) if x != tags and first_items(source, x)]
        rows.notes += [f"Took {tags!r} as the tags, not {listed(others)}; --label sets this."] if others else []
    rows.tags = (list_cells(source, tags) if tags else None) or [None] * len(source)
    for row, (own, its_tags) in enumerate(zip(list_cells(source, words) or (), rows.tags, strict=True)):
        if its_tags and len(its_tags) != len(own or ()):
            raise DifficultyError(
                f"Row {row} of {source.name} has {counted(len(own or ()), 'word')} and "
                f"{counted(len(its_tags), 'tag')}; give each word one tag."
            )
        text, bounds = join_words(own)
        rows.texts.append(text)
        rows.bounds.append(bounds)
    return rows


def _given_tokens(source: Source) -> list[_spans.Bounds | None]:
    """Prodigy's own words."""
    items = first_items(source, "tokens") if "tokens" in source.columns else None
    if not (items and isinstance(items[0], dict) and {"start", "end"} <= items[0].keys()):
        return [None] * len(source)
    return [each and [(word["start"], word["end"]) for word in each] for each in list_cells(source, "tokens") or ()]


def _read_spans(request: Request) -> _Rows:
    source, column = request.source, _span_column(request)
    notes = [] if column else request.no_label("tags or spans")
    roles = request.inputs_beside([column] if column else [])[0]
    if len(roles.text) != 1:
        raise DifficultyError(f"Spans belong to one text a row; name its column with {request.prefix}text.")
    rows = _Rows(Roles(roles.text, label=column, id=roles.id), notes=notes)
    rows.texts = as_text(source.columns[roles.text[0]]).to_pylist()  # as they are, since the spans count characters
    cells = (list_cells(source, column) if column else None) or [None] * len(source)
    has_answers = "answer" in source.columns and is_scalar(source.columns["answer"])
    answers = as_text(source.columns["answer"]).to_pylist() if has_answers else [""] * len(source)
    by_annotation = _spans.is_by_annotation(next(filter(None, cells), []))
    scheme, n_hidden = Scheme.of([OUTSIDE, "B-x"]), 0
    for row, (text, items, tokens) in enumerate(zip(rows.texts, cells, _given_tokens(source), strict=True)):
        # A tool may leave the list out where there is no entity, but an empty list of annotations means no work done.
        spans = _spans.spans_of((items or None) if by_annotation or not column else items or [])
        spans = None if answers[row] in ("reject", "ignore") else spans
        bounds = _spans.word_bounds(text, spans or [], tokens, f"Row {row} of {source.name}")
        entities = _spans.as_entities(spans or [], bounds)
        n_hidden += len(spans or ()) - len(entities)
        rows.bounds.append(bounds)
        rows.tags.append(None if spans is None else scheme.spell(entities, len(bounds)))
    if n_hidden:
        rows.notes.append(f"Passed over {counted(n_hidden, 'span')} of {source.name} within or across a longer one.")
    if by_annotation and (n_twice := sum(len(each or ()) > 1 for each in cells)):
        several = f"{counted(n_twice, 'row')} with several in {source.name}"
        rows.notes.append(f"Read the ground truth, or else the last annotation, of {several}.")
    return rows


def _encode(request: Request, rows: _Rows) -> tuple[list[str], list[int]]:
    """The classes, and every tag's index. Tags are told apart by their exact spelling."""
    source, declared = request.source, list(request.options.classes)
    own = names_in_lists(source, rows.roles.label or "") or declared or request.known_classes
    flat = [tag for each in rows.tags for tag in each or ()]
    spelled = {tag: _name_of(tag, own, source) for tag in set(flat)}
    check_limit(len(spelled), MAX_TAGS, f"Different tags in {source.name}", "check --label")
    known = request.known_classes or declared or names_in_lists(source, rows.roles.label or "") or []
    new = sorted(set(spelled.values()) - set(known), key=_by_type)
    if new and declared:
        raise DifficultyError(f"{listed(new)}, among the tags of {source.name}, is not one of --classes; add it there.")
    classes = [*known, *new]
    if request.known_classes is None and len(set(spelled.values())) < 2:
        raise DifficultyError(f"{source.name} needs two different tags or more; check --label.")
    if not own and all(name.isdecimal() for name in classes):
        rows.notes.append("The tags are numbers, so entities are unknown; name them with --classes O,B-PER,I-PER.")
    index = {tag: classes.index(name) for tag, name in spelled.items()}
    return classes, [index[tag] for tag in flat]


def _name_of(tag: Any, known: Sequence[str] | None, source: Source) -> str:
    if tag is None or tag == IGNORE_INDEX or not str(tag).strip():
        raise DifficultyError(f"A word of {source.name} has {tag!r} for its tag; give each word one, such as 'O'.")
    if isinstance(tag, int) and known and str(tag) not in known:
        if not 0 <= tag < len(known):
            raise DifficultyError(f"The tag {tag} of {source.name} is none of {listed(known)}; check --classes.")
        return known[tag]
    return str(tag).strip()


def _by_type(tag: str) -> tuple[bool, str, str]:
    found = PREFIXED.fullmatch(tag)
    return tag != OUTSIDE, found[2] if found else tag.zfill(9) if tag.isdecimal() else tag, tag


def _numbers_of(tags: Sequence[str], classes: list[str], own: list[str] | None, source: Source) -> list[int]:
    known = own or classes
    if unknown := [tag for tag in tags if tag not in known]:
        raise DifficultyError(f"{source.name} has no number for the tag {unknown[0]!r}; choose among {listed(known)}.")
    return [int(tag) if not own and all(map(str.isdecimal, known)) else known.index(tag) for tag in tags]
