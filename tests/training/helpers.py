"""Tiny models and data, and a way to see what really went through a model."""

import numpy as np
import torch
import transformers
from datasets import Dataset
from transformers import PrinterCallback, Trainer, TrainingArguments

from hf_difficulty import DifficultyConfig, DifficultyMixin, DifficultyTrainer

N_CLASSES = 3
VOCABULARY = 128
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "pad_token_id": 0,
    "initializer_range": 0.3,  # so that rows get clearly different logits
}


def make_rows(n_rows=21, seed=0):
    """Rows of varied length. The first token, less one, is the row's position."""
    rng = np.random.default_rng(seed)
    return [
        {
            "input_ids": [row + 1, *rng.integers(1, VOCABULARY, rng.integers(2, 9)).tolist()],
            "labels": int(rng.integers(N_CLASSES)),
        }
        for row in range(n_rows)
    ]


def make_dataset(n_rows=21, seed=0):
    return Dataset.from_list(make_rows(n_rows, seed))


def labels_of(rows):
    return [row["labels"] for row in rows]


def pad(items):
    """A collator that keeps nothing it does not know."""
    sequences = [torch.as_tensor(item["input_ids"]) for item in items]
    input_ids = torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    batch = {"input_ids": input_ids, "attention_mask": (input_ids != 0).long()}
    if "labels" in items[0]:
        batch["labels"] = torch.tensor([item["labels"] for item in items])
    return batch


def make_bert(head="SequenceClassification", **config):
    torch.manual_seed(0)
    config = transformers.BertConfig(**{**SIZES, "num_labels": N_CLASSES, **config})
    return getattr(transformers, f"BertFor{head}")(config)


def make_args(folder, **overrides):
    defaults = {
        "num_train_epochs": 2,
        "per_device_train_batch_size": 4,
        "per_device_eval_batch_size": 4,
        "learning_rate": 0.01,
        "save_strategy": "no",
        "logging_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "use_cpu": True,
    }
    if overrides.pop("group_by_length", False):  # transformers renamed this option
        is_renamed = hasattr(TrainingArguments, "train_sampling_strategy")
        defaults |= {"train_sampling_strategy": "group_by_length"} if is_renamed else {"group_by_length": True}
    return TrainingArguments(str(folder), **(defaults | overrides))


def make_trainer(folder, cls=DifficultyTrainer, *, args=None, config=None, **kwargs):
    if "model" not in kwargs and "model_init" not in kwargs:
        kwargs["model"] = make_bert()
    if issubclass(cls, DifficultyMixin):
        kwargs["difficulty"] = DifficultyConfig(**(config or {}))
    defaults = {"train_dataset": make_rows(), "eval_dataset": make_rows(10, seed=1), "data_collator": pad}
    trainer = cls(args=make_args(folder, **(args or {})), **(defaults | kwargs))
    trainer.remove_callback(PrinterCallback)
    return trainer


def trained(folder, cls=DifficultyTrainer, **kwargs):
    trainer = make_trainer(folder, cls, **kwargs)
    trainer.train()
    return trainer


class Witness(transformers.TrainerCallback):
    """Notes the first logits that each row gets in each epoch, knowing the row by its first token."""

    def __init__(self):
        self.epochs = []

    def on_train_begin(self, args, state, control, model, **kwargs):
        model.register_forward_hook(self.note, with_kwargs=True)

    def on_epoch_begin(self, *args, **kwargs):
        self.epochs.append({})

    def note(self, model, args, inputs, output):
        if model.training:
            first_tokens = inputs["input_ids"].flatten(1)[:, 0].tolist()
            for token, logits in zip(first_tokens, output["logits"].detach().float().cpu(), strict=True):
                self.epochs[-1].setdefault(token - 1, logits.numpy().copy())

    def logits(self, n_rows=21):
        expected = np.full((n_rows, len(self.epochs), len(next(iter(self.epochs[0].values())))), np.nan, np.float32)
        for epoch, seen in enumerate(self.epochs):
            for row, logits in seen.items():
                expected[row, epoch] = logits
        return expected


def train_both(folder, make_kwargs=dict, *, stock=Trainer, ours=DifficultyTrainer):
    """Train with and without recording, check that the weights agree, and return ours with the stock run's witness."""
    witness, kwargs = Witness(), make_kwargs()
    baseline = trained(folder / "stock", stock, **{**kwargs, "callbacks": [*kwargs.get("callbacks", ()), witness]})
    trainer = trained(folder / "ours", ours, **make_kwargs())
    assert_same_weights(trainer.model, baseline.model)
    return trainer, witness


def assert_same_weights(model, other):
    torch.testing.assert_close(model.state_dict(), other.state_dict(), rtol=0, atol=0)


def predict(model, rows, collate=pad):
    """Each row's logits in evaluation mode, computed one at a time."""
    model.eval()
    batches = ({key: value for key, value in collate([dict(row)]).items() if key != "labels"} for row in rows)
    with torch.no_grad():
        outputs = [model(**{key: value.to(model.device) for key, value in batch.items()}) for batch in batches]
    return torch.cat([output.logits for output in outputs]).float().cpu().numpy()


def assert_close(actual, expected, atol=1e-4):
    np.testing.assert_allclose(np.asarray(actual), expected, atol=atol, rtol=0)


def assert_same_recording(recording, other):
    assert recording.splits == other.splits
    assert recording.metadata["kept_epoch"] == other.metadata["kept_epoch"]
    for split in other.splits:
        for name in ("labels", "logits", "kept_logits", "layer_logits"):
            np.testing.assert_array_equal(getattr(recording, name)(split), getattr(other, name)(split), strict=True)
