"""Walks of a tree by 32 queries at once. Where no box can be ruled out, this is brute force."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.tree import LEFT, START, STOP, distances_to_box
from swarmclust.kernels.distances import fill_distances, transpose_rows
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import (
    ABORT,
    TILE,
    bits,
    full,
    greater,
    is_raised,
    lesser,
    load,
    store,
    total,
    where,
)

# A key is a squared distance whose low bits are replaced by a row number. One comparison then
# sorts both, and distances equal to 7 digits tie, however the data's shift and scale round them.
_TAG = 2**29 - 1
MOST_ROWS = _TAG
_FARTHEST = 1e300
EXP_RANGE = 700.0


class Walk(NamedTuple):
    """One thread's scratch space.

    Attributes:
        tile: The queries, transposed; (n_features, 32).
        origin: Zeros; (n_features,).
        squares: Squared distances to one leaf; (leaf, 32).
        listed: 0, 1, 2, ...; (leaf,).
        stack: Nodes yet to visit, and in `gaps` the squared distances to their boxes.
        best: Each query's sorted keys, under a row of minus infinity; (k + 1, 32).
        limit: The rank that a neighbour must be below; (1, 32).
    """

    tile: Array
    origin: Array
    squares: Array
    listed: Array
    stack: Array
    gaps: Array
    best: Array
    limit: Array
    stop: Array


@intrinsic
def _tagged(_: Any, squares: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), TILE)
        index = ir.IntType(32)
        first = builder.insert_element(words(ir.Undefined), args[1], index(0))
        tags = builder.shuffle_vector(first, first, ir.VectorType(index, TILE)(None))
        cleared = builder.and_(builder.bitcast(args[0], words), words([~_TAG] * TILE))
        return builder.bitcast(builder.or_(cleared, tags), args[0].type)

    return squares(squares, types.int64), emit


@inlined
def _begin(queries: Array, start: int, walk: Walk) -> None:
    transpose_rows(queries, start, walk.origin, 1.0, walk.tile)
    walk.stack[0] = 0
    store(walk.gaps, 0, 0, full(walk.gaps, 0.0))


@inlined
def _next_leaf(nodes: Array, boxes: Array, walk: Walk, waiting: int, bound: Any) -> tuple[int, int]:
    """Return the next leaf within a query's `bound`, or -1, and the number of nodes left."""
    while waiting > 0 and not is_raised(walk.stop, ABORT):
        waiting -= 1
        if bits(load(walk.gaps, waiting, 0) <= bound):
            node = walk.stack[waiting]
            left = nodes[node, LEFT]
            if left == 0:
                return node, waiting
            to_left = distances_to_box(walk.tile, boxes, left)
            to_right = distances_to_box(walk.tile, boxes, left + 1)
            on_top = np.int64(total(to_left - to_right) < 0.0)
            walk.stack[waiting + on_top], walk.stack[waiting + 1 - on_top] = left, left + 1
            store(walk.gaps, waiting + on_top, 0, to_left)
            store(walk.gaps, waiting + 1 - on_top, 0, to_right)
            waiting += 2
    return -1, 0


@inlined
def _insert(best: Array, key: Any) -> None:
    j = len(best) - 1
    above = load(best, j, 0)
    while bits(key < above):
        below = load(best, j - 1, 0)
        store(best, j, 0, greater(below, lesser(above, key)))
        above, j = below, j - 1


@kernel
def find_nearest(
    rows: Array,
    nodes: Array,
    boxes: Array,
    unit: float,
    ranks: Array,
    queries: Array,
    limits: Array,
    walk: Walk,
    indices: Array,
    squares: Array,
) -> None:
    """Set `indices` and `squares` (in `unit`) to the k nearest rows of each query, nearest first.

    Unless `ranks` is empty, only rows ranked below a query's entry in `limits` count.
    """
    best, k, d = walk.best, indices.shape[1], rows.shape[1]
    words, scale, slack = best.view(np.int64), 1.0 / unit, unit * 1.000001
    for start in range(0, len(queries), TILE):
        _begin(queries, start, walk)
        count = min(TILE, len(queries) - start)
        for j in range(k + 1):
            store(best, j, 0, full(best, np.inf if j else -np.inf))
        for lane in range(TILE if len(ranks) else 0):
            walk.limit[0, lane] = limits[start + min(lane, count - 1)]
        waiting = 1
        while True:
            bound = greater(load(best, k, 0), 1e-300) * slack
            leaf, waiting = _next_leaf(nodes, boxes, walk, waiting, bound)
            if leaf < 0:
                break
            first, size = nodes[leaf, START], nodes[leaf, STOP] - nodes[leaf, START]
            fill_distances(walk.tile, 0, d, rows[first:], walk.listed, size, walk.squares)
            for q in range(size):
                key = _tagged(lesser(load(walk.squares, q, 0) * scale, _FARTHEST), first + q)
                if len(ranks):
                    key = where(load(walk.limit, 0, 0) > ranks[first + q], key, np.inf)
                _insert(best, key)
        for lane in range(count):
            for j in range(k):
                indices[start + lane, j] = words[j + 1, lane] & _TAG
                words[j + 1, lane] &= ~_TAG
                squares[start + lane, j] = best[j + 1, lane]


@inlined
def _decay(x: Any) -> Any:
    """Return exp(-x) for x up to `EXP_RANGE`: a Taylor series at x / 1024, squared ten times."""
    t = x * (-1 / 1024)
    y = t * (1 / 40320) + 1 / 5040
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        y = y * t + coefficient
    for _ in range(10):
        y = y * y
    return y


@kernel
def sum_kernel(
    rows: Array,
    nodes: Array,
    boxes: Array,
    weights: Array,
    begin: int,
    cutoff: float,
    reach: float,
    walk: Walk,
    out: Array,
) -> None:
    """Set `out` to the weight of the other rows near each row from `begin` on.

    With `reach` 0 it counts those nearer than `cutoff`. Otherwise each counts exp(-x), where
    x = (distance / cutoff)^2, as long as x < `reach`.
    """
    square = max(cutoff * cutoff, 1e-308)
    bound, scale = full(walk.gaps, square * max(reach, 1.0)), 1.0 / square
    for start in range(0, len(out), TILE):
        _begin(rows, begin + start, walk)
        sums, waiting = full(walk.gaps, 0.0), 1
        while True:
            leaf, waiting = _next_leaf(nodes, boxes, walk, waiting, bound)
            if leaf < 0:
                break
            first, size = nodes[leaf, START], nodes[leaf, STOP] - nodes[leaf, START]
            d = rows.shape[1]
            fill_distances(walk.tile, 0, d, rows[first:], walk.listed, size, walk.squares)
            for lane in range(
                max(first - begin - start, 0), min(first + size - begin - start, TILE)
            ):
                walk.squares[begin + start + lane - first, lane] = np.inf  # a row and itself
            for q in range(size):
                gap, weight = load(walk.squares, q, 0), weights[first + q]
                share = _decay(lesser(gap * scale, reach)) if reach else full(walk.gaps, 1.0)
                sums = sums + where(gap < bound, share, 0.0) * weight
        store(walk.limit, 0, 0, sums)
        for lane in range(min(TILE, len(out) - start)):
            out[start + lane] = walk.limit[0, lane]


@kernel
def pick_denser(indices: Array, ranks: Array, parents: Array) -> None:
    """Set `parents` to each row's first neighbour of lower rank, or -1."""
    for i in range(len(indices)):
        parents[i] = -1
        for j in indices[i]:
            if ranks[j] < ranks[i]:
                parents[i] = j
                break
