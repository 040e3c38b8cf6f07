from pathlib import Path
from typing import Annotated

import typer

from ..errors import DifficultyError


def command(
    source: Annotated[str, typer.Argument(metavar="DIR", help="An audit folder, or the Hub id of a pushed audit.")],
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 7860.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
    review: Annotated[Path | None, typer.Option(metavar="DIR", help="Review the candidates that `grow` wrote.")] = None,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Whose decisions these are.")] = None,
) -> None:
    """Open an audit in the Gradio app, which only this machine can reach."""
    from importlib.util import find_spec

    from ..audit import Audit
    from ..hub import fetch_audit
    from ..studies.grow.reviews import Review

    if find_spec("gradio") is None:
        raise DifficultyError("The app needs Gradio; run `pip install 'gradio>=6.34,<7'`, or open report.html instead.")
    if (review is None) != (reviewer is None):
        raise DifficultyError("--review and --reviewer go together: the grown folder, and a name for your decisions.")
    opened = None if review is None else Review(review.expanduser(), reviewer or "")
    path = Path(source).expanduser()
    is_hub_id = source.startswith("https://") or (len(path.parts) == 2 and not path.parent.exists())
    audit = fetch_audit(source) if is_hub_id else Audit.open(path)

    from ..app import serve_locally

    serve_locally(audit, port=port, browser=browser, review=opened)
