"""Do the rows that `grow` writes make a model better, and better than as many random additions do?

    HF_DIFFICULTY_DATA=... python benchmarks/growing.py

It takes about eighty minutes of one core. Outputs and trainings are kept.
"""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from real_data import DATA
from tables import line, table

import hf_difficulty as hd
from hf_difficulty._progress import Reporter
from hf_difficulty.measures import correlation, data_map, estimated_max_variability
from hf_difficulty.models import TEXT_MODEL, TrainOptions
from hf_difficulty.studies.grow.audited import AuditedRun, open_run, texts_of
from hf_difficulty.studies.runs import Runs
from hf_difficulty.studies.trials import Trials, trial_figures

GENERATOR = "HuggingFaceTB/SmolLM2-360M-Instruct"
ANCHORS, WRITING = 60, {"generator": GENERATOR, "samples": 10, "max_new_tokens": 60, "quiet": True}
TRAINING = {"model": TEXT_MODEL, "epochs": 8}
ORIGINAL, AT_RANDOM = "no additions", "written for random rows, and picked at random"


def banking77() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """15 rows each of 30 intents to start from, other real rows, and the test rows."""
    train, test = (
        pd.read_csv(DATA / f"banking77/{name}.csv").rename(columns={"category": "label"}) for name in ("train", "test")
    )
    intents = train["label"].drop_duplicates().sample(30, random_state=0)
    train, test = (each[each["label"].isin(intents)] for each in (train, test))
    first = train.groupby("label").sample(15, random_state=0)
    return first, train.drop(first.index), test


def at_random(run: AuditedRun, journal: Path, n_rows: int) -> list[tuple[list[str], str]]:
    """The same generator and filters, but the data map chooses neither the anchors nor among the outputs."""
    rng = np.random.default_rng(0)
    anchors = hd.grow.find_anchors(replace(run, variability=rng.random(len(run.train))), anchors=ANCHORS, quiet=True)
    outputs = hd.grow.generate(hd.grow.write_prompts(anchors), journal=journal, **WRITING)
    rows, _ = hd.grow.filter_outputs(outputs, run)
    return [(rows[place]["texts"], rows[place]["intended_label"]) for place in rng.permutation(len(rows))[:n_rows]]


def main() -> None:
    warnings.simplefilter("ignore")
    first, others, test = banking77()
    folder = Path(".benchmarks/growing/banking77")
    if not (folder / "audit/summary.json").exists():
        hd.audit_dataset(first, test, out=folder / "audit", keep_checkpoints=True, quiet=True, **TRAINING)
    study = hd.grow_dataset(folder / "audit", out=folder / "grown", anchors=ANCHORS, **WRITING)
    run, grown = open_run(folder / "audit"), study.dataset().to_pandas()
    classes, columns = run.train.class_names, list(run.train.text_columns)
    original = [(texts, classes[label]) for texts, label in zip(texts_of(run.train), run.train.labels, strict=True)]
    real = others.sample(len(grown), random_state=0)
    additions = {
        ORIGINAL: [original[place] for place in np.random.default_rng(0).permutation(len(original))[: len(grown)]],
        "from `grow`": list(zip(grown[columns].values, np.array(classes)[grown["label"]], strict=True)),
        AT_RANDOM: at_random(run, folder / "random.jsonl", len(grown)),
        "real, picked at random": list(zip(real[columns].values, real["label"], strict=True)),
    }  # Without additions some rows come twice, so that every training has as many steps.

    runs, trials = Runs(folder / "runs", Reporter(quiet=True)), {}
    for number, (kind, added) in enumerate(additions.items()):
        texts, labels = zip(*original, *added, strict=True)
        rows = run.like_train(texts, list(map(classes.index, labels)))
        each = Trials(runs, rows, {"eval": run.splits["eval"]}, TrainOptions(**TRAINING), 3, repeats_rows=False)
        trials[kind] = each.trial(f"kind-{number}", np.arange(len(rows)))

    print(f"{len(first):,} rows, {len(grown):,} added, {len(test):,} to test on. {study.summary['stages']}")
    table("Added rows", "Accuracy", "Points above no additions", "Points above those written at random")
    for kind, trial in trials.items():
        figures = trial_figures(trial, none=trials[ORIGINAL], random=trials[AT_RANDOM])["splits"]["eval"]
        gains = (
            [100 * figures[key]["difference"], *(100 * np.array(figures[key]["interval"]))]
            for key in ("none", "random")
        )
        line(kind, f"{figures['accuracy']:.1%}", *("{:+.1f} ({:+.1f} to {:+.1f})".format(*gain) for gain in gains))

    recording = hd.Recording.open(folder / "audit/recording")
    logits = recording.logits("eval")
    with_label = data_map(logits, recording.labels("eval"), from_logits=True).variability
    found = correlation(estimated_max_variability(logits, from_logits=True), with_label)
    print(f"\nVariability with and without the label, on the test rows: Pearson {found.pearson:.2f}")


if __name__ == "__main__":
    main()
