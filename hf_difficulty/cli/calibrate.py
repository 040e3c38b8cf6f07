from pathlib import Path
from typing import Any

from .._terminal import plain_console
from ..data.options import DataOptions
from ..studies.calibration.options import CalibrationOptions
from ..studies.options import TrainOptions
from ._options import Data, EvalData, Out, with_options
from ._summary import OUTCOME_STYLES, print_findings


@with_options
def command(
    data: Data,
    out: Out,
    calibration: CalibrationOptions,
    reading: DataOptions,
    training: TrainOptions,
    evaluation: EvalData = None,
) -> None:
    """Find the training that makes confidence trustworthy, with or without a temperature, and save that model.

    Finished runs are kept under --out, so the same command goes on where it stopped.
    """
    from ..studies.calibration.study import run_calibration
    from ..studies.progress import Reporter

    _print(run_calibration(data, evaluation, out, reading, training, calibration, Reporter()).summary, out)


def _print(summary: dict[str, Any], out: Path) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    console = plain_console()
    for split, about in summary["splits"].items():
        numbers = (Column(title, justify="right") for title in ("Accuracy", "NLL", "ECE", "Floor"))
        table = Table(Column("Method", overflow="fold"), *numbers, "ECE against none", box=None)
        for name, method in summary["methods"].items():
            for scaling, title in (("unscaled", name), ("scaled", "  + temperature")):
                result = method["splits"][split][scaling]
                gain = result["against_none"] and result["against_none"]["ece"]
                gain = gain and Text(f"{gain['difference']:+z.3f} {gain['outcome']}", OUTCOME_STYLES[gain["outcome"]])
                errors = (f"{result[key]:.3f}" for key in ("nll", "ece", "noise_floor"))
                table.add_row(title, f"{result['accuracy']:.1%}", *errors, gain)
        kind = "held-out" if split == "eval" else "out-of-domain"
        console.print(f"\nCalibration on {about['rows']:,} {kind} rows of {about['source']}", style="bold")
        console.print(table)
    print_findings(console, summary["findings"])
    saved = summary["saved_model"]
    console.print(
        f"\nThe model in {out / 'model'} is that of {saved['method']}, at temperature {saved['temperature']:.3g}. "
        f"The report is {out / 'README.md'}.",
        soft_wrap=True,
    )
