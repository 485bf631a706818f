"""What optimisers, the driver and problems say to each other."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

if TYPE_CHECKING:
    from swarmclust.optimizers.driver import Run

Array = NDArray[Any]


@dataclass
class Swarm:
    """Positions `x`, one a row, and their costs."""

    x: Array
    cost: Array

    @property
    def best(self) -> Array:
        """The position of lowest cost."""
        return self.x[self.cost.argmin()]

    def keep_better(self, other: "Swarm") -> Array:
        """Take each row of `other` that is no worse than this one's. Return which were taken."""
        taken = other.cost <= self.cost
        self.x[taken], self.cost[taken] = other.x[taken], other.cost[taken]
        return taken


class Brood(NamedTuple):
    """A request for children that the problem itself breeds, each from its own tuple of parents.

    No parents give a newcomer, one a mutant, and two a cross.
    """

    parents: Sequence[tuple[Array, ...]]


Search = Generator[Array | Brood, Swarm, None]


class Problem(Protocol):
    """Something to minimise."""

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` starting positions."""

    def evaluate(self, request: Any, allowance: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Score a request, or its first part, within `allowance` evaluations. Return those used."""


class Optimizer(BaseEstimator, ABC):
    """Parameters, and a `search` that holds all the state of a run in its local variables."""

    @abstractmethod
    def search(self, run: "Run") -> Search:
        """Yield positions; each yield returns them as a scored `Swarm`."""
