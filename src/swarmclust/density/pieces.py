"""Divide clusters into Gaussian pieces, and join again the pieces that continue each other.

One cut of the hierarchy cannot suit shapes of all sizes. It may leave a ring in parts, and two
bands that noise connects as one. A piece holds many points and has a direction, so the border
between two pieces is judged on more than the few points beside it, and each on its own.
"""

from typing import NamedTuple, Self

import numpy as np

from swarmclust.common.labels import members, renumbered
from swarmclust.density import mixture, valleys
from swarmclust.density.convexity import may_be_several, scatter
from swarmclust.density.graph import (
    MOST_FLAT_COLUMNS,
    SAMPLED,
    SMALLEST_CLUSTER,
    NeighborGraph,
    linked_groups,
    spread_sample,
)
from swarmclust.density.tree import Tree
from swarmclust.kernels.arrays import Array

_DIRECTION_STEPS = 4  # each brings the direction several times nearer to the best one
_ABUTTING = 3**0.5  # the deviations from the middle of an even band to its end
_LEAST_GROUP_SHARE = 0.15  # of a cluster's largest group; the tips of its tails and arms have less
_TESTED_WITHIN = 200  # points at a border in a cluster; with more, a narrowing passes for a valley
_ROUNDING = 1e-12  # of a covariance's trace; it keeps each variance positive despite rounding

# What speaks against joining two pieces, as log likelihood ratios that add to a valley's. The
# weights were tuned on generated and published shapes, and lean towards leaving a cluster whole.
_SAME_CLUSTER = -9.0
_OTHER_CLUSTER = 1.0
_PER_LOG_ELONGATION = -4.0  # a thin curve has chance gaps, and it seldom just ends
_PER_SQUARED_JUMP = 1.1  # in the log of the weight per unit length, as where a line meets a blob
_PER_DEVIATION = 0.84  # between each mean and the border, past that of bands that abut


class _Pieces(NamedTuple):
    """The piece of each point, and whether the point is only background to it."""

    labels: Array
    is_background: Array


def _divide_cluster(graph: NeighborGraph, cluster: Array) -> _Pieces | None:
    """Return the pieces of a cluster, or None if its mixture has fewer than two."""
    rows, workers = graph.tree.rows, graph.workers
    tree, sampled = Tree.build(rows, workers, cluster[spread_sample(len(cluster))])
    squares = tree.nearest(tree.rows, 2, workers).squares[:, 1] * tree.unit
    labels = mixture.components(tree.rows, graph.weights[sampled], squares, graph.steps)
    is_background = labels == mixture.BACKGROUND
    if len(np.unique(labels[~is_background])) < 2:
        return None
    labels = renumbered(tree.labelled_from_nearest(labels, is_background, workers))
    nearest = tree.nearest(rows[cluster], 1, workers).indices[:, 0]
    return _Pieces(labels[nearest], is_background[nearest])


def _divide(graph: NeighborGraph, labels: Array, is_noise: Array) -> _Pieces:
    """Divide each cluster that is too uneven for one convex cloud. Any other is one piece."""
    pieces = _Pieces(np.empty_like(labels), is_noise.copy())
    count = 0
    for cluster in members(labels):
        pieces.labels[cluster] = count
        is_uneven = may_be_several(graph, cluster[~is_noise[cluster]])
        if is_uneven and (within := _divide_cluster(graph, cluster)):
            pieces.labels[cluster] += within.labels
            pieces.is_background[cluster] = within.is_background
        count = pieces.labels[cluster].max() + 1
    return pieces


def _gaussian(graph: NeighborGraph, part: Array) -> tuple[Array, Array]:
    """Return the mean and covariance of some points, widened by their spacing and rounding."""
    part = part[spread_sample(len(part))]
    mean, products = scatter(graph, part)
    covariance = (products + graph.squared_spacing(part) * np.eye(len(mean))) / (len(part) + 1)
    return mean, covariance + np.diag(graph.steps**2 / 12 + _ROUNDING * covariance.trace())


