"""Disagreement among annotators, as an `evaluate` module."""

from typing import Any, ClassVar

from hf_difficulty import measures
from hf_difficulty._metric import VOTES, ArrayMetric, as_array

_CITATION = """\
@inproceedings{nie2020collective,
  title = {What Can We Learn from Collective Human Opinions on Natural Language Inference Data?},
  author = {Nie, Yixin and Zhou, Xiang and Bansal, Mohit},
  booktitle = {Empirical Methods in Natural Language Processing},
  year = {2020}
}
"""


class AnnotationEntropy(ArrayMetric):
    """How much the people who labelled each row disagree. It needs no model."""

    paper = _CITATION
    columns: ClassVar = {"references": VOTES}

    def _compute(self, references: Any) -> dict[str, Any]:
        """
        Args:
            references: Vote counts, shape (rows, classes).

        Returns:
            entropy: The entropy of each row's votes, in bits; None without votes. Higher is more disagreement.
            dissensus: The share of each row's votes that went against its most popular class.
            mean_entropy: The mean of entropy.
        """
        votes = as_array(references, "references")
        entropy = measures.annotation_entropy(votes)
        return {"entropy": entropy, "dissensus": measures.dissensus(votes), "mean_entropy": self._mean(entropy)}
