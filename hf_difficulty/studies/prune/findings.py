"""A study of pruning in plain words."""

from collections.abc import Iterator

from ..._outcomes import BETTER, UNCLEAR, WORSE
from ..repeats import Figures, split_title

_BASELINES = {"against_all": "all rows", "against_random": "as many random rows"}


def findings(figures: Figures) -> list[str]:
    sentences = [sentence for split in figures["splits"] for sentence in _on_split(figures, split)]
    for name, subset in figures["subsets"].items():
        if n_missing := subset["missing_classes"]:
            sentences.append(f"{name} has no row of {n_missing} of the classes, so its models cannot learn them.")
    return [*sentences, *figures["skipped"]]


def _on_split(figures: Figures, split: str) -> Iterator[str]:
    where = split_title(figures, split)
    for key, baseline in _BASELINES.items():
        gains = {name: subset["splits"][split][key] for name, subset in figures["subsets"].items()}
        ranked = sorted(gains.items(), key=lambda item: -item[1]["difference"])
        better, worse, unclear = (
            [(name, gain) for name, gain in ranked if gain["outcome"] == outcome]
            for outcome in (BETTER, WORSE, UNCLEAR)
        )
        if key == "against_all":
            baseline += f" ({figures['all']['splits'][split]['accuracy']:.1%})"
        parts = [f"{where}, {'these beat' if better else 'no subset clearly beats'} training on {baseline}"]
        parts[0] += f": {_with_points(better)}." if better else "."
        if unclear:
            widest = max(gain["interval"][1] - gain["difference"] for _, gain in unclear)
            parts.append(f"Within noise (margins up to {100 * widest:.1f} points): {_with_points(unclear)}.")
        if worse:
            parts.append(f"Worse: {_with_points(worse)}.")
        yield " ".join(parts)


def _with_points(gains: list[tuple[str, Figures]]) -> str:
    return ", ".join(f"{name} ({100 * gain['difference']:+z.1f})" for name, gain in gains)
