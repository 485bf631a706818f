"""The bat algorithm (Yang 2010), and Wu, Liu and Wei's bat with a falling inertia.

Equation numbers are Wu, Liu and Wei's. They print no parameter values, so the defaults are our
reading, as is the scale of the local step.

The velocity rule (8) is usually printed as ``v + (x - best) f`` with f of 0 or more, which sends a
bat away from the best. Yang's own program draws f from -2 to 0, and so sends it towards the best.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


@dataclass(eq=False, repr=False)
class Bat(Optimizer):
    """Bats fly at random frequencies or search round the best, and grow quiet as they gain.

    Parameters:
        population_size: Bats.
        max_frequency: f_max; f_min is 0.
        loudness: The first A: the chance that a bat takes a better place.
        pulse_rate: r_0: the chance that a bat flies rather than searches round the best.
        quieting: alpha, which multiplies A after a gain.
        pulse_growth: gamma, how soon the pulse rate returns to r_0.
        local_step: Scales the step of (10), in the unit cube.
        toward_best: The sign in (8). Flights away from the best add nothing to the local walk.
    """

    name = "ba"

    population_size: int = 10
    max_frequency: float = 2.0
    loudness: float = 0.9
    pulse_rate: float = 0.5
    quieting: float = 0.9
    pulse_growth: float = 0.9
    local_step: float = 0.1
    toward_best: bool = field(default=True, kw_only=True)

    def _inertia(self, progress: float) -> float:
        return 1.0

    def search(self, run: Run) -> Search:
        n, rng = self.population_size, run.rng
        bats = yield run.sample(n)
        velocity = np.zeros_like(bats.x)
        loudness = np.full(n, float(self.loudness))
        pulse = np.full(n, float(self.pulse_rate))
        sign = -1 if self.toward_best else 1
        while True:
            frequency_draw, pulse_draw, loudness_draw = rng.random((3, n))
            frequency = sign * self.max_frequency * frequency_draw[:, None]  # (7)
            velocity *= self._inertia(run.progress)
            velocity += (bats.x - run.best) * frequency  # (8), (13)
            step = self.local_step * loudness.sum() / n
            local = run.best + (2 * rng.random(velocity.shape) - 1) * step  # (10)
            walks = (pulse_draw > pulse)[:, None]
            tried = yield np.where(walks, local, bats.x + velocity)  # (9)
            taken = (tried.cost < bats.cost) & (loudness_draw < loudness)
            bats.take(tried, taken)
            loudness[taken] *= self.quieting  # (11)
            pulse[taken] = self.pulse_rate * -math.expm1(-self.pulse_growth * run.iteration)  # (12)


@dataclass(eq=False, repr=False)
class WeightedBat(Bat):
    """A bat whose velocity fades, more so as the budget is spent.

    Parameters:
        first_inertia: omega_max.
        last_inertia: omega_min. The others are those of `Bat`.
    """

    name = "wba"

    first_inertia: float = 0.9
    last_inertia: float = 0.4

    def _inertia(self, progress: float) -> float:
        return self.first_inertia - (self.first_inertia - self.last_inertia) * progress  # (14)
