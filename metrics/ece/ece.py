"""Expected calibration error, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import LABELS, SCORES, ArrayMetric

_CITATION = """\
@inproceedings{guo2017calibration,
  title = {On Calibration of Modern Neural Networks},
  author = {Guo, Chuan and Pleiss, Geoff and Sun, Yu and Weinberger, Kilian Q.},
  booktitle = {International Conference on Machine Learning},
  year = {2017}
}
"""


class Ece(ArrayMetric):
    """How far a classifier's confidence is from its accuracy, and how far chance alone would put it."""

    paper = _CITATION
    columns: ClassVar = {"predictions": SCORES, "references": LABELS}

    def _compute(
        self, predictions: Any, references: Any, *, from_logits: bool = False, n_bins: int = 15, closed: str = "right"
    ) -> dict[str, Any]:
        """
        Args:
            predictions: Probabilities, shape (rows, classes).
            references: Class indices, shape (rows,); -1 or -100 marks an unlabelled row.
            from_logits: Whether predictions are logits. Default False.
            n_bins: The number of equal-width confidence bins. Default 15.
            closed: The side on which a bin includes its edge: "right" (default) or "left".

        Returns:
            ece: Expected calibration error, from 0 to 1. Lower is better.
            mce: The largest gap between confidence and accuracy in any bin.
            brier: Brier score, from 0 to 2.
            nll: Mean negative log-likelihood, in nats.
            noise_floor: About the ECE of a perfectly calibrated model on this many rows.
            n_skipped: Unlabelled rows.
        """
        result = measures.calibration(predictions, references, n_bins=n_bins, from_logits=from_logits, closed=closed)
        return {name: getattr(result, name) for name in ("ece", "mce", "brier", "nll", "noise_floor", "n_skipped")}
