import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from huggingface_hub import HfApi
from huggingface_hub.utils import filter_repo_objects
from transformers import Trainer, TrainerCallback

from hf_difficulty import DifficultyError, DifficultyWarning, Recording
from hf_difficulty.recording.arrays import ArrayFile
from tests.training.helpers import (
    assert_close,
    assert_same_weights,
    make_bert,
    make_rows,
    make_trainer,
    pad,
    predict,
    train_both,
    trained,
)
from tests.training.killed_runs import ARGS as KILLED_ARGS

ROOT = Path(__file__).parents[2]


class AtEpoch(TrainerCallback):
    def __init__(self, epoch, action):
        self.epoch, self.action = epoch, action

    def on_epoch_begin(self, args, state, control, **kwargs):
        if state.epoch == self.epoch:
            self.action()


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_a_kill_at_any_write_leaves_finished_epochs_readable_and_resumable(tmp_path):
    command = [sys.executable, "-m", "tests.training.killed_runs", str(tmp_path)]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True, timeout=600)
    unbroken = Recording.open(tmp_path / "unbroken/_difficulty")
    kills = json.loads((tmp_path / "kills.json").read_text())
    assert len(kills) > 10

    n_resumed = 0
    for name, status in kills.items():
        assert status == -signal.SIGKILL
        folder = tmp_path / name
        n_finished = len(list(folder.glob("began-*"))) - 1
        if n_finished:
            recording = Recording.open(folder / "_difficulty")
            for split in ("train", "eval"):
                n_epochs = recording.logits(split).shape[1]
                assert n_epochs >= n_finished
                np.testing.assert_array_equal(recording.logits(split), unbroken.logits(split)[:, :n_epochs])
        if list(folder.glob("checkpoint-*")):
            resumed = make_trainer(folder, args=KILLED_ARGS)
            resumed.train(resume_from_checkpoint=True)
            n_resumed += 1
            for split in ("train", "eval"):
                np.testing.assert_array_equal(resumed.recording.logits(split), unbroken.logits(split))
    assert n_resumed > 5


