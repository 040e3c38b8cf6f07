"""A recording turned into scores, verdicts and a summary. Needs no torch."""

from typing import TYPE_CHECKING

from .._lazy import lazy_names

if TYPE_CHECKING:
    from .result import Audit

__all__ = ["Audit"]
__getattr__ = lazy_names(__name__, {"Audit": ".result"})
