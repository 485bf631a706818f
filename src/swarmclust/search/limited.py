"""A fit under limits on the clusters' sizes: the one pipeline, on another engine and back end."""

import heapq
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.backends.base import Backend, Fill, Result
from swarmclust.backends.repeats import distinct_rows
from swarmclust.engines.base import Engine
from swarmclust.engines.limits.engine import LimitedEngine
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.engines.limits.solvers import make_transport, transport_work
from swarmclust.engines.limits.transport import MassPoints, whole_masses
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.exact import assign, prepare_centers
from swarmclust.kernels.sums import Sums
from swarmclust.objectives import Objective
from swarmclust.search.fit import CenterFit, FitResult
from swarmclust.search.numbering import match
from swarmclust.search.packing import MOST_PACKED_CLUSTERS, heaviest_first, pack
from swarmclust.search.settings import Settings
from swarmclust.search.strategies import MemeticStrategy
from swarmclust.search.summary import Summary

_SAME = 1e-9  # costs this close may swap their order by rounding
# An exact pass under limits over one without, in time, with the first one's search for prices.
_SLOWER = 24


class _Pass(NamedTuple):
    centers: Array
    labels: Array  # of the rows that count, by the solver's numbers
    numbers: Array  # the solver's number for each centre
    sums: Sums
    cost: float


class LimitedBackend(Backend):
    """The rows of a back end in memory, whose `sums` obey the limits with each row whole.

    Each pass may bring the centres in another order. The solver keeps the numbers of the first,
    since it goes on from the prices and the assignment that it has.
    """

    most_steps = 40  # the search has converged under the same limits, so later steps gain little

    def __init__(self, backend: Backend, k: int, limits: SizeLimits) -> None:
        self._free, self._limits, self.workers = backend, backend.limits(), backend.workers
        self.n_rows, self.n_features, self.dtype = backend.n_rows, backend.n_features, backend.dtype
        self.n_zero_rows = backend.n_zero_rows
        self._sizes = limits
        self._rows, weights = self.gather()
        # Equal rows are one point, whose parts are then dealt out to them.
        places, counted = np.empty(len(weights), np.uint32), np.flatnonzero(weights)
        distinct_rows(self._rows, weights.copy(), self.workers, places=places)
        self._order = counted[places[counted].argsort(kind="stable")]
        self._weights = frozen(weights[self._order])
        self._is_weighted = bool((self._weights != 1).any())
        if self._is_weighted and k > MOST_PACKED_CLUSTERS:
            raise ValueError(
                f"With limits on the sizes of weighted clusters there can be "
                f"{MOST_PACKED_CLUSTERS:,} at most; got {k:,}. Ask for fewer, or repeat each row "
                "in place of weighting it."
            )
        self._masses = whole_masses(self._weights, limits.total)
        firsts = np.flatnonzero(np.diff(places[self._order].astype(np.int64), prepend=-1))
        masses = np.add.reduceat(self._masses, firsts)
        points = MassPoints(frozen(self._rows), self._order[firsts], masses)
        self._transport = make_transport(points, limits, k, self.workers)
        self._centers: Array | None = None
        self._prices: Array | None = None
        self._passes: list[_Pass] = []  # the last, and any that may be the fit's result

    def map(self, function: Callable[..., Result], *args: Any, k: int = 0) -> list[Result]:
        return self._free.map(function, *args, k=k)

    def gather(self) -> tuple[Any, Array]:
        return self._free.gather()

    def take(self, positions: Array) -> tuple[Any, Array]:
        return self._free.take(positions)

    def labels(self, centers: Array) -> Any:
        return self._free.labels(centers)

    def per_center(self, fill: Fill, centers: Array, dtype: DTypeLike) -> Any:
        return self._free.per_center(fill, centers, dtype)

    def time_row(self, objective: Objective, k: int) -> float:
        """The paths of a pass under limits are found on one thread."""
        return _SLOWER * self.workers.n_threads * super().time_row(objective, k)

    def pass_work(self, n_rows: float, k: int) -> float:
        return transport_work(self.n_rows, self.n_features, k) * n_rows / self.n_rows

    def suggest(self, centers: Array, prices: Array) -> None:
        """Start the first pass from the `prices` that a search found for `centers`."""
        if self._centers is None:
            self._centers, self._prices = centers, prices

    def sums(self, objective: Objective, centers: Array) -> Sums:
        """Make one exact pass."""
        numbers, transport = np.arange(len(centers)), self._transport
        if self._centers is not None:
            numbers = match(centers, self._centers, self.workers)
        self._centers = ordered = centers[numbers.argsort()]
        (self._prices,) = self.workers.map(
            lambda prices: transport.solve(ordered, prices),
            [self._prices],
            self.pass_work(self.n_rows, len(centers)),
        )
        labels = transport.labels(self._masses)
        if self._is_weighted:
            labels, sums = self._packed(objective, labels, ordered, self._prices)
        else:
            sums = transport.sums()
        sums = Sums(*(part[numbers] for part in sums))
        done = _Pass(centers.copy(), labels, numbers, sums, objective.cost(sums))
        self._passes = [*(p for p in self._passes if p.cost <= done.cost * (1 + _SAME)), done]
        return sums

    def _packed(
        self, objective: Objective, labels: Array, centers: Array, prices: Array
    ) -> tuple[Array, Sums]:
        """Return labels near `labels` that keep weighted rows whole, and their sums.

        Packing is not optimal, so the last pass's labels stay if they are better.
        """
        rows, weights, limits = frozen(self._rows[self._order]), self._weights, self._sizes
        found = pack(rows, weights, labels, centers, prices, limits)
        if found is None and not self._passes:
            spread = heaviest_first(weights, len(centers))
            found = pack(rows, weights, spread, centers, prices, limits)
            if found is None:
                raise limits.not_met(len(centers), weights.max())
        choices = [done.labels for done in self._passes[-1:]]
        if found is not None:
            choices.append(found.astype(np.int32))
        prepared = prepare_centers(centers)
        scored = [(c, assign(objective.code, rows, weights, prepared, c)[0]) for c in choices]
        return min(scored, key=lambda choice: objective.cost(choice[1]))

    def labels_of(self, sums: Sums) -> Array:
        """Return the labels of the pass that gave `sums`. A row of no weight is at its nearest."""
        done = next(done for done in self._passes if done.sums is sums)
        labels = np.empty(self.n_rows, np.int32)
        if len(self._order) < self.n_rows:
            labels[:] = self.labels(done.centers)
        labels[self._order] = done.numbers.argsort()[done.labels]
        return labels


