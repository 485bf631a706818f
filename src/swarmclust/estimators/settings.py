"""From an estimator's parameters to a search's settings."""

from dataclasses import replace
from typing import Any

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.common import checks
from swarmclust.estimators.rows import check_centers
from swarmclust.estimators.sizes import read_size_limits
from swarmclust.estimators.sparse import check_sparse_search
from swarmclust.kernels.arrays import Array
from swarmclust.metrics import index_named
from swarmclust.objectives import Objective
from swarmclust.optimizers import Memetic, resolve
from swarmclust.optimizers.baselines import OneStart
from swarmclust.optimizers.driver import Searcher
from swarmclust.search.custom import cost_function_of
from swarmclust.search.effort import EFFORTS
from swarmclust.search.settings import INITS, REFINEMENTS, Settings
from swarmclust.search.strategies import MemeticStrategy, OneStartStrategy, Strategy, VectorStrategy

_MOST_PAIRED_CLUSTERS = 2**15  # where work and memory grow with the square of the clusters


def check_many_clusters(
    settings: Settings, backend: Backend, k: int, is_auto: bool = False
) -> None:
    """Refuse very many clusters, unless the search has work and memory in proportion to them."""
    if k <= _MOST_PAIRED_CLUSTERS:
        return
    only_refines = settings.strategy is OneStartStrategy and settings.given_centers is not None
    if is_auto:
        cause = "a choice of n_clusters. Give n_clusters a number"
    elif backend.is_sparse:
        cause = "sparse rows. Reduce them with sklearn.decomposition.TruncatedSVD"
    elif settings.objective.fuzziness:
        cause = "fuzzy c-means. Use SwarmKMeans"
    elif settings.strategy is MemeticStrategy or (only_refines and backend.is_in_memory):
        return
    else:
        cause = "any search but the default. Use SwarmKMeans, and leave optimizer out"
    raise ValueError(
        f"{k:,} clusters are more than the limit of {_MOST_PAIRED_CLUSTERS:,} for {cause}, or ask "
        "for fewer clusters."
    )


def _checked_centers(init: Any, k: int, d: int) -> Array:
    if np.ndim(init) != 2:
        raise ValueError(
            f"init must be one of {', '.join(map(repr, INITS))}, or centres of shape {(k, d)}; "
            f"got {init!r:.60}."
        )
    centers = check_centers("init", init, d)
    if len(centers) != k:
        raise ValueError(
            f"init has shape {centers.shape}. Give one centre a row, with shape {(k, d)}."
        )
    return centers


def _strategy(
    optimizer: Any, refine: str, objective: Any
) -> tuple[type[Strategy], Searcher | None]:
    """Return the strategy that `optimizer` calls for, and the optimiser that it runs."""
    if optimizer is None or isinstance(optimizer, OneStart):
        return OneStartStrategy, None
    is_default = isinstance(optimizer, str) and optimizer.lower() == "memetic"
    if not (is_default or isinstance(optimizer, Memetic)):
        return VectorStrategy, resolve(optimizer)
    if is_default and index_named(objective):  # the default's moves cannot follow an index
        return VectorStrategy, resolve("pso")
    if cost_function_of(objective):
        raise ValueError(
            "The memetic optimiser cannot follow an index or a callable objective, as its moves "
            "lower distances. Choose another, such as optimizer='pso' with refine='none'."
        )
    if refine != "each":
        raise ValueError(
            f"The memetic optimiser needs refine='each'; got refine={refine!r}. Leave refine out, "
            "or choose another optimiser, such as optimizer='pso'."
        )
    return MemeticStrategy, None if is_default else resolve(optimizer)


def read_settings(
    estimator: Any, objective: Objective, backend: Backend, k: int, began: float
) -> Settings:
    """Check an estimator's search parameters, for `k` centres among the rows of `backend`."""
    refine = checks.check_choice("refine", estimator.refine, REFINEMENTS)
    named = estimator.objective
    if k < 2 and index_named(named):
        raise ValueError(f"objective={named!r} needs two clusters or more; got n_clusters={k}.")
    strategy, optimizer = _strategy(estimator.optimizer, refine, named)
    init, given_centers = estimator.init, None
    if not isinstance(init, str):
        given_centers = objective.admit(_checked_centers(init, k, backend.n_features))
        init = "auto"
    max_time = estimator.max_time
    settings = Settings(
        objective=objective,
        effort=EFFORTS[checks.check_choice("effort", estimator.effort, EFFORTS)],
        rng=checks.check_seed(estimator.random_state),
        strategy=strategy,
        optimizer=optimizer,
        refine=refine,
        init=checks.check_choice("init", init, INITS),
        given_centers=given_centers,
        max_time=None if max_time is None else checks.check_above("max_time", max_time, 0, "None"),
        max_evaluations=checks.check_optional_count("max_evaluations", estimator.max_evaluations),
        max_iter=checks.check_optional_count("max_iter", estimator.max_iter),
        cost_function=cost_function_of(named),
        began=began,
    )
    check_many_clusters(settings, backend, k, checks.is_auto(estimator.n_clusters))
    if backend.is_sparse:
        check_sparse_search(settings, k, backend.n_features)
    least, most = estimator.min_cluster_size, estimator.max_cluster_size
    if least is None and most is None:
        return settings
    return replace(settings, size_limits=read_size_limits(least, most, backend, settings))
