from pathlib import Path
from typing import Annotated

import typer

from ..studies.options import TrainOptions
from ._options import Out, with_options
from ._summary import print_summary


@with_options
def command(
    out: Out = Path("demo-audit"),
    *,
    training: TrainOptions,
    max_rows: Annotated[int | None, typer.Option(metavar="N", help="Audit a random sample of this many words.")] = None,
) -> None:
    """Audit a sentiment lexicon with ten human ratings a word. It includes offensive words."""
    from ..studies.demo import run_demo
    from ..studies.progress import Reporter

    print_summary(run_demo(out, training, Reporter(), max_rows=max_rows), out)
