"""The engine for clusters of limited size: every pass is an assignment under the limits.

Limits fix how many centres a region needs, so merging the cheapest pairs, as other engines do,
would undo what a parent has found. Here a cross pairs off the parents' centres and keeps one of
each pair. Among few clusters, a move then takes a few centres elsewhere (after Gribel and Vidal
2019). Among many, that would mend one place for the price of a whole descent, so all centres are
*annealed* instead; see `kernels/transport/annealing.py`.
"""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from swarmclust.engines.base import Descent, Engine, Solution, WeightedPoints
from swarmclust.engines.best import Best
from swarmclust.engines.limits.apportioning import apportion
from swarmclust.engines.limits.clusters import LimitedClusters
from swarmclust.engines.limits.lists import ListTransport
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.engines.limits.solvers import make_transport, transport_work
from swarmclust.engines.limits.transport import MassPoints, whole_masses
from swarmclust.engines.stepwise import search_locally
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.sums import SIZE, Sums

FEWEST_ANNEALED = 24  # clusters: from here on, annealing finds more than moves do in the same time
_MOVED = 3  # the most centres in one move
_FEWER_POOLS = 2  # passes are dear, and pools can be split, so half as many serve as well
_MOST_PAIRED = 512  # centres at once in a cross, as pairing them takes time as their cube


class Priced(NamedTuple):
    """The result of a search among `n_points`, with the prices that give it its sizes."""

    cost: float
    centers: Array
    prices: Array
    n_points: int


