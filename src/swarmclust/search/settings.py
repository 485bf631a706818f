"""What a fit is asked for, and what it returns."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers.base import Searcher
from swarmclust.optimizers.driver import Record, Run
from swarmclust.search.effort import Effort
from swarmclust.search.polish import Exact

Criterion = Callable[[Array, Array, Array], Any]

INITS = ("auto", "rows", "uniform", "memberships")
REFINEMENTS = ("each", "best", "none", "kmeans")

_SAME = 1e-6


@dataclass(frozen=True)
class Settings:
    """A fit's checked parameters.

    Attributes:
        optimizer: None for the memetic optimiser at the effort's sizes.
        init: How candidates start, or centres to start from.
        criterion: A user's ``objective(X, labels, centers)``, which then replaces the cost.
        began: The `time.perf_counter` reading that `max_time` and the history count from.
        watch: Called with the run after each iteration.
    """

    objective: Objective
    effort: Effort
    rng: np.random.Generator
    optimizer: Searcher | None = None
    refine: str = "each"
    init: str | Array = "auto"
    max_time: float | None = None
    max_evaluations: int | None = None
    max_iter: int | None = None
    criterion: Criterion | None = None
    watch: Callable[[Run], None] | None = None
    began: float = field(default_factory=time.perf_counter)

    @property
    def deadline(self) -> float:
        """When the whole fit must have ended."""
        return self.began + (math.inf if self.max_time is None else self.max_time)

    @property
    def has_budget(self) -> bool:
        """Whether the user's limits replace the effort's stopping rule."""
        return (self.max_time, self.max_evaluations, self.max_iter) != (None, None, None)


class Solution(NamedTuple):
    """A fit's result. The history's positions are centres, and its last record is `best`."""

    best: Exact
    history: list[Record]
    n_evaluations: int
    n_iter: int


def close_history(history: list[Record], last: Record) -> list[Record]:
    """End `history` on the exact result, scaling its estimates if they ran below that.

    The result keeps the moment when it was first found: later gains were rounding noise.
    """
    if history and 0 < history[-1].cost < last.cost * (1 - _SAME):
        ratio = last.cost / history[-1].cost
        history = [record._replace(cost=record.cost * ratio) for record in history]
    worse = [record for record in history if record.cost > last.cost * (1 + _SAME)]
    found = history[len(worse)] if len(worse) < len(history) else last
    return [*worse, found._replace(cost=last.cost, x=last.x)]
