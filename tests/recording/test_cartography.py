import json

import numpy as np
import pytest

from hf_difficulty import DifficultyError, DifficultyWarning, Recording


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_epochs(folder, *epochs):
    folder.mkdir(exist_ok=True)
    for epoch, records in enumerate(epochs):
        lines = [json.dumps({"guid": g, f"logits_epoch_{epoch}": logits, "gold": gold}) for g, logits, gold in records]
        (folder / f"dynamics_epoch_{epoch}.jsonl").write_text("\n".join(lines) + "\n")


def test_rows_are_matched_by_guid(tmp_path):
    first, second = [("b", [1, 2], 1), ("a", [3, 4], 0)], [("c", [5, 6], 0), ("b", [7, 8], 1), ("b", [9, 9], 1)]
    write_epochs(tmp_path / "training_dynamics", first, second)
    with pytest.warns(DifficultyWarning, match="Passed over 1 of the lines"):
        recording = Recording.from_cartography(tmp_path / "recording", tmp_path)
    assert recording.ids("train").tolist() == ["b", "a", "c"]
    assert recording.labels("train").tolist() == [1, 0, 0]
    assert not recording.held_out("train")
    np.testing.assert_array_equal(recording.logits("train")[..., 0], [[1, 7], [3, np.nan], [np.nan, 5]])


def test_marks_for_no_label_and_ids_with_zeros_are_kept(tmp_path):
    write_epochs(tmp_path, [(f"00{row}", [1, 2], gold) for row, gold in enumerate([1, -1, "-", "", None])])
    recording = Recording.from_cartography(tmp_path / "recording", tmp_path)
    assert (recording.labels("train").tolist(), recording.ids("train")[4]) == ([1, -1, -1, -1, -1], "004")


def test_a_round_trip_keeps_order_and_more_than_ten_epochs(tmp_path):
    logits = np.random.default_rng(0).normal(size=(4, 12, 3)).astype(np.float32)
    logits[0, 0] = np.nan
    recording = Recording.from_logits(tmp_path / "before", logits, [2, 0, 1, -1], split="train")
    recording.to_cartography(tmp_path / "dynamics")
    again = Recording.from_cartography(tmp_path / "after", tmp_path / "dynamics")
    np.testing.assert_array_equal(again.logits("train"), logits[:3])
    assert again.labels("train").tolist() == [2, 0, 1]
    with pytest.raises(DifficultyError, match="already holds"):
        recording.to_cartography(tmp_path / "dynamics")


def test_the_published_sample_survives_a_round_trip(tmp_path, public_data):
    Recording.from_cartography(tmp_path, public_data / "cartography").to_cartography(tmp_path / "out")
    for epoch in range(5):
        name = f"dynamics_epoch_{epoch}.jsonl"
        assert read_lines(tmp_path / "out" / name) == read_lines(public_data / "cartography" / name)


@pytest.mark.parametrize(
    ("epochs", "message"),
    [
        ([], "holds no dynamics_epoch_N.jsonl"),
        ([[]], "at least one row"),
        ([[(1, [1, 2], 0), (2, [1, 2, 3], 0)]], "Line 2 .* has 3 logits"),
        ([[(1, [1, 2], 0)], [(1, [1, 2], 1)]], "second label"),
        ([[(1, None, 0)]], "Line 1 .* logits_epoch_0"),
        ([[(1, [1, 2], "cat")]], "Line 1 .* 'cat'; write the position"),
        ([[(1, [0] * 50_001, 0)]], "past the limit"),
    ],
)
def test_bad_files_are_named(tmp_path, epochs, message):
    write_epochs(tmp_path, *epochs)
    with pytest.raises(DifficultyError, match=message):
        Recording.from_cartography(tmp_path / "recording", tmp_path)
