"""Small pieces of messages, and of the words in users' texts."""

import re
from collections.abc import Iterable

# For `regex`: these scripts put no spaces between words, so each character counts as one.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


def without_flags(message: str, ending: str = ".") -> str:
    """A reader's message without the flag that closes it, for a file to which the flags do not apply."""
    return re.sub(r"(,? or give|; give its|; choose one with|;) --\w[^;]*$", ending, message)


def counted(amount: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{amount:,} {noun if amount == 1 else plural}"


def listed(names: Iterable[str], *, most: int = 8) -> str:
    """Quoted names on one line, cut short where they are long or many."""
    names = list(names)
    shown = ", ".join(repr(name if len(name) <= 40 else f"{name[:37]}...") for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown or "none"


def first_line(error: Exception) -> str:
    """What another library's error says, fit to stand inside one of our messages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
