"""The public interface, read from the code.

    python -m tests.interface

rewrites the tables of `docs/reference.md`, and adds what is new to `tests/stored/interface.txt`.
"""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import evaluate
from typer.main import get_command

import hf_difficulty as hd
from hf_difficulty._metric_path import metric_folders
from hf_difficulty.audit import AXES, COLUMNS
from hf_difficulty.cli import app

ROOT = Path(__file__).parents[1]
REFERENCE, PROMISED = ROOT / "docs" / "reference.md", ROOT / "tests" / "stored" / "interface.txt"
MARK = "<!-- The rest is written by `python -m tests.interface`. -->\n"
NAMESPACES = {"hd": hd, "hd.measures": hd.measures, "hd.plots": hd.plots, "hd.grow": hd.grow}
COMMANDS = get_command(app).commands
_SHARED_PANELS = {"Data options": "inspect", "Train options": "audit"}
_MADE_BY_METHODS = ("Audit", "ConformalPredictor", "Plausibilities", "Recording")


def members(namespace):
    """Each public name with its object, and after a class its own methods and properties."""
    for name in namespace.__all__:
        value = getattr(namespace, name)
        if not inspect.ismodule(value):
            yield name, value
        if inspect.isclass(value):
            ours = (each for each in value.__mro__ if each.__module__.startswith(hd.__name__))
            names = dict.fromkeys(own for each in ours if each.__name__ != "DifficultyMixin" for own in vars(each))
            yield from ((f"{name}.{own}", getattr(value, own)) for own in names if not own.startswith("_"))


def parameters(name, value):
    """`None` for what users do not call."""
    if not callable(value) or name in _MADE_BY_METHODS or (inspect.isclass(value) and issubclass(value, Exception)):
        return None
    bare = (each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values())
    return [each for each in bare if each.name != "self"]


def promises():
    """A line for each thing that a program can rely on. An addition to the interface removes none."""
    for prefix, namespace in NAMESPACES.items():
        for name, value in members(namespace):
            yield f"{prefix}.{name}"
            yield from _called(f"{prefix}.{name}", parameters(name, value) or ())
            returned = inspect.isfunction(value) and inspect.signature(value).return_annotation
            if dataclasses.is_dataclass(returned):
                names = (field.name for field in dataclasses.fields(returned))
                yield from (f"{prefix}.{name} returns {each}" for each in names if not each.startswith("_"))
    for name in metric_folders():
        options = inspect.signature(evaluate.load(hd.metric_path(name))._compute).parameters.values()
        yield from _called(f"metric {name}", [each.replace(kind=each.KEYWORD_ONLY) for each in options])
    for name, command in COMMANDS.items():
        yield from (f"hf-difficulty {name} {flag}" for option in _options(command) for flag in _flags(option))


def _called(name, its_parameters):
    for position, each in enumerate(its_parameters):
        place = f" at {position}" if each.kind == each.POSITIONAL_OR_KEYWORD else ""
        yield f"{name} takes {each.replace(annotation=each.empty)}{place}"


def _options(command):
    return [each for each in command.params if each.param_type_name == "option"]


def _flags(option):
    return [*option.opts, *option.secondary_opts]


def reference():
    parts = ["## Commands"]
    shared = {
        panel: [_line(option) for option in _options(COMMANDS[name]) if option.rich_help_panel == panel]
        for panel, name in _SHARED_PANELS.items()
    }
    for name, command in COMMANDS.items():
        lines = [_line(option) for option in _options(command)]
        # `pool` has its own --model among the train options.
        panels = [panel for panel, its in shared.items() if len(set(its) - set(lines)) <= 1]
        own = [line for line in lines if not any(line in shared[panel] for panel in panels)]
        usage = [name, *(each.metavar for each in command.params if each.param_type_name == "argument")]
        links = " and ".join(f"the [{panel.lower()}](#{panel.lower().replace(' ', '-')})" for panel in panels)
        about = command.help.split("\n")[0] + (f" It also takes {links}." if links else "")
        parts += [f"### `{' '.join(usage)}`", _text(about), _table("Option", own)]
    for panel, lines in shared.items():
        parts += [f"### {panel}", _table("Option", lines)]
    columns = [(name, _column(column)) for name, column in COLUMNS.items()]
    parts += ["## Score columns", _table("Column", columns)]
    for prefix, namespace in NAMESPACES.items():
        named = [(name, value) for name, value in members(namespace) if callable(value) or isinstance(value, property)]
        parts += [
            f"## `{prefix}`",
            "\n".join(f"- `{_call(*each)}`: {_text(_first_paragraph(each[1]))}" for each in named),
        ]
    return "\n\n".join(parts) + "\n"


def _column(column):
    axis = [AXES[column.axis]["title"]] if column.axis in AXES else []
    harder = [f"{'higher' if column.harder > 0 else 'lower'} is harder"] if column.harder and axis else []
    private = "" if column.is_public else " Uploaded only with --with-text."
    return f"{column.meaning}." + (f" {'; '.join([*axis, *harder])}." if axis else "") + private


def _line(option):
    has_default = option.default not in (None, ()) and not (option.is_flag or "Default" in option.help)
    note = " Required." if option.required else f" Default: {option.default}." if has_default else ""
    return " ".join([" / ".join(_flags(option)), *filter(None, [option.metavar])]), option.help + note


def _call(name, value):
    its = parameters(name, value)
    return (
        name if its is None else re.sub(r"'(\w*)'", lambda text: json.dumps(text[1]), f"{name}{inspect.Signature(its)}")
    )


def _first_paragraph(value):
    return " ".join(inspect.getdoc(value).split("\n\n")[0].split())


def _text(words):
    return re.sub(r"(?<![`\w-])--[a-z-]+", r"`\g<0>`", words)


def _table(heading, lines):
    rows = [(heading, "Meaning"), ("---", "---"), *((f"`{name}`", _text(meaning)) for name, meaning in lines)]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


if __name__ == "__main__":
    REFERENCE.write_text(f"{REFERENCE.read_text().partition(MARK)[0]}{MARK}\n{reference()}")
    PROMISED.write_text("".join(f"{line}\n" for line in sorted({*PROMISED.read_text().splitlines(), *promises()})))
