"""Choosing subsets, telling a gain from noise, and whole studies with a tiny model."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hf_difficulty as hd
from hf_difficulty.audit.build import build_audit
from hf_difficulty.audit.storage import write_audit
from hf_difficulty.data import hold_out, read_labelled
from hf_difficulty.measures.replicates import estimate_over_runs
from hf_difficulty.pipeline import finetune
from hf_difficulty.recording.rows import RecordedRows, rows_to_record
from hf_difficulty.studies import runs as trainings
from hf_difficulty.studies.prune import pictures as prune_pictures
from hf_difficulty.studies.prune.subsets import choose, parse
from tests.studies.helpers import TOPICS, TRAINING_FLAGS, run_command, tiny_model, topic_rows, write_rows

SCORES = pa.table(
    {
        "label": list("aaaaabbbbb"),
        "confidence": [0.95, 0.9, 0.85, 0.8, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1],
        "variability": [0.3, 0.01, 0.02, 0.03, 0.25, 0.2, 0.15, 0.06, 0.05, 0.04],
        "verdict": ["easy"] * 4 + ["ambiguous", None, "ambiguous", "hard", "hard", "mislabelled"],
    }
)


@pytest.mark.parametrize(
    ("name", "balanced", "rows"),
    [
        ("ambiguous", False, [0, 4, 5, 6]),
        ("hard", False, [6, 7, 8, 9]),
        ("easy", False, [0, 1, 2, 3]),
        ("easy", True, [0, 1, 5, 6]),
        ("lowest:variability", False, [1, 2, 3, 9]),
        ("ambiguous+easy", False, [0, 1, 2, 4]),  # row 0 leads both rankings, and counts once
        ("ambiguous=3+hard", False, [0, 4, 5, 9]),
        ("hard+without:Mislabeled", False, [5, 6, 7, 8]),
        ("without:mislabelled,hard", True, [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_names_choose_rows(name, balanced, rows):
    (subset,) = choose([parse(name)], SCORES, [0.4], balanced=balanced, seed=0)
    assert subset.rows.tolist() == rows


@pytest.mark.parametrize("name", ["", "medium", "easy=0", "easy=x", "easy=", "easy+", "without:odd", "highest:height"])
def test_unknown_subsets_are_refused(name):
    with pytest.raises(hd.DifficultyError, match=r"--subset|highest: or lowest:"):
        list(choose([parse(name)], SCORES, [0.4], balanced=False, seed=0))


@pytest.mark.parametrize("luck", [0, 0.3])
def test_intervals_cover_rows_and_seeds(luck):
    """Two equally good kinds of model, three seeds each. With luck, an interval over rows alone mostly misses 0."""
    rng, n_trials, n_missed = np.random.default_rng(0), 400, 0
    for _ in range(n_trials):
        ease = rng.normal(0.5, 1, (500, 1))
        one, other = (ease + rng.normal(0, luck, 3) + rng.normal(0, 1, (500, 3)) > 0 for _ in range(2))
        low, high = estimate_over_runs(one, other).interval
        n_missed += not low < 0 < high
    assert n_missed / n_trials < 0.05 + 3 * np.sqrt(0.05 * 0.95 / n_trials)


WRONG = range(0, 200, 10)


@pytest.fixture
def data(tmp_path):
    return write_rows(tmp_path / "rows.csv", topic_rows(200, wrong=WRONG))


@pytest.fixture
def audit(tmp_path, data):
    """Of a model that knows the true classes, and is the surer the later a row comes in the file."""
    train, _ = hold_out(read_labelled(data))
    sureness = 4 + train.rows[:, None, None] / 50 + np.random.default_rng(0).normal(0, 0.01, (len(train), 3, 1))
    logits = np.eye(3)[train.rows % 3][:, None] * sureness
    recording = hd.Recording.from_logits(tmp_path / "run", logits, train.labels, "train", False, train.class_names)
    summary, scores, details = build_audit(recording, {"train": rows_to_record(train)}, 0.1)
    verdicts = pa.array(np.where(np.isin(train.rows, WRONG), "mislabelled", "easy"))
    scores["train"] = scores["train"].drop_columns("verdict").append_column("verdict", verdicts)
    write_audit(tmp_path / "audit", (summary, scores, details))
    return tmp_path / "audit"


@pytest.fixture
def runs(monkeypatch):
    """Stands in for training: a run's accuracy falls with the share of wrong labels that it sees."""
    seen = {}

    def recorded_run(train, held_out, folder, options, reporter, **settings):
        seen[folder.name] = train.rows, options
        rng = np.random.default_rng(len(seen))
        for split, rows in held_out.items():
            is_wrong = rng.random(len(rows)) < 3 * np.isin(train.rows, WRONG).mean()
            recording = hd.Recording.from_logits(folder, np.eye(3)[(rows.labels + is_wrong) % 3], rows.labels, split)
        recording.metadata.update(model="stand-in", training={})
        return recording

    monkeypatch.setattr(trainings, "recorded_run", recorded_run)
    monkeypatch.setattr(prune_pictures, "save_picture", lambda *args: None)
    return seen


