"""Noise: the points that are far sparser than their cluster, and how firmly the others belong.

Density is compared through the radius of a neighbourhood, which means the same in any dimension.
"""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from swarmclust.common.labels import means_of, sorted_runs
from swarmclust.density.graph import (
    EDGES,
    MAD_TO_DEVIATION,
    MOST_FLAT_COLUMNS,
    SMALLEST_CLUSTER,
    NeighborGraph,
)
from swarmclust.density.tree import near_together
from swarmclust.kernels.arrays import Array

_DEVIATIONS = 3.5  # marks up to 4% of a Gaussian; with more, noise beside a flat cluster is missed
_MOST_DIMENSIONS = 4  # in more, estimates of density spread far more than sampling explains
_BACKGROUND = 25.0  # a background is this many times sparser than the clusters that lie in it
_CONTACT = 0.05  # a cluster lies apart from others if a smaller share of its edges leads to them
_PROBES = 256  # random places at which the background is measured
_EMPTIEST = 0.9  # the quantile of the probes' radii that stands for the background
_ABOVE_BACKGROUND = 5.0  # times that density, which nearly all of an even background stays below
_LIKE_BACKGROUND = 2.5  # times that density, which most of a chance clump in it stays below
_TOWARDS_BACKGROUND = 0.6  # of the way from a cluster's core, within which no point is noise
_REACH = 3.0  # times the distance from the lower quartile to the median: two deviations
CORE = 0.25  # the densest share of a cluster, whose points belong to it fully


