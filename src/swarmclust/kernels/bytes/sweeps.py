"""Hartigan's descent on rounded points, in which a point meets only a short list of centres.

The rule is that of `kernels/hartigan.py`. A point is priced against its own candidates, and against
the *neighbours* of its cluster, the cheapest of which replace dearer candidates. So a sweep's work
does not grow with k, and over several sweeps a point's list comes to hold the best clusters.
Centres stand still while points choose their moves, so any number of threads can price them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load, prefetch, store
from swarmclust.kernels.arrays import Array, aligned
from swarmclust.kernels.bytes.instructions import (
    LISTED,
    halves,
    is_among,
    load_entries,
    load_listed,
    lowest_lane,
    store_entries,
)
from swarmclust.kernels.bytes.partition import (
    MASS,
    BytePartition,
    BytePoints,
    Merges,
    Moves,
    rename_list,
)
from swarmclust.kernels.bytes.rounding import SQUARE, ByteRows, empty_line, fetch_row
from swarmclust.kernels.bytes.scoring import (
    Packed,
    empty_packed,
    pack_into,
    score_block,
    score_listed,
)
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, bits, first_lane, full, least, lesser, most, where

_PLACES = np.arange(LISTED, dtype=np.float32)[None]
_LAST_LANE = 1 << (LISTED - 1)
_GAIN = 0.999  # a move must cost under this share of staying, or it may only be rounding
_RUN = 8  # points that meet the neighbours at once, while as many more come from memory


class Room(NamedTuple):
    """One thread's buffers."""

    packed: Packed  # the neighbours of a cluster
    slots: Array  # (1, neighbours) float32: which they are
    squares: Array  # (_RUN, neighbours) float32: their squared distances from some points
    line: Array  # a centre before it is rounded


def empty_room(d: int, n_neighbors: int) -> Room:
    """Allocate the buffers for points of `d` columns."""
    lines = aligned((1 + _RUN, n_neighbors), np.float32)
    return Room(empty_packed(n_neighbors, d), lines[:1], lines[1:], empty_line(d))


@inlined
def _is_cheaper(
    price: float, joined: float, square: float, mass: float, weight: float, curvature: float
) -> bool:
    """Whether joining a cluster of mass `joined`, at `price`, beats staying in one of `mass`.

    Prices are for a unit of weight. Without curvature, staying costs ``square * mass / rest``.
    """
    rest = mass - weight
    if not curvature:
        return price * rest < _GAIN * square * mass
    staying = square * mass / (rest + math.sqrt(rest * rest + mass * weight * square * curvature))
    joining = price / (1 + math.sqrt(max(1 - price * weight * curvature / (joined + weight), 0.0)))
    return joining < _GAIN * staying


@inlined
def _place_of(prices: Any, price: float) -> int:
    """Return the first lane that holds `price`, or else the last."""
    return first_lane(bits(prices == price) | _LAST_LANE)


@inlined
def _fold(prices: Any, slots: Any) -> tuple[Any, Any]:
    """Keep the cheaper of each pair of lanes."""
    (low, high), (low_slots, high_slots) = halves(prices), halves(slots)
    return lesser(high, low), where(high < low, high_slots, low_slots)


@inlined
def _pack_neighbors(centers: ByteRows, neighbors: Array, c: int, room: Room) -> None:
    """Pack the neighbours of cluster `c`, and put `c` itself out of reach."""
    facts = room.packed.facts
    pack_into(centers, neighbors, c, neighbors.shape[1], room.packed)
    for j in range(0, neighbors.shape[1], LISTED):
        slots = load_entries(neighbors, c, j)
        store(room.slots, 0, j, slots)
        store(facts, SQUARE, j, where(slots == c, np.inf, load_listed(facts, SQUARE, j)))


@inlined
def _best_offers(room: Room, r: int, weight: float) -> tuple[Any, Any]:
    """Return the price and slot of the cheapest neighbour in each of 8 interleaved parts."""
    prices, slots = full(room.slots, np.inf), load(room.slots, 0, 0)
    for p in range(0, room.slots.shape[1], TILE):
        masses = load(room.packed.facts, MASS, p)
        offers = load(room.squares, r, p) * masses / (masses + weight)
        slots = where(offers < prices, load(room.slots, 0, p), slots)
        prices = lesser(offers, prices)
    half_prices, half_slots = _fold(prices, slots)
    return _fold(half_prices, half_slots)


@inlined
def _accept_offers(prices: Any, slots: Any, offers: Any, offered: Any) -> tuple[Any, Any]:
    """Return the prices and slots of a point's candidates after 8 offers, without a branch.

    Each lane keeps the cheaper of its two. The cheapest loser then replaces the dearest winner.
    """
    offers = where(is_among(offered, slots), np.inf, offers)
    wins = offers < prices
    losers, losing_slots = where(wins, prices, offers), where(wins, slots, offered)
    prices, slots = where(wins, offers, prices), where(wins, offered, slots)
    cheapest, dearest = least(losers), most(prices)
    slot = least(where(losers == cheapest, losing_slots, np.inf))
    place = _place_of(prices, dearest) if cheapest < dearest else LISTED
    is_replaced = load_listed(_PLACES, 0, 0) == place
    return where(is_replaced, cheapest, prices), where(is_replaced, slot, slots)


@inlined
def _put_first(candidates: Array, i: int, c: int) -> None:
    """Make `c` the first candidate of point `i`. If it is a new one, the last gives way."""
    lanes = bits(load_entries(candidates, i, 0) == c) | _LAST_LANE
    candidates[i, np.uint64(first_lane(lanes))] = candidates[i, 0]
    candidates[i, 0] = c


