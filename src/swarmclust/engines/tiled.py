"""The engine for dense rows: tiles of 32 nearby points, and a whole local search in one kernel."""

import queue
from functools import cached_property
from typing import Self

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.engines.base import Descent, Engine, Solution, WeightedPoints
from swarmclust.engines.layout import TileLayout, in_tree_order, lay_out, lay_out_spanned, pool
from swarmclust.engines.span import is_worth_spanning
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.lanes import STRIP, TILE
from swarmclust.kernels.local_search import Schedule, local_search
from swarmclust.kernels.partition import Workspace, empty_workspace, start_from
from swarmclust.kernels.scoring import score_batch
from swarmclust.kernels.seeding import seed_centers
from swarmclust.kernels.swaps import start_swapping, swap_medians
from swarmclust.objectives import Objective

# float32 rounds a coordinate by 6e-8 of its size. With squares this many times the cost, rounding
# moves a point by a thousandth of its distance to a centre, so the engine turns to float64.
_FLOAT32_RANGE = 3e8
_LEAST_SQUARE = 1e-30  # near points have squares far below the typical one, which must not vanish

# A restart seeds this share of k more centres, so that few natural clusters are left without one.
_SPARE_CENTERS = 0.9
_RESTART_PASSES = 5  # a restart merges its spare centres away over this many; slowly is better
_CROSS_PASSES = 2  # given more time, the centres of a cross's two parents settle as one parent's
_RESTART_GROWTH = 0.67  # a restart's moves add at most two centres and this share of k
_CROSS_GROWTH = 0.3  # a cross is nearly right, so its moves add fewer
# Few clusters have few merges that come close to the cheapest, so their prices get noise.
_NOISY_CLUSTERS = 7  # the noise is 1 at this k
_NOISE_POWER = 1.75  # it falls as this power of k, since many clusters have plenty of such merges
_START_NOISE = 1.5  # times a move's, for a varied restart; it halves the misses at small k

# The share of a centre's drift that is taken off a distance bound is this over the columns, since
# in more columns a drift points less often at any one tile.
_BOUND_COLUMNS = 9
_LEAST_BOUND_FACTOR = 0.12  # with a smaller share, too many points change their cluster late


