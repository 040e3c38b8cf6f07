"""Finding faulty answers and reversed preferences, beside what needs no thought: the loss, the length, a cosine.

    HF_DIFFICULTY_DATA=... python benchmarks/answers.py [--audits]

The scans take about twenty minutes of one core, and `--audits` half an hour more. Recordings are kept.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from real_data import CACHE
from sklearn.metrics import average_precision_score, roc_auc_score
from tables import line, table
from task_data import TaskCase, e2e_answers, moved_answers, pandalm

import hf_difficulty as hd
from hf_difficulty import models
from hf_difficulty._progress import Reporter

SMALLER_MODEL = "distilbert/distilgpt2"


def scores(name: str, case: TaskCase, job=hd.scan_dataset, **options) -> pd.DataFrame:
    folder = CACHE / "-".join([name, job.__name__, *(str(each).rpartition("/")[2] for each in options.values())])
    if not (folder / "summary.json").exists():
        job(case.frame, out=folder, quiet=True, **options)
    return hd.Audit.from_recording(folder / "recording").to_pandas()


def cosines(case: TaskCase) -> np.ndarray:
    encoder = models.load_encoder(None, "text", 256)
    u, v = (models.embed(encoder, case.frame[name].tolist(), Reporter(quiet=True)) for name in ("prompt", "completion"))
    return np.einsum("nd,nd->n", u, v, dtype=float)


def show(title: str, case: TaskCase, found: dict[str, pd.DataFrame], baselines: dict) -> None:
    table(f"{title}: {len(case.frame):,} rows, {case.is_wrong.mean():.0%} wrong", "AP", "AUROC", "Right of flagged")
    for name, values in ({name: each["label_error"] for name, each in found.items()} | baselines).items():
        values = pd.Series(values).fillna(np.nanmedian(values))
        flags = found[name]["verdict"].eq("mislabelled").to_numpy() if name in found else None
        counts = "" if flags is None else f"{case.is_wrong[flags].sum():,} of {flags.sum():,}"
        line(name, *(f"{each(case.is_wrong, values):.3f}" for each in (average_precision_score, roc_auc_score)), counts)


def main() -> None:
    warnings.simplefilter("ignore")
    case = moved_answers()
    found = {"scan": scores("moved", case), "scan, distilgpt2": scores("moved", case, model=SMALLER_MODEL)}
    alone = {f"PVI alone{name[4:]}": -each["pvi"] for name, each in found.items()}
    baselines = {"prompt_fit": -found["scan"]["prompt_fit"], **alone, "cosine": -cosines(case)}
    baselines["loss"] = found["scan"]["loss"]
    show("Moved answers", case, found, baselines)
    rest = ~found["scan"]["error_kind"].isin(["repeating answer", "cut answer"]).to_numpy()
    others = replace(case, frame=case.frame[rest], is_wrong=case.is_wrong[rest])
    show("Without those found repeating or cut", others, {name: each[rest] for name, each in found.items()}, {})

    case = e2e_answers()
    found, lengths = {"scan": scores("e2e", case)}, [case.frame[name].str.len() for name in case.frame]
    baselines = {
        "blind: letters of the prompt for each of the answer": lengths[0] / lengths[1],
        "mismatch alone": found["scan"]["mismatch"],
        "loss, untrained": found["scan"]["loss"],
    }
    if "--audits" in sys.argv:
        found["audit, distilgpt2"] = scores("e2e", case, hd.audit_dataset, model=SMALLER_MODEL, epochs=1)
        baselines["final loss"] = found["audit, distilgpt2"]["loss"]
    show("E2E", case, found, baselines)

    case = pandalm()
    found = {"scan": scores("pandalm", case)}
    baselines = {
        "the probe's margin alone": -found["scan"]["reward_margin"],
        "blind: length": -found["scan"]["length_ratio"],
    }
    if "--audits" in sys.argv:
        found["audit"] = scores("pandalm", case, hd.audit_dataset)
        baselines["final loss"] = -found["audit"]["reward_margin"]
    show("PandaLM", case, found, baselines)


if __name__ == "__main__":
    main()
