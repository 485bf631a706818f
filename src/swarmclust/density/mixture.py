"""A mixture of Gaussians over an even background, with as many components as the points need.

It starts with many small components. EM steps alternate with merges until one is left, and the
stage with the highest penalised classification likelihood is kept, after Biernacki, Celeux and
Govaert (2000). That divides a shape where it bends or has a gap, and leaves a straight band whole.

A component is held as its moments: the sum over its points of the outer product of (1, x) with
itself. Moments add when components merge, and each half of an EM step is one matrix product.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.density.graph import median
from swarmclust.kernels.arrays import Array

BACKGROUND = -1  # the label of the points that no Gaussian explains
_FIRST_SIZE = 12  # points in each first component, which is then too short to span two curves
_MOST_COMPONENTS = 150  # four rings within each other take about 60
_FIRST_BACKGROUND = 0.05  # its share of the points, which the first steps correct
_LEAST_SIZE = 4.0  # points; a component that falls below it is dropped
_STEPS = 3  # of EM between merges; more find no better components
_MERGED_SHARE = 0.25  # the most merges at a stage, over its components; it keeps the stages few
_PARTNERS = 6  # the nearest components, with which each one may merge
_PRIOR_POINTS = 3.0  # assumed round each mean, so that a few points in a row make no thin component
_PENALTY = 2.0  # times BIC's at a component's mean size, since hard labels gain from any chance gap
_LEAST_LOG_SHARE = -50.0  # below it a membership adds nothing, and its exponential is slow
_BLUR_WIDTH = 2.0  # a point is spread evenly over this many times the distance to its nearest
_ROUNDING = 1e-12  # of a squared coordinate; it keeps a variance positive despite rounding
_LEAST_FINAL_SIZE = 5  # points; a component that ends with fewer is a chance clump of background


class Gaussians(NamedTuple):
    """The weight, mean and covariance of each component."""

    sizes: Array
    means: Array
    covariances: Array

    @classmethod
    def of(cls, moments: Array, prior_variance: float) -> Self:
        """Return the Gaussians that have these `moments`, of shape (k, d + 1, d + 1)."""
        sizes = moments[:, 0, 0]
        means = moments[:, 0, 1:] / sizes[:, None]
        scatters = moments[:, 1:, 1:] - moments[:, 1:, :1] * means[:, None]
        scatters += _PRIOR_POINTS * prior_variance * np.eye(means.shape[1])
        return cls(sizes, means, scatters / (sizes + _PRIOR_POINTS)[:, None, None])

    def log_peaks(self) -> Array:
        """Return each component's log density at its mean, in points for each unit of volume."""
        return np.log(self.sizes) - np.linalg.slogdet(2 * math.pi * self.covariances)[1] / 2

    def coefficients(self) -> Array:
        """Return for each the vector whose product with a point's moments is the log density."""
        k, d = self.means.shape
        precisions = np.linalg.inv(self.covariances)
        slopes = np.vecdot(precisions, self.means[:, None])
        terms = np.zeros((k, d + 1, d + 1))
        terms[:, 0, 0] = self.log_peaks() - np.vecdot(slopes, self.means) / 2
        terms[:, 0, 1:] = slopes
        terms[:, 1:, 1:] = -precisions / 2
        return terms.reshape(k, -1)


def _merged(moments: Array, prior_variance: float) -> Array:
    """Merge some of the components in pairs, where that loses least likelihood."""
    k = len(moments)
    moments = moments.copy()
    apart = Gaussians.of(moments, prior_variance)
    is_near = np.zeros((k, k), bool)
    nearest = cdist(apart.means, apart.means).argsort()[:, : _PARTNERS + 1]
    is_near[np.arange(k)[:, None], nearest] = True
    pairs = np.argwhere(np.triu(is_near | is_near.T, 1))
    together = Gaussians.of(moments[pairs].sum(axis=1), prior_variance)
    losses = (apart.sizes * apart.log_peaks())[pairs].sum(axis=1)
    losses -= together.sizes * together.log_peaks()
    n_merges = max(1, int(_MERGED_SHARE * k))
    taken: set[int] = set()
    is_kept = np.ones(k, bool)
    for a, b in pairs[losses.argsort()[: 2 * n_merges]].tolist():
        if len(taken) < 2 * n_merges and taken.isdisjoint((a, b)):
            taken.update((a, b))
            moments[a] += moments[b]
            is_kept[b] = False
    return moments[is_kept]


def _moments_of_points(rows: Array, variances: Array) -> Array:
    """Return a flat row of moments for each point, as if it were spread with some `variances`."""
    n, d = rows.shape
    lifted = np.column_stack([np.ones(n), rows])
    moments = lifted[:, :, None] * lifted[:, None]
    diagonal = np.arange(1, d + 1)
    moments[:, diagonal, diagonal] += variances + _ROUNDING * rows**2
    return moments.reshape(n, -1)


def _first_moments(rows: Array, weights: Array, point_moments: Array) -> Array:
    """Return the moments of small components, each of the points nearest to one of a few seeds."""
    n, d = rows.shape
    k = min(max(n // _FIRST_SIZE, 1), _MOST_COMPONENTS)
    seeds = rows[((np.arange(k) + 0.5) * n / k).astype(int)]
    is_member = cdist(rows, seeds).argmin(axis=1) == np.arange(k)[:, None]
    return (np.where(is_member, weights, 0.0) @ point_moments).reshape(k, d + 1, d + 1)


def components(rows: Array, weights: Array, squares: Array, steps: Array) -> Array:
    """Return each point's component, or BACKGROUND. The `rows` are in the order of a tree.

    `squares` are the squared distances to the nearest points, and `steps` the usual gaps between
    each column's values. Each point is spread over both, or the rows of a lattice would pass for
    thin components.
    """
    n, d = rows.shape
    rows = rows - rows.mean(axis=0)
    weights = weights / weights.mean()
    prior_variance = median(squares)
    point_moments = _moments_of_points(rows, (_BLUR_WIDTH**2 * squares[:, None] + steps**2) / 12)
    log_volume = np.log(np.ptp(rows, axis=0) + math.sqrt(prior_variance)).sum()

    moments = _first_moments(rows, weights, point_moments)
    background_size = _FIRST_BACKGROUND * n
    best_score, best_log_densities = -math.inf, np.zeros((1, n))
    while True:
        for _ in range(_STEPS):
            sizes = moments[:, 0, 0]
            moments = moments[sizes >= min(_LEAST_SIZE, sizes.max())]
            k = len(moments)
            log_densities = np.empty((k + 1, n))  # the background is first
            log_densities[0] = math.log(background_size) - log_volume
            coefficients = Gaussians.of(moments, prior_variance).coefficients()
            np.matmul(coefficients, point_moments.T, out=log_densities[1:])
            likeliest = log_densities.max(axis=0)
            shares = np.exp((log_densities - likeliest).clip(_LEAST_LOG_SHARE))
            shares *= weights / shares.sum(axis=0)
            background_size = shares[0].sum()
            moments = (shares[1:] @ point_moments).reshape(k, d + 1, d + 1)
        n_parameters = k * (d + 1) * (d + 2) / 2
        score = weights @ likeliest - _PENALTY * n_parameters / 2 * math.log(n / k)
        if score > best_score:
            best_score, best_log_densities = score, log_densities
        if k == 1:
            break
        moments = _merged(moments, prior_variance)
    labels = best_log_densities.argmax(axis=0)
    return np.where(np.bincount(labels)[labels] < _LEAST_FINAL_SIZE, BACKGROUND, labels - 1)
