"""The hierarchy of peaks that merge by the edges between them, for points in many dimensions.

There a neighbourhood is nearly as wide as a cluster, so the height of a saddle says little, but few
edges still cross from one cluster to another. Basins are merged as in the Louvain method (Blondel,
Guillaume, Lambiotte and Lefebvre, 2008), at a resolution that falls step by step (Reichardt and
Bornholdt, 2006). Each step is a level of the hierarchy, which is cut at the level that persists
best among those whose clusters are well apart.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import adjusted_rand, means_of, renumbered, sorted_runs
from swarmclust.density import curves
from swarmclust.density.graph import SAMPLED, SHORT_LIST, NeighborGraph, spread_sample
from swarmclust.density.noise import is_noise
from swarmclust.density.valleys import join_clouds
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.modularity import contract, find_movers, move_nodes

# Texts cluster better with more neighbours, up to about 30, which bridge the clumps of paraphrases.
_LONG_LIST = 30
_MOST_FOR_LONG_LISTS = 100_000  # points; past them long lists would double the memory of a fit
_NEIGHBORS_PER_ROOT = 0.8  # times the root of the points, so that a small table's classes show
_CLIMBED = 2  # neighbours that a point may climb to; with more, basins straddle clusters
_STEPS_PER_HALVING = 2  # of the resolution; each step is a level
_BASINS_PER_RESOLUTION = 8  # above the resolution that this gives, hardly any basins merge
_LOWEST_RESOLUTION = 0.02  # clusters that are still apart share hardly an edge
_CONTENDING = 0.5  # a level that cuts the graph less than this share as well as the best never wins
_COMPACT = 0.35  # the silhouette that pieces of a curve pass, and those of a round cloud seldom do
_NEAR_BEST = 0.75  # of the highest score; with fewer levels near it, the cut varies by sample
_OVERLAPPING = 0.9  # the coverage below which the edges alone leave the borders to chance
# The cut lies this share of the way from the finest of those levels to the coarsest, as a split
# does less harm than a merge.
_CUT_SHARE = 0.3
_ROUNDS = 4  # of moves at each level; later levels carry on from them
_EDGE_WORK = 100.0  # multiply-adds that a visit to an edge is worth
_MOST_WEIGHT = 1e25  # of a point, so that the sum over all points stays within float32


class ModularityLevel(NamedTuple):
    """One level of the hierarchy.

    Attributes:
        labels: Each point's cluster.
        coverage: The share of the edges that lie within clusters.
        modularity: Newman's: the coverage, less what chance would give clusters of these sizes.
        resolution: What chance was multiplied by when the clusters formed.
    """

    labels: Array
    coverage: float
    modularity: float
    resolution: float


def list_length(n_points: int) -> int:
    """Return the neighbours that `hierarchy` needs for each point."""
    return _LONG_LIST if n_points <= _MOST_FOR_LONG_LISTS else SHORT_LIST


def n_neighbors(graph: NeighborGraph) -> int:
    """Return the neighbours that each point is joined to."""
    n = len(graph)
    return min(list_length(n), graph.n_neighbors, n // 4, int(_NEIGHBORS_PER_ROOT * math.sqrt(n)))


def _weight_of_row(graph: NeighborGraph) -> float:
    """Return 1, or less if the heaviest point would then be above `_MOST_WEIGHT`."""
    return min(1.0, _MOST_WEIGHT / float(graph.weights.max()))


def adjacency(graph: NeighborGraph) -> sparse.csr_array:
    """Return the undirected edges. A point shares out its weight by its neighbours' weights."""
    n, k = len(graph), n_neighbors(graph)
    others = graph.indices[:, : k + 1]
    one_row = _weight_of_row(graph)
    weights = (graph.weights * one_row).clip(1 / _MOST_WEIGHT).astype(np.float32)
    shares = weights[others]
    shares[:, 0] = (weights - one_row).clip(0)  # its own repeats
    shares *= (weights / shares.sum(axis=1))[:, None]
    starts = np.arange(0, shares.size + 1, k + 1, dtype=sparse.get_index_dtype(maxval=shares.size))
    directed = sparse.csr_array((shares.ravel(), others.flatten(), starts), (n, n))
    return directed + directed.T


