import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from .._terminal import plain_console
from ..studies.grow.options import CompareOptions, GeneratorOptions, GrowOptions
from ..studies.options import TrainOptions
from ._options import Out, with_options
from ._summary import print_findings


@with_options
def command(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT_DIR", help="An audit made with --keep-checkpoints.")],
    out: Out,
    growing: GrowOptions,
    generating: GeneratorOptions,
    comparing: CompareOptions,
    training: TrainOptions,
    merge: Annotated[bool, typer.Option("--merge", help="Generate nothing; only apply the reviews.")] = False,
    review: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A reviewer's sheet; repeat it. Default: candidates.csv and reviews/."),
    ] = None,
) -> None:
    """Have a language model write new rows like the ambiguous ones, for people to review.

    Outputs are kept under --out as they arrive, so the same command goes on where it stopped.
    Of the train options, all but --seed serve only --compare, whose default model is the audit's.
    """
    from ..studies.grow.study import run_grow

    study = run_grow(audit, out, growing, generating, comparing, training, tuple(review or ()), merge=merge)
    _print(study.summary, audit, out)


def _print(summary: dict[str, Any], audit: Path, out: Path) -> None:
    from rich.table import Column, Table

    console = plain_console()
    stages = Table(Column(), Column(justify="right"), box=None, show_header=False)
    for stage, count in {**summary["stages"], "not discarded": summary["review"]["rows"]}.items():
        stages.add_row(stage, f"{count:,}")
    console.print("\nLeft after each stage", style="bold")
    console.print(stages)
    print_findings(console, summary["findings"])

    steps = [f"The dataset and its card are in {out / 'dataset'}."]
    if summary["review"]["reviewed"] < summary["review"]["rows"]:
        source, folder = shlex.quote(str(audit)), shlex.quote(str(out))
        steps += [
            f"Fill in new_label in {out / 'candidates.csv'}, or review in the app; then merge:",
            f"  hf-difficulty explore {source} --grown {folder} --reviewer NAME",
            f"  hf-difficulty grow {source} --out {folder} --merge",
        ]
    console.print("\nNext", style="bold")
    for step in steps:
        console.print(f" {step}", soft_wrap=True)
