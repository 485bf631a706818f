"""One fit of centres, for every optimiser: summarise, search, refine.

1. *Summarise* reduces the rows to weighted points.
2. *Search* runs the optimiser on those points, through an engine.
3. *Refine* takes the best centres to all rows, by local search, and makes their cost exact.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.common import clock
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers.driver import Record
from swarmclust.search.custom import CustomObjective
from swarmclust.search.history import close_history
from swarmclust.search.ledger import Ledger
from swarmclust.search.local_search import Assignment
from swarmclust.search.plan import make_plan
from swarmclust.search.refinement import Refinement
from swarmclust.search.settings import Settings
from swarmclust.search.summary import Summary, summarise

# An earlier summary is not drawn again if it has between these multiples of the size wanted.
_SMALLEST_REUSED = 0.9
_LARGEST_REUSED = 2.0


class FitResult(NamedTuple):
    """A fit's result. The history's positions are centres, and its last record is `best`.

    Attributes:
        labels: Each row's cluster, if that need not be its nearest centre.
    """

    best: Assignment
    history: list[Record]
    n_evaluations: int
    n_iter: int
    labels: Array | None = None
    n_steps: int = 0  # of the last local search on all rows


class CenterFit:
    """One fit of `k` centres, or of one for each distinct row if there are fewer."""

    def __init__(self, backend: Backend, k: int, settings: Settings) -> None:
        self.plan = make_plan(backend, k, settings)

    def run(self) -> FitResult:
        """Summarise, search and refine. The result is never worse than any given centres."""
        backend, k, settings, *_ = plan = self.plan
        custom = None
        if settings.cost_function:
            custom = CustomObjective(settings.cost_function, backend)
        summary, ledger = self.summarise(), Ledger(plan)
        strategy = settings.strategy(plan, summary, ledger, custom)
        refinement = Refinement(strategy)
        best = None
        if (given := settings.given_centers) is not None:
            best = refinement.evaluate(given)
            ledger.spend(1)
            ledger.record(best)
        if best is None or ledger.left:
            centers = strategy.search() if len(summary) > k else self.centers_on_points(summary)
            found = refinement.refine(centers)
            best = best if best is not None and best.cost < found.cost else found
        if custom and not math.isfinite(best.cost):
            raise ValueError(
                "objective returned no finite value. A function must return a number to lower, and "
                "an index needs two distinct rows and more rows than clusters."
            )
        spent = max(ledger.evaluations, 1)
        last = Record(ledger.iterations, spent, clock.now(), best.cost, best.centers)
        history = close_history(ledger.records, last)
        return FitResult(best, history, spent, ledger.iterations, n_steps=refinement.n_steps)

    def summarise(self) -> Summary:
        """Return the distinct rows, or a sample of the planned size."""
        backend, k, settings, *_ = plan = self.plan
        if k == 1 and settings.strategy.skips_one_cluster and settings.objective.is_quadratic:
            limits = backend.limits()  # one step reaches the mean from anywhere
            return Summary(limits.mean(axis=0)[None], np.ones(1), np.arange(1), limits)
        seed = settings.draw_seed()
        size, warm = plan.summary_size, settings.warm_start
        if warm and _SMALLEST_REUSED * size <= len(warm.summary.rows) <= _LARGEST_REUSED * size:
            return warm.summary
        return summarise(
            backend,
            settings.objective,
            k,
            size,
            seed,
            evenly=plan.is_even,
            uncopied=plan.leaves_rows,
        )

    def centers_on_points(self, summary: Summary) -> Array:
        """Return the centres for a summary that has no more points than there are clusters."""
        return summary.points
