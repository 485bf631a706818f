"""Measuring points against centres, and each point's list of those that are cheapest for it."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load, load_ragged, load_strip, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.rounding import ERROR, SQUARE, ByteRows, empty_rows, round_into
from swarmclust.kernels.bytes.scoring import BLOCK, Packed, score_block
from swarmclust.kernels.bytes.screening import Screen
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import STRIP, TILE, bits, first_lane, full, greater, root, where


class Centers(NamedTuple):
    """k centres, laid out for one distance at a time and for all at once."""

    means: Array  # (k, padded d)
    columns: Array  # (d, padded k + 1), with infinity in the padding


class Lists(NamedTuple):
    """A line for each point. An *entry* is a place in it: a cluster that the point may go to."""

    rows: Array
    places: Array  # point i is ``rows[places[i]]``
    clusters: Array  # (n, width) int32, all different within a line
    costs: Array  # (n, width): the squared distances to their centres
    masses: Array  # (n, width) int64: how much of the point is in each
    floors: Array  # (n,): no cluster off the list is cheaper than this, at its price


def lay_out_centers(centers: Array) -> Centers:
    """Return (k, d) `centers` as the kernels read them."""
    k, d = centers.shape
    means = np.zeros((k, padded(d, STRIP)))
    columns = np.full((d, padded(k + 1, TILE)), np.inf)
    means[:, :d], columns[:, :k] = centers, centers.T
    return Centers(means, columns)


def first_lists(rows: Array, places: Array, width: int, k: int) -> Lists:
    """Return lists of `width` among `k` clusters, which hold no mass.

    They run through the clusters in step with the points. Where both are in the same order in
    space, few entries then have to be replaced.
    """
    shape, middles = (len(places), width), np.arange(len(places)) * k // len(places)
    clusters = ((middles[:, None] + np.arange(width) - width // 2) % k).astype(np.int32)
    floors = np.full(len(places), -np.inf)
    return Lists(rows, places, clusters, np.empty(shape), np.zeros(shape, np.int64), floors)


@inlined
def measure_all(rows: Array, i: int, columns: Array, squares: Array) -> None:
    """Fill the line `squares` with the squared distances from ``rows[i]`` to all centres."""
    for c in range(0, columns.shape[1], TILE):
        total = full(columns, 0.0)
        for j in range(rows.shape[1]):
            gap = load(columns, j, c) - rows[i, j]
            total = total + gap * gap
        store(squares, 0, c, total)


@inlined
def _measure_list(means: Array, lists: Lists, i: int) -> None:
    for q in range(lists.clusters.shape[1]):
        lists.costs[i, q] = squared_gap(lists.rows, lists.places[i], means, lists.clusters[i, q])


@kernel
def measure_lists(means: Array, lists: Lists, start: int, stop: int) -> None:
    """Measure the points from `start` to `stop` against the clusters on their lists."""
    for i in range(np.uint64(start), np.uint64(stop)):
        _measure_list(means, lists, i)


@kernel
def count_own_pull(masses: Array, sizes: Array, lists: Lists, start: int, stop: int) -> None:
    """Turn squared distances into the cost of joining or staying, once the centre has followed.

    This is Hartigan's rule. `masses` are the points', and `sizes` the clusters'. A point that is
    much of its cluster counts as a quarter of it, or it would always leave.
    """
    for i in range(np.uint64(start), np.uint64(stop)):
        for q in range(lists.clusters.shape[1]):
            size, held = sizes[np.uint32(lists.clusters[i, q])], lists.masses[i, q]
            change = -min(held, size / 4) if held else masses[i]
            lists.costs[i, q] *= size / (size + change)


@inlined
def _dearest_unused(prices: Array, lists: Lists, i: int) -> tuple[np.uint64, float]:
    """Return the place and the priced cost of the dearest entry that holds no mass."""
    place, dearest = 0, -np.inf
    for q in range(lists.clusters.shape[1]):
        priced = lists.costs[i, q] + prices[0, np.uint32(lists.clusters[i, q])]
        priced = -np.inf if lists.masses[i, q] else priced
        place, dearest = q if priced > dearest else place, max(priced, dearest)
    return np.uint64(place), dearest


@inlined
def _admit(
    means: Array, prices: Array, bounds: Array, r: int, unit: float, lists: Lists, i: int
) -> None:
    """Give the unused entries of list `i`, which has been measured, to the cheapest clusters.

    ``bounds[r]`` times `unit` is no more than each squared distance, and is overwritten.
    """
    for q in range(lists.clusters.shape[1]):
        bounds[r, np.uint32(lists.clusters[i, q])] = np.inf
    place, dearest = _dearest_unused(prices, lists, i)
    for first in range(0, len(means), STRIP):
        lanes = bits(load_ragged(bounds, r, first) * unit + load_strip(prices, 0, first) < dearest)
        while lanes:
            c = np.uint64(first + first_lane(lanes))
            lanes &= lanes - 1
            if bounds[r, c] * unit + prices[0, c] < dearest:
                square = squared_gap(lists.rows, lists.places[i], means, c)
                if square + prices[0, c] < dearest:
                    lists.clusters[i, place], lists.costs[i, place] = c, square
                    place, dearest = _dearest_unused(prices, lists, i)
    lists.floors[i] = dearest


@kernel
def _relist_directly(
    points: Array, centers: Centers, prices: Array, bounds: Array, lists: Lists, stop: Array
) -> None:
    for i in points:
        if is_raised(stop, ABORT):
            return
        measure_all(lists.rows, np.uint64(lists.places[i]), centers.columns, bounds)
        _admit(centers.means, prices, bounds, 0, 1.0, lists, np.uint64(i))


@kernel
def _relist_screened(
    points: Array,
    rounded: ByteRows,
    positions: Array,
    packed: Packed,
    scale: float,
    scores: Array,
    means: Array,
    prices: Array,
    lists: Lists,
    stop: Array,
) -> None:
    """Bound each distance from below by that of the rounded rows, less their rounding errors."""
    k, unit = len(means), 1 / scale / scale
    for start in range(0, len(points), BLOCK):
        if is_raised(stop, ABORT):
            return
        block = positions[start : start + BLOCK]
        score_block(rounded, block, packed, 0, k, scores)
        for r in range(len(block)):
            error = rounded.facts[start + r, ERROR]
            for first in range(0, k, TILE):
                errors = load(packed.facts, ERROR, first) + error
                reach = greater(root(load(scores, r, first)) - errors, 0.0)
                # A row of infinite error is near every lane, even those past the last centre.
                is_center = load(packed.facts, SQUARE, first) < np.inf
                store(scores, r, first, where(is_center, reach * reach, np.inf))
            _admit(means, prices, scores, r, unit, lists, np.uint64(points[start + r]))


@kernel
def relist_nearby(
    points: Array, means: Array, prices: Array, neighbors: Array, place: int, lists: Lists
) -> None:
    """Do as `relist` does, but only among the `neighbors` of the cluster at `place` on each list.

    A `place` of -1 stands for the cheapest. `prices` is a line.
    """
    width = lists.clusters.shape[1]
    for point in points:
        i, guide, lowest = np.uint64(point), place, np.inf
        if place < 0:
            for q in range(width):
                priced = lists.costs[i, q] + prices[0, lists.clusters[i, q]]
                if priced < lowest:
                    guide, lowest = q, priced
        unused, dearest = _dearest_unused(prices, lists, i)
        for c in neighbors[lists.clusters[i, guide]]:
            is_listed = False
            for q in range(width):
                is_listed |= lists.clusters[i, q] == c
            if not is_listed:
                square = squared_gap(lists.rows, lists.places[i], means, c)
                if square + prices[0, c] < dearest:
                    lists.clusters[i, unused], lists.costs[i, unused] = c, square
                    unused, dearest = _dearest_unused(prices, lists, i)


def relist(
    points: Array, centers: Centers, screen: Screen | None, prices: Array, lists: Lists, stop: Array
) -> None:
    """Give the unused entries of `points`, whose lists have been measured, to the cheapest of all.

    `prices` is as wide as the centres' columns. A cluster of infinite price is never listed.
    """
    if screen is None:
        squares = aligned((1, len(prices)), np.float64)
        _relist_directly(points, centers, prices[None], squares, lists, stop)
        return
    rounded = empty_rows(len(points), lists.rows.shape[1])
    round_into(lists.rows, screen.frame, rounded, 0, lists.places[points])
    positions = np.arange(len(points), dtype=np.int32)
    scores = aligned((BLOCK, len(prices)), np.float32)
    screened = rounded, positions, screen.packed, screen.frame.scale, scores
    _relist_screened(points, *screened, centers.means, prices[None], lists, stop)
