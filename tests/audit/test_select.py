import shutil

import pyarrow as pa
import pytest

import hf_difficulty as hd
from hf_difficulty.review.options import SelectOptions
from hf_difficulty.review.select import choose_rows
from tests.audit.corrections import CLASSES, GIVEN, N_ROWS, TEXTS, WRONG, audit_source, read_csv
from tests.data.helpers import csv_with, save

SCORES = pa.table(
    {
        "label": ["a", "a", "a", "a", "b", "b", None],
        "verdict": ["easy", "hard", "mislabelled", "easy", "easy", "ambiguous", None],
        "region": ["easy", "hard", "hard", "ambiguous", "easy", "ambiguous", None],
        "aum": [5.0, -1.0, -4.0, 3.0, 2.0, 1.0, None],
        "set_size": [1, 2, 0, 1, 1, 1, 1],
    }
)


@pytest.mark.parametrize(
    ("criteria", "positions"),
    [
        ({}, [0, 1, 2, 3, 4, 5, 6]),
        ({"verdict": "hard,Mislabeled"}, [1, 2]),
        ({"without": ["mislabelled"]}, [0, 1, 3, 4, 5, 6]),
        ({"region": "ambiguous", "verdict": "easy"}, [3]),
        ({"verdict": "contested"}, []),
        ({"by": "aum", "top": 2}, [0, 3]),
        ({"by": "aum", "top": 99}, [0, 1, 2, 3, 4, 5]),
        ({"by": "aum", "fraction": 0.5, "lowest": True}, [1, 2, 5]),
        ({"by": "aum", "top": 2, "balanced": True}, [0, 4]),
        ({"by": "set_size", "top": 2}, [1, 2]),
    ],
)
def test_choosing(criteria, positions):
    assert choose_rows(SCORES, SelectOptions(**criteria)).tolist() == positions


def test_balance_takes_as_many_as_the_smallest_class_has_and_warns_past_that():
    assert sorted(SCORES["label"].take(choose_rows(SCORES, SelectOptions(balanced=True))).to_pylist()) == list("aabb")
    with pytest.warns(hd.DifficultyWarning, match="'b'"):
        assert len(choose_rows(SCORES, SelectOptions(balanced=True, top=6))) == 6


def test_ties_and_draws_follow_the_seed():
    draws = [
        tuple(choose_rows(SCORES, SelectOptions(by="set_size", lowest=True, top=2, seed=seed)))
        for seed in (0, 0, 1, 2, 3)
    ]
    assert draws[0] == draws[1]
    assert len(set(draws)) > 1


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"verdict": "wrong"}, "--verdict takes"),
        ({"by": "label", "top": 1}, "one of aum, set_size"),
        ({"by": "aum"}, "--top or --fraction"),
        ({"top": 1, "fraction": 0.5}, "not both"),
        ({"fraction": 33}, "at most 1"),
        ({"top": 0}, "at least 1"),
        ({"lowest": True, "top": 1}, "--by"),
    ],
)
def test_choices_that_make_no_sense(criteria, message):
    with pytest.raises(hd.DifficultyError, match=message):
        choose_rows(SCORES, SelectOptions(**criteria))


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pets")
    path = csv_with(folder / "pets.csv", text=TEXTS, label=[CLASSES[label] for label in GIVEN], n=range(N_ROWS))
    return audit_source(folder / "audit", path), path


def test_the_rows_come_from_the_data_with_all_their_columns(audited, tmp_path):
    chosen = hd.select_rows(*audited, out=tmp_path / "clean.csv", without="mislabelled")
    expected = [line for row, line in enumerate(read_csv(audited[1])) if row not in WRONG]
    assert read_csv(tmp_path / "clean.csv") == chosen.to_list() == expected
    assert len(hd.select_rows(*audited, split="eval")) == 9


def test_without_data_they_are_scores_that_a_spreadsheet_opens_safely(audited, tmp_path):
    assert tuple(hd.select_rows(audited[0], by="aum", lowest=True, top=2)["row"]) == WRONG
    hd.select_rows(audited[0], out=tmp_path / "all.csv")
    assert read_csv(tmp_path / "all.csv")[0]["text"] == f"'{TEXTS[0]}"


@pytest.mark.parametrize("name", ["decisions.jsonl", "summary.json", "review.csv", "scores/train.parquet"])
def test_neither_a_subset_nor_a_copy_replaces_a_file_of_the_audit(audited, tmp_path, name):
    folder = shutil.copytree(audited[0], tmp_path / "copy")
    hd.Review.open(folder).decide("train", 1, "drop")
    before = (folder / name).read_bytes()
    for write in (hd.select_rows, hd.apply_review):
        with pytest.raises(hd.DifficultyError, match="stays as it is"):
            write(folder, audited[1], out=folder / name, overwrite=True)
    assert (folder / name).read_bytes() == before


def test_refusals(audited, tmp_path):
    folder, path = audited
    with pytest.raises(hd.DifficultyError, match="None of the 90 rows"):
        hd.select_rows(folder, verdict="contested")
    with pytest.raises(hd.DifficultyError, match="stays as it is"):
        hd.select_rows(folder, path, out=path, overwrite=True)
    with pytest.raises(hd.DifficultyError, match="stays as it is"):
        hd.select_rows(folder, out=path, overwrite=True)
    with pytest.raises(hd.DifficultyError, match="has changed"):
        hd.select_rows(folder, save(tmp_path / "pets.csv", path.read_bytes().replace(b"number 9", b"number nine")))
    with pytest.raises(hd.DifficultyError, match="no split 'dev'"):
        hd.select_rows(folder, split="dev")
