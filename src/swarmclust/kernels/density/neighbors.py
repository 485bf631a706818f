"""The nearest rows to 32 queries at once, from a tree."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from swarmclust.kernels.access import load, load_part, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.tree import START, STOP
from swarmclust.kernels.density.walks import Walk, begin_walk, next_leaf
from swarmclust.kernels.distances import fill_distances, squared_gap
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, bits, full, greater, lesser, part_width, repeat, where

# A key is a squared distance whose low bits are replaced by a row number. One comparison then
# sorts both, and distances equal to 7 digits tie, however the data's shift and scale round them.
TAG = 2**29 - 1
MOST_ROWS = TAG
FARTHEST = 1e300  # keys stay finite, since infinity with a row number in its low bits is NaN
_FEW_COLUMNS = 12  # with more, a lone query fills the vector lanes with its own columns


@intrinsic
def _tagged(_: Any, squares: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), squares.width)
        tags = repeat(builder, args[1], squares.width)
        cleared = builder.and_(builder.bitcast(args[0], words), words([~TAG] * squares.width))
        return builder.bitcast(builder.or_(cleared, tags), args[0].type)

    return squares(squares, types.int64), emit


@inlined
def _key(walk: Walk, q: int, lane: int, scale: float, row: int) -> Any:
    return _tagged(lesser(load_part(walk.squares, q, lane) * scale, FARTHEST), row)


@inlined
def _insert(best: Array, lane: int, key: Any) -> None:
    j = len(best) - 1
    above = load_part(best, j, lane)
    while bits(key < above):
        below = load_part(best, j - 1, lane)
        store(best, j, lane, greater(below, lesser(above, key)))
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
    keys: Array,
) -> int:
    """Set `keys` (in `unit`) to each query's k nearest rows. Return the distances measured.

    Unless `ranks` is empty, only rows ranked below a query's entry in `limits` count.
    """
    best, k, d = walk.best, keys.shape[1], rows.shape[1]
    scale, slack, measured = 1.0 / unit, unit * 1.000001, 0
    for start in range(0, len(queries), TILE):
        begin_walk(queries, start, walk)
        count = min(TILE, len(queries) - start)
        for j in range(k + 1):
            store(best, j, 0, full(best, np.inf if j else -np.inf))
        for lane in range(TILE if len(ranks) else 0):
            walk.limit[0, lane] = limits[start + min(lane, count - 1)]
        is_lone, waiting = count == 1 and d > _FEW_COLUMNS, 1
        for j in range(d if is_lone else 0):
            walk.lone[0, j] = queries[start, j]
        while True:
            bound = greater(load(best, k, 0), 1e-300) * slack
            leaf, waiting = next_leaf(nodes, boxes, walk, waiting, bound)
            if leaf < 0:
                break
            first, size = nodes[leaf, START], nodes[leaf, STOP] - nodes[leaf, START]
            if is_lone:  # its columns fill the lanes
                for q in range(size):
                    square = squared_gap(rows, first + q, walk.lone, 0)
                    store(walk.squares, q, 0, full(best, square))
            else:
                fill_distances(walk.tile, 0, d, rows[first:], walk.listed, size, walk.squares)
            measured += size * count
            for lane in range(0, TILE, part_width(best)):
                for q in range(size):
                    key = _key(walk, q, lane, scale, first + q)
                    if len(ranks):
                        key = where(load_part(walk.limit, 0, lane) > ranks[first + q], key, np.inf)
                    _insert(best, lane, key)
        for lane in range(count):
            for j in range(k):
                keys[start + lane, j] = best[j + 1, lane]
    return measured


@kernel
def unpack(keys: Array, indices: Array) -> None:
    """Move the row numbers of `keys` to `indices`, which leaves squared distances."""
    words = keys.view(np.int64)
    for i in range(len(keys)):
        for j in range(keys.shape[1]):
            indices[i, j] = words[i, j] & TAG
            words[i, j] &= ~TAG
