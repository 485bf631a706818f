"""What a pass adds up for each cluster, and the step that those sums give.

Every objective is bounded above by a weighted sum of squares that touches it at the current
centres. `MASS` is that bound's weight and `pull` the weighted sum of offsets from the centre, so
``centre + pull / MASS`` never raises the cost. Offsets, unlike coordinates, do not cancel.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import load, load_ragged, load_strip, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import STRIP, TILE, full, full_strip, total

SSE, DISTANCE, FUZZY = range(3)

# Columns of `Sums.totals`. Those before WORST add across blocks of rows.
SIZE = 0  # the rows' weight
MASS = 1
COST = 2
SQUARES = 3  # the weighted sum of squared distances, whatever the objective
WORST = 4  # in an exact pass, the first cluster's is the weighted cost of the costliest row of all
NEAR = 5  # for DISTANCE, how far the nearest row is from the centre
NEAR_WEIGHT = 6  # the weight of that row and its repeats

MEDIAN_STRIDE = 1.6  # any stride below 2 descends, and this one about halves the passes
_LEAST_MASS = 1e-14  # of the nearest row's mass: the other rows' is not known more finely
_ROUNDING = 1e-12  # a pull that exceeds a row's weight by less does not draw a median off it
_COLUMNS = np.eye(STRIP)  # line q has a 1 in column q of the totals


class Sums(NamedTuple):
    """One pass's sums for k clusters, with the columns padded to whole strips."""

    totals: Array  # (k, 8)
    pull: Array  # (k, padded d)
    near: Array  # (k, padded d): for DISTANCE, the offset of the nearest row, NEAR away


def empty_sums(k: int, d: int, *, near: bool = True) -> Sums:
    """Return sums of no rows. Without `near`, which only DISTANCE uses, they take half the room."""
    both = aligned((2 if near else 1, k, padded(d, STRIP)), np.float64)
    totals = aligned((k, STRIP), np.float64)
    totals[:, NEAR] = np.inf
    return Sums(totals, both[0], both[1] if near else np.empty((k, 0)))


def add_sums(parts: list[Sums]) -> Sums:
    """Combine blocks' sums into the first, in the order given."""
    whole = parts[0]
    for part in parts[1:]:
        whole.totals[:, :WORST] += part.totals[:, :WORST]
        whole.totals[0, WORST] = max(whole.totals[0, WORST], part.totals[0, WORST])
        whole.pull[:] += part.pull
        found = part.totals[:, NEAR_WEIGHT] > 0
        if found.any():
            same = found & (part.near == whole.near).all(axis=1)
            whole.totals[same, NEAR_WEIGHT] += part.totals[same, NEAR_WEIGHT]
            nearer = part.totals[:, NEAR] < whole.totals[:, NEAR]
            whole.totals[nearer, NEAR:] = part.totals[nearer, NEAR:]
            whole.near[nearer] = part.near[nearer]
    return whole


@inlined
def clear(sums: Sums) -> None:
    """Ready `sums` for a pass."""
    for c in range(len(sums.totals)):
        store(sums.totals, c, 0, full_strip(0.0))
        sums.totals[c, NEAR] = np.inf
        for j in range(0, sums.pull.shape[1], STRIP):
            store(sums.pull, c, j, full_strip(0.0))


@inlined
def _note_nearest(
    rows: Array, i: int, weight: float, distance: float, means: Array, c: int, sums: Sums
) -> None:
    same = True
    for j in range(rows.shape[1]):
        same &= rows[i, j] - means[c, j] == sums.near[c, j]
    if distance < sums.totals[c, NEAR]:
        sums.totals[c, NEAR], sums.totals[c, NEAR_WEIGHT] = distance, weight
        for j in range(rows.shape[1]):
            sums.near[c, j] = rows[i, j] - means[c, j]
    elif same:
        sums.totals[c, NEAR_WEIGHT] += weight


