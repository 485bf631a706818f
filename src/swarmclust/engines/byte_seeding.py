"""A start in two levels: coarse cells, and then seeds within each.

A point meets about twice the square root of k centres. A cell's seeds are drawn all at once, since
spreading them out one by one, as k-means++ does, makes no difference after a few sweeps.
"""

import math

import numpy as np

from swarmclust.engines.byte_clusters import ByteClusters
from swarmclust.kernels.arrays import Array, padded
from swarmclust.kernels.bytes.nearest import NEVER, list_nearest
from swarmclust.kernels.bytes.partition import BytePoints
from swarmclust.kernels.bytes.rounding import SQUARE, ByteRows
from swarmclust.kernels.lanes import TILE
from swarmclust.labels import members

_SEEDS_A_CELL = 4  # at least, on average, so that the cells' shares can follow their costs
_CELL_POINTS, _CELL_SWEEPS = 48, 2  # rough cells do, since sweeps soon cross their borders


def _split(
    points: BytePoints, cell: Array, costs: Array, count: int, rng: np.random.Generator
) -> Array:
    """Draw up to `count` seeds from `cell` by their `costs`, and number each point's nearest."""
    # The highest of these keys are a draw without repeats.
    keys = costs[cell] * points.weights[cell] / rng.exponential(size=len(cell))
    seeds = np.sort(cell[keys.argsort()[-count:]])
    nearest = list_nearest(points.rows, cell, points.rows, seeds, points.n_features)[0]
    return seeds.searchsorted(nearest[:, 0])


def _cells(points: BytePoints, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each point's cell, and its squared distance to that cell's centre."""
    n, d = len(points.weights), points.n_features
    some = np.sort(rng.choice(n, min(n, _CELL_POINTS * count), replace=False))
    rows = ByteRows(*(array[some] for array in points.rows))
    sample = points._replace(rows=rows, weights=points.weights[some])
    labels = _split(sample, np.arange(len(some)), rows.facts[:, SQUARE], count, rng)
    cells = ByteClusters(sample, labels, count, NEVER)
    for _ in range(_CELL_SWEEPS):
        cells.sweep()
    nearest, costs = list_nearest(points.rows, np.arange(n), cells.partition.centers, cells.live, d)
    return nearest[:, 0], costs


def seed_labels(points: BytePoints, k: int, rng: np.random.Generator) -> Array:
    """Return each point's seed among `k`, some of which may have no point."""
    cells, costs = _cells(points, min(padded(math.isqrt(k), TILE), k // _SEEDS_A_CELL + 1), rng)
    # A point that costs as much as a typical cluster is a cell, or its cell would get all seeds.
    burdens = costs * points.weights + np.finfo(np.float32).tiny
    far = np.flatnonzero(burdens > np.median(burdens) * len(cells) / k)
    far = far[np.argsort(-burdens[far])[: k - cells.max() - 1]]
    cells[far], burdens[far] = cells.max() + 1 + np.arange(len(far)), burdens.min()
    # Each cell gets one seed, and its share of the others by cost.
    sizes, marks = np.bincount(cells), np.bincount(cells, burdens).cumsum()
    shared = np.round(marks / marks[-1] * (k - np.count_nonzero(sizes))).astype(np.int64)
    counts, labels = np.diff(shared, prepend=0) + (sizes > 0), np.empty(len(cells), np.int32)
    for cell, count, first in zip(members(cells), counts, counts.cumsum() - counts, strict=True):
        if count:
            labels[cell] = first + _split(points, cell, costs, count, rng)
    return labels
