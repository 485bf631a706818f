"""Merging the cheapest pairs of clusters (Ward 1963).

While it runs, the lines of ``scratch.per_slot`` hold what `_SIZE` and the names beside it say.
"""

from typing import Any

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bounds import relabel, transpose_center
from swarmclust.kernels.distances import distances_to, fill_distances, squared_gap
from swarmclust.kernels.fuzzy import Fuzzy
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import TILE, bits, first_lane, full, least, lesser, root, where
from swarmclust.kernels.partition import Partition, Scratch, list_live
from swarmclust.kernels.seeding import uniform
from swarmclust.kernels.sphere import RADIUS, shortfall
from swarmclust.kernels.sums import COST, DISTANCE, SSE

# Of each slot: its size, the factor of noise on its prices, its own number, its shortfall on a
# sphere, the slot that is cheapest to merge with (negative if unknown), and the price.
_SIZE, _NOISE, _NUMBER, _SHORTFALL, _PARTNER, _PRICE = range(6)
_MOST_FLOOR = 6.0  # the most that `_fuzzy_floor` multiplies by, which outweighs an outlier's price
_LARGEST_RADIUS = 1e30  # a larger one may not be finite in float32
_LIGHTEST = 1e-30  # a fuzzy size must not round to float32's zero, which marks a free slot


@inlined
def _prices(objective: int, gaps: Any, scratch: Scratch, first: int, floor: float, a: int) -> Any:
    """Return the price of merging `a` with each of the 32 slots from `first`, `gaps` away.

    On a sphere it is Ward's price for the means' directions, weighted by the lengths of their sums.
    """
    per_slot, radius = scratch.per_slot, scratch.sphere[1, RADIUS]
    sizes, size = load(per_slot, _SIZE, first), per_slot[_SIZE, a]
    gaps = root(gaps) if objective == DISTANCE else gaps + floor
    joint = sizes + size
    if radius:
        shortfalls, shortfall_a = load(per_slot, _SHORTFALL, first), per_slot[_SHORTFALL, a]
        step = (shortfalls - shortfall_a) * min(radius, _LARGEST_RADIUS)
        gaps = gaps - step * step
        joint = joint - sizes * shortfalls - size * shortfall_a
    prices = gaps * (sizes / joint * size) * (load(per_slot, _NOISE, first) * per_slot[_NOISE, a])
    return where(load(per_slot, _NUMBER, first) != a, where(sizes > 0.0, prices, np.inf), np.inf)


