"""The training methods against direct computations, and in the Trainer's setups."""

import numpy as np
import pytest
import torch
import transformers
from datasets import Dataset
from torch.nn.functional import cosine_similarity, cross_entropy, one_hot

from hf_difficulty import DifficultyError, DifficultyTrainer, DifficultyWarning, TrainingMethod, measures
from hf_difficulty.models import TRAINING_METHODS
from hf_difficulty.training.methods.mixing import LayerMixer
from tests.studies.helpers import tiny_model
from tests.training.helpers import (
    N_CLASSES,
    SIZES,
    Witness,
    assert_close,
    assert_same_weights,
    labels_of,
    make_bert,
    make_rows,
    make_trainer,
    pad,
    predict,
    trained,
)
from tests.training.launching import run_in_two_processes
from tests.training.method_helpers import (
    NO_DROPOUT,
    assert_step_is,
    make_guide,
    make_method,
    method_trainer,
    one_step,
    plain_loss,
    with_votes,
)

MIXUPS = [name for name in TRAINING_METHODS if "mixup" in name]
EIGHT = {"per_device_train_batch_size": 8}


def position(row):
    return row["input_ids"][0] - 1


def first_draws(seed=42):
    """The generator of the first step."""
    return np.random.default_rng([seed, 0, 0, 0])


def smoothed(rows, share):
    return torch.where(one_hot(torch.tensor(labels_of(rows)), N_CLASSES) > 0, 1 - share, share / (N_CLASSES - 1))


def logits_of(model, rows):
    return model(**{key: value for key, value in pad(rows).items() if key != "labels"}).logits


def as_choices(items):
    """Each row becomes three sequences, of different lengths."""
    choices = pad([{"input_ids": item["input_ids"][: 1 + n] + [7 + n] * n} for item in items for n in range(3)])
    batch = {key: values.unflatten(0, (len(items), 3)) for key, values in choices.items()}
    return batch | {"labels": torch.tensor(labels_of(items))}


def test_label_smoothing_gives_its_share_to_the_other_classes(tmp_path):
    rows = make_rows(8)
    rows[3]["labels"] = -100
    loss, gradient, _ = one_step(tmp_path, "label-smoothing", rows, **EIGHT)
    model = make_bert(**NO_DROPOUT)
    assert_step_is(loss, gradient, model, plain_loss(model, rows, label_smoothing=0.15))


def test_soft_labels(tmp_path):
    rows = with_votes(make_rows(8))
    loss, gradient, _ = one_step(tmp_path, TrainingMethod("soft-labels", label_smoothing=0.2), rows, **EIGHT)
    model = make_bert(**NO_DROPOUT)
    assert_step_is(loss, gradient, model, plain_loss(model, rows, label_smoothing=0.3))


