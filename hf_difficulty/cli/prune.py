from pathlib import Path
from typing import Annotated, Any

import typer

from .._terminal import plain_console
from ..data.options import DataOptions
from ..studies.options import TrainOptions
from ..studies.prune.options import PruneOptions
from ._options import Data, EvalData, Out, with_options
from ._summary import OUTCOME_STYLES, print_findings


@with_options
def command(
    data: Data,
    out: Out,
    prune: PruneOptions,
    reading: DataOptions,
    training: TrainOptions,
    evaluation: EvalData = None,
    audit: Annotated[
        Path | None, typer.Option(metavar="AUDIT_DIR", help="An audit of DATA to choose the rows by.")
    ] = None,
) -> None:
    """See whether a cut helps: train on chosen subsets, on random ones of equal size, and on all rows.

    Finished runs are kept under --out, so the same command goes on where it stopped.
    """
    from ..studies.progress import Reporter
    from ..studies.prune.study import run_prune

    _print(run_prune(data, evaluation, out, audit, reading, training, prune, Reporter()).summary, out)


def _print(summary: dict[str, Any], out: Path) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    console = plain_console()
    for split, about in summary["splits"].items():
        numbers = (Column(title, justify="right") for title in ("Rows", "Accuracy"))
        table = Table(Column("Trained on", overflow="fold"), *numbers, "Against random", "Against all", box=None)
        for name, trial in {"all": summary["all"], **summary["subsets"], **summary["random"]}.items():
            result = trial["splits"][split]
            gains = [
                gain and Text(f"{100 * gain['difference']:+z5.1f} {gain['outcome']}", OUTCOME_STYLES[gain["outcome"]])
                for gain in (result.get("against_random"), result.get("against_all"))
            ]
            table.add_row(name, f"{trial['rows']:,}", f"{result['accuracy']:.1%}", *gains)
        kind = "held-out" if split == "eval" else "out-of-domain"
        console.print(f"\nAccuracy on {about['rows']:,} {kind} rows of {about['source']}", style="bold")
        console.print(table)
    print_findings(console, summary["findings"])
    budget = f"{summary['all']['steps']:,} steps" if summary["budget"] == "steps" else f"{summary['epochs']} epochs"
    console.print(f"\nEvery run took {budget}. The report is {out / 'README.md'}.", soft_wrap=True)
