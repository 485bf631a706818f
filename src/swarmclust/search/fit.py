"""One fit, from rows to exact centres."""

import functools
import time
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend, pass_work
from swarmclust.backends.memory import MemoryBackend, thinned
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import SSE, Objective, fuzzy
from swarmclust.optimizers import Memetic, Swarm
from swarmclust.optimizers.base import Brood
from swarmclust.optimizers.driver import Record, Run
from swarmclust.search.allowance import Allowance
from swarmclust.search.effort import EFFORTS
from swarmclust.search.nursery import Nursery, caution_for, make_plan
from swarmclust.search.polish import in_order, measure, polish
from swarmclust.search.projection import AXES, full_width_means, project
from swarmclust.search.recombining import recombine, suits
from swarmclust.search.settings import Settings, Solution
from swarmclust.search.survey import Survey, survey

_ENOUGH_ROWS = 40  # a cluster; with fewer, a sample's centres fit its noise
_SAME = 1e-6
_FINALISTS = 2
_RIVALRY = 0.005  # pooling misjudges costs by less than this share


def _breed(settings: Settings, allowance: Allowance, ground: Survey, k: int) -> tuple[Run, Array]:
    """Run the memetic search, settle its best few on the finest points, and return the winner."""
    objective, workers, d = settings.objective, ground.backend.workers, ground.backend.n_features
    fine, coarse = ground.landscape, ground.pooled(settings.effort)
    work = pass_work(len(coarse), d, k) / objective.ruggedness
    rows = len(fine) if objective.fuzziness or ground.is_whole else ground.backend.n_rows
    effort = settings.effort.sized(k, work, rows / len(coarse))
    moves, population, caution = effort.moves, effort.population, caution_for(d)
    if objective.fuzziness:  # few, deep optima: more starts find more than crosses and moves do
        effort = replace(effort, iterations=max(effort.iterations - 1, 0))
        moves, population = (
            ((moves + 1) // 2, 2 * population - 2) if effort.iterations else (moves, 1)
        )
    if settings.has_budget:
        moves, population = max(moves, 1), max(population, 2)
    nursery = Nursery(
        coarse, objective, k, make_plan(k, moves, effort.tolerance, caution=caution), workers
    )
    nursery.deadline = allowance.search_deadline
    if isinstance(settings.init, np.ndarray):
        nursery.heirloom = fine.from_data(settings.init).ravel()
    if (
        effort.recombines
        and not settings.has_budget
        and objective.code == SSE.code
        and suits(len(coarse), k)
    ):
        nursery.litters = []
    run = Run(nursery, allowance.search(effort), settings.rng)
    rough_cost = np.array([ground.rough_cost * fine.cost_unit(objective)])
    run.note(Swarm(ground.rough.reshape(1, -1), rough_cost), 0)
    run.drive(settings.optimizer or Memetic(population, max(effort.brood, 2)), settings.watch)

    if nursery.litters:
        children = [
            pair for litter in nursery.litters for pair in zip(litter.cost, litter.x, strict=True)
        ]
        ranked = [x for _, x in sorted(children, key=lambda child: child[0])]
        mosaic = Brood([(recombine(coarse.points, k, ranked),)])
        child, used = nursery.evaluate(mosaic, allowance.settling(run.evaluations), settings.rng)
        run.note(child, used + len(ranked))

    passes, is_pooled = allowance.settling(run.evaluations), coarse is not fine
    if passes < 1:
        return run, run.best
    best_few = run.history[::-1][: _FINALISTS if is_pooled and run.iteration else 1]
    finalists = [(r.x,) for r in best_few if r.cost <= run.best_cost * (1 + _RIVALRY)]
    if is_pooled:
        nursery.release()
        nursery = Nursery(fine, objective, k, nursery.plan, workers)
    tolerance = effort.tolerance / (30 if is_pooled or work > effort.heavy_work else 3000)
    nursery.plan = make_plan(k, 0, tolerance, caution=2 * caution)
    nursery.deadline = allowance.settling_deadline
    settled, used = nursery.evaluate(Brood(finalists), passes, settings.rng)
    run.note(settled, used)
    return run, settled.best if np.isfinite(settled.cost).any() else run.best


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


@functools.cache
def _rehearse(objective: Objective, dtype: type) -> None:
    rows: Array = np.random.default_rng(0).random((9000, 2)).astype(dtype)
    with Workers(1) as workers:
        settings = Settings(objective, EFFORTS["fast"], np.random.default_rng(0))
        find_centers(MemoryBackend(rows, None, workers), 2, settings)


def warmed_up(settings: Settings, backend: Backend) -> Settings:
    """Compile or load the kernels off the clock, so a first timed fit is as good as the next."""
    if settings.max_time is None:
        return settings
    began, objective = time.perf_counter(), settings.objective
    _rehearse(objective if objective.fuzziness is None else fuzzy(2.0), backend.dtype)
    return replace(settings, began=settings.began + time.perf_counter() - began)


def _search(
    backend: Backend, k: int, settings: Settings, allowance: Allowance
) -> tuple[Array, Run | None]:
    """Return centres that are ready to polish, and the run that found them, in the data's units."""
    if k == 1 and settings.objective.power == 2:  # one step of the polish reaches the mean
        return backend.limits().mean(axis=0, keepdims=True), None
    ground = survey(
        backend, settings.objective, k, settings.effort, settings.rng, allowance.affordable
    )
    if len(ground.landscape) <= k:
        return ground.rough_centers, None
    run, winner = _breed(settings, allowance, ground, k)
    to_data = ground.landscape.to_data
    bred = run.history[1:] or run.history  # the first record is only the fallback
    run.history = [r._replace(x=in_order(to_data(r.x.reshape(k, -1)))) for r in bred]
    return to_data(winner.reshape(k, -1)), run


def _search_projection(
    backend: Backend, k: int, settings: Settings, allowance: Allowance
) -> tuple[Array, Run | None]:
    """Cluster a larger sample in few columns, and return those clusters' means in all."""
    size = max(int(allowance.affordable * backend.n_features / (3 * AXES)), 8 * k)
    rows, weights = thinned(backend, min(size, 2 * _ENOUGH_ROWS * k)).gather()
    narrow = MemoryBackend(project(rows, settings.rng), weights, backend.workers)
    max_time = allowance.settling_deadline - settings.began
    settings = replace(settings, objective=SSE, init="auto", max_time=max_time)
    centers, run = _search(narrow, k, settings, Allowance(settings, narrow, k))
    if run:
        run.history.clear()
    return full_width_means(rows, weights, narrow.labels(centers)), run


def find_centers(backend: Backend, k: int, settings: Settings) -> Solution:
    """Search for `k` centres. There are fewer only if the data have fewer distinct rows."""
    settings = warmed_up(settings, backend)
    objective, allowance = settings.objective, Allowance(settings, backend, k)
    is_rushed = allowance.affordable < min(_ENOUGH_ROWS * k, backend.n_rows)
    search = _search_projection if is_rushed and backend.n_features > 3 * AXES else _search
    centers, run = search(backend, k, settings, allowance)
    history, spent, n_iter = (run.history, run.evaluations, run.iteration) if run else ([], 0, 0)

    passes, tolerance = allowance.polish(spent)
    start = settings.init if isinstance(settings.init, np.ndarray) else None
    rival = None if start is None else measure(backend, objective, start, k)
    steps = list(polish(backend, objective, centers, k, passes, tolerance, settings.deadline))
    best, spent = steps[-1], spent + len(steps) - 1
    if rival is not None and rival.cost < best.cost:
        best = rival
    last = Record(n_iter, spent, time.perf_counter(), best.cost, best.centers)
    return Solution(best, close_history(history, last), spent, n_iter)
