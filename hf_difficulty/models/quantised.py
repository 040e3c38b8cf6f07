"""The default text encoder with 8-bit weights, run by ONNX Runtime. On a CPU it is the fast way, and needs no torch."""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from ..measures import in_order, thread_count
from .options import TEXT_MODEL

_EXPORT = "Xenova/all-MiniLM-L6-v2"
_POSITIONS = 512


class QuantisedEncoder:
    name = f"{TEXT_MODEL} (int8)"
    device = "cpu"

    def __init__(self, weights: Path, tokenizer: Path, max_length: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        self.identity = f"{_EXPORT} {weights.parts[-3]} {max_length}"  # the folder of a download names its commit
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self.max_length = min(max(max_length, 3), _POSITIONS)
        self._tokenizer.enable_truncation(self.max_length)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, settings, providers=["CPUExecutionProvider"])

    @classmethod
    def where_it_pays(cls, max_length: int, device: str | None) -> Self | None:
        """None beside a GPU, and offline where only the original model was downloaded."""
        if device not in (None, "cpu"):
            return None
        if device is None and shutil.which("nvidia-smi"):
            import torch

            if torch.cuda.is_available():
                return None
        try:
            files = [Path(hf_hub_download(_EXPORT, name)) for name in ("onnx/model_quantized.onnx", "tokenizer.json")]
        except OSError:
            return None
        return cls(files[0], files[1], max_length)

    def __call__(self, inputs: Sequence[str]) -> NDArray[np.floating]:
        """Each text runs alone. A batch would share one scale of rounding, and so its texts would affect each other."""
        tasks = (partial(self._mean_state, ids) for ids in self.token_ids(list(inputs), True))
        return np.stack(list(in_order(tasks, thread_count(most=16))))

    def token_ids(self, texts: list[str], with_special_tokens: bool) -> list[list[int]]:
        return [each.ids for each in self._tokenizer.encode_batch_fast(texts, add_special_tokens=with_special_tokens)]

    def states(self, rows: Sequence[list[int]]) -> list[NDArray[np.floating]]:
        return list(in_order((partial(self._states, ids) for ids in rows), thread_count(most=16)))

    def _mean_state(self, token_ids: list[int]) -> NDArray[np.floating]:
        return self._states(token_ids).mean(axis=0)

    def _states(self, token_ids: list[int]) -> NDArray[np.floating]:
        ids = np.array([token_ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, feed)[0][0]

    @property
    def unknown_token(self) -> int | None:
        return self._tokenizer.token_to_id("[UNK]")
