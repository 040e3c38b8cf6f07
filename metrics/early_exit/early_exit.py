"""The layer from which a prediction stays right, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import LABELS, STEP_SCORES, ArrayMetric

_CITATION = """\
@inproceedings{baldock2021deep,
  title = {Deep Learning Through the Lens of Example Difficulty},
  author = {Baldock, Robert J. N. and Maennel, Hartmut and Neyshabur, Behnam},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2021}
}
"""


class EarlyExit(ArrayMetric):
    """How much of a model's depth each row needs before its prediction is right for good."""

    paper = _CITATION
    columns: ClassVar = {"predictions": STEP_SCORES, "references": LABELS}

    def _compute(self, predictions: Any, references: Any, *, from_logits: bool = False) -> dict[str, Any]:
        """
        Args:
            predictions: Probabilities, shape (rows, layers, classes). A layer that is all NaN is skipped.
            references: Class indices, shape (rows,); -1 or -100 marks an unlabelled row.
            from_logits: Whether predictions are logits. Default False.

        Returns:
            early_exit: For each row, from 0 (right at every layer) to 1 (wrong at the last); None if it is skipped.
            mean_early_exit: Their mean.
        """
        exits = measures.early_exit(predictions, self._labels(references), from_logits=from_logits)
        return {"early_exit": exits, "mean_early_exit": self._mean(exits, "No labelled row has predictions")}
