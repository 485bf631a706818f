"""The base class of optimisers."""

from abc import ABC, abstractmethod
from typing import ClassVar

from sklearn.base import BaseEstimator

from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


class Optimizer(BaseEstimator, ABC):
    """Parameters, and a `search` that holds all the state of a run in its local variables.

    Ours are dataclasses whose fields are the parameters. They leave equality and `repr` to
    scikit-learn's base class.

    Attributes:
        name: A class in this package that sets one is listed under it.
        fewest: The smallest `population_size` that its moves are defined for.
    """

    name: ClassVar[str]
    fewest: ClassVar[int] = 2

    @abstractmethod
    def search(self, run: Run) -> Search:
        """Yield positions in the unit cube, one a row; each yield returns them, scored."""
