"""How each row was learned, and whether the model learned anything at all."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import log_softmax

from .. import measures
from ..data import name_column, number_column
from ..errors import DifficultyWarning
from ..measures import warn
from ..recording import row_chunks, zeros
from ._evidence import Evidence, SplitScores

_FEWEST_BITS_LEARNED = 0.005


def store(split: SplitScores, rows: slice, **named: NDArray[Any]) -> None:
    """Fill some rows of columns, which are made at their first use."""
    for name, values in named.items():
        if name not in split.columns:
            split.columns[name] = zeros((len(split.logits),))
        split.columns[name][rows] = values


def add_data_map(evidence: Evidence, split: SplitScores) -> None:
    columns = split.columns
    needs_epochs = evidence.has_epochs and not evidence.task.output_names
    summarise: Any = measures.data_map if needs_epochs else measures.training_dynamics
    for rows in row_chunks(split.epochs.shape):
        on_map = summarise(split.epochs[rows], columns["label"][rows], from_logits=True)
        store(split, rows, **{name: values for name, values in vars(on_map).items() if name != "never_learned"})
    columns["region"] = measures.map_regions(columns["confidence"], columns["variability"]).region


def learning_of(margins: NDArray[Any], labels: NDArray[np.int64]) -> Any:
    """The data map of margins `(rows, epochs)`."""
    return measures.training_dynamics(measures.against_the_rest(margins), labels, from_logits=True)


def show_data_map(values: Mapping[str, Any]) -> dict[str, pa.Array]:
    if "region" not in values:
        return {}
    return {
        "region": name_column(values["region"], measures.REGIONS),
        "forgetting_events": number_column(values["forgetting_events"]).cast(pa.int32()),
    }


def check_learning(evidence: Evidence, shows_learning: Callable[[SplitScores], bool], beyond: str) -> None:
    """Set `has_learned`. Training rows can be memorised, so they count only if too few are held out."""
    judged = [split for split in evidence.splits if split.is_judged]
    held_out = [split for split in judged if split.held_out]
    enough = any(split.is_a_test for split in held_out)
    evidence.has_learned = not judged or any(map(shows_learning, held_out if enough else judged))
    if not evidence.has_learned:
        advice = "train longer or at another learning rate" if evidence.has_epochs else "fine-tune with `audit`"
        warn(f"The model learned nothing that {beyond} not give, so it judges no row; check the columns, or {advice}.")


def is_above_nothing(bits: NDArray[np.floating[Any]]) -> bool:
    mean = measures.estimate_mean(bits)
    return bool(mean.value > np.fmax(_FEWEST_BITS_LEARNED, mean.standard_error))


def beats_frequencies(scored: SplitScores, null_probs: NDArray[np.float64], is_known: NDArray[np.bool_]) -> bool:
    """Whether the logits beat the class frequencies by a standard error, once their confidence is put right.

    A class that the model rules out would outweigh all that it knows of the others, so only those count.
    """
    sample = scored.sample()
    if is_known.sum() < 2 or not is_known[scored.judged_labels[sample]].any():
        is_known = np.ones_like(is_known)
    sample = sample[is_known[scored.judged_labels[sample]]]
    logits, labels = scored.logits[sample][:, is_known], (is_known.cumsum() - 1)[scored.judged_labels[sample]]
    null_probs = null_probs[is_known] / null_probs[is_known].sum()
    if not np.ptp(log_softmax(logits.astype(np.float64), axis=1), axis=0).max() > 1e-6:
        return False
    with warnings.catch_warnings(action="ignore", category=DifficultyWarning):
        temperature = measures.fit_temperature(logits, labels)
    return is_above_nothing(
        measures.pointwise_v_information(logits / temperature, labels, null_probs, from_logits=True).pvi
    )
