"""Scores beside data that is already there."""

import csv
import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

import hf_difficulty as hd
from hf_difficulty.data.spreadsheet import restore
from hf_difficulty.hub import fetch_audit
from hf_difficulty.hub.formats import format_of
from hf_difficulty.report import Card
from tests.audit.helpers import make_audit
from tests.hub.helpers import HOSTILE, load

pytestmark = pytest.mark.usefixtures("without_pictures")

CSV = "text,label\nfine,1\nawful,0\n"
JSONL = '{"text": "fine", "label": 1}\n{"text": "awful", "label": 0}\n'


def written(write):
    sink = io.BytesIO()
    write(pa.table({"text": ["fine", "awful"], "label": [1, 0]}), sink)
    return sink.getvalue()


def write_arrow(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


PARQUET = written(pq.write_table)
REPOS = {
    "csv, no card": {"train.csv": CSV, "test.csv": CSV, "a.png": "", "b.png": "", "c.png": ""},
    "tsv, no metadata": {"README.md": "# Mine\n", "reviews.tsv": CSV.replace(",", "\t")},
    "jsonl, no configs": {"README.md": "---\nlicense: mit\n---\n", "dev/x.jsonl.gz": gzip.compress(JSONL.encode())},
    "parquet under any name": {"reviews.parquet": PARQUET},
    "arrow": {"train/data.arrow": written(write_arrow)},
    "as datasets pushes": {
        "README.md": "---\nconfigs:\n- config_name: default\n  data_files: [{split: train, path: data/train-*}]\n---\n",
        "data/train-00000-of-00001.parquet": PARQUET,
    },
    "one named config that takes every file": {
        "README.md": "---\nconfigs:\n- config_name: en\n  data_files: '**/*.parquet'\n---\n",
        "en/all.parquet": PARQUET,
    },
}


def contents(loaded):
    return {split: rows.to_list() for split, rows in loaded.items()}


@pytest.mark.parametrize("files", REPOS.values(), ids=REPOS)
def test_the_owners_data_loads_as_before_and_the_scores_as_a_config(hub, audit, files):
    repo = hub.add("me/data", files)
    before, owned = contents(load("me/data")), {k: v for k, v in repo.files.items() if k != "README.md"}

    for _ in range(2):
        (upload,) = hd.push_to_hub(audit, "me/data", with_text=True)

    assert contents(load("me/data")) == before
    assert owned.items() <= repo.files.items()
    assert (repo.commits, upload.usage) == (1, 'load_dataset("me/data", "difficulty")')
    for split, rows in load("me/data", "difficulty").items():
        expected = audit.scores(split)
        assert rows.column_names == expected.column_names
        assert rows.remove_columns("votes").to_list() == expected.remove_columns("votes").to_list()
    assert fetch_audit("me/data")._table("train") == audit._table("train")


def test_the_owners_text_and_yaml_stay_around_one_section_of_ours(hub, audit, tmp_path):
    front = (
        "---\n# Ask Ann first\nlicense:   'mit'\nconfigs:\n  - {config_name: difficulty, data_files: a.csv}  # hers\n"
    )
    front += "  - config_name: b\n    data_files: [ a.csv ]\n"
    back = "tags: [reviews]\n---\n# Reviews\n\n## Findings\n\nOur own.\n"
    repo = hub.add("me/data", {"README.md": front + back, "a.csv": CSV})
    hd.push_to_hub(audit, "me/data")
    repo.files["README.md"] += b"\n## Added later\n"

    hd.push_to_hub(make_audit(tmp_path, rows=(200, 100)), "me/data")

    card = repo.text()
    assert card.startswith(front + "  - config_name: difficulty_2\n")
    assert back in card
    assert card.endswith("-->\n\n## Added later\n")
    assert card.count("hf_difficulty: begin") == card.count("### Findings") == card.count("Scores for 300 rows") == 1
    assert "](__difficulty__/data_map.png)" in card
    assert len(load("me/data", "difficulty")["train"]) == 2
    assert len(load("me/data", "difficulty_2")["train"]) == 200


def test_beside_data_that_no_table_can_join_the_metadata_stays_as_it_is(hub, audit):
    repo = hub.add("me/data", {"README.md": "---\nlicense: mit\n---\nMine.\n", "train.txt": "one\ntwo\n"})
    with pytest.warns(hd.DifficultyWarning, match="none was added"):
        (upload,) = hd.push_to_hub(audit, "me/data")
    assert repo.text().startswith("---\nlicense: mit\n---\nMine.\n")
    assert contents(load("me/data")) == {"train": [{"text": "one"}, {"text": "two"}]}
    assert len(eval(upload.usage, {"load_dataset": load})["train"]) == 300


@pytest.mark.parametrize("card", ["", "Data to come.\n"])
def test_data_that_arrives_after_the_audit_becomes_the_default(hub, audit, card):
    repo = hub.add("me/data", {"README.md": card})
    hd.push_to_hub(audit, "me/data")
    assert len(load("me/data")["train"]) == 300
    repo.files["reviews.csv"] = CSV.encode()

    hd.push_to_hub(audit, "me/data")

    assert [len(load("me/data", *config)["train"]) for config in ([], ["difficulty"])] == [2, 300]
    assert "summary.json" not in repo.files


def test_markup_and_formulas_stay_text(hub, tmp_path):
    classes = (*HOSTILE, "None", "<!-- hf_difficulty: end -->")
    audit = make_audit(tmp_path, classes=classes, texts=[*classes] * 20)
    repo = hub.add("me/data", {"train.csv": CSV})
    for _ in range(2):
        hd.push_to_hub(audit, "me/data", with_text=True)

    page = MarkdownIt("commonmark").enable("table").render(Card.parse(repo.text()).body)
    assert "<script" not in page
    assert "{{" not in repo.text()
    assert "<td>a|b</td>" in page
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td>" in page
    cells = {cell for row in csv.reader(io.StringIO(repo.text("__difficulty__/scores/train.csv"))) for cell in row}
    assert "'=1+1" in cells
    assert "=1+1" not in cells
    assert set(map(restore, load("me/data", "difficulty")["train"]["label"])) == set(classes)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": "---\na: [\n---\n"}, "not valid"),
        ({"README.md": "---\n- a\n---\n"}, "not a mapping"),
        ({"README.md": "---\nconfigs: [en]\n---\n"}, "needs a config_name"),
        ({"README.md": "Mine.\n<!-- hf_difficulty: end -->\n"}, "restore the pair"),
        ({"README.md": "Café".encode("cp1252")}, "not UTF-8"),
        ({"train.csv": CSV, "__difficulty__/summary.json": "{}"}, "not from an earlier push"),
    ],
)
def test_what_cannot_be_kept_whole_is_not_touched(hub, audit, files, message):
    hub.add("me/data", files)
    with pytest.raises(hd.DifficultyError, match=message):
        hd.push_to_hub(audit, "me/data")
    assert hub.writes == []


