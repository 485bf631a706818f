"""Searching regions: each is copied into tiles of its own, improved there, and written back."""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import (
    HURRY,
    copy_into,
    is_raised,
    load,
    load_strip,
    prefetch,
    store,
)
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bounds import TOUCHED, transpose_center
from swarmclust.kernels.distances import distances_to, squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    count_lanes,
    full,
    greater,
    lesser,
    most,
    root,
    where,
)
from swarmclust.kernels.local_search import Schedule, local_search
from swarmclust.kernels.partition import CHUNK, Partition, Scratch, Workspace, place
from swarmclust.kernels.regions.drawing import Grouping, draw_regions
from swarmclust.kernels.seeding import seed_centers
from swarmclust.kernels.sums import DISTANCE
from swarmclust.kernels.tiles import TiledPoints

_ROWS_AHEAD = 8
_MOST_HALVINGS = 12  # of the interval that holds a centre's reach; equal distances never part
_MOST_EXCESS = 1.25  # a reach is near enough if it holds at most this times the centres wanted


class Regions(NamedTuple):
    """What one round is to do. Each array of starts ends with the end of the last region."""

    clusters: Array  # in the order of their regions
    starts: Array  # where each region begins in `clusters`
    new_starts: Array  # where it begins among the clusters that the round makes
    point_starts: Array  # where it begins among their members
    seeds: Array
    passes: Array  # the most that each may make; those that it made are taken off


@inlined
def _list_members(old: Grouping, clusters: Array, members: Array) -> None:
    at = np.uint64(0)
    for c in clusters:
        for q in range(old.starts[c], old.starts[c] + old.counts[c]):
            members[at] = old.members[np.uint64(q)]
            at += np.uint64(1)


