"""Every column of the scores. The tables, the card, the explorer, the review, the manual and uploads read this."""

from typing import Literal, NamedTuple

AXES = {
    "people": {"title": "Human variation", "question": "Do people disagree?", "score": "annotation_entropy"},
    "complexity": {"title": "Complexity", "question": "Is the given label hard to learn?", "score": "confidence"},
    "uncertainty": {"title": "Uncertainty", "question": "Is the model unsure?", "score": "entropy"},
}


FITS = {
    "entity_f1": "Entity F1",
    "word_accuracy": "Accuracy by word",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "loss": "Loss in bits a token",
    "rmse": "Root mean squared error",
    "correlation": "Correlation with the labels",
}
"""The figures of a split that stand in for its accuracy where a label is more than one class."""


class ScoreColumn(NamedTuple):
    """A column that is not listed is never written, and one that is not `is_public` stays off the Hub by default.

    Attributes:
        axis: A key of `AXES`, `"label"` or `"inputs"` for evidence on just those, or nothing.
        harder: For a score that ranks the rows, 1 if a higher value means a harder row and -1 if a lower one does.
        in_review: Whether `review.csv` shows it after `new_label`.
    """

    name: str
    kind: Literal["label", "name", "number", "flag", "list"]
    meaning: str
    is_public: bool
    axis: str = ""
    harder: int = 0
    in_review: bool = False

    @property
    def title(self) -> str:
        return self.name.upper() if self.name in ("aum", "pvi") else self.name.replace("_", " ").capitalize()


def _score(name: str, axis: str, harder: int, meaning: str, *, in_review: bool = False) -> ScoreColumn:
    return ScoreColumn(name, "number", meaning, True, axis, harder, in_review)


