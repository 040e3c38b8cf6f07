"""What each method's runs measure, as they are and after temperature scaling."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ... import measures
from ..._outcomes import difference
from ...data import LabelledData
from ...measures import (
    MAX_TEMPERATURE,
    MIN_TEMPERATURE,
    cross_fitted_temperatures,
    ece_by_row,
    estimate_over_runs,
    label_log_probs,
)
from ...recording import Recording
from ..repeats import Figures

Floats = NDArray[np.float64]

EVAL = "eval"
UNSCALED, SCALED = "unscaled", "scaled"
SCORES = ("accuracy", "ece", "nll")


@dataclass(frozen=True, eq=False)
class Predictions:
    """Each seed's `logits` for the rows of one split."""

    logits: Sequence[Floats]
    data: LabelledData

    @cached_property
    def by_row(self) -> dict[str, Floats]:
        """For each of `SCORES`, the rows' parts in it, shape `(rows, seeds)`."""
        labels = self.data.labels
        parts = [
            (each.argmax(axis=1) == labels, ece_by_row(each, labels), -label_log_probs(each, labels, from_logits=True))
            for each in self.logits
        ]
        return dict(zip(SCORES, np.array(parts, float).transpose(1, 2, 0), strict=True))

    def against(self, rival: "Predictions") -> dict[str, Figures]:
        """For each score, the difference from the rival's on the same rows."""
        gains = {score: estimate_over_runs(values, rival.by_row[score]) for score, values in self.by_row.items()}
        return {score: difference(gain, lower_is_better=score != "accuracy") for score, gain in gains.items()}

    def figures(self) -> Figures:
        labels, votes = self.data.labels, self.data.votes
        estimates = {score: estimate_over_runs(values) for score, values in self.by_row.items()}
        by_seed = [
            {
                "noise_floor": measures.calibration(each, labels, from_logits=True).noise_floor,
                "equal_mass_ece": measures.expected_calibration_error(each, labels, from_logits=True, binning="mass"),
                "classwise_ece": measures.classwise_calibration_error(each, labels, from_logits=True),
                "risk_coverage_area": measures.risk_coverage(each, labels, from_logits=True).area,
            }
            for each in self.logits
        ]
        if votes is not None and votes.any():
            for figures, each in zip(by_seed, self.logits, strict=True):
                figures["js_distance"] = measures.human_alignment(each, votes, from_logits=True).js_distance
        pooled = measures.calibration(np.concatenate(self.logits), np.tile(labels, len(self.logits)), from_logits=True)
        return {
            **{score: estimate.value for score, estimate in estimates.items()},
            **{name: np.mean([figures[name] for figures in by_seed]) for name in by_seed[0]},
            "intervals": {
                score: np.clip(estimate.interval, 0, None if score == "nll" else 1)
                for score, estimate in estimates.items()
            },
            "by_seed": {score: values.mean(axis=0) for score, values in self.by_row.items()},
            "bins": {name: getattr(pooled, f"bin_{name}") for name in ("edges", "count", "confidence", "accuracy")},
        }


class MethodResult:
    """One method, trained with each seed.

    Attributes:
        temperatures: For each seed, fitted on all of `eval`. They serve the other splits and the saved model; each
            row of `eval` itself is scaled by a temperature from the other folds.
        predictions: By `UNSCALED` or `SCALED`, then by split.
    """

    def __init__(self, runs: Sequence[Recording], held_out: Mapping[str, LabelledData]) -> None:
        self.runs = runs
        logits = {split: [np.asarray(run.logits(split)[:, -1], np.float64) for run in runs] for split in held_out}
        labels = held_out[EVAL].labels
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The temperature is at its")  # the findings say so, once
            self.temperatures = [measures.fit_temperature(each, labels) for each in logits[EVAL]]
        scaled = {
            split: [
                each / (cross_fitted_temperatures(each, labels)[:, None] if split == EVAL else temperature)
                for each, temperature in zip(by_seed, self.temperatures, strict=True)
            ]
            for split, by_seed in logits.items()
        }
        self.predictions = {
            scaling: {split: Predictions(values[split], data) for split, data in held_out.items()}
            for scaling, values in ((UNSCALED, logits), (SCALED, scaled))
        }

    @property
    def can_be_scaled(self) -> bool:
        """A temperature at a bound comes from rows without an error, or a model that learned nothing."""
        return all(MIN_TEMPERATURE < temperature < MAX_TEMPERATURE for temperature in self.temperatures)

    def figures(self, plain: "MethodResult") -> Figures:
        """Those at the top level are of `eval`, unscaled. Each result is compared with `plain`, unscaled."""
        splits: Figures = {}
        for split, baseline in plain.predictions[UNSCALED].items():
            by_epoch = [
                measures.ece_by_epoch(run.logits(split), run.labels(split), from_logits=True) for run in self.runs
            ]
            splits[split] = {"ece_by_epoch": np.mean(by_epoch, axis=0)}
            for scaling, predictions in self.predictions.items():
                own = predictions[split]
                splits[split][scaling] = {
                    **own.figures(),
                    "against_none": None if own is baseline else own.against(baseline),
                }
        headline = {name: splits[EVAL][UNSCALED][name] for name in (*SCORES, "noise_floor")}
        return {**headline, "temperatures": self.temperatures, "splits": splits}
