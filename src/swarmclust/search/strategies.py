"""The three ways to search a summary: memetic, by vectors, and from one start."""

from abc import ABC, abstractmethod
from functools import cached_property

from swarmclust.common import clock
from swarmclust.engines import make_engine
from swarmclust.engines.base import Descent, Engine
from swarmclust.engines.regions import RegionEngine
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective
from swarmclust.optimizers import Memetic
from swarmclust.optimizers.driver import UNLIMITED, Budget, Run, Searcher
from swarmclust.search.custom import CustomObjective, CustomVectors
from swarmclust.search.ledger import Ledger
from swarmclust.search.local_search import TEXTBOOK_TOLERANCE, assign_rows, with_none_empty
from swarmclust.search.offspring import Offspring
from swarmclust.search.plan import Plan, share_time
from swarmclust.search.summary import Summary
from swarmclust.search.vectors import Vectors

_KEPT_SHARE = 0.2  # of `max_evaluations` is kept for local search after the optimiser
_MOST_KEPT = 60  # evaluations, which is enough for that to converge
_CHECKED_SHARE = 1 / 8  # of the rows: a pass over a sample this small adds little to a fit

# Without a budget, optimisers of vectors get this many times the effort's iterations and patience.
_VECTOR_ITERATIONS = 3
_UNREFINED = 10  # times that again without local search, when an iteration gains a tenth as much


class Strategy(ABC):
    """One fit's search of its summary.

    Attributes:
        descents: The time that it needs, in descents on the summary.
        chooses_engine: Whether it can search with any engine. The others are planned for tiles.
        draws_vectors: Whether it needs dense rows and no limits on sizes.
        counts_steps: Whether the steps on all rows are the fit's iterations.
        skips_one_cluster: Whether it leaves a single mean to the step on all rows that finds it.
        deadlines: Those that the rest of the fit goes by.
    """

    descents = 16
    chooses_engine = False
    draws_vectors = False
    counts_steps = False
    skips_one_cluster = False

    def __init__(
        self, plan: Plan, summary: Summary, ledger: Ledger, custom: CustomObjective | None
    ) -> None:
        self.plan, self.summary, self.ledger, self.custom = plan, summary, ledger, custom
        self.deadlines = plan.deadlines

    @abstractmethod
    def search(self) -> Array:
        """Return the best centres that it finds, in the data's units."""

    @abstractmethod
    def converges(self) -> bool:
        """Whether the steps on all rows go on until they converge, as in the papers."""

    def approach(self, objective: Objective, centers: Array) -> Array:
        """Return where the steps on all rows begin. If they are few, it descends on the summary."""
        if self.converges() or len(self.summary) <= self.plan.k:
            return centers
        engine, deadline = self.tiles.with_objective(objective), self.deadlines.summary
        if not (passes := self.ledger.descent_passes(deadline)):
            return centers
        descent = Descent(passes, TEXTBOOK_TOLERANCE)
        solution = engine.descend_until(engine.from_data(centers), descent, deadline)
        self.ledger.spend(solution.passes)
        return engine.to_data(solution.centers)

    @cached_property
    def tiles(self) -> TiledEngine:
        """The summary in the data's columns, laid out when it is first needed."""
        backend, k, settings, *_ = self.plan
        objective, seed = settings.objective, settings.draw_seed()
        return TiledEngine.build(self.summary, objective, k, backend.workers, seed, in_columns=True)

    def _drive(self, optimizer: Searcher, problem: Offspring | Vectors, rule: Budget) -> Array:
        """Run `optimizer` within the user's limits, less what refining needs, or else by `rule`."""
        settings, ledger = self.plan.settings, self.ledger
        if settings.has_budget:
            kept = min(int(_KEPT_SHARE * ledger.left), _MOST_KEPT)
            evaluations = ledger.left if settings.refine == "none" else ledger.left - kept
            rule = Budget(evaluations, settings.max_iter or UNLIMITED, self.deadlines.optimizer)
        run, earlier = Run(problem, rule, settings.rng), ledger.evaluations
        run.drive(optimizer, settings.watch)
        ledger.spend(run.evaluations, run.iteration)
        best = problem.finish(run)
        return ledger.record_search(run.history, best, problem.to_data, earlier)


