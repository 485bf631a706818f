"""One fit by any optimiser that moves in the unit cube."""

import math
import time
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.optimizers.base import Searcher
from swarmclust.optimizers.baselines import OneStart
from swarmclust.optimizers.driver import UNLIMITED, Budget, Record, Run
from swarmclust.search.allowance import Allowance
from swarmclust.search.cube import Cube
from swarmclust.search.finishing import Finish
from swarmclust.search.judging import Contest, Judge
from swarmclust.search.polish import Exact, in_order
from swarmclust.search.scoring import Scorer
from swarmclust.search.settings import Settings, Solution, close_history
from swarmclust.search.survey import survey

_SWARM_OVER_CHILD = 16  # a swarm needs this many times the passes of one memetic child


def _budget(settings: Settings, allowance: Allowance, spent: int) -> Budget:
    """Return the user's budget less what is spent and what finishing needs, or the effort's."""
    # An iteration without local search costs a tenth as much, and gains as much less.
    effort, scale = settings.effort, 1 if settings.refine == "each" else 10
    iterations, patience = 3 * scale * effort.iterations, 2 * scale * effort.patience
    return allowance.search(replace(effort, iterations=iterations, patience=patience), spent)


def _falling(records: list[Record]) -> list[Record]:
    """Return the records that beat all before them."""
    kept: list[Record] = []
    for record in records:
        if record.cost < (kept[-1].cost if kept else math.inf):
            kept.append(record)
    return kept


def _alone(best: Exact) -> Solution:
    """Return the solution of a fit that had one candidate."""
    return Solution(best, [Record(0, 1, time.perf_counter(), best.cost, best.centers)], 1, 0)


def search_cube(backend: Backend, k: int, settings: Settings, optimizer: Searcher) -> Solution:
    """Search for `k` centres. There are fewer only if the data have fewer distinct rows."""
    judge = Judge(settings.criterion, backend) if settings.criterion else None
    allowance, is_plain = Allowance(settings, backend, k), isinstance(optimizer, OneStart)
    rows = allowance.affordable / _SWARM_OVER_CHILD
    ground = survey(
        backend, settings.objective, k, settings.effort, settings.rng, rows, in_columns=True
    )
    finish = Finish(ground, k, settings, judge, allowance.deadline)
    if len(ground.landscape) <= k:
        return _alone(finish.measure(ground.rough_centers))
    allowed, spent, given = settings.max_evaluations or UNLIMITED, 0, None
    if isinstance(settings.init, np.ndarray):
        given, spent = _alone(finish.measure(settings.init)), 1
        if allowed == 1:
            return given

    cube, budget = Cube(ground, k, settings.init), _budget(settings, allowance, spent)
    refines = settings.refine == "each" and not is_plain
    scorer = Scorer(cube, settings.effort.tolerance if refines else None, budget.deadline)
    contest = Contest(judge, scorer) if judge else None
    run = Run(contest or scorer, budget, settings.rng)
    run.drive(optimizer, settings.watch)
    found = cube.centers(np.array([record.x for record in run.history]))
    records = [
        record._replace(evaluations=record.evaluations + spent, x=in_order(centers))
        for record, centers in zip(run.history, found, strict=True)
    ]

    spent += run.evaluations
    best = finish.run(scorer, run.best, contest.winner if contest else None, allowed - spent)
    if given:
        records, best = given.history + records, min(best, given.best, key=lambda e: e.cost)
    if judge and not math.isfinite(best.cost):
        raise ValueError("objective returned no finite value. Make it return a number to lower.")
    records += [
        step._replace(
            iteration=step.iteration if is_plain else run.iteration,
            evaluations=step.evaluations + spent,
        )
        for step in finish.trail
        if step.cost >= best.cost
    ]
    n_iter, spent = finish.steps if is_plain else run.iteration, spent + finish.used
    last = Record(n_iter, spent, time.perf_counter(), best.cost, best.centers)
    return Solution(best, close_history(_falling(records), last), spent, n_iter)
