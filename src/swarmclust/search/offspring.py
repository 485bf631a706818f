"""Clustering as the memetic optimiser sees it: it names parents, and gets local optima back."""

import numpy as np

from swarmclust.engines.base import Descent, Engine, Solution
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers import Memetic
from swarmclust.optimizers.driver import Run, Searcher
from swarmclust.optimizers.problem import Matings, Swarm
from swarmclust.search.budget import FitBudget
from swarmclust.search.recombination import is_worth_recombining, recombine
from swarmclust.search.settings import Settings

_FEWEST_PASSES = 40  # a small budget goes to fewer offspring rather than to unfinished ones
_FEW_CLUSTERS = 12  # up to here, if restarts pay, one finds more than a second cross
_FINE = 1 / 30  # the last descent's tolerance, over the search's


class Offspring:
    """Makes each offspring on a thread of its own, on pooled points.

    A position is k centres in the engine's coordinates, end to end. No parents give a restart, one
    gives a descent with moves from it, and two give a cross: both sets of centres, merged to k.

    Attributes:
        effort: The settings' effort, sized for these points.
        optimizer: The user's memetic optimiser, or one of the effort's sizes.
    """

    def __init__(self, engine: Engine, k: int, settings: Settings, budget: FitBudget) -> None:
        objective, effort = settings.objective, settings.effort
        self._unpooled, self._k, self._budget = engine, k, budget
        self._engine = engine.pooled(effort.pool_radius, effort.fewest_pools(k))
        n = len(self._engine)
        effort = effort.sized(objective, k, n, self._engine.pass_work(k))
        if engine.prefers_moves:
            is_capped = bool(settings.max_time or settings.max_evaluations)
            effort = effort.as_one_search(engine.first.centers.size, is_capped=is_capped)
        budget.time_exact_pass(engine)
        self.effort = effort = effort.open_ended() if settings.has_budget else effort
        sized = Memetic(
            effort.population, effort.brood, quorum=effort.quorum, agreement=effort.agreement
        )
        self.optimizer: Searcher = sized
        if isinstance(settings.optimizer, Memetic):
            self.optimizer = settings.optimizer
        self._most_passes = settings.max_steps * int(
            1 + effort.failures
        )  # a move is a local search
        given = settings.given_centers
        self._warm_start = None if given is None else engine.from_data(given)
        recombines = effort.recombines and objective.is_additive and is_worth_recombining(n, k)
        self._archive: list[Solution] | None = [] if recombines else None

    def to_data(self, x: Array) -> Array:
        """Return the (n, k, d) centres of positions, in the data's units."""
        return self._engine.to_data(x.reshape(len(x), self._k, -1))

    def _make(self, number: int, parents: tuple[Array, ...], descent: Descent) -> Solution:
        engine, k, varied = self._engine, self._k, number % 2 == 1
        restarts_pay = engine.objective.prefers_restarts and k <= _FEW_CLUSTERS
        if not parents or (varied and restarts_pay):
            return engine.restart(k, descent, varied=varied)
        return engine.merge(np.concatenate(parents).reshape(len(parents) * k, -1), k, descent)

    def evaluate(self, request: Matings, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Make the offspring, sharing `limit` passes equally among them."""
        parents = list(request.parents[: max(1, limit // _FEWEST_PASSES)])
        if self._warm_start is not None:
            parents[0], self._warm_start = (self._warm_start.ravel(),), None
        n, effort, engine = len(parents), self.effort, self._engine
        seeds = rng.integers(2**63, size=n).tolist()
        passes = min(limit // n, self._most_passes)
        descents = [effort.descent(passes, seed) for seed in seeds]
        offspring = engine.workers.map(
            lambda i: self._make(i, parents[i], descents[i]),
            range(n),
            engine.pass_work(self._k) * (4 + 3 * effort.failures),
            self._budget.search_deadline,
        )
        if self._archive is not None:
            self._archive += offspring
        return self._as_swarm(offspring)

    def _as_swarm(self, solutions: list[Solution]) -> tuple[Swarm, int]:
        """Return positions and the passes made. One that had no time falls back on seeds."""
        whole = [s if s.cost < np.inf else self._engine.first for s in solutions]
        swarm = Swarm(
            np.array([s.centers.ravel() for s in whole]), np.array([s.cost for s in whole])
        )
        return swarm, sum(solution.passes for solution in solutions)

    def _descend(self, run: Run, start: Array, descent: Descent) -> Array:
        """Descend from `start` after the optimiser has ended. Return the position reached."""
        engine, budget = self._engine, self._budget
        solution = engine.descend_until(
            start.reshape(self._k, -1), descent, budget.summary_deadline
        )
        budget.spent += solution.passes
        if solution.cost == np.inf:
            return start
        run.note(*self._as_swarm([solution]))
        return solution.centers.ravel()

    def finish(self, run: Run) -> Array:
        """Recombine the archive, descend from the best on the unpooled points, and return it."""
        effort, budget, engine = self.effort, self._budget, self._engine
        if self._archive and run.iteration and budget.for_descent():
            ranked = [s.centers for s in sorted(self._archive, key=lambda solution: solution.cost)]
            descent = effort.descent(budget.for_descent())
            self._descend(run, recombine(engine, ranked), descent)
        self._engine, best = self._unpooled, run.best  # which frees the pooled points' workspaces
        if passes := budget.for_descent():
            best = self._descend(run, best, Descent(passes, effort.tolerance * _FINE))
        self._engine.close()
        return best
