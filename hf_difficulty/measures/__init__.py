"""Every formula, as a plain function on arrays. They need only NumPy and SciPy.

Rows are the first axis and classes the last. A label of -1 or -100 marks an unlabelled row. Predictions are
probabilities unless `from_logits=True`. Entropy and PVI are in bits.
"""

from .alignment import HumanAlignment, aggregated_coverage, coverage, human_alignment
from .annotators import Consensus, dawid_skene, krippendorff_alpha
from .calibration_error import Calibration, calibration, expected_calibration_error
from .calibration_views import classwise_calibration_error, ece_by_epoch, ece_interval
from .conformal import ConformalPredictor, cross_conformal_sets
from .correlations import Correlation, correlation
from .dynamics import (
    REGIONS,
    DataMap,
    Regions,
    accuracy_by_step,
    data_map,
    early_exit,
    estimated_max_variability,
    map_regions,
)
from .error_threshold import PviThreshold, pvi_threshold
from .estimates import Estimate, slice_means
from .information import UsableInformation, label_frequencies, pointwise_v_information
from .kappa import cohen_kappa
from .plausibilities import Plausibilities, inverse_rank_normalization
from .pool import DEPTH_GROUPS, INDICATORS, DepthGroups, PoolIndicators, depth_groups, pool_indicators
from .probabilities import entropy, log_softmax, softmax
from .risk import OperatingPoint, RiskCoverage, risk_coverage
from .temperature import fit_temperature
from .uncertain_truth import AdjustedScore, annotation_certainty, ua_accuracy, ua_average_overlap, ua_set_accuracy
from .utility_sets import utility_maximizing_sets
from .votes import annotation_entropy, dissensus

__all__ = [
    "DEPTH_GROUPS",
    "INDICATORS",
    "REGIONS",
    "AdjustedScore",
    "Calibration",
    "ConformalPredictor",
    "Consensus",
    "Correlation",
    "DataMap",
    "DepthGroups",
    "Estimate",
    "HumanAlignment",
    "OperatingPoint",
    "Plausibilities",
    "PoolIndicators",
    "PviThreshold",
    "Regions",
    "RiskCoverage",
    "UsableInformation",
    "accuracy_by_step",
    "aggregated_coverage",
    "annotation_certainty",
    "annotation_entropy",
    "calibration",
    "classwise_calibration_error",
    "cohen_kappa",
    "correlation",
    "coverage",
    "cross_conformal_sets",
    "data_map",
    "dawid_skene",
    "depth_groups",
    "dissensus",
    "early_exit",
    "ece_by_epoch",
    "ece_interval",
    "entropy",
    "estimated_max_variability",
    "expected_calibration_error",
    "fit_temperature",
    "human_alignment",
    "inverse_rank_normalization",
    "krippendorff_alpha",
    "label_frequencies",
    "log_softmax",
    "map_regions",
    "pointwise_v_information",
    "pool_indicators",
    "pvi_threshold",
    "risk_coverage",
    "slice_means",
    "softmax",
    "ua_accuracy",
    "ua_average_overlap",
    "ua_set_accuracy",
    "utility_maximizing_sets",
]
