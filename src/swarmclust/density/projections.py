"""Split a small table where a projection shows a valley that its edges do not.

With a few hundred rows in many dimensions, the graph may be too coarse to part classes that touch,
above all where one is far sparser than the other. Along the right direction there is a valley.
It is sought by taking, in turn, Fisher's direction for two sides and the best cut along it.
"""

import math

import numpy as np

from swarmclust.density.borders import MOST_AXES, leading_coordinates
from swarmclust.density.convexity import is_hollow
from swarmclust.density.graph import EDGES, SAMPLED, SMALLEST_CLUSTER, NeighborGraph, median
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.cuts import find_cuts

_AXES = (2, 4, 8, MOST_AXES)  # few axes are searched more surely, and many hide less
_STARTS = 8  # directions to outer points that the search starts from, beside half as many axes
_ROUNDS = 6  # the most times that a direction and its cut are improved in turn
_DIP = 0.8  # the most that a valley's density is of the lower peak's
_LEAST_WITHIN = 0.7  # of a side's edges; the tail of a skewed cloud seldom keeps as many
_BANDWIDTHS = 8  # between the two sides' medians


def _has_valley(positions: Array, side: Array, shares: Array) -> bool:
    """Whether the density dips between the two sides. A long tail gains too, but has no dip."""
    low, high = median(positions[~side]), median(positions[side])
    places = np.linspace(low, high, 2 * _BANDWIDTHS + 1)[:, None]
    density = np.exp(-(((positions - places) * _BANDWIDTHS / (high - low)) ** 2) / 2) @ shares
    left, right = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    return bool((density < _DIP * np.minimum(left, right)).any())


def _holds_together(graph: NeighborGraph, half: Array) -> bool:
    """Whether the nearest neighbours of `half` lie in it. Those of a tail lie nearer the peak."""
    return bool(np.isin(graph.indices[half, 1 : EDGES // 2 + 1], half).mean() > _LEAST_WITHIN)


def _best_side(graph: NeighborGraph, part: Array) -> Array | None:
    """Return one side of the best flat cut that lies in a valley and gains more than by chance."""
    n, shares = len(part), graph.weights[part] / graph.weights[part].sum()
    rows, floor = leading_coordinates(graph.tree.rows[part], shares, graph.steps)
    whitened = rows / np.sqrt(shares @ rows**2 + floor)
    highest, best = 0.0, None
    for q in sorted({min(q, rows.shape[1]) for q in _AXES}):
        white = whitened[:, :q]
        outer = np.vecdot(white, white).argsort()[np.linspace(n // 2, n - 3, _STARTS, dtype=int)]
        sides = np.vstack([np.eye(q)[: _STARTS // 2], white[outer]]) @ white.T > 0
        cuts, gains = np.empty((2, len(sides)))
        for _ in range(min(q, _ROUNDS)):
            directions = (sides * shares) @ white
            directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-300)
            positions = directions @ white.T
            find_cuts(positions, positions.argsort(), shares, SMALLEST_CLUSTER, cuts, gains)
            sides = positions > cuts[:, None]
        minor = np.minimum(sides.sum(axis=1), n - sides.sum(axis=1))
        scores = n * gains - ((q + 1) * math.log(n) + np.sqrt(minor)) / 2  # BIC, and noise
        for i in np.flatnonzero(minor):
            if scores[i] > highest and _has_valley(positions[i], sides[i], shares):
                highest, best = scores[i], sides[i]
    return best


def bisect(graph: NeighborGraph) -> Array:
    """Split the points for as long as a projection shows a valley between filled halves."""
    labels = np.zeros(len(graph), np.int32)
    waiting = [np.arange(len(graph))] if len(graph) <= SAMPLED else []  # more show it by edges
    while waiting:
        part = waiting.pop()
        if len(part) > 2 * EDGES and (side := _best_side(graph, part)) is not None:
            halves = [part[side], part[~side]]
            if all(_holds_together(graph, it) and not is_hollow(graph, it) for it in halves):
                labels[halves[0]] = labels.max() + 1
                waiting += halves
    return labels