class LimitedStrategy(MemeticStrategy):
    """The memetic search under the limits, which hands its prices on to the steps on all rows."""

    def make_engine(self) -> Engine:
        assert self.plan.settings.size_limits is not None
        free, limits = super().make_engine(), self.plan.settings.size_limits
        self._engine = LimitedEngine(free, self.summary, limits)
        return self._engine

    def search(self) -> Array:
        centers, backend = super().search(), self.plan.backend
        assert isinstance(backend, LimitedBackend)
        if (best := self._engine.best) is not None:
            backend.suggest(best.centers, best.prices)
        del self._engine
        return centers


class LimitedFit(CenterFit):
    """Finds `k` centres, and labels that obey the limits. Equal rows may be in several clusters."""

    def __init__(self, backend: Backend, k: int, settings: Settings, limits: SizeLimits) -> None:
        limits.check(k)
        self._backend = LimitedBackend(backend, k, limits)
        if settings.strategy is MemeticStrategy:
            settings = replace(settings, strategy=LimitedStrategy)
        super().__init__(self._backend, k, settings)

    def run(self) -> FitResult:
        result = super().run()
        return result._replace(labels=self._backend.labels_of(result.best.sums))

    def summarise(self) -> Summary:
        """Hide that it is a sample, since centres for the far rows that it missed ignore limits."""
        return replace(super().summarise(), is_sample=False)

    def centers_on_points(self, summary: Summary) -> Array:
        """Give the heaviest points several centres each."""
        weights, counts = summary.weights[summary.distinct], np.ones(len(summary), np.int64)
        loads = sorted((-weight, i) for i, weight in enumerate(weights.tolist()))
        for _ in range(self.plan.k - len(summary)):
            heaviest = loads[0][1]
            counts[heaviest] += 1
            heapq.heapreplace(loads, (-weights[heaviest] / counts[heaviest], heaviest))
        return summary.points.repeat(counts, axis=0)
