"""The models whose logits bear on a split's labels: the recorded one, the scan's probe, and cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...measures import LabelNoise, cohen_kappa, epoch_weights
from ...recording import row_chunks, zeros
from ...tasks import Evidence, SplitScores

_POWER_OF_KAPPA = 6  # a model that is clearly better all but decides
_WEIGHT_IN_SAMPLE = 0.25  # a model has partly learned the wrong labels that it was trained on
SHARE_IN_SAMPLE = 0.5  # the same, where outputs are averaged and not log-odds of an error
LOWEST_KAPPA = 0.3  # with less agreement than this, a model's mistakes cannot be told from the labels'
_LOWEST_KAPPA_OF_A_PROBE_ON_PAIRS = 0.6  # it reads each text alone, and gets far on the shortcuts of one


@dataclass(frozen=True)
class Witness:
    """`kappa` is the model's agreement with labels that it did not learn from, where that is known."""

    logits: NDArray[Any]
    noise: LabelNoise
    kappa: float
    can_tell: bool
    is_in_sample: bool = False

    @property
    def weight(self) -> float:
        return float(max(self.kappa, 0.01) ** _POWER_OF_KAPPA * (_WEIGHT_IN_SAMPLE if self.is_in_sample else 1))


def call_witnesses(evidence: Evidence, split: SplitScores) -> Iterator[Witness]:
    sample, probe = split.sample(), evidence.probe_logits(split)
    labels = split.judged_labels[sample]

    def witness(logits: NDArray[Any], most: float = 1, lowest: float = LOWEST_KAPPA) -> Witness:
        kappa = min(_kappa(logits[sample].argmax(axis=1), labels, evidence), most)
        return Witness(logits, LabelNoise.fit(logits[sample].astype(float), labels), kappa, kappa >= lowest)

    if evidence.has_learned and probe is not split.logits:
        # A model can memorise any labels, so on its training rows it counts for what it does on others.
        tests = [each for each in evidence.splits if each.is_a_test]
        kappas = [_kappa(each.columns["predicted"], each.judged_labels, evidence) for each in tests]
        found = witness(_mean_logits(evidence, split), 1 if split.held_out else max(kappas, default=1))
        yield replace(found, is_in_sample=not split.held_out)
    if probe is not None:
        reads_pairs = split.given.texts is not None and split.given.texts.num_columns > 1
        found = witness(probe, lowest=_LOWEST_KAPPA_OF_A_PROBE_ON_PAIRS if reads_pairs else LOWEST_KAPPA)
        if found.can_tell or evidence.has_learned:
            yield found
    if split.given.fold_logits is not None and (
        (found := witness(split.given.fold_logits)).can_tell or evidence.has_learned
    ):
        yield found


def _kappa(predicted: NDArray[Any], labels: NDArray[np.int64], evidence: Evidence) -> float:
    """Cohen's is 0 for labels of one class, however well they are predicted, so then chance means a blind guess."""
    kappa = cohen_kappa(predicted, labels)
    if len(np.unique(labels[labels >= 0])) == 1:
        chance = 1 / len(evidence.classes)
        kappa = ((predicted == labels)[labels >= 0].mean() - chance) / (1 - chance)
    return float(np.nan_to_num(kappa))


def opinions(evidence: Evidence, split: SplitScores) -> list[tuple[NDArray[Any], bool]]:
    """Each model's outputs for a split of any task but classification, and whether it was trained on those labels."""
    probe = evidence.probe_logits(split)
    found = [(each, False) for each in (probe, split.given.fold_logits) if each is not None]
    if probe is not split.recorded.logits and (evidence.has_learned or not found):
        found.append((_mean_logits(evidence, split), not split.held_out))
    return found


def joint_opinion(evidence: Evidence, split: SplitScores) -> NDArray[Any]:
    found = opinions(evidence, split)
    if len(found) == 1:
        return found[0][0]
    joint, weights = zeros(found[0][0].shape), [SHARE_IN_SAMPLE if is_in_sample else 1 for _, is_in_sample in found]
    for rows in row_chunks(joint.shape):
        joint[rows] = np.average([outputs[rows] for outputs, _ in found], axis=0, weights=weights)
    return joint


def _mean_logits(evidence: Evidence, split: SplitScores) -> NDArray[Any]:
    """Each row's logits, averaged over the epochs that saw it."""
    by_epoch, split = epoch_weights(split.accuracy_by_epoch, held_out=split.held_out), split.recorded or split
    if not evidence.has_epochs:
        return split.logits
    mean = zeros(split.logits.shape)
    for rows in row_chunks(split.epochs.shape):
        steps = split.epochs[rows]
        seen = ~np.isnan(steps[..., 0])
        weights = (by_epoch + 1e-9) * seen  # a row may have been seen only late
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        averaged = np.einsum("ne,nek->nk", weights.astype(steps.dtype), np.nan_to_num(steps))
        mean[rows] = np.where(seen.any(axis=1, keepdims=True), averaged, split.logits[rows])
    return mean
