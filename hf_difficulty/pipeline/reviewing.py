"""The public face of a review."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import review
from ..audit import AuditTables
from ..data import CLASSIFICATION
from ..errors import DifficultyError
from ..measures import check_count
from ..report import FolderBusy, update_summary
from ..review import ErrorEstimate
from .result import Audit

_SHOWN = ("label", "suggested_label", "predicted", "label_error", "verdict", "reason")


class Review:
    """Decisions on the rows of an audit folder. Each is written to the folder's log at once, where `apply` finds it.

    Several reviewers, each with a `Review` of their own, may work on one folder at the same time.
    """

    def __init__(self, folder: str | PathLike[str], *, reviewer: str | None = None) -> None:
        self._folder, self._reviewer = Path(folder).expanduser(), reviewer or review.user_name()
        self._audit = Audit.open(self._folder)
        self._rows = review.AuditRows(self._audit)
        self._ledger, self._queue = review.Ledger(self._rows, self._folder), review.Queue(self._rows)
        self._words = review.Vocabulary(
            self._audit._task, self._audit.class_names, self._ledger.spellings, "the review"
        )
        self._lock = threading.RLock()
        review.import_own_review(self._ledger, self._folder)

    @classmethod
    def open(cls, folder: str | PathLike[str], *, reviewer: str | None = None) -> Self:
        """Begin or go on with the review of an audit folder, taking in what has been typed into its `review.csv`.

        Args:
            reviewer: Whose decisions these are. By default the name of the user's account.
        """
        return cls(folder, reviewer=reviewer)

    def next(self, n: int = 20) -> list[dict[str, Any]]:
        """The `n` undecided rows likeliest to be wrong, given the decisions so far; then any unlabelled ones.

        Each has its `split`, `row`, any `id`, its texts, `label`, `suggested_label`, `predicted`, `label_error`,
        `verdict` and `reason`.
        """
        return self._described(self._queue.best(self._standings(), _checked(n)))

    def sample(self, n: int = 100, *, seed: int | None = None) -> list[dict[str, Any]]:
        """`n` undecided rows drawn at random for `estimate`. Decide them in this order, and skip none.

        Rows that were drawn earlier and are still undecided come first.
        """
        with self._lock:
            self._ledger.refresh()
            return self._described(review.draw_sample(self._ledger, _checked(n), np.random.default_rng(seed)))

    def decide(self, split: str, row: int, decision: Any) -> None:
        """Record `"keep"`, `"drop"`, `"accept"` (the suggested label), a label, or `"undo"`.

        A label is a class, a list of classes, a number, or a list with a tag for each word.

        It replaces this reviewer's earlier decision on the row. Where reviewers already disagree, it settles that.

        Raises:
            DifficultyError: If there is no such row or label, or no label to accept.
        """
        self._decide_all([(split, row)], decision)

    def conflicts(self) -> list[dict[str, Any]]:
        """The rows on which reviewers disagree, which `apply` leaves as they are. `decisions` has each one's word."""
        found = {place: each for place, each in self._standings().items() if each.is_conflict}
        return [
            row | {"decisions": each.by_reviewer}
            for row, each in zip(self._described(found), found.values(), strict=True)
        ]

    def estimate(self) -> ErrorEstimate:
        """How many labels of the audited data are wrong, with a 90% interval. It joins the summary and the card.

        Raises:
            DifficultyError: If fewer than 20 rows of a `sample` have been decided.
        """
        with self._lock:
            self._ledger.refresh()
            if (estimate := review.estimate_errors(self._ledger)) is None:
                raise DifficultyError(
                    f"An estimate needs {review.FEWEST_CHECKED} or more decided rows of a sample; call sample(100)."
                )
            if self._is_current():
                review.show_ledger(self._ledger)
                with suppress(FolderBusy):  # the audit that is being made there will take in the log itself
                    update_summary(self._audit, self._folder)
            return estimate

    def _is_current(self) -> bool:
        """Whether the folder still holds this audit, and not a newer one, which must not be written over."""
        with suppress(DifficultyError):
            return review.AuditRows(AuditTables.open(self._folder)).identity == self._rows.identity
        return False

    def _decide_all(self, rows: Iterable[tuple[str, int]], decision: Any) -> list[int]:
        """All or none. Among several rows, those without a label to accept are passed over."""
        places, word = [self._rows.place_of(*row) for row in rows], _typed(decision)
        is_undo = word.lower() == "!undo" or (word.lower() == "undo" and word not in self._audit.class_names)
        action, label = (review.UNDO, None) if is_undo else self._words.find(word, "this row")
        labels = dict.fromkeys(places, label)
        if label is not None and self._audit.task != CLASSIFICATION:
            labels = {place: self._words.find(word, "this row", self._spelled(place))[1] for place in places}
        if action == "accept":
            labels = {place: found for place in places if (found := self._suggestion(place)) is not None}
            action = review.RELABEL
            if not labels:
                raise DifficultyError("There is no suggested label to accept; give the label itself, or keep.")
        with self._lock:
            # What this reviewer has seen counts, so the log is read again only afterwards.
            self._ledger.add(
                [self._entry(place, action, each, is_bulk=len(places) > 1) for place, each in labels.items()]
            )
        return list(labels)

    def _entry(self, place: int, action: str, label: str | None, *, is_bulk: bool) -> dict[str, Any]:
        more: dict[str, Any] = {"bulk": True} if is_bulk else {}
        if (standing := self._ledger.standing(place)) and standing.is_conflict and action != review.UNDO:
            more["overrules"] = list(standing.entries)
        elif standing and action == review.UNDO and self._reviewer not in standing.entries:
            more["overrules"] = [review.SHEET]
        return self._ledger.entry(place, action, label, self._reviewer, **more)

    def _suggestion(self, place: int) -> str | None:
        row = self._spelled(place)
        return row["predicted" if row["label"] is None else "suggested_label"]

    def _spelled(self, place: int) -> dict[str, Any]:
        return self._rows.describe(place, _SHOWN, spelled=True)

    def _standings(self) -> dict[int, Any]:
        with self._lock:
            self._ledger.refresh()
            return self._ledger.standings

    def _described(self, places: Iterable[int]) -> list[dict[str, Any]]:
        names = ("id", *self._audit.text_columns, *self._audit._slice_columns, *_SHOWN)
        return [self._rows.describe(place, names) for place in places]


def _typed(decision: Any) -> str:
    """A list of classes or of tags as a reviewer might type it."""
    if isinstance(decision, list | tuple | set | frozenset | np.ndarray):
        return json.dumps([None if each is None else str(each) for each in decision])
    return str(decision).strip()


def _checked(n: int) -> int:
    check_count(n, "The number of rows", low=0)
    return int(n)
