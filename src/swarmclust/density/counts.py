"""Bring clusters to a number that the user gave."""

import bisect
from operator import itemgetter

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.density.borders import contacts, pair_numbers
from swarmclust.density.decision import follow
from swarmclust.density.projections import best_split
from swarmclust.density.scales import EDGES, Level
from swarmclust.kernels.arrays import Array
from swarmclust.labels import means_of, members, renumbered


def _separations(level: Level, labels: Array) -> Array:
    """Return the gap between each two clusters, shrunk by the edges that cross it."""
    tree, means = level.tree, means_of(level.tree.rows, labels)
    gaps, ends = cdist(means, means), contacts(level, labels)
    crossing = np.sort(pair_numbers(labels, level.borders(labels, min(EDGES, len(labels) - 1))))
    pairs, (a, b) = pair_numbers(labels, ends), labels[ends.T]
    edges = crossing.searchsorted(pairs, "right") - crossing.searchsorted(pairs)
    gaps[a, b] = gaps[b, a] = tree.distances(tree.rows[ends[:, 0]], ends[:, 1]) / (1 + edges)
    np.fill_diagonal(gaps, np.inf)
    return gaps


def merged(level: Level, labels: Array, count: int) -> Array:
    """Merge the cluster of least size times gap into its nearest, until `count` are left."""
    gaps, sizes = _separations(level, labels), np.bincount(labels, level.weights)
    names, nearest = np.arange(len(sizes)), gaps.min(axis=1)
    for _ in range(len(sizes) - count):
        gone = (nearest * sizes).argmin()
        kept = gaps[gone].argmin()
        gaps[kept] = gaps[:, kept] = np.minimum(gaps[kept], gaps[gone])
        gaps[gone] = gaps[:, gone] = gaps[kept, kept] = nearest[gone] = np.inf
        nearest[kept], names[names == gone] = gaps[kept].min(), kept
        sizes[kept] += sizes[gone]
    return renumbered(names[labels])


def halved(level: Level, labels: Array, count: int) -> Array:
    """Make the best flat cuts through solid clusters, up to `count` clusters."""
    fresh, labels = members(labels), labels.copy()
    options: list[tuple[float, list[Array]]] = []
    for number in range(len(fresh), count):
        for part in fresh:
            if split := best_split(level, part, forced=True):
                bisect.insort(options, (split[0] / len(part), split[1]), key=itemgetter(0))
        if not options:
            break
        _, fresh = options.pop()
        labels[fresh[0]] = number
    return labels


def topped_up(labels: Array, centers: Array, parents: Array, gamma: Array, count: int) -> Array:
    """Add the points of highest `gamma` as centres, each with its followers in its own cluster."""
    gamma = gamma.copy()
    gamma[centers] = -1
    centers = np.append(centers, np.argsort(-gamma, kind="stable")[: count - len(centers)])
    return follow(np.where(labels[parents] == labels, parents, centers[labels]), centers)