@inlined
def _find_partner(
    objective: int, d: int, centers: Array, scratch: Scratch, floor: float, a: int, end: int
) -> None:
    """Record the cluster that is cheapest to merge with `a`, and the price."""
    per_slot = scratch.per_slot
    per_slot[_PRICE, a] = np.inf
    for first in range(0, end, TILE):
        gaps = distances_to(scratch.center_tiles, first // TILE, d, centers, a)
        prices = _prices(objective, gaps, scratch, first, floor, a)
        price = least(prices)
        if price < per_slot[_PRICE, a]:
            per_slot[_PRICE, a] = price
            per_slot[_PARTNER, a] = first + first_lane(bits(prices == price))


@inlined
def _find_all_partners(
    objective: int, d: int, centers: Array, scratch: Scratch, floor: float, count: int
) -> None:
    """Do the same for all `count` listed clusters, a tile of them at a time.

    A pair need only be known to one of its two clusters, so a tile ignores those before it.
    """
    gaps, listed, done = scratch.distances, scratch.listed, 0
    for first in range(0, listed[count - 1] + 1, TILE):
        while listed[done] < first:
            done += 1
        others, left = listed[done:], count - done
        fill_distances(scratch.center_tiles, first // TILE, d, centers, others, left, gaps)
        best, partner = full(gaps, np.inf), full(gaps, -1.0)
        for q in range(left):
            prices = _prices(objective, load(gaps, q, 0), scratch, first, floor, others[q])
            partner, best = where(prices < best, others[q], partner), lesser(prices, best)
        store(scratch.per_slot, _PRICE, first, best)
        store(scratch.per_slot, _PARTNER, first, partner)


@inlined
def _cheapest(per_slot: Array, end: int) -> int:
    """Return the slot of the lowest price."""
    best, firsts = load(per_slot, _PRICE, 0), full(per_slot, 0.0)
    for first in range(TILE, end, TILE):
        prices = load(per_slot, _PRICE, first)
        firsts, best = where(prices < best, first, firsts), lesser(prices, best)
    slots = firsts + load(per_slot, _NUMBER, 0)
    return int(least(where(best > least(best), np.inf, slots)))


@inlined
def _enter(d: int, partition: Partition, scratch: Scratch, c: int) -> None:
    """Describe slot `c` in ``scratch.per_slot``, with a price of zero until it finds a partner."""
    live = partition.sizes[c] > 0
    scratch.per_slot[_SIZE, c] = max(partition.sizes[c], _LIGHTEST) if live else 0.0
    if live and scratch.sphere[1, RADIUS]:
        scratch.per_slot[_SHORTFALL, c] = shortfall(scratch.sphere, partition.means, c)
    scratch.per_slot[_PARTNER, c] = -1
    scratch.per_slot[_PRICE, c] = 0.0 if live else np.inf
    if live:
        transpose_center(partition, scratch, d, c)


@inlined
def _fuzzy_floor(fuzzy: Fuzzy | None, partition: Partition, scratch: Scratch) -> float:
    """Return a squared distance to add to every pair's, or zero for crisp clusters.

    A fuzzy centre lowers every row's cost, so even losing a twin costs about m - 1 times its share
    of Jm. Ward's price alone would keep outliers' centres instead. How much of that loss the other
    centres win back varies, so the amount is drawn.
    """
    if fuzzy is None:
        return 0.0
    cost = mass = 0.0
    for c in range(len(partition.means)):
        cost, mass = cost + scratch.sums.totals[c, COST], mass + partition.sizes[c]
    return (fuzzy.m - 1) * cost / mass * _MOST_FLOOR * uniform(scratch.random)


@routine
def merge_down(
    objective: int,
    d: int,
    partition: Partition,
    scratch: Scratch,
    k: int,
    noise: float,
    stop: Array,
) -> None:
    """Merge until `k` clusters remain.

    Each cluster's prices are raised by a random share of up to `noise`, so that the cheapest merge,
    which often only undoes the last growth, is not the only one ever tried.
    """
    sizes, per_slot = partition.sizes, scratch.per_slot
    count = list_live(sizes, scratch.listed)
    if count <= k:
        return
    end = scratch.listed[count - 1] + 1
    for c in range((end + TILE - 1) // TILE * TILE):  # whole tiles, as prices are read by tiles
        _enter(d, partition, scratch, c)
        scratch.per_slot[_NOISE, c] = 1 + noise * uniform(scratch.random)
        scratch.per_slot[_NUMBER, c] = c
    if objective != SSE:
        partition.cost[0] = np.inf  # Ward's price is the exact rise in SSE alone
    floor = _fuzzy_floor(scratch.fuzzy, partition, scratch)
    _find_all_partners(objective, d, partition.centers, scratch, floor, count)
    while count > k and not is_raised(stop, ABORT):
        # A merge never makes a cluster cheaper to join, so an outdated price is a lower bound.
        a = _cheapest(per_slot, end)
        b = np.int64(per_slot[_PARTNER, a])
        if b < 0:
            _find_partner(objective, d, partition.centers, scratch, floor, a, end)
            continue
        a, b = min(a, b), max(a, b)
        share = sizes[b] / (sizes[a] + sizes[b])
        partition.cost[0] += sizes[a] * share * squared_gap(partition.means, b, partition.means, a)
        for j in range(d):
            partition.means[a, j] += (partition.means[b, j] - partition.means[a, j]) * share
            partition.centers[a, j] = partition.means[a, j]
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0.0
        count -= 1
        relabel(partition, b, a)
        _enter(d, partition, scratch, a)
        _enter(d, partition, scratch, b)
        for first in range(0, end, TILE):
            partners = load(per_slot, _PARTNER, first)
            partners = where(partners == a, -1.0, where(partners == b, -1.0, partners))
            store(per_slot, _PARTNER, first, partners)
