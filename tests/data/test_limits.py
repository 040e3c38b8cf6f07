"""Every reader refuses what is past a limit, and runs nothing that a file holds."""

import gzip
import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from hf_difficulty import DifficultyError, Recording
from hf_difficulty.data import limits
from hf_difficulty.data.word_list import read_word_list
from tests.data.helpers import HEADER, RECORDS, ROWS, as_csv, as_lines, as_parquet, as_workbook, csv_with, read, save
from tests.data.kinds import KINDS, review_of_audit

CLEAN = as_csv([HEADER, *ROWS])
READERS = {name: KINDS[name].read for name in ("data", "votes in a joined file", "predictions as lists")}
READERS |= {"candidates": KINDS["review of candidates"].read, "words": lambda path, _: read_word_list(path)}


@pytest.fixture(scope="module", params=[*READERS, "review"])
def reader(request, tmp_path_factory):
    read_it = READERS.get(request.param) or review_of_audit(tmp_path_factory.mktemp("audited")).read
    return lambda path: read_it(path, ())


def with_a_stray_cell():
    book, content = openpyxl.load_workbook(io.BytesIO(as_workbook(data=[HEADER, *ROWS]))), io.BytesIO()
    book.active["XFD10000"] = "stray"
    book.save(content)
    return content.getvalue()


PAST_A_LIMIT = {
    "deep.jsonl": ('{"text": ' + "[" * 100_000, "Nesting"),
    "deep on many lines.jsonl": (as_lines(RECORDS) + '{"text": ' + "[\n" * 100_000, "Nesting"),
    "deep.parquet": (as_parquet([{"text": json.loads("[" * 33 + "1" + "]" * 33)}]), "Nesting"),
    "wide.csv": (",".join(["a"] * 20_001), "Columns"),
    "wide.jsonl": (as_lines({f"field {row}": 1} for row in range(20_001)), "Columns"),
    "sparse.jsonl": (as_lines({f"field {row}": 1} for row in range(11_000)), "leaves out"),
    "sparse.xlsx": (with_a_stray_cell(), "leaves out"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_small_file_that_would_fill_the_memory_is_refused(reader, tmp_path, name):
    content, cause = PAST_A_LIMIT[name]
    with pytest.raises(DifficultyError, match=f"{cause}.* past the limit"):
        reader(save(tmp_path / name, content))


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("MAX_TEXT_BYTES", 2000, "a.csv", CLEAN * 10),
        ("MAX_TEXT_BYTES", 2000, "a.csv.gz", gzip.compress(CLEAN.encode() * 10)),
        ("ANY_PACKING_BYTES", 1000, "a.csv.gz", gzip.compress(b"a,b\n" * 200_000)),
        ("ANY_PACKING_BYTES", 1000, "a.xlsx", zipped(b" " * 800_000)),
        ("MAX_WORKBOOK_BYTES", 1000, "a.xlsx", as_workbook(data=ROWS)),
        ("MAX_PARQUET_BYTES", 100, "a.parquet", as_parquet(RECORDS)),
        ("MAX_ROWS", 50, "a.parquet", as_parquet(RECORDS * 6)),
        ("MAX_GAPS", 5, "a.csv", CLEAN + "short\n" * 3),
    ],
    ids=lambda value: str(value)[:18],
)
def test_lowered_limits_on_size_refuse(reader, tmp_path, monkeypatch, limit, value, name, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DifficultyError, match=rf"{name}.* (past the limit|is compressed)"):
        reader(save(tmp_path / name, content))


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"label": range(50_001)}, {}, "Different values among the labels"),
        ({"v": ["; ".join(f"c{n}" for n in range(50_001)), "a"]}, {"votes": "v"}, "Different values among the votes"),
        ({"v": [[1] * 50_001] * 2}, {"votes": "v"}, "Counts in a row"),
        ({"v": [f"c{n}" for n in range(33_000)]}, {"votes": "v"}, "Rows times classes"),
        ({"label": "ab", "id": ["a", "b" * 2001]}, {"id": "id"}, "Characters in an id"),
    ],
)
def test_limits_on_classes_and_ids_refuse(tmp_path, columns, options, cause):
    with pytest.raises(DifficultyError, match=f"{cause}.* past the limit"):
        read(csv_with(tmp_path / "a.csv", **columns), **options)


def test_deep_training_dynamics_are_refused(tmp_path):
    save(tmp_path / "dynamics_epoch_0.jsonl", '{"guid": ' + "[" * 100_000)
    with pytest.raises(DifficultyError, match=r"Line 1 .* not a JSON object"):
        Recording.from_cartography(tmp_path / "out", tmp_path)


class Touches:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["a.pkl", "a.npy", "a.npz", "a.pt", "pkl.csv", "npy.parquet", "npz.xlsx"])
def test_no_pickle_is_loaded(reader, tmp_path, name):
    payload, content = Touches(tmp_path / "ran"), io.BytesIO()
    if "np" in name:
        (np.savez if "npz" in name else np.save)(content, np.array([payload]))
    else:
        pickle.dump(payload, content)
    with pytest.raises(DifficultyError):
        reader(save(tmp_path / name, content.getvalue()))
    assert not payload.path.exists()


def test_no_dataset_script_is_run(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    script = save(tmp_path / "pets" / "pets.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    save(tmp_path / "pets" / "README.md", "Pets")
    for source in (script, script.parent):
        with pytest.raises(DifficultyError, match=r"not read|no longer supported"):
            read(source)
    assert not (tmp_path / "ran").exists()


def test_votes_written_as_python_are_not_evaluated(tmp_path):
    cell = f"[open({str(tmp_path / 'ran')!r}, 'w'), [1]]"
    with pytest.raises(DifficultyError, match="write it as JSON"):
        read(csv_with(tmp_path / "a.csv", v=[cell, cell]), votes="v")
    assert not (tmp_path / "ran").exists()
