"""The points that a search sees: distinct rows in k-d order, centred, scaled and tiled."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.backends.base import pass_work
from swarmclust.backends.workers import Result, Workers
from swarmclust.kernels.arrays import Array, frozen, padded
from swarmclust.kernels.exact import lane_scale, middle_row
from swarmclust.kernels.lanes import STRIP, TILE
from swarmclust.kernels.ordering import arrange, merge_repeats, project, sorting_direction, split
from swarmclust.kernels.tiles import Points, empty_points, fill_points, pool_neighbours
from swarmclust.objectives import Objective

_PART_ROWS = 2**14
_SPAN_VALUES = 2**16
_ORDERING_WORK = 4000  # a row's share, in multiply-adds


@dataclass(frozen=True)
class Landscape:
    """Weighted points, and the way back from their units to the data's.

    Attributes:
        points: ``(rows - origin) * scale``, with weights divided by `unit_weight`.
        squares: The points' weighted sum of squares.
        within: The SSE inside the points, where each stands for a pool of rows.
    """

    points: Points
    origin: Array
    scale: float
    unit_weight: float
    squares: float
    within: float = 0.0

    def __len__(self) -> int:
        return len(self.points.rows)

    def to_data(self, centers: Array) -> Array:
        """Return `centers` in the data's units."""
        return centers / self.scale + self.origin

    def from_data(self, centers: Array) -> Array:
        """Return `centers` in the points' units."""
        return (centers - self.origin) * self.scale

    def cost_unit(self, objective: Objective) -> float:
        """Return what a cost of 1 on the points is on the data."""
        return float(self.unit_weight * (1 / self.scale) ** objective.power)


def distinct_rows(X: Array, weights: Array, workers: Workers) -> Array:
    """Return the positions of the distinct rows of positive weight, near ones together.

    Each gains its repeats' weight, in place. Up to 16,384 rows, their order does not matter.
    """
    order, cuts = np.arange(len(X), dtype=np.uint32), [0, len(X)]
    direction = sorting_direction(X.shape[1])
    while len(X) > _PART_ROWS * (len(cuts) - 1):
        spans = [(a, b) for a, b in itertools.pairwise(cuts) if b - a > 1]
        work = 100 * len(X) / len(spans)
        cuts = sorted(cuts + workers.map(lambda span: split(X, order, *span), spans, work))

    def tidy(part: Array) -> Array:
        keys = np.empty(len(part))
        project(X, part, direction, keys)
        part = part[keys.argsort()]
        part = part[: merge_repeats(X, part, weights)]
        arrange(X, part, np.empty((64, 2), np.int64))
        return part

    parts = [order[a:b] for a, b in itertools.pairwise(cuts)]
    return np.concatenate(workers.map(tidy, parts, _ORDERING_WORK * len(X) / len(parts)))


def _over_tiles(
    function: Callable[[tuple[int, int]], Result], points: Points, workers: Workers
) -> list[Result]:
    """Apply `function` to spans of tiles, small enough for its buffers to stay in the cache."""
    (n, d), n_tiles = points.rows.shape, len(points.weights)
    step = max(_SPAN_VALUES // TILE // padded(d, STRIP), 1)
    spans = [(first, min(first + step, n_tiles)) for first in range(0, n_tiles, step)]
    return workers.map(function, spans, pass_work(n / len(spans), d, 0))


def _tile(
    X: Array,
    weights: Array,
    order: Array,
    origin: Array,
    scale: float,
    dtype: DTypeLike,
    workers: Workers,
) -> tuple[Points, float]:
    points = empty_points(len(order), X.shape[1], dtype)
    squares = _over_tiles(
        lambda span: fill_points(X, weights, order, origin, scale, points, *span), points, workers
    )
    return points, sum(squares)


def lay_out(
    X: Array, weights: Array, order: Array, limits: Array, workers: Workers, *, wide: bool = False
) -> Landscape:
    """Tile the rows at `order` in float32, or in float64 if `wide`. `limits` bound the columns."""
    origin = np.zeros(X.shape[1]) if wide else middle_row(X[order[:: max(1, len(order) // 32)]])
    scale = lane_scale(float(np.abs(limits - origin).max()))
    unit = float(weights[order].mean())
    points, squares = _tile(
        X, weights / unit, order, origin, scale, np.float64 if wide else np.float32, workers
    )
    return Landscape(points, origin, scale, unit, squares)


def pooled(landscape: Landscape, reach: float, fewest: int, workers: Workers) -> Landscape:
    """Replace points within squared distance `reach` of each other by their mean.

    Repeats while that at least halves them and leaves `fewest`. A far point always stays itself.
    """
    points, (n, d) = landscape.points, landscape.points.rows.shape
    if n < 2 * fewest or reach == 0:
        return landscape

    def pool(span: tuple[int, int]) -> tuple[Array, Array, float]:
        room = (span[1] - span[0]) * TILE
        means, masses = np.zeros((room, padded(d, STRIP))), np.zeros(room)
        count, within = pool_neighbours(points, *span, reach, means, masses)
        return means[:count, :d].astype(points.rows.dtype), masses[:count].copy(), within

    means, masses, withins = zip(*_over_tiles(pool, points, workers), strict=True)
    count = sum(map(len, masses))
    if count < fewest:
        return pooled(landscape, reach / 4, fewest, workers)
    if count > n // 2:
        return landscape
    rows, order = frozen(np.concatenate(means, dtype=np.float64)), np.arange(count, dtype=np.uint32)
    points, squares = _tile(
        rows, np.concatenate(masses), order, np.zeros(d), 1.0, points.rows.dtype, workers
    )
    coarse = replace(
        landscape, points=points, squares=squares, within=landscape.within + sum(withins)
    )
    return pooled(coarse, reach, fewest, workers)
