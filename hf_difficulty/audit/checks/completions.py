"""Answers that do not fit their prompt, or that are empty, cut or caught in a loop."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit, logit

from ... import scanning
from ...data import name_column
from ...tasks import ANSWER_SCORES, Evidence, SplitScores
from ._check import Figures, about, count_of
from ._errors import WORTH_A_SUGGESTION, Errors, add_faults, below_an_accusation

_FAULTS = {
    "empty answer": (0.99, "The answer is empty."),
    "repeating answer": (0.9, "The answer repeats itself."),
    "cut answer": (0.8, "The answer seems to be cut off."),
    "unfit answer": (0, "The answer does not seem to be for this prompt."),
    "unlikely answer": (0, "The model finds the answer far less likely than others of its length."),
}
_HINTS = (  # for a doubt that is too weak to accuse: of the last three faults, and of a mismatch
    "The answer may be cut off.",
    "The answer may not be for this prompt.",
    "The answer is less likely than others of its length.",
    "The answer may omit or add something that its prompt specifies.",
)
_MOST_REPEATED = 0.5
_DOUBT_OF_A_MISMATCH = 0.4  # it ranks a row, but does not accuse it
_SURPRISE_TO_ACCUSE = 4  # standard deviations


class AnswerErrors(Errors):
    reads = (ANSWER_SCORES,)

    def score(self, evidence: Evidence) -> None:
        for split in evidence.splits:
            n_rows, table = len(split.logits), split.given.texts
            texts = [table[name].to_pylist() for name in ("prompt", "completion")] if table else []
            fit = split.given.scanned or (scanning.fit_from_letters(*texts) if texts else {})
            surprise = np.nan_to_num(_mean_surprise(split))
            doubts = np.column_stack(
                [_flaws(texts, n_rows), _unfit(fit, n_rows), expit(1.5 * (surprise - _SURPRISE_TO_ACCUSE))]
            )
            if "fit" in fit:
                split.columns["prompt_fit"] = fit["fit"]
            worst = np.where((doubts[:, :3] > 0.5).any(axis=1), doubts[:, :3].argmax(axis=1), doubts.argmax(axis=1))
            errors = 1 - np.prod(1 - doubts[:, 3:], axis=1)
            mismatch = np.zeros(n_rows)
            if texts:
                split.columns["mismatch"] = scanning.mismatches(*texts)
                mismatch = _DOUBT_OF_A_MISMATCH * split.columns["mismatch"] ** 2
            errors += (1 - errors) * mismatch
            hinted = np.column_stack([doubts[:, 2:], mismatch])
            errors = np.where(doubts[:, 3:].max(axis=1) > 0.5, errors, below_an_accusation(errors))
            add_faults(evidence, split, errors, doubts[:, :3].max(axis=1), can_tell=True)
            worst = np.where(split.columns["label_error"] > 0.5, worst, -1)
            split.columns.update(
                suggestion=pa.nulls(n_rows, pa.string()),
                hint=name_column(np.where(hinted.max(axis=1) >= WORTH_A_SUGGESTION, hinted.argmax(axis=1), -1), _HINTS),
                error_kind=name_column(worst, list(_FAULTS)),
                fault=name_column(worst, [sentence for _, sentence in _FAULTS.values()]),
            )

    def summarise(self, evidence: Evidence, split: SplitScores) -> Figures:
        kinds = Counter(split.columns["error_kind"].to_pylist())
        loss = {"loss": np.nanmean(split.columns["loss"], dtype=np.float64)} if split.is_judged else {}
        return {**super().summarise(evidence, split), "error_kinds": {kind: kinds[kind] for kind in _FAULTS}, **loss}

    def findings(self, summary: Figures) -> Iterator[str]:
        kinds = sum((Counter(each["error_kinds"]) for each in summary["splits"].values()), Counter())
        sentence = f"{count_of(kinds.total(), 'answer looks', 'answers look')} faulty"
        parts = ", ".join(f"{kind.removesuffix(' answer')} ({count:,})" for kind, count in kinds.most_common())
        yield about(f"{sentence}: {parts}.", verdict="mislabelled") if kinds else f"{sentence}."


def _flaws(texts: list[list[str]], n_rows: int) -> NDArray[np.float64]:
    """A doubt for each of the faults that show in the text alone."""
    if not texts:
        return np.zeros((n_rows, 3))
    answers = texts[1]
    flags: list[Any] = [
        [not text.strip() for text in answers],
        [scanning.repeated_share(text) > _MOST_REPEATED for text in answers],
        scanning.chances_of_a_cut(answers),
    ]
    return np.transpose(flags) * np.array([doubt for doubt, _ in _FAULTS.values()][:3])


def _unfit(fit: Any, n_rows: int) -> NDArray[np.float64]:
    return expit(logit(fit["share_moved"].astype(float)) - fit["fit"]) if "fit" in fit else np.zeros(n_rows)


def _mean_surprise(split: SplitScores) -> NDArray[np.float64]:
    """Over the epochs, since a model learns a bad answer late but does learn it."""
    deviations = split.columns["deviations"]
    return np.asarray(-np.nansum(deviations, axis=1) / np.maximum(np.isfinite(deviations).sum(axis=1), 1))
