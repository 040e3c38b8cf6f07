from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer


def command(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT_DIR", help="The audit folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write; its suffix sets the format.")],
    data: Annotated[
        str | None,
        typer.Option("--data", metavar="DATA", help="The audited data, to copy its rows instead of their scores."),
    ] = None,
    verdict: Annotated[list[str] | None, typer.Option(help="Keep these verdicts.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="Leave out these verdicts.")] = None,
    region: Annotated[list[str] | None, typer.Option(help="Keep these regions: easy, ambiguous, hard.")] = None,
    by: Annotated[str | None, typer.Option(metavar="SCORE", help="Rank by this score, highest first.")] = None,
    lowest: Annotated[bool, typer.Option("--lowest", help="Rank the lowest first.")] = False,
    top: Annotated[int | None, typer.Option(help="Keep this many rows; at random without --by.")] = None,
    fraction: Annotated[float | None, typer.Option(help="Keep this share of the rows that the filters leave.")] = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Take as many rows of each class.")] = False,
    seed: Annotated[int, typer.Option(help="Breaks ties and seeds random draws.")] = 0,
    split: Annotated[str | None, typer.Option(help="Choose from this split of the audit alone.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file at --out.")] = False,
) -> None:
    """Write a subset of the audited rows: by verdict, by region of the data map, or by any score."""
    from ..audit.select import make_selection
    from ..data._wording import counted

    criteria: dict[str, Any] = {
        "verdict": verdict,
        "without": without,
        "region": region,
        "by": by,
        "lowest": lowest,
        "top": top,
    }
    criteria |= {"fraction": fraction, "balanced": balanced, "seed": seed}
    chosen = make_selection(audit, data, out, split, overwrite, criteria)
    typer.echo(f"Wrote {len(chosen.scores):,} of {counted(chosen.n_rows, 'row')} to {out}.")
    if sizes := Counter(chosen.scores["label"].drop_null().to_pylist()).values():
        typer.echo(f"They cover {counted(len(sizes), 'class')}, with {min(sizes):,} to {max(sizes):,} rows each.")
    if data is None:
        typer.echo("The file holds their scores; give --data for the rows as your data has them.")
