"""Choosing among methods, on simulated runs, and whole studies with a tiny model."""

import json

import numpy as np
import pyarrow as pa
import pytest
import transformers

import hf_difficulty as hd
from hf_difficulty.data import read_labelled
from hf_difficulty.pipeline import finetune
from hf_difficulty.studies.calibrate import pictures as calibration_pictures
from hf_difficulty.studies.calibrate.figures import MethodResult
from hf_difficulty.studies.calibrate.recommendation import recommend
from tests.measures.helpers import calibrated
from tests.studies.helpers import TOPICS, run_command, tiny_model, topic_rows, write_rows

N_ROWS = 3000


def simulated(folder, **methods):
    """Trials of three seeds each. A method maps a split's calibrated logits to its own."""
    trials, held_out, rng = {}, {}, np.random.default_rng(0)
    for name, distort in methods.items():
        for number, split in enumerate(("eval", "ood")):
            logits, _, labels = calibrated(N_ROWS, 3, seed=number, scale=1.5)
            rows = pa.table({"text": [f"row {row}" for row in range(N_ROWS)], "label": labels})
            held_out[split] = held_out.get(split) or read_labelled(rows)
            for seed in range(3):
                own = distort(logits + rng.normal(scale=0.05, size=logits.shape), split)
                hd.Recording.from_logits(folder / f"{name}{seed}", own, labels, split)
        trials[name] = MethodResult([hd.Recording.open(folder / f"{name}{seed}") for seed in range(3)], held_out)
    return trials


def honest(logits, split):
    return logits


def overconfident(logits, split):
    return 2 * logits


def overconfident_abroad(logits, split):
    return logits * (2 if split == "eval" else 5)


def honest_but_blind(logits, split):
    """Calibrated, yet it gives up on half of the rows."""
    return logits * np.where(np.arange(N_ROWS) % 2, 1, 0)[:, None]


@pytest.mark.parametrize(
    ("plain", "other", "expected"),
    [
        (honest, honest, None),
        (overconfident, honest, "none + temperature"),  # as good, and cheaper
        (overconfident_abroad, honest, "mixup"),
        (overconfident_abroad, honest_but_blind, "none + temperature"),
    ],
)
def test_a_method_is_recommended_only_beyond_noise(tmp_path, plain, other, expected):
    recommendation = recommend(simulated(tmp_path, none=plain, mixup=other))
    choice = recommendation.choice
    assert (choice.method if expected == "mixup" else choice.name if recommendation.is_clear else None) == expected


def test_out_of_domain_rows_get_the_temperature_of_the_held_out_rows(tmp_path):
    (trial,) = simulated(tmp_path, none=overconfident_abroad).values()
    figures = trial.figures(trial)
    assert figures["temperatures"] == pytest.approx([2] * 3, rel=0.1)
    expected = [
        hd.measures.calibration(run.logits("ood")[:, -1] / temperature, run.labels("ood"), from_logits=True)
        for run, temperature in zip(trial.runs, figures["temperatures"], strict=True)
    ]
    for score in ("accuracy", "ece", "nll", "noise_floor"):
        mean = np.mean([getattr(each, score) for each in expected])
        assert figures["splits"]["ood"]["scaled"][score] == pytest.approx(mean, abs=1e-5)
    # Rows that had fitted their own temperature would have the lowest loss that any temperature gives.
    run = trial.runs[0]
    lowest = hd.measures.calibration(
        run.logits("eval")[:, -1] / trial.temperatures[0], run.labels("eval"), from_logits=True
    )
    assert figures["splits"]["eval"]["scaled"]["by_seed"]["nll"][0] > lowest.nll + 1e-5


def test_a_temperature_at_its_bound_is_never_chosen(tmp_path):
    _, _, labels = calibrated(N_ROWS, 3, scale=1.5)
    trials = simulated(tmp_path, none=lambda logits, split: np.eye(3)[labels] if split == "eval" else logits)
    assert not recommend(trials).choice.is_scaled


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--method", "soft-labels"), "--votes"),
        (("--method", "mixdown"), "no --method"),
        (("--method", "mixup:similar"), "no --method"),
        (("--method", "cartography-mixup", "--epochs", 1), "--epochs 2"),
        (("--seeds", 1), "at least 2"),
        (("--target-accuracy", 95), "between 0 and 1"),
    ],
)
def test_mistakes_are_reported_before_any_training(tmp_path, capsys, flags, message):
    data = write_rows(tmp_path / "topics.csv", topic_rows(30))
    assert run_command("calibrate", data, "--out", tmp_path / "out", "--model", tmp_path / "missing", *flags) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "out").exists()


