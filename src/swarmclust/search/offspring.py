"""Clustering as the memetic optimiser sees it: it names parents, and gets local optima back."""

import numpy as np

from swarmclust.engines.base import Descent, Engine, Solution
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Matings, Swarm
from swarmclust.search.ledger import Ledger
from swarmclust.search.plan import Deadlines
from swarmclust.search.recombination import is_worth_recombining, recombine
from swarmclust.search.settings import Settings
from swarmclust.search.sizing import size_search

_FEWEST_PASSES = 40  # a small budget goes to fewer offspring rather than to unfinished ones
_FEW_CLUSTERS = 12  # up to here, if restarts pay, one finds more than a second cross
_FEWEST_CLUSTERS = 20  # pooling leaves points for this many, as few clusters can still be unalike
# An offspring's passes decide whether threads pay. It makes about this many, and this many more
# for each move that may fail.
_USUAL_PASSES = 4
_PASSES_A_FAILURE = 3
_FINE = 1 / 30  # the last descent's tolerance, over the search's


class Offspring:
    """Makes each offspring on a thread of its own, on pooled points.

    A position is k centres in the engine's coordinates, end to end. No parents give a restart, one
    gives a descent with moves from it, and two give a cross: both sets of centres, merged to k.

    Attributes:
        size: The effort, sized for these points.
    """

    def __init__(
        self, engine: Engine, k: int, settings: Settings, ledger: Ledger, deadlines: Deadlines
    ) -> None:
        self._unpooled, self._k, self._ledger, self._deadlines = engine, k, ledger, deadlines
        fewest = settings.effort.pools_per_cluster * max(k, _FEWEST_CLUSTERS)
        self._engine = engine.pooled(settings.effort.pool_radius, fewest)
        self.size = size = size_search(self._engine, k, settings, len(engine))
        # A move is a local search of its own.
        self._most_passes = settings.max_steps * (1 + size.failures) + size.swapping
        start, warm = settings.given_centers, settings.warm_start
        if warm and warm.centers is not None:
            start = warm.centers
        self._start = None if start is None else engine.from_data(start)
        recombines = size.recombines and settings.objective.is_additive
        recombines = recombines and is_worth_recombining(len(self._engine), k)
        self._archive: list[Solution] | None = [] if recombines else None

    def to_data(self, x: Array) -> Array:
        """Return the (n, k, d) centres of positions, in the data's units."""
        return self._engine.to_data(x.reshape(len(x), self._k, -1))

    def _make(self, number: int, parents: tuple[Array, ...], descent: Descent) -> Solution:
        """Return the offspring `number` of a brood. Every second one takes the other start."""
        engine, k = self._engine, self._k
        varied = number % 2 == 1
        if number and engine.workers.stop[HURRY]:  # with no time, only the first is worth starting
            return Solution(engine.first.centers, np.inf)
        restarts_pay = engine.objective.prefers_restarts and k <= _FEW_CLUSTERS
        if not parents or (varied and restarts_pay):
            return engine.restart(k, descent, varied=varied)
        return engine.merge(np.concatenate(parents).reshape(len(parents) * k, -1), k, descent)

    def evaluate(self, request: Matings, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Make the offspring, sharing `limit` passes equally among them."""
        parents = list(request.parents[: max(1, limit // _FEWEST_PASSES)])
        if self._start is not None:
            parents[0], self._start = (self._start.ravel(),), None
        n, size, engine = len(parents), self.size, self._engine
        seeds = rng.integers(2**63, size=n).tolist()
        passes = min(limit // n, self._most_passes)
        offspring = engine.workers.map(
            lambda i: self._make(i, parents[i], size.descent(passes, seeds[i])),
            range(n),
            engine.pass_work(self._k) * (_USUAL_PASSES + _PASSES_A_FAILURE * size.failures),
            self._deadlines.optimizer,
        )
        if self._archive is not None:
            self._archive += offspring
        return self._as_swarm(offspring)

    def _as_swarm(self, solutions: list[Solution]) -> tuple[Swarm, int]:
        """Return positions and the passes made. One that had no time falls back on seeds."""
        positions, costs, passes = [], [], 0
        for solution in solutions:
            kept = solution if solution.cost < np.inf else self._engine.first
            positions.append(kept.centers.ravel())
            costs.append(kept.cost)
            passes += solution.passes
        return Swarm(np.array(positions), np.array(costs)), passes

    def _descend(self, run: Run, start: Array, descent: Descent) -> Array:
        """Descend from `start` after the optimiser has ended. Return the position reached."""
        centers = start.reshape(self._k, -1)
        solution = self._engine.descend_until(centers, descent, self._deadlines.summary)
        self._ledger.spend(solution.passes)
        if solution.cost == np.inf:
            return start
        run.note(*self._as_swarm([solution]))
        return solution.centers.ravel()

    def finish(self, run: Run) -> Array:
        """Recombine the archive, descend from the best on the unpooled points, and return it."""
        ledger, deadline = self._ledger, self._deadlines.summary
        if self._archive and run.iteration and (passes := ledger.descent_passes(deadline)):
            ranked = [s.centers for s in sorted(self._archive, key=lambda solution: solution.cost)]
            self._descend(run, recombine(self._engine, ranked), self.size.descent(passes))
        least_gain = self.size.least_gain * len(self._unpooled) / len(self._engine)
        self._engine = self._unpooled  # which frees the pooled points' workspaces
        best = run.best
        if passes := ledger.descent_passes(deadline):
            descent = Descent(passes, self.size.tolerance * _FINE, least_gain=least_gain)
            best = self._descend(run, best, descent)
        self._engine.close()
        return best
