"""The engine for wide rows and many clusters, which searches on points rounded to bytes."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Self

import numpy as np

from swarmclust.backends.base import pass_work
from swarmclust.backends.workers import Workers
from swarmclust.common.labels import renumbered
from swarmclust.engines.base import Descent, Engine, PointCost, Solution, WeightedPoints
from swarmclust.engines.best import Best
from swarmclust.engines.byte_clusters import ByteClusters
from swarmclust.engines.byte_seeding import quantile, seed_labels
from swarmclust.engines.stepwise import search_locally
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.bytes.nearest import list_nearest
from swarmclust.kernels.bytes.partition import BytePoints
from swarmclust.kernels.bytes.rounding import (
    ERROR,
    MOST_COLUMNS,
    ORIGIN_ROWS,
    SQUARE,
    STEP,
    ByteRows,
    Frame,
    empty_rows,
    frame_of,
    round_into,
    round_rows,
)
from swarmclust.objectives import Objective

# Below any of these three, tiles of floats reach the same cost as soon, or in a tenth of a second.
_FEWEST_COLUMNS = 32
_FEWEST_CLUSTERS = 24
_LEAST_WORK = 5e7  # rows times columns times clusters
_FEWEST_HASTY_COLUMNS = 24  # on narrower rows, tiles skip so much that they lead from the start
_FEWEST_POINTS = 256  # tiles search fewer in the time of this engine's calls
# Tiles also skip and pool points that lie close together, and then keep up until there are this
# many clusters, and values in their centres.
_MANY_CLUSTERS = 128
_MANY_VALUES = 2**15
# They cannot do so with *diffuse* rows, whose squared distance to the nearest of 2k others is at
# least this share of their variance.
_DIFFUSE = 0.7

# Bytes are too coarse if a row's squared error is over this share of its squared distance to the
# nearest of 2k others. Picture patches come close to it, and end as low as they do in floats.
_MOST_ERROR = 0.02
_PROBED_ROWS = 64  # the error and the distance are means over this many rows
_PROBED_SHARE = 0.8  # only this share of them count, so that a few far rows do not decide

# The cost is the points' squares less their savings, so float64 loses it if they dwarf it.
_MOST_SQUARES = 1e11  # times the cost
_WEIGHT_RANGE = 1e5  # weights lie within this factor of the median, as masses are in float32
_LONGEST = 1e20  # the most for a squared length in the frame: prices must not overflow float32
_LONG = 1e3  # times the median square: float32's rounding of such a square would show in the cost

_TASK_ROWS = 2**11
_SWEEP_CENTERS = 24  # a sweep takes as long as a pass in floats with this many centres
_START_SWEEPS = 4  # and a start as long as this many sweeps
_LEAST_GROWTH = 1 / 3  # of k: a move takes as long whatever it adds, so each adds many clusters
_MOST_GROWTH = 2 / 3  # of k, which the slots must have room for
_CROSS_SWEEPS = 4  # over which spare clusters are merged away
_BEFORE_MOVE = 2e-3  # sweeps that gain less are wasted before a move, whose own go on from them
_FINEST = 5e-5  # the tolerance of any other descent, below which rounding decides


def _is_large(n: int, d: int, k: int) -> bool:
    return n > k >= _FEWEST_CLUSTERS and n * d * k >= _LEAST_WORK


def _growth(k: int) -> tuple[int, int]:
    """Return the fewest and the most clusters that a move adds to `k`."""
    return int(_LEAST_GROWTH * k) + 1, int(_MOST_GROWTH * k) + 1


def _spread(n: int, count: int) -> Array:
    """Return up to `count` of `n` positions, evenly spaced."""
    return np.arange(min(n, count)) * n // min(n, count)


def _low_mean(values: Array) -> float:
    """Return the mean of all but the highest few `values`."""
    count = max(int(_PROBED_SHARE * len(values)), 1)
    return float(np.sort(values)[:count].mean())


def _probe(rows: Array) -> tuple[float, float, float]:
    """Return the typical row's squared rounding error, distance to its nearest, and length."""
    rounded = round_rows(frozen(rows), frame_of(rows))
    is_probed = np.zeros(len(rows), bool)
    is_probed[_spread(len(rows), min(_PROBED_ROWS, len(rows) // 2))] = True
    probed, others = np.flatnonzero(is_probed), np.flatnonzero(~is_probed)
    squares = list_nearest(rounded, probed, rounded, others, rows.shape[1])[1]
    facts = rounded.facts[probed].astype(np.float64)
    return _low_mean(facts[:, ERROR] ** 2), _low_mean(squares), _low_mean(facts[:, SQUARE])


def _resolves(
    n: int, d: int, k: int, objective: Objective, take: Callable[[Array], Array], diffuse: float
) -> bool:
    """Whether bytes can serve `objective` on the rows, and those are at least so `diffuse`."""
    if not objective.is_additive or d > MOST_COLUMNS:
        return False
    error, gap, variance = _probe(take(_spread(n, 2 * k + _PROBED_ROWS)))
    return error < _MOST_ERROR * gap and gap >= diffuse * variance


def _round_points(points: WeightedPoints, frame: Frame, workers: Workers) -> ByteRows:
    n, d = len(points), points.rows.shape[1]
    rows = empty_rows(n, d)

    def round_part(start: int) -> None:
        listed = points.distinct[start : start + _TASK_ROWS]
        if isinstance(points.rows, np.ndarray):
            round_into(frozen(points.rows), frame, rows, start, listed)
        else:
            round_into(points.rows[listed], frame, rows, start)

    workers.map(round_part, range(0, n, _TASK_ROWS), pass_work(_TASK_ROWS, d, 0))
    return rows


def _weighted_squares(rows: ByteRows, weights: Array) -> float:
    squares = rows.facts[:, SQUARE].astype(np.float64)
    long = np.flatnonzero(squares > _LONG * quantile(squares, 0.5))
    levels, steps = rows.levels[long], rows.facts[long, STEP].astype(np.float64)
    squares[long] = np.einsum("ij,ij->i", levels, levels, dtype=np.float64) * steps**2
    return float(np.einsum("i,i", squares, weights))  # BLAS's sum would vary with its threads


class ByteEngine(Engine):
    """Searches for SSE, in the plane or on the sphere. Its coordinates are the rounded points'.

    Its costs and centres are those of the rounded points, whose errors are slight beside their
    distances. The passes over all rows that follow the search make both exact.
    """

    _first_seed: int
    prefers_moves = rounds_points = True
    # A point's time is that of a start and seven sweeps, which gain more than three on twice the
    # points do.
    # Centres from few rows leave the closing pass more to measure, which costs what they save.
    point_cost = PointCost(
        passes=0,
        centers=350,
        handling=4e4,
        rows_a_descent=128,
        most_pairs=np.inf,
        coreset_share=1,
        most_values=2**27,
        fewest_rows=16,
        density=2,
    )

    @staticmethod
    def suits(n: int, d: int, k: int, objective: Objective, take: Callable[[Array], Array]) -> bool:
        """Whether it is the best for `n` rows, of which `take` returns those at some positions."""
        if not (_is_large(n, d, k) and d >= _FEWEST_COLUMNS):
            return False
        is_many = k >= _MANY_CLUSTERS and k * d >= _MANY_VALUES
        return _resolves(n, d, k, objective, take, 0.0 if is_many else _DIFFUSE)

    @staticmethod
    def suits_haste(
        n: int, d: int, k: int, objective: Objective, take: Callable[[Array], Array]
    ) -> bool:
        """Whether it is the best if time is short. It gets near an optimum sooner than tiles do."""
        return n > k > 1 and d >= _FEWEST_HASTY_COLUMNS and _resolves(n, d, k, objective, take, 0.0)

    def __init__(self, points: WeightedPoints, objective: Objective, workers: Workers) -> None:
        self.objective, self.workers, self._source = objective, workers, points
        some = points.distinct[_spread(len(points), ORIGIN_ROWS)]
        self._frame = frame = frame_of(points.rows[some])
        rows, weights = _round_points(points, frame, workers), points.weights[points.distinct]
        unit = quantile(weights, 0.5)
        weights = np.maximum(weights / unit, 1 / _WEIGHT_RANGE)
        sphere_center = -frame.origin * frame.scale
        radius = frame.scale if objective.is_spherical else 0.0
        squares, d = _weighted_squares(rows, weights), points.rows.shape[1]
        self._points = BytePoints(rows, weights, d, squares, sphere_center, radius)
        self._origin, self._cost_unit = frame.origin[0, :d], unit / frame.scale**2
        self._best: Best[Solution] = Best()
        self._unclaimed: list[ByteClusters] = []  # those of `first`, until a search takes them

    @classmethod
    def build(
        cls, points: WeightedPoints, objective: Objective, k: int, workers: Workers, seed: int
    ) -> Self | None:
        """Return an engine, or None if the points are few, or some too large for its arithmetic."""
        is_enough = len(points) >= max(cls.point_cost.fewest_rows * k // 2, _FEWEST_POINTS)
        if not (is_enough or _is_large(len(points), points.n_features, k)):
            return None
        engine = cls(points, objective, workers)
        rounded = engine._points
        longest = rounded.rows.facts[:, SQUARE].max()
        if not (rounded.weights.max() <= _WEIGHT_RANGE and longest <= _LONGEST):
            return None
        work = _START_SWEEPS * engine.pass_work(k)
        engine._first_seed = seed
        engine._unclaimed = workers.map(partial(engine._seeded, k), [seed], work)
        engine.first = engine._solution(engine._unclaimed[0], k, 1)
        is_precise = engine.data_cost(rounded.squares) < _MOST_SQUARES * engine.first.cost
        return engine if is_precise else None

    def __len__(self) -> int:
        return len(self._source)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        """A copy of the points in floats, which a search for centres never asks for."""
        return self.from_data(self._source.rows[self._source.distinct]).astype(np.float32)

    @property
    def weights(self) -> Array:
        return self._points.weights

    def to_data(self, centers: Array) -> Array:
        scaled = np.divide(centers, self._frame.scale, dtype=np.float64)
        scaled += self._origin
        return scaled

    def from_data(self, centers: Array) -> Array:
        return (centers - self._origin) * self._frame.scale

    def data_cost(self, cost: float) -> float:
        return cost * self._cost_unit

    def close(self) -> None:
        del self._points, self._best, self._unclaimed

    def pass_work(self, k: int) -> float:
        return pass_work(len(self), self._points.n_features, _SWEEP_CENTERS)

    def _clusters(self, labels: Array, k: int) -> ByteClusters:
        """Return the clusters of `labels`, with room for the moves of a search for `k`."""
        n_slots = max(int(labels.max()) + 1, k + _growth(k)[1])
        return ByteClusters(self._points, labels, n_slots, self.workers)

    def _seeded(self, k: int, seed: int) -> ByteClusters:
        """Seed `k` clusters and make a sweep, which takes less time than it saves the last pass."""
        labels = seed_labels(self._points, k, np.random.default_rng([seed, k]), self.workers)
        clusters = self._clusters(labels, k)
        clusters.sweep()
        return clusters

    def _claim_first(self) -> ByteClusters:
        """Return the clusters of `first`: those at hand, or the very same ones made again."""
        try:
            return self._unclaimed.pop()
        except IndexError:
            return self._seeded(len(self.first.centers), self._first_seed)

    def seed(self, k: int, seed: int) -> Solution:
        return self._solution(self._seeded(k, seed), k, 1)

    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        """Search from `first`, which is paid for, or if `varied`, from new seeds."""
        if self.workers.stop[HURRY]:
            return Solution(self.first.centers, np.inf)
        if not varied and k == len(self.first.centers):
            return self._search(self._claim_first(), k, descent)
        return self._search(self._seeded(k, descent.seed), k, descent)

    def descend(self, centers: Array, descent: Descent) -> Solution:
        """Save the first pass if the labels of `centers` are still at hand."""
        k = len(centers)
        for known in (self.first, self._best.found):
            if known and known.labels is not None and np.array_equal(known.centers, centers):
                return self._search(self._clusters(known.labels, k), k, descent)
        return self.merge(centers, k, descent)

    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        """Begin with a pass that meets all `centers`."""
        rounded = round_rows(frozen(self.objective.admit(self.to_data(centers))), self._frame)
        usable = np.flatnonzero(rounded.facts[:, ERROR] < np.inf)
        rows, d, stop = self._points.rows, self._points.n_features, self.workers.stop
        listed, for_spans = np.arange(len(self)), self.workers.for_spans
        labels = list_nearest(rows, listed, rounded, usable, d, 1, stop, for_spans)[0][:, 0]
        if stop[HURRY]:
            return Solution(centers[:k], np.inf)
        return self._search(self._clusters(labels, k), k, descent)

    def _search(self, clusters: ByteClusters, k: int, descent: Descent) -> Solution:
        """Run the local search from `clusters`, which took a pass to make."""
        tolerance = max(descent.tolerance, _BEFORE_MOVE if descent.moves else _FINEST)
        fewest, most = _growth(k)
        clusters.stop = self.workers.stop
        sweeps = search_locally(
            clusters,
            k,
            descent._replace(passes=descent.passes - 1, tolerance=tolerance),
            self.workers.stop,
            merging=_CROSS_SWEEPS,
            growth=most,
            least_growth=fewest,
        )
        solution = self._solution(clusters, k, sweeps + 1)
        self._best.offer(solution, solution.cost, solution.centers)
        return solution

    def _solution(self, clusters: ByteClusters, k: int, passes: int) -> Solution:
        partition, live, d = clusters.partition, clusters.live, self._points.n_features
        slots, labels = np.resize(live, k), renumbered(partition.labels)
        centers = np.empty((k, d), np.float32)

        def divide(first: int, last: int) -> None:
            some = slots[first:last]
            np.divide(partition.sums[some, :d], partition.sizes[some, None], centers[first:last])

        self.workers.for_spans(divide, k, pass_work(1, d, 0))
        return Solution(centers, self.data_cost(clusters.cost), passes, labels)
