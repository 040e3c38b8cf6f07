"""Any model of transformers as an encoder of texts or images, in half precision where that is faster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from .._files import public_name
from .._wording import first_line
from ..data import open_image
from ..errors import DifficultyError
from .devices import choose_device, half_precision, within_memory
from .encoding import token_ids
from .loading import files_of, load_tokenizer, loading, quiet_transformers
from .pooling import mean_over_tokens

_BATCH_ON_A_CPU, _BATCH_ON_A_GPU = 16, 128


class FrozenEncoder:
    def __init__(self, name: str, modality: str, max_length: int, device: str | None) -> None:
        self.name, self._device, self._reads_images = public_name(name), choose_device(device), modality == "image"
        self._batch_size = _BATCH_ON_A_CPU if self._device.type == "cpu" else _BATCH_ON_A_GPU
        self.device = self._device.type
        half = half_precision(self._device)
        self._precision = torch.autocast(self._device.type, half) if half else nullcontext()
        with quiet_transformers(), loading(name):
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
            encoder = model.get_encoder() if model.config.is_encoder_decoder else model
            encoder = getattr(encoder, "vision_model" if self._reads_images else "text_model", encoder)
            if self._reads_images:
                self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            else:
                self._processor, self.max_length = load_tokenizer(name, model.config, max_length)
        self._model = encoder.to(self._device).eval()
        self.identity = f"{files_of(name)} {max_length} {half}"

    @torch.inference_mode()
    def __call__(self, inputs: Sequence[Any]) -> NDArray[np.floating]:
        embed = self._embed_images if self._reads_images else self._embed_texts
        with self._precision, self._explained(), within_memory():
            batches = (inputs[start : start + self._batch_size] for start in range(0, len(inputs), self._batch_size))
            return np.concatenate([embed(list(batch)).float().cpu().numpy() for batch in batches])

    def token_ids(self, texts: list[str], with_special_tokens: bool) -> list[list[int]]:
        return token_ids(self._processor, texts, with_special_tokens)

    @torch.inference_mode()
    def states(self, rows: Sequence[list[int]]) -> list[NDArray[np.floating]]:
        found: list[NDArray[np.floating]] = []
        with self._precision, self._explained(), within_memory():
            for start in range(0, len(rows), self._batch_size):
                batch = {"input_ids": list(rows[start : start + self._batch_size])}
                tokens = self._processor.pad(batch, padding_side="right", return_tensors="pt").to(self._device)
                found += list(self._model(**tokens).last_hidden_state.float().cpu().numpy())
        return found

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DifficultyError:
            raise
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise DifficultyError(
                f"{self.name} cannot embed these rows ({first_line(error)}); give another --model."
            ) from error

    def _embed_texts(self, texts: list[str]) -> torch.Tensor:
        texts = [text or " " for text in texts]  # some tokenizers give no token at all for an empty text
        tokens = self._processor(texts, padding=True, truncation=True, max_length=self.max_length, return_tensors="pt")
        tokens = tokens.to(self._device)
        return mean_over_tokens(self._model(**tokens).last_hidden_state, tokens["attention_mask"])

    def _embed_images(self, images: list[dict[str, Any]]) -> torch.Tensor:
        pixels = self._processor([open_image(image) for image in images], return_tensors="pt").to(self._device)
        states = self._model(**pixels).last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        has_class_token = round(states.shape[1] ** 0.5) ** 2 != states.shape[1]
        return states[:, 0] if has_class_token else states.mean(dim=1)

    @property
    def unknown_token(self) -> int | None:
        return self._processor.unk_token_id
