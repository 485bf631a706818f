"""A fitted model's clusters as a hierarchy, in SciPy's form."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.validation import check_is_fitted

from swarmclust.backends.workers import Workers
from swarmclust.common.arrays import Array
from swarmclust.density.merges import Merge, merges_of
from swarmclust.estimators.neighbors import NeighborClusterer
from swarmclust.estimators.rows import check_centers

_MOST_CLUSTERS = 32_768  # the time grows with their square, to about a minute for wide centres
_BLOCK_PAIRS = 2**21  # 16 MB of prices
_LEAST_WEIGHT = 1e-12  # of the heaviest cluster, so that an empty one joins its nearest


def _cheapest_partners(centers: Array, weights: Array, clusters: Array) -> Array:
    """Return the other cluster that each of some `clusters` is cheapest to merge with."""
    lengths, partners = np.vecdot(centers, centers), []
    for block in np.array_split(clusters, 1 + len(clusters) * len(centers) // _BLOCK_PAIRS):
        prices = lengths[block, None] - 2 * centers[block] @ centers.T + lengths
        prices /= 1 / weights[block, None] + 1 / weights
        prices[np.arange(len(block)), block] = np.inf
        partners.append(prices.argmin(axis=1))
    return np.concatenate(partners)


def _ward(centers: Array, weights: Array) -> list[Merge]:
    """Merge by Ward's rule. A merge brings no cluster nearer, so mutual partners merge at once."""
    centers = centers - centers.mean(axis=0)
    weights = weights.clip(_LEAST_WEIGHT * weights.max())
    names: Array = np.arange(len(centers))
    partners = np.zeros_like(names)
    is_stale: Array = np.ones(len(names), bool)
    merges: list[Merge] = []
    while len(names) > 1:
        places = np.arange(len(names))
        partners[is_stale] = _cheapest_partners(centers, weights, places[is_stale])
        heights = np.linalg.norm(centers - centers[partners], axis=1)
        heights *= np.sqrt(2 / (1 / weights + 1 / weights[partners]))
        a = np.flatnonzero((partners[partners] == places) & (places < partners))
        a = a if len(a) else heights.argmin(keepdims=True)  # ties can make a cycle of partners
        b = partners[a]
        merges += zip(names[a], names[b], heights[a], strict=True)
        weights[a] += weights[b]
        centers[a] += (centers[b] - centers[a]) * (weights[b] / weights[a])[:, None]
        is_kept = ~np.isin(places, b)
        is_stale = np.isin(partners, [a, b])
        partners = (is_kept.cumsum() - 1)[partners[is_kept]]
        names, centers, weights, is_stale = (
            it[is_kept] for it in (names, centers, weights, is_stale)
        )
    return merges


def _weights(model: Any, centers: Array) -> Array:
    """Return the weight of the rows that each centre stands for, or ones if that is unknown."""
    weights, k = getattr(model, "_cluster_weights", None), len(centers)
    if (stream := getattr(model, "_stream", None)) is not None:  # its labels are one batch's
        summary = stream.points()
        weights = np.bincount(pairwise_distances_argmin(summary.rows, centers), summary.weights, k)
    elif weights is None and isinstance(labels := getattr(model, "labels_", None), np.ndarray):
        weights = np.bincount(labels[labels >= 0], minlength=k)
    if weights is None or len(weights) != k or not weights.any():
        return np.ones(k)
    return np.array(weights, np.float64)


def _matrix(merges: list[Merge]) -> Array:
    """Number the merges from the lowest, each after the clusters and the merges below it."""
    k = len(merges) + 1
    groups = DisjointSet(range(k))
    numbers = list(range(k))
    rows: list[tuple[float, ...]] = []
    for a, b, height in sorted(merges, key=lambda merge: merge[2]):
        sides = sorted([numbers[groups[a]], numbers[groups[b]]])
        groups.merge(a, b)
        numbers[groups[a]] = k + len(rows)
        rows.append((*sides, height, groups.subset_size(a)))
    return np.array(rows, np.float64).reshape(-1, 4)


def _check_count(n_clusters: int) -> None:
    if n_clusters > _MOST_CLUSTERS:
        raise ValueError(
            f"linkage takes at most {_MOST_CLUSTERS:,} clusters, as its time grows with their "
            f"square; the model has {n_clusters:,}. Fit SwarmKMeans with fewer clusters to its "
            "cluster_centers_, and pass that model."
        )


def linkage(model: Any) -> Array:
    """Return the hierarchy of a fitted model's clusters, for SciPy's `dendrogram` and `fcluster`.

    Centres merge by Ward's rule, each with the weight of its rows, in the model's metric. The
    heights are those of SciPy's ``method="ward"``.

    Density peaks that touch merge as they do in a fit: at the densest saddle or, in many
    dimensions, where most neighbours link them. The rest then merge nearest first. Only the order
    of these heights has a meaning, and sample weights play no part in it.

    Parameters:
        model: A fitted or loaded estimator, or a pipeline that ends in one. It may have up to
            32,768 clusters, since the time grows with their square.

    Returns:
        SciPy's linkage matrix, of shape (n_clusters - 1, 4). Leaf `i` is the cluster with label
        `i`, and the last column counts clusters.

    Examples:
        >>> from swarmclust import SwarmKMeans
        >>> linkage(SwarmKMeans(3).fit([[0], [2], [10]]))[:, 2].round(1).tolist()
        [2.0, 10.4]
    """
    while hasattr(model, "steps"):
        model = model.steps[-1][1]
    if isinstance(model, NeighborClusterer):
        check_is_fitted(model, "points_")
        _check_count(model.n_clusters_)
        if model.n_clusters_ < 2:
            return _matrix([])
        with Workers(model.n_threads) as workers:
            return _matrix(merges_of(model._model().tree, model.point_labels_, workers))
    if not hasattr(model, "cluster_centers_"):
        if not hasattr(model, "fit"):
            raise TypeError(
                f"linkage takes a fitted estimator or pipeline; got {type(model).__name__}. "
                "Of a result of segment, pass its pipeline."
            )
        check_is_fitted(model, "cluster_centers_")
    given = model.cluster_centers_
    centers = check_centers("cluster_centers_", given, np.shape(given)[-1])
    _check_count(len(centers))
    weights = _weights(model, centers)
    if (whitening := getattr(model, "whitening_", None)) is not None:
        centers = (centers - centers.mean(axis=0)) @ whitening
    return _matrix(_ward(centers, weights))
