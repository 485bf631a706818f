"""The plain pass over tiles: every point to its nearest centre, then every centre a step.

A median rests once its step would gain too little, until it wins or loses a point. Its
cluster is not added up meanwhile, and tiles whose candidates all rest are not measured.
"""

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load, load_strip, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bounds import (
    TOUCHED,
    candidates_of,
    list_candidates,
    reset_slot,
    set_bounds,
)
from swarmclust.kernels.distances import fill_distances, nearest_two
from swarmclust.kernels.fuzzy import GROUP, Fuzzy, add_group
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full,
    least,
    lesser,
    root,
    total,
    where,
)
from swarmclust.kernels.partition import CHUNK, Partition, Scratch, list_live
from swarmclust.kernels.seeding import accumulate_costs
from swarmclust.kernels.sums import (
    COST,
    DISTANCE,
    MEDIAN_STRIDE,
    NEAR,
    SIZE,
    SSE,
    clear,
    step_center,
    tally,
    tally_tiles,
)
from swarmclust.kernels.tiles import TiledPoints

_MOST_LANE_COLUMNS = 48  # past this, adding up across a tile's lanes is slower than row by row


@inlined
def _assign_tile(
    objective: int, points: TiledPoints, a: int, partition: Partition, scratch: Scratch, k: int
) -> None:
    """Label the `a`-th listed tile, and mark the clusters that win or lose a point there."""
    d, distances = points.rows.shape[1], scratch.distances
    t, listed, count = candidates_of(scratch.candidates, a)
    before = load(partition.labels, t, 0)
    fill_distances(points.tiles, t, d, partition.centers, listed, count, distances)
    label, nearest, _ = nearest_two(distances, listed, count)
    # Hartigan's moves follow SSE's one plain pass. They favour leaving a cluster of s points by
    # (s + 1) / (s - 1), so the bounds allow for about that much.
    margin = 1.0 + 4.0 * k / len(points.rows) if objective == SSE else 1.0
    set_bounds(partition.bounds, t, listed, count, distances, nearest * margin)
    store(partition.labels, t, 0, label)
    store(partition.costs, t, 0, root(nearest) if objective == DISTANCE else nearest)
    chunk, bit = np.uint64(t) // CHUNK, np.int64(np.uint64(t) % CHUNK)
    for q in range(count):
        c = np.uint32(listed[q])
        members = bits(label == c)
        other_tiles = partition.owned[chunk, c] & ~(1 << bit)
        partition.owned[chunk, c] = other_tiles | (1 << bit if members else 0)
        partition.shifts[c] += TOUCHED if members != bits(before == c) else 0.0


@inlined
def _tally_chunk(
    objective: int, points: TiledPoints, chunk: int, partition: Partition, scratch: Scratch, c: int
) -> None:
    """Add cluster `c`'s points in one chunk of tiles to its sums.

    Medians of few columns add up whole tiles, except for the nearest point so far, which outweighs
    the others by more than float32 can hold. Means need float64, and go point by point.
    """
    rows, sums, listed, line = points.rows, scratch.sums, scratch.listed, scratch.per_point
    owned, count, nearest = partition.owned[chunk, c], 0, full(line, np.inf)
    while owned:
        t = listed[count] = chunk * CHUNK + first_lane(owned)
        weights = where(load(partition.labels, t, 0) == c, load(points.weights, t, 0), 0.0)
        costs = where(weights > 0.0, load(partition.costs, t, 0), np.inf)
        store(line, 0, count * TILE, costs)
        nearest = lesser(costs, nearest)
        owned &= owned - 1
        count += 1
    size = full(line, 0.0)
    limit = np.inf  # points that cost up to this go one by one
    if objective == DISTANCE and rows.shape[1] <= _MOST_LANE_COLUMNS:
        limit = least(nearest) if least(nearest) <= sums.totals[c, NEAR] else -1.0
    for a in range(count):
        t, costs = np.int64(listed[a]), load(line, 0, a * TILE)
        lanes = bits(costs <= limit) & bits(costs < np.inf)
        while lanes:
            at, i = (np.uint64(t), np.uint64(first_lane(lanes))), t * TILE + first_lane(lanes)
            weight, cost = np.float64(points.weights[at]), np.float64(partition.costs[at])
            tally(objective, rows, i, weight, partition.means, c, sums, cost)
            lanes &= lanes - 1
        costs = where(costs > limit, costs, np.inf)
        size = size + where(costs < np.inf, load(points.weights, t, 0), 0.0)
        store(line, 0, a * TILE, load(points.weights, t, 0) / costs)
    if bits(size > 0.0):
        sums.totals[c, SIZE] += total(size)
        tally_tiles(points.tiles, rows.shape[1], listed, count, line, 0, partition.centers, c, sums)


