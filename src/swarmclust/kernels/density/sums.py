"""The classic density: a kernel summed over all rows within reach."""

from typing import Any

import numpy as np

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.tree import START, STOP
from swarmclust.kernels.density.walks import Walk, begin_walk, next_leaf
from swarmclust.kernels.distances import fill_distances
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, full, lesser, where

EXP_RANGE = 700.0  # exp(-700) is near the smallest float64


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
        begin_walk(rows, begin + start, walk)
        sums, waiting = full(walk.gaps, 0.0), 1
        while True:
            leaf, waiting = next_leaf(nodes, boxes, walk, waiting, bound)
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