@pytest.mark.parametrize(
    "text",
    [
        "---\r\nconfigs:\r\n- config_name: a\r\n# keep\r\nlicense: mit\r\n---\r\nMine",
        "---\nconfigs: [{config_name: a}]\n# keep\nlicense: mit\n---\nMine",
        "\ufeff---\nlicense: mit\nconfigs:\n# keep\n---\nMine",
        "---\nlicense: mit\nconfigs:\n    -   config_name: a\n    # keep\n---\nMine",
        "---\n{license: mit, configs: [], note: '# keep'}\n---\nMine",
    ],
)
def test_configs_are_set_however_the_yaml_is_written(text):
    configs = [{"config_name": "a", "default": True}, {"config_name": "b"}]
    edited = bytes(Card.parse(text).with_configs(configs).with_section("Ours\ntoo")).decode()
    assert Card.parse(edited).metadata == {**Card.parse(text).metadata, "configs": configs}
    assert "# keep" in edited
    assert Card.parse(edited).body.startswith("Mine")
    assert edited.count("\r\n") in (0, edited.count("\n"))


@pytest.mark.parametrize(
    ("config", "paths", "expected"),
    [
        ({}, ["train/metadata.csv", "train/cat.png"], None),
        ({}, ["data/train-00000-of-00001.parquet", "raw/train.csv", "raw/test.csv"], "parquet"),
        ({"data_dir": "en"}, ["en/a.json", "fr/a.csv", "fr/b.csv"], "jsonl"),
        ({"data_files": [{"split": "a", "path": ["./**/x.*"]}]}, ["x.tsv.gz", "y.json", "z.json"], "csv"),
    ],
)
def test_the_format_is_that_of_the_files_which_the_config_takes(config, paths, expected):
    assert format_of(config, paths) == expected
