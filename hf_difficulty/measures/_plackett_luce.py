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
from itertools import pairwise

import numpy as np

from ._blocks import row_slices
from ._dirichlet import log_gamma_samples, log_total
from ._rankings import Ranking, Rankings
from ._validation import Floats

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

    def run(self, rng: np.random.Generator, n_samples: int, burn_in: int) -> Floats:
        """Log weights of shape (samples, slots)."""
        samples = np.empty((n_samples, len(self.shapes)))
        log_weights = np.log(self.shapes)
        for sweep in range(-burn_in, n_samples):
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


def _compact_samples(
    rng: np.random.Generator, rankings: Rankings, n_classes: int, copies: int, prior: float, n_samples: int
) -> Iterator[tuple[list[int], Floats]]:
    """Yield each row's listed classes, and log weights of shape (samples, listed classes + remainder)."""
    n_slots = sum(min(1 + sum(len(group) for ranking in row for group in ranking), n_classes) for row in rankings)
    for rows in row_slices((len(rankings), n_samples, -(-n_slots // len(rankings))), _STORED_WEIGHTS):
        chains = _Chains(rankings[rows], n_classes, copies, prior)
        samples = chains.run(rng, n_samples, burn_in=500)
        for listed, (start, stop) in zip(chains.listed, pairwise(chains.starts), strict=True):
            yield listed, samples[:, start:stop]


def log_samples(
    rankings: Rankings, n_classes: int, copies: int, prior: float, n_samples: int, seed: int
) -> Iterator[Floats]:
    """Yield unnormalised log plausibilities for each row in turn, of shape (samples, classes)."""
    chain_rng, split_rng = np.random.default_rng(seed).spawn(2)
    for listed, compact in _compact_samples(chain_rng, rankings, n_classes, copies, prior, n_samples):
        samples = np.empty((n_samples, n_classes))
        if len(listed) < n_classes:
            samples = log_gamma_samples(split_rng, prior, samples.shape)
            samples[:, listed] = -np.inf
            samples += compact[:, -1:] - log_total(samples)
        samples[:, listed] = compact[:, : len(listed)]
        yield samples


def mean(rankings: Rankings, n_classes: int, copies: int, prior: float, n_samples: int, seed: int) -> Floats:
    """The mean plausibilities of the same chains, of shape (rows, classes)."""
    chain_rng, _ = np.random.default_rng(seed).spawn(2)
    means = np.empty((len(rankings), n_classes))
    for row, (listed, compact) in enumerate(_compact_samples(chain_rng, rankings, n_classes, copies, prior, n_samples)):
        shares = np.exp(compact - log_total(compact)).mean(axis=0)
        means[row] = shares[-1] / max(n_classes - len(listed), 1)
        means[row, listed] = shares[: len(listed)]
    return means
