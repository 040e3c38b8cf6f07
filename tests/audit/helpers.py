"""Synthetic recordings whose truth is known."""

from dataclasses import dataclass

import numpy as np
from datasets import Dataset

import hf_difficulty as hd

CLASSES = ("cat", "dog", "eel")


@dataclass
class Simulated:
    logits: np.ndarray
    layers: np.ndarray
    labels: np.ndarray
    truth: np.ndarray
    votes: np.ndarray


def simulate(n_rows, n_classes=3, *, noise=0.1, n_epochs=4, strength=3.0, seed=0):
    """A model that grows surer of each row's true class, and labels of which a share was moved to another."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(n_classes, size=n_rows)
    labels = np.where(rng.random(n_rows) < noise, (truth + rng.integers(1, n_classes, n_rows)) % n_classes, truth)
    signal = strength * np.eye(n_classes)[truth] + rng.normal(size=(n_rows, n_classes))

    def steps(count):
        growth = np.linspace(0.6, 1.6, count)[:, None]
        return (signal[:, None] * growth + rng.normal(0, 0.4, (n_rows, count, n_classes))).astype(np.float32)

    votes = rng.multinomial(10, hd.measures.softmax(signal))
    return Simulated(steps(n_epochs), steps(3), labels, truth, votes)


def make_audit(folder, *, classes=CLASSES, texts=(), with_text=True, with_votes=False, rows=(300, 120), seed=0):
    """An audit of `train` and `eval`. `texts` replace the first texts of both splits."""
    dataset, votes = {}, {}
    for index, (split, n_rows) in enumerate(zip(("train", "eval"), rows, strict=True)):
        run = simulate(n_rows, len(classes), seed=seed + index)
        recording = hd.Recording.from_logits(
            folder / "recording", run.logits, run.labels, split, split == "eval", classes, layer_logits=run.layers
        )
        sentences = [*texts, *(f"{split} sentence number {row}" for row in range(len(texts), n_rows))]
        dataset[split], votes[split] = Dataset.from_dict({"text": sentences, "label": run.labels}), run.votes
    return hd.Audit.from_recording(recording, dataset if with_text else None, votes=votes if with_votes else None)
