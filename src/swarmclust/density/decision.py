"""The decision graph of Rodriguez and Laio (2014), and the clusters that it gives.

Equation numbers are those of Wu, Liu and Wei, who restate the method.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import members
from swarmclust.density.points import IndexedRows, inverted
from swarmclust.density.tree import Neighbors, Tree
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import pick_denser
from swarmclust.kernels.density.sums import EXP_RANGE

KERNELS = ("gaussian", "count")
LISTED = 12  # neighbours kept for each point; the few with none denser among them search the tree
NEGLIGIBLE = 37.0  # exp(-37) is below the rounding error of 1


class PeakClusters(NamedTuple):
    """For each point its `labels`, `density` and `delta`, and for each cluster a point."""

    labels: Array
    centers: Array
    density: Array
    delta: Array


def classic_density(
    points: IndexedRows, cutoff: float, kernel: str, workers: Workers, reach: float = EXP_RANGE
) -> Array:
    """Return the count (1, 2) or the Gaussian sum (3) over all other rows."""
    if kernel == "count":  # a row at the cutoff stays out, however its square is rounded
        cutoff, reach = cutoff * (1 - 1e-12), 0.0
    repeats = (points.weights - 1).clip(0)
    return points.tree.kernel_sums(points.weights, cutoff, reach, workers) + repeats


def nearest_denser(
    tree: Tree, near: Neighbors, order: Array, workers: Workers
) -> tuple[Array, Array]:
    """Return each point's nearest predecessor in `order`, and the distance to it (4).

    The first point is its own parent, and takes its largest distance (5).
    """
    ranks = inverted(order)
    top = order[0]
    parents = np.empty(len(order), np.int32)
    pick_denser(near.indices, near.indices.shape[1] - 1, ranks, parents)
    parents[top] = top
    peaks = np.flatnonzero(parents < 0)
    parents[peaks] = tree.nearest(tree.rows[peaks], 1, workers, ranks, ranks[peaks]).indices[:, 0]
    delta = tree.distances(tree.rows, parents, workers)
    delta[top] = tree.distances(tree.rows[top], order, workers).max()
    return parents, delta


def follow(parents: Array, centers: Array) -> Array:
    """Return the number of the centre at which each point's chain of parents ends."""
    roots, numbers = parents.astype(np.intp), np.zeros(len(parents), np.int32)
    roots[centers], numbers[centers] = centers, np.arange(len(centers))
    while not np.array_equal(roots, higher := roots[roots]):
        roots = higher
    return numbers[roots]


def densest(labels: Array, density: Array) -> Array:
    """Return the densest point of each cluster."""
    return np.array([part[density[part].argmax()] for part in members(labels)])


def _widest_drop(gamma: Array, n_rows: int) -> int:
    """Return the k from 2 to the root of `n_rows` after which sorted `gamma` falls most (24)."""
    head = gamma[: math.isqrt(n_rows - 1) + 2]
    head = head[head > 0]
    return 2 + int((head[1:-1] / head[2:]).argmax()) if len(head) > 2 else max(len(head), 1)


def classic_clusters(
    points: IndexedRows,
    near: Neighbors,
    density: Array,
    ties: Array,
    k: int | None,
    workers: Workers,
) -> PeakClusters:
    """Take the `k` points of highest density times delta as centres (6). `ties` orders equals."""
    order = ties[np.argsort(-density[ties], kind="stable")]
    parents, delta = nearest_denser(points.tree, near, order, workers)
    gamma = (density * delta)[order]
    gamma[0] = gamma.max()  # as it is, but for rounding
    best = np.flatnonzero(gamma >= np.sort(gamma)[-(k or len(gamma))])
    best = best[np.argsort(-gamma[best], kind="stable")]
    centers = order[best[: k or _widest_drop(gamma[best], len(points.places))]]
    return PeakClusters(follow(parents, centers), centers, density, delta)


def classic_halo(tree: Tree, near: Neighbors, clusters: PeakClusters, cutoff: float) -> Array:
    """Return which points are sparser than their cluster's densest border, or have no neighbour.

    A border is two near neighbours in different clusters, less than `cutoff` apart.
    """
    labels, density = clusters.labels, clusters.density
    close = near.squares < cutoff / tree.unit * cutoff
    points, ranks = np.nonzero(close & (labels[near.indices] != labels[:, None]))
    ends = np.array([points, near.indices[points, ranks]])
    borders = np.full(len(clusters.centers), math.exp(-1))  # what one row at the cutoff gives
    for end in ends:
        np.maximum.at(borders, labels[end], density[ends].mean(axis=0))
    return density < borders[labels]
