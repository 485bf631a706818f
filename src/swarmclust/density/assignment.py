"""KNN-DPC's way to give the other points the clusters of the density peaks.

The rules are those of its authors' program for their sister method, FKNN-DPC. That program weights
the votes of the second stage; equal votes are our reading of KNN-DPC, whose paper we lack.
"""

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.points import IndexedRows
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.assignment import grow, vote

# On a lattice many distances equal their mean, and rounding must not decide which side they fall.
_ROUNDING = 1 + 1e-9


def _vote(neighbors: Array, labels: Array) -> None:
    """Run the second stage, with room for a vote along each edge in either direction."""
    n, k = neighbors.shape
    room = k + np.bincount(neighbors.ravel(), minlength=n)
    starts, votes = room.cumsum() - room, np.empty(room.sum(), np.int32)
    leaders, priorities = np.empty_like(labels), np.zeros(2 * n, np.int64)
    vote(neighbors, starts, starts.copy(), votes, leaders, priorities, labels)


def assign_by_neighbors(
    points: IndexedRows, neighbors: Array, distances: Array, centers: Array, workers: Workers
) -> Array:
    """Return each point's cluster, given its K nearest rows' points and the distances to them.

    An outlier is a point whose K-th neighbour is farther than the average K-th neighbour. The first
    stage passes from a point to a neighbour that is no outlier, and whose mean distance to its own
    neighbours spans the gap. The second lets neighbours vote. What neither stage reaches joins the
    nearest labelled point.
    """
    labels = np.full(len(neighbors), -1, np.int32)
    labels[centers] = np.arange(len(centers))
    if len(centers) == len(labels):
        return labels
    is_outlier = distances[:, -1] > _ROUNDING * np.average(distances[:, -1], weights=points.weights)
    reaches = np.where(is_outlier, -1.0, _ROUNDING * distances.mean(axis=1))
    grow(neighbors, distances, reaches, centers.astype(np.intp), np.empty_like(labels), labels)
    _vote(neighbors, labels)
    return points.tree.labelled_from_nearest(labels, labels < 0, workers)
