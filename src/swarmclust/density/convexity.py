"""Measure how far a cluster's shape is from that of one convex cloud."""

import math

import numpy as np

from swarmclust.density.graph import EDGES, SMALLEST_CLUSTER, NeighborGraph, median
from swarmclust.kernels.arrays import Array

_CONVEX = 0.14  # the negentropy of an even box, 0.18, less what the estimate loses at edges
_HOLLOW = 2.0  # the least hollowness at which a mean counts as away from its points


def hollowness(graph: NeighborGraph, part: Array) -> float:
    """Return the squared radius of a neighbourhood at the mean of `part`, over the usual one."""
    offsets = graph.tree.rows[part] - graph.tree.rows[part].mean(axis=0)
    k = min(EDGES // 2, len(part))
    square = np.partition(np.vecdot(offsets, offsets), k - 1)[k - 1] / graph.tree.unit
    return float(square / median(graph.squares[part, EDGES // 2]))


def is_hollow(graph: NeighborGraph, part: Array) -> bool:
    """Whether the mean of `part` lies away from its points, as that of an arc or a shell does."""
    return hollowness(graph, part) > _HOLLOW


def scatter(graph: NeighborGraph, points: Array) -> tuple[Array, Array]:
    """Return the mean of some points, and the sum of the outer products of their offsets."""
    columns = np.ascontiguousarray(graph.tree.rows.take(points, axis=0).T)  # far quicker to sum
    mean = columns.mean(axis=1)
    columns -= mean[:, None]
    return mean, columns @ columns.T


def log_volume(graph: NeighborGraph, points: Array) -> float:
    """Return the log of the product of the points' deviations along their principal axes."""
    unit = graph.tree.unit
    covariance = scatter(graph, points)[1] / len(points)
    covariance += np.diag(graph.steps**2 / 12 + 1e-12 * unit)
    return float(np.linalg.slogdet(covariance / unit)[1]) / 2


def _negentropy(graph: NeighborGraph, points: Array) -> float:
    """Return what any model can gain over one Gaussian, in log likelihood for each value.

    The entropy of the points is Kozachenko and Leonenko's estimate, from their neighbours.
    """
    d = graph.tree.rows.shape[1]
    k = EDGES // 2
    log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    entropy = (math.log(len(points) / (k - 0.5)) + log_ball) / d  # digamma(k) ~ log(k - 0.5)
    entropy += np.log(graph.squares[points, k]).mean() / 2
    return float(log_volume(graph, points) / d + math.log(2 * math.pi * math.e) / 2 - entropy)


def may_be_several(graph: NeighborGraph, points: Array) -> bool:
    """Whether some points are enough for two clusters, and too uneven for one convex cloud."""
    return len(points) > 2 * SMALLEST_CLUSTER and _negentropy(graph, points) >= _CONVEX
