from pathlib import Path
from typing import Annotated

import typer

from ..data.options import DataOptions
from ._options import EvalData, Out, with_options
from ._summary import print_summary


@with_options
def command(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="A recording, or a folder of dynamics_epoch_N.jsonl files.")
    ],
    out: Out,
    reading: DataOptions,
    data: Annotated[str | None, typer.Option(metavar="DATA", help="The training rows, to show their text.")] = None,
    evaluation: EvalData = None,
) -> None:
    """Turn a recording into an audit folder, without training."""
    from ..studies.report import report_recording

    print_summary(report_recording(recording, data, evaluation, out, reading), out)