def contracted(edges: sparse.csr_array, labels: Array, workers: Workers) -> sparse.csr_array:
    """Return the graph whose nodes are the clusters."""
    k = int(labels.max()) + 1
    order, bounds = sorted_runs(labels)
    blocks = {}
    matrix = edges.indptr, edges.indices, edges.data

    def add_up(start: int, stop: int) -> None:
        room = min(edges.nnz + k, (stop - start) * k) + 1
        starts = np.empty(stop - start + 1, edges.indptr.dtype)
        others, strengths = np.empty(room, edges.indices.dtype), np.empty(room, np.float32)
        runs = order, bounds[start : stop + 1], start
        contract(*matrix, labels, *runs, np.zeros(k), starts, others, strengths)
        blocks[start] = strengths[: starts[-1]].copy(), others[: starts[-1]].copy(), np.diff(starts)

    workers.for_spans(add_up, k, _EDGE_WORK * edges.nnz / k)
    strengths, others, counts = map(
        np.concatenate, zip(*map(blocks.get, sorted(blocks)), strict=True)
    )
    starts = np.append(0, counts.cumsum()).astype(edges.indptr.dtype)
    return sparse.csr_array((strengths, others, starts), (k, k))


def _moved(
    edges: sparse.csr_array, degrees: Array, labels: Array, resolution: float, workers: Workers
) -> Array:
    """Return `labels` after nodes have moved to the clusters where they add most modularity.

    In each round, threads find the few nodes that would move, and those then move in order.
    """
    labels, volumes = labels.copy(), np.bincount(labels, degrees)
    is_due, chance = np.ones(len(labels), bool), resolution / degrees.sum()
    state = edges.indptr, edges.indices, edges.data, degrees, chance, labels, volumes

    def screen(start: int, stop: int) -> None:
        find_movers(*state, np.zeros(len(volumes)), is_due, start, stop)

    for _ in range(_ROUNDS):
        workers.for_spans(screen, len(labels), _EDGE_WORK * edges.nnz / len(labels))
        move_nodes(*state, np.zeros(len(volumes)), np.flatnonzero(is_due), is_due)
    return renumbered(labels)


def _merges(
    between: sparse.csr_array, volumes: Array, resolution: float, workers: Workers
) -> Array:
    """Return the group that each cluster merges into."""
    return _moved(between, volumes, np.arange(len(volumes), dtype=np.int32), resolution, workers)


def hierarchy(graph: NeighborGraph, edges: sparse.csr_array) -> list[ModularityLevel]:
    """Return the levels, from the finest to where modularity has fallen off."""
    degrees, workers = edges.sum(axis=1, dtype=np.float64), graph.workers
    labels, peaks = graph.basins(np.lexsort([graph.squares[:, 1], -degrees]), _CLIMBED)
    between, total = contracted(edges, labels, workers), degrees.sum()
    levels: list[ModularityLevel] = []
    resolution = 2.0 ** math.ceil(math.log2(len(peaks) / _BASINS_PER_RESOLUTION))
    highest = 0.0
    while resolution > _LOWEST_RESOLUTION:
        groups = _merges(between, np.bincount(labels, degrees), resolution, workers)
        if groups.max() < labels.max() or not levels:
            labels = _moved(edges, degrees, groups[labels], resolution, workers)
            between = contracted(edges, labels, workers)
            shares = np.bincount(labels, degrees) / total
            coverage = between.trace() / total
            modularity = coverage - shares @ shares
        levels.append(ModularityLevel(labels, coverage, modularity, resolution))
        highest = max(highest, modularity)
        if modularity < _CONTENDING * highest:
            break
        resolution /= 2 ** (1 / _STEPS_PER_HALVING)
    return levels


def _silhouette(picked: Array, labels: Array, means: Array) -> float:
    """Return the simplified silhouette, which measures distances to the clusters' means."""
    squares = np.vecdot(picked, picked)[:, None] - 2 * (picked @ means.T) + np.vecdot(means, means)
    to_own_mean = np.arange(len(picked)), labels
    inner = np.sqrt(squares[to_own_mean].clip(0))
    squares[to_own_mean] = np.inf
    outer = np.sqrt(squares.min(axis=1).clip(0))
    return float(np.mean((outer - inner) / np.maximum(inner, outer).clip(1e-300)))


def _level_at(scores: Array) -> float:
    """Return the fractional level that has `_CUT_SHARE` of the near-best scores before it.

    Each counts by the square of its excess, so that a long run of barely good levels counts little.
    """
    excess = (scores - _NEAR_BEST * scores.max()).clip(0) ** 2
    beyond = excess.cumsum() - _CUT_SHARE * excess.sum()
    level = beyond.searchsorted(0)
    return max(float(level + 0.5 - beyond[level] / excess[level]), 0.0)


