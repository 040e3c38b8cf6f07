"""The Dirichlet distribution: samples in log space, and the chance that each part is the largest."""

import numpy as np
from scipy.special import gammainc, gammainccinv, gammaincinv, gammaln

from ._blocks import row_hashes, row_slices
from ._validation import Floats

_N_NODES = 96
_TAIL = 1e-13


def chance_of_being_largest(shapes: Floats) -> Floats:
    """For Dirichlet parameters of shape (rows, classes), the probability that each class comes out on top.

    Vote counts repeat, so only the distinct rows, up to the order of their classes, are integrated.
    """
    order = np.argsort(shapes, axis=1)
    ascending = np.take_along_axis(shapes, order, axis=1)
    _, first, inverse = np.unique(row_hashes(ascending), return_index=True, return_inverse=True)
    distinct = ascending[first]
    solved = np.concatenate([_integrate(distinct[rows]) for rows in row_slices(distinct.shape, 1 << 13)])
    chances = np.empty(shapes.shape)
    np.put_along_axis(chances, order, solved[inverse], axis=1)
    return chances


def _integrate(shapes: Floats) -> Floats:
    """A Dirichlet vector is a normalised row of independent Gamma variables, so class k is on top with probability
    `∫ f_k(t) Π_{i≠k} F_i(t) dt`. Rows are sorted upward, and equal shapes within a row are worked out once."""
    is_new = np.ones(shapes.shape, dtype=bool)
    is_new[:, 1:] = shapes[:, 1:] != shapes[:, :-1]
    group = is_new.ravel().cumsum() - 1
    row, shape, repeats = np.nonzero(is_new)[0], shapes[is_new][:, None], np.bincount(group)
    row_starts = group[:: shapes.shape[1]]

    log_t, weights = _nodes(shapes)
    log_t = log_t[row]
    t = np.exp(log_t)
    log_cdf = np.log(np.maximum(gammainc(shape, t), 1e-300))
    log_cdf = np.where(log_t < -40, shape * log_t - gammaln(shape + 1), log_cdf)  # Here t may underflow.
    log_all_below = np.add.reduceat(log_cdf * repeats[:, None], row_starts)
    log_density = shape * log_t - t - gammaln(shape)  # With respect to ln t.
    chances = (np.exp(log_density + log_all_below[row] - log_cdf) * weights[row]).sum(axis=1)
    return (chances / np.add.reduceat(chances * repeats, row_starts)[row])[group].reshape(shapes.shape)


def _nodes(shapes: Floats) -> tuple[Floats, Floats]:
    """Trapezoid nodes in ln t that span the largest Gamma variable, and their weights up to a factor a row.

    A sinh spacing keeps them dense at the peak and still reaches the long left tail of small shapes.
    """
    largest = shapes[:, -1]
    # Two points below which the maximum hardly ever falls: from F(t) <= t^b / Γ(b + 1), and from the largest shape.
    lowest = (np.log(_TAIL) + gammaln(shapes + 1).sum(axis=1)) / shapes.sum(axis=1)
    with np.errstate(divide="ignore"):
        lowest = np.maximum(lowest, np.log(gammaincinv(largest, _TAIL)))
    peak = np.maximum(largest, 1)
    highest = np.log(gammainccinv(peak, _TAIL))
    centre, width = np.log(peak), peak**-0.5
    x = np.linspace(np.arcsinh((lowest - centre) / width), np.arcsinh((highest - centre) / width), _N_NODES, axis=1)
    return centre[:, None] + width[:, None] * np.sinh(x), np.cosh(x)


def log_gamma_samples(rng: np.random.Generator, shapes: Floats | float, size: tuple[int, ...]) -> Floats:
    """Logarithms of unit-rate Gamma draws. Drawn directly, small shapes would underflow to 0 and tie."""
    return np.log(rng.standard_gamma(shapes + 1, size)) - rng.standard_exponential(size) / shapes


def log_total(log_weights: Floats) -> Floats:
    """The logarithm of the sum along the last axis, which is kept."""
    top = log_weights.max(axis=-1, keepdims=True)
    # The floor spares exp its slow path through numbers that are too small to count.
    return top + np.log(np.exp(np.maximum(log_weights - top, -100)).sum(axis=-1, keepdims=True))
