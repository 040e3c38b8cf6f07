"""Logits on disk: write, resume and read in chunks. Needs only NumPy."""

from .arrays import LazyArray
from .reader import Recording
from .writer import RecordingWriter

__all__ = ["LazyArray", "Recording", "RecordingWriter"]