@pytest.mark.parametrize(
    ("name", "seed", "layer", "head", "attention", "args"),
    [
        ("mixup", 42, 0, "SequenceClassification", "sdpa", {}),
        ("mixup", 42, 0, "MultipleChoice", "eager", {}),
        *[("manifold-mixup", None, layer, "SequenceClassification", "eager", {}) for layer in range(3)],
        ("manifold-mixup", None, 1, "MultipleChoice", "sdpa", {}),
        ("manifold-mixup", None, 1, "SequenceClassification", "sdpa", {"gradient_checkpointing": True}),
    ],
)
@pytest.mark.filterwarnings("ignore:`gradient_checkpointing` is deprecated")  # early 5.x knows no other name
def test_mixing_hidden_states(tmp_path, name, seed, layer, head, attention, args):
    def draws(seed):
        rng = first_draws(seed)
        weight = rng.beta(2, 2)
        return max(weight, 1 - weight), rng.permutation(8), rng.integers(3)

    def make_model():
        return make_bert(head, attn_implementation=attention, **NO_DROPOUT)

    seed = seed or next(seed for seed in range(99) if draws(seed)[2] == layer)
    collate = as_choices if head == "MultipleChoice" else pad
    method = TrainingMethod(name, mixup_alpha=2, label_smoothing=0.1)
    loss, gradient, (rows,) = one_step(
        tmp_path, method, make_rows(8), make_model=make_model, collate=collate, seed=seed, **EIGHT, **args
    )

    model, batch, (weight, partners, _) = make_model(), collate(rows), draws(seed)
    ids, mask = (batch[key].reshape(8, -1, batch[key].shape[-1]) for key in ("input_ids", "attention_mask"))

    def run(blocks, hidden, mask):
        for block in blocks:
            hidden = block(hidden, attention_mask=torch.where(mask.flatten(0, 1) > 0, 0, -1e9)[:, None, None])
            hidden = hidden[0] if isinstance(hidden, tuple) else hidden
        return hidden

    blocks = model.bert.encoder.layer
    hidden = run(blocks[:layer], model.bert.embeddings(ids.flatten(0, 1)), mask).unflatten(0, (8, -1))
    hidden = run(
        blocks[layer:], (weight * hidden + (1 - weight) * hidden[partners]).flatten(0, 1), mask | mask[partners]
    )
    logits, targets = model.classifier(model.bert.pooler(hidden)).reshape(8, 3), smoothed(rows, 0.1)
    expected = weight * cross_entropy(logits, targets) + (1 - weight) * cross_entropy(logits, targets[partners])
    assert_step_is(loss, gradient, model, expected)


@pytest.mark.parametrize(
    ("partners", "shares"), [("both", (0.1, 0.1)), ("similar", (0.2, 0)), ("dissimilar", (0, 0.2))]
)
def test_aum_mixup(tmp_path, partners, shares):
    method, all_rows = make_method("aum-mixup", tmp_path, partners=partners, label_smoothing=0.1, mixup_alpha=2)
    loss, gradient, (rows,) = one_step(tmp_path, method, all_rows, **EIGHT)

    earlier = np.asarray(method.guide.logits("train"))
    aum = measures.data_map(earlier, labels_of(all_rows), from_logits=True).aum
    is_hard = [aum[position(row)] < np.median(aum) for row in rows]
    assert sum(is_hard) == 4
    model, weight = make_bert(**NO_DROPOUT), first_draws().beta(2, 2)
    logits, targets, hard_targets = logits_of(model, rows), smoothed(rows, 0.1), smoothed(rows, 0)
    saliency = torch.autograd.grad(cross_entropy(logits, hard_targets), logits, retain_graph=True)[0].abs()
    expected = 0.8 * cross_entropy(logits, targets)
    for own, row in enumerate(rows):
        stored = (torch.tensor(earlier[position(row), -1]).softmax(0) - hard_targets[own]).abs()
        others = [other for other in range(8) if is_hard[other] != is_hard[own]]
        for choose, share in zip((max, min), shares, strict=True):
            other = choose(others, key=lambda other: cosine_similarity(stored, saliency[other], dim=0))
            mixed = (weight * values[own] + (1 - weight) * values[other] for values in (logits, targets))
            expected = expected + share * cross_entropy(*mixed) / 8
    assert_step_is(loss, gradient, model, expected)


def test_cartography_mixup(tmp_path):
    method, all_rows = make_method("cartography-mixup", tmp_path, mixup_alpha=2)
    loss, gradient, (rows,) = one_step(tmp_path, method, all_rows, per_device_train_batch_size=2)
    model, weight = make_bert(**NO_DROPOUT), first_draws().beta(2, 2)
    logits, targets = logits_of(model, rows), smoothed(rows, 0)
    mixed = cross_entropy(*(weight * values + (1 - weight) * values.flip(0) for values in (logits, targets)))
    assert_step_is(loss, gradient, model, 0.95 * cross_entropy(logits, targets) + 0.05 * mixed)


