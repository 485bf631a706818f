"""Any function in a box, as a problem for the optimisers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.checks import check_optional_count
from swarmclust.optimizers.driver import UNLIMITED, Budget, Run
from swarmclust.optimizers.problem import Array, Swarm, as_cost, as_positions, into_cube
from swarmclust.optimizers.registry import resolve

_DEFAULT_EVALUATIONS = 10_000  # the same as a comparison's default budget
_HISTORY = np.dtype([("iteration", "i8"), ("evaluations", "i8"), ("cost", "f8")])


class Minimum(NamedTuple):
    """What `minimize` returns.

    Attributes:
        x: The best point found.
        cost: The function's value there.
        n_evaluations: The calls of the function.
        n_iter: The optimiser's iterations.
        history: The iteration, the evaluations and the cost at each improvement.
    """

    x: Array
    cost: float
    n_evaluations: int
    n_iter: int
    history: Array

    @property
    def fun(self) -> float:
        """The cost, as SciPy names it."""
        return self.cost


class Box:
    """A function whose bounds are mapped to the unit cube."""

    def __init__(self, function: Callable[[Array], Any], bounds: Any) -> None:
        rule = "bounds must hold a finite (low, high) pair for each dimension."
        try:
            limits = np.array(bounds, np.float64, ndmin=2)
        except (TypeError, ValueError) as error:
            raise ValueError(rule) from error
        if limits.shape[1:] != (2,) or not len(limits) or not np.isfinite(limits).all():
            raise ValueError(rule)
        self.function = function
        self.low, self.high = limits.T
        if (self.low > self.high).any():
            place = (self.low > self.high).argmax()
            raise ValueError(f"bounds[{place}] has its low above its high. Swap them.")

    def decode(self, x: Array) -> Array:
        """Return positions in the function's units."""
        return np.clip(self.low * (1 - x) + self.high * x, self.low, self.high)

    def widths(self) -> Array:
        return self.high - self.low

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.random((n, len(self.low)))

    def evaluate(self, request: Any, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        x = into_cube(as_positions(request, len(self.low))[:limit])
        return Swarm(x, np.array([as_cost(self.function(row)) for row in self.decode(x)])), len(x)


def minimize(
    function: Callable[[Array], Any],
    bounds: Any,
    optimizer: Any = "pso",
    *,
    max_evaluations: int | None = None,
    max_iter: int | None = None,
    random_state: Any = None,
) -> Minimum:
    """Search a box for the lowest value of a function.

    Parameters:
        function: Takes a vector and returns a number. NaN ranks last.
        bounds: A (low, high) pair for each dimension.
        optimizer: One of `names()`, or an instance.
        max_evaluations: The most calls of `function`; 10,000 if neither budget is given.
        max_iter: The optimiser's iterations, after its first positions are scored.
        random_state: A seed or a NumPy generator.

    Examples:
        >>> found = minimize(lambda x: (x[0] - 2) ** 2, [(-5, 5)], "de", random_state=0)
        >>> found.x.round(6), found.n_evaluations
        (array([2.]), 10000)
    """
    iterations = check_optional_count("max_iter", max_iter)
    evaluations = check_optional_count("max_evaluations", max_evaluations)
    evaluations = evaluations or (UNLIMITED if iterations else _DEFAULT_EVALUATIONS)
    box = Box(function, bounds)
    run = Run(
        box, Budget(evaluations, iterations or UNLIMITED), np.random.default_rng(random_state)
    )
    run.drive(resolve(optimizer))
    records = [(record.iteration, record.evaluations, record.cost) for record in run.history]
    history = np.array(records, _HISTORY).view(np.recarray)
    return Minimum(box.decode(run.best), run.best_cost, run.evaluations, run.iteration, history)