def with_votes(rows):
    names = list(TOPICS)
    return [{**row, "a": row["label"], "b": row["label"], "c": names[n % 2]} for n, row in enumerate(rows)]


def test_a_study_resumes_and_saves_a_model_for_pipelines(tmp_path, monkeypatch, capsys):
    held_out = with_votes(topic_rows(90, wrong=range(0, 90, 10), seed=1))
    data = write_rows(tmp_path / "topics.csv", with_votes(topic_rows(96)))
    evaluation = write_rows(tmp_path / "dev.csv", held_out)
    ood = write_rows(tmp_path / "<b>.csv", topic_rows(30, wrong=range(6), seed=2))
    methods = ["aum-mixup:similar+label-smoothing", "cartography-mixup", "soft-labels"]
    settings = {"model": tiny_model(tmp_path / "bert"), "epochs": 2, "learning_rate": 0.01, "batch_size": 16}
    settings |= {"seeds": 2, "text": "text", "label": "label", "votes": "a,b,c", "target_accuracy": 0.3, "ood": ood}
    out, trained, fine_tune = tmp_path / "out", [], finetune.fine_tune

    def counted(*args, **kwargs):
        trained.append(args[2])
        if len(trained) == 4:
            raise KeyboardInterrupt
        return fine_tune(*args, **kwargs)

    monkeypatch.setattr(finetune, "fine_tune", counted)
    with pytest.raises(KeyboardInterrupt):
        hd.compare_calibration(data, evaluation, out=out, method=methods, quiet=True, **settings)
    flags = [part for name, value in settings.items() for part in (f"--{name.replace('_', '-')}", value)]
    flags += [part for name in methods for part in ("--method", name)]
    assert run_command("calibrate", data, "--eval", evaluation, "--out", out, *flags) == 0
    assert (len(trained), len(set(trained))) == (13, 12)  # four methods and two threshold runs, with two seeds

    summary, report = json.loads((out / "summary.json").read_text()), (out / "README.md").read_text()
    assert list(summary["methods"]) == ["none", *methods]
    runs = [hd.Recording.open(out / f"runs/soft-labels-seed-{seed}/recording") for seed in (0, 1)]
    results = [hd.measures.calibration(run.kept_logits("eval"), run.labels("eval"), from_logits=True) for run in runs]
    for score in ("accuracy", "ece"):
        expected = np.mean([getattr(result, score) for result in results])
        assert summary["methods"]["soft-labels"][score] == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(runs[0].soft_labels("train")[:3], [[1, 0, 0], [0, 1, 0], [1 / 3, 0, 2 / 3]], rtol=1e-6)
    guided = hd.Recording.open(next(out.glob("runs/aum-*-seed-1")) / "recording").metadata["method"]
    assert (guided["partners"], guided["label_smoothing"]) == ("similar", 0.1)
    assert "Distance to votes" in report
    assert "<b>" not in report
    assert all(f"]({picture.name})" in report for picture in out.glob("*.png"))
    assert len(list(out.glob("*.png"))) == 4
    assert "+ temperature" in capsys.readouterr().out

    saved = summary["saved_model"]
    assert saved["temperature"] == summary["methods"][saved["method"]]["temperatures"][0] != 1
    source = hd.Recording.open(next(out.glob(f"runs/{saved['method'].partition(':')[0]}-*seed-0")) / "recording")
    expected = hd.measures.softmax(source.kept_logits("eval")[:3] / saved["temperature"])
    answers = transformers.pipeline("text-classification", str(out / "model"))([row["text"] for row in held_out[:3]])
    assert [answer["score"] for answer in answers] == pytest.approx(expected.max(axis=1), abs=1e-4)
    assert [answer["label"] for answer in answers] == [source.class_names[k] for k in expected.argmax(axis=1)]

    monkeypatch.setattr(calibration_pictures, "save_pictures", lambda *_: None)
    assert hd.compare_calibration(data, evaluation, out=out, method=methods, quiet=True, **settings).summary == summary
    assert len(trained) == 13
    assert [path.name for path in out.glob("*model*")] == ["model"]
