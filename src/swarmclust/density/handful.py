"""Clusters among points too few to show a density: what remains are gaps and repeats."""

import numpy as np
from scipy.spatial.distance import pdist

from swarmclust.density.decision import follow
from swarmclust.density.points import Points
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import flood

MOST_POINTS = 200
FEWEST_FOR_DENSITY = 12
_CLEAR_GAP = 3.0
_DEEP = 4.0  # standard errors of a count


def _flooded(pairs: Array, heights: Array, n: int) -> tuple[Array, Array]:
    """Join points along `pairs`, the lowest first. Return each one's parent and saddle."""
    across, saddles = np.zeros(n, np.intp), np.full(n, -1)
    flood(pairs, heights.argsort(kind="stable"), np.arange(n), across, saddles)
    return across, np.append(heights, np.inf)[saddles]


def handful_labels(points: Points) -> Array:
    """Cut at a clear gap. Failing one, part points that are repeated many times."""
    order = np.argsort(-points.weights, kind="stable")
    weights, n, labels = points.weights[order], len(order), np.zeros(len(order), np.int32)
    if n == 1:
        return labels
    lengths = pdist(points.tree.rows[order]) / points.tree.unit**0.5
    lengths = lengths.astype(np.float32).clip(np.finfo(np.float32).tiny)  # rounding settles ties
    pairs = np.transpose(np.triu_indices(n, 1)).astype(np.int32, order="C")
    across, gaps = _flooded(pairs, lengths, n)
    ranking = np.argsort(-gaps, kind="stable")
    drops = (gaps[ranking[1:-1]] / gaps[ranking[2:]])[: min(n, int(weights.sum() + 1) // 2) - 1]
    repeats = np.median(weights)
    if repeats < 2:
        drops = drops[: (n - 1) // 2]
    if drops.max(initial=0) >= _CLEAR_GAP:
        centers = ranking[: 2 + drops.argmax()]
    elif repeats < 2 or repeats < n / 8:
        centers = ranking[:1]
    elif gaps[1:].max() > 1.5 * gaps.min() or lengths.max() < 3.5 * gaps.min():
        centers = ranking
    else:  # the counts of a histogram, whose roots have a standard error of 1/2
        heights = -2 * np.sqrt(weights)
        pairs = pairs[lengths <= 1.5 * gaps.min()]
        across, saddles = _flooded(pairs, heights[pairs[:, 1]], n)
        is_flat = np.ptp(heights) < _DEEP and n < FEWEST_FOR_DENSITY
        centers = np.flatnonzero((saddles - heights > _DEEP) | is_flat)
    labels[order] = follow(across, centers)
    return labels
