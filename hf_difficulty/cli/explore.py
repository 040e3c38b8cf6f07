from pathlib import Path
from typing import Annotated

import typer

from ..errors import DifficultyError


def command(
    source: Annotated[str, typer.Argument(metavar="DIR", help="An audit folder, or the Hub id of a pushed audit.")],
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 7860.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
) -> None:
    """Open an audit in the Gradio app, which only this machine can reach."""
    from importlib.util import find_spec

    from ..audit import Audit
    from ..hub import fetch_audit

    if find_spec("gradio") is None:
        raise DifficultyError("The app needs Gradio; run `pip install 'gradio>=6.34,<7'`, or open report.html instead.")
    path = Path(source).expanduser()
    is_hub_id = source.startswith("https://") or (len(path.parts) == 2 and not path.parent.exists())
    audit = fetch_audit(source) if is_hub_id else Audit.open(path)

    from ..app import serve_locally

    serve_locally(audit, port=port, browser=browser)
