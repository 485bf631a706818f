"""Clusters that a gap parts, even where the gap is too narrow to show in the density."""

import numpy as np

from swarmclust.density.decision import flooded, follow
from swarmclust.density.scales import Level
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import link_mutual, link_small
from swarmclust.labels import renumbered

_MUTUAL = 8  # in a cloud of random points, mutual neighbours this near leave no large part apart
_FEWEST = 15
_LEAST_SHARE = 0.1  # of the cluster
_REACH = 16  # neighbours through which a stray point finds a part


def cut_longest(level: Level, count: int) -> Array | None:
    """Return single linkage into `count` clusters, none of them tiny, if there is one."""
    n = len(level.weights)
    pairs, order = level.edges(np.arange(n), 6)
    groups = np.arange(n)
    link_small(pairs, order, n / count / 3, groups, np.ones(n))
    groups = renumbered(groups)
    k = int(groups.max()) + 1
    across, saddles = flooded(groups[pairs[order]], np.arange(len(order)), np.ones(k))
    if not np.isinf(saddles).sum() <= count <= k:
        return None
    return follow(across, saddles.argsort()[-count:])[groups]


def separate(level: Level, labels: Array) -> Array:
    """Split each cluster that has several large parts with no mutual neighbours between them.

    An edge from a sparse region into a dense one is not mutual, so this parts those too.
    """
    n = len(labels)
    if n < 2 * _MUTUAL + 2:
        return labels
    parts = np.arange(n)
    link_mutual(level.indices, level.squares, _MUTUAL, labels, parts)
    sizes = np.bincount(parts, level.weights, n)  # at each part's first point
    least = np.maximum(_FEWEST, _LEAST_SHARE * np.bincount(labels, level.weights))
    is_seed = sizes >= least[labels]
    is_split = (np.bincount(labels, is_seed) > 1)[labels]
    if not is_split.any():
        return labels
    pairs, order = level.edges(np.flatnonzero(is_split & ~is_seed[parts]), _REACH)
    order = order[(labels[pairs[:, 0]] == labels[pairs[:, 1]])[order]]
    seeds = is_seed.astype(np.float64)
    link_small(pairs, order, 1.0, parts, seeds)
    largest = np.zeros(labels.max() + 1, np.intp)  # takes the points that reach no seed
    ranked = np.flatnonzero(is_seed)[sizes[is_seed].argsort(kind="stable")]
    largest[labels[ranked]] = parts[ranked]
    parts = np.where(seeds[parts] > 0, parts, largest[labels])
    return renumbered(np.where(is_split, parts, n + labels))
