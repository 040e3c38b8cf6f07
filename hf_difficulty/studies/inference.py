"""Scoring rows with a model that a study saved."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState
from numpy.typing import NDArray

from ..data import LabelledData
from .encoding import load_pretrained
from .finetune import _quiet_transformers
from .options import TrainOptions
from .progress import Reporter


class SavedModel:
    """A fine-tuned model's folder, loaded once for the task and the classes of `like`."""

    def __init__(self, folder: Path, like: LabelledData, options: TrainOptions) -> None:
        with _quiet_transformers():
            self._pretrained = load_pretrained(like, replace(options, model=str(folder)))
        self._device = PartialState().device
        self._model = self._pretrained.model.to(self._device).eval()
        self._batch_size = 2 * options.batch_size

    @torch.inference_mode()
    def logits(self, data: LabelledData, on_batch: Callable[[int], None] | None = None) -> NDArray[np.float32]:
        """Shape `(rows, classes)`, in the rows' order. `on_batch` hears how many rows are done."""
        logits = np.empty((len(data), len(data.class_names)), np.float32)
        if not len(data):
            return logits
        encoded = self._pretrained.encode(data)
        longest_first = np.argsort(-encoded.lengths, kind="stable")
        for start in range(0, len(data), self._batch_size):
            rows = longest_first[start : start + self._batch_size]
            batch = self._pretrained.collator(encoded.dataset.__getitems__(rows.tolist()))
            inputs = {name: values.to(self._device) for name, values in batch.items() if name != "labels"}
            logits[rows] = self._model(**inputs).logits.float().cpu().numpy()
            if on_batch:
                on_batch(start + len(rows))
        return logits


def predict_logits(folder: Path, data: LabelledData, options: TrainOptions, reporter: Reporter) -> NDArray[np.float32]:
    """The logits of the model in `folder` for `data`, which has the model's classes and need not have labels."""
    model = SavedModel(folder, data, options)
    with reporter.bars():
        return model.logits(data, lambda done: reporter.advance("Scoring", done, len(data)))
