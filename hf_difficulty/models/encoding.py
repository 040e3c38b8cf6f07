"""The data in the form that a model reads."""

import shutil
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from datasets import Dataset
from numpy.typing import NDArray

from .._wording import first_line
from ..data import COMPLETION, TOKENS, LabelledData, as_dataset, list_column, lists_of, open_image
from ..recording import IGNORE_INDEX
from ..tasks import find_task, word_offsets
from .framing import conversations_of, frame
from .heads import Scale
from .windows import cut_windows, words_of

_ROWS_TOKENISED_AT_ONCE = 4096


@dataclass(frozen=True)
class Encoded:
    """One split, ready for a Trainer. `lengths` are in tokens (1 for an image); `n_cut` rows were too long.

    For tags, the dataset's rows are windows, and `offsets` says at which words the data's rows begin.
    """

    dataset: Dataset
    lengths: NDArray[np.int64]
    n_cut: int = 0
    offsets: NDArray[np.int64] | None = None

    def with_votes_of(self, data: LabelledData) -> "Encoded":
        """The same rows with their shares of the votes as labels. A row without votes keeps its label."""
        assert data.votes is not None
        is_label = data.labels[:, None] == np.arange(data.votes.shape[1])
        votes = np.where(data.votes.any(axis=1, keepdims=True), data.votes, is_label)
        shares = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)
        labels = pa.FixedSizeListArray.from_arrays(shares.ravel(), shares.shape[1])
        table = self.dataset.data.table.drop_columns("labels").append_column("labels", labels)
        return replace(self, dataset=as_dataset(table.replace_schema_metadata()))


@dataclass(frozen=True)
class Pretrained:
    """A model, and what turns rows into its batches."""

    name: str
    model: Any
    processor: Any
    collator: Callable[..., Any]
    max_length: int
    task: str
    scale: Scale | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Width and depth; those of a base-size model where the config does not say."""
        config = self.model.config.get_text_config()
        return getattr(config, "hidden_size", 768), getattr(config, "num_hidden_layers", 12)

    def save(self, folder: Path) -> None:
        """All or nothing. A full disk is an `OSError`, whichever library meets it."""
        try:
            with self.scale.in_the_weights() if self.scale else nullcontext():
                self.model.save_pretrained(folder)
            self.processor.save_pretrained(folder)
        except Exception as error:  # safetensors and tokenizers each raise their own
            shutil.rmtree(folder, ignore_errors=True)
            raise OSError(f"{folder} could not be written ({first_line(error)}); make room on that disk.") from error

    def encode(self, data: LabelledData) -> Encoded:
        labels = find_task(data.task).labels_of(data)
        if data.task == TOKENS:
            return self._encode_words(data, labels)
        if data.task == COMPLETION:
            return self._encode_answers(data)
        labels = labels if labels.dtype.kind == "i" else labels.astype(np.float32)
        labels = pa.array(labels) if labels.ndim == 1 else list_column(labels)
        if data.modality == "image":
            table = pa.table({"image": data.inputs[data.image_column], "labels": labels})
            return Encoded(as_dataset(table), np.ones(len(data), np.int64))
        batches = data.inputs.to_batches(_ROWS_TOKENISED_AT_ONCE)
        tables, lengths = zip(*(self._tokenise(batch, data) for batch in batches if len(batch)), strict=True)
        table = pa.concat_tables(tables).append_column("labels", labels)
        return Encoded(as_dataset(table.drop_columns("cut")), np.concatenate(lengths), pc.sum(table["cut"]).as_py())

    def _encode_answers(self, data: LabelledData) -> Encoded:
        """The loss counts the answer, and the token that ends it."""
        pairs = zip(conversations_of(data), data.inputs["completion"].to_pylist(), strict=True)
        rows = [frame(self.processor, turns, answer, self.max_length - 1) for turns, answer in pairs]
        answers = [row.answer + [self.processor.eos_token_id] * (not row.is_cut) for row in rows]
        columns = {
            "input_ids": [row.prompt + answer for row, answer in zip(rows, answers, strict=True)],
            "labels": [[IGNORE_INDEX] * len(row.prompt) + answer for row, answer in zip(rows, answers, strict=True)],
        }
        table = pa.table({name: pa.array(values, pa.list_(pa.int32())) for name, values in columns.items()})
        return Encoded(as_dataset(table), np.array([*map(len, columns["labels"])]), sum(row.is_cut for row in rows))

    def _encode_words(self, data: LabelledData, tags: NDArray[np.int64]) -> Encoded:
        windows = list(cut_windows(words_of(data), partial(token_ids, self.processor), self.max_length))
        lengths = np.array([len(each.ids) for each in windows], np.int64)
        labels, starts = np.full(lengths.sum(), IGNORE_INDEX), np.cumsum(lengths) - lengths
        for window, start in zip(windows, starts, strict=True):
            labels[start + window.firsts] = tags[window.words]
        table = pa.table(
            {
                "input_ids": pa.array([each.ids for each in windows], pa.list_(pa.int32())),
                "attention_mask": lists_of(pa.array(np.ones(len(labels), np.int8)), lengths),
                "labels": lists_of(pa.array(labels, pa.int32()), lengths),
            }
        )
        return Encoded(as_dataset(table), lengths, offsets=word_offsets(data))

    def _tokenise(self, batch: pa.RecordBatch, data: LabelledData) -> tuple[pa.Table, NDArray[np.int64]]:
        def rows(columns: tuple[str, ...]) -> list[list[str]]:
            return [batch[column].fill_null("").to_pylist() for column in columns]

        fields = rows(data.text_columns)
        per_row = len(data.choice_columns) or 1
        if data.choice_columns:
            choices = [choice for row in zip(*rows(data.choice_columns), strict=True) for choice in row]
            contexts = [" ".join(row) for row in zip(*fields, strict=True) for _ in range(per_row)]
            fields = [contexts, choices] if contexts else [choices]

        # One token past the limit shows which rows are cut; only a batch that holds one is tokenised again.
        tokens = self.processor(*fields, truncation=True, max_length=self.max_length + 1)
        lengths = np.array([len(ids) for ids in tokens["input_ids"]]).reshape(-1, per_row).max(axis=1)
        cut = lengths > self.max_length
        if cut.any():
            tokens = self.processor(*fields, truncation=True, max_length=self.max_length)
        columns = {name: pa.array(values, pa.list_(pa.int32())) for name, values in tokens.items()}
        if data.choice_columns:
            offsets = np.arange(len(batch) + 1) * per_row
            columns = {name: pa.ListArray.from_arrays(offsets, values) for name, values in columns.items()}
        return pa.table({**columns, "cut": cut}), np.minimum(lengths, self.max_length) * per_row


def token_ids(tokenizer: Any, texts: list[str], with_special_tokens: bool) -> list[list[int]]:
    return list(tokenizer(texts, add_special_tokens=with_special_tokens, verbose=False)["input_ids"])


def collate_images(processor: Any, rows: list[dict[str, Any]]) -> dict[str, Any]:
    images = [open_image(row["image"]) for row in rows]
    return {**processor(images, return_tensors="pt"), "labels": torch.tensor([row["labels"] for row in rows])}