class _Borders(NamedTuple):
    """How pairs of pieces meet. If the ellipses of two grew alike, they would touch at one place.

    Attributes:
        places: That place.
        directions: The normal of the ellipses there, which parts the two pieces best.
        deviations: How far the place is from either mean, in its piece's deviations.
        radii: For each of the two pieces, the length of one deviation towards the place.
        elongations: Each radius over its piece's shortest.
    """

    places: Array
    directions: Array
    deviations: Array
    radii: Array
    elongations: Array

    @classmethod
    def of(cls, means: Array, covariances: Array) -> Self:
        """Find the borders by Anderson and Bahadur's minimax rule (1962).

        `means` has shape (n_pairs, 2, d), and `covariances` (n_pairs, 2, d, d).
        """
        gaps = means[:, 1] - means[:, 0]
        spreads = np.ones((len(gaps), 2, 1))
        for _ in range(_DIRECTION_STEPS):
            pooled = (covariances / spreads[..., None]).sum(axis=1)
            directions = np.linalg.solve(pooled, gaps[..., None])[..., 0]
            directions[~directions.any(axis=1)] = 1.0  # between equal means, any serves
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            reaches = np.vecdot(covariances, directions[:, None, None])
            spreads = np.sqrt(np.vecdot(reaches, directions[:, None]))[..., None]
        reaches /= spreads
        deviations = np.vecdot(directions, gaps) / spreads.sum(axis=(1, 2))
        places = means[:, 0] + deviations[:, None] * reaches[:, 0]
        radii = np.linalg.norm(reaches, axis=2)
        shortest = np.sqrt(np.linalg.eigvalsh(covariances)[..., 0])
        return cls(places, directions, deviations, radii, radii / shortest)

    def objections(self, masses: Array) -> Array:
        """Return what the shapes and `masses` of the pieces say against joining each pair."""
        jumps = np.diff(np.log(masses / self.radii))[:, 0]
        return (
            _PER_LOG_ELONGATION * np.log(self.elongations.min(axis=1))
            + _PER_SQUARED_JUMP * jumps**2
            + _PER_DEVIATION * (self.deviations - _ABUTTING)
        )


def _do_meet(graph: NeighborGraph, pieces: _Pieces, ends: Array, borders: _Borders) -> Array:
    """Return which pairs of pieces have no third piece at their border, background aside.

    `ends` holds a point of each piece of each pair.
    """
    nearest = graph.tree.nearest(borders.places, 1, graph.workers).indices
    is_theirs = (pieces.labels[nearest] == pieces.labels[ends]).any(axis=1)
    return is_theirs | pieces.is_background[nearest[:, 0]]


def _links(graph: NeighborGraph, labels: Array, pieces: _Pieces) -> Array:
    """Return the pairs of pieces that continue each other."""
    ends = graph.contacts(pieces.labels)
    pairs = pieces.labels[ends]
    parts = []
    for part in members(pieces.labels):
        foreground = part[~pieces.is_background[part]]
        parts.append(foreground if len(foreground) else part)
    gaussians = [_gaussian(graph, part) for part in parts]
    means, covariances = map(np.array, zip(*gaussians, strict=True))
    borders = _Borders.of(means[pairs], covariances[pairs])

    masses = np.array([graph.weights[part].sum() for part in parts])
    is_within = labels[ends[:, 0]] == labels[ends[:, 1]]
    objections = np.where(is_within, _SAME_CLUSTER, _OTHER_CLUSTER)
    objections += borders.objections(masses[pairs])
    # The ellipses of two arms of a spiral may abut, although their points lie well apart.
    gaps = graph.tree.distances(graph.tree.rows[ends[:, 0]], ends[:, 1], graph.workers)
    is_near = is_within | (gaps < borders.radii.min(axis=1))

    is_linked = is_near & _do_meet(graph, pieces, ends, borders) & (objections < 0)
    for i in np.flatnonzero(is_linked):
        left, right = (parts[piece] for piece in pairs[i])
        most = _TESTED_WITHIN if is_within[i] else SAMPLED
        evidence = valleys.evidence_along(graph, left, right, borders.directions[i], most)
        is_linked[i] = objections[i] + evidence < 0
    return pairs[is_linked]


def _strays(labels: Array, groups: Array, is_background: Array) -> Array:
    """Return which points are in a group too small to be a cluster.

    The largest group that holds any point of a former cluster is never too small for that cluster.
    """
    sizes = np.bincount(groups, ~is_background)[groups]
    largest = np.zeros(labels.max() + 1)
    np.maximum.at(largest, labels, sizes)
    least = np.maximum(2 * SMALLEST_CLUSTER, _LEAST_GROUP_SHARE * largest)
    return sizes < np.minimum(least, largest)[labels]


def regroup(graph: NeighborGraph, labels: Array, is_noise: Array) -> Array:
    """Make a cluster of each group of pieces that continue each other, in two or three columns.

    If no cluster divides into pieces, none are joined either.
    """
    if not 1 < graph.tree.rows.shape[1] <= MOST_FLAT_COLUMNS:
        return labels
    pieces = _divide(graph, labels, is_noise)
    count = pieces.labels.max() + 1
    if count == labels.max() + 1:
        return labels
    links = _links(graph, labels, pieces)
    groups = linked_groups(links[:, 0], links[:, 1], count)[pieces.labels]
    return graph.filled(groups, _strays(labels, groups, pieces.is_background))
