"""The weighted points that a search works on, stored as transposed tiles of 32."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.kernels.access import load, load_ragged, load_strip, prefetch, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.distances import distances_to
from swarmclust.kernels.jit import kernel
from swarmclust.kernels.lanes import STRIP, TILE, bits, first_lane, total

_ROWS_AHEAD = 16
_LIGHTEST = 1e-30  # float32 must not round a weight to zero, which marks padding


class TiledPoints(NamedTuple):
    """n points in d columns, in float32 or float64. The last tile is padded with copies."""

    rows: Array  # (n, d)
    tiles: Array  # (n_tiles * d, 32): line t * d + j is column j of tile t
    weights: Array  # (n_tiles, 32), zero for padding


def empty_points(n: int, d: int, dtype: DTypeLike) -> TiledPoints:
    """Allocate room for `n` points."""
    n_tiles = padded(n, TILE) // TILE
    lines = aligned((n_tiles * (2 * d + 1), TILE), dtype)  # one large block may get huge pages
    end = n_tiles * (d + 1)
    return TiledPoints(lines[end:].reshape(-1, d)[:n], lines[n_tiles:end], lines[:n_tiles])


@kernel
def fill_points(
    X: Array,
    weights: Array,
    order: Array,
    origin: Array,
    scale: float,
    points: TiledPoints,
    first: int,
    last: int,
) -> float:
    """Fill tiles `first` to `last` with ``(X[order] - origin) * scale``.

    Returns their weighted sum of squares.
    """
    n, d = points.rows.shape
    squares = 0.0
    for t in range(first, last):
        for lane in range(TILE):
            q = np.uint64(min(t * TILE + lane, n - 1))
            i, norm = order[q], 0.0
            for j in range(0, d + STRIP - 1, STRIP):
                prefetch(X, order[min(t * TILE + lane + _ROWS_AHEAD, n - 1)], j)
            for j in range(d):
                value = (X[i, j] - origin[j]) * scale
                points.rows[q, j] = points.tiles[np.uint64(t * d + j), lane] = value
                norm += value * value
            if t * TILE + lane < n:
                points.weights[t, lane] = max(weights[i], _LIGHTEST)
                squares += weights[i] * norm
    return squares


@kernel
def pool_neighbors(
    points: TiledPoints, first: int, last: int, reach: float, means: Array, masses: Array
) -> tuple[int, float]:
    """In tiles `first` to `last`, pool the points within squared distance `reach` of a leader.

    A pool's leader is the first point of its tile that is in no pool yet.
    `means` and `masses` start at zero. Returns the number of pools and the SSE within them.
    """
    rows, d = points.rows, points.rows.shape[1]
    count, within = 0, 0.0
    for t in range(first, last):
        free = bits(load(points.weights, t, 0) > 0.0)
        while free:
            leader = t * TILE + first_lane(free)
            members = free & bits(distances_to(points.tiles, t, d, rows, leader) <= reach)
            free &= ~members
            while members:
                lane = first_lane(members)
                members &= members - 1
                weight, before = np.float64(points.weights[t, lane]), masses[count]
                masses[count] = before + weight
                share = weight / masses[count]
                for j in range(0, d, STRIP):
                    mean = load_strip(means, count, j)
                    gap = load_ragged(rows, t * TILE + lane, j) - mean
                    store(means, count, j, mean + gap * share)
                    within += total(gap * gap) * before * share
            count += 1
    return count, within
