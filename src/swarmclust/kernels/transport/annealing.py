"""Annealing under limits that are only kept roughly, which takes no shortest paths.

Points move one at a time by Hartigan's rule, to centres that are shaken by a noise that dies away
(Zeger, Vaisey and Gersho 1992). The limits enter by the method of multipliers (Hestenes 1969): a
cluster's price rises with each point beyond its limit, and after each sweep its *multiplier*, the
price at the limit itself, follows. A point's own cluster is kept first on its list.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load_ragged, load_strip, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import STRIP
from swarmclust.kernels.seeding import uniform
from swarmclust.kernels.transport.lists import Lists
from swarmclust.kernels.transport.nodes import Nodes

# Columns of `Shaken.facts`. SLOPE is the rise in price for a unit of mass beyond a limit. PRICE and
# PULL are what a typical newcomer pays, and the share of its squared distance that it adds. The
# last three add up the squared distances, margins and masses of the points that a sweep has met.
SIZE, SLOPE, PRICE, PULL, SQUARES, MARGINS, MET = range(7)

# A point beyond a limit raises the price by this share of the points' mean margin, over the root of
# their number. At half of it the sizes stray, and at three times it hardly a point moves.
_STIFFNESS = 1.1
# The most that a cluster's margin counts for, beside the usual one. The price of a far cluster that
# is on no list would otherwise fall so far that it then draws in every point.
_WIDEST_MARGIN = 16
_SHIFT = 0.5  # of the shift that would remove the excess in one sweep, which overshoots


class Shaken(NamedTuple):
    """The clusters while they are annealed."""

    centers: Array  # (k, padded d): the means plus the pushes
    pushes: Array  # (k, padded d)
    facts: Array  # (k, 8)
    random: Array  # (1,): the generator's state


def still_centers(means: Array, seed: int) -> Shaken:
    """Return clusters at the padded `means`, which have had no push yet."""
    facts, random = np.zeros((len(means), STRIP)), np.array([seed], np.uint64)
    return Shaken(means.copy(), np.zeros_like(means), facts, random)


@inlined
def _price(shaken: Shaken, nodes: Nodes, c: int, change: float) -> float:
    """Return the price of cluster `c` after its size has changed by `change`."""
    size, slope = shaken.facts[c, SIZE] + change, shaken.facts[c, SLOPE]
    over = nodes.prices[c] + slope * (size - nodes.high)
    under = nodes.prices[c] + slope * (size - nodes.low)
    return max(over, 0.0) + min(under, 0.0)


@inlined
def _post_price(shaken: Shaken, nodes: Nodes, c: int, typical: float) -> None:
    size = shaken.facts[c, SIZE]
    shaken.facts[c, PRICE] = _price(shaken, nodes, c, typical / 2)
    shaken.facts[c, PULL] = size / (size + typical)


@inlined
def _add(shaken: Shaken, rows: Array, row: int, mass: float, c: int) -> None:
    """Add `mass` of a row to cluster `c`, whose centre follows. A negative mass takes it away."""
    shaken.facts[c, SIZE] += mass
    share = mass / shaken.facts[c, SIZE]
    for j in range(0, rows.shape[1], STRIP):
        center = load_strip(shaken.centers, c, j)
        offset = load_ragged(rows, row, j) - center + load_strip(shaken.pushes, c, j)
        store(shaken.centers, c, j, center + offset * share)


@inlined
def _put_first(lists: Lists, i: int, place: int) -> None:
    lists.clusters[i, 0], lists.clusters[i, place] = lists.clusters[i, place], lists.clusters[i, 0]


@inlined
def _gather(masses: Array, lists: Lists, shaken: Shaken, nodes: Nodes) -> None:
    """Put each point whole in a cluster that it is in, or else in the cheapest on its list."""
    for c in range(len(shaken.facts)):
        shaken.facts[c, SIZE] = 0.0
    for i in range(len(masses)):
        place, lowest = 0, np.inf
        for q in range(lists.clusters.shape[1]):
            priced = lists.costs[i, q] + nodes.prices[np.uint32(lists.clusters[i, q])]
            priced = -np.inf if lists.masses[i, q] else priced
            place, lowest = q if priced < lowest else place, min(priced, lowest)
            lists.masses[i, q] = 0
        _put_first(lists, i, place)
        lists.masses[i, 0] = masses[i]
        _add(shaken, lists.rows, lists.places[i], float(masses[i]), lists.clusters[i, 0])


@inlined
def _sweep(masses: Array, lists: Lists, shaken: Shaken, nodes: Nodes, typical: float) -> None:
    """Offer each point the cluster on its list that looks cheapest."""
    rows, clusters, facts = lists.rows, lists.clusters, shaken.facts
    for i in range(np.uint64(len(masses))):
        row, mass, a = np.uint64(lists.places[i]), float(masses[i]), np.uint32(clusters[i, 0])
        place, lowest = np.uint64(0), np.inf
        for q in range(np.uint64(1), np.uint64(clusters.shape[1])):
            c = np.uint32(clusters[i, q])
            priced = squared_gap(rows, row, shaken.centers, c) * facts[c, PULL] + facts[c, PRICE]
            place, lowest = np.uint64(q) if priced < lowest else place, min(priced, lowest)
        square, size = squared_gap(rows, row, shaken.centers, a), facts[a, SIZE]
        staying = square * size / max(size - mass, mass) + _price(shaken, nodes, a, -mass / 2)
        facts[a, SQUARES] += mass * square
        facts[a, MARGINS] += mass * abs(lowest - staying)
        facts[a, MET] += mass
        if lowest >= staying or size <= mass:
            continue
        b = np.uint32(clusters[i, place])
        square = squared_gap(rows, row, shaken.centers, b)
        joining = square * facts[b, SIZE] / (facts[b, SIZE] + mass)
        if joining + _price(shaken, nodes, b, mass / 2) < staying:
            _put_first(lists, i, place)
            _add(shaken, rows, row, -mass, a)
            _add(shaken, rows, row, mass, b)
            _post_price(shaken, nodes, a, typical)
            _post_price(shaken, nodes, b, typical)


@inlined
def _shake(shaken: Shaken, d: int, c: int, noise: float) -> None:
    """Give centre `c` a new push of about `noise` times its cluster's radius."""
    # A uniform draw has a variance of its width squared over 12.
    width = noise * math.sqrt(12 * shaken.facts[c, SQUARES] / shaken.facts[c, MET] / d)
    for j in range(d):
        push = width * (uniform(shaken.random) - 0.5)
        shaken.centers[c, j] += push - shaken.pushes[c, j]
        shaken.pushes[c, j] = push


