"""A custom objective, ``function(X, labels, centers)``, and the problem that it makes."""

import math
from typing import Any

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.common import clock
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.metrics import IndexCost, index_named
from swarmclust.objectives import Objective
from swarmclust.optimizers.problem import Swarm, as_cost
from swarmclust.search.local_search import Assignment, assign_rows
from swarmclust.search.settings import CostFunction, Settings
from swarmclust.search.vectors import Vectors


def cost_function_of(objective: Any) -> CostFunction | None:
    """Return the function that an estimator's `objective` is or names, for use on one X."""
    if name := index_named(objective):
        return IndexCost(name)
    return objective if callable(objective) else None


class CustomObjective:
    """Calls the function on all rows, for clusters in their final order with none empty.

    Attributes:
        best: The best so far, so that ending the fit needs no further call.
    """

    def __init__(self, function: CostFunction, backend: Backend) -> None:
        if not backend.is_in_memory:
            raise ValueError(
                "An index or a callable objective is given all of X at once, so X must be in "
                "memory. Pass X.compute(), or a sample."
            )
        self._function, self._backend = function, backend
        X, weights = backend.gather()
        backend.limits()
        self._shown = weights > 0 if backend.n_zero_rows else slice(None)  # those with a direction
        self._X = frozen(X[self._shown])
        self.best: Assignment | None = None
        if np.count_nonzero(weights != 1) > backend.n_zero_rows:
            raise ValueError(
                "An index or a callable objective is not given sample_weight. Leave it out, or "
                "apply the weights inside a function of your own."
            )

    def cost(self, centers: Array) -> float:
        """Return the function's value, or infinity for NaN. It may change what it is given."""
        labels = self._backend.labels(centers)[self._shown].copy()
        value = as_cost(self._function(self._X, labels, centers.copy()))
        return math.inf if math.isnan(value) else value

    def assign_rows(self, objective: Objective, centers: Array, k: int) -> Assignment:
        """Return what a fit that ended on `centers` would, at the function's cost."""
        assignment = assign_rows(self._backend, objective, centers, k)
        assignment = assignment._replace(cost=self.cost(assignment.centers))
        if self.best is None or assignment.cost < self.best.cost:
            self.best = assignment
        return assignment


class CustomVectors(Vectors):
    """Scores positions by a custom objective. Local search is k-means, kept where it is better."""

    def __init__(
        self,
        engine: TiledEngine,
        k: int,
        settings: Settings,
        deadline: float,
        custom: CustomObjective,
    ) -> None:
        super().__init__(engine, k, settings, deadline)
        self._custom = custom

    def score(self, x: Array) -> tuple[Swarm, int]:
        costs, count = np.full(len(x), np.inf), 0
        for centers in self.to_data(x):
            if self._custom.best and clock.now() >= self.deadline:
                break
            costs[count] = self._custom.assign_rows(self.engine.objective, centers, self.k).cost
            count += 1
        return Swarm(x, costs), count

    def evaluate(self, request: Any, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        x = self._positions(request, limit)
        swarm, count = self.score(x)
        passes = limit // len(x) - 1
        if self._refines and passes > 1:
            descended, more = self.descend(x, passes, rng)
            swarm.keep_better(descended)
            count += more
        return swarm, count
