"""How closely estimated max variability follows the variability that uses the label, on an audit's held-out rows.

python benchmarks/max_variability.py AUDIT_DIR
"""

import sys
from pathlib import Path

from hf_difficulty import Recording
from hf_difficulty.measures import correlation, data_map, estimated_max_variability

recording = Recording.open(Path(sys.argv[1]) / "recording")
logits = recording.logits("eval")
labelled = data_map(logits, recording.labels("eval"), from_logits=True).variability
found = correlation(estimated_max_variability(logits, from_logits=True), labelled)
print(f"{found.n:,} labelled held-out rows, {logits.shape[1]} epochs")
for name, value, (low, high) in (
    ("Pearson", found.pearson, found.pearson_interval),
    ("Spearman", found.spearman, found.spearman_interval),
):
    print(f"{name}: {value:.3f} ({low:.3f} to {high:.3f})")
