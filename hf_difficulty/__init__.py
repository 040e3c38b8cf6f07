"""Fine-tune a classifier once, and learn which rows are mislabelled, contested, ambiguous or easy.

The names in `__all__` are the public interface. They load on first use, so importing the package is quick and
needs neither torch nor transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__
from .errors import DifficultyError, DifficultyWarning

if TYPE_CHECKING:
    from . import measures
    from ._metric_path import metric_path
    from .audit import Audit
    from .recording import Recording
    from .report import plots, save_report
    from .studies.audit import audit_dataset
    from .training import DifficultyConfig, DifficultyMixin, DifficultyTrainer

# A name that ends its own path is a module.
_HOMES = {
    "Audit": ".audit",
    "DifficultyConfig": ".training",
    "DifficultyMixin": ".training",
    "DifficultyTrainer": ".training",
    "Recording": ".recording",
    "audit_dataset": ".studies.audit",
    "measures": ".measures",
    "metric_path": "._metric_path",
    "plots": ".report.plots",
    "save_report": ".report",
}

__all__ = [
    "Audit",
    "DifficultyConfig",
    "DifficultyError",
    "DifficultyMixin",
    "DifficultyTrainer",
    "DifficultyWarning",
    "Recording",
    "__version__",
    "audit_dataset",
    "measures",
    "metric_path",
    "plots",
    "save_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(_HOMES[name], __name__)
    return module if _HOMES[name].endswith(f".{name}") else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