def test_says_which_cuts_help(data, audit, runs):
    ood = pa.Table.from_pylist([*topic_rows(300, seed=1), {"text": "oak", "label": "trees"}])
    subsets = ["without:mislabelled", "hard", "without:contested"]
    study = hd.compare_subsets(data, audit=audit, subset=subsets, ood=ood, seeds=4, quiet=True)

    summary = study.summary
    clean, hard = (summary["subsets"][name]["splits"]["ood"] for name in ("without:mislabelled", "hard 33%"))
    assert summary["splits"]["ood"]["rows"] == 300
    assert clean["accuracy"] == 1
    assert clean["against_all"]["difference"] == pytest.approx(1 - summary["all"]["splits"]["ood"]["accuracy"])
    assert [each[key]["outcome"] for each in (clean, hard) for key in ("against_random", "against_all")] == [
        *("better", "better", "worse", "worse")
    ]
    assert {each["splits"]["ood"]["against_all"]["outcome"] for each in summary["random"].values()} == {"within noise"}
    said = " ".join(summary["findings"])
    assert "these beat training on as many random rows: without:mislabelled (+" in said
    assert "without:contested keeps every row" in said
    kept = study.subsets()
    assert [row not in WRONG for row in kept["row"]] == list(kept["without:mislabelled"])


@pytest.mark.parametrize("budget", ["steps", "epochs"])
def test_budgets_and_random_controls(data, audit, runs, budget):
    study = hd.compare_subsets(data, audit=audit, subset=["easy", "hard"], fraction=0.4, seeds=2, budget=budget)
    kept, summary = study.subsets(), study.summary
    n_rows, size = len(kept), round(0.4 * len(kept))
    assert len(runs) == 4 * 2  # the two subsets share their control
    assert {options.epochs for _, options in runs.values()} == {summary["epochs"]}
    cut = {name: rows for name, (rows, _) in runs.items() if not name.startswith("all")}
    assert {len(set(rows)) for rows in cut.values()} == {size}
    assert {len(rows) for rows in cut.values()} == {n_rows if budget == "steps" else size}
    assert all(np.ptp(np.unique(rows, return_counts=True)[1]) <= 1 for rows in cut.values())
    assert (summary["subsets"]["easy 40%"]["steps"] == summary["all"]["steps"]) == (budget == "steps")

    easy, random = ([set(rows) for name, rows in cut.items() if name.startswith(kind)] for kind in ("easy", "random"))
    assert easy == [set(np.array(kept["row"])[np.array(kept["easy 40%"])])] * 2
    assert random[0] != random[1]
    assert not set(hold_out(read_labelled(data))[1].rows) & set(np.concatenate(list(cut.values())))