@inlined
def tally(
    objective: int,
    rows: Array,
    i: int,
    weight: float,
    means: Array,
    c: int,
    sums: Sums,
    cost: float,
) -> float:
    """Add row `i` to cluster `c`, in float64. Return the row's cost before weighting.

    DISTANCE must be given that `cost`: callers find a tile's first, so no row waits for a root.
    """
    mass = weight
    if objective == DISTANCE:
        mass = weight / cost if cost > 0 else 0.0
        if cost <= sums.totals[np.uint64(c), NEAR] and weight > 0:
            _note_nearest(rows, i, weight, cost, means, c, sums)
    squares = full_strip(0.0)
    for j in range(0, rows.shape[1], STRIP):
        offset = load_ragged(rows, i, j) - load_strip(means, c, j)
        squares = squares + offset * offset
        store(sums.pull, c, j, load_strip(sums.pull, c, j) + offset * mass)
    square = total(squares)
    if objective != DISTANCE:
        cost = square
    terms = load_strip(_COLUMNS, SIZE, 0) + load_strip(_COLUMNS, COST, 0) * cost
    terms = (terms + load_strip(_COLUMNS, SQUARES, 0) * square) * weight
    terms = terms + load_strip(_COLUMNS, MASS, 0) * mass
    store(sums.totals, c, 0, load_strip(sums.totals, c, 0) + terms)
    return cost


@inlined
def tally_tiles(
    tiles: Array,
    d: int,
    listed: Array,
    count: int,
    masses: Array,
    q: int,
    centers: Array,
    c: int,
    sums: Sums,
) -> None:
    """Add the mass and pull of `count` `listed` tiles to cluster `c`, in the tiles' own type.

    ``masses[q]`` holds 32 masses for each listed tile.
    """
    whole = full(masses, 0.0)
    for a in range(count):
        whole = whole + load(masses, q, a * TILE)
    sums.totals[c, MASS] += total(whole)
    for j in range(0, d, 2):  # two columns at a time, so that neither sum waits on itself
        other = min(j + 1, d - 1)
        pull = other_pull = full(masses, 0.0)
        for a in range(count):
            mass, t = load(masses, q, a * TILE), listed[a]
            pull = pull + mass * (load(tiles, t * d + j, 0) - centers[c, j])
            other_pull = other_pull + mass * (load(tiles, t * d + other, 0) - centers[c, other])
        sums.pull[c, j] += total(pull)
        if other > j:
            sums.pull[c, other] += total(other_pull)


@inlined
def _step_to_median(sums: Sums, c: int, stride: float, means: Array) -> float:
    """Take Weiszfeld's step, but keep the nearest row's distance exact.

    Weiszfeld's bound for that row is so steep that a centre creeps onto it or off it. With the
    exact term, the minimum is the other rows' target drawn towards that row by a fixed length.
    """
    distance, weight = sums.totals[c, NEAR], sums.totals[c, NEAR_WEIGHT]
    near_mass = weight / distance if distance > 0 else 0.0
    mass = max(sums.totals[c, MASS] - near_mass, _LEAST_MASS * near_mass) / stride
    squares = full_strip(0.0)
    for j in range(0, means.shape[1], STRIP):
        force = load_strip(sums.pull, c, j) - load_strip(sums.near, c, j) * (near_mass + mass)
        squares = squares + force * force
    strength = math.sqrt(total(squares))
    keep = (1 - weight / strength) / mass if strength > weight * (1 + _ROUNDING) else 0.0
    squares = full_strip(0.0)
    for j in range(0, means.shape[1], STRIP):
        near = load_strip(sums.near, c, j)
        step = near + (load_strip(sums.pull, c, j) - near * (near_mass + mass)) * keep
        store(means, c, j, load_strip(means, c, j) + step)
        squares = squares + step * step
    return total(squares) * mass * (1 - stride / 2)


@inlined
def step_center(objective: int, sums: Sums, c: int, stride: float, means: Array) -> float:
    """Move the padded ``means[c]`` by `stride` (below 2) steps. Return the least fall in cost."""
    if objective == DISTANCE:
        return _step_to_median(sums, c, stride, means)
    fall, mass = 0.0, sums.totals[c, MASS]
    for j in range(0, means.shape[1], STRIP):
        step = load_strip(sums.pull, c, j) / mass
        store(means, c, j, load_strip(means, c, j) + step * stride)
        fall += total(step * step) * mass * stride * (2 - stride)
    return fall


@kernel
def step_centers(objective: int, sums: Sums, stride: float, means: Array) -> float:
    """Move each centre that has rows in the same way. Return a lower bound on the fall in cost."""
    fall = 0.0
    for c in range(len(means)):
        if sums.totals[c, SIZE] > 0:
            fall += step_center(objective, sums, c, stride, means)
    return fall
