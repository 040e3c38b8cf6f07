"""How well the model does: accuracy, its commonest mistakes, usable information and the regions of the data map."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ... import measures
from ...data import CLASSIFICATION
from ...measures import estimate_mean
from ...tasks import CLASS_LOGITS, WORD_LOGITS, Evidence, SplitScores, find_task
from ._check import Check, Figures, about, count_of

_CONFUSIONS_KEPT = 20
_FITS = {
    "entity_f1": "has an entity F1 of {entity_f1:.2f} on {rows}",
    "word_accuracy": "gets {word_accuracy:.1%} of the words of {rows} right",
    "micro_f1": "has a micro F1 of {micro_f1:.2f} on {rows}",
    "loss": "needs {loss:.2f} bits a token for the answers of {rows}",
    "rmse": "is off by {rmse:.3g} (root mean square) on {rows}",
    "accuracy": "gets {accuracy:.1%} of {rows} right",
}


class Performance(Check):
    rank, reads = 50, None

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        figures, recording = _regions(split) if evidence.has_epochs else {}, evidence.recording
        if not split.is_judged:
            return figures
        figures |= {"accuracy": split.accuracy, "accuracy_by_epoch": split.accuracy_by_epoch}
        figures["judged"] = np.count_nonzero(split.judged_labels >= 0)
        if "loss" in split.columns:  # no answer is ever wholly right
            del figures["accuracy_by_epoch"]
        if recording.has_layers(split.name):
            layers = recording.layer_logits(split.name)
            figures["accuracy_by_layer"] = measures.accuracy_by_step(layers, split.judged_labels)
        if split.held_out:
            bits = estimate_mean(split.columns["pvi"])
            figures |= {"v_information": bits.value, "v_information_standard_error": bits.standard_error}
        scored = split.recorded or split
        is_choice = evidence.task.outputs in (CLASS_LOGITS, WORD_LOGITS)
        return figures | {"confusions": _confusions(scored, evidence.classes) if is_choice else []}

    def findings(self, summary: Figures) -> Iterator[str]:
        if (figures := summary["splits"].get(summary["held_out_split"])) is None:
            yield "No labelled held-out row was scored, so accuracy, usable information and calibration are unknown."
            return
        rows, bits = figures.get("judged") or sum(figures["calibration"]["bin_count"]), figures["v_information"]
        fit = next((text for name, text in _FITS.items() if figures.get(name) is not None))
        accuracy = "The model " + fit.format(**figures | {"rows": count_of(rows, "held-out row", "held-out rows")})
        if summary["provenance"].get("scan", {}).get("predicts") and "loss" not in figures:
            where = f"{count_of(rows, 'row', 'rows')} of {summary['held_out_split']}"
            accuracy = "Out of sample, the probe " + fit.format(**figures | {"rows": where})
        missed = {"split": summary["held_out_split"], "show": "missed"}
        blind = find_task(summary.get("task", CLASSIFICATION)).baseline
        unit = "word" if "word_accuracy" in figures else "token" if "loss" in figures else "row"
        if bits is None:
            yield f"{accuracy}."
        elif round(bits, 2) >= 0 or "loss" in figures:
            yield about(f"{accuracy}, and finds {bits:z.2f} bits of usable information per {unit}.", **missed)
        else:
            yield about(
                f"{accuracy}. Its probabilities fit the labels worse than {blind}, so its usable "
                f"information is below zero: {bits:.2f} bits per {unit}.",
                **missed,
            )
        if summary["model_learned"] and figures["confusions"] and (worst := figures["confusions"][0])["rows"] > 1:
            sentence = "Its commonest mistake is to take {label} for {predicted} ({rows:,} {unit}s).".format(
                **worst, unit=unit
            )
            pair = {"show": "missed"} if unit == "word" else {name: worst[name] for name in ("label", "predicted")}
            yield about(sentence, split=missed["split"], **pair)


def _regions(split: SplitScores) -> dict[str, Any]:
    region = split.columns["region"]
    counts = np.bincount(region + 1, minlength=len(measures.REGIONS) + 1)
    ambiguous = split.columns["variability"][region == measures.REGIONS.index("ambiguous")]
    return {
        "regions": dict(zip(measures.REGIONS, counts[1:], strict=True)),
        "variability_cutoff": ambiguous.min() if len(ambiguous) else None,
    }


def _confusions(split: SplitScores, classes: Sequence[str]) -> list[Figures]:
    labels, predicted, n_classes = split.judged_labels, split.columns["predicted"], len(classes)
    is_missed = (labels >= 0) & (predicted != labels)
    pairs, rows = np.unique(labels[is_missed] * n_classes + predicted[is_missed], return_counts=True)
    return [
        {"label": classes[pairs[i] // n_classes], "predicted": classes[pairs[i] % n_classes], "rows": rows[i]}
        for i in np.argsort(-rows, kind="stable")[:_CONFUSIONS_KEPT]
    ]
