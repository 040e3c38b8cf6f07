"""Uncertainty-adjusted accuracy, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import SCORES, VOTES_OR_RANKINGS, ArrayMetric

_CITATION = """\
@article{stutz2023evaluating,
  title = {Evaluating AI Systems under Uncertain Ground Truth: A Case Study in Dermatology},
  author = {Stutz, David and Cemgil, Ali Taylan and Roy, Abhijit Guha and others},
  journal = {arXiv:2307.02191},
  year = {2023}
}
"""


class UaAccuracy(ArrayMetric):
    """Top-k accuracy averaged over what the true labels might be, given the annotations, with its spread."""

    paper = _CITATION
    columns: ClassVar = {"predictions": SCORES, "references": VOTES_OR_RANKINGS}

    def _compute(
        self,
        predictions: Any,
        references: Any,
        *,
        from_logits: bool = False,
        k: int = 1,
        compare_sets: bool = False,
        reliability: float | None = None,
        prior: float | None = None,
        aggregation: str | None = None,
        ties: str = "full",
        n_samples: int = 1000,
        seed: int = 0,
    ) -> dict[str, Any]:
        """
        Args:
            predictions: Probabilities, shape (rows, classes).
            references: Vote counts, shape (rows, classes); or for each row a ranking by each annotator, as a list
                of groups of tied class indices.
            from_logits: Whether predictions are logits. Default False.
            k: How many classes the model may offer. Default 1.
            compare_sets: Also return `ua_set_accuracy` and `ua_average_overlap`, each with its `_std`. They are
                sampled, and slower. Default False.
            reliability: How many votes each vote counts for. Default 1; for rankings, 10 or 3 by aggregation.
            prior: Votes that every class has beforehand. Default 1 / classes; 0.01 for probabilistic IRN.
            aggregation: For rankings: "irn", "probabilistic_irn" (default) or "plackett_luce".
            ties: For IRN, whether tied classes each get the "full" weight (default) or it is "shared".
            n_samples: Samples a row, where there is no exact form. Default 1000.
            seed: For those samples. Default 0.

        Returns:
            ua_accuracy: The expected share of rows whose true top class is among the model's top k.
            ua_accuracy_std: How much that share varies with the truth.
        """
        scores = SCORES.convert(predictions, "predictions")
        truth = self._plausibilities(
            references,
            scores.shape[1],
            aggregation,
            ties,
            reliability=reliability,
            prior=prior,
            n_samples=n_samples,
            seed=seed,
        )
        set_measures = (measures.ua_set_accuracy, measures.ua_average_overlap) if compare_sets else ()
        result: dict[str, Any] = {}
        for measure in (measures.ua_accuracy, *set_measures):
            score = measure(scores, truth, k=k, from_logits=from_logits)
            result |= {measure.__name__: score.mean, f"{measure.__name__}_std": score.std}
        return result
