"""Did it help? Training on original, grown and combined rows of equal number."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._files import plain, public_name
from ..._progress import Reporter
from ...data import DataOptions, LabelledData, hold_out
from ...errors import DifficultyError
from ...measures import estimate_mean, label_frequencies, pointwise_v_information
from ...models import TrainOptions
from ...pipeline import best_epoch
from ..held_out import describe_splits, read_held_out
from ..repeats import run_name
from ..runs import Runs
from ..trials import Trials, trial_figures
from .audited import AuditedRun
from .options import CompareOptions

if TYPE_CHECKING:
    from datasets import Dataset

_FEWEST_ROWS = 20
_KINDS = ("original", "grown", "combined")


class Comparison:
    """Made before any slow step, so that a mistake in its options or data shows at once."""

    def __init__(self, run: AuditedRun, training: TrainOptions, options: CompareOptions, reporter: Reporter) -> None:
        self._run, self._options, self._reporter = run, options, reporter
        self._training = replace(training, model=training.model or run.model)
        self._column = options.column or run.train.text_columns[-1]
        if self._column not in run.train.text_columns:
            raise DifficultyError(f"--column is one of {', '.join(run.train.text_columns)}, not {self._column!r}.")
        reading = DataOptions(classes=run.train.options.classes)
        self._held_out = read_held_out(run.train, run.splits["eval"], reading, options, reporter)

    def figures(self, dataset: "Dataset", folder: Path) -> dict[str, Any]:
        original = self._run.train
        texts = list(zip(*(dataset[name] for name in original.text_columns), strict=True))
        grown = self._run.like_train(texts, list(dataset["label"]))
        size, n_classes = min(len(original), len(grown)), np.count_nonzero(grown.class_counts())
        if size < _FEWEST_ROWS or n_classes < 2:
            raise DifficultyError(
                f"A comparison needs {_FEWEST_ROWS} grown rows in two classes, and there are {len(grown)} in "
                f"{n_classes}; raise --anchors. The grown rows are saved."
            )
        both = replace(
            original,
            inputs=pa.concat_tables([original.inputs, grown.inputs]),
            labels=np.concatenate([original.labels, grown.labels]),
            rows=np.arange(len(original) + len(grown)),
        )

        def draw(kind: str, seed: int) -> NDArray[np.int64]:
            rng, n_grown = np.random.default_rng(seed), {"original": 0, "grown": size, "combined": size // 2}[kind]
            old, new = rng.permutation(len(original))[: size - n_grown], rng.permutation(len(grown))[:n_grown]
            return np.sort(np.concatenate([old, len(original) + new]))

        training = replace(self._training, epochs=self._training.epochs_for(size, len(original.class_names)))
        runs = Runs(folder, self._reporter, len(_KINDS) * (self._options.seeds + 1))
        trainings = Trials(runs, both, self._held_out, training, self._options.seeds, repeats_rows=False)
        trials = {kind: trainings.trial(kind, partial(draw, kind)) for kind in _KINDS}
        results = {
            kind: {
                **trial_figures(trial, **({} if kind == "original" else {"against_original": trials["original"]})),
                "v_information": self._information(both.take(draw(kind, training.seed)), kind, runs, training),
            }
            for kind, trial in trials.items()
        }
        figures = {
            "model": public_name(str(training.model)),
            "rows": size,
            "epochs": training.epochs,
            "seeds": trainings.seeds,
            "column": self._column,
            "missing_classes": np.count_nonzero(original.class_counts()) - n_classes,
            "splits": describe_splits(self._held_out),
            "trained_on": results,
        }
        return plain(figures)

    def _information(self, data: LabelledData, kind: str, runs: Runs, training: TrainOptions) -> dict[str, Any]:
        """What one column gives away about the label in these very rows: parts of them train, stop and measure."""
        data = replace(data, inputs=data.inputs.select([self._column]), text_columns=(self._column,))
        try:
            rest, test = hold_out(data, share=0.25, seed=training.seed)
            train, validation = hold_out(rest, share=0.2, seed=training.seed)
        except DifficultyError:  # hardly a class has a row to spare
            return {"bits": None, "interval": [None, None], "rows": 0}
        name, title = run_name(f"{kind}_column", training.seed), f"what {self._column} alone says in the {kind} rows"
        recording = runs.record(name, title, train, {"validation": validation, "test": test}, training, layers="off")
        logits = recording.logits("test")[:, best_epoch(recording, "validation")]
        null = label_frequencies(train.labels, len(data.class_names), smoothing=1)
        estimate = estimate_mean(pointwise_v_information(logits, test.labels, null, from_logits=True).pvi)
        return {"bits": estimate.value, "interval": estimate.interval, "rows": len(test)}
