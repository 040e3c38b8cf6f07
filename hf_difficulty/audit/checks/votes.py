"""What the votes say of the labels, of the annotators and of the model."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import measures
from ...data import Judgements
from ...tasks import Evidence, SplitScores, bounded_sample
from ..columns import COLUMNS
from ._check import Check, Figures, about, count_of

_CERTAIN = 0.99
_RELIABILITIES = (0.25, 0.5, 1, 2, 5, math.inf)
_ROWS_COMPARED = 10_000
_FEWEST_ROWS_TO_CALIBRATE = 40
_COMPARED = ("confidence", "variability", "aum", "pvi", "early_exit", "entropy", "set_size")
_DEGREES = (
    (0.15, "says next to nothing of"),
    (0.45, "only weakly tracks"),
    (0.7, "partly tracks"),
    (2, "closely tracks"),
)


class Disagreement(Check):
    rank = 40

    def score(self, evidence: Evidence) -> None:
        for split in evidence.splits:
            if (votes := split.given.votes) is not None:
                weighed: Any = split.weighed_votes
                split.columns.update(votes=votes, weighed_votes=weighed)
                value = np.where(votes.any(axis=1), measures.next_vote_value(weighed), np.nan)
                split.columns["next_vote_value"] = value.astype(np.float32)
                split.columns["annotation_entropy"] = measures.annotation_entropy(votes).astype(np.float32)
                split.columns["annotation_certainty"] = measures.annotation_certainty(votes).astype(np.float32)

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        votes = split.given.votes
        return {} if votes is None or not votes.any() else {"votes": _summarise(evidence, split, votes)}

    def findings(self, summary: Figures) -> Iterator[str]:
        with_votes = [each["votes"] for each in summary["splits"].values() if "votes" in each]
        if not with_votes:
            return
        rows, uncertain = (sum(each[name] for each in with_votes) for name in ("rows", "uncertain_labels"))
        yield about(
            f"{count_of(summary['verdicts']['contested'], 'row is', 'rows are')} contested. More votes could still "
            f"change the majority on {uncertain:,} of {count_of(rows, 'row', 'rows')} with votes "
            f"({uncertain / rows:.0%}; not unanimous, and certainty below {_CERTAIN}); "
            "next_vote_value says where to ask first.",
            verdict="contested",
        )
        votes = summary["splits"].get(summary["held_out_split"], {}).get("votes", with_votes[0])
        if "ua_accuracy" in votes:
            yield about(
                f"Allowing for that doubt, held-out accuracy is {votes['ua_accuracy']:.1%} (standard deviation "
                f"{votes['ua_accuracy_std']:.1%}), against {votes['majority_accuracy']:.1%} by majority.",
                view="votes",
            )
        found = {name: each["spearman"] for name, each in votes.get("correlations", {}).items() if each["spearman"]}
        if found and summary["model_learned"]:
            best = max(found, key=found.__getitem__)
            degree = next(word for bound, word in _DEGREES if found[best] < bound)
            yield about(
                f"What is hard for the model {degree} what people disagree on: "
                f"the best rank correlation is {found[best]:.2f}, for {best}.",
                view="votes",
            )


def _summarise(evidence: Evidence, scored: SplitScores, votes: NDArray[Any]) -> dict[str, Any]:
    """Counts cover every row with votes. The comparisons with the model use at most 10,000 of them, at random."""
    has_votes, judgements, classes = votes.any(axis=1), scored.given.judgements, evidence.classes
    is_unanimous = (np.count_nonzero(votes, axis=1) == 1) & (votes.sum(axis=1) > 1)
    is_countable = bool((votes == np.round(votes)).all()) and votes.sum(axis=1).max() > 1
    figures = {
        "rows": np.count_nonzero(has_votes),
        "votes_per_row": votes.sum() / np.count_nonzero(has_votes),
        "mean_entropy": np.nanmean(scored.columns["annotation_entropy"], dtype=np.float64),
        "uncertain_labels": np.count_nonzero((scored.columns["annotation_certainty"] < _CERTAIN) & ~is_unanimous),
        "krippendorff_alpha": measures.krippendorff_alpha(votes) if is_countable else None,
    }
    if judgements and scored.consensus:
        figures |= _annotators(judgements, scored)
    rows = bounded_sample(np.flatnonzero(has_votes & scored.has_logits), len(classes), _ROWS_COMPARED)
    if len(rows):
        figures["correlations"] = _correlations(scored, rows)
    if len(rows) and scored.held_out:
        figures |= _model_against_votes(scored.logits[rows], votes[rows], evidence.alpha)
    return figures


def _annotators(judgements: Judgements, scored: SplitScores) -> dict[str, Any]:
    names, consensus, labels = judgements.annotator_names, scored.consensus, scored.columns["label"]
    weights: Any = scored.rater_weights
    counts = np.bincount(judgements.annotators)
    return {
        "consensus_differs": np.count_nonzero((consensus.labels != labels) & (consensus.labels >= 0) & (labels >= 0)),
        "annotators": [
            {
                "name": names[index],
                "votes": counts[index],
                "reliability": consensus.reliability[index],
                "weight": weights[index],
            }
            for index in np.argsort(consensus.reliability)
            if counts[index]
        ],
    }


def _correlations(scored: SplitScores, rows: NDArray[np.intp]) -> dict[str, Any]:
    """Of each model score, turned to rise with difficulty, with the entropy of the votes."""
    found = {}
    for name in _COMPARED:
        if name in scored.columns:
            values = COLUMNS[name].harder * scored.columns[name][rows].astype(float)
            if name == "set_size":
                values[values <= 0] = 1.5  # an empty set shows more doubt than a single class does
            result = measures.correlation(values, scored.columns["annotation_entropy"][rows])
            found[name] = {"spearman": result.spearman, "interval": result.spearman_interval, "rows": result.n}
    return found


def _model_against_votes(logits: NDArray[Any], votes: NDArray[Any], alpha: float) -> dict[str, Any]:
    alignment = measures.human_alignment(logits, votes, from_logits=True)
    scores = [measures.ua_accuracy(logits, votes, reliability=each, from_logits=True) for each in _RELIABILITIES]
    figures = {
        "ua_accuracy": scores[_RELIABILITIES.index(1)].mean,
        "ua_accuracy_std": scores[_RELIABILITIES.index(1)].std,
        "majority_accuracy": scores[-1].mean,
        "by_reliability": [
            {"reliability": each, "accuracy": score.mean, "std": score.std}
            for each, score in zip(_RELIABILITIES[:-1], scores[:-1], strict=True)
        ],
        **{name: getattr(alignment, name) for name in ("js_distance", "kl", "dist_ce", "ent_ce")},
    }
    if len(logits) >= max(_FEWEST_ROWS_TO_CALIBRATE, 4 / alpha):
        figures["aggregated_coverage"] = _aggregated_coverage(measures.softmax(logits), votes, alpha)
    return figures


def _aggregated_coverage(probs: NDArray[Any], votes: NDArray[Any], alpha: float) -> dict[str, Any]:
    """The share of votes that conformal sets hold. Each half of the rows gets its sets from the other half."""
    in_first = np.random.default_rng(0).permutation(len(probs)) % 2 == 0
    sets = {name: np.zeros(probs.shape, bool) for name in ("majority", "votes")}
    for fitted in (in_first, ~in_first):
        predictors = {
            "majority": measures.ConformalPredictor.fit(probs[fitted], votes[fitted].argmax(axis=1), alpha=alpha),
            "votes": measures.ConformalPredictor.fit_votes(probs[fitted], votes[fitted], alpha=alpha),
        }
        for name, predictor in predictors.items():
            sets[name][~fitted] = predictor.predict(probs[~fitted])
    return {
        "alpha": alpha,
        **{
            name: {"coverage": measures.aggregated_coverage(each, votes), "mean_set_size": each.sum(axis=1).mean()}
            for name, each in sets.items()
        },
    }