def test_an_audit_of_other_rows_is_refused(tmp_path, data, audit, runs):
    with pytest.raises(hd.DifficultyError, match="trained on other rows"):
        hd.compare_subsets(data, audit=audit, seed=1)
    with pytest.raises(hd.DifficultyError, match="not of these rows"):
        hd.compare_subsets(write_rows(tmp_path / "other.csv", topic_rows(200)), audit=audit)
    assert not runs


def test_an_audit_of_a_bare_recording_is_checked_by_its_labels(tmp_path, data, runs):
    labels = read_labelled(data).labels
    logits = 3 * np.eye(3)[labels][:, None] + np.random.default_rng(0).normal(0, 1, (len(labels), 3, 3))
    recording = hd.Recording.from_logits(tmp_path / "run", logits, labels, "train", held_out=False)
    write_audit(tmp_path / "bare", build_audit(recording, {"train": RecordedRows()}, 0.1))
    other = write_rows(tmp_path / "other.csv", topic_rows(200, seed=1))
    options = {"audit": tmp_path / "bare", "subset": "easy", "seeds": 2, "quiet": True}
    assert sum(hd.compare_subsets(data, other, **options).subsets()["easy 33%"]) == 66
    with pytest.raises(hd.DifficultyError, match="a label or the order of the rows has changed"):
        hd.compare_subsets(other, data, **options)


def test_the_command_trains_reports_and_resumes(tmp_path, monkeypatch, capsys):
    data, out = write_rows(tmp_path / "rows.csv", topic_rows(120)), tmp_path / "out"
    shifted = [{"words": row["text"], "other": "x", "topic": row["label"]} for row in topic_rows(30, seed=1)]
    ood = ("--ood", write_rows(tmp_path / "<b>.csv", shifted), "--ood-text", "words", "--ood-label", "topic")
    flags = ("--subset", "ambiguous", "--fraction", 0.5, "--balanced", "--seeds", 2, *ood, *TRAINING_FLAGS)
    arguments = ("prune", data, "--out", out, "--model", tiny_model(tmp_path / "tiny"), *flags)
    assert run_command(*arguments) == 0

    summary = json.loads((out / "summary.json").read_text())
    steps = {hd.Recording.open(folder / "recording").metadata["kept_step"] for folder in (out / "runs").iterdir()}
    assert steps == {summary["all"]["steps"]} == {summary["subsets"]["ambiguous 50%"]["steps"]}
    assert summary["all"]["splits"]["ood"]["accuracy"] > 1.5 / len(TOPICS)
    kept = pq.read_table(out / "subsets.parquet").to_pydict()
    assert np.bincount(np.array(kept["row"])[kept["ambiguous 50%"]] % 3).tolist() == [18, 18, 18]
    assert {path.name for path in out.glob("*.png")} == {"accuracy_eval.png", "accuracy_ood.png"}
    report = (out / "README.md").read_text()
    assert "Every run took 21 steps" in report
    assert "<b>" not in report
    assert "30 out-of-domain rows" in capsys.readouterr().out

    monkeypatch.delattr(finetune, "fine_tune")
    monkeypatch.setattr(prune_pictures, "save_picture", lambda *args: None)
    assert run_command(*arguments) == 0
    assert json.loads((out / "summary.json").read_text()) == summary


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seeds", 1], "at least 2"),
        (["--fraction", 33], "between 0 and 1"),
        (["--fraction", "half"], "between 0 and 1"),
        (["--budget", "time"], "steps or epochs"),
        (["--epochs", 1], "--epochs 2 or more"),
        (["--ood-label", "x"], "give --ood too"),
        (["--ood", "DATA", "--ood-text", "nothing"], "--ood-text"),
    ],
)
def test_mistakes_come_before_any_training(tmp_path, data, runs, capsys, flags, message):
    assert (
        run_command("prune", data, "--out", tmp_path / "out", *(data if flag == "DATA" else flag for flag in flags))
        == 2
    )
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not runs
