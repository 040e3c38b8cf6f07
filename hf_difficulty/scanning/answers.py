"""Whether an answer fits its prompt, and which of two answers is the better, from frozen features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import measures
from ..measures import unit_rows
from . import letters
from .copies import group_texts
from .flaws import WORD, ends_open, repeated_share

WIDTH_OF_LETTERS = 768
_ROWS_AT_ONCE = 20_000

Pairing = Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.float64]]


def likeness(
    prompts: Sequence[str], answers: Sequence[str], vectors: Sequence[Any], folds: NDArray[np.integer]
) -> Pairing:
    """A function from the rows of some prompts and of some answers to several measures of how well they go together.

    The embeddings and the letters are each compared as they are, and through a linear map from each side to the other
    that was learned without the row's fold.
    """
    sides = [list(vectors)] if vectors else []
    if (runs := letters.count_runs([[*prompts, *answers]], 2)) is not None:
        sides.append(np.split(letters.sketch(runs, WIDTH_OF_LETTERS, np.float16), 2))
    views = []
    for u, v in sides:
        centred = [each - each.mean(axis=0, dtype=np.float32) for each in (u, v)]
        guesses = [measures.ridge_predictions(a, b, folds >= 0, folds) for a, b in (centred[::-1], centred)]
        pairs = (u, v), (centred[0], guesses[0]), (guesses[1], centred[1])
        views += [[unit_rows(each).astype(np.float16) for each in pair] for pair in pairs]

    def of(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.float64]:
        found = np.zeros((len(first), len(views)))
        for at in measures.row_slices(first.shape, _ROWS_AT_ONCE):
            for place, (u, v) in enumerate(views):
                found[at, place] = np.einsum("nd,nd->n", u[first[at]], v[second[at]], dtype=np.float32)
        return found

    return of


def prompt_folds(prompts: Sequence[str]) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """For each row, the group of its prompt, and a fold that it shares with that group."""
    groups = group_texts([prompts], np.empty((len(prompts), 0), int))
    return groups, measures.deal_folds(groups, np.zeros(len(groups), int))


def other_prompts(groups: NDArray[np.integer], most: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows of prompts, and of answers that were not written for them."""
    rng = np.random.default_rng(0)
    answers = np.resize(rng.permutation(len(groups)), most)
    prompts = rng.integers(len(groups), size=most)
    return prompts[groups[prompts] != groups[answers]], answers[groups[prompts] != groups[answers]]


def tell_from_moved(own: NDArray[np.float64], moved: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For both, from their features: the log of how much likelier those are in the data than among moved answers."""
    if not own.size:
        return np.zeros(len(own)), np.zeros(len(moved))
    views, is_own = np.vstack([own, moved])[:, None], np.arange(len(own) + len(moved)) < len(own)
    logits = measures.fit_logistic(views, is_own[:, None])(views)[:, 0] - np.log(len(own) / len(moved))
    return logits[is_own], logits[~is_own]


def preference_logits(
    fields: Sequence[Sequence[str]], vectors: Sequence[Any], folds: NDArray[np.integer]
) -> NDArray[Any]:
    """Out-of-sample rewards for the chosen and the rejected answers, from the differences between the two."""
    prompts, *answers = fields
    signs, is_known = np.random.default_rng(0).choice([-1.0, 1.0], (len(prompts), 1)), folds >= 0
    features = [np.array([*map(_traits, prompts, each)], float) for each in answers]
    differences, views = [], [np.arcsinh(3 * (features[0] - features[1]))]
    if len(vectors) == len(fields):
        differences.append(vectors[1] - vectors[2])
        views.append(np.einsum("nd,nd->n", vectors[0], differences[0], dtype=np.float32)[:, None])
    if (runs := letters.count_runs([[*answers[0], *answers[1]]], 2)) is not None:
        differences.append(np.subtract(*np.split(letters.sketch(runs, WIDTH_OF_LETTERS, np.float16), 2)))
    for each in differences:
        views.append(signs * measures.ridge_predictions(signs.astype(np.float16) * each, signs, is_known, folds))
    stacked = np.hstack(views)
    return (stacked @ measures.fit_slopes(stacked[is_known]))[:, None].astype(np.float32) * np.array(
        [0.5, -0.5], np.float32
    )


def _traits(prompt: str, answer: str) -> list[float]:
    words = WORD.findall(answer.lower())
    echo = len(set(words) & set(WORD.findall(prompt.lower()))) / max(len(set(words)), 1)
    return [
        np.log1p(len(answer)),
        np.log1p(len(set(words))),
        not words,
        repeated_share(answer),
        ends_open(answer),
        echo,
    ]
