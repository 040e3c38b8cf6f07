"""Rows with a number: those that are far off for their kind, conformal intervals, and what single ratings say."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ... import measures
from ...data import flat_lists, number_column, spell_number, strings, whole
from ...measures import NumberNoise, reduce_rows
from ...tasks import NUMBERS, Evidence, SplitScores, rounded
from ._check import Check, Figures, about, count_of
from ._coverage import bounds_by_row
from ._errors import WORTH_A_SUGGESTION, Errors, add_errors
from ._witnesses import joint_opinion

_LOWEST_CORRELATION = 0.3  # with less, a model's mistakes cannot be told from the labels'
_FEWEST_ROWS = 10
_MOST_STEPS = 21  # of a scale of ratings
_CONTESTED = 1.0  # the ratings' standard deviation, in that of the labels
_TIMES_THE_USUAL = 1.5


class Ratings(Check):
    rank, reads = 8, (NUMBERS,)

    def score(self, evidence: Evidence) -> None:
        """A row is contested if its raters differ as much as rows do, and more than they usually do."""
        for split in evidence.splits:
            if (table := split.given.annotations) is None or "ratings" not in table.column_names:
                continue
            ratings, offsets = flat_lists(table["ratings"])
            counts = np.diff(offsets)
            means = reduce_rows(np.add, ratings, offsets) / np.maximum(counts, 1)
            squares = reduce_rows(np.add, (ratings - np.repeat(means, counts)) ** 2, offsets)
            spreads = np.sqrt(measures.ratio(squares, np.maximum(counts - 1, 0)))
            usual = np.sqrt(np.nanmean(spreads**2)) if (counts > 1).any() else evidence.fitted.spread
            split.columns.update(
                ratings=whole(table["ratings"]),
                rating_spread=spreads.astype(np.float32),
                is_contested=spreads > max(_CONTESTED * evidence.fitted.spread, _TIMES_THE_USUAL * usual),
                mean_rating=means,
                rating_variance=measures.ratio(max(usual, 1e-3 * evidence.fitted.spread) ** 2, counts),
            )

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        if not (rated := np.isfinite(spreads := split.columns.get("rating_spread", np.zeros(0)))).any():
            return {}
        return {"ratings": {"rows": rated.sum(), "spread": np.sqrt(np.mean(spreads[rated].astype(float) ** 2))}}

    def findings(self, summary: Figures) -> Iterator[str]:
        if found := next((each["ratings"] for each in summary["splits"].values() if "ratings" in each), None):
            contested = count_of(summary["verdicts"]["contested"], "row is", "rows are")
            sentence = f"{contested} contested. A row's ratings have a standard deviation of {found['spread']:.3g}."
            yield about(sentence, verdict="contested")


class NumberErrors(Errors):
    reads = (NUMBERS,)

    def score(self, evidence: Evidence) -> None:
        """A row's scale depends on its prediction, and on how far off the model is on rows like it."""
        first, spread = evidence.splits[0], evidence.fitted.spread
        known = first.recorded.columns["number"][first.columns["label"] >= 0]
        expected = {split.name: _expected(evidence, split) for split in evidence.splits}
        clues = _clues(evidence, expected)
        noises = {}
        for split in evidence.splits:
            labels, errors, can_tell = split.recorded.columns["number"], np.zeros(len(split.logits)), False
            values, rows = expected[split.name], split.sample()
            if len(rows) >= _FEWEST_ROWS:
                width = max(np.ptp(np.quantile(known, [0.005, 0.995])), spread)
                noise = noises[split.name] = NumberNoise.fit((labels - values)[rows], clues[split.name][rows], width)
                can_tell = measures.correlation(values[rows], labels[rows]).spearman >= _LOWEST_CORRELATION
                if "mean_rating" in split.columns:
                    values = _with_ratings(split, values, noise.scales(clues[split.name]) ** 2)
                errors = noise.errors(np.nan_to_num(labels - values), clues[split.name])
            is_idle = ~(add_errors(evidence, split, errors, can_tell=can_tell) >= WORTH_A_SUGGESTION)
            suggested = np.where(is_idle, np.nan, _like_a_label(values, known, spread))
            faults = (None if np.isnan(x) else f"The evidence points to about {spell_number(x)}." for x in suggested)
            split.columns.update(suggestion=number_column(suggested), fault=strings(faults).cast(pa.string()))
        for split in evidence.splits:
            if (name := evidence.reference_for(split).name) in noises:
                split.columns[f"scale_by_{name}"] = noises[name].scales(clues[split.name])


