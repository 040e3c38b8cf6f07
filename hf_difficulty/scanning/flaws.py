"""What is wrong with an answer on its face: that it goes round in a loop, or stops in mid-sentence."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from .._wording import UNSPACED

_RUN, _FEWEST_RUNS = 4, 8  # words in a run that may repeat
WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_FEWEST_WORDS_OF_PROSE = 8
_ITEM = regex.compile(r"\s|[-*•|#]|\d+[.)]|(\w+ ?){1,3}:")
_OPEN_END = regex.compile(r"[\p{L}\p{N},:;(\-]\s*\Z")
_LAST_OF_A_SENTENCE = regex.compile(r"\w+(?=[.!?。])")
_FEWEST_USES, _MOST_FINAL = 20, 0.02  # of a word that does not end sentences, such as "the"
_NEVER_LAST = frozenset("the a an and or but of with from than as if because which their its your my our".split())  # noqa: SIM905
_USUAL_CUTS = 0.01
_TEXTS_COUNTED = 20_000


def repeated_share(text: str) -> float:
    """Of a text's runs of four words, those that it has had before."""
    words = WORD.findall(text.lower())
    runs = list(zip(*(words[at:] for at in range(_RUN)), strict=False))
    return 1 - len(set(runs)) / len(runs) if len(runs) >= _FEWEST_RUNS else 0


def ends_open(text: str) -> bool:
    """Whether it stops in a word, at a comma or inside a block of code."""
    return bool(_OPEN_END.search(text[-20:])) or text.count("```") % 2 == 1


def chances_of_a_cut(texts: Sequence[str]) -> NDArray[np.float64]:
    """For each text, from 0 to 1.

    A text surely was cut if it stops at a comma, in a block of code, in part of a word, or at a word that ends no
    sentence in this data. Those tell how many of the others were, that may only lack their full stop.
    """
    sample = "\n".join(texts[:: len(texts) // _TEXTS_COUNTED + 1]).lower()
    uses, as_last = Counter(WORD.findall(sample)), Counter(_LAST_OF_A_SENTENCE.findall(sample))
    inner = {word for word, count in uses.items() if count >= _FEWEST_USES and as_last[word] <= _MOST_FINAL * count}
    inner |= _NEVER_LAST
    common = sorted(word for word, count in uses.items() if count > 2)

    def is_surely_cut(text: str) -> bool:
        last = text.split()[-1]
        longer = common[(at := bisect_right(common, last)) : at + 1]
        is_part = uses[last] <= 1 and bool(longer) and longer[0].startswith(last) and len(longer[0]) > len(last) + 1
        return last in inner or last.endswith(",") or is_part

    is_prose = np.array([*map(_ends_in_prose, texts)])
    is_open = np.array([ends_open(text) and len(WORD.findall(text)) >= _FEWEST_WORDS_OF_PROSE for text in texts], bool)
    is_sure = np.array([each and is_surely_cut(text) for text, each in zip(texts, is_open, strict=True)], bool)
    share_sure = max(sum(uses[word] for word in inner) / max(uses.total(), 1), 0.1)
    is_open &= is_prose
    n_others = max(is_sure.sum() * (1 / share_sure - 1), _USUAL_CUTS * is_prose.sum())
    chances = is_open * min(1, n_others / max((is_open & ~is_sure).sum(), 1))
    return np.where(is_sure | [text.count("```") % 2 == 1 for text in texts], 1, chances)


def _ends_in_prose(text: str) -> bool:
    """Whether its last line is long enough for a sentence, and no item of a list, which may well end without a stop."""
    last = text.rstrip().rpartition("\n")[2]
    return len(WORD.findall(last)) >= _FEWEST_WORDS_OF_PROSE and not _ITEM.match(last)
