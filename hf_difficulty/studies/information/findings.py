"""A study's figures in plain sentences."""

from collections.abc import Iterator
from typing import Any

_NOTABLE_BITS = 0.05
_CLASSES_WITH_CUES, _CUES_A_CLASS = 5, 5


def findings(summary: dict[str, Any]) -> list[str]:
    return [*shareable_findings(summary), *_cues(summary)]


def shareable_findings(summary: dict[str, Any]) -> list[str]:
    """The sentences that quote nothing from the rows."""
    sentences = [*_views(summary), *_conditionals(summary)]
    if _informs(summary["views"]["full"]):
        sentences += [*_classes(summary), *_threshold(summary), *_agreement(summary)]
    return [sentence[0].upper() + sentence[1:] for sentence in (*sentences, *_epochs(summary))]


def clear_cues(cues: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those whose loss is above 0 beyond its interval."""
    return [cue for cue in cues if _informs(cue)]


def _informs(figure: dict[str, Any]) -> bool:
    return figure["interval"][0] > 0


def _bits(figure: dict[str, Any]) -> str:
    low, high = figure["interval"]
    return f"{figure['v_information']:z.2f} bits ({low:z.2f} to {high:z.2f})"


def _views(summary: dict[str, Any]) -> Iterator[str]:
    full, *others = summary["views"].values()
    if _informs(full):
        entropy = summary["null"]["entropy"]
        yield f"the full input gives the model {_bits(full)} of usable information, of {entropy:.2f} in the label."
    else:
        yield (
            f"the model found no usable information in the full input: {_bits(full)}. Either the labels do not follow "
            "from the input, or it takes more rows or another model to learn them."
        )
    for view in sorted(others, key=lambda view: -view["v_information"]):
        if not _informs(view):
            yield f"{view['description']} carries no measurable information: {_bits(view)}."
        elif (share := view["share_of_full"]) is None:
            yield f"{view['description']} carries {_bits(view)}."
        elif view["share_interval"][0] > 1 and view["v_information"] - full["v_information"] > _NOTABLE_BITS:
            yield f"{view['description']} gives this model more than the full input does: {_bits(view)}."
        else:
            yield f"{view['description']} carries {share:.0%} of the usable information: {_bits(view)}."


def _conditionals(summary: dict[str, Any]) -> Iterator[str]:
    views = summary["views"]
    for each in summary["conditional"]:
        if _informs(views[each["given"]]):  # beyond nothing, a view adds what it has alone
            added = _bits(each) if _informs(each) else f"nothing measurable: {_bits(each)}"
            yield f"to {views[each['given']]['description']}, {views[each['view']]['description']} adds {added}."


def _classes(summary: dict[str, Any]) -> Iterator[str]:
    classes = [each for each in summary["views"]["full"]["by_class"] if each["rows"] > 1]
    classes.sort(key=lambda each: each["mean_pvi"])
    if classes and classes[0]["interval"][1] < classes[-1]["interval"][0]:
        hardest, easiest = classes[0], classes[-1]
        yield (
            f"mean PVI is lowest for the class {hardest['name']} ({hardest['mean_pvi']:z.2f} bits) and highest for "
            f"{easiest['name']} ({easiest['mean_pvi']:z.2f})."
        )


def _threshold(summary: dict[str, Any]) -> Iterator[str]:
    found = summary["threshold"]
    if found["pvi"] is not None:
        yield (
            f"predictions turn wrong at a PVI of {found['pvi']:z.2f} bits; that rule holds for "
            f"{found['agreement']:.0%} of the rows."
        )


def _agreement(summary: dict[str, Any]) -> Iterator[str]:
    for kind, subject in {
        "seeds": "between seeds, PVI has",
        "models": "between models, PVI has",
        "annotators": "PVI and the share of annotators who chose the label have",
    }.items():
        if values := [each["spearman"] for each in summary["agreement"][kind] if each["spearman"] is not None]:
            span = " to ".join(dict.fromkeys(f"{value:z.2f}" for value in (min(values), max(values))))
            yield f"{subject} a rank correlation of {span}."


def _epochs(summary: dict[str, Any]) -> Iterator[str]:
    full = summary["views"]["full"]
    *earlier, last = full["by_epoch"]
    if earlier and (gain := last["v_information"] - max(each["v_information"] for each in earlier)) > _NOTABLE_BITS:
        yield f"the last epoch still added {gain:.2f} bits, so more epochs may find more."
    if full["v_information"] - last["v_information"] > _NOTABLE_BITS:
        yield (
            f"after epoch {full['epoch']}, which is the one reported, the model overfits: V-information falls to "
            f"{last['v_information']:z.2f} bits, while accuracy goes from {full['accuracy']:.1%} to "
            f"{last['accuracy']:.1%}."
        )


def _cues(summary: dict[str, Any]) -> Iterator[str]:
    if not (summary["cues"] and _informs(summary["views"]["full"])):
        return
    found = {name: cues for name, every in summary["cues"]["by_class"].items() if (cues := clear_cues(every))}
    for name in sorted(found, key=lambda name: -found[name][0]["bits"])[:_CLASSES_WITH_CUES]:
        tokens = ", ".join(f'"{cue["token"]}"' for cue in found[name][:_CUES_A_CLASS])
        yield f"The strongest cues for {name}: {tokens}."
