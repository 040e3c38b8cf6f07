import re
import shutil
import subprocess
import sys

import pytest

import hf_difficulty as hd
from hf_difficulty._metric_path import metric_folders
from hf_difficulty.hub import push_metrics
from hf_difficulty.hub.flattening import flatten
from tests.hub.helpers import run, stranger

RUN_THE_CARDS = """
import doctest, sys
from huggingface_hub import SpaceCard

for name in sys.argv[1:]:
    card = doctest.DocTestParser().get_doctest(SpaceCard.load(f"me/{name}").text, {}, name, None, 0)
    assert f'evaluate.load("me/{name}")' in card.docstring
    result = doctest.DocTestRunner().run(card)
    assert result.attempted > 2 and not result.failed
try:
    import hf_difficulty
except ImportError:
    print("without the package")
"""


def test_every_published_card_runs_for_someone_without_this_package(hub, tmp_path, capsys):
    for _ in range(2):
        code, out, _ = run(capsys, "push-metrics", "me")
    assert code == 0
    assert 'evaluate.load("me/pvi")' in out
    assert list(hub.repos) == [("space", f"me/{name}") for name in metric_folders()]
    for space in hub.repos.values():
        assert (space.private, space.sdk, space.commits) == (False, "static", 1)
        assert "difficulty" not in space.text("requirements.txt")
        assert "<table>" in space.text("index.html")

    done = subprocess.run(
        [sys.executable, "-c", RUN_THE_CARDS, *metric_folders()],
        env=stranger(hub, tmp_path / "home"),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "without the package\n", done.stdout + done.stderr


def test_a_new_folder_is_published_too(hub, tmp_path, monkeypatch):
    shutil.copytree(hd.metric_path("ece"), tmp_path / "newer")
    (tmp_path / "newer/ece.py").rename(tmp_path / "newer/newer.py")
    for module in ("hf_difficulty._metric_path", "hf_difficulty.hub.metrics"):
        monkeypatch.setattr(f"{module}.metric_folders", lambda: {"newer": tmp_path / "newer"})
    (upload,) = push_metrics("me", private=True)
    assert {"newer.py", "hd_measures_calibration_error.py"} < upload.files.keys()
    assert hub.repos["space", "me/newer"].private


def test_a_dry_run_sends_nothing(hub, capsys, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    code, out, _ = run(capsys, "push-metrics", "me", "--metric", "ece", "--dry-run")
    assert (code, hub.requests) == (0, [])
    assert re.findall(r"Would push \S+/spaces/(\S+)", out) == ["me/ece"]


def test_nothing_is_sent_if_one_name_is_taken(hub):
    hub.add("me/pvi", {"app.py": "mine"}, kind="space")
    with pytest.raises(hd.DifficultyError, match=r"something else in the Space me/pvi.*--metric"):
        list(push_metrics("me"))
    assert hub.writes == []


@pytest.mark.parametrize("line", ["import hf_difficulty as hd", "from hf_difficulty import DifficultyError"])
def test_an_import_that_would_fail_for_a_stranger_is_refused(tmp_path, line):
    (tmp_path / "odd.py").write_text(line)
    with pytest.raises(ImportError, match=r"odd\.py:1 cannot be published"):
        flatten(tmp_path / "odd.py")
