"""`report.html`: the explorer, as one file that needs no network."""

import base64
import hashlib
import html
import json
import re
from functools import cache
from importlib.resources import files

import jinja2

from ..audit import Audit
from ..errors import DifficultyError
from .explorer_payload import build_payload

MOST_ROWS = 1_000_000
_MOST_ROWS_IN_A_NOTEBOOK = 20_000
_STYLES = ("theme.css", "page.css", "charts.css", "map.css", "table.css", "detail.css")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def render_explorer(audit: Audit, *, max_rows: int = MOST_ROWS) -> str:
    """The whole page, in ASCII.

    An audit with more than `max_rows` rows, or with too much text for a browser, shows a sample that favours the
    doubtful rows, and says so. The page holds whatever text and votes the audit holds.
    """
    if max_rows < 1:
        raise DifficultyError(f"max_rows must be at least 1, not {max_rows}.")
    payload = build_payload(audit, max_rows)
    script, style = _script(), "".join(map(_asset, _STYLES))
    return _template().render(
        title=html.escape(payload.manifest["title"]).encode("ascii", "xmlcharrefreplace").decode(),
        manifest=json.dumps(payload.manifest, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c"),
        early=payload.early,
        late=payload.late,
        script=script,
        style=style,
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def render_frame(audit: Audit, *, max_rows: int = _MOST_ROWS_IN_A_NOTEBOOK) -> str:
    """The page in an `<iframe>` that cannot reach the document around it."""
    return (
        '<iframe title="Audit explorer" sandbox="allow-scripts allow-downloads" '
        'style="width: 100%; height: 860px; border: 0" '
        f'srcdoc="{html.escape(render_explorer(audit, max_rows=max_rows))}"></iframe>'
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


@cache
def _template() -> jinja2.Template:
    source = (files(__package__) / "templates" / "explorer.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined)


@cache
def _script() -> str:
    """`main.js` and the modules that it imports, each in a scope of its own.

    As real modules they would wait for the end of the file, and so for every text, before drawing anything.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name in modules:
            return
        source = _asset(f"{name}.js")
        for _, imported in _IMPORT.findall(source):
            add(imported)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = modules.\2;", source))
        modules[name] = f"modules.{name} = (() => {{\n{body}return {{ {exports} }};\n}})();\n"

    add("main")
    script = '"use strict";\nconst modules = {};\n' + "".join(modules.values())
    return script.encode("ascii", "backslashreplace").decode()


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
