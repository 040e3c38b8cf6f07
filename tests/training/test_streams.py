import itertools

import numpy as np
import pytest
import torch

from hf_difficulty import DifficultyError, DifficultyWarning
from tests.training.helpers import (
    assert_close,
    labels_of,
    make_dataset,
    make_rows,
    make_trainer,
    predict,
    train_both,
    trained,
)

ROWS, EVAL_ROWS = make_rows(), make_rows(10, seed=1)
BY_ID = {"id_column": "uid"}


def shuffled_stream():
    dataset = make_dataset().add_column("uid", [f"rów {row}" for row in range(21)])
    return dataset.to_iterable_dataset(num_shards=3).shuffle(seed=0, buffer_size=8)


def positions(recording):
    return [int(uid.split()[1]) for uid in recording.ids("train")]


def test_a_shuffled_stream_is_recorded_by_id(tmp_path):
    evaluation = make_dataset(10, seed=1).to_iterable_dataset()
    trainer, witness = train_both(
        tmp_path,
        lambda: {
            "train_dataset": shuffled_stream(),
            "eval_dataset": evaluation,
            "args": {"max_steps": 14},
            "config": BY_ID,
        },
    )
    recording, rows = trainer.recording, positions(trainer.recording)
    assert rows == list(witness.epochs[0]) != sorted(rows)
    assert recording.seen("train").sum(axis=0).tolist() == [21, 21, 8]
    assert recording.labels("train").tolist() == [ROWS[row]["labels"] for row in rows]
    np.testing.assert_array_equal(recording.logits("train"), witness.logits()[rows])
    assert_close(recording.layer_logits("train")[:, -1], predict(trainer.model, ROWS)[rows])
    assert recording.labels("eval").tolist() == labels_of(EVAL_ROWS)
    assert_close(recording.logits("eval")[:, -1], predict(trainer.model, EVAL_ROWS))


def test_rows_that_a_stream_first_delivers_in_a_later_epoch_are_unseen_before(tmp_path):
    class Growing(torch.utils.data.IterableDataset):
        def set_epoch(self, epoch):
            self.rows = range(20) if epoch == 0 else range(20, -1, -1)

        def __iter__(self):
            return ({**ROWS[row], "uid": f"row {row}"} for row in self.rows)

    config = {**BY_ID, "train_logits": "snapshot"}
    trainer = trained(tmp_path, train_dataset=Growing(), args={"max_steps": 11}, config=config)
    recording = trainer.recording
    assert recording.seen("train").sum(axis=0).tolist() == [20, 21]
    assert np.isnan(recording.logits("train")[20, 0]).all()
    assert_close(recording.logits("train")[:, 1], predict(trainer.model, ROWS)[positions(recording)])


class Endless(torch.utils.data.IterableDataset):
    def __iter__(self):
        return ({**ROWS[uid % 21], "uid": 1000 + uid} for uid in itertools.count())


def test_an_endless_stream_is_read_no_further_than_training_went(tmp_path):
    trainer = trained(tmp_path, train_dataset=Endless(), args={"max_steps": 3}, config=BY_ID)
    assert trainer.recording.ids("train").tolist() == list(range(1000, 1012))
    assert_close(trainer.recording.kept_logits("train"), predict(trainer.model, ROWS[:12]))


def test_a_stream_resumes(tmp_path):
    kwargs = {"args": {"max_steps": 5, "save_strategy": "steps", "save_steps": 2}, "config": BY_ID}
    whole = trained(tmp_path, train_dataset=Endless(), **kwargs).recording
    resumed = make_trainer(tmp_path, train_dataset=Endless(), **kwargs)
    resumed.train(str(tmp_path / "checkpoint-2"))
    assert resumed.recording.ids("train").tolist() == whole.ids("train").tolist()
    assert resumed.recording.seen("train").tolist() == [[True]] * 20
    np.testing.assert_array_equal(resumed.recording.logits("train")[:12], whole.logits("train")[:12])


def test_a_stream_without_ids_is_refused(tmp_path):
    with pytest.raises(DifficultyError, match="id_column"):
        trained(tmp_path, train_dataset=Endless(), args={"max_steps": 1})
    with pytest.raises(DifficultyError, match="needs an id"):
        trained(tmp_path, train_dataset=Endless(), args={"max_steps": 1}, config={"id_column": "misspelt"})


def test_one_id_for_rows_with_different_labels_is_reported(tmp_path):
    stream = make_dataset().add_column("uid", [row // 3 for row in range(21)]).to_iterable_dataset()
    with pytest.warns(DifficultyWarning, match="different labels"):
        trained(tmp_path, train_dataset=stream, args={"max_steps": 6}, config=BY_ID)
