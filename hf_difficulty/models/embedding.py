"""Rows as vectors of a frozen model. Each distinct text or image is embedded once, and then found in the cache."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._progress import Reporter
from .._wording import counted
from ..data import LabelledData
from ..measures import unit_rows
from ..recording import zeros
from .cache import VectorCache
from .options import IMAGE_ENCODER, TEXT_MODEL
from .quantised import QuantisedEncoder
from .windows import cut_windows

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_INPUTS_AT_ONCE, _WINDOWS_AT_ONCE = 512, 128
_MOST_UNKNOWN = 0.25  # of the tokens. Emoji and the odd foreign word stay well below it.


class Encoder(Protocol):
    """`identity` changes whenever the vectors would."""

    name: str
    identity: str
    device: str
    max_length: int

    def __call__(self, inputs: Sequence[Any]) -> NDArray[np.floating]: ...

    def token_ids(self, texts: list[str], with_special_tokens: bool) -> list[list[int]]: ...

    def states(self, rows: Sequence[list[int]]) -> list[NDArray[np.floating]]:
        """The last layer's state at each token of each row."""

    @property
    def unknown_token(self) -> int | None:
        """The id that the tokenizer gives to what it does not know."""


def load_encoder(model: str | None, modality: str, max_length: int, device: str | None = None) -> Encoder:
    name = str(model or (IMAGE_ENCODER if modality == "image" else TEXT_MODEL))
    if name == TEXT_MODEL and modality != "image" and (quantised := QuantisedEncoder.where_it_pays(max_length, device)):
        return quantised
    from .frozen import FrozenEncoder

    return FrozenEncoder(name, modality, max_length, device)


def fields_of(data: LabelledData) -> list[list[Any]]:
    """The inputs, column by column: the texts of a pair; or the context and then each choice; or the images."""
    if data.image_column:
        return [data.inputs[data.image_column].to_pylist()]
    texts = [data.inputs[name].to_pylist() for name in data.text_columns]
    if data.choice_columns:
        context = [" ".join(parts) for parts in zip(*texts, strict=True)] or [""] * len(data)
        return [context, *(data.inputs[name].to_pylist() for name in data.choice_columns)]
    return texts


def embed(encoder: Encoder, inputs: Sequence[Any], reporter: Reporter) -> NDArray[np.float16]:
    """A unit vector for each text or image. Half precision is what the cache keeps, so a rerun gives the same."""
    keys = [hashlib.blake2b(_content(each), digest_size=16).digest() for each in inputs]
    with VectorCache(encoder.identity) as cache:
        known = cache.find(keys)
        missing = list({key: each for key, each in zip(keys, inputs, strict=True) if key not in known}.items())
        new = f"Embedding {counted(len(missing), 'new input')} with {encoder.name}"
        found = f"; {len(known):,} are in the cache" * bool(known)
        reporter.note(f"{new}{found}." if missing else f"All embeddings of {encoder.name} are in the cache.")
        missing.sort(key=lambda item: -len(item[1]))  # so that a batch needs little padding
        with reporter.bars():
            for start in range(0, len(missing), _INPUTS_AT_ONCE):
                new_keys, batch = zip(*missing[start : start + _INPUTS_AT_ONCE], strict=True)
                vectors = unit_rows(encoder(batch)).astype("<f2")
                known |= cache.add(dict(zip(new_keys, map(np.ndarray.tobytes, vectors), strict=True)))
                reporter.advance("Embedding", start + len(batch), len(missing))
    return np.frombuffer(b"".join(known[key] for key in keys), "<f2").reshape(len(keys), -1)


def embed_words(encoder: Encoder, rows: Sequence[Sequence[str]], reporter: Reporter) -> NDArray[np.float16]:
    """A unit vector for each word in its context, those of all rows end to end. They are too many to cache."""
    windows = sorted(cut_windows(rows, encoder.token_ids, encoder.max_length), key=lambda each: -len(each.ids))
    n_words, vectors = sum(map(len, rows)), np.zeros((0, 0), np.float16)
    reporter.note(f"Embedding {counted(n_words, 'word')} with {encoder.name}.")
    with reporter.bars():
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            batch = windows[start : start + _WINDOWS_AT_ONCE]
            for window, states in zip(batch, encoder.states([each.ids for each in batch]), strict=True):
                vectors = vectors if vectors.size else zeros((n_words, states.shape[1]), np.float16)
                vectors[window.words] = unit_rows(states[window.firsts])
            reporter.advance("Embedding", start + len(batch), len(windows))
    return vectors


def unreadable_caution(encoder: Encoder, texts: Sequence[str]) -> str | None:
    sample = [text[:1000] for text in texts[:: len(texts) // 500 + 1]]
    ids: list[int | None] = [each for row in encoder.token_ids(sample, False) for each in row]
    share = ids.count(encoder.unknown_token) / len(ids) if ids else float(any(map(str.strip, sample)))
    if share <= _MOST_UNKNOWN:
        return None
    return (
        f"The tokenizer of {encoder.name} cannot read this text: {share:.0%} of its tokens are unknown. A scan then "
        f"rests on the letters alone, and a fine-tune learns little. Give --model {MULTILINGUAL_MODEL}, or a folder "
        "that holds its tokenizer."
    )


def _content(item: str | dict[str, Any]) -> bytes:
    return item.encode() if isinstance(item, str) else item["bytes"] or Path(item["path"]).read_bytes()
