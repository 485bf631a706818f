"""A fit's count of its evaluations, and its record of its improvements."""

from collections.abc import Callable

import numpy as np

from swarmclust.common import clock
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers.driver import UNLIMITED, Record
from swarmclust.search.local_search import Assignment, in_order
from swarmclust.search.plan import Plan

_MOST_DESCENT_PASSES = 600  # only a descent that creeps by rounding error comes near this


class Ledger:
    """All that changes as a fit runs.

    Attributes:
        left: The evaluations that may still be made.
        records: Their positions are centres in the data's units. One set of centres can be larger
            than all sparse rows, so the records of those hold none.
    """

    def __init__(self, plan: Plan) -> None:
        self.evaluations = self.iterations = 0
        # Kernels count passes in 64 bits.
        self.left = min(plan.settings.max_evaluations or UNLIMITED, UNLIMITED)
        self.records: list[Record] = []
        self._most_passes = min(plan.settings.max_steps, _MOST_DESCENT_PASSES)
        self._keeps_centers = not plan.backend.is_sparse
        self._no_centers = np.empty((0, plan.backend.n_features))

    def spend(self, evaluations: int, iterations: int = 0) -> None:
        """Count work that has been done."""
        self.evaluations += evaluations
        self.left -= evaluations
        self.iterations += iterations

    def descent_passes(self, deadline: float) -> int:
        """Return the passes that a descent on the summary may make, after the optimiser."""
        return 0 if clock.now() > deadline else min(self.left * 3 // 4, self._most_passes)

    def record(self, assignment: Assignment) -> None:
        """Record an exact result."""
        centers = assignment.centers if self._keeps_centers else self._no_centers
        self.records.append(
            Record(self.iterations, self.evaluations, clock.now(), assignment.cost, centers)
        )

    def record_search(
        self, records: list[Record], best: Array, to_data: Callable[[Array], Array], earlier: int
    ) -> Array:
        """Record an optimiser's improvements, after `earlier` evaluations. Return `best`'s centres.

        All positions are converted in one call, which for wide rows is a pass over them.
        """
        positions = [record.x for record in records if self._keeps_centers]
        *found, result = to_data(np.array([*positions, best]))
        for place, record in enumerate(records):
            centers = in_order(found[place]) if found else self._no_centers
            self.records.append(
                record._replace(evaluations=earlier + record.evaluations, x=centers)
            )
        return result.copy()
