"""Another library's minimiser as one of our optimisers."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmclust.optimizers.base import Optimizer
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Search


class _BudgetSpent(BaseException):
    """Ends a library's own loop. It is no `Exception`, which that loop might catch."""


@dataclass(eq=False, repr=False)
class External(Optimizer):
    """Any library's minimiser, stopped when our budget ends.

    Parameters:
        run: ``run(function, bounds, seed)`` minimises `function` within `bounds`, a (0, 1) pair for
            each dimension. What it returns is ignored, since every call of `function` is recorded.
            `function` takes a vector and returns its cost, or rows and returns a cost for each.
        population_size: The positions that count as an iteration, for `max_iter` and for stalling.

    Examples:
        >>> from scipy.optimize import dual_annealing
        >>> from swarmclust.optimizers import minimize
        >>> anneal = External(lambda f, bounds, seed: dual_annealing(f, bounds, rng=seed))
        >>> minimize(lambda x: x @ x, [(-5, 5)] * 2, anneal, max_evaluations=99).n_evaluations
        99
    """

    fewest = 1

    run: Callable[..., Any] | None = None
    population_size: int = 30

    def search(self, run: Run) -> Search:
        if not callable(self.run):
            raise ValueError(
                f"External needs a function run(function, bounds, seed); got {self.run!r}."
            )
        # One start of ours shows the number of dimensions, and is a result if the library gives up.
        first = yield run.sample(1)
        iterations = run.iterations()
        before = run.evaluations
        room = 0  # the positions left in this iteration

        def function(x: Any) -> Any:
            nonlocal room
            if room <= 0 and next(iterations, None):
                room = self.population_size
            if room <= 0 or run.is_spent:
                raise _BudgetSpent
            costs = run.score(x).cost
            room -= len(costs)
            if len(costs) < len(np.atleast_2d(x)):
                raise _BudgetSpent
            return costs if np.ndim(x) == 2 else float(costs[0])

        with contextlib.suppress(_BudgetSpent):
            self.run(function, [(0.0, 1.0)] * first.x.shape[1], int(run.rng.integers(2**31)))
        if run.evaluations == before and not run.is_spent:
            raise ValueError(
                "External's run(function, bounds, seed) never called the function. Have it call "
                "the function in this process, with the library's own workers turned off."
            )
