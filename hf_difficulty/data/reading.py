"""Reading a dataset, and its evaluation data, into `LabelledData`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._wording import counted, listed
from ..errors import DifficultyError
from . import names
from .arrow import Column, as_text, distinct, is_scalar, trimmed
from .classes import Classes, Values, label_key
from .columns import RoleFinder, Roles
from .inputs import fingerprint, read_ids, read_inputs
from .kinds._kind import Request, without_labels_note
from .labelled import CLASSIFICATION, UNLABELLED, LabelledData, Modality
from .opening import open_sheets, open_source
from .options import DataOptions
from .source import Source, named_cells
from .targets import Labels, as_choice_numbers, choice_names, encode_labels, label_values, with_class_label_names
from .tasks import read_annotated, task_of
from .tools import as_items
from .votes.ballots import Ballots, Counts, find_vote_columns, read_vote_columns, vote_columns_of
from .votes.long_table import join, read_long_table
from .votes.tally import Tally, tally

_DEFAULTS = DataOptions()


def read_labelled(
    source: Any, options: DataOptions = _DEFAULTS, *, seed: int = 0, needs_labels: bool = True
) -> LabelledData:
    """Read a file, a folder, a Hub id, a `Dataset`, a `DatasetDict` or a `DataFrame`.

    `options.max_rows` takes a sample, drawn with `seed` and kept in the source's order. The classes and the
    fingerprint are those of the whole source. If not `needs_labels`, `options.classes` must name the classes.
    """
    data = _read(as_items(open_source(source, options), options), options, needs_labels=needs_labels)
    if not needs_labels or data.task != CLASSIFICATION:
        return _sample(data, options.max_rows, seed)
    if len(data.class_names) < 2 or (data.class_counts() > 0).sum() < 2:
        found = listed(name for name, count in zip(data.class_names, data.class_counts(), strict=True) if count)
        raise DifficultyError(
            f"{data.source} needs labelled rows of two classes or more but has {found}; check --label."
        )
    data = _sample(data, options.max_rows, seed)
    return _noting(data, *_notes_on_rare_classes(data))


def read_evaluation(
    source: Any, like: LabelledData, options: DataOptions = _DEFAULTS
) -> tuple[LabelledData, LabelledData]:
    """Read evaluation data to go with `like`, whole: `max_rows` does not apply.

    A column that no `eval_` option names is the one that `like` has, if it exists, and is otherwise found afresh.
    The rows may all be unlabelled, and then need no label column.

    Returns:
        `like` and the evaluation data, both on one list of classes and with the input column names of `like`.
    """
    options = options.for_evaluation()
    opened = _as_items_like(open_source(source, options, evaluation=True), options, like)
    data = _read(opened, _inherit(options, like, opened), like)
    shapes = [(side.modality, len(side.text_columns), len(side.choice_columns)) for side in (like, data)]
    if shapes[0] != shapes[1]:
        raise DifficultyError(
            f"The inputs of {data.source} ({listed(data.inputs.column_names)}) are not like those of {like.source} "
            f"({listed(like.inputs.column_names)}); check --eval-text and --eval-choices."
        )
    data = replace(
        data,
        inputs=data.inputs.rename_columns(like.inputs.column_names),
        class_names=like.class_names if data.modality == "multiple_choice" else data.class_names,
        text_columns=like.text_columns,
        choice_columns=like.choice_columns,
        image_column=like.image_column,
    )
    n_new = len(data.class_names) - len(like.class_names)
    votes = None if like.votes is None else np.pad(like.votes, [(0, 0), (0, n_new)])
    counts = data.class_counts() if data.task == CLASSIFICATION else np.ones(len(data.class_names))
    unseen = [name for name, count in zip(data.class_names, counts, strict=True) if count]
    if unseen := [name for name in unseen if name not in like.class_names]:
        data = _noting(data, f"No training row has the class {listed(unseen)}, so the model cannot learn it.")
    return replace(like, class_names=data.class_names, votes=votes), data


def read_splits(
    source: Any, eval_source: Any = None, options: DataOptions = _DEFAULTS, *, seed: int = 0, needs_labels: bool = True
) -> tuple[LabelledData, LabelledData | None]:
    """Read the training data and, if there is any, the evaluation data.

    Without `eval_source`, a dataset's own labelled validation or test split is the evaluation data. `votes` may name
    columns that only the evaluation data has.
    """
    opened = open_source(source, options)
    if eval_source is not None:
        others = [open_source(eval_source, options.for_evaluation(), evaluation=True)]
    elif options.eval_split is not None:
        if options.eval_split not in opened.splits:
            splits = listed(opened.splits)
            raise DifficultyError(
                f"{opened.name} has no split {options.eval_split!r} for --eval-split; it has {splits}."
            )
        others = [replace(opened.splits[options.eval_split](), split=options.eval_split)]
    else:
        own = [split for split in names.EVALUATION_SPLITS if split in opened.splits and split != opened.split]
        others = [replace(opened.splits[split](), split=split) for split in own[:2]]
    has_votes = [bool(find_vote_columns(side, options.votes)) for side in (opened, *others)]
    if any(has_votes) and not has_votes[0]:
        options = replace(options, votes=(), eval_votes=options.eval_votes or options.votes)
    train = read_labelled(opened, options, seed=seed, needs_labels=needs_labels)
    if eval_source is not None or options.eval_split is not None:
        return read_evaluation(others[0], train, options)
    for other in others:
        try:
            like, evaluation = read_evaluation(other, train, options)
        except DifficultyError as error:
            train = _noting(train, f"The {other.split} split is not used. {error}")
            continue
        if evaluation.class_counts().any():
            return like, _noting(
                evaluation, f"Evaluating on the dataset's {other.split} split; --eval-split sets this."
            )
        train = _noting(train, f"The {other.split} split is not used, as it has no labels; --eval-split sets this.")
    return train, None


def _as_items_like(source: Source, options: DataOptions, like: LabelledData) -> Source:
    """An export of the same tool as the training data is asked the same question, if it has it."""
    options = replace(options, task=like.task)
    if like.options.format and not options.label:
        with suppress(DifficultyError):
            return as_items(source, replace(options, label=like.options.label, format=like.options.format))
    return as_items(source, options)


def _inherit(options: DataOptions, like: LabelledData, source: Source) -> DataOptions:
    """Fill in the columns that the training data used, where the evaluation data has them too."""
    used, inherited = like.options, {}
    for role in ("text", "choices", "label", "id", "image"):
        value = getattr(used, role)
        columns = (value,) if isinstance(value, str) else value or ()
        is_there = all(len(source.matches(name)) == 1 for name in source.spread(columns))
        if columns and not getattr(options, role) and is_there:
            inherited[role] = value
    if not (options.votes or options.votes_file) and find_vote_columns(source, used.votes):
        inherited["votes"] = used.votes
    return replace(options, **inherited)


def _read(
    source: Source, options: DataOptions, like: LabelledData | None = None, *, needs_labels: bool = True
) -> LabelledData:
    prefix = "--" if like is None else "--eval-"
    options = replace(options, **source.preset)
    if options.votes and options.votes_file:
        raise DifficultyError(f"Give {prefix}votes or {prefix}votes-file, not both.")
    known = like.class_names if like else None if needs_labels else list(options.classes)
    if known is None and source.preset.get("label") and source.columns[options.label or ""].null_count == len(source):
        raise DifficultyError(
            f"No item of {source.name} has a label that a person gave and that counts; export it again once it is "
            "annotated, or give --format table and name a column with --label."
        )
    carried = [
        source.find(name, "--slice") for name in source.spread(options.carry) if not like or source.matches(name)
    ]
    request = Request(source, options, known, prefix, carried)
    if (task := like.task if like else task_of(request)) != CLASSIFICATION:
        data = read_annotated(request, task)
        return replace(data, carried=_as_texts(source, [name for name in carried if name not in data.text_columns]))
    vote_columns = vote_columns_of(source, options, prefix)
    finder = RoleFinder(source, options, prefix=prefix, votes=vote_columns, known_classes=known)
    roles = finder.find(never_guessed=carried)
    if options.votes_file and roles.id is None:
        roles = replace(roles, id=_id_for_joining(source, prefix))
    inputs, input_notes = read_inputs(source, roles)
    choice_columns = tuple(inputs.column_names[len(roles.text) :]) if roles.choices else ()
    ids = read_ids(source, roles.id) if roles.id else None

    values, classes = _values_and_classes(source, roles, inputs, options, like)
    labels = None if values is None else encode_labels(values, classes, may_be_empty=known is not None)
    indices = None if labels is None else labels.indices
    raw = _raw_votes(source, vote_columns, roles, ids, classes, indices, options)
    votes = None if raw is None else tally(raw, len(source), classes, indices)
    if votes and roles.label is None and (found := finder.label_beside_votes(classes.names, votes.majority()[0])):
        data = _read(source, replace(options, label=found), like, needs_labels=needs_labels)
        return _noting(
            data, f"Took {found!r} as the label of {source.name}, beside the votes; {prefix}label sets this."
        )
    modality: Modality = "image" if roles.image else "multiple_choice" if roles.choices else "text"
    return LabelledData(
        modality=modality,
        inputs=inputs,
        labels=_majority(votes, classes, source, prefix) if indices is None else indices,
        class_names=classes.names,
        rows=np.arange(len(source)),
        source=source.name,
        source_rows=len(source),
        fingerprint=fingerprint(inputs, indices, classes.names),
        text_columns=roles.text,
        choice_columns=choice_columns,
        image_column=roles.image,
        label_column=roles.label,
        votes=votes.counts if votes else None,
        judgements=votes.judgements if votes else None,
        rankings=votes.rankings if votes else None,
        ids=ids,
        notes=tuple(dict.fromkeys((*source.notes, *roles.notes, *input_notes, *classes.notes))),
        options=replace(_settled(options, source, roles, classes, labels), votes=vote_columns),
        classes_declared=classes.declared,
        licence=source.licence,
        format=source.format,
        spellings=_numbers_of_classes(source.columns[roles.label], indices, classes)
        if roles.label and indices is not None
        else {},
        carried=_as_texts(source, [name for name in carried if name not in (roles.label, *inputs.column_names)]),
    )


def _numbers_of_classes(column: Column, labels: NDArray[np.int64], classes: Classes) -> dict[str, str]:
    if not classes.declared or classes.are_numbers or not is_scalar(column):
        return {}
    cells, codes = distinct(column)
    label_of_cell = np.full(len(cells), UNLABELLED)
    label_of_cell[codes] = labels
    keys = zip(map(label_key, cells), label_of_cell.tolist(), strict=True)
    return {key: classes.names[label] for key, label in keys if label >= 0 and key.isdecimal()}


def _as_texts(source: Source, names: list[str]) -> pa.Table | None:
    if nested := [name for name in names if not is_scalar(source.columns[name])]:
        raise DifficultyError(f"Column {nested[0]!r} of {source.name} holds several values a row; check --slice.")
    return pa.table({name: trimmed(as_text(named_cells(source, name))) for name in names}) if names else None


def read_again(source: Source, options: DataOptions) -> tuple[Roles, pa.Table, str]:
    """The columns, inputs and fingerprint of a source, by the options that `LabelledData` kept. Reads no votes."""
    if options.task not in (None, CLASSIFICATION):
        data = read_annotated(Request(source, replace(options, id=None), list(options.classes)), str(options.task))
        return Roles(data.text_columns, label=data.label_column), data.inputs, data.fingerprint
    roles = RoleFinder(source, replace(options, id=None)).find(needs_label=bool(options.label))
    inputs, _ = read_inputs(source, roles)
    values, classes = _values_and_classes(source, roles, inputs, options, None)
    labels = None if values is None else classes.encode(values)
    return roles, inputs, fingerprint(inputs, labels, classes.names)


def _settled(
    options: DataOptions, source: Source, roles: Roles, classes: Classes, labels: Labels | None
) -> DataOptions:
    """The options with every guess written in, and without the directories of this machine."""
    marks = labels.marks if labels else ()
    return options.settled(
        source.split,
        text=roles.text,
        choices=roles.choices,
        image=roles.image,
        label=roles.label,
        id=roles.id,
        votes_file=options.votes_file and Path(options.votes_file).name,
        task=options.task if source.preset else None,
        classes=tuple(classes.names) if classes.declared and (options.classes or not roles.choices) else (),
        unlabelled=options.unlabelled or marks or (("",) if {"-1", "-"} & set(classes.keys) else ()),
    )


def _id_for_joining(source: Source, prefix: str) -> str:
    found = source.named(*names.ITEMS)
    if len(found) != 1:
        raise DifficultyError(f"A votes file is joined to {source.name} by id; name its id column with {prefix}id.")
    return found[0]


def _values_and_classes(
    source: Source, roles: Roles, inputs: pa.Table, options: DataOptions, like: LabelledData | None
) -> tuple[Values | None, Classes]:
    """The label cells, and the classes that are known before those are read."""
    values = label_values(source, roles.label) if roles.label else None
    own_names = source.class_labels.get(roles.label or "")
    if roles.choices:
        choices = inputs.drop_columns(list(roles.text))
        values = values and as_choice_numbers(values, choices.columns)
        known, declared, closed = options.classes or choice_names(values, choices.num_columns), True, True
        if len(known) != choices.num_columns or len(known) < 2:
            raise DifficultyError(
                f"{source.name} has {counted(choices.num_columns, 'choice')} a row and the classes {listed(known)}; "
                "check --choices and --classes."
            )
    elif like is not None:
        known, declared, closed = like.class_names, like.classes_declared, bool(options.classes)
    else:
        known = options.classes or own_names or []
        declared, closed = bool(known), bool(options.classes)
    classes = Classes(known, declared=declared, closed=closed, unlabelled=options.unlabelled)
    if values is not None and own_names and not roles.choices:
        values = with_class_label_names(values, own_names, classes)
    return values, classes


def _raw_votes(
    source: Source,
    columns: tuple[str, ...],
    roles: Roles,
    ids: NDArray[np.str_] | None,
    classes: Classes,
    labels: NDArray[np.int64] | None,
    options: DataOptions,
) -> Ballots | Counts | None:
    if options.votes_file and ids is not None:
        ballots, item_ids, table_notes = _read_votes_file(Path(options.votes_file), options, roles.id)
        ballots, notes = join(ballots, item_ids, ids)
        classes.notes += [*table_notes, *notes]
        return ballots
    return read_vote_columns(source, columns, classes, labels, options.votes_format) if columns else None


def _read_votes_file(
    path: Path, options: DataOptions, id_column: str | None
) -> tuple[Ballots, NDArray[np.str_], tuple[str, ...]]:
    """The options for the format are the data's, so they apply to this file only if it cannot be read without."""

    def read(how: DataOptions) -> tuple[Ballots, NDArray[np.str_], tuple[str, ...]]:
        sheets = open_sheets(path, how)
        table = next((sheet for sheet in sheets if any(map(names.is_annotator, sheet.columns))), sheets[0])
        ballots, item_ids, notes = read_long_table(table, options.votes_file_columns, id_column)
        notes += [f"Read the votes from {table.name}; --votes-file-sheet sets this."] * (len(sheets) > 1)
        return ballots, item_ids, (*table.notes, *notes)

    plain = DataOptions(encoding=options.encoding, sheet=options.votes_file_sheet)
    told = replace(plain, delimiter=options.delimiter, quotes=options.quotes, header_row=options.header_row)
    if told != plain:
        with suppress(DifficultyError):
            return read(plain)
    return read(told)


