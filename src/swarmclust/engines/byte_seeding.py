"""A start in two levels: coarse cells, and then k-means++ within each.

A point meets about twice the square root of k centres. Seeds that are drawn all at once would do
as well after a few sweeps, but a short `max_time` leaves none: image patches then cost 15% more.
"""

import math
from functools import partial

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import sorted_runs
from swarmclust.engines.byte_clusters import ByteClusters
from swarmclust.kernels.arrays import Array, padded
from swarmclust.kernels.bytes.nearest import list_nearest
from swarmclust.kernels.bytes.partition import BytePoints
from swarmclust.kernels.bytes.rounding import SQUARE, ByteRows
from swarmclust.kernels.bytes.scoring import byte_work
from swarmclust.kernels.bytes.seeding import Cells, seed_cells
from swarmclust.kernels.lanes import TILE

_ONE_LEVEL = 64  # up to this many centres, two levels save nothing
# Rough cells are enough, since sweeps soon cross their borders.
_CELL_POINTS = 48  # sampled points for each cell
_CELL_SWEEPS = 2  # over that sample

_LEAST_COST = 1e-6  # of the usual cost, so that cells share the seeds even if no point has a cost
_USUAL = 0.999  # the costs above this quantile count as it does, or one outlier would get all seeds
_FAR = 16  # times the median square: a few rows this far out may cost more than a cluster saves
_QUANTILE_POINTS = 4096  # enough to have a few above the quantile


def quantile(values: Array, share: float) -> float:
    """Return about that quantile, from evenly spaced `values`."""
    some = values[:: -(-len(values) // _QUANTILE_POINTS)]
    place = int(share * (len(some) - 1))
    return float(np.partition(some, place)[place])


def _seed_within(
    points: BytePoints, cells: Array, counts: Array, rng: np.random.Generator, workers: Workers
) -> Array:
    """Draw each cell's count of seeds among its points, and return each point's nearest there."""
    (order, bounds), firsts = sorted_runs(cells), np.append(0, counts.cumsum())
    far = _FAR * quantile(points.rows.facts[:, SQUARE], 0.5)
    plan = Cells(order.astype(np.int32), bounds, firsts, rng.random(firsts[-1]), far)
    labels, n_cells = np.empty(len(cells), np.int32), len(counts)
    work = len(cells) / n_cells * byte_work(points.n_features, firsts[-1] / n_cells)
    workers.for_spans(partial(seed_cells, points, plan, labels), n_cells, work)
    return labels


def _cells(
    points: BytePoints, count: int, rng: np.random.Generator, workers: Workers
) -> tuple[Array, Array]:
    """Return each point's cell, and its squared distance to that cell's centre."""
    n, d = len(points.weights), points.n_features
    some = np.sort(rng.choice(n, min(n, _CELL_POINTS * count), replace=False))
    rows = ByteRows(*(array[some] for array in points.rows))
    sample = points._replace(rows=rows, weights=points.weights[some])
    labels = _seed_within(sample, np.zeros(len(some), np.uint8), np.array([count]), rng, workers)
    cells = ByteClusters(sample, labels, count, workers)
    for _ in range(_CELL_SWEEPS):
        cells.sweep()
    centers = cells.partition.centers, cells.live
    nearest, costs = list_nearest(
        points.rows, np.arange(n), *centers, d, for_spans=workers.for_spans
    )
    return nearest[:, 0], costs


def seed_labels(points: BytePoints, k: int, rng: np.random.Generator, workers: Workers) -> Array:
    """Return each point's seed among `k`, some of which may have no point."""
    weights = points.weights
    if k <= _ONE_LEVEL:
        return _seed_within(points, np.zeros(len(weights), np.uint8), np.array([k]), rng, workers)
    cells, costs = _cells(points, padded(math.isqrt(k), TILE), rng, workers)
    sizes, usual = np.bincount(cells), quantile(costs, _USUAL) or 1.0
    # Each cell gets one seed, and its share of the others by cost.
    marks = np.bincount(cells, costs.clip(usual * _LEAST_COST, usual) * weights).cumsum()
    shared = np.round(marks / marks[-1] * (k - np.count_nonzero(sizes))).astype(np.int64)
    return _seed_within(points, cells, np.diff(shared, prepend=0) + (sizes > 0), rng, workers)
