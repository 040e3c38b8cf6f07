"""Everything that a study will train and measure, worked out and checked before any training."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from ...errors import DifficultyError
from .hypotheses import DatasetTest, Quantity, parse_test
from .options import InformationOptions
from .rows import Rows
from .views import FULL, View, default_views, parse_view


@dataclass(frozen=True)
class Plan:
    """`views` begins with the full input, and holds every view that `conditionals` and `tests` name."""

    views: list[View]
    conditionals: list[Quantity]
    tests: list[DatasetTest]


def make_plan(options: InformationOptions, rows: Rows, seed: int) -> Plan:
    views: dict[str, View] = {FULL.name: FULL}

    @cache
    def find(spec: Any) -> View:
        if spec in views:  # a test may name a function that was passed as a view
            return views[spec]
        view = parse_view(spec, rows, seed)
        if callable(spec) and view.name in views:
            raise DifficultyError(f"Two views are called {view.name}; define each function with a name of its own.")
        return view

    def add(view: View) -> View:
        return views.setdefault(view.name, view)

    is_chosen = options.view or options.given or options.test
    measured = [FULL, *(add(find(spec)) for spec in (options.view if is_chosen else default_views(rows.data)))]
    givens = [add(find(spec)) for spec in options.given]
    # The full input holds each of its columns, so these need no further model.
    columns = [view for view in measured if view.name in {f"only:{name}" for name in rows.input_columns}]
    conditionals = [Quantity(FULL, view) for view in columns if len(rows.input_columns) > 1]
    conditionals += [Quantity(view, given) for given in givens for view in measured if view is not given]
    tests = [parse_test(spec, find, add) for spec in options.test]
    conditionals += [test.quantity for test in tests if test.quantity.given]
    return Plan(list(views.values()), list(dict.fromkeys(conditionals)), tests)
