"""Choosing the number of clusters by a custom objective.

A full search at every k would leave each a sliver of the budget. So the objective first scores a
quick k-means result at each k, and the optimiser then searches only the few best.
"""

import math
from dataclasses import replace

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.common import clock
from swarmclust.kernels.arrays import Array
from swarmclust.metrics import IndexCost
from swarmclust.optimizers.driver import UNLIMITED, Record
from swarmclust.search.candidates import SCORES
from swarmclust.search.custom import CustomObjective
from swarmclust.search.effort import EFFORTS
from swarmclust.search.fit import CenterFit, FitResult
from swarmclust.search.history import close_history
from swarmclust.search.local_search import Assignment
from swarmclust.search.settings import CostFunction, Settings
from swarmclust.search.strategies import MemeticStrategy

_SEARCHED = 3  # k-means may be far from the objective's optimum, so the runners-up are searched too
_SCREENING_SHARE = 0.5  # of the evaluations and of the time, at most
_FEWEST_PASSES = 6  # Each k gets at least a rough descent.
_MOST_PASSES = 40  # These allow a few whole descents.
_ROWS_A_CLUSTER = 2  # past this k some clusters must be single rows, which flatter most indices


def _candidates(n_rows: int, ceiling: int, evaluations: int) -> list[int]:
    """Return every k from 2, or as many on a geometric grid as `evaluations` can screen."""
    top = max(min(ceiling, n_rows // _ROWS_A_CLUSTER), 2)
    if (count := evaluations // _FEWEST_PASSES) >= top - 1:
        return list(range(2, top + 1))
    return np.unique(np.geomspace(2, top, max(count, 1)).round().astype(int)).tolist()


def _screen(
    backend: Backend, ks: list[int], evaluations: int, settings: Settings
) -> tuple[dict[int, Assignment], int]:
    """Return k-means at each of `ks` that there are time and rows for, and the evaluations made."""
    quick = Settings(
        settings.objective,
        EFFORTS["fast"],
        settings.rng,
        MemeticStrategy,
        max_time=settings.max_time and _SCREENING_SHARE * settings.max_time,
        max_evaluations=min(evaluations // len(ks), _MOST_PASSES) - 1,  # one is the objective's
        began=settings.began,
    )
    found, spent = {}, 0
    for k in ks:
        result = CenterFit(backend, k, quick).run()
        found[len(result.best.centers)] = result.best
        spent += result.n_evaluations + 1
        if len(result.best.centers) < k or clock.now() - quick.began > (quick.max_time or math.inf):
            break
    return found, spent


def _share(settings: Settings, spent: int, searches: int) -> Settings:
    """Return `settings` with an equal share, for one of `searches`, of the budget that is left."""
    evaluations, seconds, now = settings.max_evaluations, settings.max_time, clock.now()
    return replace(
        settings,
        max_evaluations=evaluations and (evaluations - spent) // searches,
        max_time=seconds and (settings.began + seconds - now) / searches,
        began=now,
    )


def fit_choosing_k(
    backend: Backend, ceiling: int, function: CostFunction, settings: Settings
) -> tuple[FitResult, Array]:
    """Return the fit of lowest cost from 2 to `ceiling` clusters, and the lowest cost at each k."""
    custom = CustomObjective(function, backend)
    if isinstance(function, IndexCost):
        ceiling = min(ceiling, function.most_clusters(backend.n_rows))
    evaluations = int(_SCREENING_SHARE * (settings.max_evaluations or UNLIMITED))
    if len(ks := _candidates(backend.n_rows, ceiling, evaluations)) == 1:
        return CenterFit(backend, min(ks[0], backend.n_rows), settings).run(), np.zeros(0, SCORES)
    screened, spent = _screen(backend, ks, evaluations, settings)
    costs = {k: custom.cost(found.centers) for k, found in screened.items()}
    leaders = sorted(costs, key=costs.__getitem__)[:_SEARCHED]
    results: dict[int, FitResult] = {}
    history: list[Record] = []
    for place, k in enumerate(leaders):
        if place and math.isinf(costs[k]):  # the objective rules this k out
            break
        part = _share(settings, spent, len(leaders) - place)
        if settings.refine != "none":  # otherwise k-means must not help the optimiser
            part = replace(part, given_centers=screened[k].centers)
        results[k] = result = CenterFit(backend, k, part).run()
        history += [r._replace(evaluations=spent + r.evaluations) for r in result.history]
        costs[k] = result.best.cost
        spent += result.n_evaluations
    best = results[min(results, key=lambda k: (costs[k], k))]
    scores = np.zeros(len(costs), SCORES)
    scores["n_clusters"], scores["cost"] = list(costs), list(costs.values())
    scores["score"] = -scores["cost"]
    scores["votes"] = np.nan  # The objective judges all rows at once.
    last = next(record for record in history if record.x is best.history[-1].x)
    return best._replace(history=close_history(history, last), n_evaluations=spent), scores
