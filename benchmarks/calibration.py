"""The training methods compared with SNLI in domain and MNLI out of domain, over three seeds.

Reads the folder in HF_DIFFICULTY_DATA. Finished runs are kept in the folder given, so it can be interrupted.

    python benchmarks/calibration.py calibration-snli
"""

import argparse
import csv
import os
from pathlib import Path

import pandas as pd

import hf_difficulty as hd

CLASSES = ["entailment", "neutral", "contradiction"]


def sample(frame, label, n_rows, path):
    frame = frame[frame[label].isin(CLASSES)].sample(n_rows, random_state=0)
    frame[["sentence1", "sentence2", label]].set_axis(["premise", "hypothesis", "label"], axis=1).to_parquet(
        path, index=False
    )
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--held-out-rows", type=int, default=2000)
    parser.add_argument("--epochs", type=int, default=2)
    args = parser.parse_args()

    data = Path(os.environ["HF_DIFFICULTY_DATA"])
    args.out.mkdir(parents=True, exist_ok=True)
    snli = pd.read_json(data / "snli/snli_1.0_dev.jsonl.gz", lines=True)
    mnli = pd.read_csv(data / "mnli/mnli_train.tsv.gz", sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False)
    study = hd.compare_calibration(
        data / "snli/snli_train_random.csv.gz",
        sample(snli, "gold_label", args.held_out_rows, args.out / "snli_dev.parquet"),
        ood=sample(mnli, "label", args.held_out_rows, args.out / "mnli.parquet"),
        out=args.out,
        text=["premise", "hypothesis"],
        label="label",
        classes=CLASSES,
        max_rows=args.rows,
        model=args.model,
        epochs=args.epochs,
    )
    print(*study.summary["findings"], f"The tables are in {args.out / 'README.md'}.", sep="\n")


if __name__ == "__main__":
    main()
