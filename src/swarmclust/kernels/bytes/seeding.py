"""k-means++ within each of some cells of the rounded points."""

from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.instructions import LISTED, load_listed
from swarmclust.kernels.bytes.partition import BytePoints
from swarmclust.kernels.bytes.rounding import SQUARE, ByteRows, fetch_row
from swarmclust.kernels.bytes.scoring import (
    BLOCK,
    Packed,
    empty_packed,
    least_in,
    pack_into,
    score_block,
    score_listed,
)
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, greater, lesser, total

_POINTS_A_SEED = 6  # moves later find the small groups that such a sample lacks
_FEWEST_POINTS = 64  # a smaller sample saves no time
_WEIGHT, _COST = range(2)  # what is known of each member, a line each


class Cells(NamedTuple):
    """Cell c holds ``order[bounds[c]:bounds[c + 1]]``, and gets the seeds from ``firsts[c]`` on."""

    order: Array  # int32
    bounds: Array
    firsts: Array  # one more than there are cells
    draws: Array  # a uniform number for each seed
    far: float  # a point of a higher squared length is in its cell's sample for certain


class _Room(NamedTuple):
    """One thread's buffers, for the largest of its cells."""

    members: Array  # (1, points) int32: the sample
    state: Array  # (2, points) float32
    running: Array  # (points / 8,) float64: the sum of weighted costs after every eight members
    seeds: Array  # (1, seeds) int32
    packed: Packed
    scores: Array  # (BLOCK, seeds) float32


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


@inlined
def _sample(points: BytePoints, cell: Array, far: float, draws: Array, room: _Room) -> int:
    """Take evenly spaced points of `cell` and all far ones. Return their number, padded to 8."""
    share = min(max(_POINTS_A_SEED * len(draws), _FEWEST_POINTS) / len(cell), 1.0)
    size, due = 0, draws[0]
    for i in cell:
        is_far = points.rows.facts[i, SQUARE] > far
        due += share
        if is_far or due >= 1:
            room.members[0, size] = i
            room.state[_WEIGHT, size] = points.weights[i] * (share if is_far else 1.0)
            size += 1
        if due >= 1:
            due -= 1
    while size % LISTED:
        room.members[0, size], room.state[_WEIGHT, size] = cell[0], 0.0
        size += 1
    return size


@inlined
def _draw_seeds(rows: ByteRows, size: int, draws: Array, room: _Room) -> None:
    """Draw a seed among the `size` members for each of `draws`, the first by weight alone."""
    members, state, running, whole = room.members, room.state, room.running[: size // LISTED], 0.0
    for q in range(size):
        state[_COST, q] = 1.0
        whole += state[_WEIGHT, q]
        running[q // LISTED] = whole
    for seed in range(len(draws)):
        chosen, whole = _draw(state, running, draws[seed]), 0.0
        i = room.seeds[0, seed] = members[0, chosen]
        if seed == 0:
            for q in range(size):
                state[_COST, q] = np.inf
        state[_COST, chosen] = 0.0
        for q in range(0, size, LISTED):
            squares = greater(score_listed(rows, i, rows, members, 0, q)[0], 0.0)
            costs = lesser(squares, load_listed(state, _COST, q))
            store(state, _COST, q, costs)
            whole += total(costs * load_listed(state, _WEIGHT, q))
            running[np.uint64(q // LISTED)] = whole


@kernel
def _seed_cells(
    points: BytePoints, cells: Cells, first: int, last: int, room: _Room, labels: Array
) -> None:
    rows = points.rows
    for c in range(first, last):
        cell = cells.order[cells.bounds[c] : cells.bounds[c + 1]]
        draws = cells.draws[cells.firsts[c] : cells.firsts[c + 1]]
        if not len(cell):
            continue
        _draw_seeds(rows, _sample(points, cell, cells.far, draws, room), draws, room)
        pack_into(rows, room.seeds, 0, len(draws), room.packed)
        for start in range(0, len(cell), BLOCK):
            block = cell[start : start + BLOCK]
            score_block(rows, block, room.packed, 0, len(draws), room.scores)
            for r in range(len(block)):
                fetch_row(rows, cell[min(start + r + BLOCK, len(cell) - 1)])
                labels[block[r]] = cells.firsts[c] + least_in(room.scores, r, len(draws))[1]


def seed_cells(points: BytePoints, cells: Cells, labels: Array, first: int, last: int) -> None:
    """Seed the cells from `first` to `last`, and give each of their points its nearest seed."""
    size = padded(int(np.diff(cells.bounds[first : last + 1]).max()), LISTED)
    count = padded(int(np.diff(cells.firsts[first : last + 1]).max()), TILE)
    room = _Room(
        np.empty((1, size), np.int32),
        np.empty((2, size), np.float32),
        np.empty(size // LISTED),
        np.zeros((1, count), np.int32),
        empty_packed(count, points.n_features),
        aligned((BLOCK, count), np.float32),
    )
    _seed_cells(points, cells, first, last, room, labels)
