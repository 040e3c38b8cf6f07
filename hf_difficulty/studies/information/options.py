"""What the study measures. This module imports nothing heavy, so `--help` can read it."""

from dataclasses import dataclass
from typing import Any

from ..._flags import Options, check_among, check_at_least, flag

NAME = "information"
VIEW_FORMS = (
    "full, only:COLUMN, shuffled, overlap, length, choices, words:FILE, without:COLUMN, without:overlap, "
    "without:words:FILE, function:FILE.py:NAME"
)
NULL_MODELS = ("frequencies", "trained")


@dataclass(frozen=True, kw_only=True)
class InformationOptions(Options):
    """An option that holds several values also takes one. From Python, a view may be a function."""

    view: tuple[Any, ...] = flag((), "VIEW", f"A view to train on, beside full; repeat it. One of {VIEW_FORMS}.")
    given: tuple[Any, ...] = flag((), "VIEW", "Also measure what each view adds to this one.")
    test: tuple[str, ...] = flag(
        (), "TEST:VIEW", "Exit with 1 unless the view is applicable, exclusive, sufficient, necessary, or not-TEST."
    )
    tolerance: float = flag(0.01, "BITS", "The tests count less than this as no information.")
    null: str = flag("frequencies", "KIND", "The model without input: frequencies, or trained.")
    folds: int | None = flag(None, "N", "Cross-fit in this many folds, to give the training rows a PVI too.")
    slice: tuple[str, ...] = flag((), "COLUMN", "Also give the mean PVI by this column; repeat it.")
    token_budget: int = flag(50_000, "N", "The most inputs to score in the search for token cues; 0 for none.")
    seeds: int = flag(1, "N", "Train on the full input with this many seeds, and compare.")
    compare_model: tuple[str, ...] = flag((), "NAME", "Also train this model on the full input; repeat it.")
    compare_study: tuple[str, ...] = flag((), "DIR", "An earlier study, of any dataset, to show beside this.")

    _drops_repeats = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_at_least(0, tolerance=self.tolerance, token_budget=self.token_budget)
        check_at_least(1, seeds=self.seeds)
        check_at_least(2, folds=self.folds)
        check_among(NULL_MODELS, null=self.null)
