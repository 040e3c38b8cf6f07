import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import hf_difficulty as hd
from hf_difficulty.cli import app
from hf_difficulty.pipeline import ReviewServer
from hf_difficulty.pipeline.demo import write_lexicon
from tests.scanning.helpers import clusters
from tests.studies.helpers import TRAINING_FLAGS, run_command, tiny_model, topic_rows, write_rows

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", ROOT / "benchmarks" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "(?:bash|sh|shell|console)")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("hf-difficulty ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_model(tmp_path / "tiny")


def test_the_python_examples(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_lexicon(tmp_path / "demo-audit" / "lexicon.jsonl")
    names = {}
    for block in blocks(README, "python"):
        exec(block, names)
    assert float(capsys.readouterr().out.splitlines()[-1]) == pytest.approx(0.46)
    audit = hd.Audit.open("audit")
    assert list(audit.scores("eval")["word"]) == list(names["data"]["test"]["word"])
    assert audit.summary["accuracy"] > 0.7


@pytest.mark.parametrize("first", [["scan"], ["audit", *TRAINING_FLAGS]], ids=lambda words: words[0])
def test_the_commands(model, tmp_path, monkeypatch, first):
    write_rows(tmp_path / "train.csv", topic_rows(300, wrong=[7]))
    write_rows(tmp_path / "test.csv", topic_rows(60, seed=1))
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    monkeypatch.setattr(ReviewServer, "serve_forever", lambda _: hd.Review.open("audit").decide("train", 7, "accept"))
    scan, *others = commands(README)
    assert run_command(*first, *scan[1:], "--model", model) == 0
    assert [run_command(*command) for command in others] == [0, 0, 0]
    assert (tmp_path / "corrected.csv").read_bytes() == write_rows(tmp_path / "right.csv", topic_rows(300)).read_bytes()


def test_the_example_of_reviewing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, vectors = clusters(300, wrong=5)
    hd.scan_dataset(frame, embeddings=vectors, out="audit", quiet=True)
    exec(blocks(ROOT / "docs" / "review.md", "python")[0], names := {})
    assert names["review"].estimate().found == sum(hd.Audit.open("audit").to_pandas()["label_error"] > 0.9) > 0


def test_the_example_of_auditing_logits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(ROOT / "docs" / "audit.md", "python")[0], {})
    assert (tmp_path / "audit" / "report.html").exists()


def test_ci_runs_the_readmes_test_line():
    (line,) = (block for block in blocks(README, "bash") if "pytest" in block)
    assert line in (ROOT / ".ci" / "run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    known = get_command(app).commands
    for name, *words in commands(page):
        flags = {flag for parameter in known[name].params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags
