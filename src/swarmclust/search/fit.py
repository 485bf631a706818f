"""One fit, from rows to exact centres."""

import time
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.memory import MemoryBackend, thinned
from swarmclust.kernels.arrays import Array
from swarmclust.labels import means_of
from swarmclust.objectives import SSE
from swarmclust.optimizers.driver import Record, Run
from swarmclust.search.allowance import Allowance
from swarmclust.search.evolving import evolve
from swarmclust.search.polish import in_order, measure, polish
from swarmclust.search.projection import is_worth_projecting, project, projected_shape
from swarmclust.search.settings import Settings, Solution, close_history
from swarmclust.search.survey import survey


def _search(
    backend: Backend, k: int, settings: Settings, allowance: Allowance
) -> tuple[Array, Run | None]:
    """Return centres that are ready to polish, and the run that found them, in the data's units."""
    if k == 1 and settings.objective.power == 2:  # one step of the polish reaches the mean
        return backend.limits().mean(axis=0, keepdims=True), None
    effort = settings.effort
    if k == 1:  # a median has one optimum, so the polish makes up for a small sample
        effort = replace(effort, sample_values=0)
    ground = survey(backend, settings.objective, k, effort, settings.rng, allowance.affordable)
    if len(ground.landscape) <= k:
        return ground.rough_centers, None
    run, winner = evolve(settings, allowance, ground, k)
    bred = run.history[1:] or run.history  # the first record is only the fallback
    positions = np.array([winner, *(record.x for record in bred)])
    centers, *found = ground.landscape.to_data(positions.reshape(len(positions), k, -1))
    run.history = [r._replace(x=in_order(x)) for r, x in zip(bred, found, strict=True)]
    return centers, run


def _search_projection(
    backend: Backend, k: int, settings: Settings, allowance: Allowance
) -> tuple[Array, Run | None]:
    """Cluster a larger sample in few columns, and return those clusters' means in all."""
    size, axes = projected_shape(allowance.affordable, backend.n_rows, backend.n_features, k)
    rows, weights = thinned(backend, size).gather()
    narrow = MemoryBackend(project(rows, axes, settings.rng), weights, backend.workers)
    max_time = allowance.settling_deadline - settings.began
    settings = replace(settings, objective=SSE, init="auto", max_time=max_time)
    centers, run = _search(narrow, k, settings, Allowance(settings, narrow, k))
    if run:
        run.history.clear()
    return means_of(rows, narrow.labels(centers), weights).astype(np.float64), run


def find_centers(backend: Backend, k: int, settings: Settings) -> Solution:
    """Search for `k` centres. There are fewer only if the data have fewer distinct rows."""
    objective, allowance = settings.objective, Allowance(settings, backend, k)
    is_rushed = is_worth_projecting(allowance.affordable, backend.n_rows, backend.n_features, k)
    search = _search_projection if is_rushed else _search
    centers, run = search(backend, k, settings, allowance)
    history, spent, n_iter = (run.history, run.evaluations, run.iteration) if run else ([], 0, 0)

    passes, tolerance = allowance.polish(spent)
    start = settings.init if isinstance(settings.init, np.ndarray) else None
    rival = None if start is None else measure(backend, objective, start, k)
    best, steps = polish(backend, objective, centers, k, passes, tolerance, allowance.deadline)
    spent += steps
    if rival is not None and rival.cost < best.cost:
        best = rival
    last = Record(n_iter, spent, time.perf_counter(), best.cost, best.centers)
    return Solution(best, close_history(history, last), spent, n_iter)
