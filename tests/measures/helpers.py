import gzip
import json

import numpy as np
from scipy.special import softmax

# One row with label 0, over four epochs.
RUNNING_EXAMPLE = [[[0.2, 0.5, 0.3], [0.6, 0.3, 0.1], [0.4, 0.5, 0.1], [0.8, 0.1, 0.1]]]
# One row of four classes: an annotator ranks {0} over {1, 2}, and another {1} over {0}.
TWO_RANKINGS = [[[[0], [1, 2]], [[1], [0]]]]


def draw_labels(rng, probs):
    return (probs.cumsum(axis=-1) < rng.random((len(probs), 1))).sum(axis=-1).clip(max=probs.shape[-1] - 1)


def calibrated(n_rows, n_classes, seed=0, scale=2.0):
    """Logits, their probabilities, and labels drawn from those."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(scale=scale, size=(n_rows, n_classes))
    probs = softmax(logits, axis=1)
    return logits, probs, draw_labels(rng, probs)


def chaos_nli(folder, seed):
    """RoBERTa-base's logits on ChaosNLI-S, and its votes."""
    logits = {}
    for half in ("dev", "test"):
        with gzip.open(folder / f"nli_predictions/SNLI_{half}_roberta-base_{seed}.json.gz", "rt") as lines:
            logits |= {row["uid"]: row["logits"] for row in map(json.loads, lines)}
    rows = [json.loads(line) for line in (folder / "chaosnli/chaosNLI_snli.jsonl").read_text().splitlines()]
    return np.array([logits[row["uid"]] for row in rows])[:, [0, 2, 1]], np.array([row["label_count"] for row in rows])
