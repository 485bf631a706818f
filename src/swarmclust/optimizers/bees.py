"""The artificial bee colony (Karaboga 2005).

Our readings: the bees of a phase fly at once, and onlookers choose in proportion to 1 / cost.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import brightness, indices, others, roulette
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search, Swarm


def _forage(
    rng: np.random.Generator, sources: Swarm, failures: Array, visited: Array
) -> Generator[Array, Swarm, None]:
    """Move one coordinate of each `visited` source, and keep each source's best gain."""
    n, width = sources.x.shape
    x = sources.x[visited]
    bees = np.arange(len(visited))
    (partner,) = others(rng, visited, n, 1)
    j = indices(rng, width, len(visited))  # the coordinate that each bee moves
    x[bees, j] += (2 * rng.random(len(visited)) - 1) * (x[bees, j] - sources.x[partner, j])
    tried = yield x
    failures += np.bincount(visited, minlength=n)
    for bee in np.flatnonzero(tried.cost < sources.cost[visited]).tolist():
        source = visited[bee]
        if tried.cost[bee] < sources.cost[source]:
            sources.x[source], sources.cost[source] = tried.x[bee], tried.cost[bee]
            failures[source] = 0


@dataclass(eq=False, repr=False)
class BeeColony(Optimizer):
    """Employed bees try every source and onlookers the good ones; a scout replaces a spent one.

    Parameters:
        population_size: Food sources. Each brings an employed bee and an onlooker.
        patience: A source is abandoned after this many times sources x dimensions failures.
    """

    name = "abc"

    population_size: int = 50
    patience: float = 1.0

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        sources = yield run.sample(n)
        failures = np.zeros(n, np.intp)
        for _ in run.iterations():
            yield from _forage(rng, sources, failures, np.arange(n))
            yield from _forage(rng, sources, failures, roulette(rng, brightness(sources.cost), n))
            spent = failures.argmax()
            if failures[spent] >= self.patience * sources.x.size:
                found = yield run.sample(1)
                sources.x[spent], sources.cost[spent] = found.x[0], found.cost[0]
                failures[spent] = 0
