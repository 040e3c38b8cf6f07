"""Whether a difference is more than noise. Standard library only, for `--help`."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .measures import Estimate

BETTER, WORSE, UNCLEAR = "better", "worse", "within noise"


def difference(gain: "Estimate", *, lower_is_better: bool = False, bound: float = math.inf) -> dict[str, Any]:
    """A paired difference with its interval, and whether that shows it to be more than noise."""
    low, high = (min(max(end, -bound), bound) for end in gain.interval)
    above, below = (WORSE, BETTER) if lower_is_better else (BETTER, WORSE)
    return {
        "difference": gain.value,
        "interval": [low, high],
        "outcome": above if low > 0 else below if high < 0 else UNCLEAR,
    }