@inlined
def _follow_sizes(shaken: Shaken, nodes: Nodes) -> None:
    """Set each multiplier to its cluster's price, and shift those that are not zero together.

    Their clusters can only lose mass, on the whole, to those that have no price. Without the shift,
    a dense region's prices would take hundreds of its small steps to reach a sparse one's.
    """
    facts, prices = shaken.facts, nodes.prices
    excess = 0.0  # the mass beyond the limits of the clusters that have a price
    uptake = 0.0  # the mass that the others take in for each unit of a shift
    steepest = 0.0
    for c in range(len(facts)):
        prices[c] = _price(shaken, nodes, c, 0.0)
        steepest = max(steepest, facts[c, SLOPE])
        if prices[c]:
            excess += facts[c, SIZE] - (nodes.high if prices[c] > 0 else nodes.low)
        elif facts[c, SLOPE]:
            uptake += 1 / facts[c, SLOPE]
    shift = _SHIFT * excess / (uptake + 1 / steepest)
    for c in range(len(facts)):
        if prices[c] > 0:
            prices[c] = max(prices[c] + shift, 0.0)
        elif prices[c] < 0:
            prices[c] = min(prices[c] + shift, 0.0)


@inlined
def _usual_margin(facts: Array) -> float:
    """Return the geometric mean of the clusters' margins."""
    logs, count = 0.0, 0
    for c in range(len(facts)):
        if facts[c, MARGINS] > 0:
            logs, count = logs + math.log(facts[c, MARGINS] / facts[c, MET]), count + 1
    return math.exp(logs / count) if count else 0.0


@kernel
def anneal(
    masses: Array, lists: Lists, shaken: Shaken, nodes: Nodes, noises: Array, stop: Array
) -> None:
    """Make a sweep for each of `noises`. The prices of `nodes` are the multipliers."""
    facts, k = shaken.facts, len(shaken.facts)
    typical = 0.0  # the mean mass of a point
    _gather(masses, lists, shaken, nodes)
    for c in range(k):
        typical += facts[c, SIZE] / len(masses)
    stiffness = _STIFFNESS / typical / math.sqrt(len(masses) / k)
    for noise in noises:
        if is_raised(stop, HURRY):
            return
        for c in range(k):
            _post_price(shaken, nodes, c, typical)
            facts[c, SQUARES] = facts[c, MARGINS] = facts[c, MET] = 0.0
        _sweep(masses, lists, shaken, nodes, typical)
        _follow_sizes(shaken, nodes)
        widest = _WIDEST_MARGIN * _usual_margin(facts)
        for c in range(k):
            if facts[c, MET]:
                facts[c, SLOPE] = stiffness * min(facts[c, MARGINS] / facts[c, MET], widest)
                _shake(shaken, lists.rows.shape[1], c, noise)
