"""The graph that joins each point to its nearest neighbours, and the density that it shows."""

import functools
import math
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import members, renumbered
from swarmclust.density.points import collect, inverted
from swarmclust.density.search import nearest, neighbors
from swarmclust.density.tree import Neighbors, Tree
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import climb, link_mutual, list_borders, pick_denser

EDGES = 10  # neighbours that join a point to others: enough to connect a surface, few to leap a gap
SMALLEST_CLUSTER = 10  # distinct points; fewer that lie very close together are copies of one row
STRAY_SHARE = 0.1  # of a cluster; the chance gaps in its tails seldom cut off more
CLEAR_GAP = 3.0  # times the spacing of the points beside it, which chance seldom reaches
MAD_TO_DEVIATION = 1.4826  # of a Gaussian
RIDGE = 0.02  # of the mean variance, added to a covariance so that no axis is quite flat

SHORT_LIST = 16  # neighbours of each point, where more would take too much time or memory
SAMPLED = 2_000  # points, enough for a share or a median to within a few percent
MOST_FLAT_COLUMNS = 3  # in more, neighbourhoods are too wide to show a saddle or a void
_MOST_ABOVE_NEIGHBORS = 3.0  # a histogram's bar is seldom this many times two of its neighbours
_TRUSTED_CORRELATION = 0.25  # with the neighbours' counts; a table's own repeats reach it
_TOUCHING = 0.005  # clusters touch if this share of the smaller one's edges joins them
_WIDE_NEIGHBORHOOD = 32  # neighbours, which reach well past the blur of most curves
_CURVE = 1.6  # dimensions; a curve that winds fills more than one
_SOLID = 2.5  # dimensions, halfway from a surface to a volume
_TINY = 1e-300  # the least squared distance, so that each has a logarithm