@pytest.mark.parametrize("target", ["arrays", "manifest"])
def test_a_full_disk_costs_neither_the_run_nor_finished_epochs(tmp_path, monkeypatch, target):
    def no_space(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_disk():
        if target == "arrays":
            monkeypatch.setattr(ArrayFile, "append", no_space)
        else:
            monkeypatch.setattr(
                "hf_difficulty.recording.manifest.json", SimpleNamespace(dump=no_space, loads=json.loads)
            )

    unbroken = trained(tmp_path / "unbroken", args={"num_train_epochs": 3})
    with pytest.warns(DifficultyWarning, match="No space left on device"):
        trainer = trained(tmp_path, args={"num_train_epochs": 3}, callbacks=[AtEpoch(1, fill_disk)])
    assert_same_weights(trainer.model, unbroken.model)
    for split in ("train", "eval"):
        np.testing.assert_array_equal(trainer.recording.logits(split), unbroken.recording.logits(split)[:, :1])
    assert not trainer.recording.metadata["finished"]
    assert len(list(trainer.recording.folder.glob("*.npy"))) == len(set(trainer.recording._manifest.arrays()))


def test_a_split_that_cannot_be_read_does_not_stop_the_others(tmp_path):
    splits = {"broken": [{"input_ids": [999], "labels": 0}], "empty": [], "fine": make_rows(5)}
    with pytest.warns(DifficultyWarning) as caught:
        trainer, _ = train_both(tmp_path, lambda: {"eval_dataset": splits})
    assert trainer.recording.splits == ["train", "fine"]
    assert trainer.recording.seen("fine").shape == (5, 2)
    assert trainer.recording.metadata["notes"] == [str(warning.message) for warning in caught]
    assert ["'broken' stopped: IndexError" in str(caught[0].message), "no rows" in str(caught[1].message)] == [True] * 2


def test_overflowing_rows_are_unseen_and_counted(tmp_path):
    def overflow(module, args, inputs, output):
        first_tokens = inputs["input_ids"][:, 0]
        poison = torch.zeros_like(output.logits)
        poison[first_tokens == 3, 0], poison[first_tokens == 5, 1] = torch.inf, torch.nan
        output.logits = output.logits + poison

    model = make_bert()
    model.register_forward_hook(overflow, with_kwargs=True)
    with pytest.warns(DifficultyWarning, match="NaN or infinite"):
        trainer = trained(tmp_path, model=model, args={"eval_strategy": "epoch"}, config={"prediction_depth": True})
    recording = trainer.recording
    for split in ("train", "eval"):
        assert np.flatnonzero(~recording.seen(split).all(axis=1)).tolist() == [2, 4]
        assert np.isnan(recording.logits(split)[[2, 4]]).all()
        assert np.flatnonzero(recording.prediction_depth(split) < 0).tolist() == [2, 4]
    assert recording.metadata["non_finite_rows"] == {"train": 4, "eval": 4}
    assert trainer.evaluate()["eval_n_skipped"] == 2


def test_the_disk_needed_is_stated_and_is_enough(tmp_path, capsys):
    model = make_bert(num_labels=200)
    recording = trained(tmp_path, model=model, config={"layers": "every"}).recording
    used = sum(path.stat().st_size for path in recording.folder.iterdir())
    assert used < recording.metadata["estimated_bytes"] < 2 * used
    assert f"about {recording.metadata['estimated_bytes'] / 1000:.1f} kB of disk" in capsys.readouterr().err


def test_too_little_disk_is_refused_before_training_and_moves_nothing(tmp_path, monkeypatch):
    trainer = trained(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(DifficultyError, match=r"needs about .* kB of disk, but .* has 1.0 kB free"):
        trainer.train()
    assert trainer.state.global_step == 0
    assert trainer.recording.seen("train").shape == (21, 2)


def test_a_run_does_not_write_over_one_that_took_its_folder(tmp_path):
    other = make_trainer(tmp_path, train_dataset=make_rows(9))
    with pytest.warns(DifficultyWarning, match="Another run is writing"):
        trained(tmp_path, callbacks=[AtEpoch(1, other.train)])
    assert other.recording.seen("train").shape == (9, 2)
    assert Recording.open(tmp_path / "_difficulty.1").seen("train").shape == (21, 1)


def test_push_to_hub_uploads_no_recording(tmp_path, monkeypatch):
    uploaded = []

    def upload_folder(self=None, *, folder_path, ignore_patterns, **kwargs):
        files = [path.relative_to(folder_path).as_posix() for path in Path(folder_path).rglob("*") if path.is_file()]
        uploaded.extend(filter_repo_objects(files, ignore_patterns=ignore_patterns))

    monkeypatch.setattr(HfApi, "upload_folder", upload_folder)
    monkeypatch.setattr(sys.modules[Trainer.__module__], "upload_folder", upload_folder, raising=False)
    trainer = trained(tmp_path)
    trainer.train()
    trainer.hub_model_id, trainer.create_model_card = "me/model", lambda **kwargs: None
    trainer.push_to_hub()
    assert sorted(uploaded) == ["config.json", "model.safetensors", "training_args.bin"]

    exposed = trained(tmp_path, config={"folder": tmp_path / "logits"})
    exposed.hub_model_id, exposed.args.push_to_hub = "me/model", True
    for action in (exposed.push_to_hub, exposed.train):
        with pytest.raises(DifficultyError, match="would upload the recording"):
            action()


def test_a_sharded_model_gives_steps_and_evaluations_and_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr("hf_difficulty.training.preparation.is_sharded", lambda trainer: True)
    kwargs = {"args": {"eval_strategy": "epoch"}, "config": {"train_logits": "snapshot"}}
    with pytest.warns(DifficultyWarning, match="FSDP or DeepSpeed.*layers and prediction depth are not"):
        trainer, witness = train_both(tmp_path, lambda: kwargs)
    recording = trainer.recording
    np.testing.assert_array_equal(recording.logits("train"), witness.logits())
    assert_close(recording.kept_logits("eval"), predict(trainer.model, make_rows(10, seed=1)))
    assert recording.kept_logits("train") is None
    assert not recording.has_layers("eval")


def test_a_collator_that_drops_rows_is_never_silent(tmp_path):
    def picky(items):
        return pad([item for item in items if item["input_ids"][0] != 21] or items)

    with pytest.warns(DifficultyWarning, match="one labelled row for each|one row for each"):
        trainer, witness = train_both(tmp_path, lambda: {"data_collator": picky, "eval_dataset": None})
    seen = trainer.recording.seen("train")
    assert 0 < seen.sum() < 42
    np.testing.assert_array_equal(np.asarray(trainer.recording.logits("train"))[seen], witness.logits()[seen])
