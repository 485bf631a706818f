"""The one loop that runs every optimiser: budgets, the best so far, history and stopping."""

import math
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from swarmclust.common import clock
from swarmclust.optimizers.problem import Array, CubeProblem, Problem, Search, Swarm

UNLIMITED = sys.maxsize


@dataclass(frozen=True)
class Budget:
    """When a run ends: as soon as any limit is reached.

    Attributes:
        evaluations: Passes over the data, or calls of the function.
        iterations: The optimiser's own, after its first positions are scored.
        deadline: A `clock.now` reading.
        patience: Iterations in a row that each gain less than `tolerance` of the cost.
        least_gain: If positive, the share of the cost that an evaluation is worth. A gain then pays
            for so many further ones, and the run ends when none has paid for another iteration.
    """

    evaluations: int = UNLIMITED
    iterations: int = UNLIMITED
    deadline: float = math.inf
    patience: int = UNLIMITED
    tolerance: float = 0.0
    least_gain: float = 0.0


class Record(NamedTuple):
    """An improvement of the best so far. `time` is a `clock.now` reading."""

    iteration: int
    evaluations: int
    time: float
    cost: float
    x: Array


class Searcher(Protocol):
    """All that the driver asks of an optimiser."""

    def search(self, run: "Run") -> Search:
        """Yield positions; each yield returns them as a scored `Swarm`."""


class Run:
    """What an optimiser may know of its run.

    Attributes:
        rng: The only source of randomness.
        iteration: The iteration under way; 0 while the first positions are scored.
        evaluations: Those spent so far.
        history: Every improvement, the best last.
    """

    def __init__(self, problem: Problem, budget: Budget, rng: np.random.Generator) -> None:
        self.problem, self.budget, self.rng = problem, budget, rng
        self.iteration = self.evaluations = 0
        self.history: list[Record] = []
        self._began = clock.now()
        self._last_gain = 0  # the last iteration that gained more than the tolerance
        self._counts_yields = True  # until the optimiser asks for `iterations`
        self._is_paid_for = True
        self._paid_until = 0.0  # the evaluation up to which the gains so far pay
        self._watch: Callable[[Run], None] | None = None

    def sample(self, n: int) -> Array:
        """Return `n` starting positions."""
        return cast(CubeProblem, self.problem).sample(n, self.rng)

    @property
    def best(self) -> Array:
        """The best position so far."""
        return self.history[-1].x

    @property
    def best_cost(self) -> float:
        """The lowest cost so far."""
        return self.history[-1].cost if self.history else math.inf

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, from 0 to 1."""
        budget = self.budget
        shares = (
            self.evaluations / budget.evaluations,
            self.iteration / max(budget.iterations, 1),
            (clock.now() - self._began) / max(budget.deadline - self._began, 1e-9),
        )
        return min(max(shares), 1.0)

    def note(self, swarm: Swarm, evaluations: int) -> None:
        """Count `evaluations` and keep the best of `swarm`, where NaN ranks last."""
        self.evaluations += evaluations
        leader = swarm.cost.argmin()  # the first NaN, if there is one
        if math.isnan(swarm.cost[leader]):
            swarm.cost[np.isnan(swarm.cost)] = np.inf
            leader = swarm.cost.argmin()
        cost = float(swarm.cost[leader])
        if self.budget.least_gain and 0 < cost < math.inf:
            self._count_gain(swarm, cost, evaluations)
        if cost < self.best_cost or not self.history:
            if self.best_cost - cost > self.budget.tolerance * abs(cost):
                self._last_gain = self.iteration
            now, x = clock.now(), swarm.x[leader].copy()
            self.history.append(Record(self.iteration, self.evaluations, now, cost, x))

    def _count_gain(self, swarm: Swarm, cost: float, evaluations: int) -> None:
        """Judge whether the gains pay for at least half of another request like this one.

        The first gain is that of the best start over the mean one. Starts that agree may all have
        met the same trap, so it counts as the tolerance at least.
        """
        budget = self.budget
        if self.history:
            gain = self.best_cost / cost - 1
        else:
            gain = max(float(swarm.cost.mean()) / cost - 1, budget.tolerance)
        self._paid_until = max(self._paid_until, self.evaluations + gain / budget.least_gain)
        self._is_paid_for = self.evaluations + evaluations / 2 <= self._paid_until

    @property
    def is_spent(self) -> bool:
        """Whether the evaluations or the time have run out."""
        return self.evaluations >= self.budget.evaluations or clock.now() >= self.budget.deadline

    def score(self, request: Any) -> Swarm:
        """Score and count as much of a request as the budget allows, as a yield does."""
        limit = self.budget.evaluations - self.evaluations
        swarm, used = self.problem.evaluate(request, limit, self.rng)
        self.note(swarm, used)
        if self._watch:
            self._watch(self)
        return swarm

    def iterations(self) -> Iterator[int]:
        """Count iterations from 1 for an optimiser that yields more than once in each.

        Otherwise every yield after the first is an iteration.
        """
        if self._counts_yields:  # the driver has counted one that has not begun
            self._counts_yields = False
            self.iteration = max(self.iteration - 1, 0)
        while not self._is_finished():
            self.iteration += 1
            yield self.iteration

    def _is_finished(self) -> bool:
        return (
            self.iteration >= self.budget.iterations
            or self.iteration - self._last_gain >= self.budget.patience
            or not self._is_paid_for
        )

    def drive(self, optimizer: Searcher, watch: Callable[["Run"], None] | None = None) -> None:
        """Run `optimizer` until it returns or the budget ends, calling `watch` as it goes."""
        self._watch = watch
        search = optimizer.search(self)
        request = next(search, None) if isinstance(search, Generator) else None
        if request is None:
            raise ValueError(
                f"{type(optimizer).__name__}.search yielded no positions. Make it a generator "
                "that begins with `swarm = yield run.sample(n)`."
            )
        while True:
            swarm = self.score(request)
            if self.is_spent or (self._counts_yields and self._is_finished()):
                return
            if self._counts_yields:
                self.iteration += 1
            try:
                request = search.send(swarm)
            except StopIteration:
                if self._counts_yields:
                    self.iteration -= 1
                return
