import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from datasets import load_dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, GPT2Config, GPT2LMHeadModel

import hf_difficulty as hd
from hf_difficulty.studies.grow.filters import parse
from hf_difficulty.studies.grow.prompts import read_template
from tests.studies.grow_helpers import chat_server, completion
from tests.studies.helpers import FILLERS, TOPICS, TRAINING, run_command, tiny_model, topic_rows, write_rows


def pairs(n_rows, seed):
    return [
        {"context": f"one {FILLERS[place % 9]} cat", **row} for place, row in enumerate(topic_rows(n_rows, seed=seed))
    ]


TRAIN, TEST = pairs(120, 0), pairs(30, 1)
COLUMNS = ["context", "text"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("grow")
    files = write_rows(home / "train.csv", TRAIN), write_rows(home / "test.csv", TEST)
    options = {"model": tiny_model(home / "tiny"), "text": COLUMNS, "keep_checkpoints": True, **TRAINING}
    hd.audit_dataset(*files, out=home / "audit", quiet=True, **options)
    return home


@torch.inference_mode()
def forward(folder, texts):
    inputs = AutoTokenizer.from_pretrained(folder)(
        *map(list, zip(*texts, strict=True)), padding=True, return_tensors="pt"
    )
    return AutoModelForSequenceClassification.from_pretrained(folder)(**inputs, output_hidden_states=True)


def on_topic(request):
    label, rng = re.search(r'"(\w+)"', request["messages"][0]["content"])[1], np.random.default_rng(request["seed"])
    return completion(f"Here it is:\n\ncontext: my old dog\ntext: {' '.join(rng.choice(TOPICS[label], 6))}")


def test_anchors_are_ambiguous_and_their_neighbours_nearest(home):
    anchors = hd.grow.find_anchors(home / "audit", anchors=6)
    assert sorted(anchor["intended_label"] for anchor in anchors) == sorted([*TOPICS] * 2)
    assert hd.grow.find_anchors(home / "audit", anchors=3) == anchors[:3]
    scores, texts = hd.Audit.open(home / "audit").scores().to_pandas(), [[row[c] for c in COLUMNS] for row in TRAIN]
    vectors = forward(home / "audit/checkpoints/epoch-3", texts).hidden_states[-1][:, 0]
    for anchor in anchors:
        row, peers = anchor["anchor_row"], scores[scores.label == anchor["intended_label"]]
        assert peers.variability[row] > peers.variability.quantile(0.75)
        peers = peers[peers.verdict != "mislabelled"].index.tolist()
        similarity = torch.cosine_similarity(vectors[row], vectors)
        shown = [texts.index(example) for example in anchor["examples"]]
        assert shown[-1] == row
        assert set(shown) <= set(peers)
        np.testing.assert_allclose(similarity[shown], similarity[peers].sort().values[-5:], atol=1e-5)


@pytest.mark.parametrize(
    ("output", "columns", "texts"),
    [
        ('Sure:\n\n6. **A:** "One"\n\nB: [two\nA: more', ["a", "b"], ["One", "two"]),
        ("<think>a: hm</think>One (1)\nImplication: two\n\nchatter", ["a", "b"], ["One (1)", "two"]),
        ('Note: "this" or "that"', ["text"], ['Note: "this" or "that"']),
        ("a: one\nand no second", ["a", "b"], None),
        ("a:\nb: two", ["a", "b"], None),
        ("text: Text 1: one", ["text"], ["one"]),
        ("one\ntwo", ["text"], None),
        ("", ["text"], None),
    ],
)
def test_parsing(output, columns, texts):
    assert parse(output, columns, "1. Some\nImplication: other") == texts


def test_the_manuals_template(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "growing.md").read_text(encoding="utf-8")
    (tmp_path / "prompt.txt").write_text(re.search(r"```jinja\n(.*?)```", page, re.DOTALL)[1])
    template = read_template(tmp_path / "prompt.txt", COLUMNS, ["entailment", "neutral", "contradiction"], 5)
    anchor = {"intended_label": "neutral", "columns": COLUMNS, "examples": [["a", "b"], ["c\n{{ c }}", "d"]]}
    (row,) = hd.grow.write_prompts([anchor], template=template)
    assert row["prompt"].endswith("\n\n1. a\nPossibility: b\n\n2. c {{ c }}\nPossibility: d\n\n3.")


def test_each_filter_drops_its_own(home):
    anchor = {"anchor_row": 0, "intended_label": "fruit", "columns": COLUMNS, "examples": [["shown one", "shown two"]]}
    (prompt,) = hd.grow.write_prompts([anchor])
    outputs = [
        "one line only",
        "tiny\nlong enough",
        "The same.\nthe same",
        "long enough\nIt must follow the same pattern",
        "Shown one!\nshown two",
        f"{TRAIN[5]['context']}\n{TRAIN[5]['text']}",
        f"{TEST[5]['context'].upper()}.\n{TEST[5]['text']}",
        "quite new\nand good",
        "Quite new,\nand good",
    ]
    rows = [{**prompt, "generator": "g", "output": output, "is_cut": False} for output in outputs]
    kept, counts = hd.grow.filter_outputs(
        [*rows, {**rows[0], "output": "first\nand cu...", "is_cut": True}], home / "audit"
    )
    assert [row["texts"] for row in kept] == [["quite new", "and good"]]
    assert list(counts.values()) == [8, 5, 4, 2, 1]


def test_ranking_keeps_the_most_variable_of_each_label(home):
    candidates = [{"texts": [row[c] for c in COLUMNS], "intended_label": row["label"]} for row in TEST]
    logits = np.asarray(hd.Recording.open(home / "audit/recording").logits("eval"))
    expected = hd.measures.softmax(logits).std(axis=1).max(axis=1)
    kept = hd.grow.rank_candidates(candidates, home / "audit")
    for place, label in enumerate(TOPICS):
        scores = [row["max_variability"] for row in kept if row["intended_label"] == label]
        assert scores == pytest.approx(np.sort(expected[place::3])[::-1][:5], abs=1e-3)


def test_from_an_audit_to_a_reviewed_and_compared_dataset(home, tmp_path):
    out, audit = tmp_path / "grown", home / "audit"
    sheet = out / "candidates.csv"
    with chat_server(on_topic) as server:
        command = ["grow", audit, "--out", out, "--generator", "me/writer", "--endpoint", server.url, "--fraction", 1]
        assert run_command(*command, "--anchors", 3) == 0
        sheet.write_bytes(re.sub(rb",,", b",drop,", sheet.read_bytes(), count=1))
        assert run_command(*command, "--anchors", 9) == 0
    assert len(server.requests) == 45
    grown = load_dataset(str(out / "dataset"), split="train", cache_dir=str(tmp_path / "cache"))
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["review"]["discarded"], len(grown)) == (1, summary["stages"]["distinct"] - 1)
    for row in grown:
        label = grown.features["label"].int2str(row["label"])
        assert label == TRAIN[row["anchor_row"]]["label"]
        assert (row["generator"], row["reviewed"], row["label_source"]) == ("me/writer", False, "model-labelled")

    options = {"model": str(home / "tiny"), "seeds": 2, "ood": home / "test.csv", **TRAINING, "epochs": 12}
    comparison = hd.grow_dataset(audit, out=out, merge=True, compare=True, **options).summary["comparison"]
    results = comparison["trained_on"]
    assert [result["rows"] for result in results.values()] == [len(grown)] * 3
    assert results["grown"]["splits"]["ood"]["against_original"]["difference"] == pytest.approx(
        results["grown"]["splits"]["ood"]["accuracy"] - results["original"]["splits"]["ood"]["accuracy"]
    )
    assert results["grown"]["v_information"]["bits"] > 0.3  # its texts hold nothing but words of their class
    card = (out / "dataset" / "README.md").read_text(encoding="utf-8")
    assert "rows are model-labelled" in card
    assert "Did it help?" in card
    assert str(home) not in card


