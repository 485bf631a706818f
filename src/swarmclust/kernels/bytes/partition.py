"""A partition of rounded points, and the steps that change it.

Clusters live in *slots*. Each point keeps a few *candidates*, and the first is its own cluster.
The last slot is always empty, and fills the places in a list that hold no cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import load_strip, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.instructions import LISTED, load_levels
from swarmclust.kernels.bytes.rounding import (
    ERROR,
    SQUARE,
    STEP,
    ByteRows,
    empty_line,
    empty_rows,
    fetch_row,
    round_line,
)
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import STRIP, full_strip, total

# A search needs no error for a centre. Its place holds the cluster's weight or, on a sphere, the
# length of its sum over the radius, which plays the same part in the price of a move.
MASS = ERROR
POINTS_AHEAD = 6  # a point comes from memory in the time that this many are handled


class BytePoints(NamedTuple):
    """Weighted points, and the sphere on which centres must lie."""

    rows: ByteRows
    weights: Array  # float64
    n_features: int
    squares: float  # the sum of their weighted squared lengths
    sphere_center: Array  # (1, d padded to whole strips) float64
    radius: float  # zero for no sphere


class BytePartition(NamedTuple):
    """The points' clusters. Their cost is the points' `squares` less the `savings`."""

    candidates: Array  # (n, 8) int32
    costs: Array  # (n,) float32: squared distance to its own centre, when it was last measured
    sums: Array  # (slots, d padded to whole strips) float64
    sizes: Array  # (slots,) float64: the weight of its points
    counts: Array  # (slots,) int32: their number
    savings: Array  # (slots,) float64
    centers: ByteRows  # an empty slot's is infinitely far away
    line: Array  # room for a centre before it is rounded


def empty_partition(n: int, d: int, n_slots: int) -> BytePartition:
    """Allocate a partition whose slots and lists are all empty."""
    candidates, centers = aligned((n, LISTED), np.int32), empty_rows(n_slots, d)
    candidates[:], centers.facts[:, SQUARE], centers.facts[:, MASS] = n_slots - 1, np.inf, 1.0
    return BytePartition(
        candidates,
        np.zeros(n, np.float32),
        aligned((n_slots, padded(d, STRIP)), np.float64),
        np.zeros(n_slots),
        np.zeros(n_slots, np.int32),
        np.zeros(n_slots),
        centers,
        empty_line(d),
    )


@routine
def place_center(points: BytePoints, partition: BytePartition, c: int) -> None:
    """Bring the rounded centre and the saving of slot `c` up to date with its sums."""
    sums, line, facts = partition.sums, partition.line, partition.centers.facts
    if partition.counts[c] == 0:
        for j in range(0, sums.shape[1], STRIP):
            store(sums, c, j, full_strip(0.0))
        partition.sizes[c] = partition.savings[c] = 0.0
        facts[c, STEP], facts[c, SQUARE], facts[c, MASS] = 0.0, np.inf, 1.0
        return
    size, squares = partition.sizes[c], full_strip(0.0)
    mass, inverse = size, 1 / size
    for j in range(0, sums.shape[1], STRIP):
        mean = load_strip(sums, c, j) * inverse
        squares = squares + mean * mean
        store(line, 0, j, mean)
    partition.savings[c] = size * total(squares)
    if points.radius:
        squares, middle = full_strip(0.0), points.sphere_center
        for j in range(0, sums.shape[1], STRIP):
            offset = load_strip(sums, c, j) * inverse - load_strip(middle, 0, j)
            squares = squares + offset * offset
        share = max(math.sqrt(total(squares)) / points.radius, 1e-6)
        for j in range(0, sums.shape[1], STRIP):
            offset = load_strip(sums, c, j) * inverse - load_strip(middle, 0, j)
            store(line, 0, j, load_strip(middle, 0, j) + offset * (1 / share))
        partition.savings[c] -= size * (points.radius * (1 - share)) ** 2
        mass = size * share
    round_line(line, 0, partition.centers, c)
    facts[c, MASS] = mass


@inlined
def _add_point(points: BytePoints, partition: BytePartition, i: int, c: int, sign: int) -> None:
    (levels, facts), sums, weight = points.rows, partition.sums, sign * points.weights[i]
    factor = weight * facts[i, STEP]
    for j in range(0, sums.shape[1], STRIP):
        store(sums, c, j, load_strip(sums, c, j) + load_levels(levels, i, j) * factor)
    partition.sizes[c] += weight
    partition.counts[c] += sign


@routine
def move_point(points: BytePoints, partition: BytePartition, i: int, place: int) -> None:
    """Move point `i` to its candidate at `place`, and both centres with it."""
    candidates = partition.candidates
    source, target = np.intp(candidates[i, 0]), np.intp(candidates[i, place])
    candidates[i, 0], candidates[i, place] = target, source
    for c, sign in ((source, -1), (target, 1)):
        _add_point(points, partition, i, c, sign)
        place_center(points, partition, c)


@kernel
def recount(points: BytePoints, partition: BytePartition, order: Array) -> None:
    """Compute every slot afresh from the points' first candidates, visiting them in `order`."""
    for c in range(len(partition.sums)):
        if partition.counts[c]:
            partition.counts[c] = 0
            place_center(points, partition, c)
    for q in range(len(order)):
        fetch_row(points.rows, order[min(q + POINTS_AHEAD, len(order) - 1)])
        _add_point(points, partition, order[q], partition.candidates[order[q], 0], 1)
    for c in range(len(partition.sums)):
        if partition.counts[c]:
            place_center(points, partition, c)


@kernel
def open_clusters(
    points: BytePoints, partition: BytePartition, chosen: Array, slots: Array
) -> None:
    """Give each `chosen` point the empty slot beside it, unless it is alone already."""
    candidates, last = partition.candidates, LISTED - 1
    for q in range(len(chosen)):
        i, target = chosen[q], last
        if partition.counts[candidates[i, 0]] > 1:
            for place in range(1, last):
                target = place if candidates[i, place] == slots[q] else target
            candidates[i, target], partition.costs[i] = slots[q], 0.0
            move_point(points, partition, i, target)


@kernel
def merge_pairs(
    points: BytePoints, partition: BytePartition, cheapest: Array, partners: Array, fates: Array
) -> None:
    """Merge each of the `cheapest` slots into its partner, unless either has merged in this call.

    `fates` gets the slot that each merged one is now in, and must be negative for the others.
    """
    sums, sizes, counts = partition.sums, partition.sizes, partition.counts
    for q in range(len(cheapest)):
        b = np.intp(cheapest[q])
        a = np.intp(partners[b])
        if fates[a] < 0 and fates[b] < 0:
            fates[a] = fates[b] = a
            for j in range(0, sums.shape[1], STRIP):
                store(sums, a, j, load_strip(sums, a, j) + load_strip(sums, b, j))
            sizes[a], counts[a], counts[b] = sizes[a] + sizes[b], counts[a] + counts[b], 0
            place_center(points, partition, a)
            place_center(points, partition, b)


@kernel
def rename_slots(lists: Array, names: Array) -> None:
    """Give each slot in `lists` its new name, but a repeat of a list's first the last slot's."""
    for r in range(len(lists)):
        first = lists[r, 0] = names[np.uint32(lists[r, 0])]
        for place in range(1, lists.shape[1]):
            name = names[np.uint32(lists[r, place])]
            lists[r, place] = len(names) - 1 if name == first else name
