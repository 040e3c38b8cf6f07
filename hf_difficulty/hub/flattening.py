"""A metric's script and the modules that it needs, as one flat folder that stands without this package.

`evaluate.load` fetches a script and the files that the script itself names in `from .name import ...`, but neither
folders nor what those files import in turn. So `hf_difficulty.measures.votes` becomes `hd_measures_votes.py`, the
imports are rewritten to match, and the script names every one of the files.
"""

import ast
from importlib.util import resolve_name
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_NOTICE = "# Assembled from the source of hf_difficulty (Apache-2.0) by `hf-difficulty push-metrics`; edit it there.\n"


def flatten(script: Path) -> dict[str, str]:
    """The source of each file, by name."""
    source, pending = _rewrite(script, package="")
    files: dict[str, str] = {}
    while pending:
        module = pending.pop()
        if (name := _flat_name(module)) not in files and (path := _file_of(module)):
            files[name], needed = _rewrite(path, module if path.stem == "__init__" else module.rpartition(".")[0])
            pending |= needed
    source += "\n\n# evaluate downloads only the files that this script names.\n"
    source += "".join(f"from .{name} import __name__ as _\n" for name in sorted(files))
    return {f"{name}.py": _NOTICE + text for name, text in {script.stem: source, **files}.items()}


def _rewrite(path: Path, package: str) -> tuple[str, set[str]]:
    """A file's source with its imports from this package made flat, and the modules that they name."""
    source = path.read_text(encoding="utf-8")
    lines, needed = source.split("\n"), set()
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    for node in sorted(imports, key=lambda node: -node.lineno):
        if isinstance(node, ast.Import):
            if any(_file_of(alias.name) for alias in node.names):
                raise ImportError(f"{path}:{node.lineno} cannot be published; write it as `from ... import ...`.")
            continue
        module = resolve_name("." * node.level + (node.module or ""), package)
        if not _file_of(module):
            continue
        submodules = [alias for alias in node.names if _file_of(f"{module}.{alias.name}")]
        needed |= {f"{module}.{alias.name}" for alias in submodules}
        statements = [
            f"from . import {_flat_name(f'{module}.{alias.name}')} as {alias.asname or alias.name}"
            for alias in submodules
        ]
        if members := [ast.unparse(alias) for alias in node.names if alias not in submodules]:
            if module == _PACKAGE.name:  # Its __init__ would bring in everything.
                raise ImportError(f"{path}:{node.lineno} cannot be published; import {members[0]} from its module.")
            needed.add(module)
            statements.append(f"from .{_flat_name(module)} import {', '.join(members)}")
        lines[node.lineno - 1 : node.end_lineno] = [" " * node.col_offset + statement for statement in statements]
    return "\n".join(lines), needed


def _file_of(module: str) -> Path | None:
    """The source of a module of this package. Names are compared exactly, whatever the disk makes of case."""
    root, *parts = module.split(".")
    path = _PACKAGE.joinpath(*parts)
    if root != _PACKAGE.name or not path.parent.is_dir():
        return None
    if path in path.parent.iterdir() and (path / "__init__.py").is_file():
        return path / "__init__.py"
    return next((file for file in path.parent.iterdir() if file.name == f"{path.name}.py"), None)


def _flat_name(module: str) -> str:
    return "_".join(["hd", *module.split(".")[1:]])
