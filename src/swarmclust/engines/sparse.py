"""The engine for sparse rows, whose passes cost what the stored values do."""

import math
from functools import cached_property

import numpy as np
from sklearn.utils.extmath import row_norms

from swarmclust.backends import sparse_passes
from swarmclust.backends.sparse_passes import for_clusters, sparse_pass_work
from swarmclust.backends.workers import Workers
from swarmclust.engines.base import Descent, Engine, Solution, WeightedPoints
from swarmclust.engines.sparse_clusters import SparseClusters, draw_distinct
from swarmclust.engines.stepwise import search_locally
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.sparse.exact import add_rows
from swarmclust.kernels.sparse.hartigan import SparsePoints
from swarmclust.kernels.sparse.rows import Rows, SparseRows
from swarmclust.kernels.sums import Sums
from swarmclust.objectives import Objective

# A restart has this many times k clusters. Rows that share few columns seldom leave a poor cluster,
# so merging from many gains more than moves do.
_START_CLUSTERS = 2.5
_RESTART_SWEEPS = 7  # over which a restart's spare clusters are merged away
_CROSS_SWEEPS = 2  # given longer, two parents' clusters would settle as one parent's
_GROWTH_DIVISOR = 7  # a move adds at most k over this many clusters
_SMALLEST_GROWTH = 3  # or this many, if that is more
# Centres with more values than this are most of a fit's memory. The search then keeps its many
# copies in float32, which the passes over all rows make exact.
_MANY_VALUES = 2**22
_LIGHTEST = 1e-100  # share of the heaviest weight: kernels square weights and divide by them


class SparseEngine(Engine):
    """Searches sparse points for SSE, in the plane or on the sphere.

    Its coordinates leave out the columns that no point uses. In the plane they are also scaled by a
    power of two, and columns that every point uses are centred, which keeps products from
    overflowing or cancelling and stores no more values.
    """

    rows: SparseRows

    def __init__(
        self, points: WeightedPoints, objective: Objective, k: int, workers: Workers, seed: int
    ) -> None:
        self.objective, self.workers = objective, workers
        self._k, self._seed = k, seed  # for `first`
        rows = SparseRows(points.rows[points.distinct])  # a copy, so its values may be changed
        weights = points.weights[points.distinct]
        self._n_features, self._columns = rows.shape[1], np.flatnonzero(rows.column_counts)
        self.rows = rows = rows.narrowed(rows.column_places)
        values = rows.data
        self._origin, self._scale = np.zeros(rows.shape[1]), 1.0
        if not objective.is_spherical:
            if (is_full := rows.column_counts == len(rows)).any():
                self._origin[is_full] = np.median(rows[:, is_full].toarray(), axis=0)
                values -= self._origin[rows.indices]
            self._scale = math.ldexp(1.0, -math.frexp(max(values.max(), -values.min()))[1])
            values *= self._scale
        self._cost_unit = float(weights.max()) / self._scale**2
        weights = frozen(np.maximum(weights / weights.max(), _LIGHTEST))
        squares = row_norms(rows, squared=True)
        self._points = SparsePoints(rows.csr(), weights, squares, objective.is_spherical)

    @cached_property
    def first(self) -> Solution:  # type: ignore[override]
        return self.seed(self._k, self._seed)

    @property
    def weights(self) -> Array:
        return self._points.weights

    def pass_work(self, k: int) -> float:
        return sparse_pass_work(len(self), self.rows.nnz / len(self), k)

    def to_data(self, centers: Array) -> Array:
        whole = np.zeros((*centers.shape[:-1], self._n_features))
        given, lines = centers.reshape(-1, centers.shape[-1]), whole.reshape(-1, self._n_features)
        columns = self._columns if len(self._columns) < self._n_features else slice(None)

        def convert(some: slice) -> None:
            lines[some, columns] = given[some].astype(np.float64) / self._scale + self._origin

        for_clusters(convert, *lines.shape, self.workers)
        return whole

    def from_data(self, centers: Array) -> Array:
        return (centers[..., self._columns] - self._origin) * self._scale

    def data_cost(self, cost: float) -> float:
        return cost * self._cost_unit

    def _nearest(self, centers: Rows) -> tuple[Array, Array]:
        """Return each point's nearest centre and cost."""
        rows, workers = self.rows, self.workers
        prepared = sparse_passes.prepare_centers(centers, rows, workers, self.objective.admit)
        return sparse_passes.nearest(rows, prepared, workers)

    def assign(self, centers: Array) -> tuple[Sums, Array]:
        labels, costs = self._nearest(centers)
        rows, weights = self.rows, self.weights
        sums = sparse_passes.cluster_sums(rows, weights, labels, costs, centers, self.workers)
        return sums, labels

    def _spread(self, k: int, seed: int) -> tuple[Array, Array, Array]:
        """Return up to `k` points drawn as by k-means++, and each point's nearest and cost."""
        rng, n = np.random.default_rng(seed), len(self)
        drawn, labels, costs = np.empty(0, np.int64), np.zeros(n, np.int32), np.full(n, np.inf)
        fresh = draw_distinct(self.weights, 1, rng)
        while len(fresh):
            nearest, squares = self._nearest(self.rows[fresh])
            labels = np.where(squares < costs, nearest + len(drawn), labels)
            drawn, costs = np.append(drawn, fresh), np.minimum(squares, costs)
            count = 0 if self.workers.stop[HURRY] else min(k - len(drawn), 2 * len(drawn))
            fresh = draw_distinct(self.weights * costs, count, rng)
        return drawn, labels, costs

    def seed(self, k: int, seed: int) -> Solution:
        drawn, _, costs = self._spread(k, seed)
        centers = self.rows[np.resize(drawn, k)].toarray()
        return Solution(centers, self.data_cost(float(self.weights @ costs)), 1)

    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        return self._search(self._nearest(centers)[0], k, descent, _CROSS_SWEEPS)

    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        """Every start is alike: random partitions, as a second kind, end no lower."""
        labels = self._spread(math.ceil(_START_CLUSTERS * k), descent.seed)[1]
        return self._search(labels, k, descent, _RESTART_SWEEPS)

    def _search(self, labels: Array, k: int, descent: Descent, merging: int) -> Solution:
        """Run the local search from `labels`, which took a pass to make."""
        d, stop = self.rows.shape[1], self.workers.stop
        growth = max(k // _GROWTH_DIVISOR, _SMALLEST_GROWTH)
        slots = max(labels.max() + 1, k + growth)
        clusters = SparseClusters(self._points, d, slots, descent.seed, self.workers)
        clusters.relabel(labels)
        descent = descent._replace(passes=descent.passes - 1)
        sweeps = search_locally(clusters, k, descent, stop, merging=merging, growth=growth)
        labels, cost, count = clusters.labels, self.data_cost(clusters.cost), len(clusters)
        del clusters  # its sums are as large as the means
        return Solution(self._means(labels, count, k), cost, sweeps + 1, labels)

    def _means(self, labels: Array, count: int, k: int) -> Array:
        """Return the means of `count` clusters, with the first repeated until there are `k`."""
        d, sizes = self.rows.shape[1], np.bincount(labels, self.weights)
        shares = frozen(self.weights / sizes[labels])
        means = np.empty((k, d), np.float32 if k * d > _MANY_VALUES else np.float64)

        def add(some: slice) -> None:
            sums = np.zeros((some.stop - some.start, d))
            add_rows(self._points.rows, shares, labels, some.start, sums)
            means[some] = sums

        for_clusters(add, k, d, self.workers)
        means[count:] = means[0]
        return means
