"""Hartigan's descent for SSE: move single points, and look only where something changed.

A point of weight w leaves a cluster of size a for one of size b when
``b / (b + w) * d_b < a / (a - w) * d_a``, with d the squared distances. Both means move at once,
so the cost stays exact, and it stops in fewer and better optima than Lloyd's rule does.

Each tile keeps, for each centre, the *slack*: how far centres may drift before that one could win
a point of the tile. Owners have none. A sweep measures a tile only against centres without slack.
"""

import math

import numpy as np

from swarmclust.kernels.access import (
    HURRY,
    copy_into,
    is_raised,
    load,
    load_part,
    load_ragged,
    load_strip,
    store,
)
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.clusters import Clusters, Scratch
from swarmclust.kernels.distances import fill_distances, squared_gap
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full,
    full_part,
    greater,
    least,
    lesser,
    most,
    part_width,
    where,
)
from swarmclust.kernels.tiles import Points

_TOUCHED = 1e-30
_REMAINDER = 1e-6  # a point that is all but this share of its cluster stays in it


@routine
def forget_slack(clusters: Clusters) -> None:
    """Make the next sweep measure every tile against every centre."""
    copy_into(clusters.seen, clusters.means)
    for c in range(len(clusters.sizes)):
        live = clusters.sizes[c] > 0
        clusters.jolts[c] = _TOUCHED if live else 0.0
        clusters.slack[0, c] = 0.0 if live else np.inf
    for t in range(1, len(clusters.slack)):
        for c in range(0, len(clusters.sizes), TILE):
            store(clusters.slack, t, c, load(clusters.slack, 0, c))


@inlined
def _shift_mean(rows: Array, i: int, share: float, clusters: Clusters, c: int) -> None:
    for j in range(0, rows.shape[1], STRIP):
        mean = load_strip(clusters.means, c, j)
        mean = mean + (load_ragged(rows, i, j) - mean) * share
        store(clusters.means, c, j, mean)
        store(clusters.centers, c, j, mean)
    clusters.jolts[np.uint64(c)] += _TOUCHED


@inlined
def try_move(points: Points, clusters: Clusters, t: int, lane: int, to: int) -> bool:
    """Move a point to cluster `to` if that lowers the cost, judged in float64."""
    at = np.uint64(t), np.uint64(lane)
    i, home = t * TILE + lane, np.uint32(clusters.labels[at])
    weight, leaving, joining = (
        np.float64(points.weights[at]),
        clusters.sizes[home],
        clusters.sizes[to],
    )
    if leaving - weight <= _REMAINDER * leaving:
        return False
    out, into = weight / (leaving - weight), weight / (joining + weight)
    saved = leaving * out * squared_gap(points.rows, i, clusters.means, home)
    paid = joining * into * squared_gap(points.rows, i, clusters.means, to)
    if paid >= saved * (1 - 1e-9):
        return False
    _shift_mean(points.rows, i, -out, clusters, home)
    _shift_mean(points.rows, i, into, clusters, to)
    clusters.sizes[home], clusters.sizes[to] = leaving - weight, joining + weight
    clusters.labels[at] = to
    clusters.cost[0] += paid - saved
    return True