@inlined
def _add_up(
    objective: int,
    fuzzy: Fuzzy | None,
    points: TiledPoints,
    partition: Partition,
    scratch: Scratch,
    end: int,
    stop: Array,
) -> bool:
    """Fill the sums of the clusters that do not rest, and mark those. Return False if stopped."""
    tiles, weights, found = points.tiles, points.weights, scratch.candidates
    k = list_live(partition.sizes, scratch.listed)
    for c in range(end):
        partition.shifts[c] = TOUCHED if scratch.per_slot[0, c] > 0 else 0.0
    for first in range(0, len(weights), CHUNK):
        if is_raised(stop, HURRY):
            return False
        if fuzzy is None:
            n_tiles = list_candidates(partition.bounds, first, end, 1, scratch.per_slot, found)
            for a in range(n_tiles):
                _assign_tile(objective, points, a, partition, scratch, k)
        else:
            outputs = scratch.distances, scratch.sums, partition.labels, partition.costs
            for t in range(first, min(first + CHUNK, len(weights)), GROUP):
                add_group(fuzzy, tiles, weights, t, partition.centers, scratch.listed, k, *outputs)
    if fuzzy is None:
        for chunk in range(len(partition.owned)):
            for c in range(end):
                if (partition.owned[chunk, c] != 0) & (partition.shifts[c] > 0):
                    _tally_chunk(objective, points, chunk, partition, scratch, c)
    return True


@routine
def lloyd_pass(
    objective: int,
    points: TiledPoints,
    partition: Partition,
    scratch: Scratch,
    end: int,
    least_gain: float,
    stop: Array,
) -> None:
    """Reassign, step and free the clusters left empty, after `measure_drifts` has returned `end`.

    For SSE the cost is then the partition's, exactly. For the others it is the cost before the
    step, which is an upper bound. A stopped pass costs infinity.
    """
    sums, means, cost = scratch.sums, partition.means, 0.0
    clear(sums)
    if not _add_up(objective, scratch.fuzzy, points, partition, scratch, end, stop):
        partition.cost[0] = np.inf
        return
    for c in range(end):
        if partition.shifts[c] == 0:
            continue
        partition.sizes[c] = sums.totals[c, SIZE]
        cost += sums.totals[c, COST]
        if partition.sizes[c] == 0:
            reset_slot(partition, c)
            continue
        fall = step_center(objective, sums, c, 1.0 if objective == SSE else MEDIAN_STRIDE, means)
        if objective == SSE:
            cost -= fall
        rests = objective == DISTANCE and fall < least_gain
        partition.shifts[c] = 0.0 if rests else TOUCHED
        for j in range(0, means.shape[1], STRIP):
            mean = load_strip(partition.previous, c, j) if rests else load_strip(means, c, j)
            store(means, c, j, mean)
            store(partition.centers, c, j, mean)
    if objective == DISTANCE:
        cost = accumulate_costs(points.weights, partition.costs, scratch.running)
    partition.cost[0] = max(cost, 0.0)
