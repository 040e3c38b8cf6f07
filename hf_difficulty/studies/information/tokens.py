"""Texts as words and punctuation marks, whatever the model's own tokenizer makes of them."""

from collections.abc import Iterable

import regex

from ..._wording import UNSPACED

_LETTERS = rf"[^\W{UNSPACED}]+"
_TOKEN = regex.compile(rf"{_LETTERS}(?:['\u2019]{_LETTERS})*|(?=\S)\X")


def tokenise(text: str) -> list[str]:
    """Split a text. A word keeps its inner apostrophes: `isn't` is one token."""
    return _TOKEN.findall(text)


def detokenise(tokens: Iterable[str]) -> str:
    return " ".join(tokens)


def folded(token: str) -> str:
    """The form in which tokens are compared where case does not count."""
    return token.casefold().replace("\u2019", "'")


def shared_tokens(first: str, second: str) -> set[str]:
    """The folded tokens that both texts hold."""
    return set(map(folded, tokenise(first))) & set(map(folded, tokenise(second)))
