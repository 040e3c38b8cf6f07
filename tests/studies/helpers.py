"""A model and a dataset small enough to fine-tune in a second, without a download."""

import csv
import string

import numpy as np
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from hf_difficulty.cli import main

TOPICS = {
    "animals": ["cat", "dog", "eel", "fox"],
    "colours": ["red", "blue", "green", "pink"],
    "fruit": ["apple", "pear", "plum", "fig"],
}
FILLERS = ["the", "a", "my", "one", "that", "very", "old", "new", "not"]
TRAINING = {"epochs": 3, "learning_rate": 5e-3, "batch_size": 16}
TRAINING_FLAGS = [part for name, value in TRAINING.items() for part in (f"--{name.replace('_', '-')}", value)]


def tiny_model(folder):
    """Save an untrained two-layer BERT that knows the words of `topic_rows`, and return its path."""
    characters = string.ascii_lowercase + string.digits
    words = [*FILLERS, *(word for topic in TOPICS.values() for word in topic), *characters]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *(f"##{c}" for c in characters)])
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=64, initializer_range=0.1, **sizes)
    BertModel(config).save_pretrained(folder)
    return str(folder)


def topic_rows(n_rows, *, wrong=(), seed=0):
    """Rows of `text` and `label` that are easy to learn. Those at the positions in `wrong` get another label."""
    rng, names = np.random.default_rng(seed), list(TOPICS)
    rows = []
    for row in range(n_rows):
        words = [*rng.choice(FILLERS, 3), *rng.choice(TOPICS[names[row % 3]], 3)]
        rows.append({"text": " ".join(rng.permutation(words)), "label": names[(row + (row in wrong)) % 3]})
    return rows


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run_command(*arguments):
    """Run `hf-difficulty` in this process, and return its exit code."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as exit_:
        return exit_.code
