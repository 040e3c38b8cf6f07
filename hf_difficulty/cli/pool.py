from pathlib import Path
from typing import Annotated, Any

import typer

from .._terminal import plain_console
from ..data.options import DataOptions
from ..studies.pool.options import PoolOptions
from ._options import EvalData, Out, with_options
from ._summary import print_findings

_DATA_HELP = "What to train on, as in audit. With --recording it is optional: the recorded rows, for texts and votes."


@with_options
def command(
    out: Out,
    pool: PoolOptions,
    reading: DataOptions,
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help=_DATA_HELP)] = None,
    evaluation: EvalData = None,
) -> None:
    """Score held-out rows with several models or seeds, and compare their difficulty with people's.

    Finished runs are kept under --out, so the same command goes on where it stopped.
    """
    from ..studies.pool.study import run_pool
    from ..studies.progress import Reporter

    _print(run_pool(data, evaluation, out, reading, pool, Reporter()).summary, out)


def _print(summary: dict[str, Any], out: Path) -> None:
    from rich.table import Column, Table

    from ..studies.pool.figures import by_pair

    console = plain_console()
    scored = summary["splits"]["eval"]["indicators"]
    against, meaning = ("H_ent", "people's disagreement")
    if against not in scored["means"]:
        against, meaning = ("M_avg_ckpt_p", "the difficulty of the label")
    titles = ("All rows", "95% interval", "Models fail", "Models succeed")
    table = Table("Indicator", *(Column(title, justify="right") for title in titles), box=None)
    halves = [by_pair(scored["correlations"][half]) for half in ("all", "fail", "succeed")]
    for name in (name for name in scored["means"] if name.startswith("M_") and name != against):
        overall, fail, succeed = (half[against, name] for half in halves)
        ends = overall["spearman_interval"]
        interval = "" if None in ends else " to ".join(map(_number, ends))
        table.add_row(name, _number(overall["spearman"]), interval, *(_number(x["spearman"]) for x in (fail, succeed)))
    console.print(f"\nSpearman's correlation with {meaning} ({against})", style="bold")
    console.print(table)
    print_findings(console, summary["findings"])
    console.print(f"\nThe report is {out / 'README.md'}; each row's scores are in {out / 'scores'}.", soft_wrap=True)


def _number(value: float | None) -> str:
    return "\N{EN DASH}" if value is None else f"{value:z.2f}"
