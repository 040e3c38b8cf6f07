"""Logits on disk: write, resume and read in chunks. Needs only NumPy."""

from .arrays import LazyArray
from .reader import Recording

__all__ = ["LazyArray", "Recording"]
