"""Searches with no idea of their own, to measure the others against."""

from dataclasses import dataclass

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


@dataclass(eq=False, repr=False)
class RandomSearch(Optimizer):
    """Random search: fresh starts for ever.

    Parameters:
        population_size: Starts an iteration.
    """

    name = "random"
    fewest = 1

    population_size: int = 30

    def search(self, run: Run) -> Search:
        while True:
            yield run.sample(self.population_size)


class OneStart(Optimizer):
    """One start and no search. The estimators take it as ``optimizer=None``."""

    def search(self, run: Run) -> Search:
        yield run.sample(1)
