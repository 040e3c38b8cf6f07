"""Running any module of `metrics/` on chosen columns. All that is known of a module is read from the module."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast, get_args

import numpy as np
import pyarrow as pa

from .._metric_path import metric_path
from ..errors import DifficultyError
from .cautions import collected_cautions
from .metric_inputs import Kind, choose_classes, in_order, read_scores, read_truth
from .uploads import Columns

_CALIBRATION = "calibration_"
_LARGEST_COUNT = 10_000


@dataclass(frozen=True)
class Metric:
    """A loaded module, with its parameters parted into those that take a column and the options."""

    module: Any
    parameters: Mapping[str, inspect.Parameter]
    inputs: dict[str, Kind]
    meanings: dict[str, str]

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return {name: each for name, each in self.parameters.items() if name not in self.inputs}


@dataclass(frozen=True)
class Outcome:
    figures: dict[str, Any]
    rows: pa.Table | None
    notes: list[str]


@cache
def load_metric(name: str) -> Metric:
    import evaluate  # It imports torch where that is installed, which takes seconds.

    from .. import _metric

    module = evaluate.load(metric_path(name))
    kinds = {id(value): key.lower() for key, value in vars(_metric).items() if isinstance(value, _metric.Column)}
    parameters = inspect.signature(module._compute).parameters
    inputs = {
        parameter: cast(Kind, kinds[id(column)])
        for parameter in parameters
        if (column := module.columns.get(parameter.removeprefix(_CALIBRATION)))
    }
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", module.inputs_description, re.MULTILINE)
    return Metric(module, parameters, inputs, {key: " ".join(text.split()) for key, text in entries})


def run_metric(
    metric: Metric,
    columns: Columns,
    chosen: Mapping[str, Sequence[str]],
    options: Mapping[str, Any],
    class_names: Sequence[str] = (),
) -> Outcome:
    """Compute with the `chosen` columns for each input. Options that are `None` or empty keep their defaults."""
    options = {name: _typed(metric.options[name], value) for name, value in options.items() if value not in (None, "")}
    arguments, notes = _read_inputs(metric, columns, chosen, class_names)
    if "n_classes" in arguments and ("n_classes" not in metric.parameters or "n_classes" in options):
        del arguments["n_classes"]
    n_rows = len(next(iter(arguments.values())))
    rows = np.arange(n_rows)
    if any(name.startswith(_CALIBRATION) for name in metric.inputs.keys() - arguments.keys()):
        arguments, rows = _halved(arguments, rows)
        notes.append(f"A random half of the rows calibrates the sets; the other {len(rows):,} are scored.")
    with collected_cautions() as cautions:
        result = metric.module.compute(**arguments, **options)

    by_row = {name: value for name, value in result.items() if _is_by_row(value, len(rows), metric.meanings.get(name))}
    captions = {
        name: columns.by_name[name].take(rows) for name in columns.captions if len(columns.by_name[name]) == n_rows
    }
    table = pa.table({"row": rows, **captions, **by_row}) if by_row else None
    figures = {name: value for name, value in result.items() if name not in by_row}
    return Outcome(figures, table, [*columns.notes, *notes, *cautions])


def _typed(parameter: inspect.Parameter, value: Any) -> Any:
    """What was typed into an option's box, as the type that the option declares."""
    name, kind = parameter.name, next(iter(get_args(parameter.annotation)), parameter.annotation)
    if kind not in (int, float):
        return value
    try:
        number = kind(value)
    except ValueError:
        raise DifficultyError(f"{name} must be a {'whole ' * (kind is int)}number, not {value!r}.") from None
    if name.startswith("n_") and number > _LARGEST_COUNT:
        raise DifficultyError(f"{name} can be at most {_LARGEST_COUNT:,} here; for more, use the metric in Python.")
    return number


def _is_by_row(value: Any, n_rows: int, meaning: str | None) -> bool:
    return isinstance(value, list) and len(value) == n_rows and "each class" not in (meaning or "")


def _read_inputs(
    metric: Metric, columns: Columns, chosen: Mapping[str, Sequence[str]], class_names: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    sources = {name: columns.select(chosen[name]) for name in metric.inputs if chosen.get(name)}
    for name in metric.inputs.keys() - sources.keys():
        if metric.parameters[name].default is inspect.Parameter.empty and not name.startswith(_CALIBRATION):
            raise DifficultyError(f"Choose the columns that hold the {name}.")
    class_names = class_names or columns.classes
    scored = {
        name: in_order(source, class_names) for name, source in sources.items() if "scores" in metric.inputs[name]
    }
    arguments = {name: read_scores(source) for name, source in scored.items()}
    if flat := [name for name, scores in arguments.items() if scores.ndim < 2]:
        raise DifficultyError(f"The {flat[0]} need a column for each class, or one column of lists.")
    n_classes = arguments["predictions"].shape[-1] if "predictions" in arguments else None

    notes: list[str] = []
    for name in [name for name in sources if name not in arguments]:
        classes = choose_classes(class_names, scored.get("predictions"), n_classes, sources[name])
        try:
            arguments[name] = read_truth(sources[name], metric.inputs[name], classes)
        except DifficultyError as error:
            raise DifficultyError(_in_the_apps_words(str(error))) from error
        notes += map(_in_the_apps_words, classes.notes)
        if isinstance(arguments[name], list):  # Rankings do not show how many classes there are.
            arguments["n_classes"] = len(classes)  # type: ignore[assignment]
    return arguments, notes


def _in_the_apps_words(message: str) -> str:
    """The readers speak of the command line's flags."""
    message = re.sub(r"add it to --classes.*", "name the classes under Classes, in the predictions' order.", message)
    message = re.sub(r"give --votes-format counts.*", "put 'count' or 'label' in the column's name.", message)
    return re.sub(r"[;,] [^;]*--\w.*", ".", message.replace("--classes", "the Classes box"))


def _halved(arguments: dict[str, Any], rows: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """Set half of the rows aside for calibration, and return the positions of the others."""
    if set(arguments) != {"predictions", "references"} or len(arguments["references"]) != len(rows):
        raise DifficultyError("Choose both calibration inputs; or neither, and references for every row.")
    aside = np.random.default_rng(0).permutation(rows) < len(rows) // 2
    halves = {_CALIBRATION + name: values[aside] for name, values in arguments.items()}
    return halves | {name: values[~aside] for name, values in arguments.items()}, rows[~aside]
