"""Split a cluster of a few columns at its necks.

Two discs that touch have no saddle between them, and the saddles of a few dozen points are lost in
noise. But few edges cross a neck, so modularity cuts there. It also cuts where there is no neck. So
a cut stands only if the cluster is not convex, few edges cross it, and its borders show valleys.
"""

import math

import numpy as np

from swarmclust.common.labels import members, renumbered
from swarmclust.density import modularity, valleys
from swarmclust.density.borders import MOST_AXES
from swarmclust.density.convexity import hollowness, log_volume, may_be_several
from swarmclust.density.graph import EDGES, SMALLEST_CLUSTER, NeighborGraph, spread_sample
from swarmclust.kernels.arrays import Array

_LEAST_GAIN = 0.04  # in log likelihood for each value; round pieces of a box gain up to 0.03
_MOST_CROSSING = 0.04  # of the edges; more cross the cuts through a skewed or angular cloud
_RING = 6.0  # a hollowness; a ring or a bent band shows valleys on any line, so it is left whole
_PIECE_COST = 10.0  # in log likelihood: a piece's parameters, and the choice of its borders
_SIGNIFICANT = 3.2  # of the pooled evidence; a cloud that is skewed or bent seldom reaches it


def _log_likelihood(graph: NeighborGraph, pieces: list[Array]) -> float:
    """Return that of a Gaussian for each piece, less their cost, up to a constant."""
    return sum(
        len(piece) * (math.log(len(piece) / len(graph)) - log_volume(graph, piece)) - _PIECE_COST
        for piece in pieces
    )


def _pieces(graph: NeighborGraph, needed: float) -> Array:
    """Return the likeliest level, or a coarser one, with the `needed` evidence; or one piece."""
    levels = {
        labels.max(): labels
        for labels, *_ in modularity.hierarchy(graph, modularity.adjacency(graph))
        if labels.any() and np.bincount(labels).min() >= SMALLEST_CLUSTER
    }
    whole = _log_likelihood(graph, [np.arange(len(graph))])
    gains = {k: _log_likelihood(graph, members(labels)) - whole for k, labels in levels.items()}
    ranking = sorted(gains, key=gains.__getitem__, reverse=True)
    for k in ranking:
        is_likely = k <= ranking[0] and gains[k] > _LEAST_GAIN * graph.tree.rows.size
        if not is_likely:
            continue
        is_narrow = len(graph.borders(levels[k])) < _MOST_CROSSING * EDGES * len(graph)
        if is_narrow and valleys.pooled_evidence(graph, levels[k]) > needed:
            return levels[k]
    return np.zeros(len(graph), np.int32)


def split(graph: NeighborGraph, labels: Array, is_noise: Array) -> Array:
    """Split each cluster at its necks. The more are tested, the more evidence each must show."""
    if graph.tree.rows.shape[1] > MOST_AXES:
        return labels
    clusters, labels = members(labels), labels.copy()
    needed = _SIGNIFICANT * (1 + len(clusters)) / 2
    for cluster in clusters:
        points = cluster[~is_noise[cluster]]
        if not may_be_several(graph, points):
            continue
        if graph.is_curve(points) or hollowness(graph, points) > _RING:
            continue
        part, _ = graph.part(points[spread_sample(len(points))])
        shape = NeighborGraph(part.tree, np.ones(len(part)), part.near, graph.workers)
        if (pieces := _pieces(shape, needed)).any():
            labels[cluster] = labels.max() + 1 + shape.labels_at(graph.tree.rows[cluster], pieces)
    return renumbered(labels)