class TiledEngine(Engine):
    """Searches a `TileLayout`, for any objective."""

    def __init__(self, layout: TileLayout, objective: Objective, workers: Workers) -> None:
        self.layout, self.objective, self.workers = layout, objective, workers
        self.rows = layout.points.rows
        self._cost_unit = float(layout.unit_weight * (1 / layout.scale) ** objective.power)
        self._idle: queue.SimpleQueue[Workspace] = queue.SimpleQueue()

    @classmethod
    def build(
        cls,
        points: WeightedPoints,
        objective: Objective,
        k: int,
        workers: Workers,
        seed: int,
        *,
        in_columns: bool = False,
    ) -> Self:
        """Lay `points` out in float32 if that resolves `k` clusters, and otherwise in float64.

        Few points of many columns are turned onto fewer axes, unless wanted `in_columns`.
        """
        points = in_tree_order(points, workers)
        for dtype in [np.float64] if objective.needs_float64(k) else [np.float32, np.float64]:
            may_span = dtype == np.float32 and not in_columns
            if may_span and is_worth_spanning(len(points), points.rows.shape[1], k):
                layout = lay_out_spanned(points, workers)
            else:
                layout = lay_out(points, dtype, workers)
            engine = cls(layout, objective, workers)
            engine.first = engine.seed(k, seed)
            if engine._is_resolved():
                break
        return engine

    def _typical_square(self) -> float:
        """Return the typical squared distance from a point to its centre in `first`."""
        mean_cost = self.first.cost / self._cost_unit / len(self)
        return float(mean_cost ** (2 / self.objective.power))

    def _is_resolved(self) -> bool:
        """Whether float32 tells the points apart, but for outliers that have a centre each."""
        limit = _FLOAT32_RANGE * self._typical_square()
        if self.layout.squares <= limit * len(self):
            return True
        far_points, far_centers = (
            np.count_nonzero(np.einsum("ij,ij->i", x, x) > limit)
            for x in (self.rows, self.first.centers)
        )
        return bool(self._typical_square() > _LEAST_SQUARE and far_points <= far_centers)

    @cached_property
    def weights(self) -> Array:
        return self.layout.points.weights.ravel()[: len(self)].astype(np.float64)

    @cached_property
    def sphere(self) -> Array:
        """Where centres must lie, as `kernels/sphere.py` describes it."""
        if self.objective.is_spherical:
            return self.layout.unit_sphere()
        return np.zeros((2, padded(self.rows.shape[1], STRIP)))

    def to_data(self, centers: Array) -> Array:
        return self.layout.to_data(centers)

    def from_data(self, centers: Array) -> Array:
        return self.layout.from_data(centers)

    def data_cost(self, cost: float) -> float:
        if self.objective.is_additive:
            cost += self.layout.within
        return cost * self._cost_unit

    def pooled(self, radius: float, fewest: int) -> Self:
        layout = pool(self.layout, radius * self._typical_square(), fewest, self.workers)
        if layout is self.layout:
            return self
        engine = type(self)(layout, self.objective, self.workers)
        engine.first = self.first
        return engine

    def with_objective(self, objective: Objective) -> Self:
        """Return an engine on the same points for another objective."""
        if objective is self.objective:
            return self
        return type(self)(self.layout, objective, self.workers)

    def seed(self, k: int, seed: int) -> Solution:
        points, code, stop = self.layout.points, self.objective.code, self.workers.stop
        partition, _, scratch = space = self._workspace(k, k, Descent(1, 0.0, seed=seed))
        (cost,) = self.workers.map(
            lambda _: seed_centers(code, points, partition, scratch, k, stop),
            [None],
            self.pass_work(k),
        )
        found = np.arange(k) % np.count_nonzero(partition.sizes)
        centers = partition.means[found, : self.rows.shape[1]]
        self._idle.put(space)
        return Solution(centers, self.data_cost(cost), 1)

    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        space = self._workspace(k, len(centers), descent)
        start_from(space.current, centers)
        return self._finish(space, k, self.schedule(k, descent), descent)

    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        start = self.objective.other_start if varied else None
        if start == "rows":
            marks = self.weights.cumsum()
            draws = np.random.default_rng(descent.seed).random(k) * marks[-1]
            return self.descend(self.rows[marks.searchsorted(draws)], descent)
        n_seeds = k + 1 + int(_SPARE_CENTERS * k)
        space, schedule = self._workspace(k, n_seeds, descent), self.schedule(k, descent)
        schedule = schedule._replace(
            start_passes=_RESTART_PASSES,
            growth=2 + int(_RESTART_GROWTH * k),
            start_noise=_START_NOISE * schedule.noise if varied else 0.0,
        )
        code = (self.objective.kmeans if start == "means" else self.objective).code
        points, stop = self.layout.points, self.workers.stop
        seed_centers(code, points, space.current, space.scratch, n_seeds, stop)
        passes_left = space.scratch.passes  # the kernels count its one value down
        passes_left[0] -= 1
        if start == "means":  # k-means gets at most half of the passes
            means, held = np.zeros((k, self.rows.shape[1])), passes_left[0] // 2
            passes_left[0] -= held
            local_search(code, points, space, schedule, means, stop)
            start_from(space.current, means)
            passes_left[0] += held
        return self._finish(space, k, schedule, descent)

    def schedule(self, k: int, descent: Descent) -> Schedule:
        """Return the schedule for a cross. A descent without moves is final, so it skips less."""
        bound_factor = min(max(_BOUND_COLUMNS / self.rows.shape[1], _LEAST_BOUND_FACTOR), 1.0)
        tolerance = descent.tolerance
        if self.objective.is_additive:  # the others cross plateaus, so a slow pass foretells little
            tolerance = max(tolerance, descent.least_gain)
        return Schedule(
            moves=descent.moves,
            failures=descent.failures,
            growth=2 + int(_CROSS_GROWTH * k),
            start_passes=_CROSS_PASSES,
            noise=(_NOISY_CLUSTERS / k) ** _NOISE_POWER,
            start_noise=0.0,
            bound_factor=bound_factor if descent.moves else min(2 * bound_factor, 1.0),
            tolerance=tolerance,
        )

    def _workspace(self, k: int, n_centers: int, descent: Descent) -> Workspace:
        """Borrow a workspace. One that neither merges nor moves needs a quarter of the memory."""
        has_moves = descent.moves > 0
        n_slots = max(2 * k + 4, n_centers) if has_moves or n_centers > k else k
        try:
            space = self._idle.get_nowait()
            # The number of slots steers the random draws, so it must not depend on earlier calls.
            slots = len(space.current.means)
            fits = slots >= k if n_slots == k else slots == n_slots
            if has_moves and space.best is space.current:  # it has no room to try a move in
                fits = False
        except queue.Empty:
            fits = False
        if not fits:
            objective = self.objective
            space = empty_workspace(
                self.layout.points, n_slots, moves=has_moves, fuzziness=objective.fuzziness
            )
            if objective.is_spherical:
                space.scratch.sphere[:] = self.sphere
        space.scratch.random[0], space.scratch.passes[0] = descent.seed, descent.passes
        return space

    def _finish(self, space: Workspace, k: int, schedule: Schedule, descent: Descent) -> Solution:
        """Run the local search from the centres in `space`, and give the workspace back."""
        centers, points = np.zeros((k, self.rows.shape[1])), self.layout.points
        cost = local_search(
            self.objective.code, points, space, schedule, centers, self.workers.stop
        )
        passes = descent.passes - int(space.scratch.passes[0])
        self._idle.put(space)
        if (left := min(descent.swapping, descent.passes - passes)) and cost < np.inf:
            state = start_swapping(points, centers, descent.seed)
            cost, spent = swap_medians(points, state, left, centers, self.workers.stop)
            passes += spent
        return Solution(centers, self.data_cost(cost), passes)

    def limits(self) -> Array:
        """Return the lowest and highest coordinate of the points in each column."""
        tiles = self.layout.points.tiles.reshape(-1, self.rows.shape[1], TILE)
        return np.array([tiles.min(axis=0).min(axis=1), tiles.max(axis=0).max(axis=1)], float)

    def scoring_room(self, k: int) -> tuple[Array, Array, Array]:
        """Return the buffers that one thread needs for `costs`."""
        shapes = (k, self.rows.shape[1]), (2 * k, TILE)
        centers, lines = (aligned(shape, self.rows.dtype) for shape in shapes)
        return np.arange(k, dtype=np.int32), centers, lines

    def costs(self, batch: Array, room: tuple[Array, Array, Array]) -> tuple[Array, int]:
        """Return the cost of each of an (n, k, d) `batch`, and how many there was time for."""
        (_, tiles, weights), costs = self.layout.points, np.empty(len(batch))
        code, m, stop = self.objective.code, self.objective.fuzziness or 0.0, self.workers.stop
        count = score_batch(code, float(m), tiles, weights, *room, stop, batch, costs)
        costs *= self._cost_unit
        return costs, count
