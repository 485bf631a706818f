"""The flower pollination algorithm (Yang 2012)."""

import math
from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import distinct
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search


def _levy(rng: np.random.Generator, exponent: float, shape: tuple[int, ...]) -> Array:
    """Draw heavy-tailed steps by Mantegna's method."""
    above = math.gamma(1 + exponent) * math.sin(math.pi * exponent / 2)
    below = math.gamma((1 + exponent) / 2) * exponent * 2 ** ((exponent - 1) / 2)
    u, v = rng.standard_normal((2, *shape))
    return u * (above / below / np.abs(v)) ** (1 / exponent)


@dataclass(eq=False, repr=False)
class FlowerPollination(Optimizer):
    """Pollen takes a Levy flight along the way to the best flower, or drifts between two others.

    Parameters:
        population_size: Flowers.
        switch_probability: p, the chance of the flight.
        exponent: lambda of the Levy distribution, between 0 and 2.
        flight_scale: gamma, which multiplies the Levy step. The default is mealpy's.
    """

    name = "fpa"

    population_size: int = 50
    switch_probability: float = 0.8
    exponent: float = 1.5
    flight_scale: float = 0.1

    def search(self, run: Run) -> Search:
        if not 0 < self.exponent < 2:
            raise ValueError(f"The Levy exponent must be between 0 and 2; got {self.exponent!r}.")
        n, rng = self.population_size, run.rng
        flowers = yield run.sample(n)
        while True:
            x = flowers.x
            switch, share = rng.random((2, n, 1))
            j, k = distinct(rng, n, 2, n)
            flight = self.flight_scale * _levy(rng, self.exponent, x.shape) * (run.best - x)
            step = np.where(switch < self.switch_probability, flight, share * (x[j] - x[k]))
            flowers.keep_better((yield x + step))
