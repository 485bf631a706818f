"""A user's own objective, ``function(X, labels, centers)``, as a problem for the optimisers."""

import math
import time
from typing import Any

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.memory import MemoryBackend
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers.base import Swarm, as_cost, as_positions, into_cube
from swarmclust.search.polish import Exact, measure
from swarmclust.search.scoring import Scorer
from swarmclust.search.settings import Criterion

_MOST_PASSES = 100


class Judge:
    """Calls the function on all rows, for clusters in their final order with none empty."""

    def __init__(self, function: Criterion, backend: Backend) -> None:
        if not isinstance(backend, MemoryBackend):
            raise ValueError(
                "A callable objective is given all of X at once, so X must be in memory. "
                "Pass X.compute(), or a sample."
            )
        self.function, self.backend = function, backend
        self.X, weights = backend.gather()
        if (weights != 1).any():
            raise ValueError(
                "A callable objective is not given sample_weight. Leave it out, and apply the "
                "weights inside the function."
            )

    def cost(self, centers: Array) -> float:
        """Return the function's value, or infinity for NaN. It may change what it is given."""
        value = as_cost(self.function(self.X, self.backend.labels(centers).copy(), centers.copy()))
        return math.inf if math.isnan(value) else value

    def measure(self, objective: Objective, centers: Array, k: int) -> Exact:
        """Return what a fit that ended on `centers` would, at the function's cost."""
        exact = measure(self.backend, objective, centers, k)
        return exact._replace(cost=self.cost(exact.centers))


class Contest:
    """Scores positions by a judge. Local search is k-means, kept where the judge prefers it.

    Attributes:
        winner: The best so far, so that ending the fit needs no further call.
    """

    def __init__(self, judge: Judge, scorer: Scorer) -> None:
        self.judge, self.scorer, self.cube = judge, scorer, scorer.cube
        self.winner: Exact | None = None

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` starting positions."""
        return self.cube.sample(n, rng)

    def _score(self, x: Array) -> tuple[Swarm, int]:
        costs, used = np.full(len(x), np.inf), 0
        for centers in self.cube.centers(x):
            if self.winner and time.perf_counter() >= self.scorer.deadline:
                break
            exact = self.judge.measure(self.scorer.objective, centers, self.cube.k)
            costs[used], used = exact.cost, used + 1
            if self.winner is None or exact.cost < self.winner.cost:
                self.winner = exact
        return Swarm(x, costs), used

    def evaluate(self, request: Any, allowance: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Clip and score positions. Each call of the function is an evaluation, as is each pass."""
        x = into_cube(as_positions(request, self.cube.k * self.cube.d)[:allowance])
        (swarm, used), scorer = self._score(x), self.scorer
        passes = min(allowance // len(x) - 2, _MOST_PASSES)
        if scorer.tolerance is None or passes < 2:
            return swarm, used
        refined, descents = scorer.descend(x, scorer.objective, passes, scorer.tolerance)
        refined, calls = self._score(refined.x)
        swarm.keep_better(refined)
        return swarm, used + descents + calls
