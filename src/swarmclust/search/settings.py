"""What a fit is asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from swarmclust.common import clock
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers.driver import UNLIMITED, Run, Searcher
from swarmclust.search.effort import Effort
from swarmclust.search.summary import Summary

if TYPE_CHECKING:
    from swarmclust.search.strategies import Strategy

CostFunction = Callable[[Array, Array, Array], Any]

INITS = ("auto", "rows", "uniform", "memberships")
REFINEMENTS = ("each", "best", "none", "kmeans")


class WarmStart(NamedTuple):
    """What choosing k or a metric leaves for the fit: a summary, and centres found on a sample.

    Attributes:
        whitening: The map of a learnt metric, which the other two have been through.
    """

    summary: Summary
    centers: Array | None = None
    whitening: Array | None = None


@dataclass(frozen=True)
class Settings:
    """A fit's checked parameters.

    Attributes:
        strategy: How the summary is searched.
        optimizer: The one that the strategy runs. The memetic strategy sizes its own if it is None.
        refine: Where local search applies; one of `REFINEMENTS`.
        init: How candidates start; one of `INITS`.
        given_centers: Centres that the objective allows, to start from in place of `init`.
        max_steps: The most passes in any one local search. Unlike a budget, it only caps.
        convergence: If given, local search on all rows goes on, whatever the effort, until a step
            gains less than this share of the cost.
        cost_function: A user's ``objective(X, labels, centers)``, which then replaces the cost.
        began: The `clock.now` reading that `max_time` and the history count from.
        watch: Called with the run after each of its requests is scored.
        warm_start: Earlier work on the same rows. Only the memetic optimiser takes its centres,
            so that any other is judged on its own search.
    """

    objective: Objective
    effort: Effort
    rng: np.random.Generator
    strategy: "type[Strategy]"
    optimizer: Searcher | None = None
    refine: str = "each"
    init: str = "auto"
    given_centers: Array | None = None
    max_time: float | None = None
    max_evaluations: int | None = None
    max_iter: int | None = None
    max_steps: int = UNLIMITED
    convergence: float | None = None
    cost_function: CostFunction | None = None
    watch: Callable[[Run], None] | None = None
    warm_start: WarmStart | None = None
    size_limits: SizeLimits | None = None
    began: float = field(default_factory=clock.now)

    @property
    def has_budget(self) -> bool:
        """Whether the user's limits replace the effort's stopping rule."""
        return (self.max_time, self.max_evaluations, self.max_iter) != (None, None, None)

    def deadline_for(self, share: float) -> float:
        """Return when a stage must end that gets `share` of what is left of `max_time`."""
        now = clock.now()
        return now + share * (self.began + (self.max_time or math.inf) - now)

    def draw_seed(self) -> int:
        """Return a seed for one stage of the fit."""
        return int(self.rng.integers(2**63))
