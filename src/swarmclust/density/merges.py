"""The order in which finished clusters would go on merging."""

import heapq

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from swarmclust.backends.workers import Workers
from swarmclust.common.arrays import Array
from swarmclust.common.labels import members
from swarmclust.density import modularity
from swarmclust.density.graph import SAMPLED, SMALLEST_CLUSTER, NeighborGraph, median, spread_sample
from swarmclust.density.persistence import saddles_of
from swarmclust.density.tree import Tree

Merge = tuple[int, int, float]  # a cluster on each side, and the height


def _at_saddles(graph: NeighborGraph, labels: Array) -> list[Merge]:
    """Merge at the densest saddle first. The height is the radius of a neighbourhood there."""
    k = graph.n_neighbors
    ends = graph.borders(labels, k)
    radii = np.sqrt(graph.squares[ends, k].max(axis=1) * graph.tree.unit)
    _, across, heights = saddles_of(labels[ends], radii, labels.max() + 1)
    return [(int(a), across[a], heights[a]) for a in np.flatnonzero(np.isfinite(heights))]


def _by_edges(graph: NeighborGraph, labels: Array) -> list[Merge]:
    """Merge first the two that modularity joins at the highest resolution."""
    edges = modularity.contracted(modularity.adjacency(graph), labels, graph.workers)
    between = edges.astype(np.float64).tolil()
    volumes = between.sum(axis=1)
    links = [dict(zip(*row, strict=True)) for row in zip(between.rows, between.data, strict=True)]
    total = volumes.sum()
    radius = (median(graph.squares[:, -1]) * graph.tree.unit) ** 0.5

    def priced(a: int, b: int) -> tuple[float, int, int]:
        """Return the edges that chance would give two clusters, over those that they have."""
        return volumes[a] * volumes[b] / total / links[a][b], a, b

    waiting = sorted(priced(a, b) for a in range(len(links)) for b in links[a] if a < b)
    merges = []
    while waiting:
        price, a, b = entry = heapq.heappop(waiting)
        if b in links[a] and entry == priced(a, b):  # otherwise one of them has merged since
            merges.append((a, b, radius * np.log1p(price)))
            volumes[a] += volumes[b]
            for other in links[b].keys() - {a, b}:
                links[a][other] = links[other][a] = links[a].get(other, 0) + links[other].pop(b)
            del links[a][b]
            links[b] = {}
            for other in links[a].keys() - {a}:
                heapq.heappush(waiting, priced(a, other))
    return merges


def _across_gaps(rows: Array, labels: Array, groups: Array) -> list[Merge]:
    """Merge the `groups` of clusters by their shortest gaps, as Prim's algorithm finds them."""
    parts = members(groups[labels])
    points = np.concatenate([it[spread_sample(len(it), 1 + SAMPLED // len(parts))] for it in parts])
    rows, labels = rows[points], labels[points]
    gaps, nearest = np.full(len(rows), np.inf), np.zeros_like(labels)
    merges = []
    is_left = np.ones(len(rows), bool)
    point = 0
    for _ in parts[1:]:
        joined = np.flatnonzero(groups[labels] == groups[labels[point]])
        is_left[joined] = False
        distances = cdist(rows[joined], rows).min(axis=0)
        nearest = np.where(distances < gaps, labels[point], nearest)
        gaps = np.where(is_left, np.minimum(gaps, distances), np.inf)
        point = int(gaps.argmin())
        merges.append((nearest[point], labels[point], gaps[point]))
    return merges


def merges_of(tree: Tree, labels: Array, workers: Workers) -> list[Merge]:
    """Return the merges of the clusters that touch, and above them those of the rest."""
    labels = tree.labelled_from_nearest(labels, labels < 0, workers)
    # The neighbours of a point must not reach out of a cluster merely because it is small.
    sizes = np.bincount(labels)
    k = int(np.clip(median(sizes) - 1, 2, SMALLEST_CLUSTER - 1))
    graph = NeighborGraph.of(tree, np.ones(len(labels)), k, workers)
    merges = _by_edges(graph, labels) if graph.is_wide else _at_saddles(graph, labels)
    a, b, heights = np.reshape(merges, (-1, 3)).T
    links = sparse.coo_array((np.ones(len(a)), (a.astype(int), b.astype(int))), (len(sizes),) * 2)
    apart = _across_gaps(tree.rows, labels, connected_components(links, directed=False)[1])
    return merges + [(a, b, heights.max(initial=0) + gap) for a, b, gap in apart]