def test_cartography_mixup_trains_on_easy_and_ambiguous_rows_in_turn(tmp_path):
    rows = make_rows(24)
    guide = make_guide(tmp_path / "guide", rows)
    dynamics = measures.data_map(guide.logits("train"), labels_of(rows), from_logits=True)
    ambiguous = np.argsort(-dynamics.variability)[:7].tolist()
    easy = [row for row in np.argsort(-dynamics.confidence).tolist() if row not in ambiguous][:7]
    method = TrainingMethod("cartography-mixup", guide=guide.folder, exclude=easy[:3])
    *_, batches = one_step(tmp_path, method, rows, per_device_train_batch_size=14, max_steps=2, learning_rate=0.01)
    first, second = ([position(row) for row in batch] for batch in batches)
    assert sorted(first[1::2]) == sorted(ambiguous)
    assert set(first[::2]) == set(easy[3:])
    assert first != second


@pytest.mark.parametrize("name", MIXUPS)
@pytest.mark.parametrize("head", ["SequenceClassification", "MultipleChoice"])
def test_a_weight_of_one_is_plain_training_under_accumulation(tmp_path, name, head):
    method, rows = make_method(name, tmp_path, mixing_weight=1)
    collate, make_model = as_choices if head == "MultipleChoice" else pad, lambda: make_bert(head, **NO_DROPOUT)
    loss, gradient, batches = one_step(
        tmp_path, method, rows, make_model=make_model, collate=collate, gradient_accumulation_steps=2
    )
    model = make_model()
    assert_step_is(loss, gradient, model, plain_loss(model, batches[0] + batches[1], collate))


def test_every_method_in_two_processes_with_accumulation_and_bf16(tmp_path):
    run_in_two_processes("tests.training.two_process_methods", tmp_path)


@pytest.mark.parametrize("kind", ["Roberta", "DistilBert", "DebertaV2", "MPNet", "ModernBert", "Llama"])
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_full_weight_for_the_partner_gives_its_logits_in_other_architectures(kind):

    torch.manual_seed(0)
    config = getattr(transformers, f"{kind}Config")(**SIZES, bos_token_id=1, eos_token_id=2, classifier_pooling="cls")
    model = getattr(transformers, f"{kind}ForSequenceClassification")(config).eval()
    ids = torch.tensor([[5, 6, 7, 8], [9, 10, 11, 12]] if kind == "Llama" else [[5, 6, 0, 0], [9, 10, 11, 12]])
    batch, mixer = {"input_ids": ids, "attention_mask": (ids > 0).long()}, LayerMixer(model, has_mask=True)
    plain = model(**batch).logits
    for layer in range(mixer.n_layers):
        with mixer.mixing(layer, torch.tensor([1, 1]), weight=0):
            torch.testing.assert_close(model(**batch).logits, plain[[1, 1]])
    assert torch.equal(model(**batch).logits, plain)


def test_only_unmixed_rows_are_recorded(tmp_path):
    rows = make_rows()
    trainer = method_trainer(tmp_path / "inputs", "manifold-mixup", rows)
    trainer.train()
    assert trainer.recording.metadata["method"]["name"] == "manifold-mixup"
    assert_close(trainer.recording.logits("train")[:, -1], predict(trainer.model, rows))

    witness = Witness()
    trainer = method_trainer(tmp_path / "logits", *make_method("aum-mixup", tmp_path, rows), callbacks=[witness])
    trainer.train()
    assert_close(trainer.recording.logits("train"), witness.logits(), atol=0)


@pytest.mark.parametrize("name", ["manifold-mixup", "aum-mixup"])
def test_a_resumed_run_mixes_as_an_unbroken_one(tmp_path, name):
    method, rows = make_method(name, tmp_path)
    args = {"save_strategy": "steps", "save_steps": 4, "gradient_accumulation_steps": 2}
    unbroken, resumed = (method_trainer(tmp_path / "run", method, rows, args=args) for _ in range(2))
    unbroken.train()
    resumed.train(str(tmp_path / "run/checkpoint-4"))
    assert_same_weights(resumed.model, unbroken.model)


