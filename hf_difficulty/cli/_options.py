"""Arguments that several commands share."""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from .._flags import spelled

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file, a saved dataset, an image folder or a Hub dataset id.")
]
EvalData = Annotated[str | None, typer.Option("--eval", metavar="DATA", help="Rows to score but not train on.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]

# Given once with commas between the values. Other tuples repeat their flag, as a column's name may hold a comma.
_COMMA_SEPARATED = {"classes"}


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a dataclass of options into one flag for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            given = {option.name: values.pop(option.name) for option in dataclasses.fields(group)}
            values[name] = group(**{key: _parse(key, value) for key, value in given.items() if value is not None})
        command(**values)

    flat = [each.replace(kind=each.KEYWORD_ONLY) for name, each in parameters.items() if name not in groups]
    flat += [_flag(group, option) for group in groups.values() for option in dataclasses.fields(group)]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def _flag(group: type, option: dataclasses.Field[Any]) -> inspect.Parameter:
    kind: Any = typing.get_type_hints(group)[option.name]
    default = option.default
    if any(typing.get_origin(each) is tuple for each in (kind, *typing.get_args(kind))):
        kind, default = str | None if option.name in _COMMA_SEPARATED else list[str] | None, None
    flag = typer.Option(
        spelled(option.name),
        help=option.metadata["help"],
        metavar=option.metadata["metavar"],
        rich_help_panel=group.__name__.replace("Options", " options"),
    )
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def _parse(name: str, value: Any) -> Any:
    if name in _COMMA_SEPARATED:
        return tuple(part.strip() for part in value.split(","))
    return tuple(value) if isinstance(value, list) else value
