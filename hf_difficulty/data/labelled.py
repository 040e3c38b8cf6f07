"""The one clean form that every dataset is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from ..errors import DifficultyError
from .arrow import Column, take, to_integers, whole
from .options import TASKS, DataOptions

Modality = Literal["text", "multiple_choice", "image"]
Rankings = list[list[list[list[int]]]]
"""Row, then annotator, then group of tied classes (best first), then class index."""

UNLABELLED = -1
IGNORE_INDEX = -100  # what PyTorch's losses take as unlabelled
CLASSIFICATION, MULTI_LABEL, REGRESSION, TOKENS, COMPLETION, PREFERENCE = TASKS
ANSWER_OUTPUTS = ("log_prob", "lowest", "tokens")  # in the place of classes, for the task completion


@dataclass(frozen=True, eq=False)
class Judgements:
    """Who voted for what: one entry a vote, as indices into the rows, `annotator_names` and the class names."""

    items: NDArray[np.int64]
    annotators: NDArray[np.int64]
    labels: NDArray[np.int64]
    annotator_names: tuple[str, ...]

    def _take(self, indices: NDArray[np.int64], n_items: int) -> Self:
        from ..measures import ranges  # late, as reading a file needs no SciPy

        by_item = np.argsort(self.items, kind="stable")
        sizes = np.bincount(self.items, minlength=n_items)
        starts, kept_sizes = (np.cumsum(sizes) - sizes)[indices], sizes[indices]
        items = np.repeat(np.arange(len(indices)), kept_sizes)
        kept = by_item[ranges(starts, kept_sizes)]
        return replace(self, items=items, annotators=self.annotators[kept], labels=self.labels[kept])


@dataclass(frozen=True, eq=False)
class LabelledData:
    """Inputs and labels, row for row.

    Attributes:
        modality: What the inputs are.
        inputs: The text, choice and image columns. Texts are never null.
        text_columns: One or two; for multiple choice, the context.
        choice_columns: One for each class, for multiple choice.
        image_column: A struct of `bytes` and `path`, as `datasets.Image` stores it.
        label_column: `None` where the labels are the majority of the votes, or where evaluation data has none.
        labels: Indices into `class_names`; -1 for an unlabelled row.
        votes: Counts, shape `(n_rows, n_classes)`; all zero for a row without votes. For rankings, their inverse rank
            normalisation times the number of annotators, so not whole numbers.
        judgements: The single votes, where it is known who cast them.
        rankings: The annotators' partial rankings, where the votes came as such.
        ids: Texts, all different.
        rows: Each row's position in the source, from 0.
        source: The source's name for display, without directories.
        source_rows: The number of rows in the whole source.
        fingerprint: A digest of the whole source's inputs and labels, the same however they were saved.
        notes: What was assumed or skipped, in sentences.
        options: Options that read the same source again with nothing left to guess.
        classes_declared: Whether the order of the classes was given, by `--classes` or a `ClassLabel`.
        spellings: The classes by the numbers that stand for them in the label column.
        carried: The columns that `options.carry` names, as text.
        format: The name of the file's format or of the tool's export, where it is no plain table.
        task: The name of the task that the labels belong to.
        annotations: For any task but classification, in which `labels` is then 0 for every labelled row. Its column
            `label` has a list of class indices, a number, or an index for each word; null for an unlabelled row.
            `bounds` has each word's start and end in the text, and `ratings` the single ratings behind a number.
            `turns` has, as JSON, the roles and texts of a prompt that is more than one turn.
    """

    modality: Modality
    inputs: pa.Table
    labels: NDArray[np.int64]
    class_names: list[str]
    rows: NDArray[np.int64]
    source: str
    source_rows: int
    fingerprint: str
    text_columns: tuple[str, ...] = ()
    choice_columns: tuple[str, ...] = ()
    image_column: str | None = None
    label_column: str | None = None
    votes: NDArray[Any] | None = None
    judgements: Judgements | None = None
    rankings: Rankings | None = None
    ids: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()
    options: DataOptions = field(default_factory=DataOptions)
    classes_declared: bool = False
    licence: str = ""
    spellings: dict[str, str] = field(default_factory=dict)
    carried: pa.Table | None = None
    task: str = CLASSIFICATION
    annotations: pa.Table | None = None
    format: str | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, indices: ArrayLike) -> Self:
        """The rows at `indices` (positions here, or a mask), which remember their positions in the source."""
        wanted = np.asarray(indices)
        kept = np.arange(len(self))[wanted if wanted.size else []]
        return replace(
            self,
            inputs=take(self.inputs, kept),
            labels=self.labels[kept],
            rows=self.rows[kept],
            votes=None if self.votes is None else self.votes[kept],
            judgements=None if self.judgements is None else self.judgements._take(kept, len(self)),
            rankings=None if self.rankings is None else [self.rankings[index] for index in kept],
            ids=None if self.ids is None else self.ids[kept],
            carried=None if self.carried is None else take(self.carried, kept),
            annotations=None if self.annotations is None else take(self.annotations, kept),
        )

    def class_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.labels[self.labels != UNLABELLED], minlength=len(self.class_names))

    def flat(self, name: str = "label") -> tuple[NDArray[Any], NDArray[np.int64]]:
        """A column of lists among the annotations, as `flat_lists` gives it."""
        assert self.annotations is not None
        return flat_lists(self.annotations[name])

    def provenance(self) -> dict[str, Any]:
        """What an audit must keep, ready for JSON, to know this source again and to read it in the same way."""
        return {
            "source": self.source,
            "source_rows": self.source_rows,
            "fingerprint": self.fingerprint,
            "options": self.options.to_dict(),
            **({"licence": self.licence} if self.licence else {}),
            **({"spellings": self.spellings} if self.spellings else {}),
        }


def flat_lists(lists: Column) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The entries of all lists end to end, and the offsets at which the lists begin and end."""
    lengths = to_integers(pc.list_value_length(lists), null=0)
    return whole(pc.list_flatten(lists)).to_numpy(zero_copy_only=False), np.append(0, np.cumsum(lengths))


