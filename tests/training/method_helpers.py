"""Every training method on tiny data, and the gradient of one step."""

import numpy as np
import torch

from hf_difficulty import Recording, TrainingMethod
from tests.training.helpers import N_CLASSES, labels_of, make_bert, make_rows, make_trainer, pad

NO_DROPOUT = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
ONE_PLAIN_STEP = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0}


def make_guide(folder, rows, n_classes=N_CLASSES):
    logits = np.random.default_rng(0).normal(size=(len(rows), 3, n_classes))
    labels = np.array(labels_of(rows))
    return Recording.from_logits(folder, logits, labels, "train", held_out=False)


def with_votes(rows):
    shares = np.random.default_rng(0).dirichlet(np.ones(N_CLASSES), len(rows))
    return [{**row, "labels": own.tolist()} for row, own in zip(rows, shares, strict=True)]


def make_method(name, folder, rows=None, n_classes=N_CLASSES, **options):
    """The method, and training rows that suit it."""
    rows = rows or make_rows(24)
    if name in ("aum-mixup", "cartography-mixup"):
        options["guide"] = make_guide(folder / "guide", rows, n_classes)
    return TrainingMethod(name, **options), with_votes(rows) if name == "soft-labels" else rows


def method_trainer(folder, method, rows, **kwargs):
    config = {"method": method, "layers": "off", "metrics": ()}
    return make_trainer(folder, config=config, **{"train_dataset": rows, "eval_dataset": None, **kwargs})


def one_step(folder, method, rows, *, make_model=lambda: make_bert(**NO_DROPOUT), collate=pad, **args):
    """Take one step of plain gradient descent. Return its loss, its gradient, and the batches that it was given."""
    before, batches = make_model(), []
    trainer = method_trainer(
        folder, method, rows, model=make_model(), data_collator=collate, args=ONE_PLAIN_STEP | args
    )

    def note(model, _, inputs):
        if model.training:
            batches.append([rows[token - 1] for token in inputs["input_ids"].flatten(1)[:, 0].tolist()])

    trainer.model.register_forward_pre_hook(note, with_kwargs=True)
    loss = trainer.train().training_loss
    moved = dict(trainer.model.named_parameters())
    return loss, {name: (start - moved[name]).detach() for name, start in before.named_parameters()}, batches


def assert_step_is(loss, gradient, model, expected_loss):
    expected_loss.backward()
    torch.testing.assert_close(loss, expected_loss.item(), atol=1e-5, rtol=0)
    torch.testing.assert_close(
        gradient, {name: each.grad for name, each in model.named_parameters()}, atol=2e-5, rtol=0
    )


def plain_loss(model, rows, collate=pad, **options):
    batch = collate(rows)
    labels = batch.pop("labels")
    return torch.nn.functional.cross_entropy(model(**batch).logits, labels, **options)
