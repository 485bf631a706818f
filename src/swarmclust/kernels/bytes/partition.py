"""A partition of rounded points, and the steps that change it.

Clusters live in *slots*. Each point keeps a few *candidates*, which only sweeps read or write.
The last slot is always empty, and fills the places in a list that hold no cluster.

A centre that is drifting is placed ahead of its cluster's mean, as in Nesterov's method, so that
points move now that would otherwise follow it over the next sweeps. Costs are those of the means.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import copy_into, load_strip, prefetch, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.instructions import LISTED, load_levels, load_wide
from swarmclust.kernels.bytes.rounding import (
    ERROR,
    SQUARE,
    STEP,
    ByteRows,
    empty_rows,
    fetch_row,
    round_line,
)
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import STRIP, full_strip, total

# A search needs no error for a centre. Its place holds the cluster's weight or, on a sphere, the
# length of its sum over the radius, which plays the same part in the price of a move.
MASS = ERROR
_POINTS_AHEAD = 6  # a point comes from memory in the time that this many are handled
# In many columns, the points of a small group without a centre cost only a few times what others
# do. Draws by the fourth power of the cost find them, and there are this many for each plain draw.
_STEEP_DRAWS = 0.5
_SHORTEST_MEAN = 1e-6  # of the sphere's radius: a mean at its very middle has no direction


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
    labels: Array  # (n,) int32
    sums: Array  # (slots, d padded to whole strips) float64
    sizes: Array  # (slots,) float64: the weight of its points
    counts: Array  # (slots,) int32: their number
    savings: Array  # (slots,) float64
    centers: ByteRows  # an empty slot's is infinitely far away
    trails: Array  # as `sums`, float32: as far behind each mean as its centre is ahead
    is_ahead: Array  # (slots,) bool
    rounds: Array  # (slots,) uint8: when its points move, in the present sweep


class Changes(NamedTuple):
    """The points that join or leave each slot: ``entries[bounds[c]:bounds[c + 1]]`` for slot c."""

    bounds: Array  # (slots + 1,) int32
    entries: Array  # int32: i if point i joins, and ~i if it leaves
    places: Array  # (slots,) int32: room for a number for each slot
    picks: Array  # (n,) int32: room for the positions of some moves


class Moves(NamedTuple):
    """Points, each with its cluster and the one that it is to be in, as int32."""

    points: Array
    sources: Array
    targets: Array


class Merges(NamedTuple):
    """What is known of each slot while clusters merge."""

    names: Array  # int32: the slot that its points are now in
    prices: Array  # float32: of merging it with its partner
    partners: Array  # int32
    fates: Array  # int32: the slot that it has just merged into, or -1
    outdated: Array  # int32: at its start, a list of the slots that need a new partner


def empty_partition(n: int, d: int, n_slots: int) -> BytePartition:
    """Allocate a partition whose slots and lists are all empty."""
    candidates, centers = aligned((n, LISTED), np.int32), empty_rows(n_slots, d)
    candidates[:] = n_slots - 1
    centers.facts[:, SQUARE], centers.facts[:, MASS] = np.inf, 1.0
    return BytePartition(
        candidates,
        np.empty(n, np.int32),
        aligned((n_slots, padded(d, STRIP)), np.float64),
        np.zeros(n_slots),
        np.zeros(n_slots, np.int32),
        np.zeros(n_slots),
        centers,
        aligned((n_slots, padded(d, STRIP)), np.float32),
        np.zeros(n_slots, bool),
        np.zeros(n_slots, np.uint8),
    )


@inlined
def _project(points: BytePoints, line: Array) -> None:
    """Move the centre in `line` onto the sphere."""
    squares, middle = full_strip(0.0), points.sphere_center
    for j in range(0, middle.shape[1], STRIP):
        offset = load_wide(line, 0, j) - load_strip(middle, 0, j)
        squares = squares + offset * offset
    stretch = 1 / max(math.sqrt(total(squares)) / points.radius, _SHORTEST_MEAN)
    for j in range(0, middle.shape[1], STRIP):
        offset = load_wide(line, 0, j) - load_strip(middle, 0, j)
        store(line, 0, j, load_strip(middle, 0, j) + offset * stretch)


@routine
def place_center(
    points: BytePoints, partition: BytePartition, c: int, momentum: float, line: Array
) -> None:
    """Bring the rounded centre and the saving of slot `c` up to date, with `line` for room.

    The centre's lead on the mean becomes `momentum` times its old lead and the mean's step.
    """
    sums, facts = partition.sums, partition.centers.facts
    partition.is_ahead[c] = momentum > 0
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
        lead = (mean - load_wide(partition.trails, c, j)) * momentum
        store(partition.trails, c, j, mean - lead)
        store(line, 0, j, mean + lead)
    partition.savings[c] = size * total(squares)
    if points.radius:
        squares, middle = full_strip(0.0), points.sphere_center
        for j in range(0, sums.shape[1], STRIP):
            offset = load_strip(sums, c, j) * inverse - load_strip(middle, 0, j)
            squares = squares + offset * offset
        share = max(math.sqrt(total(squares)) / points.radius, _SHORTEST_MEAN)
        _project(points, line)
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


@kernel
def apply_changes(
    points: BytePoints,
    partition: BytePartition,
    changes: Changes,
    momentum: float,
    first: int,
    last: int,
    line: Array,
) -> None:
    """Make the changes to the slots from `first` to `last`, and move their centres.

    A cluster gets `momentum` as far as it keeps its points, and none if it does not change.
    """
    bounds, entries, weights = changes.bounds, changes.entries, points.weights.reshape((1, -1))
    for c in range(first, last):
        for q in range(bounds[c], bounds[c + 1]):
            coming = entries[min(q + _POINTS_AHEAD, bounds[last] - 1)]
            coming = max(coming, ~coming)
            fetch_row(points.rows, coming)
            prefetch(weights, 0, coming)
            entry = np.intp(entries[q])
            _add_point(points, partition, max(entry, ~entry), c, 1 if entry >= 0 else -1)
        n_changed = bounds[c + 1] - bounds[c]
        kept = max(1 - n_changed / partition.counts[c], 0.0) if n_changed else 0.0
        if n_changed or partition.is_ahead[c]:
            place_center(points, partition, c, momentum * kept, line)


@inlined
def _sort_points(labels: Array, places: Array, order: Array) -> None:
    """Write the points of each slot c into `order` from ``places[c]`` on, advancing `places`."""
    for i in range(len(labels)):
        c = np.uint32(labels[i])
        place = places[c]
        order[np.uint32(place)], places[c] = i, place + 1


@kernel
def list_members(labels: Array, changes: Changes) -> None:
    """Record in `changes` that each point joins the slot of its label."""
    bounds, entries, places, _ = changes
    places[:] = 0
    for label in labels:
        places[np.uint32(label)] += 1
    for c in range(len(places)):
        bounds[c + 1], places[c] = bounds[c] + places[c], bounds[c]
    _sort_points(labels, places, entries)


@kernel
def deal_rounds(
    partition: BytePartition, draws: Array, places: Array, moves: Moves, starts: Array
) -> None:
    """Give each slot a round, and list the points by round and slot, as `moves` that stay put.

    Each run of as many slots as there are rounds has one in each, turned by one of the uniform
    `draws`. Round r's points begin at ``starts[r]``. `places` is for room.
    """
    n_rounds, place = len(starts) - 1, 0
    for r in range(n_rounds):
        for run in range(len(draws)):
            turn = r + int(draws[run] * n_rounds)
            c = run * n_rounds + (turn if turn < n_rounds else turn - n_rounds)
            if c < len(places):
                partition.rounds[c], places[c] = r, place
                end = place + partition.counts[c]
                moves.sources[place:end] = c
                moves.targets[place:end] = c
                place = end
        starts[r + 1] = place
    _sort_points(partition.labels, places, moves.points)


@kernel
def list_changes(partition: BytePartition, moves: Moves, fewest: int, changes: Changes) -> int:
    """Record the `moves` in the labels and `changes`, and return the number of entries.

    A move that would leave a cluster less than `fewest` points gets its source as its target.
    """
    (points, sources, targets), (bounds, entries, places, picks) = moves, changes
    count = np.uint64(0)
    for q in range(len(points)):  # without a branch, which would often be mispredicted
        picks[count] = q
        count += np.uint64(sources[q] != targets[q])
    copy_into(places, partition.counts)
    bounds[:] = 0
    for q in picks[:count]:
        source, target = np.uint32(sources[q]), np.uint32(targets[q])
        if places[source] > fewest:
            places[source] -= 1
            bounds[source + 1] += 1
            bounds[target + 1] += 1
        else:
            targets[q] = source
    for c in range(len(places)):
        places[c] = bounds[c]
        bounds[c + 1] += places[c]
    for q in picks[:count]:
        i, source, target = points[q], np.uint32(sources[q]), np.uint32(targets[q])
        if source != target:
            partition.labels[np.uint32(i)] = target
            entries[places[source]], entries[places[target]] = ~i, i
            places[source] += 1
            places[target] += 1
    return int(bounds[len(places)])


@kernel
def merge_pairs(
    points: BytePoints, partition: BytePartition, cheapest: Array, merges: Merges, line: Array
) -> int:
    """Merge each of the `cheapest` slots into its partner, unless either has merged in this call.

    Return how many slots are now `outdated`.
    """
    sums, sizes, counts = partition.sums, partition.sizes, partition.counts
    names, prices, partners, fates, outdated = merges
    fates[:] = -1
    for q in range(len(cheapest)):
        b = np.intp(cheapest[q])
        a = np.intp(partners[b])
        if fates[a] < 0 and fates[b] < 0:
            fates[a] = fates[b] = a
            prices[a] = prices[b] = np.inf
            for j in range(0, sums.shape[1], STRIP):
                store(sums, a, j, load_strip(sums, a, j) + load_strip(sums, b, j))
            sizes[a] += sizes[b]
            counts[a], counts[b] = counts[a] + counts[b], 0
            place_center(points, partition, a, 0.0, line)
            place_center(points, partition, b, 0.0, line)
    count = 0
    for c in range(len(names)):
        fate = fates[np.uint32(names[c])]
        names[c] = fate if fate >= 0 else names[c]
        has_merged = max(fates[c], fates[np.uint32(partners[c])]) >= 0  # it or its partner
        outdated[count] = c  # the next overwrites one that is not outdated, which spares a branch
        count += 1 if has_merged & (counts[c] > 0) else 0
    return count


@inlined
def rename_list(lists: Array, r: int, names: Array) -> None:
    """Give each slot in ``lists[r]`` its new name."""
    for place in range(lists.shape[1]):
        lists[r, place] = names[np.uint32(lists[r, place])]


@kernel
def rename_slots(lists: Array, names: Array, first: int, last: int) -> None:
    """Rename the slots in the `lists` from `first` to `last`."""
    for r in range(first, last):
        rename_list(lists, r, names)


@kernel
def draw_costly(costs: Array, order: Array, weights: Array, offsets: Array, drawn: Array) -> int:
    """Draw places in `order`, some by weighted cost and the others by a high power of the cost.

    One comes from each of as many equal stretches as there are uniform `offsets`. Return the number
    of different ones, which are listed in `drawn`.
    """
    highest = np.float32(0)
    for cost in costs:
        highest = max(highest, cost)
    if highest == 0:
        return 0
    scale = 1 / np.float64(highest)
    plain = steep = 0.0  # the weighted sums of the costs and of their fourth powers
    for q in range(len(costs)):
        share, weight = costs[q] * scale, weights[np.uint32(order[q])]
        plain, steep = plain + share * weight, steep + share**4 * weight
    stretches = len(offsets) / (plain * (1 + _STEEP_DRAWS))
    boost = _STEEP_DRAWS * plain / steep
    passed, stretch, count = 0.0, 0, 0
    for q in range(len(costs)):
        share, weight = costs[q] * scale, weights[np.uint32(order[q])]
        passed += (share + boost * share**4) * weight * stretches
        before = stretch
        while stretch < len(offsets) and stretch + offsets[stretch] < passed:
            stretch += 1
        if stretch > before:
            drawn[count] = q
            count += 1
    return count


@kernel
def list_children(neighbors: Array, children: Array, lists: Array) -> None:
    """Fill each slot's list with the `children` of its nearest neighbours that have any."""
    none = len(children) - 1
    for c in range(len(neighbors)):
        count = 0
        for place in range(neighbors.shape[1]):
            child = lists[c, np.uint64(count)] = children[np.uint32(neighbors[c, place])]
            count += 0 if child == none else 1
            if count == lists.shape[1]:
                break
