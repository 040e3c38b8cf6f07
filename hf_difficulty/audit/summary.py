"""Figures for each split and for the whole dataset, ready for JSON."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import measures
from .._files import plain
from .._version import __version__
from ..errors import DifficultyWarning
from ..measures._blocks import ratio
from ..measures.estimates import estimate_mean
from ..recording import Recording
from .duplicates import Duplicates
from .people import summarise_votes
from .scores import Scored
from .sources import Source
from .storage import FORMAT_VERSION
from .verdicts import VERDICT_OF_RULE, VERDICTS

_HEADLINES = ("accuracy", "v_information", "v_information_standard_error", "ece", "ece_noise_floor", "temperature")
_CONFUSIONS_KEPT = 20


def summarise(
    recording: Recording, splits: dict[str, dict[str, Any]], sources: Mapping[str, Source], classes: Sequence[str]
) -> dict[str, Any]:
    """The headline figures are those of the first held-out split with labels; the counts cover every split."""
    held_out = next((name for name, each in splits.items() if each["held_out"] and "calibration" in each), None)
    estimates = [
        each["estimated_label_errors"] for each in splits.values() if each["estimated_label_errors"] is not None
    ]
    notes = (note for source in sources.values() for note in source.notes)
    return {
        "format_version": FORMAT_VERSION,
        "rows": sum(each["rows"] for each in splits.values()),
        "classes": list(classes),
        "held_out_split": held_out,
        **{name: splits[held_out][name] if held_out else None for name in _HEADLINES},
        "verdicts": {name: sum(each["verdicts"][name] for each in splits.values()) for name in VERDICTS},
        "no_verdict": sum(each["no_verdict"] for each in splits.values()),
        "estimated_label_errors": sum(estimates) if estimates else None,
        "notes": list(dict.fromkeys(notes)),
        "splits": splits,
        "provenance": {
            **{key: value for key, value in plain(recording.metadata).items() if key != "notes"},
            "audited_by": f"hf_difficulty {__version__}",
            "null_model": f"label frequencies of {next(iter(splits))}, plus one",
            "logits": {name: recording.logits_source(name) for name in splits},
            "predictions": {
                name: "last recorded logits" if recording.kept_logits(name) is None else "kept model" for name in splits
            },
            "data": {name: plain(source.provenance) for name, source in sources.items() if source.provenance},
        },
    }


def summarise_split(
    recording: Recording,
    scored: Scored,
    source: Source,
    duplicates: Duplicates | None,
    classes: Sequence[str],
    alpha: float,
) -> dict[str, Any]:
    columns, epochs = scored.columns, scored.epochs
    verdicts = np.bincount(VERDICT_OF_RULE[columns["rule"]] + 1, minlength=len(VERDICTS) + 1)
    regions = np.bincount(columns["region"] + 1, minlength=len(measures.REGIONS) + 1)
    is_ambiguous = columns["region"] == measures.REGIONS.index("ambiguous")
    has_estimate = not np.isnan(columns["label_error"]).all()
    figures: dict[str, Any] = {
        "rows": len(epochs),
        "unlabelled": np.count_nonzero(columns["label"] < 0),
        "held_out": scored.held_out,
        "epochs": epochs.shape[1],
        **dict.fromkeys(_HEADLINES),
        "verdicts": dict(zip(VERDICTS, verdicts[1:], strict=True)),
        "no_verdict": verdicts[0],
        "estimated_label_errors": round(np.nansum(columns["label_error"], dtype=np.float64)) if has_estimate else None,
        "regions": dict(zip(measures.REGIONS, regions[1:], strict=True)),
        "variability_cutoff": columns["variability"][is_ambiguous].min() if is_ambiguous.any() else None,
    }
    if scored.is_judged:
        figures |= _accuracy(recording, scored) | _by_class(scored, classes, alpha)
        if scored.held_out:
            figures |= _held_out_figures(scored)
    if source.below_aum_threshold is not None:
        figures["below_aum_threshold"] = np.count_nonzero(source.below_aum_threshold)
    if duplicates:
        flags = {"rows": duplicates.group >= 0, "conflicting": duplicates.conflict, "leaked": duplicates.leaked}
        figures["duplicates"] = {name: np.count_nonzero(flag) for name, flag in flags.items()}
    if source.votes is not None and source.votes.any():
        figures["votes"] = summarise_votes(scored, source.votes, source.judgements, classes, alpha)
    return dict(plain(figures))


def _accuracy(recording: Recording, scored: Scored) -> dict[str, Any]:
    labels = scored.judged_labels
    figures = {
        "accuracy": scored.accuracy,
        "accuracy_by_epoch": scored.accuracy_by_epoch,
    }
    if recording.has_layers(scored.name):
        figures["accuracy_by_layer"] = measures.accuracy_by_step(recording.layer_logits(scored.name), labels)
    return figures


def _by_class(scored: Scored, classes: Sequence[str], alpha: float) -> dict[str, Any]:
    is_judged, n_classes = scored.judged_labels >= 0, len(classes)
    labels = scored.judged_labels[is_judged]
    predicted, size, covered = (scored.columns[name][is_judged] for name in ("predicted", "set_size", "covered"))
    is_missed = predicted != labels
    pairs, pair_rows = np.unique(labels[is_missed] * n_classes + predicted[is_missed], return_counts=True)
    figures: dict[str, Any] = {
        "confusions": [
            {"label": classes[pairs[i] // n_classes], "predicted": classes[pairs[i] % n_classes], "rows": pair_rows[i]}
            for i in np.argsort(-pair_rows, kind="stable")[:_CONFUSIONS_KEPT]
        ]
    }
    if scored.held_out and size.min() >= 0:
        rows = np.bincount(labels, minlength=n_classes)
        coverage, mean_size = (ratio(np.bincount(labels, each, n_classes), rows) for each in (covered, size))
        figures["conformal"] = {
            "alpha": alpha,
            "coverage": covered.mean(),
            "mean_set_size": size.mean(),
            "empty_rate": (size == 0).mean(),
            "by_class": {
                classes[k]: {"rows": rows[k], "coverage": coverage[k], "mean_set_size": mean_size[k]}
                for k in np.flatnonzero(rows).tolist()
            },
        }
    return figures


def _held_out_figures(scored: Scored) -> dict[str, Any]:
    calibration = measures.calibration(scored.logits, scored.judged_labels, from_logits=True)
    information = estimate_mean(scored.columns["pvi"])
    return {
        "v_information": information.value,
        "v_information_standard_error": information.standard_error,
        "ece": calibration.ece,
        "ece_noise_floor": calibration.noise_floor,
        "calibration": vars(calibration),
        **_temperature(scored),
    }


def _temperature(scored: Scored) -> dict[str, Any]:
    """The temperature to use, and the ECE to expect from it: each half of the rows is scaled by the other's fit."""
    sample = np.random.default_rng(0).permutation(scored.sample())
    logits, labels = scored.logits[sample], scored.judged_labels[sample]
    halves = slice(0, None, 2), slice(1, None, 2)
    try:
        with warnings.catch_warnings(action="error", category=DifficultyWarning):
            temperature = measures.fit_temperature(logits, labels)
            for fitted, scaled in (halves, halves[::-1]) if len(sample) > 1 else ():
                logits[scaled] /= measures.fit_temperature(scored.logits[sample[fitted]], labels[fitted])
    except DifficultyWarning:  # at a bound: the rows hold no error, or the logits no information
        return {}
    ece = measures.expected_calibration_error(logits, labels, from_logits=True)
    return {"temperature": temperature, "ece_after_temperature": ece}
