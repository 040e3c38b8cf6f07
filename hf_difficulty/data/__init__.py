"""Users' files, labels and votes, read into one clean form.

Names load on first use, so that the command line can import `options` without paying for pyarrow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .options import DataOptions

if TYPE_CHECKING:
    from .labelled import Judgements, LabelledData, hold_out
    from .reading import read_evaluation, read_labelled, read_splits
    from .votes import Votes, read_votes

_HOMES = {
    "Judgements": ".labelled",
    "LabelledData": ".labelled",
    "Votes": ".votes",
    "read_votes": ".votes",
    "hold_out": ".labelled",
    "read_evaluation": ".reading",
    "read_labelled": ".reading",
    "read_splits": ".reading",
}

__all__ = [
    "DataOptions",
    "Judgements",
    "LabelledData",
    "Votes",
    "hold_out",
    "read_evaluation",
    "read_labelled",
    "read_splits",
    "read_votes",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
