"""Hartigan's descent for SSE: move single points, and look only where something changed.

A point of weight w leaves a cluster of size a for one of size b when
``b / (b + w) * d_b < a / (a - w) * d_a``, with d the squared distances. Both means move at once,
so the cost stays exact, and it stops in fewer and better optima than Lloyd's rule does.
Tiles whose candidates have not moved are skipped; see `bounds.py`.
"""

import numpy as np

from swarmclust.kernels.access import (
    HURRY,
    is_raised,
    load,
    load_part,
    load_ragged,
    load_strip,
    store,
)
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bounds import TOUCHED, candidates_of, list_candidates, set_bounds
from swarmclust.kernels.distances import fill_distances, squared_gap
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full_part,
    lesser,
    part_width,
    where,
)
from swarmclust.kernels.partition import CHUNK, Partition, Scratch
from swarmclust.kernels.tiles import TiledPoints

_REMAINDER = 1e-6  # a point that is all but this share of its cluster stays in it
_ROUNDING = 1e-9  # a move must save this share more than it pays, or ties would swap for ever


@inlined
def _shift_mean(rows: Array, i: int, share: float, partition: Partition, c: int) -> None:
    for j in range(0, rows.shape[1], STRIP):
        mean = load_strip(partition.means, c, j)
        mean = mean + (load_ragged(rows, i, j) - mean) * share
        store(partition.means, c, j, mean)
        store(partition.centers, c, j, mean)
    partition.shifts[np.uint64(c)] += TOUCHED


@inlined
def try_move(points: TiledPoints, partition: Partition, t: int, lane: int, to: int) -> bool:
    """Move a point to cluster `to` if that lowers the cost, judged in float64."""
    at = np.uint64(t), np.uint64(lane)
    i, home = t * TILE + lane, np.uint32(partition.labels[at])
    weight = np.float64(points.weights[at])
    leaving, joining = partition.sizes[home], partition.sizes[to]
    if leaving - weight <= _REMAINDER * leaving:
        return False
    out, into = weight / (leaving - weight), weight / (joining + weight)
    saved = leaving * out * squared_gap(points.rows, i, partition.means, home)
    paid = joining * into * squared_gap(points.rows, i, partition.means, to)
    if paid >= saved * (1 - _ROUNDING):
        return False
    _shift_mean(points.rows, i, -out, partition, home)
    _shift_mean(points.rows, i, into, partition, to)
    partition.sizes[home], partition.sizes[to] = leaving - weight, joining + weight
    partition.labels[at] = to
    partition.cost[0] += paid - saved
    return True


@inlined
def _score_moves(
    weights: Array, partition: Partition, t: int, listed: Array, count: int, scores: Array
) -> None:
    """Turn tile `t`'s distances into Hartigan's scores, and note the points' costs.

    Line `count` of `scores` gets each point's best cluster, and the next line its score there.
    """
    for lane in range(0, TILE, part_width(scores)):
        weight, labels = load_part(weights, t, lane), load_part(partition.labels, t, lane)
        best, choice = full_part(scores, np.inf), labels
        cost = full_part(scores, 0.0)
        for q in range(count):
            c = np.uint32(listed[q])
            home, distance, size = labels == c, load_part(scores, q, lane), partition.sizes[c]
            after = where(home, 0.0 - weight, weight) + size
            score = where(after > _REMAINDER * size, distance * (size / after), 0.0)
            store(scores, q, lane, score)
            cost = where(home, distance, cost)
            choice = where(score < best, c, choice)
            best = lesser(score, best)
        store(partition.costs, t, lane, cost)
        store(scores, count, lane, choice)
        store(scores, count + 1, lane, best)


@routine
def sweep(
    points: TiledPoints, partition: Partition, scratch: Scratch, end: int, stop: Array
) -> None:
    """Offer every point its best move once, after `measure_drifts` has returned `end`.

    All points of a chunk choose before any moves, and each move is judged at the means of its time.
    """
    d, found, scores = points.rows.shape[1], scratch.candidates, scratch.distances
    choices = scratch.per_point
    for first in range(0, len(points.weights), CHUNK):
        if is_raised(stop, HURRY):
            return
        n_tiles = list_candidates(partition.bounds, first, end, 2, scratch.per_slot, found)
        for a in range(n_tiles):
            t, listed, count = candidates_of(found, a)
            fill_distances(points.tiles, t, d, partition.centers, listed, count, scores)
            _score_moves(points.weights, partition, t, listed, count, scores)
            set_bounds(partition.bounds, t, listed, count, scores, load(scores, count + 1, 0))
            store(choices, 0, a * TILE, load(scores, count, 0))
        for a in range(n_tiles):
            t = found.tiles[a, 0]
            movers = bits(load(choices, 0, a * TILE) != load(partition.labels, t, 0))
            movers &= bits(load(points.weights, t, 0) > 0.0)
            while movers:
                lane = first_lane(movers)
                movers &= movers - 1
                to = np.uint32(choices[0, np.uint64(a * TILE + lane)])
                if not try_move(points, partition, t, lane, to):
                    partition.bounds[t, np.uint32(partition.labels[t, lane])] = 0.0
