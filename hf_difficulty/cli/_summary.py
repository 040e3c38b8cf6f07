"""The closing words of the commands: headed tables and lists."""

import json
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from .. import pipeline
from .._outcomes import BETTER, UNCLEAR, WORSE
from .._terminal import plain_console, say

if TYPE_CHECKING:
    from rich.text import Text

    from ..pipeline import Audit

_OUTCOME_STYLES = {BETTER: "green", WORSE: "red", UNCLEAR: ""}


def print_table(title: str, layout: str, rows: Iterable[Iterable[Any]], headings: Sequence[str] = ()) -> None:
    """`layout` has a `<` or a `>` for each column, which aligns it to the left or to the right."""
    from rich.table import Table

    table = Table(*headings or [""] * len(layout), box=None, show_header=bool(headings))
    for column, side in zip(table.columns, layout, strict=True):
        column.justify, column.overflow = "left" if side == "<" else "right", "fold"
    for row in rows:
        table.add_row(*row)
    print_lines(title)
    plain_console().print(table)


def print_lines(title: str, *lines: str) -> None:
    """Lines that are never broken, so that a path or a command in them can be copied."""
    plain_console().print(f"\n{title}", style="bold", soft_wrap=True)
    for line in lines:
        plain_console().print(f" {line}", soft_wrap=True)


def print_list(title: str, sentences: Iterable[str]) -> None:
    from rich.table import Table

    table = Table(box=None, show_header=False, padding=(0, 0, 0, 1))
    for sentence in sentences:
        table.add_row("-", sentence)
    print_lines(title)
    plain_console().print(table)


def print_ending(summary: dict[str, Any], sentence: str) -> None:
    print_list("Findings", summary["findings"])
    plain_console().print(f"\n{sentence}", soft_wrap=True)


def on_split(split: str, about: dict[str, Any]) -> str:
    return f"on {about['rows']:,} {'held-out' if split == 'eval' else 'out-of-domain'} rows of {about['source']}"


def outcome(gain: dict[str, Any] | None, style: str, scale: int = 1) -> "Text | None":
    from rich.text import Text

    if gain is None:
        return None
    return Text(f"{scale * gain['difference']:{style}} {gain['outcome']}", _OUTCOME_STYLES[gain["outcome"]])


def print_summary(audit: "Audit", folder: Path) -> None:
    from rich.text import Text

    from ..tasks import COLOURS, MEANINGS, NO_VERDICT, verdict_counts

    summary = audit.summary
    counts = verdict_counts(summary)
    rows = [
        (Text(name, f"bold {COLOURS[name]}"), f"{count:,}", f"{count / summary['rows']:.1%}", MEANINGS[name])
        for name, count in counts.items()
        if count or name not in ("contested", NO_VERDICT)
    ]
    print_table(f"Verdicts on {summary['rows']:,} rows", "<>><", rows)
    print_list("Findings", summary["findings"])
    print_lines(
        "Next",
        f"Open {folder / 'report.html'} to explore the rows.",
        f"Decide on them by keyboard, or fill in new_label in {folder / 'review.csv'}. Then write a corrected copy:",
        f"  hf-difficulty review {shlex.quote(str(folder))}",
        f"  hf-difficulty apply {shlex.quote(str(folder))} DATA --out FILE",
    )


def print_json(figures: dict[str, Any]) -> None:
    say(json.dumps(figures, indent=2, allow_nan=False))


def run_audit(
    job: Callable[..., "Audit"], folder: Path, limits: Sequence[str] | None, *, as_json: bool, quiet: bool
) -> None:
    """Run a scan or an audit, tell its summary, and exit with 1 if it is over a limit."""
    from ..audit import read_gates

    gates = read_gates(limits or ())
    audit = job(quiet=quiet or as_json)
    results = [gate.check(audit.summary) for gate in gates]
    if not pipeline.is_main():
        return
    if as_json:
        print_json(audit.summary | {"gates": results})
    elif not quiet:
        print_summary(audit, folder)
    for each in (failed := [each for each in results if not each["passed"]]):
        found = "the evidence cannot tell" if each["count"] is None else f"{each['count']:,} rows"
        say(f"Failed: {each['name']}: {found}, and the limit is {each['limit']:,}.", err=True)
    if failed:
        raise typer.Exit(1)
