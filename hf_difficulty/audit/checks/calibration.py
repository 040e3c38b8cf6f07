"""Whether the model's confidence on held-out rows can be trusted, and the temperature that would mend it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import measures
from ...errors import DifficultyWarning
from ...tasks import CLASS_LOGITS, LABEL_LOGITS, REWARDS, WORD_LOGITS, Evidence, SplitScores, bounded_sample
from ._check import Check, Figures, about

_ECE_WORTH_FIXING = 0.02


class Confidence(Check):
    rank, reads = 60, (CLASS_LOGITS, WORD_LOGITS, LABEL_LOGITS, REWARDS)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        if not (split.held_out and split.is_judged):
            return {}
        scored = split.recorded or split
        logits, labels, sample = scored.logits, scored.judged_labels, scored.sample()
        if scored.targets is not None and split.recorded:
            logits, labels = evidence.task.choices(logits[sample], (labels[sample], scored.targets[sample]))
            sample = bounded_sample(np.arange(len(labels)), 2)
        found = measures.calibration(logits, labels, from_logits=True)
        return {
            "ece": found.ece,
            "ece_noise_floor": found.noise_floor,
            "calibration": vars(found),
            **_temperature(logits, labels, sample),
        }

    def findings(self, summary: Figures) -> Iterator[str]:
        if (figures := summary["splits"].get(summary["held_out_split"])) is None or not summary["model_learned"]:
            return
        calibration = figures["calibration"]
        ece, floor = figures["ece"], figures["ece_noise_floor"]
        measured = f"ECE {ece:.3f}, where a perfectly calibrated model would score {floor:.3f}"
        if ece <= 1.5 * floor and floor > 2 * _ECE_WORTH_FIXING:
            sentence = f"There are too few held-out rows to show a fault in its confidence: {measured}."
            yield about(sentence, view="calibration")
        elif ece <= max(1.5 * floor, _ECE_WORTH_FIXING):
            yield about(f"Its confidence can be trusted: {measured}.", view="calibration")
        else:
            bins = zip(*(calibration[f"bin_{name}"] for name in ("count", "confidence", "accuracy")), strict=True)
            lead = sum(count * (sure - right) for count, sure, right in bins if count) / sum(calibration["bin_count"])
            fault = "overconfident" if lead > 0 else "underconfident"
            if abs(lead) < ece / 3:
                fault = "overconfident on some rows and underconfident on others"
            sentence = f"It is {fault}: {measured}."
            if figures["temperature"] and figures["ece_after_temperature"] < 0.9 * ece:
                sentence += (
                    f" Dividing its logits by {figures['temperature']:.2f} brings that to "
                    f"{figures['ece_after_temperature']:.3f}."
                )
            yield about(sentence, view="calibration")


def _temperature(given: NDArray[Any], labels: NDArray[np.int64], sample: NDArray[np.intp]) -> dict[str, Any]:
    """The temperature to use, and the ECE to expect from it: no row is scaled by a fit that saw it."""
    logits, labels = given[sample], labels[sample]
    try:
        with warnings.catch_warnings(action="error", category=DifficultyWarning):
            temperature = measures.fit_temperature(logits, labels)
    except DifficultyWarning:  # at a bound: the rows hold no error, or the logits no information
        return {}
    if len(sample) > 1:
        logits /= measures.cross_fitted_temperatures(logits, labels)[:, None]
    ece = measures.expected_calibration_error(logits, labels, from_logits=True)
    return {"temperature": temperature, "ece_after_temperature": ece}
