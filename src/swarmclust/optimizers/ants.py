"""Ant colony optimisation for continuous domains, ACO_R (Socha and Dorigo 2008)."""

import numpy as np

from swarmclust.optimizers.base import Optimizer, Search
from swarmclust.optimizers.draws import roulette
from swarmclust.optimizers.driver import Run


class AntColony(Optimizer):
    """Each ant draws from a Gaussian round one of the best solutions so far.

    Parameters:
        population_size: Ants an iteration.
        archive_size: Solutions kept.
        locality: q; the smaller, the more the ants follow the very best.
        deviation: xi, times the mean distance to the rest of the archive in each coordinate.
    """

    name = "aco"
    fewest = 1

    def __init__(
        self,
        population_size: int = 50,
        archive_size: int = 50,
        locality: float = 0.1,
        deviation: float = 0.85,
    ) -> None:
        self.population_size = population_size
        self.archive_size = archive_size
        self.locality = locality
        self.deviation = deviation

    def search(self, run: Run) -> Search:
        size, rng = self.archive_size, run.rng
        x, cost = (archive := (yield run.sample(size))).x, archive.cost
        weights = np.exp(-0.5 * (np.arange(size) / max(self.locality * size, 1e-9)) ** 2)
        while True:
            kept = cost.argsort(kind="stable")[:size]
            x, cost = x[kept], cost[kept]
            guides = roulette(rng, weights, self.population_size)
            gaps = np.abs(x[:, None] - x[: guides.max() + 1]).sum(axis=0) / max(size - 1, 1)
            widths = self.deviation * gaps[guides]
            ants = yield x[guides] + widths * rng.standard_normal(widths.shape)
            x, cost = np.concatenate([x, ants.x]), np.concatenate([cost, ants.cost])
