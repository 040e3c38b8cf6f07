"""Writing an audit again, into a folder that its user also writes to."""

import json
import os
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import DatasetCard

import hf_difficulty as hd
from tests.hub.helpers import without_pictures  # noqa: F401
from tests.scanning.helpers import clusters

pytestmark = pytest.mark.usefixtures("without_pictures")


def scanned(n_wrong, n_held_out=30):
    frame, vectors = clusters(150 + n_held_out, wrong=n_wrong)
    return hd.scan_dataset(frame[:150], frame[150:], embeddings=vectors, quiet=True)


@pytest.fixture(scope="module")
def audits():
    return scanned(4), scanned(7, 60)


def test_edits_to_the_card_stay_while_its_figures_change(audits, tmp_path):
    card = hd.save_report(audits[0], tmp_path) / "README.md"
    edited = card.read_text(encoding="utf-8").replace("tags:", "# Ask Legal.\nlicense: mit\ntags:", 1)
    edited = edited.replace("\n---\n", "\n--- \n", 1)
    card.write_text(edited.replace("\n## ", "\nCollected in May.\n\n## ", 1) + "\n## Thanks\n\nTo all.\n", "utf-8")
    for _ in range(2):
        hd.save_report(audits[1], tmp_path)
        text = card.read_text(encoding="utf-8")
        assert DatasetCard(text).data.license == "mit"
        assert text.count("# Ask Legal.") == text.count("Collected in May.") == text.count("## Thanks\n\nTo all.") == 1
        assert "7 rows look mislabelled" in text
        assert "4 rows look mislabelled" not in text
    assert not list(tmp_path.glob("README.*.md"))


def test_a_card_that_was_replaced_is_kept_beside_the_new_one(audits, tmp_path):
    (hd.save_report(audits[0], tmp_path) / "README.md").write_text("All mine.")
    hd.save_report(audits[1], tmp_path)
    assert (tmp_path / "README.1.md").read_text() == "All mine."


def test_a_users_pictures_survive(audits, tmp_path):
    ours = next(hd.save_report(audits[0], tmp_path).glob("*.png"))
    for path in (ours, tmp_path / "accuracy_by_layer.png"):
        path.write_bytes(b"mine")
    with pytest.warns(hd.DifficultyWarning, match="is kept as"):
        hd.save_report(audits[1], tmp_path)
    assert (tmp_path / "accuracy_by_layer.png").read_bytes() == ours.with_suffix(".1.png").read_bytes() == b"mine"
    assert "accuracy_by_layer" not in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_dataset_called_review_csv_is_left_alone(tmp_path):
    frame, vectors = clusters(60)
    frame.to_csv(data := tmp_path / "review.csv", index=False)
    with pytest.raises(hd.DifficultyError, match=r"review\.csv that is not from an audit"):
        hd.scan_dataset(data, embeddings=vectors, out=tmp_path, quiet=True)
    assert list(tmp_path.iterdir()) == [data]


def test_a_kill_at_any_rename_leaves_one_audit_whole(audits, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def whole(audit):
        return json.dumps(audit.summary), [audit.scores(split)["label_error"][:] for split in audit.splits]

    seen, replace = set(), os.replace
    for fatal in range(7):
        folder, renames = hd.save_report(audits[0], tmp_path / str(fatal)), count()

        def dying(*paths, fatal=fatal, renames=renames):
            if next(renames) == fatal:
                raise Killed
            replace(*paths)

        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(os, "replace", dying)
            patch.setattr(Path, "replace", dying)
            hd.save_report(audits[1], folder)
        seen.add([whole(each) for each in audits].index(whole(hd.Audit.open(folder))))
        assert whole(hd.Audit.open(hd.save_report(audits[0], folder))) == whole(audits[0])
    assert seen == {0, 1}


def test_the_card_has_a_table_by_class_the_licence_and_a_join_that_runs(tmp_path, monkeypatch):
    frame, vectors = clusters(150, wrong=4)
    (source := tmp_path / "source").mkdir()
    frame.to_csv(source / "train.csv", index=False)
    (source / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    hd.scan_dataset(source, embeddings=vectors, out=tmp_path / "out", quiet=True)
    card = (tmp_path / "out/README.md").read_text(encoding="utf-8")
    assert "| dog | 51 | 2 | 3.9% |" in card
    assert "as it states it: cc-by-4.0" in card
    names = {"data": pd.read_csv(source / "train.csv")}
    for block in card.split("```python\n")[1:]:
        exec(block.split("```")[0].replace("path/to/this/folder", (tmp_path / "out").as_posix()), names)
    assert names["joined"].query("verdict == 'mislabelled'")["text"].tolist() == frame["text"][:4].tolist()
