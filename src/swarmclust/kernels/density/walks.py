"""Walks of a tree by 32 queries at once. Where no box can be ruled out, this is brute force."""

from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.tree import LEFT, distances_to_box
from swarmclust.kernels.distances import transpose_rows
from swarmclust.kernels.jit import inlined
from swarmclust.kernels.lanes import bits, full, total


class Walk(NamedTuple):
    """One thread's scratch space.

    Attributes:
        tile: The queries, transposed; (n_features, 32).
        lone: A single query, padded to whole strips; (1, n_features or more).
        origin: Zeros; (n_features,).
        squares: Squared distances to one leaf; (leaf, 32).
        listed: 0, 1, 2, ...; (leaf,).
        stack: Nodes yet to visit, and in `gaps` the squared distances to their boxes.
        best: Each query's sorted keys, under a row of minus infinity; (k + 1, 32).
        limit: The rank that a neighbour must be below; (1, 32).
    """

    tile: Array
    lone: Array
    origin: Array
    squares: Array
    listed: Array
    stack: Array
    gaps: Array
    best: Array
    limit: Array
    stop: Array


@inlined
def begin_walk(queries: Array, start: int, walk: Walk) -> None:
    """Load the 32 queries from `start`, and put the root on the stack."""
    transpose_rows(queries, start, walk.origin, 1.0, walk.tile)
    walk.stack[0] = 0
    store(walk.gaps, 0, 0, full(walk.gaps, 0.0))


@inlined
def next_leaf(nodes: Array, boxes: Array, walk: Walk, waiting: int, bound: Any) -> tuple[int, int]:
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
