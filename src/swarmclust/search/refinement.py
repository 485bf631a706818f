"""The last stage of a fit: steps on all rows, which make the centres, labels and cost exact."""

import numpy as np

from swarmclust.common import clock
from swarmclust.engines.descent import Stopping, descend
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers.driver import UNLIMITED, Record
from swarmclust.search.local_search import (
    TEXTBOOK_TOLERANCE,
    Assignment,
    assign_rows,
    exact_steps,
    with_none_empty,
)
from swarmclust.search.outliers import serve_outliers
from swarmclust.search.strategies import Strategy

_TEXTBOOK_STEPS = 1000  # the most that the papers' methods take to converge
_CALL_WORK = 3e6  # the interpreter's share of an exact pass, in multiply-adds
_STEPS_PER_KEPT = 4  # of this many exact steps, one is left after a long run of moves on all rows
_CHEAP_MULTIPLE = 4  # of an effort's steps: where more are cheap, they go on to rounding error
_OUTLIER_PASSES = 2  # giving outliers a centre takes this many more passes over all rows
_WORTH_OVERRUNNING = 0.005  # the share of the cost that they must gain if they overrun the time


class Refinement:
    """Takes the centres of a search to all rows.

    Attributes:
        n_steps: The steps of the last local search.
    """

    def __init__(self, strategy: Strategy) -> None:
        self._strategy, self._plan, self._ledger = strategy, strategy.plan, strategy.ledger
        self.n_steps = 0

    def evaluate(self, centers: Array) -> Assignment:
        """Return `centers` at their exact cost, with any that is nearest to no row moved."""
        backend, k, settings, *_ = self._plan
        objective = settings.objective
        if custom := self._strategy.custom:
            return custom.assign_rows(objective, centers, k)
        return assign_rows(backend, objective, with_none_empty(backend, objective, centers, k), k)

    def refine(self, centers: Array) -> Assignment:
        """Return the exact result of `centers`, after the local search that `refine` asks for."""
        settings, custom, ledger = self._plan.settings, self._strategy.custom, self._ledger
        objective = settings.objective
        is_other_cost = custom or (settings.refine == "kmeans" and not objective.is_additive)
        if settings.refine != "none" and not is_other_cost:
            return self._local_search(objective, centers)
        unrefined = (custom and custom.best) or self.evaluate(centers)
        if settings.refine == "none" or ledger.left < 3:
            return unrefined
        # k-means lowers another cost than the fit's, so its result is kept only if it is better.
        ledger.spend(2)  # for scoring both
        first_step = len(ledger.records)
        refined = self.evaluate(self._local_search(objective.kmeans, centers).centers)
        ledger.records[first_step:] = self._rescored(ledger.records[first_step:])
        return refined if refined.cost < unrefined.cost else unrefined

    def _local_search(self, objective: Objective, centers: Array) -> Assignment:
        """Run local search on all rows, and again while it pays to give missed outliers a centre.

        On heavy tails there is always another row that would gain a little from one.
        """
        best = self._descend(objective, self._strategy.approach(objective, centers))
        least_gain = self._plan.settings.effort.least_gain
        while (tolerance := self._outlier_tolerance()) is not None:
            if (swapped := serve_outliers(self._plan.backend, objective, best, tolerance)) is None:
                break
            self._ledger.spend(1)
            served = self._descend(objective, swapped)
            price = least_gain * (_OUTLIER_PASSES + self.n_steps) * best.cost
            has_paid = best.cost - served.cost > price
            if served.cost < best.cost:
                best = served
            if not has_paid:
                break
        return best

    def _descend(self, objective: Objective, centers: Array) -> Assignment:
        """Take exact steps, counting and recording each."""
        plan = self._plan
        steps = descend(exact_steps(plan.backend, objective, centers, plan.k), self._stopping())
        last = next(steps)  # the start, which is no step
        self.n_steps = 0
        for last in steps:
            self.n_steps += 1
            self._ledger.spend(1, 1 if self._strategy.counts_steps else 0)
            self._ledger.record(last)
        return last

    def _stopping(self) -> Stopping:
        """Return when local search on all rows ends."""
        backend, k, settings, engine, *_ = self._plan
        strategy, effort = self._strategy, settings.effort
        finest = settings.objective.finest_tolerance
        most, deadline = min(self._ledger.left, settings.max_steps), strategy.deadlines.rows
        if strategy.counts_steps:
            most = min(most, settings.max_iter or UNLIMITED)
        if settings.convergence is not None:
            return Stopping(most, max(settings.convergence, finest), deadline)
        if strategy.converges():
            return Stopping(min(most, _TEXTBOOK_STEPS), TEXTBOOK_TOLERANCE, deadline)
        cheap_steps = int(effort.cheap_work / (backend.pass_work(backend.n_rows, k) + _CALL_WORK))
        usual_steps = effort.exact_steps
        if engine.prefers_moves and not strategy.summary.is_sample:
            usual_steps //= _STEPS_PER_KEPT
        is_cheap = cheap_steps > _CHEAP_MULTIPLE * effort.exact_steps
        tolerance = finest if is_cheap else effort.tolerance / 2
        if k == 1:  # there is one optimum, so all the effort goes into reaching it
            tolerance = min(tolerance, effort.tolerance**2)
        steps = min(max(cheap_steps, usual_steps), backend.most_steps, most)
        return Stopping(steps, tolerance, deadline)

    def _outlier_tolerance(self) -> float | None:
        """Return the share of the cost that giving outliers a centre must gain, if any are missed.

        A search of all rows misses outliers only if it was seeded from a few and then cut short.
        """
        strategy, settings = self._strategy, self._plan.settings
        if not self._ledger.left or strategy.converges():
            return None
        if not strategy.summary.is_sample:
            is_at_risk = self._plan.engine.rounds_points and settings.has_budget
            return _WORTH_OVERRUNNING if is_at_risk else None
        end = clock.now() + _OUTLIER_PASSES * strategy.deadlines.exact_pass
        return _WORTH_OVERRUNNING if end > strategy.deadlines.rows else settings.effort.tolerance

    def _rescored(self, steps: list[Record]) -> list[Record]:
        """Return k-means' steps at their cost in the fit's objective, or none if that is dear."""
        strategy = self._strategy
        is_dear = strategy.summary.is_sample or strategy.custom or self._plan.settings.max_time
        if is_dear or not steps:
            return []
        engine = strategy.tiles
        batch = engine.from_data(np.array([step.x for step in steps]))
        costs = engine.costs(batch, engine.scoring_room(self._plan.k))[0].tolist()
        return [step._replace(cost=cost) for step, cost in zip(steps, costs, strict=True)]
