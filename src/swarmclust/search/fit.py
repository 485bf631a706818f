"""One fit of centres, for every optimiser: summarise, search, refine.

1. *Summarise* reduces the rows to weighted points.
2. *Search* runs the optimiser on those points, through an engine.
3. *Refine* takes the best centres to all rows, by local search, and makes their cost exact.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.workers import Workers
from swarmclust.engines import likely_engine, make_engine
from swarmclust.engines.base import Descent, Engine
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers.driver import Record, Run
from swarmclust.search.budget import TEXTBOOK_TOLERANCE, FitBudget
from swarmclust.search.custom import CustomObjective, CustomVectors
from swarmclust.search.history import History
from swarmclust.search.local_search import Assignment, assign_rows, local_search
from swarmclust.search.offspring import Offspring
from swarmclust.search.outliers import serve_outliers
from swarmclust.search.settings import Settings
from swarmclust.search.summary import Summary, summarise
from swarmclust.search.vectors import Vectors

_REUSABLE = 0.9, 2.0  # times the size wanted: a summary this near it is not worth drawing again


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
        self.backend, self.k, self.settings = backend, k, settings
        self.objective = settings.objective
        self.budget = FitBudget(backend, k, settings, self.likely_engine())
        function = settings.cost_function
        self.custom = CustomObjective(function, backend) if function else None
        self.history = History(backend)
        self.n_iter = self.n_steps = 0
        self._tiles: TiledEngine | None = None

    def run(self) -> FitResult:
        """Summarise, search and refine. The result is never worse than any given centres."""
        summary, budget, results = self.summarise(), self.budget, []
        if (given := self.settings.given_centers) is not None:
            results.append(self.evaluate(given))
            budget.spent += 1
            self.history.add(results[0], 0, budget.spent)
        if budget.left:
            results.insert(0, self.refine(self.search(summary), summary))
        best, spent = min(results, key=lambda assignment: assignment.cost), max(budget.spent, 1)
        if self.custom and not math.isfinite(best.cost):
            raise ValueError(
                "objective returned no finite value. A function must return a number to lower, and "
                "an index needs two distinct rows and more rows than clusters."
            )
        history = self.history.close(best, self.n_iter, spent)
        return FitResult(best, history, spent, self.n_iter, n_steps=self.n_steps)

    def summarise(self) -> Summary:
        """Return the distinct rows, or a sample of the size that the budget allows."""
        if self.k == 1 and self.settings.is_memetic and self.objective.is_quadratic:
            limits = self.backend.limits()  # one step reaches the mean from anywhere
            return Summary(limits.mean(axis=0)[None], np.ones(1), np.arange(1), limits)
        (size, evenly), seed = self.budget.summary_size(), self.settings.draw_seed()
        warm, (least, most) = self.settings.warm_start, _REUSABLE
        if warm and least * size <= len(warm.summary.rows) <= most * size:
            return warm.summary
        uncopied = self.budget.leaves_rows
        return summarise(
            self.backend, self.objective, self.k, size, seed, evenly=evenly, uncopied=uncopied
        )

    def search(self, summary: Summary) -> Array:
        """Return the best centres that the optimiser finds on the summary, in the data's units."""
        settings, budget = self.settings, self.budget
        if len(summary) <= self.k:
            return summary.points
        if settings.optimizer is None:
            return self._one_start(summary)
        problem = self._offspring(summary) if settings.is_memetic else self._vectors(summary)
        run = Run(problem, budget.for_optimizer(problem.effort), settings.rng)
        earlier = budget.spent
        run.drive(problem.optimizer, settings.watch)
        budget.spent, self.n_iter = earlier + run.evaluations, run.iteration
        return self.history.add_search(run.history, problem.finish(run), problem.to_data, earlier)

    def refine(self, centers: Array, summary: Summary) -> Assignment:
        """Return the exact result of `centers`, after the local search that `refine` asks for."""
        settings, objective = self.settings, self.objective
        is_other_cost = self.custom or (settings.refine == "kmeans" and not objective.is_additive)
        if settings.refine != "none" and not is_other_cost:
            return self._local_search(objective, centers, summary)
        own = (self.custom and self.custom.best) or self.evaluate(centers)
        if settings.refine == "none" or self.budget.left < 3:
            return own
        # k-means lowers another cost than the fit's, so its result is kept only if it is better.
        self.budget.spent += 2  # for `own` and `rival`
        records = self.history.records
        first_step = len(records)
        rival = self.evaluate(self._local_search(objective.kmeans, centers, summary).centers)
        records[first_step:] = self._rescored(records[first_step:], summary)
        return rival if rival.cost < own.cost else own

    def evaluate(self, centers: Array) -> Assignment:
        """Return `centers` at their exact cost, with any that is nearest to no row moved."""
        if self.custom:
            return self.custom.assign_rows(self.objective, centers, self.k)
        return assign_rows(self.backend, self.objective, self._with_none_empty(centers), self.k)

    def likely_engine(self) -> type[Engine]:
        """Return the kind of engine that the search will use, before there is a summary."""
        if not self.settings.is_memetic:
            return TiledEngine
        self.backend.limits()
        return likely_engine(self.backend, self.objective, self.k)

    def make_engine(self, summary: Summary) -> Engine:
        """Return the engine for the memetic search."""
        return make_engine(*self._engine_arguments(summary))

    def _engine_arguments(self, summary: Summary) -> tuple[Summary, Objective, int, Workers, int]:
        return summary, self.objective, self.k, self.backend.workers, self.settings.draw_seed()

    def _offspring(self, summary: Summary) -> Offspring:
        """Return the problem that the memetic optimiser sees."""
        settings, engine = self.settings, self.make_engine(summary)
        if settings.warm_start and settings.warm_start.centers is not None:
            settings = replace(settings, init=settings.warm_start.centers)
        return Offspring(engine, self.k, settings, self.budget)

    def _tiled(self, summary: Summary) -> TiledEngine:
        """Return the engine for any other optimiser, which is built when it is first needed."""
        if self._tiles is None:
            self._tiles = TiledEngine.build(*self._engine_arguments(summary), in_columns=True)
        return self._tiles

    def _vectors(self, summary: Summary) -> Vectors:
        """Return the problem that any other optimiser sees."""
        problem = self._tiled(summary), self.k, self.settings, self.budget
        return CustomVectors(*problem, self.custom) if self.custom else Vectors(*problem)

    def _one_start(self, summary: Summary) -> Array:
        """Return the centres that plain local search starts from."""
        if (given := self.settings.given_centers) is not None:
            return given
        if self.backend.is_sparse:  # which cannot be vectors, so their start is the engine's seeds
            engine = self.make_engine(summary)
            return engine.to_data(engine.first.centers)
        problem = self._vectors(summary)
        return problem.to_data(problem.sample(1, self.settings.rng))[0]

    def _with_none_empty(self, centers: Array) -> Array:
        """Move fuzzy centres that are nearest to no row, which a fuzzy pass would not notice."""
        crisp = self.objective.crisp
        if crisp is self.objective:
            return centers
        return assign_rows(self.backend, crisp, centers, self.k).centers

    def _local_search(self, objective: Objective, centers: Array, summary: Summary) -> Assignment:
        """Run local search on all rows, and again if it pays to give missed outliers a centre."""
        settings, budget, is_sample = self.settings, self.budget, summary.is_sample
        if not (settings.is_memetic or budget.is_textbook(is_sample)) and len(summary) > self.k:
            centers = self._descend_on_summary(objective, centers, summary)
        if settings.optimizer and not settings.is_memetic and objective is self.objective:
            centers = self._with_none_empty(centers)
        best = self._descend_on_rows(objective, centers, is_sample)
        while (tolerance := budget.outlier_tolerance(is_sample)) is not None:
            if (swapped := serve_outliers(self.backend, objective, best, tolerance)) is None:
                break
            budget.spent += 1
            served = self._descend_on_rows(objective, swapped, is_sample)
            if served.cost >= best.cost:
                break
            best = served
        return best

    def _descend_on_summary(self, objective: Objective, centers: Array, summary: Summary) -> Array:
        """Save steps on all rows after an optimiser whose centres may be far from an optimum."""
        budget, engine = self.budget, self._tiled(summary).with_objective(objective)
        if not (passes := budget.for_descent()):
            return centers
        descent = Descent(passes, TEXTBOOK_TOLERANCE)
        solution = engine.descend_until(engine.from_data(centers), descent, budget.summary_deadline)
        budget.spent += solution.passes
        return engine.to_data(solution.centers)

    def _descend_on_rows(self, objective: Objective, centers: Array, is_sample: bool) -> Assignment:
        """Take exact steps, counting and recording each."""
        stopping = self.budget.for_all_rows(is_sample)
        steps = local_search(self.backend, objective, centers, self.k, stopping)
        last, self.n_steps = next(steps), 0
        for last in steps:
            self.budget.spent += 1
            self.n_steps += 1
            self.n_iter += self.settings.optimizer is None
            self.history.add(last, self.n_iter, self.budget.spent)
        return last

    def _rescored(self, steps: list[Record], summary: Summary) -> list[Record]:
        """Give k-means' steps their cost in the fit's objective, where that is cheap."""
        if not steps or summary.is_sample or self.custom or self.settings.max_time:
            return []
        engine = self._tiled(summary)
        batch = engine.from_data(np.array([step.x for step in steps]))
        costs = engine.costs(batch, engine.scoring_room(self.k))[0].tolist()
        return [step._replace(cost=cost) for step, cost in zip(steps, costs, strict=True)]
