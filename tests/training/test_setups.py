"""However a run is set up, it trains as the stock Trainer does and each record belongs to its row."""

import random

import numpy as np
import pytest
import torch
from datasets import ClassLabel
from peft import LoraConfig, get_peft_model
from torch.utils.data import DataLoader, Subset, WeightedRandomSampler
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback

from hf_difficulty import DifficultyConfig, DifficultyError, DifficultyMixin, DifficultyWarning, Recording
from tests.training.helpers import (
    assert_close,
    assert_same_weights,
    labels_of,
    make_bert,
    make_dataset,
    make_rows,
    make_trainer,
    pad,
    predict,
    train_both,
    trained,
)

ROWS, EVAL_ROWS = make_rows(), make_rows(10, seed=1)


def pad_tuples(items):
    return pad([{"input_ids": input_ids, "labels": label} for input_ids, label in items])


def pad_noisily(items):
    """Draws from every global generator, as augmentation does."""
    batch = pad(items)
    batch["input_ids"][:, 1] = 1 + random.randrange(9) + np.random.randint(9) + torch.randint(9, ())
    return batch


def transformed():
    texts = make_dataset().map(lambda row: {"text": " ".join(map(str, row["input_ids"]))}, remove_columns="input_ids")
    return texts.with_transform(
        lambda rows: {"input_ids": [list(map(int, text.split())) for text in rows["text"]], "labels": rows["labels"]}
    )


def with_lora():
    return get_peft_model(make_bert(), LoraConfig(task_type="SEQ_CLS", r=2, lora_dropout=0.1))


def cross_entropy(outputs, labels, num_items_in_batch=None):
    return torch.nn.functional.cross_entropy(outputs.logits, labels)


SETUPS = {
    "plain": dict,
    "datasets": lambda: {"train_dataset": make_dataset().add_column("text", ["unused"] * 21)},
    "with_transform": lambda: {
        "train_dataset": transformed(),
        "eval_dataset": None,
        "args": {"remove_unused_columns": False},
    },
    "tuples": lambda: {
        "train_dataset": [tuple(row.values()) for row in ROWS],
        "eval_dataset": None,
        "data_collator": pad_tuples,
    },
    "workers": lambda: {"args": {"dataloader_num_workers": 1, "dataloader_persistent_workers": True}},
    "length_grouping": lambda: {"args": {"group_by_length": True, "eval_strategy": "epoch"}},
    "drop_last": lambda: {"args": {"dataloader_drop_last": True, "eval_strategy": "epoch"}},
    "accumulation": lambda: {"args": {"gradient_accumulation_steps": 4}},
    "activation_checkpointing": lambda: {"args": {"gradient_checkpointing": True}},
    "label_smoothing": lambda: {"args": {"label_smoothing_factor": 0.1}},
    "compute_loss_func": lambda: {"compute_loss_func": cross_entropy},
    "lora": lambda: {"model": with_lora()},
    "max_steps": lambda: {"args": {"max_steps": 8}},
    "evaluation_by_steps": lambda: {"args": {"eval_strategy": "steps", "eval_steps": 2, "eval_on_start": True}},
    "checkpoints_by_steps": lambda: {"args": {"save_strategy": "steps", "save_steps": 4}},
    "every_layer": lambda: {"config": {"layers": "every", "prediction_depth": True}},
}


@pytest.mark.parametrize("setup", SETUPS)
def test_training_is_unchanged_and_records_belong_to_their_rows(tmp_path, setup):
    trainer, witness = train_both(tmp_path, SETUPS[setup])

    recording = trainer.recording
    np.testing.assert_array_equal(recording.logits("train"), witness.logits())
    assert recording.labels("train").tolist() == labels_of(ROWS)
    assert_close(recording.kept_logits("train"), predict(trainer.model, ROWS))
    assert (recording.logits_source("train"), recording.held_out("train")) == ("step", False)
    if trainer.eval_dataset is not None:
        assert recording.logits("eval").shape == (10, 2, 3)
        assert recording.seen("eval").all()
        assert recording.labels("eval").tolist() == labels_of(EVAL_ROWS)
        assert_close(recording.logits("eval")[:, -1], predict(trainer.model, EVAL_ROWS))
        assert recording.held_out("eval")


def test_snapshots_do_not_disturb_random_augmentation(tmp_path):
    config = {"train_logits": "snapshot", "layers": "every"}
    train_both(tmp_path, lambda: {"data_collator": pad_noisily, "config": config})


def test_bf16(tmp_path):
    trainer, witness = train_both(tmp_path, lambda: {"args": {"bf16": True}})
    np.testing.assert_array_equal(trainer.recording.logits("train"), witness.logits())
    assert_close(trainer.recording.kept_logits("eval"), predict(trainer.model, EVAL_ROWS), atol=0.1)


