"""Every formula, as a plain function on arrays. They need only NumPy and SciPy.

Rows are the first axis and classes the last. A label of -1 or -100 marks an unlabelled row. Predictions are
probabilities unless `from_logits=True`. Entropy and PVI are in bits.
"""

from .alignment import aggregated_coverage, coverage, human_alignment
from .annotators import dawid_skene, krippendorff_alpha
from .calibration_error import calibration, expected_calibration_error
from .calibration_views import classwise_calibration_error, ece_by_epoch, ece_interval
from .conformal import ConformalPredictor, cross_conformal_sets
from .correlations import correlation
from .dynamics import (
    REGIONS,
    accuracy_by_step,
    data_map,
    early_exit,
    estimated_max_variability,
    map_regions,
)
from .error_threshold import pvi_threshold
from .estimates import slice_means
from .information import label_frequencies, pointwise_v_information
from .kappa import cohen_kappa
from .plausibilities import Plausibilities, inverse_rank_normalization
from .pool import DEPTH_GROUPS, INDICATORS, depth_groups, pool_indicators
from .probabilities import entropy, softmax
from .risk import risk_coverage
from .temperature import fit_temperature
from .uncertain_truth import annotation_certainty, ua_accuracy, ua_average_overlap, ua_set_accuracy
from .utility_sets import utility_maximizing_sets
from .votes import annotation_entropy, dissensus

__all__ = [
    "DEPTH_GROUPS",
    "INDICATORS",
    "REGIONS",
    "ConformalPredictor",
    "Plausibilities",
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

# What the rest of the package uses besides. None of it is public.
# isort: split
from ._blocks import at_labels, label_log_probs, ratio, row_slices, without_labels
from ._threads import in_order, thread_count
from ._validation import as_array, as_integers, as_votes, check_choice, check_count, check_positive, check_share, warn
from .annotators import rater_weights
from .answers import (
    Reversals,
    among_their_length,
    as_at_the_end,
    fit_slope,
    fit_slopes,
    one_margin_both_ways,
    pvi_of_preferences,
    standing_elsewhere,
    unmix_moved,
    worth_of_margins,
)
from .calibration_views import ece_by_row
from .depth import knn_predictions, prediction_depth
from .dynamics import training_dynamics
from .estimates import Estimate, estimate_mean, estimate_ratio
from .label_noise import LabelNoise, epoch_weights, label_error_given_votes
from .mixing_groups import easy_and_ambiguous, easy_and_hard
from .neighbours import nearest_neighbours, unit_rows, varied_order
from .other_labels import (
    against_the_rest,
    as_choices,
    conformal_bounds,
    entropy_of_sets,
    f1_scores,
    margins_of_numbers,
    margins_of_sets,
    pvi_after_scaling,
    pvi_of_numbers,
    pvi_of_sets,
    spread_around,
    trimmed_mean,
    trimmed_rms,
    weakest_mark,
)
from .other_noise import NumberNoise, SetNoise, TagNoise, slip_of_a_phrase
from .pool import DepthGroups, PoolIndicators
from .probabilities import are_probabilities, logits_of_scores
from .probes import (
    area_under_roc,
    blend,
    deal_folds,
    discriminant_logits,
    naive_bayes_logits,
    neighbour_logits,
    one_hot_features,
)
from .regressions import fit_logistic, neighbour_means, ridge_predictions
from .replicates import estimate_over_runs
from .risk import RiskCoverage
from .sampling import stratified_total, stratify
from .segments import in_runs, owners, places_within, ranges, reduce_rows
from .temperature import MAX_TEMPERATURE, MIN_TEMPERATURE, cross_fitted_temperatures
from .visits import Progress
from .votes import next_vote_value
