"""What a user can say about how to read their data. Standard library only, so that `--help` stays instant."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from .._flags import Options, check_among, check_at_least, flag
from ..errors import DifficultyError

VOTES_FORMATS = ("counts", "labels", "rankings")
TASKS = ("classification", "multi-label", "regression", "tokens", "completion", "preference")
TABLE = "table"
QUOTES = ("standard", "none")


@dataclass(frozen=True)
class DataOptions(Options):
    """How to read a dataset. Whatever is left unset is worked out from the data, where that is unambiguous.

    A column is given by its name, by a dotted path into nested JSON, or by its position counted from 1. An option that
    holds several values also takes one string.
    """

    text: tuple[str, ...] = flag((), "COLUMN", "Text column; give it twice for pairs.")
    label: str | None = flag(None, "COLUMN", "Label column; for multi-label also one a class, as A,B,C.")
    votes: tuple[str, ...] = flag((), "COLUMN", "Annotators' votes; several columns as A,B,C or a pattern: 'rater*'.")
    id: str | None = flag(None, "COLUMN", "Column of stable row ids.")
    config: str | None = flag(None, "NAME", "Configuration of a Hub dataset.")
    split: str | None = flag(None, "NAME", "Split to read, of a dataset that has several. Default: train.")
    max_rows: int | None = flag(None, "N", "Use a random sample of this many rows.")
    classes: tuple[str, ...] = flag((), "A,B,C", "Class names in the order of their numbers, as A,B,C.")
    choices: tuple[str, ...] = flag((), "COLUMN", "Multiple choice: the choices' columns, or one column of lists.")
    image: str | None = flag(None, "COLUMN", "Column of images or of their paths.")
    unlabelled: tuple[str, ...] = flag((), "LABEL", "Means 'no label', in place of -1, -100 and '-'. '' for none.")
    votes_format: str | None = flag(None, "KIND", "What the votes hold, if unclear: counts, labels or rankings.")
    votes_file: str | None = flag(None, "FILE", "A line for each item, annotator and label; joined on --id.")
    votes_file_columns: tuple[str, ...] = flag((), "A,B,C", "That file's columns: ITEM,ANNOTATOR,LABEL, and any RANK.")
    votes_file_sheet: str | None = flag(None, "NAME", "Its sheet. Default: the first with a column of annotators.")
    eval_text: tuple[str, ...] = flag((), "COLUMN", "Text column of the evaluation data, if it has another name.")
    eval_label: str | None = flag(None, "COLUMN", "Label column of the evaluation data, if it has another name.")
    eval_votes: tuple[str, ...] = flag((), "COLUMN", "Votes column of the evaluation data.")
    eval_votes_file: str | None = flag(None, "FILE", "Like --votes-file, for the evaluation data.")
    eval_id: str | None = flag(None, "COLUMN", "Id column of the evaluation data, if it has another name.")
    eval_choices: tuple[str, ...] = flag((), "COLUMN", "Choice columns of the evaluation data, if named otherwise.")
    eval_split: str | None = flag(None, "NAME", "Split to evaluate on. Default: validation, or else test.")
    delimiter: str | None = flag(None, "CHARACTER", "Cell separator of a text table, such as ';' or 'tab'.")
    encoding: str | None = flag(None, "NAME", "Encoding of a text file, such as cp1251.")
    header_row: int | None = flag(None, "N", "Row that holds the column names, counted from 1; 0 if there is none.")
    footer_rows: int | None = flag(None, "N", "Rows at the foot that are not data. Default: those that are totals.")
    quotes: str | None = flag(None, "KIND", "In a text table: standard (they enclose a cell) or none (they are text).")
    sheet: str | None = flag(None, "NAME", "Sheet of a workbook.")
    task: str | None = flag(None, "KIND", f"{', '.join(TASKS)}. Default: what the labels look like.")
    format: str | None = flag(None, "NAME", "table reads the rows as they stand, even those of a tool's export.")
    carry: tuple[str, ...] = ()  # no flag: further columns to keep beside the rows

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("classes", "unlabelled", "votes_file_columns"):
            values = getattr(self, name)
            if len(values) == 1:
                self._set(name, tuple(part.strip() for part in values[0].split(",")))
        check_at_least(1, max_rows=self.max_rows)
        check_at_least(0, footer_rows=self.footer_rows)
        if self.header_row is not None and self.header_row < 0:
            raise DifficultyError(f"--header-row counts from 1, with 0 for no header; it cannot be {self.header_row}.")
        check_among(VOTES_FORMATS, votes_format=self.votes_format)
        check_among(TASKS, task=self.task)
        check_among(QUOTES, quotes=self.quotes)

    def _several(self, value: Any) -> tuple[str, ...]:
        return tuple(map(str, () if value is None else [value] if isinstance(value, str | int) else value))

    def for_evaluation(self) -> Self:
        """The options that read the evaluation data by itself: each `eval_x` takes the place of `x`."""
        paired = [option for option in fields(self) if option.name.startswith("eval_")]
        moved = {option.name.removeprefix("eval_"): getattr(self, option.name) for option in paired}
        cleared: dict[str, Any] = {option.name: option.default for option in paired}
        return replace(self, **moved, **cleared, format=TABLE if self.format == TABLE else None)

    def settled(self, split: str | None, **found: Any) -> Self:
        """The options that read all of a source's split again, with what was `found` written in."""
        again: dict[str, Any] = {"split": split or self.split, "format": self.format, "max_rows": None, "carry": ()}
        return replace(self.for_evaluation(), **again | found)

    def to_dict(self) -> dict[str, Any]:
        """The options that are set, ready for JSON. `DataOptions(**that)` brings them back."""
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, ())}
