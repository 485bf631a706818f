"""Differential evolution (Storn and Price 1997), in the form rand/1/bin."""

from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import indices, others
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


@dataclass(eq=False, repr=False)
class DifferentialEvolution(Optimizer):
    """Each member is crossed with a second one plus the difference of two more.

    Parameters:
        population_size: Members.
        weight: F, which scales the difference.
        crossover_probability: CR, for each coordinate. One always crosses.
    """

    name = "de"
    fewest = 4

    population_size: int = 50
    weight: float = 0.5
    crossover_probability: float = 0.9

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        swarm = yield run.sample(n)
        members = np.arange(n)
        while True:
            base, plus, minus = swarm.x[others(rng, members, n, 3)]
            crossed = rng.random(base.shape) < self.crossover_probability
            crossed[members, indices(rng, base.shape[1], n)] = True
            mutants = base + self.weight * (plus - minus)
            swarm.keep_better((yield np.where(crossed, mutants, swarm.x)))
