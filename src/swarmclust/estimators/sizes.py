"""From `min_cluster_size` and `max_cluster_size` to the limits of one fit."""

import math
from bisect import bisect_left
from typing import Any

import numpy as np

from swarmclust.backends.base import NO_WEIGHT, Backend
from swarmclust.common import checks
from swarmclust.engines.limits.sizes import SizeLimits
from swarmclust.kernels.arrays import Array
from swarmclust.search.packing import heaviest_first
from swarmclust.search.selection import default_ceiling
from swarmclust.search.settings import Settings

_NAMES = "min_cluster_size", "max_cluster_size"
_DIGITS = 6  # a share of the rows is rounded to this many decimals, so that 0.1 of 30 is 3


def has_size_limits(estimator: Any) -> bool:
    """Whether an estimator, of any kind, has a least or a greatest size for its clusters."""
    return any(getattr(estimator, name, None) is not None for name in _NAMES)


def _counted_weights(backend: Backend) -> Array:
    return np.concatenate(backend.map(lambda block: block.weights[block.weights > 0]))


def _refuse_unsupported(backend: Backend, settings: Settings) -> None:
    remedy = None
    if backend.is_sparse:
        remedy = "dense rows. Reduce sparse ones with TruncatedSVD, or call X.toarray()"
    elif not backend.is_in_memory:
        remedy = "rows in memory. Compute a Dask collection, or join a folder's files into one"
    elif settings.cost_function or not settings.objective.is_additive:
        remedy = "objective='sse'. Use that"
    elif settings.strategy.draws_vectors:
        remedy = "the memetic optimiser or none. Leave optimizer out"
    if remedy:
        raise ValueError(f"Limits on cluster sizes need {remedy}, or drop the limits.")


def _as_weight(name: str, value: Any, total: float) -> float:
    """Return a limit as a weight. One below 1 is a share of the `total`."""
    size = checks.check_above(name, value, 0, "None")
    return size * total if size < 1 else size


def read_size_limits(least: Any, most: Any, backend: Backend, settings: Settings) -> SizeLimits:
    """Return the limits on a cluster's size, of which one may be None, as weights of these rows."""
    _refuse_unsupported(backend, settings)
    weights = _counted_weights(backend)
    if not len(weights):
        raise ValueError(NO_WEIGHT)
    total = float(weights.sum())
    low = 0.0 if least is None else _as_weight("min_cluster_size", least, total)
    high = max(total, low) if most is None else _as_weight("max_cluster_size", most, total)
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


def needs_many_clusters(limits: SizeLimits, ceiling: int | None, n_rows: int) -> bool:
    """Whether the limits leave no choice below `ceiling`, or below the default one if it is None.

    Raises:
        ValueError: They need more clusters than a `ceiling` that was given.
    """
    fewest = limits.possible_k().start
    if ceiling is None:
        return fewest >= default_ceiling(n_rows)
    if fewest > ceiling:
        raise ValueError(
            f"max_cluster_size needs {limits.total:.12g} / {limits.high:.12g}, so at least "
            f"{fewest} clusters, but max_clusters is {ceiling}. Raise either."
        )
    return fewest >= ceiling


def best_possible_k(limits: SizeLimits, k: int, scores: Array, backend: Backend, most: int) -> int:
    """Return `k` if the limits allow it, or else the best-scoring or the nearest that they do.

    Whole weighted rows may need more clusters than their total does, up to `most`.
    """
    if not (possible := limits.possible_k()):
        return k
    tried = scores[np.isin(scores["n_clusters"], possible)]
    if k not in possible and len(tried):
        k = int(tried["n_clusters"][np.nan_to_num(tried["score"], nan=-np.inf).argmax()])
    k = min(max(k, possible[0]), possible[-1])
    weights = _counted_weights(backend)

    def has_room(n_clusters: int) -> bool:
        sizes = np.bincount(heaviest_first(weights, n_clusters), weights)
        return not limits._replace(low=0).violation(sizes.max())

    if (weights == 1).all() or has_room(k):
        return k
    more = range(k + 1, min(possible[-1], most) + 1)
    place = bisect_left(more, True, key=has_room)
    return more[place] if place < len(more) else k
