"""How surely the annotations pick a top class, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import VOTES_OR_RANKINGS, ArrayMetric

_CITATION = """\
@article{stutz2023evaluating,
  title = {Evaluating AI Systems under Uncertain Ground Truth: A Case Study in Dermatology},
  author = {Stutz, David and Cemgil, Ali Taylan and Roy, Abhijit Guha and others},
  journal = {arXiv:2307.02191},
  year = {2023}
}
"""


class AnnotationCertainty(ArrayMetric):
    """The probability that each row's leading class would still lead if many more people voted. It needs no model."""

    paper = _CITATION
    columns: ClassVar = {"references": VOTES_OR_RANKINGS}

    def _compute(
        self,
        references: Any,
        *,
        k: int = 1,
        n_classes: int | None = None,
        reliability: float | None = None,
        prior: float | None = None,
        aggregation: str | None = None,
        ties: str = "full",
        n_samples: int = 1000,
        seed: int = 0,
    ) -> dict[str, Any]:
        """
        Args:
            references: Vote counts, shape (rows, classes); or for each row a ranking by each annotator, as a list
                of groups of tied class indices.
            k: Score the leading set of this many classes. Default 1.
            n_classes: The number of classes; needed for rankings.
            reliability: How many votes each vote counts for. Default 1; for rankings, 10 or 3 by aggregation.
            prior: Votes that every class has beforehand. Default 1 / classes; 0.01 for probabilistic IRN.
            aggregation: For rankings: "irn", "probabilistic_irn" (default) or "plackett_luce".
            ties: For IRN, whether tied classes each get the "full" weight (default) or it is "shared".
            n_samples: Samples a row, where there is no exact form. Default 1000.
            seed: For those samples. Default 0.

        Returns:
            certainty: For each row, from 0 to 1; None without annotations. Lower is less certain.
            mean_certainty: Their mean.
        """
        truth = self._plausibilities(
            references,
            n_classes,
            aggregation,
            ties,
            reliability=reliability,
            prior=prior,
            n_samples=n_samples,
            seed=seed,
        )
        certainty = measures.annotation_certainty(truth, k=k)
        return {"certainty": certainty, "mean_certainty": self._mean(certainty)}
