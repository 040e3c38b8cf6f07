"""Limits on an audit's counts, for a build that should fail when the data gets worse."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import DifficultyError
from ..measures import warn
from ..tasks import VERDICTS, as_verdict

_LEAKS = {"leaked": "duplicates", "near_leaked": "near_duplicates"}
_NAMES = (*VERDICTS, *_LEAKS, "outliers")


@dataclass(frozen=True)
class Gate:
    name: str
    limit: float
    is_share: bool

    def check(self, summary: Mapping[str, Any]) -> dict[str, Any]:
        """A count that is unknown is None, and fails. A share of leaks is of the held-out rows."""
        splits, n_rows = list(summary["splits"].values()), summary["rows"]
        if self.name in _LEAKS:
            if not (held_out := [each for each in splits[1:] if each["unlabelled"] < each["rows"]]):
                warn(f"No labelled row is held out, so the limit on {self.name} checks nothing; give --eval.")
            known = [each.get(_LEAKS[self.name], each.get("near_duplicates")) for each in held_out]
            counts, n_rows = [each and each["leaked"] for each in known], sum(each["rows"] for each in held_out)
        elif self.name == "outliers":
            counts = [each.get("outliers") for each in splits]
        else:
            cannot_tell = self.name == "mislabelled" and summary["estimated_label_errors"] is None
            counts = [None if cannot_tell else summary["verdicts"][self.name]]
        count = None if None in counts else sum(counts)
        most = int(self.limit * n_rows / 100 + 1e-9) if self.is_share else int(self.limit)
        return {"name": self.name, "count": count, "limit": most, "passed": count is not None and count <= most}


def read_gates(given: Iterable[str]) -> list[Gate]:
    gates = []
    for text in given:
        found = re.fullmatch(r"\s*([\w-]+)\s*=\s*(?:(\d{1,15})|(\d*\.?\d+)\s*%)\s*", text)
        if not found:
            raise DifficultyError(
                f"--fail-above takes a count or a share, as mislabelled=20 or leaked=2%; not {text!r}."
            )
        if (name := as_verdict(found[1]).replace("-", "_")) not in _NAMES:
            raise DifficultyError(f"--fail-above knows {', '.join(_NAMES)}; not {found[1]!r}.")
        gates.append(Gate(name, float(found[2] or found[3]), is_share=found[2] is None))
    return gates
