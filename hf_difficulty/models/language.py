"""A causal language model, and how likely it finds each token of an answer."""

import hashlib
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from .._files import public_name
from .._progress import Reporter
from .._wording import counted
from .cache import VectorCache
from .devices import choose_device, half_precision, within_memory
from .framing import Framed, frame
from .loading import files_of, load_tokenizer, loading, quiet_transformers

_TOKENS_ON_A_CPU, _TOKENS_ON_A_GPU = 1024, 8192


class LanguageModel:
    def __init__(self, name: str, max_length: int, device: str | None) -> None:
        self.name, self._device = public_name(name), choose_device(device)
        with quiet_transformers(), loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if not (config.architectures or ["ForCausalLM"])[0].endswith(("ForCausalLM", "LMHeadModel")):
                raise ValueError("it is no causal language model")
            dtype = half_precision(self._device) or torch.float32
            model = transformers.AutoModelForCausalLM.from_pretrained(name, trust_remote_code=False, dtype=dtype)
            self._tokenizer, self._max_length = load_tokenizer(name, model.config, max_length)
        self._model, self._identity = model.to(self._device).eval(), f"answers {files_of(name)} {dtype}"

    def frame(self, turns: Sequence[Any], answer: str) -> Framed:
        return frame(self._tokenizer, turns, answer, self._max_length)

    def log_probs(self, rows: Sequence[tuple[list[int], list[int]]], reporter: Reporter) -> list[NDArray[np.float32]]:
        """Of the answer's tokens, for each pair of a prompt and an answer. They are cached, in half precision."""
        keys = [hashlib.blake2b(repr(each).encode(), digest_size=16).digest() for each in rows]
        with VectorCache(self._identity) as cache:
            known = cache.find(keys)
            missing = {key: row for key, row in zip(keys, rows, strict=True) if key not in known and row[1]}
            n_tokens, n_done = sum(len(prompt + answer) for prompt, answer in missing.values()), 0
            reporter.note(
                f"Reading {counted(n_tokens, 'token')} with {self.name}."
                if missing
                else "The answers' scores are in the cache."
            )
            with reporter.bars(), within_memory():
                for batch in self._batches(missing):
                    found = self._read([missing[key] for key in batch])
                    known |= cache.add(
                        {key: each.astype("<f2").tobytes() for key, each in zip(batch, found, strict=True)}
                    )
                    n_done += sum(len(each) for key in batch for each in missing[key])
                    reporter.advance("Reading", n_done, n_tokens)
        return [np.frombuffer(known.get(key, b""), "<f2").astype(np.float32) for key in keys]

    def _batches(self, rows: dict[bytes, tuple[list[int], list[int]]]) -> Iterator[list[bytes]]:
        lengths = {key: len(prompt) + len(answer) for key, (prompt, answer) in rows.items()}
        order, start = sorted(rows, key=lambda key: -lengths[key]), 0
        budget = _TOKENS_ON_A_CPU if self._device.type == "cpu" else _TOKENS_ON_A_GPU
        while start < len(order):
            yield (batch := order[start : start + max(1, budget // lengths[order[start]])])
            start += len(batch)

    @torch.inference_mode()
    def _read(self, rows: list[tuple[list[int], list[int]]]) -> list[NDArray[np.float32]]:
        """The padding comes last, where it changes nothing before it."""
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(a + b) for a, b in rows], batch_first=True).to(self._device)
        n_kept = ids.shape[1] + 1 - min(len(prompt) for prompt, _ in rows)
        can_skip = "logits_to_keep" in inspect.signature(self._model.forward).parameters
        more = {"logits_to_keep": n_kept} if can_skip else {}
        logits = self._model(ids, attention_mask=torch.ones_like(ids), use_cache=False, **more).logits
        found = []
        for own, tokens, (prompt, answer) in zip(logits, ids, rows, strict=True):
            first = len(prompt) - 1 - (ids.shape[1] - len(own))
            pair = own[first : first + len(answer)].float(), tokens[len(prompt) : len(prompt) + len(answer)]
            found.append(-torch.nn.functional.cross_entropy(*pair, reduction="none").cpu().numpy())
        return found