class NeighborGraph:
    """Points, each with its nearest others.

    Attributes:
        counts: The rows, or the sample weight, at each point.
        weights: What each point adds to the density; see `_weights`.
        indices: Each point itself and then its neighbours, nearest first; (n_points, k + 1).
        squares: The squared distances to them, in the tree's unit.
        dimension: The number of dimensions that the points fill.
        workers: The threads of the fit.
    """

    def __init__(self, tree: Tree, counts: Array, near: Neighbors, workers: Workers) -> None:
        self.tree, self.counts, self.near, self.workers = tree, counts, near, workers
        self.indices, self.squares = self.near
        np.maximum(self.squares, _TINY, out=self.squares)
        self._sample = self.squares[spread_sample(len(counts), 10 * SAMPLED)]
        self.dimension = min(float(dimension(self._sample[:, : EDGES + 1])), tree.rows.shape[1])
        self.weights = _weights(counts, self.indices)
        self.is_weighted = bool(np.ptp(self.weights))

    @classmethod
    def of(cls, tree: Tree, counts: Array, k: int, workers: Workers) -> Self:
        """Return the graph of each point's `k` nearest others."""
        return cls(tree, counts, neighbors(tree, min(k + 1, len(counts)), workers), workers)

    def part(self, points: Array) -> tuple["NeighborGraph", Array]:
        """Return the graph that some points would have alone, and each one's place in it."""
        alone = collect(self.tree.rows[points], self.workers, self.counts[points])
        tree = alone.tree
        sources = points[alone.first]
        listed = slice(len(points))  # a point has no more neighbours than the part has points
        places = np.full(len(self), -1, np.int32)
        places[points] = alone.places
        indices = places[self.indices[sources, listed]]
        squares = self.squares[sources, listed] * (self.tree.unit / tree.unit)
        cut_off = np.flatnonzero(indices.min(axis=1) < 0)
        indices[cut_off], squares[cut_off] = nearest(
            tree, tree.rows[cut_off], indices.shape[1], self.workers
        )
        near = Neighbors(indices, squares)
        return NeighborGraph(tree, alone.weights, near, self.workers), alone.places

    def rebuilt(self, rows: Array, counts: Array, k: int) -> tuple["NeighborGraph", Array]:
        """Return the graph of other `rows`, and each one's place in it."""
        tree, order = Tree.build(rows, self.workers)
        return NeighborGraph.of(tree, counts[order], k, self.workers), inverted(order)

    def labels_at(self, rows: Array, labels: Array) -> Array:
        """Return the label of the point that is nearest to each of some `rows`."""
        return labels[nearest(self.tree, rows, 1, self.workers).indices[:, 0]]

    def filled(self, labels: Array, is_lacking: Array) -> Array:
        """Return `labels`, where each point that `is_lacking` one takes the nearest other's."""
        return renumbered(self.tree.labelled_from_nearest(labels, is_lacking, self.workers))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n_neighbors(self) -> int:
        """The neighbours listed for each point."""
        return int(self.indices.shape[1]) - 1

    @property
    def is_solid(self) -> bool:
        """Whether the points fill more dimensions than curves and surfaces do."""
        return self.dimension > _SOLID

    @property
    def is_wide(self) -> bool:
        """Whether the points are solid in so many columns that only edges show their clusters."""
        return self.is_solid and self.tree.rows.shape[1] > MOST_FLAT_COLUMNS

    @functools.cached_property
    def steps(self) -> Array:
        """The usual gap between adjacent values of each column: 1 for whole numbers."""
        rows = self.tree.rows[spread_sample(len(self))]
        steps = np.empty(rows.shape[1])

        def measure(start: int, stop: int) -> None:
            gaps = np.sort(np.diff(np.sort(np.ascontiguousarray(rows.T[start:stop]))))
            middle = gaps.shape[1] - 1 - np.count_nonzero(gaps, axis=1) // 2
            steps[start:stop] = gaps[np.arange(len(gaps)), middle]

        self.workers.for_spans(measure, len(steps), 300.0 * len(rows))
        return steps

    def sparsity(self, k: int) -> Array:
        """Return minus the log density over `k` neighbours, up to a constant."""
        return self.sparsity_at(self.near, min(k, self.n_neighbors))

    def sparsity_at(self, near: Neighbors, k: int) -> Array:
        """Return the same for any places, from the mean square distance to `k` of those `near`."""
        mean_squares = np.einsum("ij->i", near.squares[:, 1 : k + 1]) / k
        sparsity = self.dimension * (np.log(mean_squares) / 2)
        if self.is_weighted:
            sparsity -= np.log(self.weights[near.indices[:, : k + 1]].mean(axis=1))
        return sparsity

    def standard_error(self, k: int) -> float:
        """Return the error of `sparsity`: 1 / sqrt(k) among random points, less among even ones."""
        growth = np.log(self._sample[:, k] / self._sample[:, k // 2]) * (self.dimension / 2)
        deviation = MAD_TO_DEVIATION * median(np.abs(growth - median(growth)))
        return min(max(deviation, 0.5 / math.sqrt(k)), 1.5 / math.sqrt(k))

    def squared_spacing(self, points: Array) -> float:
        """Return the median squared distance from some points to their nearest, in data units."""
        return median(self.squares[points, 1]) * self.tree.unit

    def is_curve(self, points: Array) -> bool:
        """Whether some points lie along a curve, at a scale at which its blur is slight."""
        k = min(_WIDE_NEIGHBORHOOD, self.n_neighbors)
        growth = median(self.squares[points, k] / self.squares[points, max(k // 4, 1)])
        return growth > 4 ** (2 / _CURVE)

    def basins(self, order: Array, k: int) -> tuple[Array, Array]:
        """Link each point to the nearest of its `k` neighbours that comes earlier in `order`.

        Return the basin that each point's links lead to, and each basin's peak, earliest first.
        """
        basins, peaks = np.empty(len(self), np.int32), np.empty(len(self), np.intp)
        parents = np.empty(len(self), np.int32)
        pick_denser(self.indices, min(k, self.n_neighbors), inverted(order), parents)
        return basins, peaks[: climb(parents, order, basins, peaks)]

    def mutual_groups(self, k: int, labels: Array | None = None) -> Array:
        """Link points that are among each other's `k` nearest, and have the same of any `labels`.

        Return the first point of each point's group.
        """
        groups = np.arange(len(self))
        labels = np.zeros(len(self), np.int32) if labels is None else labels
        link_mutual(self.indices, self.squares, min(k, self.n_neighbors), labels, groups)
        return groups

    def borders(self, labels: Array, k: int = EDGES) -> Array:
        """Return the edges to `k` neighbours that join different labels, as pairs of points."""
        k = min(k, self.n_neighbors)
        ends = np.empty((len(labels) * k + 1, 2), np.int32)
        return ends[: list_borders(self.indices, k, labels.astype(np.int32, copy=False), ends)]

    def crossings(self, labels: Array) -> sparse.csr_array:
        """Return the number of edges from each cluster to each other one."""
        a, b = labels[self.borders(labels).T]
        return sparse.csr_array((np.ones(len(a)), (a, b)), (labels.max() + 1,) * 2)

    def contacts(self, labels: Array) -> Array:
        """Return the closest two points of each two clusters that are neighbours, closest first."""
        ends = self.borders(labels, self.n_neighbors)
        # A point's edges come nearest first, so of a run to one cluster only the first matters.
        is_new = np.ones(len(ends), bool)
        is_new[1:] = (np.diff(ends[:, 0]) != 0) | (np.diff(labels[ends[:, 1]]) != 0)
        ends = ends[is_new].astype(np.intp)
        ranks = (self.indices[ends[:, 0]] == ends[:, 1:]).argmax(axis=1)
        ends = ends[self.squares[ends[:, 0], ranks].argsort(kind="stable")]
        low, high = np.sort(labels[ends.T].astype(np.int64), axis=0)
        return ends[np.sort(np.unique(low * len(labels) + high, return_index=True)[1])]

    def touching_groups(self, labels: Array) -> list[Array]:
        """Return each set of two or more clusters that a chain of touching ones connects."""
        edges = self.crossings(labels).tocoo()
        smaller_sizes = np.bincount(labels)[np.stack(edges.coords)].min(axis=0)
        edges.data[edges.data < _TOUCHING * EDGES * smaller_sizes] = 0
        edges.eliminate_zeros()
        groups = members(connected_components(edges, directed=False)[1])
        return [group for group in groups if len(group) > 1]


def linked_groups(first: Array, second: Array, n: int) -> Array:
    """Return the connected group of each of `n` nodes, given the two ends of each link."""
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), (n, n))
    return connected_components(links, directed=False)[1]


def spread_sample(n: int, most: int = SAMPLED) -> slice:
    """Return at most `most` of `n` points. In a tree's order they are spread evenly."""
    return slice(None, None, -(-n // most))


def median(values: Array) -> float:
    """Return the median of a vector. On a few hundred values NumPy's takes ten times as long."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _weights(counts: Array, indices: Array) -> Array:
    """Return the counts as far as they show a density, in units of a rare point's.

    A count is capped near those of its neighbours, so that one repeated row is no peak. Counts that
    are unrelated to the neighbours' are noise, so they are drawn towards 1 as their correlation
    with those falls.
    """
    if not np.ptp(counts):
        return np.ones(len(counts))
    logs = np.log(counts / counts.max())
    beside = np.sort(logs[indices[:, 1 : EDGES // 2]])
    covariance = np.cov(logs, beside.mean(axis=1)) + _TINY**0.5 * np.eye(2)
    deviations = np.sqrt(covariance.diagonal())
    correlation = covariance[0, 1] / deviations.prod() - 2 / math.sqrt(len(counts))  # less chance's
    trust = np.clip(correlation / _TRUSTED_CORRELATION, 0, 1)
    capped = np.minimum(logs, beside[:, -2:][:, 0] + math.log(_MOST_ABOVE_NEIGHBORS))
    return np.exp(trust * (capped - np.quantile(capped, 0.1)))


def dimension(squares: Array) -> Array:
    """Return Levina and Bickel's estimate (2004), from how quickly neighbourhoods widen.

    The last two axes are the points of one estimate, and their neighbours.
    """
    growth = np.log(squares[..., -1:] / squares[..., 1:-1])
    count = growth.shape[-2] * growth.shape[-1]
    return np.maximum(2 * count / growth.sum(axis=(-2, -1)).clip(1e-9), 1.0)
