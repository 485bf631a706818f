"""From `min_cluster_size` and `max_cluster_size` to the limits of one fit."""

import math
from typing import Any

import numpy as np

from swarmclust import checks
from swarmclust.backends.base import NO_WEIGHT, Backend
from swarmclust.backends.memory import MemoryBackend
from swarmclust.engines.sizes import SizeLimits
from swarmclust.kernels.arrays import Array
from swarmclust.search.settings import Settings

_NAMES = "min_cluster_size", "max_cluster_size"
_DIGITS = 6  # a share of the rows is rounded to this many decimals, so that 0.1 of 30 is 3


def _refuse_unsupported(backend: Backend, settings: Settings) -> None:
    remedy = None
    if backend.is_sparse:
        remedy = "dense rows. Reduce sparse ones with TruncatedSVD, or call X.toarray()"
    elif not isinstance(backend, MemoryBackend):
        remedy = "rows in memory. Compute a Dask collection, or join a folder's files into one"
    elif settings.cost_function or not settings.objective.is_additive:
        remedy = "objective='sse'. Use that"
    elif not (settings.is_memetic or settings.optimizer is None):
        remedy = "the memetic optimiser or none. Leave optimizer out"
    if remedy:
        raise ValueError(f"Limits on cluster sizes need {remedy}, or drop the limits.")


def read_size_limits(estimator: Any, backend: Backend, settings: Settings) -> SizeLimits | None:
    """Return the estimator's limits as weights of these rows, if it has any."""
    given = {
        name: checks.check_above(name, value, 0, "None")
        for name in _NAMES
        if (value := getattr(estimator, name)) is not None
    }
    if not given:
        return None
    _refuse_unsupported(backend, settings)
    weights = np.concatenate(backend.map(lambda block: block.weights[block.weights > 0]))
    if not len(weights):
        raise ValueError(NO_WEIGHT)
    total = float(weights.sum())
    sizes = {name: value * total if value < 1 else value for name, value in given.items()}
    low, high = sizes.get(_NAMES[0], 0.0), sizes.get(_NAMES[1], max(total, *sizes.values()))
    if low > high:
        raise ValueError(
            f"min_cluster_size ({low:.12g}) is above max_cluster_size ({high:.12g}). Swap them. "
            f"A value below 1 is a share of the total, {total:.12g}."
        )
    if (weights == weights.round()).all():
        low, high = math.ceil(round(low, _DIGITS)), math.floor(round(high, _DIGITS))
    # No cluster may be empty, whatever the minimum.
    limits = SizeLimits(max(low, weights.min()), min(high, total), total, len(weights))
    if limits._replace(low=0).violation(weights.max()):
        raise ValueError(
            f"max_cluster_size allows {high:.12g}, but one row alone counts {weights.max():.12g}. "
            "Raise the limit, or give that weight as several rows."
        )
    return limits


def best_possible_k(limits: SizeLimits | None, k: int, scores: Array, ceiling: int) -> int:
    """Return `k` if the limits allow it, or else the best-scoring or the nearest that they do."""
    if limits is None or k in (possible := limits.possible_k()) or not possible:
        return k
    if possible[0] > ceiling:
        raise ValueError(
            f"max_cluster_size needs {limits.total:.12g} / {limits.high:.12g}, so at least "
            f"{possible[0]} clusters, but max_clusters is {ceiling}. Raise either."
        )
    tried = scores[np.isin(scores["n_clusters"], possible)]
    if len(tried):
        return int(tried["n_clusters"][np.nan_to_num(tried["score"], nan=-np.inf).argmax()])
    return min(max(k, possible[0]), possible[-1])
