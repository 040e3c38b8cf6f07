from pathlib import Path
from typing import Annotated, Any

import typer

from .._terminal import plain_console
from ..data.options import DataOptions
from ..studies.information.options import InformationOptions
from ..studies.options import TrainOptions
from ._options import Data, EvalData, Out, with_options
from ._summary import print_findings


@with_options
def command(
    data: Data,
    out: Out,
    information: InformationOptions,
    reading: DataOptions,
    training: TrainOptions,
    evaluation: EvalData = None,
    audit: Annotated[
        Path | None, typer.Option(metavar="AUDIT_DIR", help="An audit of DATA to add the results to.")
    ] = None,
) -> None:
    """Find shortcuts: train on parts of the input, and measure the usable information in each.

    Finished models are kept under --out, so the same command goes on where it stopped.
    The exit code is 1 if a --test fails.
    """
    from ..studies.information.study import run_information
    from ..studies.progress import Reporter

    study = run_information(data, evaluation, out, audit, reading, training, information, Reporter())
    _print(study.summary, out)
    if not study.passed:
        raise typer.Exit(1)


def _print(summary: dict[str, Any], out: Path) -> None:
    from rich.table import Column, Table

    console = plain_console()
    numbers = (Column(title, justify="right") for title in ("Bits", "95% interval", "Of full", "Accuracy"))
    views = Table(Column("View", overflow="fold"), *numbers, box=None)
    for name, view in summary["views"].items():
        share = "" if view["share_of_full"] is None else f"{view['share_of_full']:z.0%}"
        interval = "{:z.3f} to {:z.3f}".format(*view["interval"])
        views.add_row(name, f"{view['v_information']:z.3f}", interval, share, f"{view['accuracy']:.1%}")
    console.print(f"\nUsable information on {summary['rows']['eval']:,} held-out rows", style="bold")
    console.print(views)

    print_findings(console, summary["findings"])

    if summary["tests"]:
        console.print("\nTests", style="bold")
    for test in summary["tests"]:
        outcome, style = ("passed", "green") if test["passed"] else ("FAILED", "red")
        doubt = "; its interval includes the tolerance" if test["is_close"] else ""
        line = f" {outcome} {test['test']}: {test['v_information']:z.3f} bits, needs {test['needs']}{doubt}"
        console.print(line, style=style, soft_wrap=True)
    console.print(f"\nThe report is {out / 'README.md'}.", soft_wrap=True)
