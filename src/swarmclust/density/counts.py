"""Bring clusters to a number, or to a least size, that the user gave."""

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.common.labels import means_of, renumbered
from swarmclust.density.decision import follow
from swarmclust.density.graph import NeighborGraph
from swarmclust.kernels.arrays import Array


def _separations(graph: NeighborGraph, labels: Array) -> Array:
    """Return the gap between each two clusters, shrunk by the edges that cross it.

    For two that are not neighbours, it is the distance between their means.
    """
    tree = graph.tree
    means = means_of(tree.rows, labels)
    gaps = cdist(means, means)
    ends = graph.contacts(labels)
    edges = graph.crossings(labels)
    if len(ends):
        a, b = labels[ends.T]
        lengths = tree.distances(tree.rows[ends[:, 0]], ends[:, 1], graph.workers)
        gaps[a, b] = gaps[b, a] = lengths / (1 + edges[a, b] + edges[b, a])
    np.fill_diagonal(gaps, np.inf)
    return gaps


def merged(graph: NeighborGraph, labels: Array, most: int | None, least_size: float) -> Array:
    """Merge clusters into their nearest, until at `most` are left and none is below `least_size`.

    Those that are too small go first, and then the one of least size times gap.
    """
    sizes = np.bincount(labels, graph.counts)
    most = most or len(sizes)
    if len(sizes) <= most and sizes.min() >= least_size:
        return labels
    gaps = _separations(graph, labels)
    names = np.arange(len(sizes))
    nearest = gaps.min(axis=1)
    for left in range(len(sizes), 1, -1):
        is_small = sizes < least_size
        if left <= most and not is_small.any():
            break
        gone = np.where(is_small | ~is_small.any(), nearest * sizes, np.inf).argmin()
        kept = gaps[gone].argmin()
        gaps[kept] = gaps[:, kept] = np.minimum(gaps[kept], gaps[gone])
        gaps[gone] = gaps[:, gone] = gaps[kept, kept] = nearest[gone] = np.inf
        nearest[kept] = gaps[kept].min()
        names[names == gone] = kept
        sizes[kept] += sizes[gone]
        sizes[gone] = np.inf
    return renumbered(names[labels])


def with_more_centers(
    labels: Array, centers: Array, parents: Array, gamma: Array, count: int
) -> Array:
    """Add the points of highest `gamma` as centres, each with its followers in its own cluster."""
    gamma = (gamma / gamma.max()).astype(np.float32)  # rounding settles ties
    gamma[centers] = -1
    centers = np.append(centers, np.argsort(-gamma, kind="stable")[: count - len(centers)])
    return follow(np.where(labels[parents] == labels, parents, centers[labels]), centers)
