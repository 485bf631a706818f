"""Weighted points laid out for the tile kernels: in k-d order, centred, scaled and transposed."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.backends.base import pass_work
from swarmclust.backends.workers import Result, Workers
from swarmclust.engines.base import WeightedPoints
from swarmclust.engines.span import Span
from swarmclust.kernels.arrays import Array, frozen, padded
from swarmclust.kernels.exact import lane_scale
from swarmclust.kernels.lanes import STRIP, TILE
from swarmclust.kernels.ordering import arrange, split
from swarmclust.kernels.sphere import ASIDE, RADIUS
from swarmclust.kernels.tiles import TiledPoints, empty_points, fill_points, pool_neighbors

_TASK_ROWS = 2**14  # ordering this many is worth a thread
_TASK_VALUES = 2**16  # a task's buffers stay in the second-level cache
_SPLITTING_WORK = 100  # multiply-adds that a row's share of one split is worth
_ORDERING_WORK = 2000  # the same, for all the splits below a task's first
_MIDDLE_ROWS = 8  # their median is near the data unless half of them are outliers
# The largest coordinate of a centre. It is 2**24 times that of any point, and float32 squares it.
_FARTHEST = 2.0**48


@dataclass(frozen=True)
class TileLayout:
    """Tiled points, and the way back from their coordinates to the data's.

    Attributes:
        points: ``(rows - origin) * scale``, with weights divided by `unit_weight`.
        squares: The points' weighted sum of squares.
        within: The SSE inside the points, where each stands for a pool of rows.
        span: The axes that the rows were put on first, if they are not the data's columns.
    """

    points: TiledPoints
    origin: Array
    scale: float
    unit_weight: float
    squares: float
    within: float = 0.0
    span: Span | None = None

    def to_data(self, centers: Array) -> Array:
        """Return `centers`, of any leading shape, in the data's units."""
        centers = centers / self.scale + self.origin
        if self.span is None:
            return centers
        wide = self.span.widen(centers.reshape(-1, len(self.origin)))
        return wide.reshape(*centers.shape[:-1], -1)

    def from_data(self, centers: Array) -> Array:
        """Return `centers` in the points' coordinates. A very far one is brought nearer."""
        offsets, farthest = self._offsets(centers), _FARTHEST / self.scale
        if np.abs(offsets).max() > farthest:
            offsets /= np.maximum(np.abs(offsets).max(axis=-1, keepdims=True), farthest)
            return offsets * _FARTHEST
        return offsets * self.scale

    def _offsets(self, centers: Array) -> Array:
        return (self.span.narrow(centers) if self.span else centers) - self.origin

    def unit_sphere(self) -> Array:
        """Return the data's unit sphere in the form that `kernels/sphere.py` describes."""
        (center,) = self._offsets(np.zeros((1, len((self.span or self).origin)))) * self.scale
        sphere = np.zeros((2, padded(len(center), STRIP)))
        sphere[0, : len(center)], sphere[1, RADIUS] = center, self.scale
        if self.span:
            spoke = (self.span.rows[0] - self.origin) * self.scale - center
            sphere[1, ASIDE] = self.scale**2 - spoke @ spoke
        return sphere


def in_tree_order(points: WeightedPoints, workers: Workers) -> WeightedPoints:
    """Return `points` in the order of a k-d tree's leaves, so that a tile's points lie together."""
    X, order = frozen(points.rows), points.distinct.astype(np.uint32)
    cuts = [0, len(order)]
    while len(order) > _TASK_ROWS * (len(cuts) - 1):
        spans = [(a, b) for a, b in itertools.pairwise(cuts) if b - a > TILE]
        work = _SPLITTING_WORK * len(order) / len(spans)
        cuts = sorted(cuts + workers.map(lambda span: split(X, order, *span, TILE), spans, work))
    parts = [order[a:b] for a, b in itertools.pairwise(cuts)]
    work = _ORDERING_WORK * len(order) / len(parts)
    workers.map(lambda part: arrange(X, part, np.empty((64, 2), np.int64)), parts, work)
    return WeightedPoints(X, points.weights, order, points.limits)


def _over_tiles(
    function: Callable[[tuple[int, int]], Result], points: TiledPoints, workers: Workers
) -> list[Result]:
    """Apply `function` to ranges of tiles."""
    (n, d), n_tiles = points.rows.shape, len(points.weights)
    step = max(_TASK_VALUES // TILE // padded(d, STRIP), 1)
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
) -> tuple[TiledPoints, float]:
    points = empty_points(len(order), X.shape[1], dtype)
    squares = _over_tiles(
        lambda span: fill_points(X, weights, order, origin, scale, points, *span), points, workers
    )
    return points, sum(squares)


def _middle(points: WeightedPoints) -> Array:
    """Return each column's median over a few points: an origin that outliers do not move."""
    some = np.sort(points.rows[points.distinct[:: max(1, len(points) // _MIDDLE_ROWS)]].T).T
    return some[len(some) // 2].astype(np.float64)


def lay_out(points: WeightedPoints, dtype: DTypeLike, workers: Workers) -> TileLayout:
    """Tile `points` in their order. Float64 needs no shift, which could only round them."""
    origin = _middle(points) if dtype == np.float32 else np.zeros(points.rows.shape[1])
    scale = lane_scale(float(np.abs(points.limits - origin).max()))
    unit = float(points.weights[points.distinct].sum()) / len(points)
    tiled, squares = _tile(
        points.rows, points.weights / unit, points.distinct, origin, scale, dtype, workers
    )
    return TileLayout(tiled, origin, scale, unit, squares)


def lay_out_spanned(points: WeightedPoints, workers: Workers) -> TileLayout:
    """Tile `points` in float32, on as few axes as reach them all."""
    span = Span(points.rows, points.distinct, _middle(points))
    rows, each = frozen(span.rows), np.arange(len(points), dtype=np.uint32)
    limits = np.array([rows.min(axis=0), rows.max(axis=0)])
    narrow = WeightedPoints(rows, points.weights[points.distinct], each, limits)
    return replace(lay_out(narrow, np.float32, workers), span=span)


def pool(layout: TileLayout, squared_radius: float, fewest: int, workers: Workers) -> TileLayout:
    """Replace points within `squared_radius` of each other by their mean.

    Repeats while that at least halves them and leaves `fewest`. A far point always stays itself.
    """
    points, (n, d) = layout.points, layout.points.rows.shape
    if n < 2 * fewest or squared_radius == 0:
        return layout

    def pool_tiles(span: tuple[int, int]) -> tuple[Array, Array, float]:
        room = (span[1] - span[0]) * TILE
        means, weights = np.zeros((room, padded(d, STRIP))), np.zeros(room)
        count, within = pool_neighbors(points, *span, squared_radius, means, weights)
        return means[:count, :d].astype(points.rows.dtype), weights[:count].copy(), within

    means, weights, withins = zip(*_over_tiles(pool_tiles, points, workers), strict=True)
    count = sum(map(len, weights))
    if count < fewest:
        return pool(layout, squared_radius / 2, fewest, workers)
    if count > n // 2:
        return layout
    rows, order = frozen(np.concatenate(means, dtype=np.float64)), np.arange(count, dtype=np.uint32)
    points, squares = _tile(
        rows, np.concatenate(weights), order, np.zeros(d), 1.0, points.rows.dtype, workers
    )
    pooled = replace(layout, points=points, squares=squares, within=layout.within + sum(withins))
    return pool(pooled, squared_radius, fewest, workers)
