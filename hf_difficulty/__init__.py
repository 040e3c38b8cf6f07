"""Fine-tune a classifier once, and learn which rows are mislabelled, contested, ambiguous or easy.

The names in `__all__` are the public interface. They load on first use, so importing the package is quick and
needs neither torch nor transformers.
"""

from typing import TYPE_CHECKING

from ._lazy import lazy_names
from ._version import __version__
from .errors import DifficultyError, DifficultyWarning

if TYPE_CHECKING:
    from . import grow, measures
    from ._metric_path import metric_path
    from .audit import Audit
    from .audit.apply import apply_review
    from .audit.select import select_rows
    from .data import read_votes
    from .hub import push_to_hub
    from .recording import Recording
    from .report import plots, save_report
    from .studies.audit import audit_dataset
    from .studies.calibration.study import compare_calibration
    from .studies.grow.study import grow_dataset
    from .studies.information.study import measure_information
    from .studies.pool.study import measure_pool
    from .studies.prune.study import compare_subsets
    from .training import DifficultyConfig, DifficultyMixin, DifficultyTrainer, TrainingMethod, apply_temperature

_HOMES = {
    "Audit": ".audit",
    "DifficultyConfig": ".training",
    "DifficultyMixin": ".training",
    "DifficultyTrainer": ".training",
    "Recording": ".recording",
    "TrainingMethod": ".training",
    "apply_review": ".audit.apply",
    "apply_temperature": ".training",
    "audit_dataset": ".studies.audit",
    "compare_calibration": ".studies.calibration.study",
    "compare_subsets": ".studies.prune.study",
    "grow": ".grow",
    "grow_dataset": ".studies.grow.study",
    "measure_information": ".studies.information.study",
    "measure_pool": ".studies.pool.study",
    "measures": ".measures",
    "metric_path": "._metric_path",
    "plots": ".report.plots",
    "push_to_hub": ".hub",
    "read_votes": ".data",
    "save_report": ".report",
    "select_rows": ".audit.select",
}

__all__ = [
    "Audit",
    "DifficultyConfig",
    "DifficultyError",
    "DifficultyMixin",
    "DifficultyTrainer",
    "DifficultyWarning",
    "Recording",
    "TrainingMethod",
    "__version__",
    "apply_review",
    "apply_temperature",
    "audit_dataset",
    "compare_calibration",
    "compare_subsets",
    "grow",
    "grow_dataset",
    "measure_information",
    "measure_pool",
    "measures",
    "metric_path",
    "plots",
    "push_to_hub",
    "read_votes",
    "save_report",
    "select_rows",
]


__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
