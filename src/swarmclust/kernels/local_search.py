"""Local search on tiled points: the one descent loop of the kernels.

A *descent* repeats passes until they gain too little. If it begins with more than k centres, the
cheapest pairs are merged over its first few passes. A *move* adds a few centres on costly points
and descends again, so that the merges take centres from where they are least needed. It is kept
only if it lowers the cost. Moves go on for as long as some of them pay.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bounds import measure_drifts, pack_slots, reset_bounds, reset_slot
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.hartigan import sweep, try_move
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE
from swarmclust.kernels.lloyd import lloyd_pass
from swarmclust.kernels.merging import merge_down
from swarmclust.kernels.partition import (
    Partition,
    Scratch,
    Workspace,
    copy_partition,
    list_live,
    place,
)
from swarmclust.kernels.seeding import accumulate_costs, draw_by_cost, uniform
from swarmclust.kernels.sphere import spherical_correction
from swarmclust.kernels.sums import SSE
from swarmclust.kernels.tiles import TiledPoints

MOST_PASSES = 2000  # in one descent: points that differ by rounding can trade places for ever
SETTLING = 2  # passes before the first merge, so that new centres have gathered their points
_MOVE_PASSES = 3  # over which a move's spare centres are merged away; more only lets them settle
PATIENCE = 10.0  # a move is abandoned if this many passes like its last would not pay for it
LEAST_DRAW = 0.05  # noise is divided by a uniform draw plus this: mostly small, at times 20-fold
_RESTING = 0.1  # a median rests once a step gains less than this times the tolerated cost over k
_LOCAL_SHIFT = 0.5  # a new centre gets its parent's bounds, less this share of their distance
_ROUNDING = 1e-10  # a move that gains less than this share has only found the same partition


class Schedule(NamedTuple):
    """How a local search goes."""

    moves: int  # the most to try after the first descent
    failures: int  # this many moves in a row that gain less than the tolerance end the search
    growth: int  # the most centres that one move adds
    start_passes: int  # passes over which the start's spare centres are merged away
    noise: float  # for a move; see `merge_down`
    start_noise: float  # the same for the start
    bound_factor: float  # see `measure_drifts`
    tolerance: float  # a descent ends when a pass gains less than this share of the cost
    resumes: bool = False  # whether the start comes with its labels, cost and bounds, for SSE


@routine
def _grow(
    objective: int,
    points: TiledPoints,
    partition: Partition,
    scratch: Scratch,
    wanted: int,
    is_local: bool,
) -> None:
    """Add centres on points drawn by cost, until there are up to `wanted`.

    Each is a candidate everywhere or, if it `is_local`, near where its point's own centre is one.
    """
    accumulate_costs(points.weights, partition.costs, scratch.running)
    c = 0
    for _ in range(wanted - list_live(partition.sizes, scratch.listed)):
        i = draw_by_cost(points.weights, partition.costs, scratch.running, scratch.random)
        if i < 0:
            continue
        while partition.sizes[c] > 0:
            c += 1
        home = np.uint32(partition.labels[i // TILE, i % TILE])
        place(points.rows, i, partition.means, partition.centers, c)
        if objective == SSE:
            try_move(points, partition, i // TILE, i % TILE, np.uint32(c))
        else:
            partition.sizes[c] = 1.0
        reset_slot(partition, c)
        if is_local and partition.sizes[c] > 0:
            shift = _LOCAL_SHIFT * math.sqrt(squared_gap(points.rows, i, partition.means, home))
            for t in range(len(partition.bounds)):
                partition.bounds[t, c] = partition.bounds[t, home] - shift


@inlined
def _cost(partition: Partition, scratch: Scratch) -> float:
    correction = spherical_correction(scratch.sphere, partition.means, partition.sizes)
    return partition.cost[0] + correction


@kernel
def local_search(
    objective: int,
    points: TiledPoints,
    space: Workspace,
    schedule: Schedule,
    out: Array,
    stop: Array,
) -> float:
    """Improve the centres in ``space.current``, of any number, into the k rows of `out`.

    Returns their cost, or infinity if stopped before there was one. Spends at most
    ``space.scratch.passes`` evaluations, of which it needs one.
    """
    current, best, scratch = space
    k, d = out.shape
    best_cost, failures = np.inf, 0
    has_means = schedule.resumes  # Hartigan's sweeps need the centres to be their points' means
    if not schedule.resumes:
        current.cost[0] = np.inf
        reset_bounds(points, current, scratch)
    for move in range(schedule.moves + 1):
        if move:
            extra = int((schedule.growth + 1.0) ** uniform(scratch.random))
            _grow(objective, points, current, scratch, k + extra, schedule.resumes)
        merge_by = _MOVE_PASSES if move else schedule.start_passes
        noise = schedule.noise if move else schedule.start_noise
        noise /= uniform(scratch.random) + LEAST_DRAW
        done, before = 0, np.inf  # the passes of this descent, and the cost before the last
        spare = list_live(current.sizes, scratch.listed) - k
        while True:
            may_pass = scratch.passes[0] > 0 and not is_raised(stop, HURRY)
            if spare > 0 and (done >= SETTLING or not may_pass):
                left = max(merge_by - done, 0) if may_pass else 0
                spare = spare * left // (left + 1)  # an equal share goes in each pass that is left
                merge_down(objective, d, current, scratch, k + spare, noise, stop)
                before = current.cost[0]
            if not may_pass:
                break
            scratch.passes[0] -= 1
            done += 1
            end = measure_drifts(current, schedule.bound_factor, scratch.per_slot)
            if has_means:
                sweep(points, current, scratch, end, stop)
            else:
                known = min(current.cost[0], best_cost)
                least_gain = _RESTING * schedule.tolerance * known / k if known < np.inf else 0.0
                lloyd_pass(objective, points, current, scratch, end, least_gain, stop)
            if not has_means or (move == 0 and done == 1):
                has_means = objective == SSE
                spare = list_live(current.sizes, scratch.listed) - k
                if spare < 0 and current.cost[0] < np.inf:  # too few at the start, or left empty
                    _grow(objective, points, current, scratch, k, schedule.resumes)
            gain, before = before - current.cost[0], current.cost[0]
            goes_on = before > 0 and gain > schedule.tolerance * before and done < MOST_PASSES
            is_hopeless = _cost(current, scratch) - best_cost > PATIENCE * gain
            if spare <= 0 and (is_hopeless or not goes_on):
                break
        if move == 0 and schedule.moves:
            pack_slots(current)
        count, cost = list_live(current.sizes, scratch.listed), _cost(current, scratch)
        failures = 0 if cost < best_cost * (1 - schedule.tolerance) else failures + 1
        if move == 0 or (cost < best_cost * (1 - _ROUNDING) and count <= k):
            best_cost = max(cost, 0.0) if count <= k else np.inf
            if move < schedule.moves:
                copy_partition(best, current)
            for q in range(k):
                for j in range(d):
                    out[q, j] = current.means[scratch.listed[min(q, count - 1)], j]
        else:
            copy_partition(current, best)
        if not may_pass or best_cost <= 0 or failures >= schedule.failures:
            break
    return best_cost
