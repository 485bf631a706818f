"""Ant colony optimisation for continuous domains, ACO_R (Socha and Dorigo 2008)."""

from dataclasses import dataclass

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.draws import roulette
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Array, Search

_BLOCK_VALUES = 2**16  # differences that fit in a core's cache


def _total_gaps(x: Array, count: int) -> Array:
    """Return the summed distance from each of the first `count` rows to all, by coordinate."""
    gaps = np.empty((count, x.shape[1]))
    step = max(_BLOCK_VALUES // (count * len(x)), 1)
    for first in range(0, x.shape[1], step):
        block = x[:, first : first + step]
        gaps[:, first : first + step] = np.abs(block[:, None] - block[:count]).sum(axis=0)
    return gaps


@dataclass(eq=False, repr=False)
class AntColony(Optimizer):
    """Each ant draws from a Gaussian round one of the best solutions so far.

    Parameters:
        population_size: Ants an iteration.
        archive_size: Solutions kept.
        locality: q; the smaller, the more the ants follow the very best. At 0.1 they end
            behind random search on six or more clusters.
        deviation: xi, times the mean distance to the rest of the archive in each coordinate.
    """

    name = "aco"
    fewest = 1

    population_size: int = 50
    archive_size: int = 50
    locality: float = 1e-4
    deviation: float = 0.85

    def search(self, run: Run) -> Search:
        size, rng = self.archive_size, run.rng
        archive = yield run.sample(size)
        x, cost = archive.x, archive.cost
        weights = np.exp(-0.5 * (np.arange(size) / max(self.locality * size, 1e-9)) ** 2)
        while True:
            kept = cost.argsort(kind="stable")[:size]
            x, cost = x[kept], cost[kept]
            guides = roulette(rng, weights, self.population_size)
            gaps = _total_gaps(x, guides.max() + 1) / max(size - 1, 1)
            widths = self.deviation * gaps[guides]
            ants = yield x[guides] + widths * rng.standard_normal(widths.shape)
            x, cost = np.concatenate([x, ants.x]), np.concatenate([cost, ants.cost])
