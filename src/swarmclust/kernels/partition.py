"""A candidate solution while it is being improved, and the scratch space for that."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import copy_into, load_ragged, store
from swarmclust.kernels.arrays import Array, aligned_together, padded
from swarmclust.kernels.fuzzy import Fuzzy, empty_fuzzy
from swarmclust.kernels.jit import inlined, routine
from swarmclust.kernels.lanes import STRIP, TILE
from swarmclust.kernels.sums import Sums, empty_sums
from swarmclust.kernels.tiles import TiledPoints

CHUNK = 32  # tiles that take each step of a pass together; see `list_candidates`


class Partition(NamedTuple):
    """The clusters of one solution, in K slots, a multiple of 32. A slot of size zero is free."""

    means: Array  # (at most K, padded d) float64: slots past these are never used
    centers: Array  # the means in the points' type
    previous: Array  # the means when the last pass began
    sizes: Array  # (K,) summed weights
    shifts: Array  # (K,) above zero if the centre has changed since then; at least its shift
    labels: Array  # (n_tiles, 32)
    costs: Array  # (n_tiles, 32) each point's cost when it was last looked at
    bounds: Array  # (n_tiles, K) how far centres may drift before a slot can win in a tile
    owned: Array  # (n_chunks, K) a bit for each tile where Lloyd's pass gave the slot points
    cost: Array  # (1,)


class ListedTiles(NamedTuple):
    """The tiles of one chunk that need measuring, and the slots to measure each against."""

    tiles: Array  # (CHUNK + 1, 2): a tile, and where its slots begin in `slots`
    slots: Array
    masks: Array  # (any, 2): a first slot, and the candidates among the 32 from there as bits


class Scratch(NamedTuple):
    """Buffers that hold nothing from one step to the next, and the task's counters."""

    candidates: ListedTiles
    sums: Sums
    fuzzy: Fuzzy | None  # None compiles the kernels without their fuzzy part
    listed: Array  # (K,) slots
    distances: Array  # (K + 2, 32)
    per_point: Array  # (1, CHUNK * 32) for the points of one chunk
    per_slot: Array  # (6, K) in the points' type
    center_tiles: Array  # (K / 32 * d, 32)
    running: Array  # (n_tiles,) cumulative cost
    random: Array  # (1,) the generator's state
    passes: Array  # (1,) evaluations still allowed
    sphere: Array  # (2, padded d): where centres must lie; see sphere.py


class Workspace(NamedTuple):
    """One thread's memory for a local search, which goes back to `best` after a bad move."""

    current: Partition
    best: Partition
    scratch: Scratch


def empty_workspace(
    points: TiledPoints, n_slots: int, *, moves: bool, fuzziness: float | None = None
) -> Workspace:
    """Allocate for `n_slots` clusters. Only `moves` need `best`, and fuzzy clusters no bounds."""
    d, real, n_tiles = points.rows.shape[1], points.rows.dtype, len(points.weights)
    slots, width = padded(n_slots, TILE), padded(d, STRIP)
    chunk = min(n_tiles, CHUNK)

    def partition() -> Partition:
        arrays = aligned_together(
            means=((n_slots, width), float),
            centers=((n_slots, width), real),
            previous=((n_slots, width), float),
            sizes=((slots,), float),
            shifts=((slots,), float),
            labels=((n_tiles, TILE), real),
            costs=((n_tiles, TILE), real),
            bounds=((1 if fuzziness else n_tiles, slots), real),
            owned=((padded(n_tiles, CHUNK) // CHUNK, slots), np.int64),
            cost=((1,), float),
        )
        return Partition(**arrays)

    candidates = aligned_together(
        tiles=((chunk + 1, 2), np.int64),
        slots=((chunk * slots + TILE,), np.uint32),
        masks=((chunk * slots // TILE + 1, 2), np.int64),
    )
    buffers = aligned_together(
        listed=((slots,), np.int32),
        distances=((slots + 2, TILE), real),
        per_point=((1, chunk * TILE), real),
        per_slot=((6, slots), real),
        center_tiles=((slots // TILE * d, TILE), real),
        running=((n_tiles,), float),
        random=((1,), np.uint64),
        passes=((1,), np.int64),
        sphere=((2, width), float),
    )
    fuzzy = None if fuzziness is None else empty_fuzzy(fuzziness, slots, real)
    scratch = Scratch(ListedTiles(**candidates), empty_sums(n_slots, d), fuzzy, **buffers)
    current = partition()
    return Workspace(current, partition() if moves else current, scratch)


def start_from(partition: Partition, centers: Array) -> None:
    """Put `centers` into the first slots and free the rest."""
    count, d = centers.shape
    partition.means[:count, :d] = partition.centers[:count, :d] = centers
    partition.sizes[:count], partition.sizes[count:] = 1.0, 0.0


@routine
def copy_partition(target: Partition, source: Partition) -> None:
    """Make `target` equal to `source`."""
    copy_into(target.means, source.means)
    copy_into(target.centers, source.centers)
    copy_into(target.previous, source.previous)
    copy_into(target.sizes, source.sizes)
    copy_into(target.shifts, source.shifts)
    copy_into(target.labels, source.labels)
    copy_into(target.costs, source.costs)
    copy_into(target.bounds, source.bounds)
    copy_into(target.owned, source.owned)
    copy_into(target.cost, source.cost)


@inlined
def list_live(sizes: Array, listed: Array) -> int:
    """Put the slots in use into `listed`. Return their number."""
    count = 0
    for c in range(len(sizes)):
        listed[count] = c  # the next overwrites a free slot, which spares a branch
        count += sizes[c] > 0
    return count


@inlined
def place(rows: Array, i: int, means: Array, centers: Array, c: int) -> None:
    """Put centre `c` on ``rows[i]``."""
    for j in range(0, rows.shape[1], STRIP):
        x = load_ragged(rows, i, j)
        store(means, c, j, x)
        store(centers, c, j, x)
