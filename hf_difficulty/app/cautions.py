"""The warnings of one computation, for showing on the page."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import DifficultyWarning

# Python keeps warnings for the whole process, so without turns one visitor could be shown another's.
_TURN = threading.Lock()


@contextmanager
def collected_cautions() -> Iterator[list[str]]:
    """The list is filled when the block ends."""
    messages: list[str] = []
    with _TURN, warnings.catch_warnings(record=True, action="always") as caught:
        yield messages
    messages += (str(each.message) for each in caught if each.category is DifficultyWarning)
