"""Assigning weighted points to centres under limits on the clusters' sizes.

`kernels/transport/` describes the method.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.sampling import draw_evenly
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.kernels.access import ABORT
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.sums import Sums, empty_sums
from swarmclust.kernels.transport.all_pairs import empty_pending, fit_sizes
from swarmclust.kernels.transport.edges import (
    Edges,
    add_pieces,
    assign_by_price,
    empty_edges,
    empty_pieces,
)
from swarmclust.kernels.transport.lists import lay_out_centers
from swarmclust.kernels.transport.nodes import empty_nodes

_MEAN_MASS = 2**12  # fractional weights are rounded to whole masses of this mean
_WHOLE = 1e-5  # engines hold weights in float32, so whole ones come back this far off
_THINNING = 8  # without prices to start from, they are first found on one point in this many
_FEWEST_POINTS = 64  # a cluster must keep this many, for its size to be known to about an eighth
FLOAT64_COST = 3  # a multiply-add here takes as long as this many in a pass without limits


def whole_masses(weights: Array, total: float) -> Array:
    """Return whole numbers in proportion to `weights`: if they can, numbers that add to `total`."""
    masses = weights * (total / weights.sum())
    if total > _MEAN_MASS * len(masses) or not np.allclose(masses, masses.round(), _WHOLE, 0):
        masses *= _MEAN_MASS * len(masses) / total
    return np.maximum(masses.round(), 1).astype(np.int64)


class MassPoints(NamedTuple):
    """The points ``rows[places]``, with a whole mass each."""

    rows: Array
    places: Array
    masses: Array

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` of them, drawn by mass, as centres."""
        return self.rows[self.places[draw_evenly(self.masses, count, rng)]].astype(np.float64)


class Transport(ABC):
    """Shares fixed points among `k` centres, splitting a few if need be. It has one caller.

    Attributes:
        stride: The multiple of a step to its mean that a centre takes after `improve`.
    """

    stride = 1.5  # any stride below 2 descends, and one that overshoots does so in fewer passes

    def __init__(self, points: MassPoints, limits: SizeLimits, k: int, workers: Workers) -> None:
        self._points, self._limits, self._k, self._workers = points, limits, k, workers
        total = int(points.masses.sum())
        self._unit = limits.total / total
        # Rounding to whole masses must not make the limits impossible.
        low = min(math.ceil(limits.low / self._unit), total // k)
        high = max(math.floor(limits.high / self._unit), -(-total // k))
        self._nodes, self._sums = empty_nodes(k, low, high), empty_sums(k, points.rows.shape[1])

    @abstractmethod
    def solve(self, centers: Array, prices: Array | None = None) -> Array:
        """Find the cheapest assignment and return its prices. Earlier `prices` save time."""

    def improve(self, centers: Array, prices: Array | None, turn: int) -> Array:
        """Do the same for a search, where any assignment within the limits that gains will do.

        `turn` counts the calls since the centres last moved far.
        """
        return self.solve(centers, prices)

    @abstractmethod
    def sums(self) -> Sums:
        """Return the clusters' sums in the last assignment. The next call overwrites them."""

    @abstractmethod
    def _shares(self) -> tuple[Array, Array]:
        """Return the cluster and the mass of each part of a point, in the order of the points."""

    def labels(self, masses: Array) -> Array:
        """Return the cluster at the middle of each of `masses`, laid end to end along the points.

        They are the points' own masses, or those of the equal rows that each point stands for.
        """
        clusters, shares = self._shares()
        return clusters[shares.cumsum().searchsorted(masses.cumsum() - masses // 2)]

    def _begin(self, centers: Array, prices: Array | None) -> None:
        self._centers = lay_out_centers(centers)
        self._nodes.prices[: self._k] = self._rough_prices(centers) if prices is None else prices

    def _rough_prices(self, centers: Array) -> Array:
        (rows, places, masses), k = self._points, self._k
        if len(places) < _THINNING * _FEWEST_POINTS * k:
            return np.zeros(k)
        draws = draw_evenly(masses, len(places) // _THINNING, np.random.default_rng(0))
        drawn, masses = np.unique(draws, return_counts=True)
        sample = MassPoints(rows, places[drawn], masses)
        return type(self)(sample, self._limits, k, self._workers).solve(centers)


class AllPairsTransport(Transport):
    """For few clusters: every pass measures every point against all of them."""

    def __init__(self, points: MassPoints, limits: SizeLimits, k: int, workers: Workers) -> None:
        super().__init__(points, limits, k, workers)
        n = len(points.places)
        is_all = np.array_equal(points.places, np.arange(len(points.rows)))
        self._rows = points.rows if is_all else frozen(points.rows[points.places])
        self._pieces, self._edges = empty_pieces(n, k, n + 4 * k), empty_edges(n, k)
        self._pending = empty_pending(k)

    def _assign_by_price(self) -> None:
        """Each span of points finds its own edges. The cheapest is kept, or in a tie the first."""
        (n, d), k, edges = self._rows.shape, self._k, self._edges
        later: dict[int, Edges] = {}

        def assign(start: int, stop: int) -> None:
            found = later.setdefault(start, empty_edges(0, k)) if start else edges
            prices = self._nodes.prices
            assign_by_price(self._rows, start, stop, self._centers, prices, self._pieces, found)

        self._workers.for_spans(assign, n, FLOAT64_COST * edges.loss.shape[1] * (d + 4))
        for start in sorted(later):
            np.copyto(edges.mover, later[start].mover, where=later[start].loss < edges.loss)
            np.minimum(edges.loss, later[start].loss, out=edges.loss)

    def solve(self, centers: Array, prices: Array | None = None) -> Array:
        self._begin(centers, prices)
        n, stop = len(self._rows), self._workers.stop
        while True:
            self._assign_by_price()
            graph = self._pieces, self._edges, self._nodes, self._pending
            is_solved = fit_sizes(self._rows, self._points.masses, self._centers, *graph, stop)
            if is_solved or stop[ABORT]:
                return self._nodes.prices[: self._k].copy()
            self._pieces = empty_pieces(n, self._k, 2 * (len(self._pieces.mass) - n))

    def sums(self) -> Sums:
        add_pieces(self._rows, self._pieces, self._unit, self._centers.means, self._sums)
        return self._sums

    def _shares(self) -> tuple[Array, Array]:
        pieces = self._pieces
        order = pieces.point[: pieces.used[0]].argsort(kind="stable")
        return pieces.cluster[order], pieces.mass[order]
