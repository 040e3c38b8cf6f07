"""A comparison of methods in plain words."""

from ..._outcomes import BETTER, WORSE
from ..repeats import Figures, split_title
from .figures import EVAL, SCALED, UNSCALED
from .options import NONE
from .recommendation import candidate_name


def findings(figures: Figures) -> list[str]:
    on_splits = [_on_split(figures, split) for split in figures["splits"]]
    return [_on_choice(figures), *on_splits, _on_threshold(figures), *figures["notes"]]


def _on_choice(figures: Figures) -> str:
    if (choice := figures["recommendation"]) is None:
        is_traded = any(
            result["against_none"]["ece"]["outcome"] == BETTER
            for split in figures["splits"]
            for result in _fixes(figures, split).values()
        )
        if is_traded:
            return "No method is recommended: each that clearly lowers ECE makes something else clearly worse."
        return "No method is recommended: any gain in ECE is within noise. More held-out rows and --seeds narrow it."
    if choice["method"] == NONE:
        sentence = "Recommended: plain training with temperature scaling. No other way of training clearly beats it."
    else:
        name = candidate_name(choice["method"], choice["scaled"])
        own, plain = (figures["methods"][method]["accuracy"] for method in (choice["method"], NONE))
        sentence = (
            f"Recommended: {name}. It clearly lowers ECE, and makes nothing clearly worse; its held-out accuracy is "
            f"{own:.1%}, against {plain:.1%}."
        )
    return f"{sentence} Not clearly behind it: {', '.join(choice['ties'])}." if choice["ties"] else sentence


def _fixes(figures: Figures, split: str) -> dict[str, Figures]:
    """All results but that of plain training, the lowest ECE first."""
    results = {
        candidate_name(name, scaling == SCALED): method["splits"][split][scaling]
        for name, method in figures["methods"].items()
        for scaling in (UNSCALED, SCALED)
    }
    del results[NONE]
    return dict(sorted(results.items(), key=lambda item: item[1]["ece"]))


def _on_split(figures: Figures, split: str) -> str:
    where = split_title(figures, split)
    plain, fixes = figures["methods"][NONE]["splits"][split][UNSCALED], _fixes(figures, split)
    parts = [
        f"{where}, plain training has an accuracy of {plain['accuracy']:.1%} and an ECE of {plain['ece']:.3f}, "
        f"where chance alone gives {plain['noise_floor']:.3f}."
    ]

    def clearly(outcome: str, score: str) -> dict[str, Figures]:
        return {name: each for name, each in fixes.items() if each["against_none"][score]["outcome"] == outcome}

    for outcome, word in ((BETTER, "lower"), (WORSE, "higher")):
        if listed := ", ".join(f"{name} ({each['ece']:.3f})" for name, each in clearly(outcome, "ece").items()):
            parts.append(f"Clearly {word}: {listed}.")
    if len(parts) == 1:
        parts.append("Every difference in ECE is within noise.")
    for outcome, word in ((BETTER, "more"), (WORSE, "less")):
        methods = {name: each for name, each in clearly(outcome, "accuracy").items() if name in figures["methods"]}
        if listed := ", ".join(f"{name} ({each['accuracy']:.1%})" for name, each in methods.items()):
            parts.append(f"Clearly {word} accurate: {listed}.")
    return " ".join(parts)


def _on_threshold(figures: Figures) -> str:
    model = figures["saved_model"]
    target, points = f"{100 * model['target_accuracy']:g}%", model["at_threshold"]
    if model["threshold"] is None:
        return f"These rows show no confidence above which the saved model is safely {target} accurate."
    sentence = (
        f"For {target} accuracy, let the saved model answer at a confidence of {model['threshold']:.3f} or more, "
        f"which is {points[EVAL]['coverage']:.0%} of the held-out rows, and send the rest to a person."
    )
    for split, point in points.items():
        if split != EVAL:
            reached = f", with an accuracy of {point['accuracy']:.1%}" if point["coverage"] else ""
            sentence += f" On {figures['splits'][split]['source']} it then answers {point['coverage']:.0%}{reached}."
    return sentence
