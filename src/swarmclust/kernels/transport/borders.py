"""Each cluster's members, and its *border*: the cheapest moves out of it.

A *move* takes mass from one entry of a point's list to another, and its *loss* is the difference of
their costs. Entries are numbered through all lists. Prices only rise while sizes are fitted, so a
move that was too dear for the border stays so.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.sums import SSE, Sums, clear, tally
from swarmclust.kernels.transport.nodes import NONE

UNLINKED = -2  # the link of an entry that has held no mass

# A border is renewed by a look at the whole cluster, and read whenever a path passes. The two cost
# the same if it has room for about this many times the root of the cluster's moves.
_ROOTS = 3
_FEWEST_MOVES = 32  # with fewer, most paths would look past it


class Members(NamedTuple):
    """The lists, as one line, and a chain through the entries that each cluster has held."""

    clusters: Array
    costs: Array
    masses: Array
    links: Array  # the cluster's previous entry
    latest: Array  # (k,): each cluster's last entry
    width: int


class Borders(NamedTuple):
    """Up to a fixed number of moves for each cluster, some of which may have no mass left."""

    losses: Array  # (k, capacity)
    targets: Array  # (k, capacity): the clusters that they lead to
    entries: Array  # (k, capacity, 2): the entries that they leave and join
    counts: Array  # (k,)
    limits: Array  # (k,): no other move's loss plus its target's price is lower


def empty_borders(n_moves: int, k: int) -> Borders:
    """Allocate for `k` clusters that have `n_moves` in all."""
    shape = k, max(_ROOTS * math.isqrt(n_moves // k), _FEWEST_MOVES)
    targets, entries = np.empty(shape, np.int32), np.empty((*shape, 2), np.uint32)
    return Borders(np.empty(shape), targets, entries, np.zeros(k, np.int64), np.empty(k))


@inlined
def entries_of(members: Members, point: int) -> range:
    """Return the entries of a point's list."""
    first = np.uint64(point) * np.uint64(members.width)
    return range(first, first + np.uint64(members.width))


@routine
def _halve(members: Members, borders: Borders, prices: Array, a: int) -> None:
    """Keep the moves of a full border that are cheaper than their mean, and drop one at least."""
    losses, targets, entries, counts, limits = borders
    capacity, total, highest = losses.shape[1], 0.0, -np.inf
    for place in range(capacity):
        priced = losses[a, place] + prices[np.uint32(targets[a, place])]
        total, highest = total + priced, max(highest, priced)
    limits[a] = min(limits[a], total / capacity, highest)
    kept = np.uint64(0)
    for place in range(capacity):
        losses[a, kept], targets[a, kept] = losses[a, place], targets[a, place]
        entries[a, kept, 0], entries[a, kept, 1] = entries[a, place, 0], entries[a, place, 1]
        is_cheap = losses[a, place] + prices[np.uint32(targets[a, place])] < limits[a]
        is_held = members.masses[entries[a, place, 0]] > 0
        kept += np.uint64(1 if is_cheap & is_held else 0)
    counts[a] = kept


@inlined
def offer_moves(members: Members, borders: Borders, prices: Array, a: int, entry: int) -> None:
    """Add the moves out of `entry`, which is in cluster `a`, if they are cheap enough."""
    staying = members.costs[entry]
    for other in entries_of(members, entry // np.uint32(members.width)):
        loss, b = members.costs[other] - staying, np.uint32(members.clusters[other])
        if loss + prices[b] < borders.limits[a] and other != entry:
            if borders.counts[a] == borders.losses.shape[1]:
                _halve(members, borders, prices, a)
            place = np.uint64(borders.counts[a])
            borders.losses[a, place], borders.targets[a, place] = loss, b
            borders.entries[a, place, 0], borders.entries[a, place, 1] = entry, other
            borders.counts[a] += 1


@routine
def renew_border(members: Members, borders: Borders, prices: Array, a: int) -> None:
    """Find the border of `a` afresh."""
    borders.counts[a], borders.limits[a] = 0, np.inf
    entry = members.latest[a]
    while entry != NONE:
        if members.masses[np.uint32(entry)]:
            offer_moves(members, borders, prices, a, np.uint32(entry))
        entry = members.links[np.uint32(entry)]


@inlined
def add_mass(members: Members, entry: int, mass: int) -> None:
    """Put `mass` in an entry, which joins its cluster's chain if it is new there."""
    members.masses[entry] += mass
    if members.links[entry] == UNLINKED:
        a = np.uint32(members.clusters[entry])
        members.links[entry], members.latest[a] = members.latest[a], entry


@kernel
def add_members(
    rows: Array, places: Array, members: Members, unit: float, means: Array, first: int, sums: Sums
) -> None:
    """Fill `sums` for the clusters from `first` on, at `means`. A mass of 1 weighs `unit`."""
    clear(sums)
    for c in range(len(means)):
        entry = members.latest[first + c]
        while entry != NONE:
            held = np.uint32(entry)
            if members.masses[held]:
                row = places[held // np.uint32(members.width)]
                tally(SSE, rows, row, members.masses[held] * unit, means, c, sums, 0.0)
            entry = members.links[held]
