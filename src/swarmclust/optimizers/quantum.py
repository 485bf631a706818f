"""Quantum-behaved PSO (Sun, Feng and Xu 2004), and Yang and Shi's form with gates (2014).

Equation numbers are Yang and Shi's. They print no parameter values and no decoding, so those and
the way that the gates join the swarm are our reading.
"""

from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search


@dataclass(eq=False, repr=False)
class QuantumSwarm(Optimizer):
    """Particles have no velocity: each is drawn afresh round a point between two bests.

    Parameters:
        population_size: Particles.
        first_contraction: beta at the start.
        last_contraction: beta when the budget is spent.
    """

    name = "qpso"

    population_size: int = 30
    first_contraction: float = 1.0
    last_contraction: float = 0.5

    def _move(self, run: Run, x: Array, bests: Array, leader: int) -> Array:
        first, last = self.first_contraction, self.last_contraction
        contraction = first - (first - last) * run.progress
        r1, r2, u, coin = 1 - run.rng.random((4, *x.shape))
        middle = bests.mean(axis=0)  # (3)
        attractor = (r1 * bests + r2 * bests[leader]) / (r1 + r2)  # (4)
        return attractor + np.copysign(contraction * (middle - x) * np.log(u), coin - 0.5)  # (5)

    def search(self, run: Run) -> Search:
        memory = yield run.sample(self.population_size)
        x = memory.x.copy()
        while True:
            moved = yield self._move(run, x, memory.x, int(memory.cost.argmin()))
            x = moved.x
            memory.keep_better(moved)


@dataclass(eq=False, repr=False)
class GatedQuantumSwarm(QuantumSwarm):
    """Each coordinate is a qubit at the squared sine of its angle, and the swarm moves the angles.

    Parameters:
        swap_probability: epsilon, for each qubit. The others are those of `QuantumSwarm`.
    """

    name = "qpso-gates"

    swap_probability: float = 0.01

    def _move(self, run: Run, x: Array, bests: Array, leader: int) -> Array:
        angles, best_angles = np.arcsin(np.sqrt((x, bests)))  # (6)
        rotated = super()._move(run, angles, best_angles, leader)  # (7)
        x = np.square(np.sin(rotated))  # which also folds the angle into its quadrant
        return np.where(run.rng.random(x.shape) < self.swap_probability, 1 - x, x)  # (8)
