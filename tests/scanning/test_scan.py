import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from datasets import load_dataset
from PIL import Image

import hf_difficulty as hd
from hf_difficulty.hub.privacy import shareable
from tests.browser import browser, page  # noqa: F401
from tests.scanning.helpers import clusters, sentences
from tests.studies.helpers import TRAINING, run_command, tiny_model, topic_rows, write_rows


def scan(frame, vectors, *rest, **options):
    return hd.scan_dataset(frame, *rest, embeddings=vectors, quiet=True, **options)


def test_every_row_is_judged_out_of_sample_in_the_frames_order():
    frame, vectors = clusters(300, wrong=12)
    frame.index = frame.index[::-1] * 2
    audit = scan(frame, vectors)
    scores = audit.to_pandas()
    assert scores.index.equals(frame.index)
    assert scores["text"].equals(frame["text"])
    assert np.flatnonzero(scores["verdict"] == "mislabelled").tolist() == list(range(12))
    assert not scores["in_sample"].any()
    assert scores[["pvi", "set_size", "predicted_probability", "outlier_score"]].notna().all().all()
    assert "variability" not in scores
    assert audit.summary["accuracy"] == pytest.approx(0.96)
    assert audit.summary["ece"] < 0.05


def test_rows_that_a_sample_leaves_out_have_empty_lines():
    frame, vectors = clusters(300)
    scores = scan(frame, vectors, max_rows=90).to_pandas().dropna(subset="text")
    assert len(scores) == 90
    assert scores["text"].equals(frame["text"][scores.index])
    assert (scores["predicted"] == frame["label"][scores.index]).all()


def test_near_copies_do_not_vouch_for_each_other():
    frame, vectors = clusters(300, wrong=1)
    twins = pd.DataFrame({"text": [frame["text"][0] + "!" * n for n in range(1, 9)], "label": frame["label"][0]})
    scores = scan(pd.concat([frame, twins]), np.vstack([vectors, *[vectors[:1]] * 8])).to_pandas()
    group = scores[scores["near_duplicate_group"].notna()]
    assert len(group) == 9
    assert (group["verdict"] == "mislabelled").all()


def test_random_labels_are_not_learned_from_copies():
    frame, vectors = clusters(150, gap=0)
    with pytest.warns(hd.DifficultyWarning, match="(learned nothing|too weak).*audit`"):
        summary = scan(pd.concat([frame] * 3), np.vstack([vectors] * 3)).summary
    assert summary["accuracy"] < 0.45
    assert (summary["verdicts"]["mislabelled"], summary["estimated_label_errors"]) == (0, None)


def test_leaks_conflicts_and_keeping_one_of_each_group(tmp_path):
    (frame, vectors), (other, other_vectors) = clusters(150), clusters(60, seed=1)
    other.loc[0, "text"], other_vectors[0] = f"Hello, {frame['text'][3]}", vectors[3]
    frame.loc[1, "text"], vectors[1] = frame["text"][6][:-1], vectors[6]
    audit = scan(frame, np.vstack([vectors, other_vectors]), other, out=tmp_path)
    train, held_out = (audit.scores(split).to_pandas() for split in ("train", "eval"))
    assert np.flatnonzero(held_out["near_leaked"]).tolist() == [0]
    assert not train["near_leaked"].any()
    assert np.flatnonzero(train["near_duplicate_conflict"]).tolist() == [1, 6]
    assert set(frame["text"]) - set(hd.select_rows(tmp_path, frame, deduplicate=True)["text"]) == {frame["text"][1]}
    assert not audit.summary["splits"]["eval"]["drift"]["has_drifted"]
    assert load_dataset(str(tmp_path), cache_dir=str(tmp_path / "cache"))["eval"].num_rows == 60
    assert hd.Audit.from_recording(tmp_path / "recording").summary == audit.summary
    with pytest.raises(hd.DifficultyError, match="no regions"):
        hd.select_rows(audit, region="hard")


def test_unlabelled_rows_get_predictions_sets_scope_and_an_order():
    (frame, vectors), (new, new_vectors) = clusters(300), clusters(90, seed=1)
    new_vectors[:30] = np.random.default_rng(0).normal(size=(30, 16)) + 8 * np.eye(16)[9]
    audit = scan(frame, np.vstack([vectors, new_vectors]), new[["text"]])
    scores = audit.scores("unlabelled").to_pandas()
    assert (scores["predicted"] == new["label"])[30:].all()
    assert scores["is_outlier"][:30].all()
    assert scores["is_outlier"][30:].mean() < 0.1
    assert sorted(scores["labelling_order"]) == list(range(1, 91))
    assert scores["prediction_set"].map(len).equals(scores["set_size"].astype(int))
    assert (
        np.mean([label in names for label, names in zip(new["label"], scores["prediction_set"], strict=True)][30:])
        > 0.75
    )
    assert any("have drifted" in sentence for sentence in audit.summary["findings"])


