"""The changes of the input that the views stand for. Each takes rows and gives their new texts."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from ...errors import DifficultyError
from .rows import Rows, Texts
from .tokens import detokenise, folded, shared_tokens, tokenise

Transform = Callable[[Rows], Texts]
Phrases = Collection[tuple[str, ...]]

# One token to every tokenizer, unlike a mask token, which models spell differently and decoders lack.
BLANK = "_"


def unchanged(rows: Rows) -> Texts:
    return rows.texts


def nothing(rows: Rows) -> Texts:
    return {name: [""] * len(rows.data) for name in rows.data.choice_columns or ["text"]}


def columns(rows: Rows, *, names: Sequence[str]) -> Texts:
    return {name: rows.column(name, "--view only:") for name in names}


def shuffled(rows: Rows, *, seed: int) -> Texts:
    """A row's order follows from its id, so it is the same in every sample of the data."""
    ids = rows.data.rows if rows.data.ids is None else rows.data.ids

    def shuffle(text: str, state: str) -> str:
        tokens = tokenise(text)
        random.Random(state).shuffle(tokens)
        return detokenise(tokens)

    return {
        name: [shuffle(text, f"{seed} {field} {row_id}") for text, row_id in zip(column, ids, strict=True)]
        for field, (name, column) in enumerate(rows.texts.items())
    }


def length(rows: Rows) -> Texts:
    return _text_by_text(rows, lambda text: detokenise(BLANK for _ in tokenise(text)))


def overlap(rows: Rows, *, keep: bool) -> Texts:
    """Keep the tokens that a pair shares and blank the others, or the reverse. Positions stay."""
    shared = [shared_tokens(*pair) for pair in zip(*rows.texts.values(), strict=True)]
    return {
        name: [
            detokenise(token if (folded(token) in both) == keep else BLANK for token in tokenise(text))
            for text, both in zip(column, shared, strict=True)
        ]
        for name, column in rows.texts.items()
    }


def words(rows: Rows, *, phrases: Phrases, keep: bool) -> Texts:
    """Keep only the listed words and phrases, in their order, or everything but those."""
    sizes = {len(phrase) for phrase in phrases}

    def select(text: str) -> str:
        tokens = tokenise(text)
        keys = tuple(map(folded, tokens))
        spans = ((start, start + size) for size in sizes for start in range(len(keys) - size + 1))
        listed = {place for start, end in spans if keys[start:end] in phrases for place in range(start, end)}
        return detokenise(token for place, token in enumerate(tokens) if (place in listed) == keep)

    return _text_by_text(rows, select)


def by_function(rows: Rows, *, function: Callable[[dict[str, str]], Any], name: str) -> Texts:
    """`function` gets a row's input columns, and gives one text, or one for each of those columns."""
    inputs = list(rows.texts)

    def results() -> Iterator[dict[str, Any]]:
        for position, row in zip(rows.data.rows, zip(*rows.texts.values(), strict=True), strict=True):
            try:
                result = function(dict(zip(inputs, row, strict=True)))
            except Exception as error:
                raise DifficultyError(f"The view {name} failed on row {position}: {error!r}.") from error
            if isinstance(result, list | tuple) and len(result) == len(inputs):
                result = dict(zip(inputs, result, strict=True))
            yield dict(result) if isinstance(result, Mapping) else {inputs[0] if len(inputs) == 1 else name: result}

    new = list(results())
    names = list(new[0])
    for position, row in zip(rows.data.rows, new, strict=True):
        is_whole = names == inputs or (not rows.data.choice_columns and 1 <= len(names) <= 2)
        if not (is_whole and list(row) == names and all(isinstance(text, str) for text in row.values())):
            wanted = f"one for each of {', '.join(inputs)}"
            raise DifficultyError(
                f"The view {name} gave {repr(list(row.values()))[:80]} for row {position}; it must always give "
                f"{f'strings, {wanted}' if rows.data.choice_columns else f'one string, or always {wanted}'}."
            )
    return {column: [row[column] for row in new] for column in names}


def together(rows: Rows, *, first: Transform, second: Transform) -> Texts:
    """Two views in one input. Texts of the same column are joined, unless they are the same."""
    texts = dict(first(rows))
    for name, column in second(rows).items():
        texts[name] = column if texts.get(name, column) == column else _joined(texts[name], column)
    names = [name for name in texts if name not in rows.texts] + [name for name in rows.texts if name in texts]
    while len(names) > 2 and not rows.data.choice_columns:  # a model reads two texts at most
        extra = names.pop(0)
        texts[names[0]] = _joined(texts[extra], texts[names[0]])
    return {name: texts[name] for name in names}


def _joined(first: list[str], second: list[str]) -> list[str]:
    return [f"{one} | {other}" for one, other in zip(first, second, strict=True)]


def _text_by_text(rows: Rows, change: Callable[[str], str]) -> Texts:
    return {name: [change(text) for text in column] for name, column in rows.texts.items()}
