"""Embeddings, predictions and classifiers that the user brings."""

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TrainingArguments

import hf_difficulty as hd
from tests.scanning.helpers import CLASSES, clusters
from tests.studies.helpers import TRAINING, tiny_model, topic_rows

FRAME, VECTORS = clusters(120, wrong=3)
LOGITS = VECTORS[:, :3]
PROBS = hd.measures.softmax(LOGITS)


def scan(**options):
    return hd.scan_dataset(options.pop("frame", FRAME), **{"embeddings": VECTORS, "quiet": True, **options})


def saved(path, table):
    if path.suffix == ".npy":
        np.save(path, table)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_csv(path, **({"sep": ";", "decimal": ","} if "german" in path.name else {}))
    return path


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("probs.npy", PROBS),
        ("logits.npy", LOGITS),
        ("percentages.npy", 100 * PROBS),
        ("named.csv", pd.DataFrame(PROBS, columns=CLASSES)[["eel", "cat", "dog"]]),
        ("german.csv", pd.DataFrame(PROBS, columns=CLASSES).add_prefix("prob_").iloc[:, ::-1]),
        ("unnamed.parquet", pd.DataFrame(LOGITS, columns=["a", "b", "c"])),
        ("lists.jsonl", pd.DataFrame({"logits": list(LOGITS)})),
    ],
)
def test_predictions_in_every_form_read_alike(tmp_path, name, table):
    scores = scan(predictions=saved(tmp_path / name, table)).to_pandas()
    assert scores["predicted_probability"].to_numpy() == pytest.approx(PROBS.max(axis=1), abs=1e-5)
    assert np.flatnonzero(scores["verdict"] == "mislabelled").tolist() == [0, 1, 2]


def test_a_language_models_answers_are_joined_by_id(tmp_path):
    frame = FRAME.assign(key=[f"k{row}" for row in range(120)])
    answers = pd.DataFrame({"key": frame["key"], "prediction": np.array(["Cat", "dog.", "EEL"])[PROBS.argmax(axis=1)]})
    answers.loc[50, "prediction"], answers["confidence"] = "I cannot say", "90%"
    with pytest.warns(hd.DifficultyWarning, match="no usable prediction for 1 row"):
        scores = scan(frame=frame, id="key", predictions=saved(tmp_path / "llm.csv", answers[::-1])).to_pandas()
    assert scores["predicted_probability"].drop(50).to_numpy() == pytest.approx(0.9)
    assert np.flatnonzero(scores["verdict"] == "mislabelled").tolist() == [0, 1, 2]


def test_predictions_may_have_lost_their_ids_zeros_and_hold_the_gaps_of_r(tmp_path):
    table = pd.DataFrame(PROBS, columns=CLASSES, dtype=object).assign(key=range(120))
    table.loc[50, CLASSES] = "NA"
    frame = FRAME.assign(key=[f"{row:04}" for row in range(120)])
    with pytest.warns(hd.DifficultyWarning, match="1 row"):
        scores = scan(frame=frame, id="key", predictions=saved(tmp_path / "r.csv", table[::-1])).to_pandas()
    assert scores["predicted_probability"].drop(50).to_numpy() == pytest.approx(np.delete(PROBS, 50, 0).max(axis=1))


def test_a_study_is_no_previous_audit(tmp_path):
    (tmp_path / "summary.json").write_text('{"format_version": 1, "study": "prune"}')
    with pytest.raises(hd.DifficultyError, match="is not an audit"):
        scan(previous=tmp_path)


def test_predictions_in_another_order_of_classes_are_noticed():
    with pytest.warns(hd.DifficultyWarning) as caught:
        scan(predictions=PROBS[:, [2, 0, 1]])
    assert "stood for 'eel', 'cat', 'dog'" in str(caught[0].message)
    assert scan(predictions=PROBS[:, [2, 0, 1]], classes="eel,cat,dog").summary["accuracy"] == 117 / 120


