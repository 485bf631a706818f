"""Glowworm swarm optimisation (Krishnanand and Ghose 2009).

It was made to find many optima at once, with a step of fixed length, so it settles on none of them
closely. Our reading: a worm's brightness is the swarm's lowest cost over its own.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import brightness
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


@dataclass(eq=False, repr=False)
class Glowworm(Optimizer):
    """Each worm steps towards a brighter neighbour, and sees at most the cube's diagonal.

    Parameters:
        population_size: Worms.
        decay: rho, the share of luciferin lost each iteration.
        gain: gamma, the share of brightness that becomes luciferin.
        range_gain: beta, how quickly a worm's range adapts.
        n_neighbors: n_t, the number that the range aims for.
        step: s, in the unit cube.
        luciferin: l_0.
    """

    name = "gso"

    population_size: int = 50
    decay: float = 0.4
    gain: float = 0.6
    range_gain: float = 0.08
    n_neighbors: int = 5
    step: float = 0.03
    luciferin: float = 5.0

    def search(self, run: Run) -> Search:
        n = self.population_size
        worms = yield run.sample(n)
        sensor = math.sqrt(worms.x.shape[1])
        luciferin = np.full(n, float(self.luciferin))
        reach = np.full(n, sensor)
        while True:
            x = worms.x
            luciferin = (1 - self.decay) * luciferin + self.gain * brightness(worms.cost)
            lead = luciferin - luciferin[:, None]  # of the column's worm over the row's
            norms = np.einsum("ij,ij->i", x, x)
            is_in_reach = norms - 2 * x @ x.T < (reach**2 - norms)[:, None]
            seen = (lead > 0) & is_in_reach
            count = seen.sum(axis=1)
            # Each worm draws one of those that it sees, in proportion to their leads.
            marks = (lead * seen).cumsum(axis=1)
            chosen = (marks > run.rng.random((n, 1)) * marks[:, -1:]).argmax(axis=1)
            gap = x[chosen] - x
            length = np.sqrt(np.einsum("ij,ij->i", gap, gap))
            stride = self.step / np.where((count > 0) & (length > 0), length, np.inf)
            reach = np.clip(reach + self.range_gain * (self.n_neighbors - count), 0, sensor)
            worms = yield x + stride[:, None] * gap
