"""The hierarchy of peaks that merge at their saddles, for points that fill few dimensions.

As in ToMATo (Chazal, Guibas, Oudot and Skraba, 2013), a falling level of density uncovers each
peak and later the saddle that joins it to a higher one. A peak's persistence is the mean height of
its points above that saddle, which is Müller and Sawitzki's excess mass (1991) for each point. The
height of the very top would do as well for a cone, but on a plateau it grows by chance alone.

No one neighbourhood size suits all data, so the hierarchy is built at several. It is cut at the
number of clusters that persists longest over all of them.
"""

from typing import NamedTuple

import numpy as np

from swarmclust.density.decision import follow
from swarmclust.density.graph import EDGES, SAMPLED, SHORT_LIST, SMALLEST_CLUSTER, NeighborGraph
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import flood, sum_heights

_SIZES = (4, 6, 8, 11, 16, 23, 32, 45, 64)  # in steps of the root of 2

# Long lists of neighbours are slow to find. So past this many points, larger neighbourhoods are
# those of short lists among every 4th point, every 16th and so on, while 2,000 points are left.
_MOST_FOR_ALL_SIZES = 12_000
_THINNING = 4

_FEWEST_EDGES = 6  # with fewer for each point, a random surface falls apart
_CHANCE_PER_LOG = 0.24  # times the log of its points: a cloud's second peak seldom persists longer


class PeakHierarchy(NamedTuple):
    """The peaks at one neighbourhood size, and how they merge.

    Attributes:
        basins: Each point's peak.
        across: For each peak, the basin beyond its saddle.
        ranking: The peaks, the most persistent first.
        persistence: Theirs, in that order and in standard errors of the log density.
    """

    graph: NeighborGraph
    k: int
    basins: Array
    across: Array
    ranking: Array
    persistence: Array

    def lifetimes(self, length: int) -> Array:
        """Return for 0, 1, 2, ... clusters the range of thresholds that keep so many peaks.

        Thresholds are mapped to 0..1, most finely near one standard error, which chance gives.
        """
        thresholds = 1 / (1 + self.persistence**2)
        return np.pad(np.diff(thresholds, append=1), (1, length - 1 - len(thresholds)))


def saddles_of(pairs: Array, heights: Array, n_basins: int) -> tuple[Array, Array, Array]:
    """Join basins along `pairs`, the lowest first. Of two groups that meet, the later one ends.

    Return for each basin the group that it ends in, the basin across the saddle, and the saddle's
    height, which is infinite if it never ends.
    """
    parents, across, saddles = np.arange(n_basins), np.zeros(n_basins, int), np.full(n_basins, -1)
    flood(pairs, heights.argsort(), parents.copy(), parents, across, saddles)
    return parents, across, np.append(heights, np.inf)[saddles]


def _hierarchy(graph: NeighborGraph, k: int) -> PeakHierarchy:
    sparsity, n_edges = graph.sparsity(k), min(max(k, _FEWEST_EDGES), EDGES)
    basins, peaks = graph.basins(sparsity.argsort(), n_edges)
    ends = graph.borders(basins, n_edges)
    heights = np.maximum(*sparsity.take(ends.T))
    parents, across, saddles = saddles_of(basins.take(ends), heights, len(peaks))
    sizes, masses, sums = np.zeros((3, len(peaks)))
    sum_heights(basins, sparsity, graph.weights, parents, saddles, sizes, masses, sums)
    persistence = (saddles - sums / masses) / graph.standard_error(k)
    persistence[(sizes < SMALLEST_CLUSTER) & np.isfinite(saddles)] = 0
    ranking = np.argsort(-persistence, kind="stable")
    return PeakHierarchy(graph, k, basins, across, ranking, persistence[ranking].clip(0))


def _thinned(graph: NeighborGraph) -> NeighborGraph:
    """Return every few points in the tree's order, which spreads them evenly."""
    runs = len(graph) // _THINNING
    rows = graph.tree.rows[_THINNING // 2 :: _THINNING][:runs]
    weights = graph.weights[: runs * _THINNING].reshape(runs, -1).mean(axis=1)
    return graph.rebuilt(np.ascontiguousarray(rows), weights, SHORT_LIST)[0]


def list_length(n_points: int) -> int:
    """Return the neighbours that `hierarchies` needs for each point."""
    return _SIZES[-1] if n_points <= _MOST_FOR_ALL_SIZES else SHORT_LIST


def hierarchies(graph: NeighborGraph) -> list[PeakHierarchy]:
    """Return the hierarchy at each neighbourhood size, up to a third of the points."""
    n = len(graph)
    tasks = [(graph, k) for k in _SIZES if k <= min(n / 3, graph.n_neighbors)]
    while n > _MOST_FOR_ALL_SIZES and len(graph) >= _THINNING * SAMPLED:
        graph = _thinned(graph)
        tasks += [(graph, k) for k in _SIZES[1:] if k <= SHORT_LIST]
    return graph.workers.map(lambda task: _hierarchy(*task), tasks, 1e3 * n)


def cut(graph: NeighborGraph, found: list[PeakHierarchy], count: int | None) -> tuple[Array, int]:
    """Return `count` clusters, or the number that persists longest, and the size that shows them.

    There are fewer than `count` if no size has so many peaks, and more if at every size the graph
    has more parts that no edge joins.
    """
    length = max(len(hierarchy.ranking) for hierarchy in found) + 2
    lifetimes = np.array([hierarchy.lifetimes(length) for hierarchy in found])
    totals = lifetimes.sum(axis=0)
    if count:
        possible = np.flatnonzero(totals)
        chosen = int(possible[possible <= count].max(initial=possible[0]))
    else:
        chosen = 2 + int(totals[2:].argmax())
    best = found[lifetimes[:, chosen].argmax()]
    labels = follow(best.across, best.ranking[:chosen])[best.basins]
    if best.graph is not graph:
        labels = best.graph.labels_at(graph.tree.rows, labels)
    if count or (totals[chosen] and not _is_one_cloud(graph, found, labels)):
        return labels, best.k * (len(graph) // len(best.graph))
    return np.zeros_like(labels), found[-1].k * (len(graph) // len(found[-1].graph))


def have_one_peak(graph: NeighborGraph, parts: Array, trials: Array) -> Array:
    """Return which parts lack, at some size, a second peak beyond chance among `trials` points."""

    def second_peaks(k: int) -> Array:
        found, seconds = _hierarchy(graph, k), np.zeros(len(trials))
        owners = np.empty(len(found.ranking), int)
        owners[found.basins] = parts
        owners = owners[found.ranking]
        lesser = np.delete(np.arange(len(owners)), np.unique(owners, return_index=True)[1])
        np.maximum.at(seconds, owners[lesser], found.persistence[lesser])
        return seconds

    sizes = [k for k in _SIZES[2:] if k <= min(SHORT_LIST, graph.n_neighbors)]
    seconds = graph.workers.map(second_peaks, sizes, 1e3 * len(graph))
    return np.min(seconds, axis=0) < _CHANCE_PER_LOG * np.log(trials)


def _is_one_cloud(graph: NeighborGraph, found: list[PeakHierarchy], labels: Array) -> bool:
    """Whether the second peak persists no more than by chance, and many edges cross the borders."""
    if len(graph.borders(labels)) <= EDGES * labels.max():
        return False
    # The two smallest sizes are the noisiest. A part that no edge reaches persists for ever.
    seconds = np.array([hierarchy.persistence[1:2].sum() for hierarchy in found[2:] or found])
    chance = _CHANCE_PER_LOG * np.log(len(graph))
    return bool(np.minimum(seconds, 4 * chance).mean() < chance)
