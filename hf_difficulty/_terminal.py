"""Printing to a terminal, a log or a notebook."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def plain_console(*, quiet: bool = False) -> "Console":
    """A console that prints users' text as it is, whatever brackets or colons it holds."""
    from rich.console import Console

    return Console(quiet=quiet, markup=False, highlight=False, emoji=False)