def test_a_local_model_is_seeded(home, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(home / "tiny")
    config = GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1, bos_token_id=2, eos_token_id=3)
    torch.manual_seed(0)
    for part in (tokenizer, GPT2LMHeadModel(config)):
        part.save_pretrained(tmp_path / "writer")
    prompts = [{"anchor_row": 0, "columns": ["text"], "prompt": "one\ntext: red cat"}]
    options = {"generator": tmp_path / "writer", "samples": 3, "max_new_tokens": 4}
    rows = hd.grow.generate(prompts, **options)
    assert rows == hd.grow.generate(prompts, **options) != hd.grow.generate(prompts, seed=1, **options)
    assert [(row["generator"], row["output"][:5]) for row in rows] == [("writer", "text:")] * 3
    assert any(row["is_cut"] for row in rows)
    with pytest.raises(hd.DifficultyError, match="do not fit"):
        hd.grow.generate(prompts, **options | {"max_new_tokens": 2000})


def test_mistakes_are_named_before_any_generation(home, tmp_path, capsys):
    shutil.copytree(home / "audit", tmp_path / "bare", ignore=shutil.ignore_patterns("checkpoints"))
    (tmp_path / "prompt.txt").write_text("{{ lable }}")
    for audit, flags, words in [
        (tmp_path / "bare", [], "--keep-checkpoints"),
        (home / "audit", ["--template", tmp_path / "prompt.txt"], "'lable' is undefined"),
        (home / "audit", ["--merge"], "holds no candidates"),
        (home / "audit", ["--compare", "--column", "other"], "--column is one of context, text"),
        (home / "audit", ["--anchors", 0], "--anchors is 0"),
    ]:
        assert run_command("grow", audit, "--out", tmp_path / "out", "--generator", tmp_path, *flags) == 2
        assert words in capsys.readouterr().err
