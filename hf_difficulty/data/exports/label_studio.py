"""Label Studio's JSON, in which a task has `data` and `annotations`; and its JSON-MIN and CSV, with a row for each."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ..._wording import listed
from ...errors import DifficultyError
from ..columns import RoleFinder
from ..edits import Cell
from ..formats.json_records import JsonLayout
from ..kinds._kind import Cells
from ..kinds._spans import is_done, is_truth
from ..labelled import TOKENS
from ..list_cells import first_items, list_cells
from ..options import DataOptions
from ..source import Source
from ._export import (
    Answers,
    Export,
    Judgement,
    as_labels,
    choose_question,
    first_column,
    has_spans,
    other_label,
    texts,
    under,
)
from ._rows import Rows, items_by

_LISTS, _NUMBERS = ("choices", "taxonomy"), ("rating", "number")
_OWN = ("annotation_id", "created_at", "updated_at", "lead_time", "agreement", "was_cancelled")

Annotation = dict[str, Any]


class LabelStudio(Export):
    rank, name, title = 10, "label-studio", "a Label Studio export"

    def read(self, source: Source, options: DataOptions) -> Answers | None:
        column = first_column(source, "annotations", "completions")
        if column and any(isinstance(each, dict) and "result" in each for each in first_items(source, column) or ()):
            return _read_tasks(source, options, column)
        if {"annotation_id", "annotator", "id"} <= source.columns.keys():
            return _read_rows(source, options)
        return None


def _read_tasks(source: Source, options: DataOptions, column: str) -> Answers | None:
    tasks = [each or [] for each in list_cells(source, column) or ()]
    judgements: dict[str, list[Judgement]] = {}
    patterns: dict[str, Annotation] = {}
    for row, annotation in ((row, each) for row, task in enumerate(tasks) for each in task if is_done(each)):
        person = annotation.get("completed_by")
        person = person.get("email") or person.get("id") if isinstance(person, dict) else person
        for asked, result, labels in _answers(annotation):
            patterns.setdefault(asked, result)
            judgement = Judgement(row, None if person is None else str(person), labels, is_truth(annotation))
            judgements.setdefault(asked, []).append(judgement)
    if has_spans(source, column) and not (judgements and (options.task or options.label not in (None, column))):
        return None
    if not judgements:
        kinds = {str(result.get("type")) for task in tasks for each in task for result in each.get("result") or ()}
        if options.label or not kinds:
            return None
        raise DifficultyError(
            f"The annotations in {source.name} hold {listed(sorted(kinds))}, but no choices, ratings or spans of "
            "text; if another field holds the labels, name it with --label."
        )
    hidden = under(source, column, "predictions", "drafts")
    question, notes = choose_question(source, options, judgements, hidden)
    if question is None:
        return None
    return Answers(
        question,
        judgements,
        inputs=under(source, "data"),
        hidden=hidden,
        id="id",
        given=other_label(source, options, question, hidden),
        left_out=[(sum(not is_done(each) for task in tasks for each in task), "cancelled annotation")],
        notes=notes,
        write=partial(_corrected, tasks, column, question, patterns[question]),
    )


def _answers(annotation: Annotation) -> Iterator[tuple[str, Annotation, list[Any]]]:
    """The results that are about the whole task, and not about a region of it."""
    for result in annotation.get("result") or ():
        value = {key: each for key, each in (result.get("value") or {}).items() if each is not None}
        if len(value) == 1 and (labels := _labels(value)) is not None:
            yield str(result.get("from_name") or "label"), result, labels


def _labels(value: Any) -> list[Any] | None:
    kind = next((key for key in (*_LISTS, *_NUMBERS) if isinstance(value, dict) and key in value), None)
    return None if kind is None else as_labels(value[kind])


def _corrected(
    tasks: list[list[Annotation]], column: str, question: str, pattern: Annotation, classes: Mapping[int, list[Any]]
) -> Cells:
    """A task's only annotation is changed. Beside several, which stay as votes, the correction is the ground truth."""
    kind = next(key for key, value in pattern["value"].items() if value is not None)
    blank = {key: pattern[key] for key in ("from_name", "to_name", "type") if key in pattern}

    def answering(annotation: Annotation, labels: list[Any]) -> Annotation:
        value = {kind: labels if kind in _LISTS else labels[0]}
        old = next((result for name, result, _ in _answers(annotation) if name == question), {})
        results = [each | {"value": value} if each is old else each for each in annotation.get("result") or ()]
        return {**annotation, "result": results if old else [*results, {**blank, "value": value}]}

    cells = {}
    for row, labels in classes.items():
        done = [each for each in tasks[row] if is_done(each)]
        truth = next(filter(is_truth, reversed(done)), {})
        own = done[0] if len(done) == 1 else truth if truth.get("completed_by") is None else None
        if own:
            new = [answering(each, labels) if each is own else each for each in tasks[row]]
        else:
            new = [{**each, "ground_truth": False} if is_truth(each) else each for each in tasks[row]]
            results = [_without_nulls(each) for each in truth.get("result") or ()]
            new.append(answering({"result": results, "was_cancelled": False, "ground_truth": True}, labels))
        cells[row] = Cell(json.dumps(new, ensure_ascii=False), value=new)
    return {column: cells}


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(each) for key, each in value.items() if each is not None}


def _read_rows(source: Source, options: DataOptions) -> Answers | None:
    names = list(source.columns)
    is_cancelled = [cell.lower() == "true" for cell in texts(source, "was_cancelled")]
    rows = Rows(
        source,
        options,
        items_by(source, "id"),
        "id",
        "annotator",
        own=_OWN,
        left_out=is_cancelled,
        status=["was_cancelled"],
        why="cancelled annotation",
        parse=_parsed,
    )
    with_spans = [name for name in rows.free if has_spans(source, name)]
    if options.task == TOKENS or (with_spans and not options.task and options.label in (None, *with_spans)):
        return None
    # JSON-MIN puts the answers between the id and the annotator, or last if the first task lacks them. CSV sorts them.
    is_in_order = isinstance(source.layout, JsonLayout) and names != sorted(names)
    placed = names[names.index("id") + 1 :] if is_in_order and names.index("id") else []
    placed = [name for name in placed if not RoleFinder(source, options).is_prose(name)]
    is_open = [not cell for cell in texts(source, "annotation_id")]

    def is_answer(name: str) -> bool:
        cells = texts(source, name)
        if name in placed or name in rows.varying or any(cell.startswith('{"choices"') for cell in cells):
            return True
        return (
            any(is_open) and any(cells) and not any(cell for cell, open_ in zip(cells, is_open, strict=True) if open_)
        )

    return rows.answers([name for name in rows.free if name not in with_spans and is_answer(name)])


def _parsed(cell: str) -> list[Any] | None:
    """Whatever is more than one choice is written as JSON: `{"choices": ["a", "b"]}`, `[{"rating": 4}]`."""
    try:
        value = json.loads(cell) if cell.startswith(("{", "[{")) else None
    except ValueError:
        return None
    return _labels(value[0] if isinstance(value, list) else value)
