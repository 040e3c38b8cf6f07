"""What a task and the checks know of the rows while they score them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import measures
from ..recording import RecordedRows, Recording, logits_at_epoch_ends, row_chunks, zeros

_ROWS_FITTED = 200_000
_FEWEST_ROWS_OF_A_TEST = 20
_MOST_CONFUSION_CELLS = 2**24  # Dawid-Skene keeps a class-by-class matrix for each annotator
_VALUES_FITTED = 2**22


@dataclass(frozen=True)
class SplitScores:
    """One split while it is audited. Each entry of `columns` has a value a row: NaN, or -1, where there is none.

    Attributes:
        logits: The kept model's, or else each row's last recorded ones; zeros for a row that has neither.
        has_logits: Whether the row has either.
        judged_labels: The labels, with -1 also for the rows without logits.
        epochs: The logits at the end of each epoch, which may lie on disk.
        recorded: Where a row is not one choice among classes, the split as it was recorded. The logits here then set
            each row's whole label, as class 0, against everything else.
        offsets: For tags, where each row's words begin among those of `recorded`.
        targets: The soft labels.
    """

    name: str
    held_out: bool
    logits: NDArray[np.floating[Any]]
    has_logits: NDArray[np.bool_]
    judged_labels: NDArray[np.int64]
    columns: dict[str, Any]
    epochs: Any
    given: RecordedRows
    recorded: Any = None
    offsets: Any = None
    targets: Any = None

    @classmethod
    def of(cls, recording: Recording, name: str, given: RecordedRows, epochs: Any = None) -> Self:
        labels, held_out = recording.labels(name), recording.held_out(name)
        logits, has_logits = _final_logits(recording, name)
        columns = {"label": labels, "in_sample": np.full(len(labels), not held_out)}
        judged_labels = np.where(has_logits, labels, -1)
        epochs, targets = (
            logits_at_epoch_ends(recording, name) if epochs is None else epochs,
            recording.soft_labels(name),
        )
        return cls(name, held_out, logits, has_logits, judged_labels, columns, epochs, given, targets=targets)

    @property
    def is_training(self) -> bool:
        """Whether these are the rows to learn from. In a scan they are held out as well, each in its turn."""
        return not self.held_out or self.name == "train"

    @property
    def is_judged(self) -> bool:
        return bool((self.judged_labels >= 0).any())

    @property
    def is_a_test(self) -> bool:
        """Whether enough labelled rows are held out here to say how good the model is."""
        return self.held_out and bool(np.count_nonzero(self.judged_labels >= 0) >= _FEWEST_ROWS_OF_A_TEST)

    @property
    def accuracy(self) -> float:
        return float((self.columns["predicted"] == self.judged_labels)[self.judged_labels >= 0].mean())

    @cached_property
    def accuracy_by_epoch(self) -> NDArray[np.float64]:
        return measures.accuracy_by_step(self.epochs, self.judged_labels)

    @cached_property
    def consensus(self) -> Any:
        """What the Dawid-Skene model makes of the votes, if it is known who cast them."""
        votes, n_classes = self.given.judgements, self.logits.shape[1]
        if not votes or not len(votes.items) or len(votes.annotator_names) * n_classes**2 > _MOST_CONFUSION_CELLS:
            return None
        return measures.dawid_skene(
            votes.items, votes.annotators, votes.labels, n_items=len(self.logits), n_classes=n_classes
        )

    @cached_property
    def rater_weights(self) -> NDArray[np.float64] | None:
        if self.consensus is None or self.given.judgements is None:
            return None
        return measures.rater_weights(self.consensus, np.bincount(self.given.judgements.annotators))

    @cached_property
    def weighed_votes(self) -> NDArray[Any] | None:
        """The votes, with those of an unreliable rater counting for less."""
        single, weights = self.given.judgements, self.rater_weights
        if single is None or weights is None or (weights == 1).all():
            return self.given.votes
        cells = single.items * self.logits.shape[1] + single.labels
        return np.bincount(cells, weights[single.annotators], self.logits.size).reshape(self.logits.shape)

    def sample(self) -> NDArray[np.intp]:
        """The rows to fit on: all with a label and logits, or a random part of them that bounds the memory."""
        return bounded_sample(np.flatnonzero(self.judged_labels >= 0), self.logits.shape[1])


@dataclass
class Evidence:
    """An audit in the making. The first of `splits` is the one trained on, if any is.

    Attributes:
        alpha: The share of held-out rows whose conformal set may miss their label.
        has_learned: Whether the model knows enough to judge any row.
        is_rare: For each class, whether it has too few training rows to be doubted.
        is_never_predicted: For each class, whether the model predicts it for no row though some have that label.
        fitted: What a task has fitted to the splits, for its checks.
        found: What a check has found in all splits together, and keeps for its summary.
        least_label_errors: By split, a lower bound on its wrong labels, or None if the evidence cannot tell.
    """

    task: Any
    recording: Recording
    classes: list[str]
    splits: list[SplitScores]
    alpha: float
    has_learned: bool = True
    is_rare: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    is_never_predicted: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))
    fitted: Any = None
    found: dict[str, Any] = field(default_factory=dict)
    least_label_errors: dict[str, int | None] = field(default_factory=dict)

    @property
    def has_epochs(self) -> bool:
        return self.recording.metadata.get("trained") is not False

    def probe_logits(self, split: SplitScores) -> NDArray[np.floating[Any]] | None:
        """What frozen features say of the rows, out of sample, if they were scanned."""
        if self.recording.metadata.get("scan", {}).get("predicts"):
            return (split.recorded or split).logits
        return split.given.scanned.get("logits")

    def reference_for(self, split: SplitScores) -> SplitScores:
        """The rows that say how far the model can be trusted on a split: its own, if they are held out and labelled."""
        judged = [each for each in self.splits if each.is_judged]
        held_out = (each for each in sorted(judged, key=lambda each: each.is_training) if each.held_out)
        return split if split.held_out and split.is_judged else next(held_out, (judged or self.splits)[0])


def bounded_sample(rows: NDArray[np.intp], n_classes: int, most: int = _ROWS_FITTED) -> NDArray[np.intp]:
    limit = min(most, max(1000, _VALUES_FITTED // n_classes))
    return rows if len(rows) <= limit else np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))


def _final_logits(recording: Recording, split: str) -> tuple[NDArray[np.floating[Any]], NDArray[np.bool_]]:
    epochs, kept = recording.logits(split), recording.kept_logits(split)
    logits, has_logits = zeros((len(epochs), epochs.shape[-1]), epochs.dtype), np.zeros(len(epochs), bool)
    for rows in row_chunks(epochs.shape):
        block = None if kept is None else kept[rows]
        if block is None or np.isnan(block[:, 0]).any():
            steps = epochs[rows] if block is None else np.concatenate([epochs[rows], block[:, None]], axis=1)
            last_seen = -1 - np.isnan(steps[:, ::-1, 0]).argmin(axis=1)
            block = steps[np.arange(len(steps)), last_seen]
        has_logits[rows] = ~np.isnan(block[:, 0])
        logits[rows] = np.where(has_logits[rows, None], block, 0)
    return logits, has_logits
