"""What optimisers, the driver and problems say to each other."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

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
        self.take(other, taken)
        return taken

    def take(self, other: "Swarm", taken: Array) -> None:
        """Take the rows of `other` where `taken` is true."""
        np.copyto(self.x, other.x, where=taken[:, None])
        np.copyto(self.cost, other.cost, where=taken)


class Matings(NamedTuple):
    """A request for offspring that the problem itself makes, each from its own tuple of parents.

    No parents give a restart, one a mutant, and two a cross.
    """

    parents: Sequence[tuple[Array, ...]]


Search = Generator[Array | Matings, Swarm, None]


class Problem(Protocol):
    """Something to minimise."""

    def evaluate(self, request: Any, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Score a request, or its first part, within `limit` evaluations. Return those used."""


class CubeProblem(Problem, Protocol):
    """One whose positions are in the unit cube, as every optimiser but the memetic one needs."""

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` starting positions."""

    def widths(self) -> Array:
        """Return the length of each side of the cube, in the problem's own units."""


def as_positions(request: Any, n_dimensions: int) -> Array:
    """Return what an optimiser yielded as a float64 matrix."""
    if isinstance(request, Matings):
        raise ValueError(
            "The memetic optimiser crosses clusterings, so it cannot minimise a function. "
            "Choose another, such as optimizer='de'."
        )
    x = np.array(request, np.float64, order="C", ndmin=2)
    if x.ndim != 2 or x.shape[1] != n_dimensions or not len(x):
        raise ValueError(
            f"The optimiser yielded an array of shape {x.shape}. Yield one or more rows of "
            f"{n_dimensions} numbers, as run.sample(n) gives."
        )
    return x


def into_cube(x: Array) -> Array:
    """Clip `x` to the unit cube in place. NaN becomes 0."""
    return np.fmin(np.fmax(x, 0.0, out=x), 1.0, out=x)


def as_cost(value: Any) -> float:
    """Return what a user's function returned as a float."""
    cost = np.asarray(value)
    if cost.size != 1 or cost.dtype.kind not in "biuf":
        raise ValueError(f"The function to minimise must return one number; got {value!r}.")
    return float(cost.item())
