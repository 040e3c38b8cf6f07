"""From an export's judgements to a table of items with labels and votes, and from its edits back to the export."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._wording import counted
from ..arrow import Column, as_text, distinct, is_scalar, lists_of, strings, take, trimmed
from ..classes import Classes, Values, label_key
from ..columns import RoleFinder
from ..edits import Cell, Edit
from ..kinds.numbers import parse_number, spell_number
from ..labelled import CLASSIFICATION, MULTI_LABEL, REGRESSION
from ..list_cells import list_cells
from ..options import DataOptions
from ..source import Source, named_cells
from ._export import VOTES_SUFFIX, Answers, Judgement, asked_for, spelling

FINAL = "final_label"
_JOINER = "#"
_MOST_SLIPS = 0.1
_key = lru_cache(2**16)(label_key)


def first_rows(items: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.unique(items, return_index=True)[1]


def n_differing(column: Column, items: NDArray[np.int64]) -> int:
    """The number of items whose rows differ in a column of single values."""
    if not is_scalar(column) or items.max() + 1 == len(items):
        return 0
    codes = distinct(trimmed(as_text(column)))[1]
    return len(np.unique(items[codes != codes[first_rows(items)][items]]))


def varying_columns(source: Source, items: NDArray[np.int64]) -> list[str]:
    """Those that belong to the judgement rather than the item. A text that differs in a few items is a slip."""
    counts = {name: count for name, column in source.columns.items() if (count := n_differing(column, items))}
    if not (rare := [name for name, count in counts.items() if count <= max(1, _MOST_SLIPS * items.max())]):
        return list(counts)
    finder = RoleFinder(replace(source, table=take(source.table, first_rows(items))), DataOptions())
    slips = [name for name in rare if finder.is_prose(name) and not finder.repeating([name])]
    return [name for name in counts if name not in slips]


def classes_in(source: Source, name: str) -> list[list[Any] | None]:
    """Each cell's list of classes, or its one class as a list; None for an empty cell."""
    if (lists := list_cells(source, name)) is not None:
        return lists
    return [[cell.strip()] if cell.strip() else None for cell in as_text(named_cells(source, name)).to_pylist()]


