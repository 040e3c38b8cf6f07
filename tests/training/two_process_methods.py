"""Every training method in each of two processes, under `torchrun`."""

import gc
import os
import sys
import warnings
from pathlib import Path

import torch
from accelerate.utils import gather_object

from hf_difficulty import DifficultyWarning
from hf_difficulty.models import TRAINING_METHODS
from tests.training.helpers import make_bert
from tests.training.method_helpers import (
    NO_DROPOUT,
    assert_step_is,
    make_method,
    method_trainer,
    one_step,
    plain_loss,
)

RANK = int(os.environ.get("RANK", 0))
ACCUMULATING = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2}


def check_the_gradient_is_the_mean_over_all_batches(folder, name):
    method, rows = make_method(name, folder, **({"mixing_weight": 1} if "mixup" in name else {"label_smoothing": 0}))
    loss, gradient, batches = one_step(folder, method, rows, **ACCUMULATING)
    seen = [row for batch in gather_object(batches) for row in batch]
    assert len(seen) == 16
    assert len({row["input_ids"][0] for row in seen}) >= 14  # the processes do not repeat each other
    model = make_bert(**NO_DROPOUT)
    assert_step_is(sum(gather_object([loss])) / 2, gradient, model, plain_loss(model, seen))


def check_training_in_bf16(folder, name):
    method, rows = make_method(name, folder, label_smoothing=0.1)
    trainer = method_trainer(folder, method, rows, args=ACCUMULATING | {"bf16": True})
    dtypes = set()
    trainer.model.classifier.register_forward_hook(lambda _, __, output: dtypes.add(output.dtype))
    trainer.train()
    ours, theirs = gather_object([trainer.model.classifier.weight.detach()])
    assert dtypes == {torch.bfloat16}
    assert torch.equal(ours, theirs)  # which NaN is not
    assert not torch.allclose(ours, make_bert().classifier.weight)
    if RANK == 0:
        n_rows = 14 if name == "cartography-mixup" else 24
        assert trainer.recording.seen("train").sum(axis=0).tolist() == [n_rows, n_rows]


if __name__ == "__main__":
    gc.freeze()
    warnings.simplefilter("error", DifficultyWarning)
    root = Path(sys.argv[1], f"rank{RANK}")
    for check in (check_the_gradient_is_the_mean_over_all_batches, check_training_in_bf16):
        for name in TRAINING_METHODS:
            check(root / check.__name__ / name, name)
    (root / "passed").touch()