@routine
def open_cluster(points: Points, clusters: Clusters, i: int, c: int) -> None:
    """Move point `i` into the free slot `c`, on which it has been placed."""
    if try_move(points, clusters, i // TILE, i % TILE, np.uint32(c)):
        for j in range(0, clusters.means.shape[1], STRIP):
            store(clusters.seen, c, j, load_strip(clusters.means, c, j))
        for t in range(len(clusters.slack)):
            clusters.slack[t, c] = 0.0


@routine
def hand_over(clusters: Clusters, gone: int, heir: int) -> None:
    """Give the points of slot `gone` to `heir`, whose mean is already the merged one."""
    jump = math.sqrt(squared_gap(clusters.seen, gone, clusters.means, heir))
    clusters.jolts[heir] = max(clusters.jolts[heir], clusters.jolts[gone], jump, _TOUCHED)
    clusters.jolts[gone] = 0.0
    for t in range(len(clusters.slack)):
        if clusters.slack[t, gone] <= 0:
            labels = load(clusters.labels, t, 0)
            store(clusters.labels, t, 0, where(labels == gone, heir, labels))
            clusters.slack[t, heir] = 0.0
        clusters.slack[t, gone] = np.inf


@inlined
def _measure_drift(clusters: Clusters, caution: float, per_slot: Array) -> None:
    """Set `per_slot` to each centre's drift since the last sweep."""
    for c in range(len(clusters.sizes)):
        drift = clusters.jolts[c]
        if drift > 0:
            drift = max(drift, math.sqrt(squared_gap(clusters.seen, c, clusters.means, c)))
            clusters.jolts[c] = 0.0
            for j in range(0, clusters.means.shape[1], STRIP):
                store(clusters.seen, c, j, load_strip(clusters.means, c, j))
        per_slot[0, c] = drift * caution


@inlined
def _list_contenders(slack: Array, t: int, drifts: Array, listed: Array) -> int:
    """Spend tile `t`'s slack and list the centres left without. Return 0 if none of them moved."""
    owners = full(slack, 0.0)
    for c in range(0, slack.shape[1], TILE):
        owners = greater(where(load(slack, t, c) <= 0.0, load(drifts, 0, c), 0.0), owners)
    retreat, count, moved = most(owners), 0, False
    for first in range(0, slack.shape[1], TILE):
        left = load(slack, t, first) - load(drifts, 0, first) - retreat
        store(slack, t, first, left)
        spent = bits(left <= 0.0)
        while spent:
            listed[np.uint64(count)] = slot = np.uint64(first + first_lane(spent))
            moved |= drifts[0, slot] > 0
            spent &= spent - 1
            count += 1
    return count if moved else 0


@inlined
def _score_moves(
    weights: Array, clusters: Clusters, t: int, listed: Array, count: int, scores: Array
) -> None:
    """Turn tile `t`'s distances into Hartigan's scores, then add lines of winners and of theirs."""
    for lane in range(0, TILE, part_width(scores)):
        weight, labels = load_part(weights, t, lane), load_part(clusters.labels, t, lane)
        best, choice, own = full_part(scores, np.inf), labels, full_part(scores, 0.0)
        for q in range(count):
            c = np.uint32(listed[q])
            home, distance, size = labels == c, load_part(scores, q, lane), clusters.sizes[c]
            after = where(home, 0.0 - weight, weight) + size
            score = where(after > _REMAINDER * size, distance * (size / after), 0.0)
            store(scores, q, lane, score)
            own = where(home, distance, own)
            choice = where(score < best, c, choice)
            best = lesser(score, best)
        store(clusters.costs, t, lane, own)
        store(scores, count, lane, choice)
        store(scores, count + 1, lane, best)


@routine
def sweep(
    points: Points, clusters: Clusters, scratch: Scratch, caution: float, stop: Array
) -> None:
    """Offer every point its best move once.

    A drift spends `caution` times its length in slack. At 1 that is the triangle inequality; less
    bets that centres seldom head straight for a tile. A lost bet delays a move; the cost is exact.
    """
    d, listed, scores = points.rows.shape[1], scratch.listed, scratch.distances
    _measure_drift(clusters, caution, scratch.per_slot)
    for t in range(len(points.weights)):
        count = _list_contenders(clusters.slack, t, scratch.per_slot, listed)
        if count < 2:
            continue
        if is_raised(stop, HURRY):
            return
        fill_distances(points.tiles, t, d, clusters.centers, listed, count, scores)
        _score_moves(points.weights, clusters, t, listed, count, scores)
        best = load(scores, count + 1, 0)
        farthest = most(best)
        radius = math.sqrt(farthest)
        for q in range(count):
            lead = least(load(scores, q, 0) - best)
            clusters.slack[t, np.uint32(listed[q])] = math.sqrt(farthest + lead) - radius
        movers = bits(load(scores, count, 0) != load(clusters.labels, t, 0))
        movers &= bits(load(points.weights, t, 0) > 0.0)
        while movers:
            lane = first_lane(movers)
            movers &= movers - 1
            if not try_move(points, clusters, t, lane, np.uint32(scores[count, lane])):
                clusters.slack[t, np.uint32(clusters.labels[t, lane])] = 0.0
