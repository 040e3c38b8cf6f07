"""The probability that each label is wrong, and the label to put in its place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import measures
from ..measures._validation import warn
from ..measures.label_noise import ASSUMED_RATE, LabelNoise, epoch_weights, label_error_given_votes
from ..recording import Recording
from ..recording.arrays import row_chunks
from .scores import Scored
from .spill import zeros

_WORTH_A_SUGGESTION = 0.1


def add_label_errors(
    recording: Recording, scored: Scored, votes: NDArray[Any] | None, is_rare: NDArray[np.bool_], has_learned: bool
) -> None:
    """Add `label_error` and `suggested_label`. They are missing where neither the model nor the votes can say."""
    labels = scored.columns["label"]
    noise = None
    if has_learned and scored.is_judged:
        evidence, sample = _evidence(recording, scored), scored.sample()
        noise = LabelNoise.fit(evidence[sample].astype(float), labels[sample], held_out=scored.held_out)
        noise = noise.distrusting(is_rare)
        if noise.is_assumed:
            warn(
                f"The model is too weak on {scored.name} to measure how many labels are wrong, so label_error assumes "
                f"{ASSUMED_RATE:.0%}; a larger model or more epochs would tell."
            )

    errors, suggestions = zeros(labels.shape), zeros(labels.shape, np.int32)
    for rows in row_chunks(scored.logits.shape):
        error, other = np.full(rows.stop - rows.start, np.nan), scored.columns["rival"][rows]
        if noise:
            error, other = noise.judge(evidence[rows].astype(float), np.maximum(labels[rows], 0))
            error[~scored.has_logits[rows]] = np.nan
        if votes is not None:
            error, other = label_error_given_votes(votes[rows], labels[rows], error, other)
        errors[rows] = np.where(labels[rows] >= 0, error, np.nan)
        suggestions[rows] = np.where(errors[rows] >= _WORTH_A_SUGGESTION, other, -1)
    scored.columns.update(label_error=errors, suggested_label=suggestions)


def _evidence(recording: Recording, scored: Scored) -> NDArray[np.float32]:
    """Each row's logits, averaged over the epochs that saw it. After step logits, the kept model is one more epoch."""
    epochs, labels = recording.logits(scored.name), scored.judged_labels
    agreement = measures.accuracy_by_step(epochs, labels)
    adds_kept = recording.logits_source(scored.name) == "step" and recording.kept_logits(scored.name) is not None
    if adds_kept:
        agreement = np.append(agreement, scored.accuracy)
    weights = epoch_weights(agreement, held_out=scored.held_out) + 1e-9  # a row may have been seen only late

    evidence = zeros(scored.logits.shape)
    for rows in row_chunks(epochs.shape):
        steps = np.concatenate([epochs[rows], scored.logits[rows, None]], axis=1) if adds_kept else epochs[rows]
        seen = ~np.isnan(steps[..., 0])
        steps[~seen] = 0
        shares = weights * seen / np.maximum(seen @ weights, 1e-30)[:, None]
        evidence[rows] = np.einsum("ne,nek->nk", shares.astype(steps.dtype), steps)
    return evidence