class MemeticStrategy(Strategy):
    """The default. Its offspring are local optima, so they leave little for refining to gain."""

    descents = 1
    chooses_engine = True
    skips_one_cluster = True

    def make_engine(self) -> Engine:
        """Return the engine that makes the offspring."""
        backend, k, settings, kind, *_ = self.plan
        objective, seed = settings.objective, settings.draw_seed()
        return make_engine(self.summary, objective, k, backend.workers, seed, kind)

    def search(self) -> Array:
        backend, k, settings, kind, *_ = self.plan
        objective, engine = settings.objective, self.make_engine()
        if settings.max_time and clock.now() > settings.began + settings.max_time:
            engine.close()
            return engine.to_data(engine.first.centers)
        if settings.max_time and engine.rounds_points:
            # Screened passes can be timed only now, since their speed depends on the centres.
            seconds = backend.time_pass(objective, engine.to_data(engine.first.centers))
            self.deadlines = share_time(settings, kind, seconds)
        problem = Offspring(engine, k, settings, self.ledger, self.deadlines)
        size = problem.size
        sized = Memetic(size.population, size.brood, quorum=size.quorum, agreement=size.agreement)
        rule = Budget(
            iterations=size.iterations,
            patience=size.patience,
            tolerance=size.tolerance,
            least_gain=size.least_gain,
        )
        return self._drive(settings.optimizer or sized, problem, rule)

    def converges(self) -> bool:
        return False

    def approach(self, objective: Objective, centers: Array) -> Array:
        """Move the centres that a hurried search of regions has left nearest to no point.

        A centre that has a point of the sample has a row. To refill it among all rows would take
        two more passes over them, for which `max_time` has left no time.
        """
        backend, k, settings, kind, *_ = self.plan
        is_at_risk = settings.max_time and kind is RegionEngine
        if not is_at_risk or len(self.summary) > _CHECKED_SHARE * backend.n_rows:
            return centers
        sample = self.summary.weighted_rows.backend(backend.workers)
        return assign_rows(sample, objective, centers, k).centers


class VectorStrategy(Strategy):
    """Every other optimiser, which moves vectors in the unit cube."""

    draws_vectors = True

    def search(self) -> Array:
        settings, effort = self.plan.settings, self.plan.settings.effort
        assert settings.optimizer is not None
        arguments = self.tiles, self.plan.k, settings, self.deadlines.optimizer
        problem = CustomVectors(*arguments, self.custom) if self.custom else Vectors(*arguments)
        scale = _VECTOR_ITERATIONS * (1 if settings.refine == "each" else _UNREFINED)
        iterations, patience = scale * effort.iterations, scale * effort.patience
        rule = Budget(iterations=iterations, patience=patience, tolerance=effort.tolerance)
        return self._drive(settings.optimizer, problem, rule)

    def converges(self) -> bool:
        return not self.summary.is_sample

    def approach(self, objective: Objective, centers: Array) -> Array:
        centers = super().approach(objective, centers)
        return with_none_empty(self.plan.backend, objective, centers, self.plan.k)


class OneStartStrategy(Strategy):
    """No optimiser: plain k-means or fuzzy c-means, which is all refining."""

    counts_steps = True

    def search(self) -> Array:
        backend, k, settings, *_ = self.plan
        if (given := settings.given_centers) is not None:
            return given
        if backend.is_sparse:  # such rows cannot be vectors, so they start from the engine's seeds
            seed = settings.draw_seed()
            engine = make_engine(self.summary, settings.objective, k, backend.workers, seed)
            return engine.to_data(engine.first.centers)
        problem = Vectors(self.tiles, k, settings, self.deadlines.optimizer)
        return problem.to_data(problem.sample(1, settings.rng))[0]

    def converges(self) -> bool:
        return self.plan.backend.is_in_memory or not self.summary.is_sample
