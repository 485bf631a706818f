"""One fit, from rows to exact centres."""

import math
import time
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend, pass_work
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers import Memetic, Swarm
from swarmclust.optimizers.base import Brood
from swarmclust.optimizers.driver import UNLIMITED, Budget, Record, Run
from swarmclust.search.effort import Effort
from swarmclust.search.nursery import Nursery, make_plan
from swarmclust.search.polish import in_order, measure, polish
from swarmclust.search.settings import Settings, Solution
from swarmclust.search.survey import Survey, survey

_CALL_WORK = 3e6  # the interpreter's share of an exact pass, in multiply-adds
_MOST_PASSES = 300
_ROUNDING = 1e-15
_FINALISTS = 2
_RIVALRY = 0.005  # pooling misjudges costs by less than this share


def _budget(settings: Settings, effort: Effort, ground: Survey) -> Budget:
    """Return the search's budget: the user's, less what finishing needs, or else the effort's."""
    if not settings.has_budget:
        return Budget(
            iterations=effort.iterations, patience=effort.patience, tolerance=effort.tolerance
        )
    evaluations, deadline = settings.max_evaluations or UNLIMITED, settings.deadline
    if deadline < math.inf:
        seconds, left = ground.pass_seconds(), deadline - time.perf_counter()
        passes = 3 if ground.is_whole else 1 + effort.polish_passes
        deadline -= max(min(passes * seconds + 0.03 * left, 0.4 * left), 1.2 * seconds)
    iterations = UNLIMITED if settings.max_iter is None else settings.max_iter
    return Budget(
        max(1, evaluations - ground.evaluations - min(evaluations // 5, 60)), iterations, deadline
    )


def _breed(settings: Settings, ground: Survey, k: int) -> tuple[Run, Array]:
    """Run the memetic search, settle its best few on the finest points, and return the winner."""
    effort, objective, workers = settings.effort, settings.objective, ground.backend.workers
    coarse = ground.pooled(effort)
    work = pass_work(len(coarse), ground.backend.n_features, k)
    effort = effort.sized(k, work / objective.ruggedness, len(ground.landscape) / len(coarse))
    if objective.fuzziness:  # few, deep optima: more starts find more than more moves do
        effort = replace(
            effort, moves=(effort.moves + 1) // 2, population=effort.population * 2 - 2
        )
    plan = make_plan(k, effort.moves, effort.tolerance)
    nursery = Nursery(coarse, objective, k, plan, workers)
    run = Run(nursery, _budget(settings, effort, ground), settings.rng)
    nursery.deadline = run.budget.deadline
    if isinstance(settings.init, np.ndarray):
        nursery.heirloom = ground.landscape.from_data(settings.init).ravel()
    cost = ground.rough_cost * ground.landscape.cost_unit(objective)
    run.note(Swarm(ground.rough.reshape(1, -1), np.array([cost])), 0)
    run.drive(settings.optimizer or Memetic(effort.population, effort.brood), settings.watch)

    allowance = (
        ((settings.max_evaluations or UNLIMITED) - ground.evaluations - run.evaluations) * 3 // 4
    )
    if allowance < 1 or time.perf_counter() > run.budget.deadline + ground.pass_seconds_known:
        return run, run.best
    is_pooled = nursery.landscape is not ground.landscape
    finalists = [
        (record.x,)
        for record in run.history[::-1][: _FINALISTS if is_pooled else 1]
        if record.cost <= run.best_cost * (1 + _RIVALRY)
    ]
    plan = make_plan(k, 0, effort.tolerance / (30 if is_pooled else 3000), caution=1.0)
    if is_pooled:
        nursery.release()
        nursery = Nursery(ground.landscape, objective, k, plan, workers)
    nursery.plan, nursery.deadline = plan, (run.budget.deadline + settings.deadline) / 2
    settled, used = nursery.evaluate(
        Brood(finalists), min(allowance, 2 * _MOST_PASSES), settings.rng
    )
    run.note(settled, used)
    return run, settled.best if np.isfinite(settled.cost).any() else run.best


def _closed(history: list[Record], last: Record) -> list[Record]:
    """End `history` on the exact result, scaling its estimates if they ran below that."""
    if history and history[-1].cost <= last.cost * (1 + 1e-6):
        *history, estimate = history
        ratio = last.cost / estimate.cost if estimate.cost > 0 else 1.0
        if ratio > 1 + 1e-6:
            history = [record._replace(cost=record.cost * ratio) for record in history]
        elif ratio > 1 - 1e-6:  # the same solution, so it keeps the moment when it was found
            last = estimate._replace(cost=last.cost, x=last.x)
    return [*(record for record in history if record.cost > last.cost), last]


def find_centers(backend: Backend, k: int, settings: Settings) -> Solution:
    """Search for `k` centres. There are fewer only if the data have fewer distinct rows."""
    objective, effort = settings.objective, settings.effort
    ground = survey(backend, objective, k, effort, settings.rng)
    centers, history, spent, n_iter = ground.rough_centers, [], ground.evaluations, 0
    if len(ground.landscape) > k > 1:
        run, winner = _breed(settings, ground, k)
        centers = ground.landscape.to_data(winner.reshape(k, -1))
        spent, n_iter = spent + run.evaluations, run.iteration
        history = [
            record._replace(
                evaluations=record.evaluations + ground.evaluations,
                x=in_order(ground.landscape.to_data(record.x.reshape(k, -1))),
            )
            for record in run.history
        ]

    cheap = min(
        int(effort.cheap_polish / (pass_work(backend.n_rows, backend.n_features, k) + _CALL_WORK)),
        _MOST_PASSES,
    )
    passes = min(
        max(cheap, effort.polish_passes),
        backend.most_steps,
        (settings.max_evaluations or UNLIMITED) - spent,
    )
    rounding = _ROUNDING if objective.fuzziness is None else _ROUNDING**0.75
    tolerance = rounding if cheap > 4 * effort.polish_passes else effort.tolerance / 10
    start = settings.init if isinstance(settings.init, np.ndarray) else None
    rival = None if start is None else measure(backend, objective, start, k)
    steps = list(polish(backend, objective, centers, k, passes, tolerance, settings.deadline))
    best, spent = steps[-1], spent + len(steps) - 1
    if rival is not None and rival.cost < best.cost:
        best = rival
    last = Record(n_iter, spent, time.perf_counter(), best.cost, best.centers)
    return Solution(best, _closed(history, last), spent, n_iter)
