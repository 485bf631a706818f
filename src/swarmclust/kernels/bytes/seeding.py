"""k-means++ among some of the rounded points."""

from typing import Any

import numpy as np

from swarmclust.kernels.access import store
from swarmclust.kernels.arrays import Array, padded
from swarmclust.kernels.bytes.instructions import LISTED, load_listed
from swarmclust.kernels.bytes.rounding import ByteRows
from swarmclust.kernels.bytes.scoring import score_listed
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import greater, lesser, total

_WEIGHT, _COST = range(2)  # what is known of each member, a line each


@inlined
def _draw(state: Array, running: Array, uniform: float) -> Any:
    """Return a member drawn by weighted cost, whose `running` sum is known after every eight."""
    target, eight = uniform * running[len(running) - 1], np.intp(0)
    while eight < len(running) - 1 and running[eight] <= target:
        eight += 1
    passed, chosen = running[eight - 1] if eight else 0.0, eight * LISTED
    for q in range(eight * LISTED, (eight + 1) * LISTED):
        chance = state[_WEIGHT, q] * state[_COST, q]
        if chance > 0 and passed <= target:
            chosen = np.intp(q)
        passed += chance
    return chosen


@kernel
def _seed(
    rows: ByteRows, members: Array, draws: Array, state: Array, running: Array, seeds: Array
) -> None:
    for seed in range(len(draws)):
        chosen, whole = _draw(state, running, draws[seed]), 0.0
        i = seeds[seed] = members[0, chosen]
        for q in range(len(state[_COST]) if seed == 0 else 0):
            state[_COST, q] = np.inf
        state[_COST, chosen] = 0.0
        for q in range(0, members.shape[1], LISTED):
            squares = greater(score_listed(rows, i, rows, members, 0, q)[0], 0.0)
            costs = lesser(squares, load_listed(state, _COST, q))
            store(state, _COST, q, costs)
            whole += total(costs * load_listed(state, _WEIGHT, q))
            running[np.uint64(q // LISTED)] = whole


def seed_among(rows: ByteRows, members: Array, weights: Array, draws: Array) -> Array:
    """Return a seed among `members`, of these `weights`, for each uniform number in `draws`."""
    n, size = len(members), padded(len(members), LISTED)
    state, listed = np.zeros((2, size), np.float32), np.full((1, size), members[0], np.int32)
    state[_WEIGHT, :n], state[_COST], listed[0, :n] = weights, 1.0, members
    running = state[_WEIGHT].cumsum(dtype=np.float64)[LISTED - 1 :: LISTED].copy()
    seeds = np.empty(len(draws), np.int32)
    _seed(rows, listed, draws, state, running, seeds)
    return seeds