def test_two_classes_are_paired_at_random_with_a_warning(tmp_path):
    rows = [{**row, "labels": row["labels"] % 2} for row in make_rows(8)]
    method, _ = make_method("aum-mixup", tmp_path, rows, n_classes=2, mixing_weight=0.5)
    make_model = lambda: make_bert(num_labels=2, **NO_DROPOUT)  # noqa: E731
    with pytest.warns(DifficultyWarning, match="at random"):
        steps = [one_step(tmp_path, method, rows, make_model=make_model, seed=n, data_seed=0, **EIGHT) for n in (0, 1)]
    assert steps[0][2] == steps[1][2]
    assert steps[0][0] != pytest.approx(steps[1][0], abs=1e-5)


def test_soft_labels_survive_the_collator_for_multiple_choice_and_evaluation(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model(tmp_path / "tokenizer"))
    rows = with_votes([{"input_ids": [[2, 5 + row + n] for n in range(3)]} for row in range(8)])
    collator = transformers.DataCollatorForMultipleChoice(tokenizer)
    dataset = Dataset.from_list(rows)
    trainer = method_trainer(
        tmp_path, "soft-labels", dataset, model=make_bert("MultipleChoice"), data_collator=collator
    )
    trainer.train()
    assert_close(trainer.recording.soft_labels("train"), labels_of(rows))


def test_evaluating_soft_labels_leaves_the_model_single_label(tmp_path):
    rows = with_votes(make_rows(8))
    trainer = method_trainer(tmp_path, TrainingMethod("soft-labels", label_smoothing=0.3), rows, eval_dataset=rows)
    trainer.train()
    assert trainer.evaluate()["eval_loss"] == pytest.approx(plain_loss(trainer.model.eval(), rows).item(), abs=1e-5)
    assert trainer.model.config.problem_type is None


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("mixdown", {}, "must be one of"),
        ("aum-mixup", {}, "earlier run"),
        ("mixup", {"guide": "folder"}, "no use for guide"),
        ("mixup", {"partners": "similar"}, "no use for partners"),
        ("mixup", {"mixup_alpha": 0}, "alpha"),
        ("mixup", {"mixing_weight": 2}, "mixing_weight"),
        ("label-smoothing", {"label_smoothing": 1}, "below 1"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(DifficultyError, match=message):
        TrainingMethod(name, **options)


def test_what_would_train_wrongly_is_refused(tmp_path):
    class OwnLoss(DifficultyTrainer):
        def compute_loss(self, *args, **kwargs):
            return 2 * super().compute_loss(*args, **kwargs)

    rows = make_rows()
    guided, _ = make_method("aum-mixup", tmp_path, rows)
    albert = transformers.AlbertForSequenceClassification(transformers.AlbertConfig(**SIZES, num_labels=3))
    for message, method, kwargs in [
        ("own loss", "mixup", {"cls": OwnLoss}),
        ("own loss", "mixup", {"compute_loss_func": cross_entropy}),
        ("label_smoothing_factor", "mixup", {"args": {"label_smoothing_factor": 0.1}}),
        ("batch size", "mixup", {"args": {"per_device_train_batch_size": 1}}),
        ("cannot mix inside Albert", "mixup", {"model": albert}),
        ("needs votes", "soft-labels", {}),
        ("same rows", guided, {"train_dataset": rows[:20]}),
        ("in order", guided, {"train_dataset": rows[::-1]}),
    ]:
        with pytest.raises(DifficultyError, match=message):
            trained(tmp_path, config={"method": method, "layers": "off"}, **kwargs)
    with pytest.raises(DifficultyError, match="place of its guide"):
        make_trainer(tmp_path, config={"method": guided, "folder": guided.guide.folder}).train()