def test_torch_compile(tmp_path):
    args = {"torch_compile": True, "torch_compile_backend": "eager", "num_train_epochs": 1}
    rows = [{**row, "input_ids": row["input_ids"][:3]} for row in ROWS[:8]]  # one shape, so one compilation
    plain = trained(tmp_path / "plain", train_dataset=rows, args={"num_train_epochs": 1})
    compiled = trained(tmp_path / "compiled", train_dataset=rows, args=args)
    assert type(compiled.model_wrapped).__name__ == "OptimizedModule"
    assert_same_weights(compiled.model, plain.model)
    np.testing.assert_array_equal(compiled.recording.logits("train"), plain.recording.logits("train"))
    np.testing.assert_array_equal(compiled.recording.layer_logits("eval"), plain.recording.layer_logits("eval"))


def test_a_model_compiled_in_place(tmp_path):
    rows = [{**row, "input_ids": row["input_ids"][:3]} for row in ROWS[:12]]
    model = make_bert()
    model.compile(backend="eager")
    compiled = trained(tmp_path / "compiled", model=model, train_dataset=rows).recording
    plain = trained(tmp_path / "plain", train_dataset=rows).recording
    np.testing.assert_array_equal(compiled.logits("train"), plain.logits("train"))


class WeightedTrainer(Trainer):
    """Has its own loss, step and loader, none of which calls `super()`, and a column that the model must not get."""

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels, weights = inputs.pop("labels"), inputs.pop("weights")
        logits = model(**inputs).logits
        return (torch.nn.functional.cross_entropy(logits, labels, reduction="none") * weights).mean()

    def training_step(self, model, inputs, num_items_in_batch=None):
        assert set(inputs) == {"input_ids", "attention_mask", "labels", "weights"}
        loss = self.compute_loss(model.train(), inputs)
        self.accelerator.backward(loss)
        return loss.detach()

    def get_train_dataloader(self):
        def collate(items):
            return {**pad(items), "weights": torch.linspace(1, 2, len(items))}

        sampler = WeightedRandomSampler([1 + row["labels"] for row in self.train_dataset], 21)
        return DataLoader(self.train_dataset, batch_size=4, sampler=sampler, collate_fn=collate)


def test_the_mixin_records_a_users_own_trainer(tmp_path):
    class Recorded(DifficultyMixin, WeightedTrainer):
        pass

    trainer, witness = train_both(tmp_path, stock=WeightedTrainer, ours=Recorded)
    np.testing.assert_array_equal(trainer.recording.logits("train"), witness.logits())
    assert not trainer.recording.seen("train").all()  # the sampler draws with replacement
    assert_close(trainer.recording.kept_logits("train"), predict(trainer.model, ROWS))


def test_the_mixin_in_the_wrong_place_is_refused():
    with pytest.raises(DifficultyError, match="must come first"):
        type("Wrong", (WeightedTrainer, DifficultyMixin), {})


