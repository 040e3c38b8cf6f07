from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from .._terminal import say
from ..review import SelectOptions
from ._options import AuditDir, Overwrite, with_options


@with_options(SelectOptions)
def command(
    audit: AuditDir,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write; its suffix sets the format.")],
    data: Annotated[
        str | None,
        typer.Option("--data", metavar="DATA", help="The audited data, to copy its rows instead of their scores."),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Choose from this split of the audit alone.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Write a subset of the audited rows: by verdict, by region of the data map, or by any score."""
    from .._wording import counted
    from ..data import CLASSIFICATION
    from ..review import make_selection

    chosen = make_selection(audit, data, out, split, overwrite, **options)
    say(f"Wrote {len(chosen.scores):,} of {counted(chosen.n_rows, 'row')} to {out}.")
    if chosen.task == CLASSIFICATION and (sizes := Counter(chosen.scores["label"].drop_null().to_pylist()).values()):
        say(f"They cover {counted(len(sizes), 'class')}, with {min(sizes):,} to {max(sizes):,} rows each.")
    if data is None:
        say("The file holds their scores; give --data for the rows as your data has them.")
