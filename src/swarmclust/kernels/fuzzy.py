"""Fuzzy c-means on tiles, with no rows-by-clusters array.

With d the squared distances of a row, let ``r = min(d) / d``, ``t = r ** (1 / (m - 1))`` and
``S = sum(t)``. Then the memberships are ``t / S``, their m-th powers ``t * r * S ** -m``, and the
row's cost ``min(d) * S ** (1 - m)``. As r is at most 1, nothing overflows at any m or scale.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array, aligned
from swarmclust.kernels.distances import fill_distances, nearest_two, transpose_rows
from swarmclust.kernels.exact import PreparedCenters, lane_space, measure_tile, write_rows
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE, full, total, where
from swarmclust.kernels.powers import power
from swarmclust.kernels.sums import COST, MASS, SIZE, SQUARES, Sums, clear, empty_sums, tally_tiles

GROUP = 8  # tiles that are summed lane by lane, before the lanes are summed
_IN_GROUP = np.arange(GROUP)
_GROUP_COLUMNS = 2048  # of all its tiles together; more would leave the cache


class Fuzzy(NamedTuple):
    """The exponent m, and room for a group of tiles' weights towards K centres."""

    m: float
    pulls: Array  # (K, GROUP * 32)


def empty_fuzzy(m: float, n_slots: int, dtype: DTypeLike) -> Fuzzy:
    """Allocate for `n_slots` centres."""
    return Fuzzy(float(m), aligned((n_slots, GROUP * TILE), dtype))


@inlined
def share_out(fuzzy: Fuzzy, g: int, distances: Array, count: int, nearest: Any) -> Any:
    """Turn `distances` into t, put ``t * r`` at place `g` of the group, and return S."""
    whole = full(distances, 0.0)
    for q in range(count):
        distance = load(distances, q, 0)
        share = ratio = where(distance > nearest, nearest / distance, 1.0)
        if fuzzy.m != 2:
            share = power(ratio, 1 / (fuzzy.m - 1))
        store(distances, q, 0, share)
        store(fuzzy.pulls, q, g * TILE, share * ratio)
        whole = whole + share
    return whole


@inlined
def cost_factor(m: float, whole: Any) -> Any:
    """Return ``S ** (1 - m)``: a row's cost over its nearest squared distance."""
    return 1.0 / whole if m == 2 else power(whole, 1 - m)


@routine
def add_group(
    fuzzy: Fuzzy,
    tiles: Array,
    weights: Array,
    first: int,
    centers: Array,
    listed: Array,
    count: int,
    distances: Array,
    sums: Sums,
    labels: Array,
    costs: Array,
) -> None:
    """Add the group of tiles from `first` to `sums`, and note its rows' labels and costs."""
    d, size = len(tiles) // len(weights), min(GROUP, len(weights) - first)
    cost = squares = full(tiles, 0.0)
    for g in range(size):
        fill_distances(tiles, first + g, d, centers, listed, count, distances)
        label, nearest, _ = nearest_two(distances, listed, count)
        whole = share_out(fuzzy, g, distances, count, nearest)
        weight = load(weights, first + g, 0)
        share = cost_factor(fuzzy.m, whole)
        store(labels, first + g, 0, label)
        store(costs, first + g, 0, nearest * share)
        cost, squares = cost + weight * nearest * share, squares + weight * nearest
        factor = weight * share / whole
        for q in range(count):
            store(fuzzy.pulls, q, g * TILE, load(fuzzy.pulls, q, g * TILE) * factor)
    sums.totals[listed[0], COST] += total(cost)
    sums.totals[listed[0], SQUARES] += total(squares)
    for q in range(count):
        c = np.uint32(listed[q])
        tally_tiles(tiles[first * d :], d, _IN_GROUP, size, fuzzy.pulls, q, centers, c, sums)
        sums.totals[c, SIZE] = sums.totals[c, MASS]


@kernel
def _assign(
    fuzzy: Fuzzy,
    X: Array,
    weights: Array,
    prepared: PreparedCenters,
    tiles: Array,
    lines: Array,
    distances: Array,
    sums: Sums,
    labels: Array,
    costs: Array,
) -> None:
    (n, d), k = X.shape, len(prepared.means)
    tile_weights, tile_labels, tile_costs = lines[0], lines[1], lines[2]
    clear(sums)
    size = tile_weights.size
    for start in range(0, n, size):
        for g in range(len(tile_weights)):
            transpose_rows(X, start + g * TILE, prepared.origin, 1.0, tiles[g * d : g * d + d])
        for q in range(size):
            tile_weights[q // TILE, q % TILE] = weights[start + q] if start + q < n else 0.0
        centers, listed = prepared.centers, prepared.listed
        add_group(
            fuzzy,
            tiles,
            tile_weights,
            np.int64(0),
            centers,
            listed,
            k,
            distances,
            sums,
            tile_labels,
            tile_costs,
        )
        for q in range(min(size, n - start)):
            labels[start + q] = tile_labels[q // TILE, q % TILE]
            costs[start + q] = tile_costs[q // TILE, q % TILE]


def assign_softly(
    m: float, X: Array, weights: Array, prepared: PreparedCenters
) -> tuple[Sums, Array, Array]:
    """Return the sums, each row's nearest centre and its unweighted cost, for float64 centres."""
    (n, d), k = X.shape, len(prepared.means)
    group = min(GROUP, 1 + _GROUP_COLUMNS // d, 1 + n // TILE)
    tiles, lines = aligned((group * d, TILE), np.float64), aligned((3, group, TILE), np.float64)
    results = empty_sums(k, d), np.empty(n, np.int32), np.empty(n)
    fuzzy, distances = empty_fuzzy(m, k, np.float64), aligned((k, TILE), np.float64)
    _assign(fuzzy, X, weights, prepared, tiles, lines, distances, *results)
    return results


@kernel
def _share(
    fuzzy: Fuzzy, X: Array, prepared: PreparedCenters, tile: Array, shares: Array, out: Array
) -> None:
    n, k = out.shape
    for start in range(0, n, TILE):
        measure_tile(X, start, prepared, tile, shares)
        part = 1.0 / share_out(fuzzy, 0, shares, k, nearest_two(shares, prepared.listed, k)[1])
        for c in range(k):
            store(shares, c, 0, load(shares, c, 0) * part)
        write_rows(shares, start, out)


def measure_memberships(m: float, X: Array, prepared: PreparedCenters, out: Array) -> None:
    """Fill `out` (rows by centres) with the memberships towards float64 `prepared`."""
    fuzzy = empty_fuzzy(m, len(prepared.means), np.float64)
    _share(fuzzy, X, prepared, *lane_space(X, prepared), out)
