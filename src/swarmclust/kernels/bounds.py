"""Distance bounds, by which a pass measures a tile against only a few centres.

Each tile keeps a bound for each centre: how far centres may drift before that one could win a point
of the tile. It is zero for centres that own points there, and infinite for free slots. Each pass
lowers the bounds by the centres' drift, and the *candidates* are those whose bounds are used up.
"""

import math
from typing import Any

import numpy as np

from swarmclust.kernels.access import copy_into, load, load_strip, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import distances_to, squared_gap
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    count_lanes,
    first_lane,
    full,
    greater,
    least,
    lesser,
    most,
    root,
    where,
)
from swarmclust.kernels.partition import CHUNK, ListedTiles, Partition, Scratch
from swarmclust.kernels.tiles import TiledPoints

TOUCHED = 1e-30  # a shift that only says that a centre has changed
_AT_ONCE = 8  # candidates that are written before counting them; 32 slots seldom hold more


@inlined
def transpose_center(partition: Partition, scratch: Scratch, d: int, c: int) -> None:
    """Copy centre `c` into the centres' own tiles, where 32 can be measured at once."""
    for j in range(d):
        scratch.center_tiles[c // TILE * d + j, c % TILE] = partition.centers[c, j]


@routine
def reset_bounds(points: TiledPoints, partition: Partition, scratch: Scratch) -> None:
    """Start the bounds from the centres' distances to each tile's middle point.

    A centre cannot win in a tile if it is two of the tile's radii farther away than the nearest.
    """
    (n, d), bounds, penalties = points.rows.shape, partition.bounds, scratch.per_slot
    copy_into(partition.previous, partition.means)
    for c in range(len(partition.sizes)):
        live = partition.sizes[c] > 0
        partition.shifts[c] = TOUCHED if live else 0.0
        penalties[0, c] = 0.0 if live else np.inf
        if live:
            transpose_center(partition, scratch, d, c)
    for t in range(len(bounds)):
        middle, nearest = min(t * TILE + TILE // 2, n - 1), full(bounds, np.inf)
        radius = math.sqrt(most(distances_to(points.tiles, t, d, points.rows, middle)))
        for c in range(0, bounds.shape[1], TILE):
            squares = distances_to(scratch.center_tiles, c // TILE, d, points.rows, middle)
            store(bounds, t, c, root(squares) + load(penalties, 0, c))
            nearest = lesser(load(bounds, t, c), nearest)
        reach = least(nearest) + 2 * radius
        for c in range(0, bounds.shape[1], TILE):
            store(bounds, t, c, load(bounds, t, c) - reach)


@routine
def reset_slot(partition: Partition, c: int) -> None:
    """Make slot `c` a candidate for every tile if it is in use, and for none if it is free."""
    live = partition.sizes[c] > 0
    partition.shifts[c] = TOUCHED if live else 0.0
    for j in range(0, partition.means.shape[1], STRIP):
        store(partition.previous, c, j, load_strip(partition.means, c, j))
    for t in range(len(partition.bounds)):
        partition.bounds[t, c] = 0.0 if live else np.inf


@routine
def relabel(partition: Partition, gone: int, kept: int) -> None:
    """Give the points and bounds of slot `gone` to `kept`, whose mean already counts those points.

    For the bounds, `kept` has shifted by as far as either cluster's centre has.
    """
    shift = math.sqrt(squared_gap(partition.previous, gone, partition.means, kept))
    partition.shifts[kept] = max(partition.shifts[kept], partition.shifts[gone], shift, TOUCHED)
    partition.shifts[gone] = 0.0
    for t in range(len(partition.bounds)):
        bound, partition.bounds[t, gone] = partition.bounds[t, gone], np.inf
        partition.bounds[t, kept] = min(partition.bounds[t, kept], bound)
        if bound <= 0:
            labels = load(partition.labels, t, 0)
            store(partition.labels, t, 0, where(labels == gone, kept, labels))


@routine
def pack_slots(partition: Partition) -> None:
    """Move clusters from the last slots in use to the first free ones, so that scans end sooner."""
    last = len(partition.means) - 1
    for c in range(last):
        while last > c and partition.sizes[last] == 0:
            last -= 1
        if last <= c or partition.sizes[c] > 0:
            continue
        for j in range(partition.means.shape[1]):
            partition.means[c, j] = partition.means[last, j]
            partition.centers[c, j] = partition.centers[last, j]
            partition.previous[c, j] = partition.previous[last, j]
        for chunk in range(len(partition.owned)):
            partition.owned[chunk, c] = partition.owned[chunk, last]
        partition.sizes[c], partition.sizes[last] = partition.sizes[last], 0.0
        relabel(partition, last, c)


@routine
def measure_drifts(partition: Partition, bound_factor: float, drifts: Array) -> int:
    """Set ``drifts[0]`` to `bound_factor` times each centre's drift since the last pass.

    A factor of 1 is the triangle inequality. Less assumes that centres seldom head straight for a
    tile. Where one does, a point changes its cluster late, but the cost stays that of the labels.
    Returns the slot after the last one in use.
    """
    end = 0
    for c in range(len(partition.sizes)):
        drift = partition.shifts[c]
        if drift > 0:
            drift = max(drift, math.sqrt(squared_gap(partition.previous, c, partition.means, c)))
            partition.shifts[c] = 0.0
            for j in range(0, partition.means.shape[1], STRIP):
                store(partition.previous, c, j, load_strip(partition.means, c, j))
        drifts[0, c] = drift * bound_factor
        end = c + 1 if partition.sizes[c] > 0 else end
    return end


@routine
def list_candidates(
    bounds: Array, first: int, end: int, fewest: int, drifts: Array, found: ListedTiles
) -> int:
    """Lower the bounds of the chunk of tiles from `first`, up to slot `end`, and fill `found`.

    It gets the tiles that have at least `fewest` candidates, of which one has drifted, and their
    count is returned. Listing a whole chunk without branches, ahead of measuring it, lets the
    processor see the length of each later loop in time.
    """
    n_tiles = n_masks = n_slots = np.uint64(0)
    for t in range(first, min(first + CHUNK, len(bounds))):
        # The tile's own centres may have drifted away, which brings every rival as much nearer.
        owners = full(bounds, 0.0)
        for c in range(0, end, TILE):
            owners = greater(where(load(bounds, t, c) <= 0.0, load(drifts, 0, c), 0.0), owners)
        retreat = most(owners)
        count, drifted, at = 0, 0, n_masks
        for c in range(0, end, TILE):
            drift = load(drifts, 0, c)
            left = load(bounds, t, c) - drift - retreat
            store(bounds, t, c, left)
            spent = bits(left <= 0.0)
            drifted |= spent & bits(drift > 0.0)
            found.masks[at, 0], found.masks[at, 1] = c, spent
            at += np.uint64(spent != 0)
            count += count_lanes(spent)
        found.tiles[n_tiles, 0], found.tiles[n_tiles, 1] = t, n_slots
        # Every tile is written. The counts advance by 0 for one that the next is to overwrite.
        is_kept = np.uint64((drifted != 0) & (count >= fewest))
        n_tiles += is_kept
        n_slots += is_kept * np.uint64(count)
        n_masks += is_kept * (at - n_masks)
    found.tiles[n_tiles, 1] = n_slots
    n_slots = np.uint64(0)
    for m in range(n_masks):
        c, spent, at = found.masks[m, 0], found.masks[m, 1], n_slots
        n_slots += np.uint64(count_lanes(spent))
        while spent:
            for _ in range(_AT_ONCE):
                found.slots[at] = c + first_lane(spent)
                at += np.uint64(1)
                spent &= spent - 1
    return int(np.int64(n_tiles))


@inlined
def candidates_of(found: ListedTiles, a: int) -> tuple[int, Array, int]:
    """Return the `a`-th tile of `found`, an array that begins with its slots, and their count."""
    start = found.tiles[a, 1]
    return found.tiles[a, 0], found.slots[np.uint64(start) :], found.tiles[a + 1, 1] - start


@inlined
def set_bounds(bounds: Array, t: int, listed: Array, count: int, scores: Array, best: Any) -> None:
    """Set the candidates' bounds for tile `t`, from their squared `scores` and the `best` ones."""
    farthest = most(best)
    radius = math.sqrt(farthest)
    for q in range(count):
        lead = least(load(scores, q, 0) - best)
        bounds[t, np.uint32(listed[q])] = math.sqrt(farthest + lead) - radius
