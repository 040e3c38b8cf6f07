"""The steps of `grow_dataset`, in order. Rows pass between them as lists of dicts, to which each step adds keys."""

from .studies.grow.anchors import find_anchors
from .studies.grow.filters import filter_outputs
from .studies.grow.generation import generate
from .studies.grow.merging import merge_reviews
from .studies.grow.prompts import write_prompts
from .studies.grow.ranking import rank_candidates

__all__ = ["filter_outputs", "find_anchors", "generate", "merge_reviews", "rank_candidates", "write_prompts"]
