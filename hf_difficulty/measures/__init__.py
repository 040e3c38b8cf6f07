"""Every formula, as a plain function on arrays. They need only NumPy and SciPy.

Rows are the first axis and classes the last. A label of -1 or -100 marks an unlabelled row. Predictions are
probabilities unless `from_logits=True`. Entropy and PVI are in bits.
"""

from .calibration_error import Calibration, calibration, expected_calibration_error
from .conformal import ConformalPredictor, cross_conformal_sets
from .dynamics import REGIONS, DataMap, Regions, accuracy_by_step, data_map, early_exit, map_regions
from .information import UsableInformation, label_frequencies, pointwise_v_information
from .probabilities import entropy, log_softmax, softmax
from .temperature import fit_temperature
from .votes import annotation_certainty, annotation_entropy, dissensus

__all__ = [
    "REGIONS",
    "Calibration",
    "ConformalPredictor",
    "DataMap",
    "Regions",
    "UsableInformation",
    "accuracy_by_step",
    "annotation_certainty",
    "annotation_entropy",
    "calibration",
    "cross_conformal_sets",
    "data_map",
    "dissensus",
    "early_exit",
    "entropy",
    "expected_calibration_error",
    "fit_temperature",
    "label_frequencies",
    "log_softmax",
    "map_regions",
    "pointwise_v_information",
    "softmax",
]