@dataclass(frozen=True, eq=False)
class Items:
    export: Source
    answers: Answers
    options: DataOptions

    @cached_property
    def of_row(self) -> NDArray[np.int64]:
        return np.arange(len(self.export)) if self.answers.items is None else self.answers.items

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        return first_rows(self.of_row)

    @cached_property
    def task(self) -> str:
        return self.options.task or self._task_of(self.answers.question)

    @property
    def label(self) -> str:
        return self.answers.given or self.answers.question

    @property
    def final_column(self) -> str:
        return self.answers.given or FINAL

    def source(self, title: str) -> Source:
        export, answers = self.export, self.answers
        hidden = {*answers.hidden, *answers.judgements, self.final_column}
        hidden.update(varying_columns(export, self.of_row))
        columns = {name: take(named_cells(export, name), self.rows) for name in export.columns if name not in hidden}
        slips = [
            f"The rows of {counted(count, 'item')} differ in {name!r}; the first of each was read."
            for name in columns
            if (count := n_differing(export.columns[name], self.of_row))
        ]
        for name in (name for name in answers.judgements if name != answers.question):
            columns[name] = _column(self._agreed(name, task := self._task_of(name)), task)
        columns[self.label] = _column(self.labels, self.task)
        preset: dict[str, Any] = {"label": self.label, "task": self.task, "votes": self.options.votes}
        if (votes := self._votes()) is not None:
            columns[name := answers.question + VOTES_SUFFIX] = votes
            preset["votes"] = (name,)
        if self.options.votes_file or (self.task == MULTI_LABEL and self._names_own_votes()):
            preset["votes"] = ()
        if answers.id in columns and not self.options.id and _are_ids(columns[answers.id]):
            preset["id"] = answers.id
        return replace(
            export,
            table=pa.table(columns),
            class_labels={},
            notes=(*export.notes, *self._notes(title), *slips),
            metadata=frozenset(columns.keys() - {*answers.inputs}),
            preset=preset,
            to_export=self.to_export,
        )

    @cached_property
    def labels(self) -> list[Any]:
        """Each item's label: the one that was settled, or else what its annotators agree on."""
        labels = self._agreed(self.answers.question, self.task)
        if self.final_column in self.export.columns:
            for row, classes in enumerate(classes_in(self.export, self.final_column)):
                if classes is not None:
                    labels[self.of_row[row]] = self._agreement([Judgement(row, None, classes)], self.task)
        return labels

    def _by_item(self, question: str) -> list[list[Judgement]]:
        found: list[list[Judgement]] = [[] for _ in self.rows]
        of_row = self.of_row.tolist()
        for each in self.answers.judgements[question]:
            found[of_row[each.row]].append(each)
        return found

    def _task_of(self, question: str) -> str:
        judgements = self.answers.judgements[question]
        if any(len(each.labels) > 1 for each in judgements):
            return MULTI_LABEL
        numbers = [*map(parse_number, {spelling(label) for each in judgements for label in each.labels})]
        has_fractions = None not in numbers and any(each and not each.is_integer() for each in numbers)
        return REGRESSION if has_fractions and not self.options.classes else CLASSIFICATION

    def _agreed(self, question: str, task: str) -> list[Any]:
        marks = self._marks(question, task)
        return [
            self._agreement([each for each in its if each.is_final][-1:] or its, task, marks)
            for its in self._by_item(question)
        ]

    def _agreement(self, judgements: Sequence[Judgement], task: str, marks: Collection[str] = ()) -> Any:
        if task == MULTI_LABEL:
            names = [{_key(name): name for name in map(spelling, each.labels)} for each in judgements]
            counts, spelled = Counter(key for each in names for key in each), dict(x for e in names for x in e.items())
            agreed = [spelled[key] for key, count in counts.items() if 2 * count > len(names)]
            return agreed if agreed or not all(names) else None
        votes = [_whole(each) for each in judgements if each.labels]
        if len(votes) < 2:
            return votes[0] if votes else None
        votes = [vote for vote in votes if _key(vote) not in marks]
        if task == REGRESSION:
            numbers = [number for number in map(parse_number, votes) if number is not None]
            return spell_number(fmean(numbers)) if numbers else None
        (best, most), (_, next_most), *_ = [*Counter(_key(vote) for vote in votes).most_common(2), *[("", 0)] * 2]
        return next(vote for vote in votes if _key(vote) == best) if most > next_most else None

    def _marks(self, question: str, task: str) -> set[str]:
        """The votes that mean "no label", as in a column of votes. On a scale of numbers, -1 is a rating."""
        if task == REGRESSION:
            return {*map(label_key, self.options.unlabelled)} or {"-100"}
        spellings = {_whole(each) for each in self.answers.judgements[question] if each.labels}
        classes = Classes(self.options.classes, unlabelled=self.options.unlabelled)
        return classes.marks_in(Values([*spellings], np.arange(len(spellings)), "the votes"))

    @cached_property
    def _ballots(self) -> list[list[Judgement]]:
        """A final label that nobody signed is a correction, and no vote."""
        by_item = self._by_item(self.answers.question)
        return [[each for each in its if each.annotator or not each.is_final] for its in by_item]

    def _names_own_votes(self) -> bool:
        if len(self.options.votes) != 1:
            return False
        wanted, answers = asked_for(self.options)[-1], self.answers
        return set(self.export.matches(wanted)) <= {*answers.hidden, answers.question}

    def _votes(self) -> pa.Array | None:
        ballots = [[each for each in its if each.labels] for its in self._ballots]
        is_wanted = self._names_own_votes() if self.options.votes else max(map(len, ballots)) > 1
        if not is_wanted or self.task == MULTI_LABEL:
            return None
        votes, lengths = [each for its in ballots for each in its], np.array([*map(len, ballots)])
        fields = {"label": strings(map(_whole, votes))}
        if self.task == REGRESSION:
            return lists_of(fields["label"], lengths)
        if all(each.annotator for each in votes):
            fields["annotator"] = strings(each.annotator for each in votes)
        return lists_of(pa.StructArray.from_arrays(list(fields.values()), list(fields)), lengths)

    def _notes(self, title: str) -> list[str]:
        export, answers, n_items = self.export, self.answers, len(self.rows)
        grouped = f": {counted(n_items, 'item')} in {counted(len(export), 'row')}" * (n_items < len(export))
        notes = [f"Read {export.name} as {title}{grouped}; --format table reads its rows as they stand."]
        notes += [f"Left out {counted(count, what)}." for count, what in answers.left_out if count]
        if self.final_column in export.columns:
            notes.append(f"Took the labels from {self.final_column!r}, and from the votes only where it is empty.")
        elif max(map(len, self._ballots)) > 1:
            rule = {MULTI_LABEL: "the classes that most of its annotators gave", REGRESSION: "its mean rating"}
            n_ties = sum(label is None and len(its) > 1 for label, its in zip(self.labels, self._ballots, strict=True))
            ties = f" A tie leaves {counted(n_ties, 'item')} unlabelled." * bool(n_ties)
            has_finals = any(each.is_final for each in answers.judgements[answers.question])
            first = "its ground truth, or else " * has_finals
            notes.append(f"An item's label is {first}{rule.get(self.task, 'its most voted class')}.{ties}")
        return [*notes, *answers.notes]

    def to_export(self, edit: Edit) -> Edit:
        """The same edit of the export itself, in which every judgement of a kept item stays."""
        rows = np.flatnonzero(edit.is_kept()[self.of_row])
        if not (new := edit.changes.get(self.label)):
            return Edit(self.export, rows)
        labels = {item: cell.value if isinstance(cell.value, list) else cell.text for item, cell in new.items()}
        if self.answers.write and self.final_column not in self.export.columns:
            classes = {int(self.rows[item]): self._as_the_tool_spells(label) for item, label in labels.items()}
            return Edit(self.export, rows, more=self.answers.write(classes))
        if self.final_column not in self.export.columns:
            labels = {item: label for item, label in enumerate(self.labels) if label is not None} | labels
        by_row = {row: labels[item] for row, item in enumerate(self.of_row.tolist()) if item in labels}
        return Edit(self.export, rows, self.final_column, in_column(self.export, self.final_column, by_row))

    def _as_the_tool_spells(self, label: str | list[str]) -> list[Any]:
        if isinstance(label, list):
            return [self._spellings.get(name, [name])[0] for name in label]
        if self.task == REGRESSION:
            return [json.loads(label)]
        return self._spellings.get(label, [label])

    @cached_property
    def _spellings(self) -> dict[str, list[Any]]:
        judgements = self.answers.judgements[self.answers.question]
        single = {spelling(label): [label] for each in judgements for label in each.labels}
        return {_whole(each): list(each.labels) for each in judgements} | single


def in_column(export: Source, column: str, labels: Mapping[int, Any]) -> dict[int, Cell]:
    """Cells for single classes, typed as the column's own are, or for lists of classes."""
    is_there = column in export.columns and is_scalar(export.columns[column])
    cells = as_text(named_cells(export, column)).to_pylist() if is_there else []
    like = {cell: row for row, cell in enumerate(cells)}
    return {
        row: Cell(json.dumps(label, ensure_ascii=False), value=label)
        if isinstance(label, list)
        else Cell(str(label), like.get(str(label)))
        for row, label in labels.items()
    }


def _whole(judgement: Judgement) -> str:
    labels = judgement.labels
    return spelling(labels[0]) if len(labels) == 1 else _JOINER.join(sorted(map(spelling, labels)))


def _column(labels: list[Any], task: str) -> pa.Array:
    if task != MULTI_LABEL:
        return strings(labels)
    lengths, is_missing = np.array([len(each or ()) for each in labels]), np.array([each is None for each in labels])
    return lists_of(strings(name for each in labels for name in each or ()), lengths, is_missing)


def _are_ids(column: Column) -> bool:
    cells = distinct(trimmed(as_text(column)))[0] if is_scalar(column) else []
    return len(cells) == len(column) and "" not in cells
