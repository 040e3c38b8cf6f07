"""The order of the undecided rows: the audit's own ranking, bent by what the reviewers have found so far."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit

from ..data import distinct
from ..measures import one_hot_features
from .ledger import Standing
from .rows import AuditRows

# How far, in log-odds, each kind of feature is expected to move a row before any decision is seen.
_SPREADS = {"overall": 1.5, "score": 0.3, "class": 0.8, "pair": 0.6, "component": 0.25, "slice": 0.6}
_MOST_DECISIONS_FITTED = 5000


class Queue:
    """A logistic regression whose prior is the audit: without decisions, `label_error` alone gives the order."""

    def __init__(self, rows: AuditRows) -> None:
        self._rows = rows
        errors = rows.values("label_error")
        self._prior = logit(np.clip(np.nan_to_num(errors, nan=0.01), 1e-7, 1 - 1e-7))
        self._ties = np.nan_to_num(rows.values("aum"))
        self._is_labelled = np.asarray(rows.column("label").is_valid())

    def best(self, standings: Mapping[int, Standing], n_rows: int) -> list[int]:
        """Labelled rows by their chance of being wrong, and after them the others in their labelling order."""
        taught = [place for place, each in standings.items() if self._is_labelled[place] and not each.is_conflict]
        taught = taught[-_MOST_DECISIONS_FITTED:]
        log_odds = self._prior - 1e-9 * self._ties
        if taught:
            log_odds = log_odds + self._shift(taught, np.array([standings[place].is_wrong for place in taught]))
        log_odds = np.where(self._is_labelled, log_odds, -1e3 - np.nan_to_num(self._rows.values("labelling_order")))
        log_odds[list(standings)] = -np.inf
        n_rows = min(n_rows, len(log_odds) - len(standings))
        top = np.argpartition(-log_odds, n_rows - 1)[:n_rows] if n_rows else np.empty(0, int)
        return list(top[np.argsort(-log_odds[top], kind="stable")].tolist())

    def _shift(self, taught: list[int], is_wrong: NDArray[np.bool_]) -> NDArray[np.float64]:
        dense, flags = self._features
        seen = sparse.hstack([sparse.csr_array(dense[taught]), flags[taught]], format="csr")

        def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            log_odds = self._prior[taught] + seen @ weights
            misfit = np.logaddexp(0, np.where(is_wrong, -log_odds, log_odds)).sum()
            return misfit + weights @ weights / 2, seen.T @ (expit(log_odds) - is_wrong) + weights

        weights = minimize(loss, np.zeros(seen.shape[1]), jac=True, method="L-BFGS-B").x
        return np.asarray(dense @ weights[: dense.shape[1]].astype(np.float32) + flags @ weights[dense.shape[1] :])

    @cached_property
    def _features(self) -> tuple[NDArray[np.float32], Any]:
        """Each is scaled by its spread, so that all weights have a standard normal prior."""
        rows = self._rows
        scores = [self._prior, *(np.nan_to_num(rows.values(name)) for name in ("confidence", "predicted_probability"))]
        dense = [
            np.full((len(rows), 1), _SPREADS["overall"]),
            _SPREADS["score"] * _standardised(np.column_stack(scores)),
        ]
        if not (components := rows.column("components", of_details=True)).null_count:
            flat = np.asarray(pc.list_flatten(components), np.float32).reshape(len(rows), -1)
            dense.append(_SPREADS["component"] * (flat - flat.mean(axis=0)) / (flat.std() + 1e-9))

        label, predicted = (distinct(rows.column(name))[1] for name in ("label", "predicted"))
        kinds = [("class", label), ("class", predicted), ("pair", label * (predicted.max() + 1) + predicted)]
        kinds += [("slice", distinct(rows.column(name))[1]) for name in rows.audit._slice_columns]
        flags = [_SPREADS[kind] * one_hot_features([codes]) for kind, codes in kinds]
        return np.hstack(dense, dtype=np.float32), sparse.hstack(flags, format="csr")


def _standardised(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-9))
