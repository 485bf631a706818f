"""The firefly algorithm (Yang 2008), and Pan and others' adaptive step, ASFA (2017).

Equation numbers are Pan's. Our readings: a firefly moves once towards each brighter one, the
dimmest of them first, as they stood when the iteration began; the brightest takes the random step
alone; every move is kept.
"""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, CubeProblem, Search


def _spread(x: Array, cost: Array) -> float:
    return float(np.square(x - x[cost.argmin()]).sum())  # (7)


@dataclass(eq=False, repr=False)
class _Fireflies(Optimizer):
    """The moves that both forms share. They differ in how the random step shrinks."""

    population_size: int = 20
    step: float = 0.5
    attraction: float = 1.0
    least_attraction: float = 0.2
    absorption: float = 1.0
    data_units: bool = field(default=False, kw_only=True)

    @abstractmethod
    def _next_step(self, run: Run, step: float, spread_ratio: float) -> float:
        """Return alpha for the next iteration."""

    def _fly(self, rng: np.random.Generator, start: Array, cost: Array, step: float) -> Array:
        """Return the new places, dimmest first. All that are dimmer than one move to it at once."""
        order = np.argsort(-cost, kind="stable")
        targets, brightness = start[order], -cost[order]
        n_dimmer = brightness.searchsorted(brightness).tolist()
        x = targets.copy()
        fading = self.attraction - self.least_attraction
        for target, count in zip(targets, n_dimmer, strict=True):
            movers = x[:count]
            gap = target - movers
            fade = np.exp(np.einsum("ij,ij->i", gap, gap) * -self.absorption)
            gap *= (self.least_attraction + fading * fade)[:, None]  # (9)
            movers += gap + step * (rng.random(gap.shape) - 0.5)  # (8)
        brightest = x[n_dimmer[-1] :]
        brightest += step * (rng.random(brightest.shape) - 0.5)
        return x

    def search(self, run: Run) -> Search:
        swarm = yield run.sample(self.population_size)
        widths = cast(CubeProblem, run.problem).widths() if self.data_units else np.ones(1)
        widths = np.where(widths > 0, widths, 1.0)
        step = self.step
        spread = _spread(swarm.x * widths, swarm.cost)
        while True:
            swarm = yield self._fly(run.rng, swarm.x * widths, swarm.cost, step) / widths
            before, spread = spread, _spread(swarm.x * widths, swarm.cost)
            step = self._next_step(run, step, spread / before if before else 0.0)


@dataclass(eq=False, repr=False)
class Firefly(_Fireflies):
    """Fireflies are drawn to brighter ones, less so from afar. A lower cost is brighter.

    The defaults are those of Yang's own program, in which the random step shrinks geometrically.
    Held at 0.5, it scatters the swarm more than random search does.

    Parameters:
        population_size: Fireflies.
        step: The first alpha, the width of the random step.
        attraction: beta_0, at no distance.
        least_attraction: beta_min, at any distance.
        absorption: gamma, for squared distances.
        step_decay: The share of the first step that is left when the budget is spent. 1 fixes it.
        data_units: Whether steps and distances are in the problem's own units, rather than shares
            of each coordinate's range.
    """

    name = "fa"

    step_decay: float = 1e-4

    def _next_step(self, run: Run, step: float, spread_ratio: float) -> float:
        return float(self.step * self.step_decay**run.progress)


@dataclass(eq=False, repr=False)
class AdaptiveFirefly(_Fireflies):
    """Fireflies whose random step shrinks as they gather.

    Parameters:
        least_factor: The step is multiplied by the ratio of new spread to old, held between this
            and 1. The limits are our reading: the bare ratio collapses the step or leaves it. The
            others are those of `Firefly`.
    """

    name = "asfa"

    least_factor: float = 0.9

    def _next_step(self, run: Run, step: float, spread_ratio: float) -> float:
        return step * min(max(spread_ratio, self.least_factor), 1.0)  # (6)
