"""A model's folder is data: nothing in it runs."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from hf_difficulty import DifficultyError
from hf_difficulty.data import read_labelled
from hf_difficulty.models import TrainOptions, load_pretrained, loading
from tests.studies.helpers import TRAINING_FLAGS, run_command, tiny_model, topic_rows, write_rows


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def model(tmp_path):
    return Path(tiny_model(tmp_path / "tiny"))


def audit(model):
    rows = write_rows(model.parent / "rows.csv", topic_rows(150))
    return run_command("audit", rows, "--out", model.parent / "audit", "--model", model, *TRAINING_FLAGS)


def save_in_the_older_format(model, **extra):
    torch.save(load_file(model / "model.safetensors") | extra, model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()


def test_weights_in_the_older_format_load(model):
    save_in_the_older_format(model)
    assert audit(model) == 0


def test_weights_that_hold_code_are_refused(model, capsys):
    save_in_the_older_format(model, code=LeavesAMark(model / "ran"))
    assert audit(model) == 2
    assert "more than weights" in capsys.readouterr().err
    assert not (model / "ran").exists()


def test_a_model_that_brings_its_own_code_is_refused(model, capsys):
    (model / "own.py").write_text(f"open({str(model / 'ran')!r}, 'w')\n")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | own))
    assert audit(model) == 2
    assert "custom code" in capsys.readouterr().err
    assert not (model / "ran").exists()


def test_damaged_weights_get_one_line(model, capsys):
    weights = model / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:500])
    assert audit(model) == 2
    assert "did not load" in capsys.readouterr().err


def test_a_model_loads_as_trained_with_its_own_classes_and_head(model):
    assert audit(model) == 0
    folder = model.parent / "audit" / "model"
    other = read_labelled(write_rows(model.parent / "b.csv", [{"text": f"a {x}", "label": x} for x in "xyxy"]))
    loaded = load_pretrained(other, TrainOptions(model=str(folder)), as_trained=True).model
    assert list(loaded.config.id2label.values()) == ["animals", "colours", "fruit"]
    assert torch.equal(loaded.classifier.weight, load_file(folder / "model.safetensors")["classifier.weight"])
    with pytest.raises(DifficultyError, match="no trained weights for classifier"):
        load_pretrained(other, TrainOptions(model=str(model)), as_trained=True)


def test_an_error_without_a_message_is_named():
    with pytest.raises(DifficultyError, match=r"did not load \(OSError\)"), loading("mine"):
        raise OSError
