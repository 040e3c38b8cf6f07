"""A Gibbs sampler for Plackett-Luce weights under partial rankings with ties (after Caron and Doucet, 2012).

One chain runs for each row, and all the rows of a block advance together. Two things keep a sweep cheap, and
neither changes the posterior:

- The classes that nobody listed for a row enter the likelihood only through their sum, so they share one weight
  whose prior is the sum of theirs. It is split by an independent Dirichlet draw when a sample is wanted.
- The order within a tied group is part of the chain's state and moves by swaps of neighbours. Orders are never
  enumerated, so groups may have any size.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ._blocks import row_slices
from ._dirichlet import log_gamma_samples, log_total
from ._rankings import Ranking, Rankings
from ._validation import Floats

_BURN_IN = 500
_STORED_WEIGHTS = 1 << 23


class _Chains:
    """The chains of some rows. Their weights lie in one flat array: a row's listed classes, then its remainder."""

    def __init__(self, rankings: Rankings, n_classes: int, copies: int, prior: float) -> None:
        from scipy.sparse import coo_array  # Slow to import, and rarely needed.

        self.listed = [sorted({label for ranking in row for group in ranking for label in group}) for row in rankings]
        self.starts = np.cumsum([0] + [min(len(listed) + 1, n_classes) for listed in self.listed])
        self.shapes = np.full(self.starts[-1], float(prior))
        self.alike: list[list[int]] = []
        orders = []  # For each copy of a ranking: its weights' slots, their groups, and the slots that it leaves out.
        for row, listed, (start, stop) in zip(rankings, self.listed, pairwise(self.starts), strict=True):
            slot_of = {label: start + offset for offset, label in enumerate(listed)}
            self.shapes[start + len(listed) : stop] *= n_classes - len(listed)
            self.alike += [[slot_of[label] for label in labels] for labels in _always_tied(row)]
            for ranking in row:
                slots = [slot_of[label] for group in ranking for label in group]
                groups = [place for place, group in enumerate(ranking) for _ in group]
                self.shapes[slots] += copies
                orders += [(slots, groups, sorted(set(range(start, stop)) - set(slots)))] * copies

        # With the longest first, the rankings that reach any position are a prefix of them all.
        orders.sort(key=lambda order: -len(order[0]))
        positions = range(len(orders[0][0]) if orders else 0)
        self.picks = [np.array([slots[at] for slots, _, _ in orders if at < len(slots)]) for at in positions]
        self.tied_with_next = [
            np.flatnonzero([groups[at - 1] == groups[at] for _, groups, _ in orders if at < len(groups)])
            for at in positions[1:]
        ]
        pairs = np.array([(index, slot) for index, (_, _, out) in enumerate(orders) for slot in out], dtype=np.intp)
        shape = (len(orders), len(self.shapes))
        self.left_out = coo_array((np.ones(len(pairs)), tuple(pairs.reshape(-1, 2).T)), shape=shape).tocsr()
        self.left_out_by = self.left_out.T.tocsr()

    def run(self, rng: np.random.Generator, n_samples: int) -> Floats:
        """Log weights of shape (samples, slots)."""
        samples = np.empty((n_samples, len(self.shapes)))
        log_weights = np.log(self.shapes)
        for sweep in range(-_BURN_IN, n_samples):
            exposure = self._exposure(rng, self._unplaced_weights(rng, np.exp(log_weights)))
            log_weights = log_gamma_samples(rng, self.shapes, self.shapes.shape) - np.log1p(exposure)
            samples[max(sweep, 0)] = log_weights
        for slots in self.alike:  # The posterior cannot tell them apart, but a chain is slow to trade their places.
            samples[:, slots] = rng.permuted(samples[:, slots], axis=1)
        return samples

    def _unplaced_weights(self, rng: np.random.Generator, weights: Floats) -> list[Floats]:
        """Reorder tied neighbours from the back, and give the weight that is still unplaced before each pick."""
        behind = self.left_out @ weights
        unplaced = []
        for at in reversed(range(len(self.picks))):
            picks = self.picks[at]
            if at and (tied := self.tied_with_next[at - 1]).size:
                # An order's probability is proportional to one over the weight left after its first pick.
                earlier, later = self.picks[at - 1][tied], picks[tied]
                kept, swapped = behind[tied] + weights[later], behind[tied] + weights[earlier]
                swap = rng.random(len(tied)) * (kept + swapped) < kept
                self.picks[at - 1][tied], picks[tied] = np.where(swap, later, earlier), np.where(swap, earlier, later)
            behind[: len(picks)] += weights[picks]
            unplaced.append(behind[: len(picks)].copy())
        return unplaced[::-1]

    def _exposure(self, rng: np.random.Generator, unplaced: list[Floats]) -> Floats:
        """Draw the wait before each pick, and sum for each weight the time that it spent unplaced."""
        elapsed = np.zeros(self.left_out.shape[0])
        exposure = np.zeros(len(self.shapes))
        for picks, rate in zip(self.picks, unplaced, strict=True):
            elapsed[: len(picks)] += rng.standard_exponential(len(picks)) / rate
            exposure += np.bincount(picks, elapsed[: len(picks)], len(exposure))
        return exposure + self.left_out_by @ elapsed


