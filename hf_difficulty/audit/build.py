"""The steps from a recording to an audit's tables and summary."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from .. import measures
from ..errors import DifficultyError, DifficultyWarning
from ..measures._validation import check_share
from ..recording import Recording
from ..recording.arrays import row_chunks
from .duplicates import find_duplicates
from .findings import findings
from .label_errors import add_label_errors
from .scores import Scored, add_conformal_sets, score_split
from .sources import Source, check_has_epochs, choose_class_names
from .storage import Parts
from .summary import summarise, summarise_split
from .tables import details_table, scores_table, shown_name
from .verdicts import choose_rules

_FEWEST_ROWS_TO_DOUBT = 5
_FEWEST_BITS_LEARNED = 0.005
_FEWEST_ROWS_TO_SHOW_LEARNING = 20


def build_audit(recording: Recording, sources: Mapping[str, Source], alpha: float) -> Parts:
    check_share(alpha, "alpha")
    check_has_epochs(recording)
    classes = choose_class_names(recording, list(sources.values()))
    sources = {name: _with_soft_labels(sources[name], recording, name) for name in _in_order(recording)}
    sources = _with_one_kind_of_id(sources)
    duplicates = find_duplicates(recording, sources)

    with _collected_warnings() as cautions:
        splits, has_learned = _score(recording, sources, alpha)
        figures = {
            scored.name: summarise_split(
                recording, scored, sources[scored.name], duplicates.get(scored.name), classes, alpha
            )
            for scored in splits
        }
    summary = summarise(recording, figures, sources, classes)
    texts = (name for source in sources.values() if source.texts is not None for name in source.texts.column_names)
    summary |= {"text_columns": list(dict.fromkeys(map(shown_name, texts))), "model_learned": has_learned}
    summary |= {"warnings": [*_recorded_cautions(recording), *cautions], "findings": findings(summary)}
    return (
        summary,
        {each.name: scores_table(each, sources[each.name], duplicates.get(each.name), classes) for each in splits},
        {each.name: details_table(recording, each) for each in splits},
    )


def _in_order(recording: Recording) -> list[str]:
    """The training split first and those without labels last, since the first split is everyone's default."""
    return sorted(recording.splits, key=lambda name: (recording.labels(name).max() < 0, recording.held_out(name)))


def _recorded_cautions(recording: Recording) -> Iterator[str]:
    if recording.metadata.get("finished") is False:
        yield "Training had not finished, so the audit covers only the epochs recorded so far."
    yield from recording.metadata.get("notes", ())


def _with_one_kind_of_id(sources: dict[str, Source]) -> dict[str, Source]:
    """Where one split has numbers for ids and another has texts, all become texts, to share a column."""
    ids = {name: source.ids for name, source in sources.items() if source.ids is not None}
    if len({each.dtype.kind in "iu" for each in ids.values()}) < 2:
        return sources
    return sources | {name: replace(sources[name], ids=each.astype(str)) for name, each in ids.items()}


def _with_soft_labels(source: Source, recording: Recording, split: str) -> Source:
    """Soft labels do not say how many people stand behind them, so they are never taken for votes."""
    if recording.soft_labels(split) is None:
        return source
    return replace(source, notes=(*source.notes, f"Each soft label of {split} is scored as its most probable class."))


def _score(recording: Recording, sources: Mapping[str, Source], alpha: float) -> tuple[list[Scored], bool]:
    n_classes = len(recording.class_names)
    first = next(iter(sources))
    training_labels = recording.labels(first)
    if not (training_labels >= 0).any():
        raise DifficultyError(f"No row of {first!r} has a label, so there is nothing to audit.")
    null_probs = measures.label_frequencies(training_labels, n_classes, smoothing=1)
    counts = np.bincount(training_labels[training_labels >= 0], minlength=n_classes)
    is_rare = (not recording.held_out(first)) & (counts < min(_FEWEST_ROWS_TO_DOUBT, counts.mean() / 2))

    splits = [score_split(recording, name, null_probs) for name in sources]
    judged = [scored for scored in splits if scored.is_judged]
    if not judged:
        raise DifficultyError(f"No labelled row has logits in the recording in {recording.folder}; record again.")
    reference = next((scored for scored in judged if scored.held_out), judged[0])
    has_learned = any(_has_learned(scored, null_probs) for scored in _witnesses(judged))
    if not has_learned:
        warnings.warn(
            "The model learned nothing that the class frequencies do not give, so it judges no row; "
            "check the columns, or train longer or at another learning rate.",
            DifficultyWarning,
            stacklevel=1,
        )

    for scored in splits:
        votes = sources[scored.name].votes
        add_conformal_sets(scored, scored if scored.held_out and scored.is_judged else reference, alpha)
        add_label_errors(recording, scored, votes, is_rare, has_learned)
        if votes is not None:
            scored.columns["annotation_entropy"] = measures.annotation_entropy(votes).astype(np.float32)
            scored.columns["annotation_certainty"] = measures.annotation_certainty(votes).astype(np.float32)
        scored.columns["rule"] = np.concatenate(list(_rules(scored, votes, is_rare, has_learned)))
    return splits, has_learned


def _rules(
    scored: Scored, votes: NDArray[Any] | None, is_rare: NDArray[np.bool_], has_learned: bool
) -> Iterator[NDArray[np.int8]]:
    for rows in row_chunks(scored.logits.shape):
        scores = {name: column[rows] for name, column in scored.columns.items()}
        yield choose_rules(scores, None if votes is None else votes[rows], is_rare, has_learned)


def _witnesses(judged: list[Scored]) -> list[Scored]:
    """The splits that can show learning. Training rows can be memorised, so they count only if too few are held out."""
    held_out = [scored for scored in judged if scored.held_out]
    enough = any(np.count_nonzero(scored.judged_labels >= 0) >= _FEWEST_ROWS_TO_SHOW_LEARNING for scored in held_out)
    return held_out if enough else judged


def _has_learned(scored: Scored, null_probs: NDArray[np.float64]) -> bool:
    """Whether the logits beat the class frequencies by a standard error, once their confidence is put right."""
    sample = scored.sample()
    logits, labels = scored.logits[sample], scored.judged_labels[sample]
    if not np.ptp(log_softmax(logits.astype(np.float64), axis=1), axis=0).max() > 1e-6:
        return False
    with warnings.catch_warnings(action="ignore", category=DifficultyWarning):
        temperature = measures.fit_temperature(logits, labels)
    bits = measures.pointwise_v_information(logits / temperature, labels, null_probs, from_logits=True)
    return bool(bits.v_information > np.fmax(_FEWEST_BITS_LEARNED, bits.standard_error))


@contextmanager
def _collected_warnings() -> Iterator[Sequence[str]]:
    """Gather our warnings for the summary. Splits and chunks repeat them, so each is passed on just once."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield messages
    for warning in {str(each.message): each for each in caught}.values():
        warnings.warn(warning.message, stacklevel=5)
        if warning.category is DifficultyWarning:
            messages.append(str(warning.message))
