"""Sends a fit to the search that suits its optimiser."""

import functools
import time
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective, fuzzy
from swarmclust.optimizers import Memetic
from swarmclust.optimizers.baselines import RandomSearch
from swarmclust.search.effort import EFFORTS
from swarmclust.search.fit import find_centers
from swarmclust.search.settings import Settings, Solution


@functools.cache
def _rehearse(objective: Objective, dtype: type, refine: str | None) -> None:
    """Fit made-up rows: by the memetic optimiser, or by another with `refine`."""
    rng = np.random.default_rng(0)
    rows: Array = rng.random((9 if refine else 9000, 2)).astype(dtype)
    settings = Settings(objective, EFFORTS["fast"], rng)
    if refine:
        settings = replace(settings, optimizer=RandomSearch(1), refine=refine, max_iter=1)
    with Workers(1) as workers:
        solve(MemoryBackend(rows, None, workers), 2, settings)


def _warmed_up(settings: Settings, backend: Backend, *, breeds: bool) -> Settings:
    """Compile or load the kernels off the clock, so a first timed fit is as good as the next."""
    began, objective = time.perf_counter(), settings.objective
    refinements = {"none"} if settings.refine == "none" else {"none", "each", settings.refine}
    for refine in [None] if breeds else refinements:
        _rehearse(fuzzy(2.0) if objective.fuzziness else objective, backend.dtype, refine)
    return replace(settings, began=settings.began + time.perf_counter() - began)


def solve(backend: Backend, k: int, settings: Settings) -> Solution:
    """Return `k` centres, or one for each distinct row if there are fewer."""
    swarm = None if isinstance(settings.optimizer, Memetic) else settings.optimizer
    if settings.max_time is not None:
        settings = _warmed_up(settings, backend, breeds=swarm is None)
    if swarm is None:
        return find_centers(backend, k, settings)
    from swarmclust.search.swarming import search_cube  # the default fit never pays for this

    return search_cube(backend, k, settings, swarm)
