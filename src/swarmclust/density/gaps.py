"""Clusters that a gap parts, even where the gap is too narrow to show in the density."""

import numpy as np

from swarmclust.common.labels import renumbered
from swarmclust.density.graph import (
    SHORT_LIST,
    SMALLEST_CLUSTER,
    STRAY_SHARE,
    NeighborGraph,
    linked_groups,
)
from swarmclust.density.noise import background_contrast, log_radii
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import link_loose

_MUTUAL = 8  # in a cloud of random points, mutual neighbours this near leave no large part apart


def _connected(graph: NeighborGraph, labels: Array, parts: Array) -> Array:
    """Return how many points of its cluster each point is connected with, by any edges.

    A part is large or small beside those, and not beside hundreds of others that lie apart from it.
    """
    ends = graph.borders(parts, SHORT_LIST)
    a, b = parts[ends[labels[ends[:, 0]] == labels[ends[:, 1]]].T]
    components = linked_groups(a, b, len(parts))[parts]
    return np.bincount(components)[components]


def separate(graph: NeighborGraph, labels: Array) -> Array:
    """Split each cluster that has several large parts with no mutual neighbours between them.

    An edge from a sparse region into a dense one is not mutual, so this parts those too, unless
    the sparse one is mere background.
    """
    n = len(labels)
    if n < 2 * _MUTUAL + 2:
        return labels
    parts = graph.mutual_groups(_MUTUAL, labels)
    sizes = np.bincount(parts, minlength=n)  # at each part's first point; repeats make none large
    is_seed = sizes >= np.maximum(SMALLEST_CLUSTER, STRAY_SHARE * _connected(graph, labels, parts))
    if np.bincount(labels, is_seed).max() < 2:
        return labels
    radii = np.bincount(parts, log_radii(graph), n) / sizes.clip(1)
    densest = np.full(labels.max() + 1, np.inf)
    np.minimum.at(densest, labels[is_seed], radii[is_seed])
    is_seed &= radii < densest[labels] + background_contrast(graph)
    is_split = (np.bincount(labels, is_seed) > 1)[labels]
    if not is_split.any():
        return labels
    loose = np.flatnonzero(is_split & ~is_seed[parts])
    others = graph.indices[loose, 1 : SHORT_LIST + 1]
    pairs = np.column_stack([loose.astype(np.int32).repeat(others.shape[1]), others.ravel()])
    order = graph.squares[loose, 1 : SHORT_LIST + 1].ravel().argsort()
    order = order[(labels[pairs[:, 0]] == labels[pairs[:, 1]])[order]]
    has_seed = is_seed.copy()
    link_loose(pairs, order, parts, has_seed)
    largest = np.zeros(labels.max() + 1, np.intp)  # takes the points that reach no seed
    ranked = np.flatnonzero(is_seed)[sizes[is_seed].argsort(kind="stable")]
    largest[labels[ranked]] = parts[ranked]
    parts = np.where(has_seed[parts], parts, largest[labels])
    return renumbered(np.where(is_split, parts, n + labels))