_IN_ORDER = (
    ScoreColumn("row", "number", "Position in the input, from 0", True),
    ScoreColumn("label", "label", "The given label", True),
    ScoreColumn("predicted", "label", "The model's label", True),
    _score("predicted_probability", "uncertainty", -1, "Probability of the model's label"),
    ScoreColumn("verdict", "name", "The first verdict that fits", True, in_review=True),
    ScoreColumn("reason", "name", "Why the row has that verdict", True, in_review=True),
    _score("label_error", "label", 1, "Probability that the label is wrong", in_review=True),
    ScoreColumn("suggested_label", "label", "From a label error of 0.1 up, the likeliest other label", True),
    ScoreColumn("missing_labels", "list", "Classes that the suggested label adds", True),
    ScoreColumn("spurious_labels", "list", "Classes that the suggested label takes away", True),
    ScoreColumn("token_errors", "list", "For each word, the probability that its tag is wrong", True),
    ScoreColumn(
        "error_kind",
        "name",
        "What seems wrong, such as a missed entity or a cut answer",
        True,
    ),
    ScoreColumn("invalid_tags", "flag", "The tags break their scheme, as an I with no B before it does", True),
    ScoreColumn("inconsistent_tags", "flag", "A phrase is tagged otherwise here than in most other places", True),
    ScoreColumn("residual", "number", "The label less the prediction", True),
    _score("prompt_fit", "label", -1, "Log-odds that the answer was written for this prompt and not for another"),
    _score("mismatch", "label", 1, "How far the answer omits or adds something of the kind that prompts specify"),
    _score("loss", "complexity", 1, "Bits that the model needs for a token of the answer"),
    _score("loss_before", "complexity", 1, "The same before training"),
    _score("surprise", "complexity", 1, "Standard deviations by which the loss is above that of answers as long"),
    _score("answer_tokens", "inputs", 1, "Tokens of the answer that were scored"),
    _score("reward_margin", "complexity", -1, "The chosen answer's reward less the rejected one's"),
    _score("length_ratio", "inputs", -1, "How many times longer the chosen answer is, as a power of 2"),
    ScoreColumn("contradictory", "flag", "Another row prefers the same two answers the other way round", True),
    _score("confidence", "complexity", -1, "Probability of the given label, averaged over any epochs", in_review=True),
    _score("variability", "complexity", 1, "Spread of the label's probability over epochs", in_review=True),
    _score("correctness", "complexity", -1, "Share of epochs in which the row was right"),
    _score("forgetting_events", "complexity", 1, "Times the row went from right to wrong"),
    _score("aum", "complexity", -1, "Mean lead of the label's logit over its strongest rival"),
    _score("fold_confidence", "complexity", -1, "Probability of the label from a fine-tune without the row"),
    ScoreColumn("below_aum_threshold", "flag", "In a further run, AUM was as low as with a wrong label", True),
    ScoreColumn(
        "region",
        "name",
        "Place on the data map. Unlike the verdict, it always calls the most variable third ambiguous",
        True,
        "complexity",
    ),
    _score("early_exit", "complexity", 1, "Share of layers that pass before the row is right for good"),
    _score("prediction_depth", "complexity", 1, "First probe whose neighbours agree with the model"),
    _score("pvi", "complexity", -1, "Bits that the input adds to what the other rows' labels say of this one"),
    _score("entropy", "uncertainty", 1, "The model's doubt among the classes, in bits"),
    _score("set_size", "uncertainty", 1, "Classes in the conformal set; 0 means that none is likely"),
    ScoreColumn("covered", "flag", "The conformal set holds the given label", True),
    ScoreColumn("prediction_set", "list", "In a split with unlabelled rows, the classes in the conformal set", True),
    _score("interval_width", "uncertainty", 1, "Width of the conformal interval around the prediction"),
    _score("labelling_order", "uncertainty", -1, "From 1, the order in which to label the unlabelled rows"),
    _score("outlier_score", "inputs", 1, "How unlike the training rows the input is"),
    ScoreColumn("is_outlier", "flag", "The outlier score is far above those of the training rows", True),
    ScoreColumn(
        "in_sample", "flag", "The model trained on the row: PVI is too high, and the set has no guarantee", True
    ),
    ScoreColumn("votes", "list", "People's votes for each class", False, "people", in_review=True),
    _score("annotation_entropy", "people", 1, "Disagreement among the votes, in bits"),
    ScoreColumn("ratings", "list", "People's single ratings", False, "people"),
    _score("rating_spread", "people", 1, "Standard deviation of the ratings"),
    _score("annotation_certainty", "people", -1, "Chance that the votes' majority would hold"),
    _score("next_vote_value", "people", 1, "Bits that one more vote would tell of which class people favour"),
    ScoreColumn("was_cut", "flag", "The row was too long, and the model read only a part of it", True),
    ScoreColumn("duplicate_group", "number", "The same number for rows with the same text", True),
    ScoreColumn("duplicate_conflict", "flag", "Rows with this text have different labels", True),
    ScoreColumn("leaked", "flag", "This text is both trained on and held out", True),
    ScoreColumn("near_duplicate_group", "number", "The same number for copies and near copies", True),
    ScoreColumn("near_duplicate_conflict", "flag", "The rows of this group have different labels", True),
    ScoreColumn("near_leaked", "flag", "This row is not a training row, but has a near copy that is", True),
    ScoreColumn(
        "decision", "name", "What reviewers decided, in this round or before: keep, drop, a label or conflict", True
    ),
)
COLUMNS = {column.name: column for column in _IN_ORDER}


def shown_name(text_column: str) -> str:
    """A text column keeps its name, unless a score has it."""
    is_taken = text_column.strip().lower() in {"id", "split", "new_label", *COLUMNS}
    return f"input_{text_column}" if is_taken else text_column


# The map's horizontal axis is the first of these that is above 0 somewhere. After a single epoch nothing has varied.
ACROSS_THE_MAP = ("variability", "prompt_fit", "outlier_score", "entropy", "interval_width", "loss")