@inlined
def _gather(points: TiledPoints, members: Array, room: TiledPoints) -> TiledPoints:
    """Return `members` as tiled points of their own, in the beginning of `room`."""
    n, d, n_tiles = len(members), points.rows.shape[1], -(-len(members) // TILE)
    for t in range(n_tiles):
        for lane in range(TILE):
            q = np.uint64(min(t * TILE + lane, n - 1))
            ahead = members[np.uint64(min(t * TILE + lane + _ROWS_AHEAD, n - 1))]
            prefetch(points.rows, ahead, 0)
            prefetch(points.rows, ahead, d - 1)
            i = np.uint64(members[q])
            for j in range(d):
                room.rows[q, j] = room.tiles[np.uint64(t * d + j), lane] = points.rows[i, j]
            weight = points.weights[i // np.uint64(TILE), i % np.uint64(TILE)]
            room.weights[t, lane] = weight if t * TILE + lane < n else 0.0
    return TiledPoints(room.rows[:n], room.tiles[: n_tiles * d], room.weights[:n_tiles])


@inlined
def _shortened(partition: Partition, n_tiles: int) -> Partition:
    """Return `partition` for the first `n_tiles` alone, with no trace of an earlier region."""
    owned = partition.owned[: -(-n_tiles // CHUNK)]
    for chunk in range(len(owned)):
        for c in range(owned.shape[1]):
            owned[chunk, c] = 0
    for c in range(len(partition.sizes)):
        partition.sizes[c] = 0.0
    for t in range(n_tiles):
        store(partition.costs, t, 0, full(partition.costs, 1.0))  # for a tile that no pass measures
    means, centers, previous, sizes, shifts, labels, costs, bounds, _, cost = partition
    labels, costs, bounds = labels[:n_tiles], costs[:n_tiles], bounds[:n_tiles]
    return Partition(means, centers, previous, sizes, shifts, labels, costs, bounds, owned, cost)


@inlined
def _for_tiles(space: Workspace, n_tiles: int) -> Workspace:
    """Return `space` for the first `n_tiles`. Kernels cannot call a named tuple's `_replace`."""
    s = space.scratch
    scratch = Scratch(
        s.candidates,
        s.sums,
        s.fuzzy,
        s.listed,
        s.distances,
        s.per_point,
        s.per_slot,
        s.center_tiles,
        s.running[:n_tiles],
        s.random,
        s.passes,
        s.sphere,
    )
    return Workspace(_shortened(space.current, n_tiles), _shortened(space.best, n_tiles), scratch)


@inlined
def _reach(lines: Array, end: int, n_neighbors: int) -> float:
    """Return a distance with at least `n_neighbors` of ``lines[0, :end]`` within it."""
    farthest = full(lines, 0.0)
    for c in range(0, end, TILE):
        distances = load(lines, 0, c)
        farthest = greater(where(distances < np.inf, distances, 0.0), farthest)
    low, high = 0.0, np.float64(most(farthest))
    for _ in range(_MOST_HALVINGS):
        middle, count = (low + high) / 2, 0
        for c in range(0, end, TILE):
            count += count_lanes(bits(load(lines, 0, c) <= middle))
        if count < n_neighbors:
            low = middle
        else:
            high = middle
            if count <= _MOST_EXCESS * n_neighbors:
                break
    return high


@routine
def _resume(old: Grouping, clusters: Array, d: int, n_neighbors: int, space: Workspace) -> None:
    """Give the region its labels and cost, and bounds by which near centres are candidates.

    The other centres become candidates as they drift. These bounds are no proof, but a centre that
    they leave out only makes a point move later.
    """
    partition, _, scratch = space
    bounds, labels, lines = partition.bounds, partition.labels, scratch.per_slot
    end, at = bounds.shape[1], 0
    copy_into(partition.previous, partition.means)
    for c in range(end):
        is_live = c < len(clusters)
        partition.shifts[c] = TOUCHED if is_live else 0.0
        lines[1, c] = 0.0 if is_live else np.inf  # added to distances, so free slots are never near
        if is_live:
            transpose_center(partition, scratch, d, c)
    partition.cost[0] = 0.0
    for q, cluster in enumerate(clusters):
        partition.cost[0] += old.costs[cluster]
        for c in range(0, end, TILE):
            squares = distances_to(scratch.center_tiles, c // TILE, d, partition.centers, q)
            store(lines, 0, c, root(squares) + load(lines, 1, c))
        reach = _reach(lines, end, n_neighbors)
        stop = at + old.counts[cluster]  # its points run from `at` to here
        for t in range(at // TILE, -(-stop // TILE)):
            for c in range(0, end, TILE):
                bound = load(lines, 0, c) - reach
                store(bounds, t, c, lesser(bound, load(bounds, t, c)) if t * TILE < at else bound)
        for i in range(at, stop if q < len(clusters) - 1 else labels.size):
            labels[np.uint64(i) // np.uint64(TILE), np.uint64(i) % np.uint64(TILE)] = q
        at = stop


@inlined
def _keep(old: Grouping, clusters: Array, new: Grouping, first: int, start: int) -> None:
    """Write `clusters` into `new` as they were, from cluster `first` and point `start` on."""
    _list_members(old, clusters, new.members[start:])
    for q, c in enumerate(clusters):
        to = first + q
        for j in range(0, old.means.shape[1], STRIP):
            store(new.means, to, j, load_strip(old.means, c, j))
        new.sizes[to], new.costs[to] = old.sizes[c], old.costs[c]
        new.counts[to], new.starts[to] = old.counts[c], start
        start += old.counts[c]


@inlined
def _scatter(
    objective: int,
    points: TiledPoints,
    members: Array,
    space: Workspace,
    new: Grouping,
    first: int,
    start: int,
) -> None:
    """Write the region's clusters into `new`, from cluster `first` and point `start` on.

    Costs are measured anew, since a running cost keeps the rounding error of its largest term.
    """
    partition, numbers, last = space.current, space.scratch.listed, first
    for c in range(len(partition.means)):
        if partition.sizes[c] > 0:
            for j in range(0, new.means.shape[1], STRIP):
                store(new.means, last, j, load_strip(partition.means, c, j))
            numbers[c], new.sizes[last] = last, partition.sizes[c]
            last += 1
    for q in range(np.uint64(len(members))):
        at = q // np.uint64(TILE), q % np.uint64(TILE)
        slot = np.uint32(partition.labels[at])
        cluster = np.uint32(numbers[slot])
        square = squared_gap(points.rows, q, partition.means, slot)
        cost = math.sqrt(square) if objective == DISTANCE else square
        new.counts[cluster] += 1
        new.costs[cluster] += points.weights[at] * cost
    for c in range(first, last):
        start += new.counts[c]
        new.starts[c] = start
    for q in range(len(members) - 1, -1, -1):  # backwards, so that the points keep their order
        label = partition.labels[np.uint64(q // TILE), np.uint64(q % TILE)]
        cluster = np.uint32(numbers[np.uint32(label)])
        new.starts[cluster] -= 1
        new.members[np.uint64(new.starts[cluster])] = members[np.uint64(q)]


class Room(NamedTuple):
    """One thread's memory for the regions that it searches in turn."""

    members: Array
    points: TiledPoints
    space: Workspace
    centers: Array  # (slots, d) float64
    poles: Array  # (4, padded d) float64
    starts: Array  # one more than the slots


@kernel
def search_regions(
    objective: int,
    points: TiledPoints,
    old: Grouping,
    regions: Regions,
    schedule: Schedule,
    n_neighbors: int,
    room: Room,
    new: Grouping,
    stop: Array,
) -> None:
    """Search each of `regions` for its new number of clusters, and write those into `new`.

    With no `n_neighbors`, the regions are seeded afresh. One that there is no time for stays as it
    was, unless it was to lose clusters: its clusters then get no points.
    """
    d = points.rows.shape[1]
    for r in range(len(regions.seeds)):
        clusters = regions.clusters[regions.starts[r] : regions.starts[r + 1]]
        first, start = regions.new_starts[r], regions.point_starts[r]
        k = np.int64(regions.new_starts[r + 1] - first)
        members = room.members[: regions.point_starts[r + 1] - start]
        cost = np.inf
        random, passes = room.space.scratch.random, room.space.scratch.passes
        random[0], passes[0] = regions.seeds[r], regions.passes[r]
        if not is_raised(stop, HURRY):
            # Clusters that share a tile should be neighbours, so that it has few candidates.
            starts = room.starts[: len(clusters) + 1]
            draw_regions(
                old.means, old.counts, np.int64(TILE), clusters, starts, room.poles, random
            )
            _list_members(old, clusters, members)
            local = _gather(points, members, room.points)
            space = _for_tiles(room.space, len(local.weights))
            if n_neighbors:
                for q, c in enumerate(clusters):
                    place(old.means, c, space.current.means, space.current.centers, q)
                    space.current.sizes[q] = old.sizes[c]
            else:
                seed_centers(objective, local, space.current, space.scratch, k, stop)
            if schedule.resumes:
                _resume(old, clusters, d, n_neighbors, space)
            cost = local_search(objective, local, space, schedule, room.centers[:k], stop)
            if cost < np.inf:
                _scatter(objective, local, members, space, new, first, start)
        regions.passes[r] = passes[0]
        if cost == np.inf and k >= len(clusters):
            _keep(old, clusters, new, first, start)
