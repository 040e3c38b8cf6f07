"""Users' files, labels and votes, read into one clean form.

Names load on first use, so that the command line can import `options` without paying for pyarrow.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_names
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


__getattr__ = lazy_names(__name__, _HOMES)