@pytest.mark.parametrize("shared", ["premise", "hypothesis"])
@pytest.mark.parametrize("shift", [0, 3])
def test_splits_that_keep_families_whole_differ_only_if_their_source_does(shared, shift):
    rng, families = np.random.default_rng(0), np.arange(900) // 6
    frame = pd.DataFrame({"premise": sentences(900, 0), "hypothesis": sentences(900, 1), "label": [*"abc"] * 300})
    frame[shared] = frame[shared].to_numpy()[6 * families]
    vectors = rng.normal(size=(150, 64))[families] + 0.2 * rng.normal(size=(900, 64))
    vectors[:, 1:4] += 2 * np.eye(3)[np.arange(900) % 3]
    vectors[720:, 0] += shift
    found = scan(frame[:720], vectors, frame[720:]).summary["splits"]["eval"]
    assert found["drift"]["has_drifted"] == bool(shift)
    assert found["outliers"] <= 12


def test_a_topic_that_training_lacks_is_drift():
    topics = np.arange(600) // 100
    frame = pd.DataFrame(
        {"topic": [f"topic {each}" for each in topics], "text": sentences(600, 0), "label": [*"ab"] * 300}
    )
    vectors = np.random.default_rng(0).normal(size=(600, 16)) + 3 * np.eye(16)[topics] + 6 * np.eye(16)[[8, 9] * 300]
    audit = scan(frame[:500], vectors, frame[500:], text=["topic", "text"])
    assert audit.summary["splits"]["eval"]["drift"]["has_drifted"]


def test_a_slice_stands_out_and_its_names_stay_private(tmp_path):
    frame, vectors = clusters(400, wrong=20)
    frame["agent"], frame["day"] = np.where(frame.index < 50, "Ada", "Bo"), np.where(frame.index % 2, "Mon", "Tue")
    audit = scan(frame, vectors, slice=["agent", "day"])
    assert audit.to_pandas()["agent"].equals(frame["agent"])
    assert "No value of day stands out." in audit.summary["findings"]
    assert any(
        each.startswith("Where agent is Ada, 40.0%") and "20 of the 20" in each for each in audit.summary["findings"]
    )
    hidden = hd.save_report(shareable(audit, with_text=False), tmp_path)
    assert "agent" not in hd.Audit.open(hidden).scores().column_names
    assert not any(
        " Ada" in (hidden / name).read_text() or '"Ada"' in (hidden / name).read_text()
        for name in ("summary.json", "README.md", "report.html")
    )
    with pytest.raises(hd.DifficultyError, match="no column 'team'; give --slice"):
        scan(frame, vectors, slice="team")


