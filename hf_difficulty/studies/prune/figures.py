"""Each subset's accuracy beside that of random rows and of all rows."""

from functools import partial

import numpy as np
import pyarrow as pa

from ...data import LabelledData
from ..repeats import Figures
from ..trials import ALL, Trials, trial_figures
from .subsets import Subset, random_control


def measure(subsets: list[Subset], scores: pa.Table, train: LabelledData, trainings: Trials) -> Figures:
    def control_of(subset: Subset) -> str:
        return f"random {len(subset.rows)}{' balanced' * subset.is_balanced}"

    controlled = {control_of(subset): subset for subset in subsets}
    trainings.runs.n_planned = (1 + len(controlled) + len(subsets)) * len(trainings.seeds)
    everything = trainings.trial(ALL, np.arange(len(train)))
    controls = {name: trainings.trial(name, partial(random_control, like, scores)) for name, like in controlled.items()}
    n_classes, results = np.count_nonzero(train.class_counts()), {}
    for subset in subsets:
        trial = trainings.trial(subset.name, subset.rows)
        results[subset.name] = {
            "recipe": subset.recipe,
            "fraction": subset.fraction,
            "control": control_of(subset),
            "missing_classes": n_classes - len(np.unique(train.labels[subset.rows])),
            **trial_figures(trial, against_random=controls[control_of(subset)], against_all=everything),
        }
    return {
        ALL: trial_figures(everything),
        "random": {name: trial_figures(trial, against_all=everything) for name, trial in controls.items()},
        "subsets": results,
    }
