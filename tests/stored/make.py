"""Write what a user might keep, in the formats of this release, for later releases to open.

    python -m tests.stored.make tests/stored/NAME

Run it when a format changes. A folder that is there already is never written again.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np

import hf_difficulty as hd
from hf_difficulty._files import plain
from tests.studies.helpers import TOPICS, tiny_model, topic_rows, write_rows
from tests.training.helpers import make_dataset, trained

PROBS = [[0.7, 0.2, 0.1], [0.4, 0.35, 0.25], [0.1, 0.1, 0.8]]
_RECORDED = ("held_out", "logits_source", "labels", "soft_labels", "ids", "seen", "kept_logits", "prediction_depth")


def contents(folder):
    """All that the public interface reads from a stored folder."""
    audit = hd.Audit.open(folder / "audit")
    return plain(
        {
            "recording": _recorded(hd.Recording.open(folder / "recording")),
            "audit_recording": _recorded(hd.Recording.open(folder / "audit" / "recording")),
            "summary": audit.summary,
            "scores": {split: audit.scores(split).to_dict() for split in audit.splits},
            "sets": hd.measures.ConformalPredictor.load(folder / "predictor.json").predict(PROBS),
        }
    )


def _recorded(recording):
    def read(split):
        values = {name: getattr(recording, name)(split) for name in (*_RECORDED, "logits", "layer_logits")}
        return {name: np.asarray(value).tolist() for name, value in values.items()}

    splits = {split: read(split) for split in recording.splits}
    return {"class_names": recording.class_names, "metadata": recording.metadata, "splits": splits}


def make():
    dataset = make_dataset(8).add_column("key", list("abcdefgh"))
    config = {"folder": "recording", "id_column": "key", "prediction_depth": True}
    trained("run", train_dataset=dataset, eval_dataset=make_dataset(4, seed=1), config=config)

    rows, names = topic_rows(60, wrong=[7]), list(TOPICS)
    for number, row in enumerate(rows):
        row |= {"id": f"{number:03}", **{name: names[(number + (number % 5 == n)) % 3] for n, name in enumerate("abc")}}
    write_rows(Path("rows.csv"), rows[:40])
    write_rows(Path("held_out.csv"), rows[40:])
    reading = {"text": "text", "label": "label", "id": "id", "votes": ["a", "b", "c"]}
    training = {"model": tiny_model("tiny"), "epochs": 3, "learning_rate": 1e-2, "batch_size": 2}
    hd.audit_dataset("rows.csv", "held_out.csv", out="audit", quiet=True, **reading, **training)

    hd.measures.ConformalPredictor.fit(PROBS * 4, [0, 1, 2] * 4, alpha=0.2, method="aps").save("predictor.json")

    for folder in ("run", "tiny", "audit/model"):
        shutil.rmtree(folder)
    for large_and_never_read in (Path("audit/report.html"), *Path("audit").glob("*.png")):
        large_and_never_read.unlink()
    Path("expected.json").write_text(json.dumps(contents(Path())) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        make()
