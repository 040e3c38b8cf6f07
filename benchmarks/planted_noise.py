"""Datasets with planted label noise, and the cached trainings that `label_errors.py` compares."""

import csv
import gzip
import os
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

import hf_difficulty as hd

MODEL = "google/bert_uncased_L-2_H-128_A-2"
CACHE = Path(".benchmarks/label_errors")
EPOCHS = {"banking77": 6, "genres": 4}


@cache
def load(name: str) -> tuple[list[str], np.ndarray]:
    """Banking77's 77 intents, or the five genres of 6,000 distinct MNLI premises."""
    data = Path(os.environ["HF_DIFFICULTY_DATA"])
    if name == "banking77":
        with (data / "banking77/train.csv").open(newline="") as file:
            rows = [(row["text"], row["category"]) for row in csv.DictReader(file)]
    else:
        with gzip.open(data / "mnli/mnli_train.tsv.gz", "rt") as file:
            table = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            rows = list({row["sentence1"]: row["genre"] for row in table}.items())[:6000]
    return [text for text, _ in rows], np.unique([label for _, label in rows], return_inverse=True)[1]


def plant(texts: list[str], labels: np.ndarray, noise: str, rate: float, seed: int) -> np.ndarray:
    """Move a share of the labels to a random other class, or to the class with the nearest TF-IDF centroid."""
    rng = np.random.default_rng(seed)
    n_classes = labels.max() + 1
    rows = rng.choice(len(labels), round(rate * len(labels)), replace=False)
    noisy = labels.copy()
    if noise == "confusable":
        vectors = TfidfVectorizer().fit_transform(texts)
        centroids = normalize(np.vstack([np.asarray(vectors[labels == k].mean(axis=0)) for k in range(n_classes)]))
        nearest = (centroids @ centroids.T - 2 * np.eye(n_classes)).argmax(axis=1)
        noisy[rows] = nearest[labels[rows]]
    else:
        noisy[rows] = (labels[rows] + rng.integers(1, n_classes, len(rows))) % n_classes
    return noisy


@dataclass(frozen=True)
class Case:
    """One dataset under one kind and rate of noise. Trainings are kept in `CACHE`, with their CPU seconds."""

    dataset: str
    noise: str
    rate: float
    seed: int

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.dataset}-{self.noise}-{self.rate}-{self.seed}"

    @property
    def labels(self) -> np.ndarray:
        return plant(*load(self.dataset), self.noise, self.rate, self.seed)

    @property
    def is_wrong(self) -> np.ndarray:
        return self.labels != load(self.dataset)[1]

    def cross_validated_logits(self) -> tuple[np.ndarray, float]:
        """What cleanlab needs: out-of-fold logits from five stock trainings."""
        path = self.folder / "folds.npz"
        if not path.exists():
            labels, start = self.labels, time.process_time()
            logits = np.zeros((len(labels), labels.max() + 1), np.float32)
            for fit, held_out in StratifiedKFold(5, shuffle=True, random_state=self.seed).split(labels, labels):
                trainer, rows = self._train(Trainer, fit)
                trainer.args.train_sampling_strategy = "random"  # or predict() would return the rows out of order
                held_out = sorted(held_out, key=lambda i: len(rows[i]["input_ids"]))
                logits[held_out] = trainer.predict([rows[i] for i in held_out]).predictions
            self.folder.mkdir(parents=True, exist_ok=True)
            np.savez(path, logits=logits, seconds=time.process_time() - start)
        saved = np.load(path)
        return saved["logits"], float(saved["seconds"])

    def recording(self) -> tuple["hd.Recording", float]:
        """What we need: one training on every row, recorded with the default options."""
        seconds = self.folder / "seconds.txt"
        if not seconds.exists():
            config = hd.DifficultyConfig(folder=str(self.folder / "recording"))
            trainer_class, start = hd.DifficultyTrainer, time.process_time()
            self._train(trainer_class, np.arange(len(self.labels)), difficulty=config)
            seconds.write_text(str(time.process_time() - start))
        return hd.Recording.open(self.folder / "recording"), float(seconds.read_text())

    def _train(self, trainer_class: type, fit: np.ndarray, **options: Any) -> tuple[Any, list[dict[str, Any]]]:
        set_seed(self.seed)
        labels = self.labels
        tokenizer = AutoTokenizer.from_pretrained(MODEL)
        model = AutoModelForSequenceClassification.from_pretrained(MODEL, num_labels=int(labels.max()) + 1)
        tokens = tokenizer(load(self.dataset)[0], truncation=True, max_length=48)["input_ids"]

        # Tokens that never occur get no gradient. Leaving them out changes no result and saves a third of the time.
        used = np.unique(np.concatenate([[tokenizer.pad_token_id], *tokens]))
        weights = model.get_input_embeddings().weight[used].detach()
        model.set_input_embeddings(torch.nn.Embedding.from_pretrained(weights, freeze=False, padding_idx=0))
        rows = [
            {"input_ids": np.searchsorted(used, ids).tolist(), "label": int(label)}
            for ids, label in zip(tokens, labels, strict=True)
        ]
        with tempfile.TemporaryDirectory() as output_dir:
            args = TrainingArguments(
                output_dir,
                num_train_epochs=EPOCHS[self.dataset],
                learning_rate=1e-3,
                per_device_train_batch_size=32,
                per_device_eval_batch_size=128,
                train_sampling_strategy="group_by_length",
                save_strategy="no",
                logging_strategy="no",
                disable_tqdm=True,
                dataloader_pin_memory=False,
                seed=self.seed,
            )
            trainer = trainer_class(
                model=model, args=args, train_dataset=[rows[i] for i in fit], processing_class=tokenizer, **options
            )
            trainer.train()
        return trainer, rows


CASES = [
    Case(dataset, noise, rate, seed)
    for noise, rate, seed in [
        ("none", 0.0, 1),
        *((noise, rate, seed) for rate, seed in [(0.1, 2), (0.2, 3), (0.05, 1)] for noise in ("uniform", "confusable")),
    ]
    for dataset in EPOCHS
]
