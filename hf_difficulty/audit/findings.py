"""The summary in plain words, the most pressing finding first."""

from collections.abc import Iterator, Mapping
from typing import Any

Figures = Mapping[str, Any]

_ACCURACY_TO_ACCUSE = 0.8
_ECE_WORTH_FIXING = 0.02
_DEGREES = (
    (0.15, "says next to nothing of"),
    (0.45, "only weakly tracks"),
    (0.7, "partly tracks"),
    (2, "closely tracks"),
)


def findings(summary: Figures) -> list[str]:
    sentences = [*_labels(summary), *_threshold_samples(summary), *_duplicates(summary), *_people(summary)]
    if summary["held_out_split"] is None:
        sentences.append(
            "No labelled held-out row was scored, so accuracy, usable information and calibration are unknown."
        )
    else:
        held_out = summary["splits"][summary["held_out_split"]]
        sentences += _performance(held_out, summary["model_learned"])
        if summary["model_learned"]:
            sentences += _confidence(held_out)
    return sentences


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}" if number else f"No {one}"


def _labels(summary: Figures) -> Iterator[str]:
    if not summary["model_learned"]:
        yield "The model learned nothing beyond how common each class is, so it judges no row."
    if (estimate := summary["estimated_label_errors"]) is not None:
        flagged = summary["verdicts"]["mislabelled"]
        sentence = f"{_count(flagged, 'row looks', 'rows look')} mislabelled"
        if estimate > max(1, 1.1 * flagged):
            share = estimate / (summary["rows"] - sum(each["unlabelled"] for each in summary["splits"].values()))
            sentence += f"; counting the less certain cases, about {estimate:,} labels ({share:.1%}) may be wrong"
        yield f"{sentence}."
        if flagged and summary["model_learned"] and (summary["accuracy"] or 1) < _ACCURACY_TO_ACCUSE:
            yield "The model is often wrong here, so many of those may be its own mistakes; a larger one would tell."


def _threshold_samples(summary: Figures) -> Iterator[str]:
    for each in summary["splits"].values():
        if "below_aum_threshold" in each:
            yield f"Threshold samples put {each['below_aum_threshold']:,} training rows below the AUM of a wrong label."


def _duplicates(summary: Figures) -> Iterator[str]:
    splits = {name: each for name, each in summary["splits"].items() if "duplicates" in each}
    if conflicting := sum(each["duplicates"]["conflicting"] for each in splits.values()):
        yield f"{conflicting:,} rows share their text with a row that has another label."
    for name, each in splits.items():
        if each["held_out"] and (leaked := each["duplicates"]["leaked"]):
            yield f"{_count(leaked, 'row', 'rows')} of {name} can also be found among the training rows."


def _people(summary: Figures) -> Iterator[str]:
    with_votes = [each["votes"] for each in summary["splits"].values() if "votes" in each]
    if not with_votes:
        return
    rows, uncertain = (sum(each[name] for each in with_votes) for name in ("rows", "uncertain_labels"))
    yield (
        f"{_count(summary['verdicts']['contested'], 'row is', 'rows are')} contested. More votes could still change "
        f"the majority on {uncertain:,} of {_count(rows, 'row', 'rows')} with votes ({uncertain / rows:.0%}; certainty "
        "below 0.99)."
    )
    votes = summary["splits"].get(summary["held_out_split"], {}).get("votes", with_votes[0])
    if "ua_accuracy" in votes:
        yield (
            f"Allowing for that doubt, held-out accuracy is {votes['ua_accuracy']:.1%} (standard deviation "
            f"{votes['ua_accuracy_std']:.1%}), against {votes['majority_accuracy']:.1%} by majority."
        )
    found = {name: each["spearman"] for name, each in votes.get("correlations", {}).items() if each["spearman"]}
    if found and summary["model_learned"]:
        best = max(found, key=found.__getitem__)
        degree = next(word for bound, word in _DEGREES if found[best] < bound)
        yield (
            f"What is hard for the model {degree} what people disagree on: "
            f"the best rank correlation is {found[best]:.2f}, for {best}."
        )


def _performance(figures: Figures, has_learned: bool) -> Iterator[str]:
    rows, bits = sum(figures["calibration"]["bin_count"]), figures["v_information"]
    accuracy = f"The model gets {figures['accuracy']:.1%} of {_count(rows, 'held-out row', 'held-out rows')} right"
    if round(bits, 2) >= 0:
        yield f"{accuracy}, and finds {bits:z.2f} bits of usable information per row."
    else:
        yield (
            f"{accuracy}. Its probabilities fit the labels worse than the class frequencies do, so its usable "
            f"information is below zero: {bits:.2f} bits per row."
        )
    if has_learned and figures["confusions"] and (worst := figures["confusions"][0])["rows"] > 1:
        yield f"Its commonest mistake is to take {worst['label']} for {worst['predicted']} ({worst['rows']:,} rows)."


def _confidence(figures: Figures) -> Iterator[str]:
    calibration = figures["calibration"]
    ece, floor = figures["ece"], figures["ece_noise_floor"]
    measured = f"ECE {ece:.3f}, where a perfectly calibrated model would score {floor:.3f}"
    if ece <= 1.5 * floor and floor > 2 * _ECE_WORTH_FIXING:
        yield f"There are too few held-out rows to show a fault in its confidence: {measured}."
    elif ece <= max(1.5 * floor, _ECE_WORTH_FIXING):
        yield f"Its confidence can be trusted: {measured}."
    else:
        bins = zip(calibration["bin_count"], calibration["bin_confidence"], strict=True)
        confidence = sum(count * mean for count, mean in bins if count) / sum(calibration["bin_count"])
        lead = confidence - figures["accuracy"]
        fault = "overconfident" if lead > 0 else "underconfident"
        if abs(lead) < ece / 3:
            fault = "overconfident on some rows and underconfident on others"
        sentence = f"It is {fault}: {measured}."
        if figures["temperature"] and figures["ece_after_temperature"] < ece:
            sentence += (
                f" Dividing its logits by {figures['temperature']:.2f} brings that to "
                f"{figures['ece_after_temperature']:.3f}."
            )
        yield sentence
