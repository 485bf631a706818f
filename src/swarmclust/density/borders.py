"""Where clusters meet in the graph of neighbours."""

import numpy as np

from swarmclust.density.scales import EDGES, Level
from swarmclust.kernels.arrays import Array


def pair_numbers(labels: Array, ends: Array) -> Array:
    """Return a number for the two labels at each edge's `ends`, the same in either order."""
    a, b = labels[ends.T].astype(np.int64)
    return np.minimum(a, b) * len(labels) + np.maximum(a, b)


def contacts(level: Level, labels: Array) -> Array:
    """Return the closest two points of each two clusters that are neighbours, closest first."""
    points, ranks = np.nonzero(labels[level.indices] != labels[:, None])
    ends = np.column_stack([points, level.indices[points, ranks]])
    ends = ends[level.squares[points, ranks].argsort(kind="stable")]
    return ends[np.sort(np.unique(pair_numbers(labels, ends), return_index=True)[1])]


def cut_cost(level: Level, labels: Array) -> float:
    """Return how badly `labels` part near neighbours. Cutting off few points is no bargain."""
    sizes = np.bincount(labels)
    cuts = np.ones(len(sizes))
    for g, weight in (EDGES // 2, 1.0), (EDGES, 0.1):
        cuts += weight * np.bincount(labels[level.borders(labels, g)].ravel(), None, len(sizes))
    return float((cuts / np.sqrt(sizes)).sum())
