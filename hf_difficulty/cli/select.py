from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from ..audit.options import SelectOptions
from ._options import with_options


@with_options
def command(
    audit: Annotated[Path, typer.Argument(metavar="AUDIT_DIR", help="The audit folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write; its suffix sets the format.")],
    criteria: SelectOptions,
    data: Annotated[
        str | None,
        typer.Option("--data", metavar="DATA", help="The audited data, to copy its rows instead of their scores."),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Choose from this split of the audit alone.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a file at --out.")] = False,
) -> None:
    """Write a subset of the audited rows: by verdict, by region of the data map, or by any score."""
    from ..audit.select import make_selection
    from ..data._wording import counted

    chosen = make_selection(audit, data, out, split, overwrite, criteria)
    typer.echo(f"Wrote {len(chosen.scores):,} of {counted(chosen.n_rows, 'row')} to {out}.")
    if sizes := Counter(chosen.scores["label"].drop_null().to_pylist()).values():
        typer.echo(f"They cover {counted(len(sizes), 'class')}, with {min(sizes):,} to {max(sizes):,} rows each.")
    if data is None:
        typer.echo("The file holds their scores; give --data for the rows as your data has them.")