@pytest.mark.parametrize("table", [pd.DataFrame({"vector": list(VECTORS)}), pd.DataFrame(VECTORS).add_prefix("d")])
def test_embeddings_in_parquet_equal_an_array(tmp_path, table):
    found = scan(embeddings=saved(tmp_path / "e.parquet", table)).to_pandas()
    assert found["outlier_score"].to_numpy() == pytest.approx(scan().to_pandas()["outlier_score"], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embeddings": VECTORS[1:]}, "has 119 rows; it needs the 120 of"),
        ({"embeddings": np.where(np.arange(120)[:, None] == 7, np.nan, VECTORS)}, "Row 7 .* not finite"),
        ({"embeddings": VECTORS[:, 0]}, "numbers a row"),
        ({"embeddings": "missing.npy"}, "no file missing.npy"),
        ({"model": "any"}, "--model or --embeddings, not both"),
        ({"predictions": VECTORS}, "each of the 3 classes"),
        ({"predictions": FRAME}, "`prediction` and `confidence`"),
        ({"trained_on": "data"}, "describes a --classifier"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(hd.DifficultyError, match=message):
        scan(out=tmp_path / "audit", **options)
    assert not (tmp_path / "audit").exists()


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "e.npy", np.array([{}] * 120))
    with pytest.raises(hd.DifficultyError, match="not an array of numbers"):
        scan(embeddings=tmp_path / "e.npy")


def test_probabilities_are_not_taken_for_logits(tmp_path):
    with pytest.warns(hd.DifficultyWarning, match="are probabilities"):
        recording = hd.Recording.from_logits(tmp_path, PROBS, np.arange(120) % 3)
    assert hd.measures.softmax(recording.logits("eval")[:, 0]) == pytest.approx(PROBS, abs=1e-8)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """Trained with its classes in an order that is not the alphabet's."""
    folder = tmp_path_factory.mktemp("classifier")
    settings = {"model": tiny_model(folder / "tiny"), "classes": "fruit,animals,colours", **TRAINING}
    hd.audit_dataset(pd.DataFrame(topic_rows(450)), out=folder / "audit", quiet=True, **settings)
    return folder / "audit" / "model"


def test_a_classifier_keeps_its_head_and_its_order(classifier):
    frame = pd.DataFrame(topic_rows(120, seed=1))
    with pytest.warns(hd.DifficultyWarning, match="--trained-on"):
        audit = scan(frame=frame, classifier=classifier)
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(classifier),
        AutoTokenizer.from_pretrained(classifier),
    )
    with torch.no_grad():
        probs = model(**tokenizer(list(frame["text"]), return_tensors="pt")).logits.softmax(dim=1).numpy()
    assert audit.class_names == ["fruit", "animals", "colours"]
    assert audit.to_pandas()["predicted_probability"].to_numpy() == pytest.approx(probs.max(axis=1), abs=1e-5)
    seen = scan(frame=frame, classifier=classifier, trained_on="data")
    assert seen.to_pandas()["in_sample"].all()
    assert seen.summary["ece"] is None


def test_a_classifier_needs_no_labels_but_known_ones(classifier, tmp_path):
    frame = pd.DataFrame(topic_rows(120, seed=1))
    scores = scan(frame=frame[["text"]], classifier=classifier, out=tmp_path).to_pandas()
    assert (scores["predicted"] == frame["label"]).mean() > 0.95
    assert scores["labelling_order"].notna().all()
    with pytest.raises(hd.DifficultyError, match="The classifier's are 'fruit', 'animals', 'colours'; give --classes"):
        scan(classifier=classifier)
    with pytest.raises(hd.DifficultyError, match=r"no trained weights .* --classifier"):
        scan(frame=FRAME[FRAME["label"] != "eel"], embeddings=None, classifier=tiny_model(tmp_path / "tiny"))


def test_a_trainer_records_what_it_evaluates_and_predicts(classifier, tmp_path):
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(classifier),
        AutoTokenizer.from_pretrained(classifier),
    )
    rows = topic_rows(60, seed=1)
    labelled = Dataset.from_list(
        [{**tokenizer(row["text"]), "label": model.config.label2id[row["label"]]} for row in rows]
    )
    args = TrainingArguments(str(tmp_path), max_steps=2, report_to="none", dataloader_pin_memory=False)
    trainer = hd.DifficultyTrainer(
        model, args, train_dataset=labelled.select(range(16)), eval_dataset=labelled, processing_class=tokenizer
    )
    ece = [trainer.evaluate()["eval_ece"] for _ in range(2)][-1]
    predicted = trainer.predict(labelled.remove_columns("label")).predictions
    assert trainer.recording.splits == ["eval", "test"]
    assert np.array_equal(trainer.recording.kept_logits("test")[:], predicted)
    audit = hd.Audit.from_recording(trainer.recording)
    assert (audit.summary["ece"], audit.class_names[0]) == (pytest.approx(ece), "fruit")

    trainer.train()
    before = (tmp_path / "_difficulty" / "recording.json").read_bytes()
    for each in (trainer, hd.DifficultyTrainer(model, args, processing_class=tokenizer)):
        each.predict(labelled)
    assert (tmp_path / "_difficulty" / "recording.json").read_bytes() == before


def test_one_number_a_row_serves_two_classes_and_whole_numbers_embed():
    frame, lead = FRAME[FRAME["label"] != "eel"], (LOGITS[:, 1] - LOGITS[:, 0])[FRAME["label"] != "eel"]
    vectors = pd.DataFrame((10 * VECTORS[frame.index]).astype("int8")).add_prefix("d")
    one, other = (
        scan(frame=frame, embeddings=vectors, predictions=each).to_pandas() for each in (lead, 1 / (1 + np.exp(-lead)))
    )
    assert one["confidence"].to_numpy() == pytest.approx(other["confidence"], abs=1e-5)


def test_lines_that_ids_cannot_place_must_be_in_order():
    frame = FRAME.assign(key=range(120))
    table = pd.DataFrame(np.vstack([PROBS, PROBS]), columns=CLASSES).assign(key=[*range(120)] * 2)
    options = {"frame": frame, "eval_dataset": frame, "id": "key", "embeddings": np.vstack([VECTORS, VECTORS])}
    assert scan(predictions=table, **options).summary["accuracy"] == 117 / 120
    with pytest.raises(hd.DifficultyError, match="must come in their order"):
        scan(predictions=table[::-1], **options)
    with pytest.raises(hd.DifficultyError, match="swap the two"):
        scan(**options | {"frame": frame[["key", "text"]]}, predictions=table, classes="cat,dog,eel")
