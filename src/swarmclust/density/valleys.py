"""Test whether the density dips between clusters, along a line that runs from one to the other.

Projected on a line, all of two clusters' points bear on the question, in any dimension.
"""

import math

import numpy as np
from scipy import sparse

from swarmclust.common.labels import members, renumbered
from swarmclust.common.sampling import draw_evenly
from swarmclust.density.graph import (
    RIDGE,
    SAMPLED,
    SMALLEST_CLUSTER,
    NeighborGraph,
    spread_sample,
)
from swarmclust.density.noise import CORE, log_radii
from swarmclust.kernels.arrays import Array

_WIDTHS = 18  # of valleys and flanks that are tried, in geometric steps
_MOST_TESTED = 20  # borders of a group
_MOST_WHITENED = 64  # columns; in more, a covariance is slow to find and mostly noise
_SHRINKAGE = 4.0  # rows for each column, at which a covariance is trusted as much as a sphere
# Within one cloud, the mean evidence at the borders seldom reaches the log of its points, and the
# exposure of the cores is seldom below 0.6. Its corners and arms have valleys between them, which
# show better the more points there are. So the margin grows with the exposure and the points' root.
_CLOUD_EXPOSURE = 0.6
_MARGIN_PER_ROOT = 0.3
_LEAST_MARGIN = -1.8  # where no core is exposed
_FITTED_BY_CHANCE = 60.0  # over the points: among very few, a fitted line finds a valley anywhere
_CHANCE_PER_LOG = 0.55  # times the log of its points: the usual evidence at a border in one cloud
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread tied values evenly over their step


def valley_evidence(positions: Array, weights: Array, middle: int) -> float:
    """Return the log likelihood ratio of the deepest valley round the gap after point `middle`.

    `positions` are sorted. The counts in a valley and in each flank are taken as Poisson, and the
    weaker flank decides.
    """
    mass = weights.cumsum() - weights / 2
    steps = np.unique(np.geomspace(1, len(positions), _WIDTHS).round().astype(int))
    last = len(positions) - 1
    starts, stops = middle + 1 - steps[steps <= middle], middle + steps[steps < last - middle]
    if not len(starts) or not len(stops):
        return 0.0
    start, stop, flank = np.ix_(starts, stops, steps[1:])
    count, length = mass[stop] - mass[start], positions[stop] - positions[start]
    ratios = []
    for near, far in (
        (start, np.maximum(start - flank, 0)),
        (stop, np.minimum(stop + flank, last)),
    ):
        beside, span = np.abs(mass[far] - mass[near]), np.abs(positions[far] - positions[near])
        with np.errstate(all="ignore"):
            pooled = (length + span) / (count + beside)
            ratio = count * np.log(pooled * count / length)
            ratio += beside * np.log(pooled * beside / span)
        ratios.append(np.where((length * beside > span * count) & (span > 0), ratio, 0).max(axis=2))
    return float(np.minimum(*ratios).max())


def _observations(graph: NeighborGraph, points: Array) -> float:
    """Return how many independent rows some weighted points are worth.

    On a lattice a weight counts rows that were rounded together, so all of it tells. Elsewhere the
    gaps between a few heavy points would pass for valleys, so it is Kish's effective sample size.
    """
    weights = graph.weights[points]
    total = weights.sum()
    if not graph.is_weighted:
        return float(total)
    effective_size = 1 / np.square(weights / total).sum()
    on_lattice = min(graph.steps @ graph.steps / graph.squared_spacing(points), 1)
    return float(total**on_lattice * effective_size ** (1 - on_lattice))


def _drawn(graph: NeighborGraph, left: Array, right: Array, most: int) -> list[Array]:
    """Return up to about `most` rows of two clusters, each as often as its weight says."""
    both = np.append(left, right)
    share = min(min(most, _observations(graph, both)) / graph.weights[both].sum(), 1)
    sides = []
    for part in left, right:
        count = max(round(share * graph.weights[part].sum()), min(2, len(part)))
        sides.append(graph.tree.rows[part[draw_evenly(graph.weights[part], count)]])
    return sides


def _evidence_among(positions: Array, step: float, n_left: int) -> float:
    """Return the evidence of a valley after the lowest `n_left`, which were rounded to a `step`."""
    n = len(positions)
    spread = positions + step * (np.arange(n) * _GOLDEN % 1 - 0.5)
    return valley_evidence(np.sort(spread), np.ones(n), n_left - 1)


def evidence_along(
    graph: NeighborGraph, left: Array, right: Array, direction: Array, most: int
) -> float:
    """Return the evidence of a valley between two clusters, among `most` of their points."""
    sides = _drawn(graph, left, right, most)
    positions = (np.vstack(sides) - sides[0][0]) @ direction
    return _evidence_among(positions, math.hypot(*direction * graph.steps), len(sides[0]))