class BypassingTrainer(DifficultyMixin, Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        return model.forward(**inputs).loss


class SubsetTrainer(DifficultyMixin, Trainer):
    def get_train_dataloader(self):
        return DataLoader(Subset(self.train_dataset, range(5, 15)), batch_size=4, collate_fn=pad)


@pytest.mark.parametrize(
    ("kwargs", "cause"),
    [
        ({"cls": BypassingTrainer}, "does not first call model"),
        ({"cls": SubsetTrainer}, "one labelled row for each dataset item"),
        ({"data_collator": lambda items: pad(sorted(items, key=lambda x: len(x["input_ids"])))}, "reorders rows"),
    ],
)
def test_steps_that_cannot_be_tied_to_rows_give_way_to_snapshots(tmp_path, kwargs, cause):
    with pytest.warns(DifficultyWarning, match=cause) as caught:
        trainer = trained(tmp_path, **kwargs)
    recording = trainer.recording
    assert recording.metadata["notes"] == [str(w.message) for w in caught if w.category is DifficultyWarning]
    assert recording.logits_source("train") == "snapshot"
    assert recording.labels("train").tolist() == labels_of(ROWS)
    assert_close(recording.logits("train")[:, 1], predict(trainer.model, ROWS))
    assert_close(recording.logits("eval")[:, 1], predict(trainer.model, EVAL_ROWS))


class EpochPredictions(TrainerCallback):
    def __init__(self, rows):
        self.rows, self.logits = rows, []

    def on_epoch_end(self, args, state, control, model, **kwargs):
        self.logits.append(predict(model, self.rows))


def test_snapshots_hold_each_epochs_model_for_every_split(tmp_path):
    unlabelled = [{"input_ids": row["input_ids"]} for row in ROWS]
    partly = [{**row, "labels": label} for row, label in zip(ROWS, [-1, -100, 2] * 7, strict=True)]
    splits = {"no labels": unlabelled, "../partly": partly, "train": ROWS}
    witness = EpochPredictions(ROWS)
    config = {"train_logits": "snapshot", "layers": "off"}
    recording = trained(tmp_path, eval_dataset=splits, config=config, callbacks=[witness]).recording

    assert recording.splits == ["train", "no labels", "../partly", "eval_train"]
    for split in recording.splits:
        assert_close(recording.logits(split), np.stack(witness.logits, axis=1))
        assert_close(recording.kept_logits(split), witness.logits[-1])
        assert not recording.has_layers(split)
    assert recording.labels("no labels").tolist() == [-1] * 21
    assert recording.labels("../partly").tolist() == [-1, -1, 2] * 7
    assert [recording.held_out(split) for split in recording.splits] == [False, True, True, False]


@pytest.mark.parametrize("layers", ["final", "every", "off"])
def test_the_best_model_is_the_one_described_after_early_stopping(tmp_path, layers):
    def compute_metrics():
        scores = iter([1, 3, 2])
        return lambda _: {"score": next(scores)}

    trainer, _ = train_both(
        tmp_path,
        lambda: {
            "args": {
                "num_train_epochs": 9,
                "eval_strategy": "epoch",
                "save_strategy": "epoch",
                "load_best_model_at_end": True,
                "metric_for_best_model": "score",
            },
            "compute_metrics": compute_metrics(),
            "callbacks": [EarlyStoppingCallback(1)],
            "config": {"layers": layers},
        },
    )
    recording, best = trainer.recording, predict(trainer.model, EVAL_ROWS)
    assert recording.logits("eval").shape[1] == recording.logits("train").shape[1] == 3
    assert recording.metadata["kept_epoch"] == 2
    assert_close(recording.kept_logits("eval"), best)
    assert_close(recording.logits("eval")[:, 1], best)
    assert not np.allclose(recording.logits("eval")[:, 2], best, atol=1e-3)
    if layers != "off":
        assert_close(recording.layer_logits("eval")[:, -1], best)
        assert_close(recording.layer_logits("train")[:, -1], predict(trainer.model, ROWS))


def test_weights_that_a_callback_swaps_in_at_the_end_are_the_kept_ones(tmp_path):
    class Averaging(TrainerCallback):
        def on_train_end(self, args, state, control, model, **kwargs):
            model.classifier.weight.data.mul_(0.5)

    trainer = trained(tmp_path, callbacks=[Averaging()])
    assert_close(trainer.recording.kept_logits("eval"), predict(trainer.model, EVAL_ROWS))


@pytest.mark.parametrize(
    ("config", "args", "expected"),
    [
        ({"layers": "off"}, {}, ["eval"] * 2),
        ({"layers": "off"}, {"eval_strategy": "epoch"}, []),
        ({"layers": "off"}, {"eval_strategy": "steps", "eval_steps": 3}, []),
        ({}, {}, ["eval", "eval", "train"]),
        ({"train_logits": "snapshot"}, {}, ["train", "eval"] * 2),
        ({"layers": "every"}, {}, ["eval", "train"] * 2),
    ],
)
def test_no_pass_is_paid_for_twice(tmp_path, config, args, expected):
    trainer, passes = make_trainer(tmp_path, config=config, args=args), []
    trainer._on_snapshot_batch = lambda split, done, total: passes.append(split) if done == total else None
    trainer.train()
    assert passes == expected
    assert_close(trainer.recording.kept_logits("eval"), predict(trainer.model, EVAL_ROWS))


def test_another_datasets_evaluation_is_not_taken_for_the_splits(tmp_path):
    class EvaluateOther(TrainerCallback):
        def on_epoch_end(self, *args, **kwargs):
            trainer.evaluate(make_rows(10, seed=5))

    trainer = make_trainer(tmp_path, callbacks=[EvaluateOther()], config={"layers": "off"})
    trainer.train()
    assert_close(trainer.recording.logits("eval")[:, -1], predict(trainer.model, EVAL_ROWS))


def test_rows_that_were_never_trained_on_still_have_their_labels(tmp_path):
    recording = trained(tmp_path, args={"max_steps": 2}, config={"layers": "off"}).recording
    assert recording.seen("train").sum() == 8
    assert recording.labels("train").tolist() == labels_of(ROWS)
    assert recording.kept_logits("train") is None


def test_snapshots_batch_rows_of_like_length(tmp_path):
    lengths = []

    def collate(items):
        lengths.extend(len(item["input_ids"]) for item in items)
        return pad(items)

    trained(tmp_path, data_collator=collate, eval_dataset=None)
    assert lengths[-21:] == sorted((len(row["input_ids"]) for row in ROWS), reverse=True)


def test_snapshots_of_many_chunks_with_workers_keep_dataset_order(tmp_path, monkeypatch):
    monkeypatch.setattr("hf_difficulty.training.feeds._ROWS_PER_CHUNK", 8)
    trainer = trained(tmp_path, eval_dataset=None, args={"dataloader_num_workers": 1, "max_steps": 1})
    assert_close(trainer.recording.kept_logits("train"), predict(trainer.model, ROWS))


def test_a_second_train_keeps_the_first_recording(tmp_path):
    trainer = trained(tmp_path)
    first = trainer.recording
    logits = np.asarray(first.logits("train"))
    (first.folder / "mine.txt").write_text("the user's own file")
    trainer.train()

    np.testing.assert_array_equal(Recording.open(tmp_path / "_difficulty.1").logits("train"), logits)
    np.testing.assert_array_equal(first.logits("train"), logits)
    assert trainer.recording.logits("train").shape == logits.shape
    assert not np.allclose(trainer.recording.logits("train"), logits)
    assert (first.folder / "mine.txt").exists()
    assert set(next(iter(trainer.get_train_dataloader()))) == {"input_ids", "attention_mask", "labels"}


def test_each_trial_of_a_search_gets_its_own_recording(tmp_path):
    pytest.importorskip("optuna")
    rates = iter([0.01, 0.02])
    trainer = make_trainer(tmp_path, model_init=lambda: make_bert(), args={"eval_strategy": "epoch"})
    trainer.hyperparameter_search(
        hp_space=lambda trial: {"learning_rate": next(rates)},
        compute_objective=lambda metrics: metrics["eval_ece"],
        n_trials=2,
        backend="optuna",
    )
    recordings = [Recording.open(tmp_path / name) for name in ("_difficulty.1", "_difficulty")]
    assert [recording.metadata["training"]["learning_rate"] for recording in recordings] == [0.01, 0.02]
    assert all(recording.logits("train").shape == (21, 2, 3) for recording in recordings)


def test_finding_a_batch_size_starts_the_recording_again(tmp_path):
    def loss(outputs, labels, num_items_in_batch=None):
        if len(labels) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return cross_entropy(outputs, labels)

    args = {"auto_find_batch_size": True, "per_device_train_batch_size": 5}
    trainer, witness = train_both(tmp_path, lambda: {"args": args, "compute_loss_func": loss})
    np.testing.assert_array_equal(trainer.recording.logits("train"), witness.logits()[:, -2:])


def test_snapshots_hold_every_row_in_order_when_training_groups_and_drops_rows(tmp_path):
    rows, args = make_rows(10), {"group_by_length": True, "dataloader_drop_last": True}
    trainer = trained(tmp_path, train_dataset=rows, args=args, config={"train_logits": "snapshot"})
    assert trainer.recording.seen("train").all()
    assert_close(trainer.recording.logits("train")[:, -1], predict(trainer.model, rows))


def test_ids_and_class_names_come_from_the_dataset(tmp_path):
    ids = [f"é{row}" for row in range(21)]
    dataset = make_dataset().add_column("uid", ids).cast_column("labels", ClassLabel(names=["pos", "neg", "mixed"]))
    recording = trained(tmp_path, train_dataset=dataset, config={"id_column": "uid"}).recording
    assert recording.ids("train").tolist() == ids
    assert recording.ids("eval") is None
    assert recording.class_names == ["pos", "neg", "mixed"]


@pytest.mark.parametrize(
    "names", [{"id2label": {0: "pos", 1: "neg", 2: "mixed"}}, {"label2id": {"neg": 1, "mixed": 2, "pos": 0}}]
)
def test_class_names_otherwise_come_from_the_model(tmp_path, names):
    model = make_bert()
    model.config.update(names)
    assert trained(tmp_path, model=model).recording.class_names == ["pos", "neg", "mixed"]


@pytest.mark.parametrize(("column", "message"), [("missing", "no column 'missing'"), ("labels", "several rows")])
def test_bad_ids_are_refused(tmp_path, column, message):
    with pytest.raises(DifficultyError, match=message):
        trained(tmp_path, config={"id_column": column})


def test_a_bad_option_names_the_choices():
    with pytest.raises(DifficultyError, match=r"'final', 'every', 'off'.*not 'all'"):
        DifficultyConfig(layers="all")
