"""Hartigan's descent on rounded points, in which a point meets only a short list of centres.

The rule is that of `kernels/hartigan.py`. A point is priced against its own candidates, and against
the *neighbours* of its cluster, the cheapest of which replace its dearest candidates. So a sweep's
work does not grow with k, and over several sweeps a point's list comes to hold the best clusters.
"""

import math
from typing import Any

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, prefetch, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bytes.instructions import LISTED, has_entry, load_listed
from swarmclust.kernels.bytes.partition import (
    MASS,
    POINTS_AHEAD,
    BytePartition,
    BytePoints,
    move_point,
)
from swarmclust.kernels.bytes.rounding import ByteRows, fetch_row
from swarmclust.kernels.bytes.scoring import score_listed
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import bits, first_lane, least, most, where

_PLACES = np.arange(LISTED, dtype=np.float32)[None]
_GAIN = 0.999  # a move must gain more than the centres' rounding can feign


@inlined
def _is_cheaper(
    price: float, joined: float, square: float, own: float, weight: float, curvature: float
) -> bool:
    """Whether joining a cluster of mass `joined`, at `price`, beats staying in one of mass `own`.

    Prices are for a unit of weight. Without curvature, staying costs ``square * own / rest``.
    """
    rest = own - weight
    if not curvature:
        return price * rest < _GAIN * square * own
    staying = square * own / (rest + math.sqrt(rest * rest + own * weight * square * curvature))
    joining = price / (1 + math.sqrt(max(1 - price * weight * curvature / (joined + weight), 0.0)))
    return joining < _GAIN * staying


@inlined
def _place_of(prices: Any, price: float) -> int:
    return first_lane(bits(prices == price) | 1 << LISTED - 1)


@kernel
def sweep(
    points: BytePoints,
    partition: BytePartition,
    order: Array,
    neighbors: Array,
    room: Array,
    stop: Array,
) -> None:
    """Offer each point its best move, among its candidates and the `neighbors` of its cluster.

    `neighbors` may have no columns. `room` is a line of 8 float32.
    """
    rows, centers, candidates = points.rows, partition.centers, partition.candidates
    curvature, places = 1 / points.radius**2 if points.radius else 0.0, load_listed(_PLACES, 0, 0)
    weights, costs = points.weights.reshape((1, -1)), partition.costs.reshape((1, -1))
    for q in range(len(order)):
        if is_raised(stop, HURRY):
            return
        i, coming = np.uint32(order[q]), order[min(q + POINTS_AHEAD, len(order) - 1)]
        fetch_row(rows, coming)
        prefetch(candidates, coming, 0)
        prefetch(weights, 0, coming)
        prefetch(costs, 0, coming)
        own, weight = np.uint32(candidates[i, 0]), np.float32(points.weights[i])
        squares, masses = score_listed(rows, i, centers, candidates, i, 0)
        store(room, 0, 0, squares)
        square = partition.costs[i] = max(room[0, 0], np.float32(0))
        prices = where(places > 0.0, squares * masses / (masses + weight), -np.inf)
        dearest = most(prices)
        for j in range(0, neighbors.shape[1], LISTED):
            squares, masses = score_listed(rows, i, centers, neighbors, own, j)
            offers = squares * masses / (masses + weight)
            lanes = bits(offers < dearest)
            store(room, 0, 0, offers)
            while lanes:
                lane = np.uint64(first_lane(lanes))
                lanes &= lanes - 1
                c = neighbors[own, np.uint64(j) + lane]
                if room[0, lane] < dearest and not has_entry(candidates, i, c):
                    place = _place_of(prices, dearest)
                    candidates[i, np.uint64(place)] = c
                    prices = where(places == place, room[0, lane], prices)
                    dearest = most(prices)
        prices = where(places > 0.0, prices, np.inf)
        price = least(prices)
        place = _place_of(prices, price)
        joined = centers.facts[np.uint32(candidates[i, np.uint64(place)]), MASS]
        is_cheaper = _is_cheaper(price, joined, square, centers.facts[own, MASS], weight, curvature)
        if partition.counts[own] == 1:
            partition.costs[i] = 0.0
        elif is_cheaper and price < np.inf:
            move_point(points, partition, np.intp(i), place)
            partition.costs[i] = max(price, np.float32(0))


@kernel
def find_partners(
    centers: ByteRows, listed: Array, neighbors: Array, room: Array, prices: Array, partners: Array
) -> None:
    """Find the neighbour that each `listed` slot merges with most cheaply, at Ward's price."""
    for q in range(len(listed)):
        c = np.intp(listed[q])
        mass, prices[c] = centers.facts[c, MASS], np.inf
        for j in range(0, neighbors.shape[1], LISTED):
            squares, masses = score_listed(centers, c, centers, neighbors, c, j)
            store(room, 0, 0, squares * masses / (masses + mass) * mass)
            for lane in range(LISTED):
                if room[0, lane] < prices[c] and neighbors[c, j + lane] != c:
                    prices[c], partners[c] = room[0, lane], neighbors[c, j + lane]