def _crossed(first: Array, second: Array, rng: np.random.Generator) -> Array:
    """Pair off two sets of centres, and keep either of each pair.

    Many centres are paired in slabs that lie side by side along a random direction.
    """
    direction = first[rng.integers(len(first))] - second[rng.integers(len(second))]
    first, second = (c[np.vecdot(c, direction).argsort(kind="stable")] for c in (first, second))
    for slab in np.array_split(np.arange(len(first)), -(-len(first) // _MOST_PAIRED)):
        rivals = slab[linear_sum_assignment(cdist(first[slab], second[slab]))[1]]
        is_swapped = rng.random(len(slab)) < 0.5
        first[slab[is_swapped]] = second[rivals[is_swapped]]
    return first


class LimitedEngine(Engine):
    """Searches the points of a `free` engine, which knows no limits, in the data's own units.

    A point may be split between clusters here, since it may stand for many rows.
    """

    def __init__(self, free: Engine, source: WeightedPoints, limits: SizeLimits) -> None:
        self.objective, self.workers = free.objective, free.workers
        self.prefers_moves = free.rounds_points  # on floats, annealed offspring find more
        self._source, self._limits = source, limits
        self._best: Best[Priced] = Best()
        self._take_points(free)

    def _take_points(self, free: Engine) -> None:
        rows, places = self._source.rows, self._source.distinct
        if not free.rounds_points:  # it may have pooled or sorted them
            rows, places = free.to_data(np.asarray(free.rows, np.float64)), np.arange(len(free))
        elif not isinstance(rows, np.ndarray):
            rows, places = rows[places], np.arange(len(free))
        masses = whole_masses(free.weights, self._limits.total)
        self._free, self.first = free, self._unscored(free, free.first)
        self._points = MassPoints(frozen(rows), places.astype(np.int64), masses)

    @staticmethod
    def _unscored(free: Engine, solution: Solution) -> Solution:
        return solution._replace(centers=free.to_data(solution.centers), cost=math.inf)

    def __len__(self) -> int:
        return len(self._points.places)

    @property
    def rows(self) -> Array:  # type: ignore[override]
        return np.asarray(self._points.rows[self._points.places])

    @property
    def weights(self) -> Array:
        return np.asarray(self._points.masses * (self._limits.total / self._points.masses.sum()))

    @property
    def best(self) -> Priced | None:
        """The best result so far, on these points or on their pools."""
        return self._best.found

    def pooled(self, radius: float, fewest: int) -> Self:
        free = self._free.pooled(radius, fewest // _FEWER_POOLS)
        if free is self._free:
            return self
        engine = copy.copy(self)
        engine._take_points(free)
        return engine

    def close(self) -> None:
        self._free.close()

    def pass_work(self, k: int) -> float:
        return transport_work(len(self), self._points.rows.shape[1], k)

    def data_cost(self, cost: float) -> float:
        return cost + self._free.data_cost(0.0)  # the cost within pooled points

    def seed(self, k: int, seed: int) -> Solution:
        return self._unscored(self._free, self._free.seed(k, seed))

    def assign(self, centers: Array) -> tuple[Sums, Array]:
        transport = make_transport(self._points, self._limits, len(centers), self.workers)
        transport.solve(centers)
        return transport.sums(), transport.labels(self._points.masses)

    def descend_until(self, centers: Array, descent: Descent, deadline: float) -> Solution:
        """Go on from the prices of the best result, unless it was found on these very points."""
        prices, best = None, self.best
        if best is not None and np.array_equal(best.centers, centers):
            if best.n_points == len(self):
                return Solution(centers, best.cost)
            prices = best.prices
        search = partial(self._search, descent=descent, prices=prices)
        return self.workers.map(search, [centers], self.pass_work(len(centers)), deadline)[0]

    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        """Cross the first `k` centres with any others.

        If the limits do not bind the first `k`, the free engine's cross is the better start.
        """
        if len(centers) == k:
            return self._search(centers, descent._replace(annealing=0))
        if not self._limits.violation(super().assign(centers[:k])[0].totals[:, SIZE]).any():
            both = self._free.from_data(centers)
            return self._search_after(partial(self._free.merge, both, k), descent)
        rng = np.random.default_rng([descent.seed, k])
        return self._search(_crossed(centers[:k], centers[k:], rng), descent)

    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        """Start from an optimum without limits or, as suits tight ones, on rows drawn by weight."""
        if not varied:
            return self._search_after(partial(self._free.restart, k), descent)
        return self._search(self._points.draw(k, np.random.default_rng([descent.seed, k])), descent)

    def _search_after(self, search: Callable[[Descent], Solution], descent: Descent) -> Solution:
        """Start from the result of a search without limits, which may use half of the passes."""
        start = self._unscored(self._free, search(descent._replace(passes=descent.passes // 2)))
        centers, descent = start.centers, descent._replace(passes=descent.passes - start.passes)
        labels = super().assign(centers)[1] if start.labels is None else start.labels
        if self._limits.violation(np.bincount(labels, self.weights, len(centers))).any():
            rng = np.random.default_rng([descent.seed, len(centers)])
            evenly = descent.annealing > 0  # it mends clusters soon, but moves centres slowly
            centers = apportion(centers, labels, self._points, self._limits, rng, evenly=evenly)
        else:
            descent = descent._replace(annealing=0)
        found = self._search(centers, descent)
        return found._replace(passes=start.passes + found.passes)

    def _search(self, centers: Array, descent: Descent, prices: Array | None = None) -> Solution:
        k, stop, problem = len(centers), self.workers.stop, (self._points, self._limits)
        transport = make_transport(*problem, k, self.workers)
        if passes := min(descent.annealing, descent.passes // 2):
            lists = transport
            if not isinstance(lists, ListTransport):
                lists = ListTransport(*problem, k, self.workers)
            centers, prices = lists.anneal(self.objective.admit(centers), passes, descent.seed)
        clusters = LimitedClusters(self._points, transport, self.objective, centers, prices)
        moves = descent.moves if k < FEWEST_ANNEALED else 0
        descent = descent._replace(passes=descent.passes - passes, moves=moves)
        passes += search_locally(clusters, k, descent, stop, merging=0, growth=_MOVED)
        cost = self.data_cost(clusters.cost)
        if clusters.prices is not None:
            found = Priced(cost, clusters.centers, clusters.prices, len(self))
            self._best.offer(found, cost, np.append(found.prices, found.centers))
        return Solution(clusters.centers, cost, passes)
