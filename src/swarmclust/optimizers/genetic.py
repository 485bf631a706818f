"""A real-coded genetic algorithm (Holland 1975), and honey-bee mating (Abbass 2001)."""

from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import brightness, indices
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search, Swarm


def _blend(rng: np.random.Generator, first: Array, second: Array, reach: float) -> Array:
    """BLX: draw each coordinate from the parents' interval, widened by `reach` at both ends."""
    return first + (rng.random(second.shape) * (1 + 2 * reach) - reach) * (second - first)


def _mutate(rng: np.random.Generator, x: Array, scale: float) -> Array:
    """Add Gaussian noise, in place, to one coordinate a row on average."""
    hit = rng.random(x.shape) < 1 / x.shape[1]
    x[hit] += scale * rng.standard_normal(np.count_nonzero(hit))
    return x


@dataclass(eq=False, repr=False)
class Genetic(Optimizer):
    """Tournaments of two, blend crossover, Gaussian mutation and one elite.

    Parameters:
        population_size: Individuals.
        crossover_probability: Otherwise a child starts as its first parent.
        blend: alpha of BLX-alpha.
        mutation_scale: sigma, in the unit cube.
    """

    name = "ga"

    population_size: int = 50
    crossover_probability: float = 0.85
    blend: float = 0.5
    mutation_scale: float = 0.1

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        swarm = yield run.sample(n)
        x, cost = swarm.x, swarm.cost
        while True:
            one, other = indices(rng, n, (2, 2, n - 1))  # a tournament for each parent of a child
            first, second = x[np.where(cost[one] <= cost[other], one, other)]
            crossed = rng.random((n - 1, 1)) < self.crossover_probability
            children = np.where(crossed, _blend(rng, first, second, self.blend), first)
            scored = yield _mutate(rng, children, self.mutation_scale)
            elite = cost.argmin()
            x[0], cost[0] = x[elite], cost[elite]
            x[1:], cost[1:] = scored.x, scored.cost


@dataclass(eq=False, repr=False)
class HoneyBeeMating(Optimizer):
    """The best solution is the queen. Her broods by the drones she accepts are the next drones.

    Our readings: each flight starts at speed 1 and meets every drone once, in random order; a
    queen who accepts none takes the best.

    Parameters:
        population_size: Broods a flight.
        max_mates: The most drones that she accepts.
        slowing: Multiplies her speed after each drone.
        blend: As in `Genetic`.
        mutation_scale: As in `Genetic`.
    """

    name = "hbmo"

    population_size: int = 50
    max_mates: int = 10
    slowing: float = 0.98
    blend: float = 0.5
    mutation_scale: float = 0.1

    def _mates(self, run: Run, broods: Swarm) -> Array:
        drones = run.rng.permutation(len(broods.cost))
        if broods.cost.min() <= run.best_cost:  # that brood is the queen now
            drones = drones[drones != broods.cost.argmin()]
        shares = brightness(np.append(broods.cost[drones], run.best_cost))[:-1]
        speed = self.slowing ** np.arange(len(drones))
        # With probability exp(-gap / speed), where the relative gap is 1 / share - 1.
        accepted = 1 - shares <= shares * speed * run.rng.standard_exponential(len(drones))
        mates = drones[accepted][: self.max_mates]
        return mates if len(mates) else drones[[shares.argmax()]]

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        broods = yield run.sample(n)
        while True:
            mates = self._mates(run, broods)
            fathers = broods.x[mates[indices(rng, len(mates), n)]]
            children = _blend(rng, run.best, fathers, self.blend)
            broods = yield _mutate(rng, children, self.mutation_scale)