def _majority(votes: Tally | None, classes: Classes, source: Source, prefix: str) -> NDArray[np.int64]:
    name = source.name
    if votes is None:
        classes.notes.append(without_labels_note(name, prefix))
        return np.full(len(source), UNLABELLED)
    labels, n_ties = votes.majority()
    ties = f" A tie leaves {counted(n_ties, 'row')} unlabelled." if n_ties else ""
    classes.notes.append(f"{name} has no label column, so each row's label is its most voted class.{ties}")
    return labels


def _sample(data: LabelledData, max_rows: int | None, seed: int) -> LabelledData:
    if max_rows is None or max_rows >= len(data):
        return data
    rows = np.sort(np.random.default_rng(seed).choice(len(data), max_rows, replace=False))
    return _noting(data.take(rows), f"Using a random {max_rows:,} of the {len(data):,} rows of {data.source}.")


def _notes_on_rare_classes(data: LabelledData) -> list[str]:
    counts = dict(zip(data.class_names, data.class_counts().tolist(), strict=True))
    notes = []
    if single := [name for name, count in counts.items() if count == 1]:
        notes.append(f"Only one row has the class {listed(single)}; it is trained on and never held out.")
    if empty := [name for name, count in counts.items() if count == 0]:
        notes.append(f"No row of {data.source} is labelled {listed(empty)}, which stays a class.")
    return notes


def _noting(data: LabelledData, *notes: str) -> LabelledData:
    return replace(data, notes=(*data.notes, *notes))