class NumberFit(Check):
    rank, reads = 70, (NUMBERS,)

    def score(self, evidence: Evidence) -> None:
        """An interval is a multiple of its row's scale, such that it holds the label but for a chance of alpha."""
        for split in evidence.splits:
            reference = evidence.reference_for(split)
            if (scales := split.columns.get(name := f"scale_by_{reference.name}")) is None:
                continue
            rows = reference.sample()
            scores = np.abs(reference.columns["residual"][rows]) / reference.columns[name][rows]
            reaches = scales * bounds_by_row(split, reference, scores, evidence.alpha)
            is_known = split.has_logits & np.isfinite(reaches)
            split.columns["interval_width"] = np.where(is_known, 2 * reaches, np.nan).astype(np.float32)
            split.columns["covered"] = np.abs(split.columns["residual"]) <= reaches * (1 + 1e-6)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        if not split.is_judged:
            return {}
        rows = split.judged_labels >= 0
        pair = split.recorded.logits[rows, 0], split.recorded.columns["number"][rows]
        figures: dict[str, Any] = {
            "rmse": np.sqrt(np.mean((pair[1] - pair[0]) ** 2)),
            "correlation": measures.correlation(*pair).pearson,
        }
        if split.held_out and "interval_width" in split.columns:
            means = {
                name: split.columns[key][rows].mean()
                for name, key in (("coverage", "covered"), ("mean_width", "interval_width"))
            }
            figures["intervals"] = {"alpha": evidence.alpha, **means}
        return figures

    def findings(self, summary: Figures) -> Iterator[str]:
        found = summary["splits"].get(summary["held_out_split"], {}).get("intervals")
        if found and found["mean_width"] and summary["model_learned"]:
            sentence = "Intervals that hold {coverage:.0%} of the labels are {mean_width:.3g} wide on average."
            sentence = sentence.format(**found)
            yield about(sentence, split=summary["held_out_split"], show="uncovered")


def _expected(evidence: Evidence, split: SplitScores) -> NDArray[np.float64]:
    """The models' joint prediction, on the line that fits the labels best."""
    outputs, rows = joint_opinion(evidence, split)[:, 0].astype(float), split.sample()
    if len(rows) < _FEWEST_ROWS or not np.ptp(outputs[rows]):
        return np.asarray(outputs)
    mean, reach = evidence.fitted.mean, 5 * evidence.fitted.spread
    labels, centre = np.clip(split.recorded.columns["number"][rows] - mean, -reach, reach), outputs[rows].mean()
    slope = np.mean((outputs[rows] - centre) * labels) / outputs[rows].var()
    return np.asarray(mean + labels.mean() + max(slope, 0) * (outputs - centre))


def _clues(evidence: Evidence, expected: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float64]]:
    """To each row's scale, by split. The misses that two of them sum up are those of other rows of the first split."""
    scales, first = evidence.fitted, evidence.splits[0]
    level = np.clip((np.concatenate([*expected.values()]) - scales.mean) / scales.spread, -3, 3)
    clues, rows = [np.ones(len(level)), level, level**2], np.flatnonzero(first.judged_labels >= 0)
    if all(split.given.scanned for split in evidence.splits) and len(rows) >= _FEWEST_ROWS:
        neighbours, places = (
            np.vstack([x.given.scanned[key] for x in evidence.splits]) for key in ("neighbours", "components")
        )
        sizes, misses = np.abs(first.recorded.columns["number"] - expected[first.name])[rows], np.ones((len(level), 1))
        misses[rows, 0] = np.minimum(sizes / (measures.trimmed_mean(sizes) + 1e-3 * scales.spread), 3)
        folds = np.where(is_known := np.isin(np.arange(len(level)), rows), np.arange(len(level)) % 10, -1)
        usual = (
            measures.neighbour_means(misses, neighbours, np.ones(1)),
            measures.ridge_predictions(places, misses, is_known, folds),
        )
        clues += [np.log(np.maximum(each[:, 0], 0) + 0.2) for each in usual]
    return dict(zip(expected, measures.in_runs(np.column_stack(clues), map(len, expected.values())), strict=True))


def _with_ratings(split: SplitScores, expected: NDArray[Any], variance: NDArray[Any]) -> NDArray[np.float64]:
    """The prediction and the mean rating, each weighted by its precision."""
    share = np.nan_to_num(variance / (variance + split.columns["rating_variance"]))
    return np.asarray(expected + share * np.nan_to_num(split.columns["mean_rating"] - expected))


def _like_a_label(values: NDArray[Any], known: NDArray[Any], spread: float) -> NDArray[np.float64]:
    """The nearest step of a short scale; otherwise within the labels' range, and with no more digits than they have."""
    if not len(steps := np.unique(known)):
        return np.asarray(values)
    if len(steps) <= min(_MOST_STEPS, len(known) / 5):
        return np.asarray(steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, values)])
    return rounded(np.clip(values, steps[0], steps[-1]), max(spread / 10, 1.0 * (steps % 1 == 0).all()))
