"""A recording turned into scores, verdicts and a summary. Needs no torch."""

from .result import Audit

__all__ = ["Audit"]