def _always_tied(row: list[Ranking]) -> list[list[int]]:
    """The sets of listed classes that no annotator separates."""
    groups_of = defaultdict(list)
    for number, group in enumerate(group for ranking in row for group in ranking):
        for label in group:
            groups_of[label].append(number)
    alike = defaultdict(list)
    for label, groups in groups_of.items():
        alike[tuple(groups)].append(label)
    return [labels for labels in alike.values() if len(labels) > 1]


@dataclass(frozen=True)
class Posterior:
    """The settings of a run. Each method runs the same chains again, and yields one result for each row in turn."""

    rankings: Rankings
    n_classes: int
    copies: int
    prior: float
    n_samples: int
    seed: int

    def log_samples(self) -> Iterator[Floats]:
        """Unnormalised log shares, of shape (samples, classes)."""
        rng = np.random.default_rng([self.seed, 1])
        for listed, log_weights, log_remainder in self._rows():
            samples = np.empty((self.n_samples, self.n_classes))
            samples[:, listed] = log_weights
            if len(listed) < self.n_classes:
                unlisted = np.delete(np.arange(self.n_classes), listed)
                samples[:, unlisted] = self._split(rng, log_remainder, len(unlisted))
            yield samples

    def means(self) -> Iterator[Floats]:
        for listed, log_weights, log_remainder in self._rows():
            logs = np.c_[log_weights, log_remainder]
            yield self._spread(np.exp(logs - log_total(logs)).mean(axis=0), listed)

    def certainties(self) -> Iterator[Floats]:
        rng = np.random.default_rng([self.seed, 1])
        for listed, log_weights, log_remainder in self._rows():
            # An unlisted class can lead only where all of them together do, so few samples need the split.
            rival = log_remainder.copy()
            if (leads := log_remainder > log_weights.max(axis=1, initial=-np.inf)).any():
                rival[leads] = self._split(rng, log_remainder[leads], self.n_classes - len(listed)).max(axis=1)
            wins = np.bincount(np.c_[log_weights, rival].argmax(axis=1), minlength=len(listed) + 1)
            yield self._spread(wins / self.n_samples, listed)

    def _rows(self) -> Iterator[tuple[list[int], Floats, Floats]]:
        """Each row's listed classes, samples of their log weights, and samples of the remainder's."""
        rng = np.random.default_rng([self.seed, 0])
        n_picks = sum(len(group) for row in self.rankings for ranking in row for group in ranking)
        slots_a_row = min(2 + n_picks // len(self.rankings), self.n_classes)
        for rows in row_slices((len(self.rankings), self.n_samples + self.copies, slots_a_row), _STORED_WEIGHTS):
            chains = _Chains(self.rankings[rows], self.n_classes, self.copies, self.prior)
            samples = chains.run(rng, self.n_samples)
            for listed, start in zip(chains.listed, chains.starts, strict=False):
                stop = start + len(listed)
                remainder = samples[:, stop] if len(listed) < self.n_classes else np.full(self.n_samples, -np.inf)
                yield listed, samples[:, start:stop], remainder

    def _split(self, rng: np.random.Generator, log_remainder: Floats, n_unlisted: int) -> Floats:
        logs = log_gamma_samples(rng, self.prior, (len(log_remainder), n_unlisted))
        return logs + (log_remainder[:, None] - log_total(logs))

    def _spread(self, shares: Floats, listed: list[int]) -> Floats:
        """From the shares of the listed classes and the remainder to one for every class."""
        spread = np.full(self.n_classes, shares[-1] / max(self.n_classes - len(listed), 1))
        spread[listed] = shares[:-1]
        return spread
