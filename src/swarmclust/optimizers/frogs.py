"""Shuffled frog leaping (Eusuff and Lansey 2003), as Tang, Zhang and Zhao use it.

Equation numbers are theirs. What follows a failed leap is our reading, from the original. Frogs
rank by cost, which orders them as the paper's fitness (16) does.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search, Swarm


@dataclass(eq=False, repr=False)
class FrogLeaping(Optimizer):
    """Each group's worst frog leaps to the group's best, or to the best of all, or is replaced.

    Parameters:
        population_size: Frogs.
        n_memeplexes: Groups, whose worst frogs are scored as one batch.
        local_steps: Leaps in each group between shuffles. An iteration is one shuffle.
        max_leap: D_max, for each coordinate of the unit cube.
    """

    name = "sfla"

    population_size: int = 30
    n_memeplexes: int = 5
    local_steps: int = 5
    max_leap: float = 0.5

    def _leap(
        self, run: Run, x: Array, cost: list[float], worst: list[int], targets: Array
    ) -> Generator[Array, Swarm, list[int]]:
        """Move the `worst` frogs that gain by a leap towards `targets`, and return the rest."""
        start = x.take(worst, axis=0)
        step = run.rng.random((len(worst), 1)) * (targets - start)  # (14)
        tried = yield start + np.minimum(np.maximum(step, -self.max_leap), self.max_leap)  # (15)
        failed = []
        for i, (frog, new) in enumerate(zip(worst, tried.cost.tolist(), strict=True)):
            if new < cost[frog]:
                x[frog], cost[frog] = tried.x[i], new
            else:
                failed.append(frog)
        return failed

    def search(self, run: Run) -> Search:
        frogs = yield run.sample(self.population_size)
        x, cost = frogs.x, frogs.cost.tolist()  # for groups this small, lists beat arrays
        count = min(self.n_memeplexes, len(x))
        for _ in run.iterations():
            leader = run.best
            ranked = sorted(range(len(x)), key=cost.__getitem__)
            memeplexes = [ranked[first::count] for first in range(count)]
            for _ in range(self.local_steps):
                for memeplex in memeplexes:
                    memeplex.sort(key=cost.__getitem__)
                worst = [memeplex[-1] for memeplex in memeplexes]
                bests = x.take([memeplex[0] for memeplex in memeplexes], axis=0)
                worst = yield from self._leap(run, x, cost, worst, bests)
                if worst:
                    worst = yield from self._leap(run, x, cost, worst, leader)
                if worst:
                    fresh = yield run.sample(len(worst))
                    for i, new in enumerate(fresh.cost.tolist()):
                        x[worst[i]], cost[worst[i]] = fresh.x[i], new
