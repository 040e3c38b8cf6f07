import shutil

import numpy as np
import pytest
from datasets import Dataset
from PIL import Image
from sklearn.datasets import load_digits
from transformers import ViTConfig, ViTImageProcessor, ViTModel, pipeline

import hf_difficulty as hd
from hf_difficulty._progress import Reporter
from hf_difficulty.data import DataOptions, read_labelled
from hf_difficulty.models.options import TrainOptions
from hf_difficulty.pipeline.threshold_samples import below_aum_threshold
from tests.audit.helpers import CLASSES, simulate
from tests.studies.helpers import TOPICS, TRAINING, TRAINING_FLAGS, run_command, tiny_model, topic_rows, write_rows

WRONG = range(7, 400, 40)
BARELY_TRAINED = pytest.mark.filterwarnings("ignore::hf_difficulty.DifficultyWarning")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def audited(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    rows = [{"key": f"{row:04}", **each} for row, each in enumerate(topic_rows(400, wrong=WRONG))]
    rows[5]["label"], rows[6]["text"] = "", "cat " * 100
    data = write_rows(folder / "topics.csv", rows)
    flags = ("--id", "key", "--text", "text", "--keep-checkpoints", "--aum-threshold", *TRAINING_FLAGS)
    assert run_command("audit", data, "--out", folder / "out", "--model", model, *flags) == 0
    return data, rows, folder / "out"


def all_scores(folder):
    audit = hd.Audit.open(folder)
    return sorted((row for split in audit.splits for row in audit.scores(split)), key=lambda row: row["row"])


def test_every_input_row_gets_its_own_line(audited):
    _, rows, out = audited
    scores = all_scores(out)
    assert [(row["id"], row["text"], row["label"] or "") for row in scores] == [tuple(row.values()) for row in rows]
    assert sum(not row["in_sample"] for row in scores) == 40
    assert [row["row"] for row in scores if row["verdict"] == "mislabelled"] == list(WRONG)
    assert any("cut to 62 tokens" in note for note in hd.Audit.open(out).summary["notes"])


def test_threshold_samples_flag_the_wrong_labels(audited):
    training = [row for row in all_scores(audited[2]) if row["in_sample"]]
    flagged = {
        wrong: [row["below_aum_threshold"] for row in training if (row["row"] in WRONG) == wrong]
        for wrong in (True, False)
    }
    assert np.mean(flagged[True]) > 0.7
    assert np.mean(flagged[False]) < 0.5


def test_threshold_samples_spare_most_right_labels_with_most_seeds(model):
    """The threshold is all but the highest of 90 samples, so a single run may be far off."""
    rows = read_labelled(Dataset.from_list(topic_rows(360)), DataOptions())
    options = (TrainOptions(model=model, seed=seed, **TRAINING) for seed in range(3))
    assert np.median([below_aum_threshold(rows, each, Reporter(quiet=True)).mean() for each in options]) < 0.1


def test_the_saved_model_is_the_audited_one(audited):
    _, rows, out = audited
    predictions = pipeline("text-classification", out / "model")([row["text"] for row in rows[10:40]])
    assert [each["label"] for each in predictions] == [row["predicted"] for row in all_scores(out)[10:40]]
    assert sorted(path.name for path in (out / "checkpoints").iterdir()) == ["epoch-1", "epoch-2", "epoch-3"]


def test_report_makes_the_same_audit_again(audited, tmp_path, capsys):
    data, rows, out = audited
    assert run_command("report", out / "recording", "--out", tmp_path / "again", "--data", data) == 0
    assert all_scores(tmp_path / "again") == all_scores(out)
    assert "10 rows look mislabelled" in capsys.readouterr().out
    other = write_rows(tmp_path / "other.csv", rows[::-1])
    assert run_command("report", out, "--out", tmp_path / "again", "--data", other) == 2


def test_report_joins_a_trainers_recording_to_files(tmp_path, capsys):
    run = simulate(150)
    hd.Recording.from_logits(tmp_path / "run" / "_difficulty", run.logits, run.labels, "train", False)
    names = ["pos", "neg", "mid"]  # the model's order, which is not the alphabet's
    rows = [{"text": f"row {row}", "label": names[label]} for row, label in enumerate(run.labels)]
    rows = [{**row, **dict(zip(names, votes, strict=True))} for row, votes in zip(rows, run.votes, strict=True)]
    command = ("report", tmp_path / "run", "--out", tmp_path / "out", "--votes", "neg,mid,pos", "--data")
    assert run_command(*command, write_rows(tmp_path / "data.csv", rows)) == 0
    audit = hd.Audit.open(tmp_path / "out")
    assert audit.class_names == names
    assert list(audit.scores()["votes"]) == run.votes.tolist()
    assert run_command(*command, write_rows(tmp_path / "reversed.csv", rows[::-1])) == 2
    assert "same order" in capsys.readouterr().err


def test_report_gives_each_file_to_its_own_split(tmp_path, capsys):
    run, files = simulate(150), {}
    for split, rows in {"eval": range(50), "train": range(50, 150)}.items():
        hd.Recording.from_logits(tmp_path / "run", run.logits[rows], run.labels[rows], split, split == "eval")
        cells = [{"a": f"first {row}", "b": f"second {row}", "c": run.labels[row]} for row in rows]
        files[split] = write_rows(tmp_path / f"{split}.csv", cells)
    command = ("report", tmp_path / "run", "--out", tmp_path / "out", "--text", "b")
    assert run_command(*command) == 2
    assert "--text says how to read a file" in capsys.readouterr().err
    assert run_command(*command, "--label", "c", "--data", files["train"]) == 0
    assert hd.Audit.open(tmp_path / "out").scores("train")["b"][0] == "second 50"
    assert run_command(*command, "--eval-label", "c", "--eval", files["eval"]) == 0
    assert hd.Audit.open(tmp_path / "out").scores("eval")["b"][0] == "second 0"


@BARELY_TRAINED
def test_an_audit_interrupted_in_any_epoch_runs_again_and_knows_its_rows(audited, model, tmp_path, monkeypatch):
    def interrupt(self, name, done, total):
        if name == "Training" and done == (total if is_late else 2):
            raise KeyboardInterrupt

    monkeypatch.setattr(Reporter, "advance", interrupt)
    data, rows, _ = audited
    for is_late in (False, True):
        assert run_command("audit", data, "--text", "text", "--out", tmp_path, "--model", model, "--epochs", 2) == 130
        assert (tmp_path / "recording" / "recording.json").exists() == is_late
    assert run_command("report", tmp_path, "--out", tmp_path) == 0
    assert [row["text"] for row in all_scores(tmp_path)] == [row["text"] for row in rows]


@pytest.mark.parametrize("arguments", [[], ["--help"], ["audit", "--help"]])
def test_help(capsys, arguments):
    assert run_command(*arguments) == 0
    shown = capsys.readouterr().out
    assert ("Usage" in shown, "bool" in shown, "Fix the data" in shown) == (True, False, "audit" not in arguments)


def test_report_reads_cartographys_files(tmp_path):
    run = simulate(150)
    recording = hd.Recording.from_logits(tmp_path / "recording", run.logits, run.labels, "train", False, CLASSES)
    recording.to_cartography(tmp_path / "dynamics")
    assert run_command("report", tmp_path / "dynamics", "--out", tmp_path / "out") == 0
    expected = hd.Audit.from_recording(recording).scores()["confidence"]
    np.testing.assert_allclose(hd.Audit.open(tmp_path / "out").scores()["confidence"], expected, atol=1e-6)


def test_pairs_from_python_with_unlabelled_training_rows(model, capsys):
    rows = topic_rows(330)
    train = [{"a": "the", "b": row["text"], "y": list(TOPICS).index(row["label"])} for row in rows[:270]]
    train[0]["y"] = -1
    dev = [{"first": "a", "second": row["text"], "gold": row["label"]} for row in rows[270:]]
    columns = {"text": ["a", "b"], "label": "y", "eval_text": ["first", "second"], "eval_label": "gold"}
    datasets = Dataset.from_list(train), Dataset.from_list(dev)
    audit = hd.audit_dataset(*datasets, classes=list(TOPICS), model=model, quiet=True, **columns, **TRAINING)
    assert {split: len(audit.scores(split)) for split in audit.splits} == {"train": 269, "eval": 60, "unlabelled": 1}
    assert audit.summary["accuracy"] > 0.9
    assert audit.scores("unlabelled")[0]["predicted"] == "animals"
    assert capsys.readouterr() == ("", "")


def test_multiple_choice(model, tmp_path):
    rng, rows = np.random.default_rng(0), []
    for answer in rng.integers(3, size=300):
        choices = {
            f"ending{k}": " ".join(rng.choice(TOPICS["fruit" if k == answer else "animals"], 2)) for k in range(3)
        }
        rows.append({"prompt": "that one", **choices, "label": answer})
    flags = [part for k in range(3) for part in ("--choices", f"ending{k}")]
    data = write_rows(tmp_path / "choices.csv", rows)
    assert run_command("audit", data, "--out", tmp_path / "out", "--model", model, *flags, *TRAINING_FLAGS) == 0
    assert hd.Audit.open(tmp_path / "out").summary["accuracy"] > 0.9


def test_an_image_folder(tmp_path, capsys):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    ViTModel(ViTConfig(image_size=8, patch_size=4, **sizes)).save_pretrained(tmp_path / "vit")
    ViTImageProcessor(size={"height": 8, "width": 8}).save_pretrained(tmp_path / "vit")
    digits = load_digits(n_class=2)
    for index, (pixels, label) in enumerate(zip(digits.images, digits.target, strict=True)):
        path = tmp_path / "digits" / ("zero", "one")[label] / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((pixels * 15).astype(np.uint8)).save(path)
    command = ("audit", tmp_path / "digits", "--out", tmp_path / "out", "--model", tmp_path / "vit", *TRAINING_FLAGS)
    assert run_command(*command) == 0
    audit = hd.Audit.open(tmp_path / "out")
    assert audit.summary["accuracy"] > 0.9
    assert all(row[audit.text_columns[0]].startswith(f"{row['label']}/") for row in audit.scores())
    path.write_bytes(b"not a picture")
    assert run_command(*command) == 2
    assert path.name in capsys.readouterr().err.splitlines()[-1]


@BARELY_TRAINED
def test_a_second_audit_keeps_the_first_recording_and_model(audited, model, tmp_path):
    out = shutil.copytree(audited[2], tmp_path / "out")
    assert run_command("audit", audited[0], "--text", "text", "--out", out, "--model", model, "--epochs", 1) == 0
    assert hd.Audit.from_recording(out / "recording.1").summary == hd.Audit.open(audited[2]).summary
    assert (out / "model.1" / "config.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "nope"], "nope"),
        (["--epochs", "0"], "--epochs"),
        (["--epochs", "many"], "--epochs"),
        (["--no-such-flag"], "hf-difficulty audit --help"),
        (["--learning-rate", "nan"], "--learning-rate"),
        (["--max-length", "2"], "3 or more"),
        (["--eval", "missing.csv"], "missing.csv"),
        (["--model", "/no/such/folder"], "--model"),
    ],
)
def test_a_mistake_is_one_line_and_exit_code_2(audited, model, tmp_path, capsys, flags, message):
    assert run_command("audit", audited[0], "--text", "text", "--out", tmp_path / "out", "--model", model, *flags) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert not (tmp_path / "out").exists()


def test_defaults_follow_the_data_and_the_model():
    options = TrainOptions()
    assert [options.epochs_for(*size) for size in ((100_000, 3), (10_000, 77), (50, 2))] == [3, 4, 20]
    assert [options.learning_rate_for(*size) for size in ((128, 2), (384, 6), (768, 12))] == [1e-3, 2e-4, 5e-5]