def _border_evidence(graph: NeighborGraph, left: Array, right: Array) -> float:
    """Return the evidence of a valley between two clusters, along Fisher's direction."""
    if graph.tree.rows.shape[1] > _MOST_WHITENED and min(len(left), len(right)) < SMALLEST_CLUSTER:
        return 0.0  # in so many columns, any few points lie apart
    sides = _drawn(graph, left, right, SAMPLED)
    counts = np.array([len(side) for side in sides])
    means = [side.mean(axis=0) for side in sides]
    unit = math.sqrt(graph.tree.unit)
    steps = graph.steps / unit
    offsets = np.vstack([side - mean for side, mean in zip(sides, means, strict=True)]) / unit
    n, d = offsets.shape
    gap = (means[1] - means[0]) / unit
    direction, whitened = gap, offsets
    if d <= _MOST_WHITENED:
        covariance = offsets.T @ offsets / n
        sphere = covariance.trace() / d * (_SHRINKAGE * d / n + RIDGE)
        inverse = np.linalg.inv(covariance + np.diag(sphere + steps**2 / 12 + 1e-100))
        direction, whitened = inverse @ gap, offsets @ inverse
    along = offsets @ direction
    length = max(gap @ direction, 1e-100)
    # Each row drew its own cluster's mean towards itself, which in many columns opens a valley
    # between any two sets of rows. So place each as the direction found without it would.
    pull = (np.vecdot(whitened, offsets) - along**2 / length) / counts.repeat(counts)
    positions = along + np.repeat([-1, 1], counts) * (length / 2 - pull)
    return _evidence_among(positions, math.hypot(*direction * steps), counts[0])


def _closest_pairs(edges: sparse.csr_array, clusters: Array) -> Array:
    """Pair enough of some clusters each with the one that it shares most `edges` with."""
    clusters = clusters[spread_sample(len(clusters), _MOST_TESTED)]
    closest = (edges + edges.T)[clusters].argmax(axis=1)
    return np.unique(np.sort(np.column_stack([clusters, closest])), axis=0)


def pooled_evidence(graph: NeighborGraph, labels: Array) -> float:
    """Return how far the valleys between clusters exceed chance, all told; about a z-score."""
    parts, excess = members(labels), []
    for a, b in _closest_pairs(graph.crossings(labels), np.arange(len(parts))):
        chance = _CHANCE_PER_LOG * math.log(len(parts[a]) + len(parts[b]))
        evidence = _border_evidence(graph, parts[a], parts[b]) if a != b else math.inf
        excess.append(min(evidence, 4 * chance) - chance)
    return float(np.mean(excess)) * math.sqrt(max(len(excess), len(parts) / 2))


def _core_exposure(leaving: Array, radii: Array, parts: list[Array]) -> float:
    """Return how often an edge leaves its cluster from a core, over how often from anywhere.

    A cluster has its peak within it, so this is near 0. The pieces of one cloud have theirs
    anywhere, or at the very place where they all meet, so it is about 1. The `parts` must
    touch, so that some edge leaves one.
    """
    cores = [part[radii[part].argsort()[: int(CORE * len(part)) + 1]] for part in parts]
    return float(leaving[np.concatenate(cores)].mean() / leaving[np.concatenate(parts)].mean())


def join_clouds(graph: NeighborGraph, labels: Array) -> Array:
    """Make one cluster of each group of touching clusters whose borders show no valleys.

    Modularity divides even a single cloud. Each cluster is tested against the one that it shares
    most edges with, and the group is judged as a whole, since one border alone often errs.
    """
    parts = members(labels)
    names = np.arange(len(parts))
    leaving = np.bincount(graph.borders(labels)[:, 0], minlength=len(graph))
    radii = log_radii(graph)
    edges = graph.crossings(labels)
    work = 100.0 * min(len(graph), SAMPLED) * graph.tree.rows.shape[1]
    for group in graph.touching_groups(labels):
        pairs = _closest_pairs(edges, group)
        evidence = graph.workers.map(
            lambda pair: _border_evidence(graph, parts[pair[0]], parts[pair[1]]), list(pairs), work
        )
        touching = [parts[number] for number in group]
        n = sum(map(len, touching))
        chance = math.log(n)
        exposure = _core_exposure(leaving, radii, touching)
        margin = _MARGIN_PER_ROOT * math.sqrt(n) * (exposure - _CLOUD_EXPOSURE)
        needed = chance + _FITTED_BY_CHANCE / n + np.clip(margin, _LEAST_MARGIN, chance)
        if np.mean(np.minimum(evidence, 3 * chance)) < needed:
            names[group] = group[0]
    return renumbered(names[labels])