def _n_neighbors(graph: NeighborGraph) -> int:
    """Return the neighbours to measure over: so few that they lie within the smallest island."""
    return min(SMALLEST_CLUSTER - 1, max(len(graph) // 6, 1))


def log_radii(graph: NeighborGraph) -> Array:
    """Return the log radius that a neighbourhood of unweighted points would have."""
    return graph.sparsity(_n_neighbors(graph)) / graph.dimension


def background_contrast(graph: NeighborGraph) -> float:
    """Return how far the log radii of a background lie above those of the clusters in it."""
    return math.log(_BACKGROUND) / min(graph.dimension, _MOST_DIMENSIONS)


class _Ranking:
    """The values of each cluster's points, in rising order."""

    def __init__(self, values: Array, labels: Array) -> None:
        order = values.argsort()
        runs, bounds = sorted_runs(labels[order])
        self.points, self.starts, self.sizes = order[runs], bounds[:-1], np.diff(bounds)
        self.values = values[self.points]

    def quantile(self, share: float, counts: Array | None = None) -> Array:
        """Return a quantile for each cluster, of all its values or of the lowest `counts`."""
        counts = self.sizes if counts is None else counts
        return self.values[self.starts + (share * counts).astype(int)]

    def count_below(self, values: Array, limits: Array) -> Array:
        """Return how many of each cluster's `values`, in this order, are at most its limit."""
        return np.add.reduceat(values <= limits.repeat(self.sizes), self.starts, dtype=int)


def _clipped(graph: NeighborGraph, radii: _Ranking) -> Array:
    """Return the log radius past which each cluster's points are outliers.

    This is sigma clipping. It starts from the core, as noise may be most of a cluster's points.
    """
    sampling_error = 1 / math.sqrt(EDGES) / min(graph.dimension, _MOST_DIMENSIONS)
    limits = radii.quantile(CORE)
    kept = np.zeros_like(radii.sizes)
    while ((grown := radii.count_below(radii.values, limits)) > kept).any():
        kept = np.maximum(kept, grown)
        lower, middle, upper = (radii.quantile(share, kept) for share in (0.25, 0.5, 0.75))
        deviations = (MAD_TO_DEVIATION * (upper - lower) / 2).clip(sampling_error)
        limits = middle + _DEVIATIONS * deviations
    return limits


def _backgrounds(graph: NeighborGraph, labels: Array) -> Array:
    """Return the log radius of the background that each cluster lies in, if it can be measured.

    It is measured at random places in the box round each group of connected clusters. Noise leaves
    no large void there, and without noise the emptiest places are far from every point.
    """
    rows, k = graph.tree.rows, _n_neighbors(graph)
    if rows.shape[1] > MOST_FLAT_COLUMNS:
        return np.full(labels.max() + 1, np.inf)
    groups = connected_components(graph.crossings(labels), directed=False)[1]
    order, bounds = sorted_runs(groups[labels])
    columns = np.ascontiguousarray(rows.take(order, axis=0).T)
    lows, highs = (end.reduceat(columns, bounds[:-1], axis=1).T for end in (np.minimum, np.maximum))
    counts = (np.diff(bounds) // k).clip(1, _PROBES)  # one for each neighbourhood is enough
    owners, turns = np.nonzero(np.arange(_PROBES) < counts[:, None])
    shares = np.random.default_rng(0).random((_PROBES, rows.shape[1]))[turns]
    probes = lows[owners] + shares * (highs - lows)[owners]
    arranged = near_together(probes, graph.workers)
    probes, owners = probes[arranged], owners[arranged]
    radii = graph.sparsity_at(graph.tree.nearest(probes, k + 1, graph.workers), k) / graph.dimension
    levels = _Ranking(radii, owners).quantile(_EMPTIEST)
    return np.where(counts >= SMALLEST_CLUSTER, levels, np.inf)[groups]


def _limits(graph: NeighborGraph, labels: Array, radii: _Ranking) -> Array:
    """Return the log radius past which each cluster's points are outliers, or near background."""
    limits, cores = _clipped(graph, radii), radii.quantile(CORE)
    backgrounds = _backgrounds(graph, labels)
    margin = math.log(_ABOVE_BACKGROUND) / graph.dimension
    nearest = np.maximum(backgrounds - margin, cores + _TOWARDS_BACKGROUND * (backgrounds - cores))
    return np.where(backgrounds > cores + margin, np.minimum(limits, nearest), limits)


def is_noise(graph: NeighborGraph, labels: Array) -> Array:
    """Return which points are far sparser than their cluster, or about as sparse as background."""
    radii = log_radii(graph)
    return radii > _limits(graph, labels, _Ranking(radii, labels))[labels]


def _stranded(graph: NeighborGraph, labels: Array, unmerged: Array, least_size: float) -> Array:
    """Return which points were in a small cluster that lies apart from the large one it joined."""
    is_small = np.bincount(unmerged, graph.counts) < least_size
    leaving = graph.crossings(unmerged).sum(axis=1) / (EDGES * np.bincount(unmerged))
    has_large = np.bincount(labels, ~is_small[unmerged]) > 0
    return (is_small & (leaving < _CONTACT))[unmerged] & has_large[labels]


def membership(
    graph: NeighborGraph, labels: Array, unmerged: Array, least_size: float
) -> tuple[Array, Array]:
    """Return the halo, which leaves each cluster `least_size` rows, and each point's strength.

    A point's strength is the radius of its cluster's core over its own, and at most 1.
    `unmerged` are the labels from before the clusters below that size joined others.
    """
    radii = log_radii(graph)
    is_stranded = least_size > 0 and _stranded(graph, labels, unmerged, least_size)
    radii[is_stranded] = radii.max() + 1
    ranking = _Ranking(radii, labels)
    counts = graph.counts[ranking.points]
    before = counts.cumsum() - counts
    needed = ranking.count_below(before, np.nextafter(before[ranking.starts] + least_size, 0))
    least = ranking.values[ranking.starts + (needed - 1).clip(0)]
    limits = np.maximum(_limits(graph, labels, ranking), least if least_size else -np.inf)
    strength = np.exp((ranking.quantile(CORE)[labels] - radii).clip(max=0))
    return (radii > limits[labels]) | is_stranded, strength


def dissolve_background(graph: NeighborGraph, labels: Array) -> Array:
    """Give the points of a cluster that is only background to the nearest other clusters.

    A sparse cluster lies beside denser ones. A background lies round them.
    """
    rows = graph.tree.rows
    typical = _Ranking(log_radii(graph), labels).quantile(0.5)
    edges = graph.crossings(labels).tocoo()
    sparse, dense = edges.coords
    is_inside = typical[sparse] - typical[dense] > background_contrast(graph)
    if not is_inside.any():
        return labels
    means = means_of(rows, labels)
    for number in np.unique(sparse[is_inside]):
        pairs = sparse == number
        offsets = rows[labels == number] - means[number]
        gaps = means[dense[pairs]] - means[number]
        is_inside[pairs] &= np.vecdot(gaps, gaps) < np.vecdot(offsets, offsets).mean()
    inward = np.bincount(sparse[is_inside], edges.data[is_inside], len(typical))
    is_background = inward > _CONTACT * EDGES * np.bincount(labels)
    return graph.filled(labels, is_background[labels])


def dissolve_clumps(graph: NeighborGraph, labels: Array, is_noise: Array) -> Array:
    """Give the points of a cluster that is only a stretch of noise to the nearest other clusters.

    It is about as sparse as the background, and the noise in the clusters round it outnumbers it.
    """
    radii = log_radii(graph)
    typical = _Ranking(radii, labels).quantile(0.5)
    is_clump = typical > radii[is_noise].min(initial=np.inf)
    if not is_clump.any():
        return labels
    margin = math.log(_LIKE_BACKGROUND) / graph.dimension
    is_clump &= typical > _backgrounds(graph, labels) - margin
    groups = connected_components(graph.crossings(labels), directed=False)[1]
    other_noise = np.bincount(groups[labels], is_noise & ~is_clump[labels])
    is_clump &= other_noise[groups] > np.bincount(labels)
    return graph.filled(labels, is_clump[labels])


def reaches(graph: NeighborGraph, places: Array, labels: Array, halo: Array) -> Array:
    """Return how far from each cluster's points a new row may lie, and not be noise.

    It is a wide neighbourhood's radius, judged by the narrower half, which junk cannot widen.
    `places` are the points that `labels` and `halo` describe.
    """
    k = min(SMALLEST_CLUSTER - 1, graph.n_neighbors)
    radii = _Ranking(np.sqrt(graph.squares[places[~halo], k] * graph.tree.unit), labels[~halo])
    lower, middle = radii.quantile(0.25), radii.quantile(0.5)
    return middle + _REACH * (middle - lower)
