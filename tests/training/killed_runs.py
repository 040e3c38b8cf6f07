"""Train again and again, with a SIGKILL at a later write each time. Forking saves importing transformers for each."""

import gc
import itertools
import json
import os
import signal
import sys
from pathlib import Path

from transformers import TrainerCallback

from tests.training.helpers import make_trainer

ARGS = {"save_strategy": "steps", "save_steps": 2, "per_device_train_batch_size": 6}


class MarkEpochs(TrainerCallback):
    def on_epoch_begin(self, args, state, control, **kwargs):
        Path(args.output_dir, f"began-{state.global_step}").touch()


def train_until(folder, fatal_write):
    writes, fsync = itertools.count(), os.fsync

    def fsync_or_die(descriptor):
        if next(writes) == fatal_write:
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(descriptor)

    os.fsync = fsync_or_die
    make_trainer(folder, args=ARGS, callbacks=[MarkEpochs()]).train()


def main(root):
    make_trainer(root / "warm", args=ARGS).create_optimizer()  # loads what transformers imports lazily
    gc.freeze()
    kills = {}
    for fatal_write in itertools.count():
        if (child := os.fork()) == 0:
            train_until(root / str(fatal_write), fatal_write)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            break
        kills[fatal_write] = status
    (root / str(fatal_write)).rename(root / "unbroken")
    (root / "kills.json").write_text(json.dumps(kills))
    sys.exit(status)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
