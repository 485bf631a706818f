"""The costs of a whole batch of candidates, in one call."""

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import fill_distances, nearest_two
from swarmclust.kernels.fuzzy import Fuzzy, cost_factor, share_out
from swarmclust.kernels.jit import kernel
from swarmclust.kernels.lanes import full, root, total
from swarmclust.kernels.sums import DISTANCE, FUZZY

_SUMMED = 16  # tiles that are added up in the lanes' type before float64 takes over


@kernel
def score_batch(
    objective: int,
    m: float,
    tiles: Array,
    weights: Array,
    listed: Array,
    centers: Array,
    lines: Array,
    stop: Array,
    batch: Array,
    costs: Array,
) -> int:
    """Set `costs` for a `batch` of shape (n, k, d). Return how many were scored.

    `centers` (k, d) and `lines` (2 k, 32) are room to work in. Those not scored cost infinity.
    """
    k, d = centers.shape
    distances, fuzzy = lines[:k], Fuzzy(m, lines[k:])
    for i in range(len(batch)):
        costs[i] = np.inf
    for i in range(len(batch)):
        for c in range(k):
            for j in range(d):
                centers[c, j] = batch[i, c, j]
        cost = 0.0
        for first in range(0, len(weights), _SUMMED):
            if is_raised(stop, HURRY):
                return i
            part = full(tiles, 0.0)
            for t in range(first, min(first + _SUMMED, len(weights))):
                fill_distances(tiles, t, d, centers, listed, k, distances)
                nearest = nearest_two(distances, listed, k)[1]
                if objective == DISTANCE:
                    nearest = root(nearest)
                elif objective == FUZZY:
                    whole = share_out(fuzzy, 0, distances, k, nearest)
                    nearest = nearest * cost_factor(m, whole)
                part = part + nearest * load(weights, t, 0)
            cost += total(part)
        costs[i] = cost
    return len(batch)
