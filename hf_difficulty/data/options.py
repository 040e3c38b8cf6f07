"""What a user can say about how to read their data. Standard library only, so that `--help` stays instant."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from ..errors import DifficultyError

VOTES_FORMATS = ("counts", "labels", "rankings")
QUOTES = ("standard", "none")


def _one(help_text: str) -> Any:
    return field(default=None, metadata={"help": help_text})


def _many(help_text: str) -> Any:
    return field(default=(), metadata={"help": help_text})


@dataclass(frozen=True)
class DataOptions:
    """How to read a dataset. Whatever is left unset is worked out from the data, where that is unambiguous.

    A column is given by its name, by a dotted path into nested JSON, or by its position counted from 1. An option that
    holds several values also takes one string.
    """

    text: tuple[str, ...] = _many("Text column; give it twice for pairs.")
    label: str | None = _one("Label column.")
    votes: tuple[str, ...] = _many("Column of annotators' votes; several columns as A,B,C or as a pattern: 'rater*'.")
    id: str | None = _one("Column of stable row ids.")
    config: str | None = _one("Configuration of a Hub dataset.")
    split: str | None = _one("Split to read, of a dataset that has several. Default: train.")
    max_rows: int | None = _one("Use a random sample of this many rows.")
    classes: tuple[str, ...] = _many("Class names in the order of their numbers, as A,B,C.")
    choices: tuple[str, ...] = _many("Multiple choice: the columns of the choices, or one column of lists.")
    image: str | None = _one("Column of images or of their paths.")
    unlabelled: tuple[str, ...] = _many("Labels that mean 'no label', in place of -1, -100 and '-'. '' for none.")
    votes_format: str | None = _one("What the votes hold, where that is unclear: counts, labels or rankings.")
    votes_file: str | None = _one("File with a line for each item, annotator and label; joined on --id.")
    votes_file_columns: tuple[str, ...] = _many("That file's columns, as ITEM,ANNOTATOR,LABEL.")
    eval_text: tuple[str, ...] = _many("Text column of the evaluation data, if it has another name.")
    eval_label: str | None = _one("Label column of the evaluation data, if it has another name.")
    eval_votes: tuple[str, ...] = _many("Votes column of the evaluation data.")
    eval_votes_file: str | None = _one("Like --votes-file, for the evaluation data.")
    eval_id: str | None = _one("Id column of the evaluation data, if it has another name.")
    eval_choices: tuple[str, ...] = _many("Choice columns of the evaluation data, if they have other names.")
    eval_split: str | None = _one("Split to evaluate on. Default: validation, or else test.")
    delimiter: str | None = _one("Cell separator of a text table, such as ';' or 'tab'.")
    encoding: str | None = _one("Encoding of a text file, such as cp1251.")
    header_row: int | None = _one("Row that holds the column names, counted from 1; 0 if there is none.")
    quotes: str | None = _one("Quotes in a text table: standard (they enclose a cell) or none (they are text).")
    sheet: str | None = _one("Sheet of a workbook.")

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.default == ():
                object.__setattr__(self, option.name, _as_tuple(getattr(self, option.name)))
        for name in ("classes", "unlabelled", "votes_file_columns"):
            values = getattr(self, name)
            if len(values) == 1:
                object.__setattr__(self, name, tuple(part.strip() for part in values[0].split(",")))
        if self.max_rows is not None and self.max_rows < 1:
            raise DifficultyError(f"--max-rows must be at least 1, not {self.max_rows}.")
        if self.header_row is not None and self.header_row < 0:
            raise DifficultyError(f"--header-row counts from 1, with 0 for no header; it cannot be {self.header_row}.")
        if self.votes_format not in (None, *VOTES_FORMATS):
            raise DifficultyError(f"--votes-format is counts, labels or rankings, not {self.votes_format!r}.")
        if self.quotes not in (None, *QUOTES):
            raise DifficultyError(f"--quotes is standard or none, not {self.quotes!r}.")

    def for_evaluation(self) -> Self:
        """The options that read the evaluation data by itself: each `eval_x` takes the place of `x`."""
        paired = [option for option in fields(self) if option.name.startswith("eval_")]
        moved = {option.name.removeprefix("eval_"): getattr(self, option.name) for option in paired}
        cleared: dict[str, Any] = {option.name: option.default for option in paired}
        return replace(self, **moved, **cleared)

    def to_dict(self) -> dict[str, Any]:
        """The options that are set, ready for JSON. `DataOptions(**that)` brings them back."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, ())}


def _as_tuple(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    return (str(value),) if isinstance(value, str | int) else tuple(str(item) for item in value)
