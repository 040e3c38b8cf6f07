"""The distance from a model's probabilities to people's votes, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import SCORES, VOTES_OR_RANKINGS, ArrayMetric, holds_rankings

_CITATION = """\
@inproceedings{baan2022stop,
  title = {Stop Measuring Calibration When Humans Disagree},
  author = {Baan, Joris and Aziz, Wilker and Plank, Barbara and Fernández, Raquel},
  booktitle = {Empirical Methods in Natural Language Processing},
  year = {2022}
}
"""


class HumanAlignment(ArrayMetric):
    """How close a model's probabilities come to the whole spread of people's votes, not only to their majority."""

    paper = _CITATION
    columns: ClassVar = {"predictions": SCORES, "references": VOTES_OR_RANKINGS}

    def _compute(
        self, predictions: Any, references: Any, *, from_logits: bool = False, ties: str = "full"
    ) -> dict[str, Any]:
        """
        Args:
            predictions: Probabilities, shape (rows, classes).
            references: Vote counts, shape (rows, classes); or for each row a ranking by each annotator, as a list
                of groups of tied class indices. Rankings become shares by inverse rank normalisation.
            from_logits: Whether predictions are logits. Default False.
            ties: For rankings, whether tied classes each get the "full" weight (default) or it is "shared".

        Returns:
            js_distance: Mean Jensen-Shannon distance, from 0 to 0.8326. Lower is closer, here and in the next three.
            kl: Mean KL divergence of the model from the votes, in nats.
            dist_ce: Mean total variation distance, from 0 to 1.
            ent_ce: Mean absolute difference of the two entropies, in nats.
            majority_accuracy: How often the model's top class is the most voted one.
        """
        scores = SCORES.convert(predictions, "predictions")
        if holds_rankings(references):
            references = measures.Plausibilities.from_rankings(
                references, scores.shape[1], aggregation="irn", ties=ties
            )
        result = measures.human_alignment(scores, references, from_logits=from_logits)
        return {name: getattr(result, name) for name in ("js_distance", "kl", "dist_ce", "ent_ce", "majority_accuracy")}