def hold_out(
    data: LabelledData, *, share: float = 0.1, seed: int = 0, before: NDArray[np.integer] | None = None
) -> tuple[LabelledData, LabelledData]:
    """Split into training and held-out rows, class by class, each in the source's order.

    Every class keeps a training row, so a class with one row is not held out. Unlabelled rows cannot be trained on;
    they join the held-out rows and are scored there. A row for which `before` is 1 or 0, and not -1, is held out or
    trained on as it was before.
    """
    if not 0 < share < 1:
        raise DifficultyError(f"The held-out share must lie between 0 and 1, not {share}.")
    counts = data.class_counts()
    quotas = np.minimum(np.maximum(np.round(counts * share), 1), np.maximum(counts - 1, 0))
    if not quotas.any():
        raise DifficultyError(f"No class in {data.source} has a second row to hold out; check --label, or give --eval.")
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(data.labels != UNLABELLED))
    by_class = shuffled[np.argsort(data.labels[shuffled], kind="stable")]
    classes = data.labels[by_class]
    place_in_class = np.arange(len(by_class)) - (np.cumsum(counts) - counts)[classes]
    is_held_out = data.labels == UNLABELLED
    is_held_out[by_class[place_in_class < quotas[classes]]] = True
    if before is not None:
        as_before = np.where(before >= 0, before == 1, is_held_out) | (data.labels == UNLABELLED)
        as_before &= ~np.isin(data.labels, np.setdiff1d(data.labels[data.labels >= 0], data.labels[~as_before]))
        is_held_out = as_before if (data.labels[as_before] >= 0).any() else is_held_out
    return data.take(~is_held_out), data.take(is_held_out)


def label_from_votes(task: str) -> str:
    """In words, the label of rows that have only votes."""
    return f"the {'mean' if task == REGRESSION else 'majority'} of the votes"


def words_within(texts: pa.ChunkedArray, bounds: pa.ChunkedArray) -> Iterator[list[str]]:
    """Each row's words, from its text and its annotations' `bounds`."""
    edges, offsets = flat_lists(bounds)
    for text, (start, end) in zip(texts.to_pylist(), pairwise(offsets.tolist()), strict=True):
        yield [text[a:b] for a, b in edges[start:end].reshape(-1, 2).tolist()]
