"""Drawing points in proportion to their cost, to start centres on."""

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import fill_distances, nearest_two
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE, full, lesser, root, total
from swarmclust.kernels.partition import Partition, Scratch, place
from swarmclust.kernels.sums import DISTANCE
from swarmclust.kernels.tiles import TiledPoints

_LARGEST_ROUND = 256  # centres drawn by the same costs, which do not know of each other


@inlined
def uniform(state: Array) -> float:
    """Draw from [0, 1) by SplitMix64 (Steele, Lea and Flood 2014)."""
    z = state[0] = state[0] + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@routine
def accumulate_costs(weights: Array, costs: Array, running: Array) -> float:
    """Fill `running` with the cumulative weighted cost of the tiles. Return the whole."""
    whole = 0.0
    for t in range(len(weights)):
        whole += total(load(weights, t, 0) * load(costs, t, 0))
        running[t] = whole
    return whole


@routine
def draw_by_cost(weights: Array, costs: Array, running: Array, random: Array) -> int:
    """Draw a point and zero its cost. Return -1 if the draw falls on a point already taken."""
    target = uniform(random) * running[len(running) - 1]
    t, last = 0, len(running) - 1
    while t < last:
        middle = (t + last) >> 1
        if running[middle] <= target:
            t = middle + 1
        else:
            last = middle
    passed = running[t - 1] if t else 0.0
    for lane in range(TILE):
        passed += weights[t, lane] * costs[t, lane]
        if passed > target and weights[t, lane] * costs[t, lane] > 0:
            costs[t, lane] = 0.0
            return t * TILE + lane
    return -1


@kernel
def seed_centers(
    objective: int,
    points: TiledPoints,
    partition: Partition,
    scratch: Scratch,
    wanted: int,
    stop: Array,
) -> float:
    """Start `wanted` centres as k-means++ does, but several a round. Return their cost.

    There are fewer if every point has a centre on it, or `stop` is raised. Each distance is
    computed once, so this is one pass.
    """
    weights, costs, listed = points.weights, partition.costs, scratch.listed
    d = points.rows.shape[1]
    for t in range(len(weights)):
        store(costs, t, 0, full(costs, 1.0))
    for c in range(len(partition.sizes)):
        partition.sizes[c] = 0.0
    count, cost = 0, accumulate_costs(weights, costs, scratch.running)
    while count < wanted and cost > 0 and not (count and is_raised(stop, HURRY)):
        fresh = 0
        for _ in range(min(wanted - count, 1 + count // 2, _LARGEST_ROUND)):
            i = draw_by_cost(weights, costs, scratch.running, scratch.random)
            if i >= 0:
                place(points.rows, i, partition.means, partition.centers, count + fresh)
                partition.sizes[count + fresh], listed[fresh] = 1.0, count + fresh
                fresh += 1
        if not fresh:
            continue
        for t in range(len(weights)):
            fill_distances(points.tiles, t, d, partition.centers, listed, fresh, scratch.distances)
            best = nearest_two(scratch.distances, listed, fresh)[1]
            if objective == DISTANCE:
                best = root(best)
            store(costs, t, 0, lesser(best, load(costs, t, 0)) if count else best)
        count += fresh
        cost = accumulate_costs(weights, costs, scratch.running)
    return cost
