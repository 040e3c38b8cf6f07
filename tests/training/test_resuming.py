import shutil

import numpy as np
import pytest
from transformers import Trainer, TrainerCallback

from hf_difficulty import DifficultyWarning, Recording
from tests.training.helpers import Witness, assert_same_recording, make_rows, make_trainer, trained

ARGS = {"num_train_epochs": 3, "save_strategy": "steps", "save_steps": 2}  # an epoch has six steps


class Crash(Exception):
    pass


class CrashAfter(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_save(self, args, state, control, **kwargs):
        self.on_step_begin(args, state, control)

    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step == self.step:
            raise Crash


def crash(folder, step, **kwargs):
    with pytest.raises(Crash):
        trained(folder, callbacks=[CrashAfter(step)], **kwargs)


def resume(folder, checkpoint=True, **kwargs):
    trainer = make_trainer(folder, **kwargs)
    trainer.train(resume_from_checkpoint=checkpoint)
    return trainer.recording


@pytest.mark.parametrize(
    ("step", "config"),
    [
        (3, {}),  # inside the first epoch
        (6, {"layers": "every"}),  # saved at an epoch's last step, before that epoch was closed
        (7, {}),  # the same checkpoint, after it was closed
        (12, {"train_logits": "snapshot"}),
        (18, {}),  # no step is left
    ],
)
def test_a_resumed_run_gives_the_recording_of_an_unbroken_one(tmp_path, step, config):
    unbroken = trained(tmp_path / "unbroken", args=ARGS | {"save_strategy": "no"}, config=config).recording
    crash(tmp_path, step, args=ARGS, config=config)
    assert_same_recording(resume(tmp_path, args=ARGS, config=config), unbroken)
    assert not (tmp_path / "_difficulty.1").exists()


@pytest.mark.parametrize("group_by_length", [False, True])
def test_resuming_inside_a_later_epoch_keeps_first_records_and_invents_none(tmp_path, group_by_length):
    """The Trainer may reorder such an epoch, so that some rows come twice and others never."""
    args, before, after = ARGS | {"group_by_length": group_by_length}, Witness(), Witness()
    with pytest.raises(Crash):
        trained(tmp_path, args=args, callbacks=[before, CrashAfter(8)])
    recording = resume(tmp_path, args=args, callbacks=[after])
    before.epochs[1:] = [after.epochs[0] | before.epochs[1], after.epochs[1]]
    np.testing.assert_array_equal(recording.logits("train"), before.logits())


def test_an_epoch_that_max_steps_cut_short_is_completed(tmp_path):
    args = ARGS | {"lr_scheduler_type": "constant", "num_train_epochs": 2}
    unbroken = trained(tmp_path / "unbroken", args=args).recording
    assert trained(tmp_path, args=args | {"max_steps": 4}).recording.seen("train").sum() == 16
    assert_same_recording(resume(tmp_path, args=args), unbroken)


def test_resuming_from_an_old_checkpoint_keeps_the_epochs_that_it_drops(tmp_path):
    first = np.asarray(trained(tmp_path, args=ARGS).recording.logits("train"))
    recording = resume(tmp_path, str(tmp_path / "checkpoint-6"), args=ARGS | {"num_train_epochs": 2})
    assert recording.logits("train").shape == (21, 2, 3)
    np.testing.assert_array_equal(recording.logits("train")[:, 0], first[:, 0])
    np.testing.assert_array_equal(Recording.open(tmp_path / "_difficulty.1").logits("train"), first)


def test_a_checkpoint_finds_its_own_recording_after_another_run(tmp_path):
    crash(tmp_path, 7, args=ARGS)
    own = np.asarray(Recording.open(tmp_path / "_difficulty").logits("train"))
    other = np.asarray(trained(tmp_path, args={"seed": 7}).recording.logits("train"))
    for output_dir in (tmp_path / "elsewhere", tmp_path):
        recording = resume(output_dir, str(tmp_path / "checkpoint-6"), args=ARGS | {"save_strategy": "no"})
        np.testing.assert_array_equal(recording.logits("train")[:, :1], own)
    np.testing.assert_array_equal(Recording.open(tmp_path / "_difficulty.2").logits("train"), other)


@pytest.mark.parametrize("fault", ["stock checkpoint", "deleted", "damaged", "other rows"])
def test_a_recording_that_cannot_be_continued_starts_anew_with_a_warning(tmp_path, fault):
    crash(tmp_path, 7, args=ARGS, **({"cls": Trainer} if fault == "stock checkpoint" else {}))
    if fault == "deleted":
        shutil.rmtree(tmp_path / "_difficulty")
    if fault == "damaged":
        next(tmp_path.glob("_difficulty/logits-*")).unlink()
    with pytest.warns(DifficultyWarning, match="starts at step 6"):
        recording = resume(tmp_path, args=ARGS, train_dataset=make_rows(22 if fault == "other rows" else 21))
    assert recording.seen("train").shape[1] == 2
    assert recording.seen("train").all()
