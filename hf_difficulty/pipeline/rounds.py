"""One audit following another, so that what was decided is not asked again."""

from os import PathLike
from pathlib import Path

from .._files import as_path
from ..audit import check_destination, holds_audit
from ..errors import DifficultyError
from ..recording import MANIFEST_NAME, ROWS_INDEX
from ..report import save_report
from ..review import carry_over, show_decisions
from .result import Audit
from .resuming import RESUME


def check_folders(
    out: str | PathLike[str] | None, previous: str | PathLike[str] | None
) -> tuple[Path | None, Path | None]:
    """Both as paths, refused before any work is done. Without `previous`, an audit in `out` is the previous one."""
    out, previous = as_path(out), as_path(previous)
    if out is not None:
        check_destination(out)
        theirs = [name for name in ("recording", "model", "checkpoints", RESUME) if any((out / name).glob("*"))]
        # A run that ended within its first epoch left its rows, but no manifest.
        traces = (path for name in (MANIFEST_NAME, ROWS_INDEX) for path in out.glob(f"recording*/{name}"))
        if theirs and not holds_audit(out) and not any(traces):
            raise DifficultyError(
                f"{out} holds a folder {theirs[0]!r} that is not from an audit; choose another --out."
            )
    if previous is not None and not holds_audit(previous):
        raise DifficultyError(f"{previous} is not an audit; give --previous the --out of an earlier scan or audit.")
    return out, previous or out


def finish_round(audit: Audit, out: Path | None, previous: Path | None) -> Audit:
    if previous is not None and previous != out:
        carry_over(previous, out or previous)
    if out is not None:
        save_report(audit, out)
    elif previous is not None:
        show_decisions(audit, previous, overrule=True)
    return audit