def _coarsened(
    edges: sparse.csr_array, labels: Array, resolution: float, workers: Workers
) -> Array:
    """Return the clusters that `labels` merge into at a lower resolution."""
    degrees = edges.sum(axis=1, dtype=np.float64)
    groups = _merges(
        contracted(edges, labels, workers), np.bincount(labels, degrees), resolution, workers
    )
    return _moved(edges, degrees, groups[labels], resolution, workers)


def _moved_from_means(
    edges: sparse.csr_array, rows: Array, labels: Array, resolution: float, workers: Workers
) -> Array:
    """Give each point to the nearest mean, and let the edges move it on from there.

    A clump between two clusters holds its own points in place, so it stays wherever an early merge
    happened to put it. The means depend on all the points, and move the clump as a whole.
    """
    means = means_of(rows, labels)
    middle = means.mean(axis=0)
    means -= middle
    offsets = np.vecdot(means, means / 2 + middle)
    blocks = np.split(rows, range(SAMPLED, len(rows), SAMPLED))
    found = workers.map(
        lambda block: (offsets - block @ means.T).argmin(axis=1), blocks, SAMPLED * means.size
    )
    nearest = np.concatenate(found).astype(np.int32)
    return _moved(edges, edges.sum(axis=1, dtype=np.float64), nearest, resolution, workers)


def cut(graph: NeighborGraph, edges: sparse.csr_array, levels: list[ModularityLevel]) -> Array:
    """Return the best level whose borders lie in valleys, or one cluster if none has any.

    A level's score multiplies its modularity, its coverage, its persistence (the adjusted Rand
    index with the level at twice its resolution) and the root of its silhouette. Each fails alone:
    modularity gives about the same number of clusters for all data of a size, coverage rises to one
    cluster, persistence is highest where nothing has merged yet, and the silhouette keeps every
    tight clump of paraphrases.

    Where many levels score about alike, a few rows more or less would change which is highest. So
    the cut is made in the midst of those near the best. Where many edges cross the borders, one
    level differs much from the next, so the cut may lie between two.
    """
    rows, sample, workers = graph.tree.rows, spread_sample(len(graph)), graph.workers
    middle = rows[sample].mean(axis=0)
    picked = rows[sample] - middle
    cuts = np.array([level.modularity * level.coverage for level in levels])
    high = np.flatnonzero(cuts > _CONTENDING * cuts.max()).tolist()
    contending = [i for i in high if levels[i].labels.any()]
    distinct = {id(levels[i].labels): levels[i].labels for i in contending}

    def silhouette(labels: Array) -> float:
        return _silhouette(picked, labels[sample], means_of(rows, labels) - middle)

    measured = workers.map(silhouette, list(distinct.values()), 20.0 * rows.size)
    silhouettes, scores = np.zeros((2, len(levels)))
    weights = graph.weights * _weight_of_row(graph)
    for i in contending:
        labels, finer = levels[i].labels, levels[max(i - _STEPS_PER_HALVING, 0)].labels
        silhouettes[i] = measured[list(distinct).index(id(labels))]
        persistence = adjusted_rand(finer, labels, weights)
        scores[i] = cuts[i] * persistence * math.sqrt(max(silhouettes[i], 0))
    while scores.max() > 0:
        steps = _level_at(scores)
        best = math.ceil(steps - 0.5)
        found = levels[best].labels
        overlaps = levels[best].coverage < _OVERLAPPING
        if overlaps:
            resolution = levels[0].resolution / 2 ** (steps / _STEPS_PER_HALVING)
            found = _coarsened(edges, levels[int(steps)].labels, resolution, workers)
        if (labels := join_clouds(graph, found)).any():
            if silhouettes[best] > _COMPACT:
                return curves.rejoin(graph, labels, is_noise(graph, labels))
            if overlaps and labels.max() == found.max():
                return _moved_from_means(edges, rows, labels, resolution, workers)
            return labels
        # Small clusters may hold too few points to show a valley that larger ones do.
        scores[[level.labels.max() >= levels[best].labels.max() for level in levels]] = 0
    return np.zeros(len(graph), np.int32)


def coarsest_with(levels: list[ModularityLevel], count: int) -> Array:
    """Return the coarsest level that has `count` clusters or more, or failing that the finest."""
    enough = [level for level in levels if level.labels.max() >= count - 1]
    return (enough[-1] if enough else levels[0]).labels
