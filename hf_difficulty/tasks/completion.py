"""Instruction data: each row is a prompt and its answer, and the model says how likely the answer's tokens are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import logit

from .. import measures
from ..data import ANSWER_OUTPUTS, COMPLETION
from ..recording import RecordedRows, Recording, StoredLabels, visit_steps
from ._answers import AnswerTask
from ._evidence import Evidence, SplitScores
from ._learning import learning_of
from ._task import ANSWER_SCORES, Choices

LOG_PROB, N_TOKENS = map(ANSWER_OUTPUTS.index, ("log_prob", "tokens"))


class Completion(AnswerTask):
    """A row's confidence is the geometric mean of its tokens' probabilities. That is low for any free text, so the
    row counts as learned if it is no more than two standard deviations below what is usual for its length."""

    rank, name, outputs = 40, COMPLETION, ANSWER_SCORES
    output_names, words = ANSWER_OUTPUTS, ("answer",)
    auto_models: ClassVar = {"text": "AutoModelForCausalLM"}
    other, baseline = "another answer", "an answer's length does"
    wording: ClassVar = {
        **AnswerTask.wording,
        "forgotten": "The model found the answer likely, and then lost it.",
        "toss_up": "The answer is less likely than most of its length.",
        "not_learned": "The model finds the answer much less likely than others of its length.",
        "learned_late": "The model came round to the answer only late.",
        "learned": "The answer is as likely as others of its length.",
    }

    def head(self, class_names: Sequence[str]) -> dict[str, Any]:
        return {}

    def choices(self, outputs: NDArray[Any], labels: StoredLabels) -> Choices | None:
        return None

    def as_recorded(self, recording: Recording, name: str, source: RecordedRows) -> SplitScores:
        epochs = np.asarray(recording.logits(name))
        if (steps := visit_steps(recording, name)) is not None:
            for epoch, when in enumerate(steps.T):
                epochs[:, epoch, LOG_PROB] = measures.as_at_the_end(epochs[:, epoch, LOG_PROB].astype(float), when)
        split = SplitScores.of(recording, name, source, epochs)
        if recording.kept_logits(name) is None:
            split = replace(split, logits=np.where(np.isnan(epochs[:, -1]), split.logits, epochs[:, -1]))
        return split

    def margins(self, outputs: Any, recorded: SplitScores, offsets: Any, fitted: Any) -> NDArray[Any]:
        return np.asarray(logit(np.clip(np.exp(outputs[..., LOG_PROB].astype(float)), 1e-30, 1 - 1e-7)))

    def describe(self, evidence: Evidence, split: SplitScores) -> None:
        recorded, n_rows = split.recorded, len(split.logits)
        final = np.where(split.has_logits[:, None], recorded.logits, np.nan).astype(float)
        lengths = final[:, N_TOKENS]
        by_epoch = [
            measures.among_their_length(each, lengths) for each in recorded.epochs[..., LOG_PROB].T.astype(float)
        ]
        deviations = np.column_stack([*by_epoch, measures.among_their_length(final[:, LOG_PROB], lengths)])
        margins = measures.margins_of_numbers(np.minimum(deviations, 0), 1) + 2 * np.maximum(deviations, 0)
        learning = learning_of(margins[:, :-1], split.columns["label"])
        split.columns.update(
            {name: getattr(learning, name).astype(np.float32) for name in ("correctness", "forgetting_events", "aum")},
            margin=margins[:, -1],
            probability=np.ones(n_rows),
            predicted=np.where(split.has_logits, margins[:, -1] < 0, -1),
            deviations=deviations[:, :-1],
            given=pa.repeat(self.words[0], n_rows),
            prediction=pa.nulls(n_rows, pa.string()),
            answer_tokens=np.nan_to_num(lengths, nan=-1).astype(np.int32),
            loss=(-final[:, LOG_PROB] / np.log(2)).astype(np.float32),
            surprise=-deviations[:, -1].astype(np.float32),
            pvi=_pvi(evidence.recording, split, final).astype(np.float32),
        )
        if (before := evidence.recording.initial_logits(split.name)) is not None:
            split.columns["loss_before"] = -before[:, LOG_PROB] / np.float32(np.log(2))

    def reasons(self, values: Mapping[str, Any]) -> pa.Array:
        """A doubt about the text says more than how likely the model finds it."""
        usual = super().reasons(values)
        return pc.coalesce(pc.if_else(pa.array(values["verdict"] >= 0), values["hint"], None), usual)

    def shows_learning(self, evidence: Evidence, split: SplitScores) -> bool:
        return True

    def describe_label(self, classes: Sequence[str]) -> tuple[str, str]:
        return "a decision", "nothing; an answer is mended in the file itself"


def _pvi(recording: Recording, split: SplitScores, final: NDArray[np.float64]) -> NDArray[np.float64]:
    """In bits a token: by the trained model if it was run without the prompts, or else by that of a scan."""
    if (alone := recording.unprompted_logits(split.name)) is not None:
        return np.asarray((final[:, LOG_PROB] - alone[:, LOG_PROB]) / np.log(2))
    return np.asarray(split.given.scanned.get("pvi", np.full(len(final), np.nan)), float)