def test_a_second_scan_embeds_only_changed_rows_and_needs_no_torch(tmp_path):
    rows = topic_rows(60, seed=5)
    code = "import sys, hf_difficulty as hd; hd.scan_dataset(sys.argv[1], out=sys.argv[2])"
    code += "; assert 'torch' not in sys.modules"

    def run():
        command = [sys.executable, "-c", code, write_rows(tmp_path / "rows.csv", rows), tmp_path / "audit"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert "Embedding 60 new inputs" in run()
    rows[3]["text"] = "my new dog"
    assert "Embedding 1 new input with" in run()
    assert hd.Audit.open(tmp_path / "audit").summary["accuracy"] > 0.9


def test_a_damaged_cache_costs_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("hf_difficulty.models.cache.cached_assets_path", lambda *names: tmp_path)
    frame, model = pd.DataFrame(topic_rows(90)), tiny_model(tmp_path / "tiny")
    first = hd.scan_dataset(frame, model=model, quiet=True).to_pandas()
    next(tmp_path.glob("*.sqlite")).write_bytes(b"no database" * 100)
    with pytest.warns(hd.DifficultyWarning, match="not cached"):
        assert hd.scan_dataset(frame, model=model, quiet=True).to_pandas().equals(first)


@pytest.mark.parametrize("job", [hd.scan_dataset, hd.audit_dataset])
def test_text_that_the_tokenizer_cannot_read_gets_a_warning(tmp_path, job):
    words = ["แมวน้อย", "สุนัขใหญ่", "ปลาไหล"]
    texts = [f"{words[row % 3]}{noise}" for row, noise in enumerate(sentences(150, alphabet="กขคงจฉชซญดตถทธน"))]
    frame = pd.DataFrame({"text": texts, "label": (np.arange(150) + (np.arange(150) < 4)) % 3})
    with pytest.warns(hd.DifficultyWarning) as caught:
        audit = job(
            frame, model=tiny_model(tmp_path / "tiny"), quiet=True, **(TRAINING if job is hd.audit_dataset else {})
        )
    assert "multilingual" in str(caught[0].message)
    assert "cannot read this text" in audit.summary["warnings"][0]
    assert audit.to_pandas()["near_duplicate_group"].isna().all()
    if job is hd.scan_dataset:
        assert np.flatnonzero(audit.to_pandas()["verdict"] == "mislabelled").tolist() == [0, 1, 2, 3]


def test_a_model_folder_without_a_tokenizer_gets_that_warning_too(tmp_path):
    model = Path(tiny_model(tmp_path / "tiny"))
    for path in [*model.glob("token*"), *model.glob("vocab*")]:
        path.unlink()
    with pytest.warns(hd.DifficultyWarning, match="cannot read this text"):
        assert hd.scan_dataset(pd.DataFrame(topic_rows(90)), model=model, quiet=True).summary["accuracy"] > 0.9


def test_pairs_and_multiple_choice(tmp_path):
    rows, fillers, model = topic_rows(150), sentences(450), tiny_model(tmp_path / "tiny")
    pairs = pd.DataFrame(rows).assign(other=fillers[:150])
    assert hd.scan_dataset(pairs, text=["other", "text"], model=model, quiet=True).summary["accuracy"] > 0.9
    right = np.random.default_rng(0).integers(2, size=150)
    options = [[fillers[150 * (k + 1) + row] + " apple" * int(k == right[row]) for k in (0, 1)] for row in range(150)]
    questions = pd.DataFrame({"question": fillers[:150], "choices": options, "label": right})
    assert hd.scan_dataset(questions, model=model, quiet=True).summary["accuracy"] > 0.9


def test_images_are_grouped_shown_and_kept_off_the_hub(tmp_path, page):  # noqa: F811
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    ViTModel(ViTConfig(image_size=16, patch_size=8, **sizes)).save_pretrained(tmp_path / "vit")
    ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(tmp_path / "vit")
    rng = np.random.default_rng(0)
    for row in range(40):
        (folder := tmp_path / "images" / ["red", "green"][row % 2]).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(128, size=(16, 16, 3)) + 127 * np.eye(3, dtype=int)[row % 2]
        Image.fromarray(pixels.astype("u1")).resize((64, 64)).save(folder / f"{row}.png")
    Image.open(folder / "39.png").resize((48, 48)).save(folder / "copy.jpg", quality=90)
    audit = hd.scan_dataset(tmp_path / "images", out=tmp_path / "audit", model=tmp_path / "vit", quiet=True)
    scores = audit.to_pandas()
    assert set(scores["image"][scores["near_duplicate_group"].notna()]) == {"green/39.png", "green/copy.jpg"}
    assert "thumbnail" not in shareable(audit, with_text=False)._details("train").column_names
    page.goto((tmp_path / "audit" / "report.html").as_uri())
    page.get_by_label("Show").select_option(label="Duplicates")
    page.get_by_text("2 rows of 41").wait_for()
    page.wait_for_function("() => document.querySelector('.detail .relatives img')?.naturalWidth > 0")
    assert page.errors == []


def test_the_commands_take_a_scan(tmp_path, capsys):
    frame, vectors = clusters(150, wrong=3)
    frame.to_csv(data := tmp_path / "rows.csv", index=False)
    np.save(tmp_path / "vectors.npy", vectors)
    assert run_command("scan", data, "--embeddings", tmp_path / "vectors.npy", "--out", tmp_path / "a") == 0
    review = pd.read_csv(tmp_path / "a" / "review.csv")
    review.assign(new_label=np.where(review["verdict"] == "mislabelled", "accept", "")).to_csv(
        tmp_path / "a" / "review.csv", index=False
    )
    assert run_command("apply", tmp_path / "a", data, "--out", tmp_path / "fixed.csv") == 0
    assert pd.read_csv(tmp_path / "fixed.csv").equals(clusters(150)[0])
    assert run_command("report", tmp_path / "a", "--out", tmp_path / "b") == 0
    assert (tmp_path / "b" / "README.md").read_text() == (tmp_path / "a" / "README.md").read_text()
    assert json.loads((tmp_path / "a" / "summary.json").read_text())["provenance"]["scan"]["weights"]["letters"] < 0.2
    assert run_command("grow", tmp_path / "a", "--out", tmp_path / "c") == 2
    assert "Traceback" not in capsys.readouterr().err


def test_an_audit_tells_its_scan_before_it_trains(tmp_path, capsys):
    rows = topic_rows(150)
    audit = hd.audit_dataset(pd.DataFrame([*rows, rows[0]]), model=tiny_model(tmp_path / "tiny"), **TRAINING)
    printed = capsys.readouterr().out
    assert printed.index("a scan finds") < printed.index("have a copy or a near copy") < printed.index("Fine-tuning")
    assert {"variability", "outlier_score", "near_duplicate_group"} <= set(audit.to_pandas())
