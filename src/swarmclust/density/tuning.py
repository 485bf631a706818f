"""WBADPC: a swarm searches for the cutoff whose clusters have the best silhouette."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from swarmclust.backends.workers import Workers
from swarmclust.density.decision import LISTED, NEGLIGIBLE, classic_clusters, classic_density
from swarmclust.density.pairs import Silhouettes
from swarmclust.density.points import IndexedRows
from swarmclust.kernels.arrays import Array

_DIGITS = 10  # the densities only rank the points, and so many digits seldom change their order
_MOST_NODES = 150  # about the number of distinct cutoffs in a search


def density_curves(
    points: IndexedRows, low: float, high: float, kernel: str, workers: Workers
) -> Callable[[float], Array]:
    """Return a function from a cutoff between `low` and `high` to the densities.

    A Gaussian sum is analytic in t = log(cutoff) while |Im t| < pi / 4. So a few dozen passes give
    a Chebyshev series that is right to ten digits, and each further cutoff costs no pass at all.
    """

    def summed(cutoff: float) -> Array:
        return classic_density(points, cutoff, kernel, workers, NEGLIGIBLE)

    middle, half = (math.log(low) + math.log(high)) / 2, max(math.log(high / low) / 2, 1e-6)
    count = math.ceil(_DIGITS * math.log(10) / math.asinh(math.pi / 4 / half))
    if kernel != "gaussian" or count > _MOST_NODES:
        return summed
    nodes, degrees = chebyshev.chebpts1(count), np.arange(count)
    values = [summed(math.exp(middle + half * node)) for node in nodes]
    series = np.einsum("nd,np->dp", chebyshev.chebvander(nodes, count - 1), values) * (2 / count)
    series[0] /= 2

    def interpolated(cutoff: float) -> Array:
        angle = math.acos(min(max((math.log(cutoff) - middle) / half, -1), 1))
        return np.einsum("d,dp->p", np.cos(degrees * angle), series)

    return interpolated


def cutoff_scorer(
    points: IndexedRows, low: float, high: float, kernel: str, k: int | None, workers: Workers
) -> Callable[[float], float]:
    """Return a function from a cutoff to the mean silhouette of the clusters that it gives."""
    densities = density_curves(points, low, high, kernel, workers)
    near, ties = points.neighbors(2 * LISTED, workers), points.first.argsort()
    silhouettes = Silhouettes(points)

    @functools.cache
    def score(cutoff: float) -> float:
        clusters = classic_clusters(points, near, densities(cutoff), ties, k, workers)
        return silhouettes(clusters.labels)

    return score
