from typing import Annotated

import typer

from ..data.options import DataOptions
from ..studies.options import TrainOptions
from ._options import Data, EvalData, Out, with_options
from ._summary import print_summary


@with_options
def command(
    data: Data,
    out: Out,
    reading: DataOptions,
    training: TrainOptions,
    evaluation: EvalData = None,
    aum_threshold: Annotated[
        bool, typer.Option("--aum-threshold", help="Train twice more, for a second opinion from threshold samples.")
    ] = False,
) -> None:
    """Fine-tune a model on DATA once, and score every row.

    Without --eval, a tenth of the rows is held out of training, and scored too.
    """
    from ..studies.audit import run_audit
    from ..studies.progress import Reporter

    print_summary(run_audit(data, evaluation, out, reading, training, Reporter(), aum_threshold), out)