@inlined
def _update_candidates(candidates: Array, points: Array, sources: Array, names: Array) -> None:
    """Give the candidates of `points` their new `names`, if any, and put their own cluster first.

    The thread that prices a point does this, so its list need not pass between the cores' caches.
    """
    for q in range(len(points)):
        i = np.uint32(points[q])
        if len(names):
            rename_list(candidates, i, names)
        if candidates[i, 0] != sources[q]:
            _put_first(candidates, i, sources[q])


@inlined
def _choose_target(
    points: BytePoints, partition: BytePartition, i: int, neighbors: Array, room: Room, r: int
) -> tuple[Any, Any]:
    """Return the best cluster for point `i` and its cost there, and renew its candidates."""
    rows, centers, candidates = points.rows, partition.centers, partition.candidates
    source, weight = np.uint32(candidates[i, 0]), np.float32(points.weights[i])
    is_rival = load_listed(_PLACES, 0, 0) > 0.0
    squares, masses = score_listed(rows, i, centers, candidates, i, 0)
    slots = load_entries(candidates, i, 0)
    prices = where(slots == source, np.inf, squares * masses / (masses + weight))
    prices = where(is_rival, prices, -np.inf)  # so that no offer replaces its own cluster
    square, mass = max(lowest_lane(squares), np.float32(0)), lowest_lane(masses)
    if neighbors.shape[1]:
        if neighbors.shape[1] == LISTED:
            squares, masses = score_listed(rows, i, centers, neighbors, source, 0)
            offers = squares * masses / (masses + weight)
            offered = load_entries(neighbors, source, 0)
        else:
            offers, offered = _best_offers(room, r, weight)
        prices, slots = _accept_offers(prices, slots, offers, offered)
        store_entries(candidates, i, 0, slots)
    prices = where(is_rival, prices, np.inf)
    price = least(prices)
    target = np.uint32(candidates[i, np.uint64(_place_of(prices, price))])
    curvature = 1 / points.radius**2 if points.radius else 0.0
    joined, rounds = centers.facts[target, MASS], partition.rounds
    is_cheaper = _is_cheaper(price, joined, square, mass, weight, curvature)
    # Two clusters that trade points at once can undo each other's gain, for ever. So within a
    # round, points go to a centre that is no nearer in one direction only.
    is_nearer = price * (joined + weight) < square * joined
    is_safe = is_nearer | (rounds[target] != rounds[source]) | (target < source)
    is_alone = partition.counts[source] == 1
    is_moving = is_cheaper & is_safe & (price < np.inf) & (not is_alone)
    cost = max(price, np.float32(0)) if is_moving else square
    return target if is_moving else source, np.float32(0) if is_alone else cost


@kernel
def choose_moves(
    points: BytePoints,
    partition: BytePartition,
    moves: Moves,
    costs: Array,
    neighbors: Array,
    names: Array,
    stop: Array,
    first: int,
    last: int,
    room: Room,
) -> None:
    """Set the targets and `costs` of `moves` from `first` to `last`, which are sorted by source.

    A point chooses among its candidates and the `neighbors` of its cluster. Those have no columns,
    8, or as many as `room` has. `names` is empty unless clusters have merged since the last sweep.
    """
    (order, sources, targets), rows, width = moves, points.rows, neighbors.shape[1]
    weights = points.weights.reshape((1, -1))
    start = first
    while start < last and not is_raised(stop, HURRY):
        end = min(start + _RUN, last)
        while width >= TILE and sources[end - 1] != sources[start]:
            end -= 1
        _update_candidates(partition.candidates, order[start:end], sources[start:end], names)
        if width >= TILE:
            if start == first or sources[start] != sources[start - 1]:
                _pack_neighbors(partition.centers, neighbors, np.intp(sources[start]), room)
            score_block(rows, order[start:end], room.packed, 0, width, room.squares)
        for q in range(start, end):
            coming = order[np.uint64(min(q + _RUN, last - 1))]
            fetch_row(rows, coming)
            prefetch(weights, 0, coming)
            # A run's candidates are all needed at its start, so they are fetched a run earlier.
            prefetch(partition.candidates, order[np.uint64(min(q + 2 * _RUN, last - 1))], 0)
            i = np.uint32(order[np.uint64(q)])
            target, cost = _choose_target(points, partition, i, neighbors, room, q - start)
            targets[np.uint64(q)], costs[np.uint64(q)] = target, cost
        start = end


@kernel
def find_partners(
    centers: ByteRows, neighbors: Array, merges: Merges, first: int, last: int
) -> None:
    """Find the neighbour that merges most cheaply, at Ward's price, with some outdated slots.

    Their neighbours first get their new names.
    """
    names, prices, partners, _, outdated = merges
    for q in range(first, last):
        c = np.intp(outdated[q])
        rename_list(neighbors, c, names)
        mass, price = centers.facts[c, MASS], np.float32(np.inf)
        for j in range(0, neighbors.shape[1], LISTED):
            squares, masses = score_listed(centers, c, centers, neighbors, c, j)
            is_itself = load_entries(neighbors, c, j) == c
            offers = where(is_itself, np.inf, squares * masses / (masses + mass) * mass)
            offer = least(offers)
            if offer < price:
                price, partners[c] = offer, neighbors[c, j + _place_of(offers, offer)]
        prices[c] = price
