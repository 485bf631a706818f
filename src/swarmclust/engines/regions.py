"""The engine for many clusters, which searches regions of neighbouring clusters as separate tasks.

This is Taillard's POPMUSIC (2003). A point meets only centres of its own region, so the work of a
round grows with the points and not with the clusters. Each round draws other borders.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from swarmclust.backends.base import pass_work
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.common.labels import sorted_runs
from swarmclust.engines.base import Descent, PointCost, Solution
from swarmclust.engines.best import Best
from swarmclust.engines.descent import Pace
from swarmclust.engines.layout import TileLayout
from swarmclust.engines.rounds import (
    SKIPPING,
    SWEEP_CENTERS,
    Outcome,
    Round,
    full_passes,
    run_round,
)
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.exact import pad_centers
from swarmclust.kernels.regions.drawing import Grouping
from swarmclust.kernels.sphere import spherical_correction
from swarmclust.kernels.sums import COST, SIZE
from swarmclust.objectives import SSE, Objective

# With fewer clusters or less work a pass, a population of whole solutions finds more in its time.
_FEWEST_CLUSTERS = 129
_LEAST_WORK = 2e7

# A region has at most this many clusters for each column. In more columns, more points have their
# next nearest centre across a border.
_CLUSTERS_A_COLUMN = 32
_FEWEST_REGIONS = 16  # where there are clusters for so many, so that each thread has one
_SMALLEST_REGION = 96  # a smaller one takes hardly longer to search than to copy
_LARGEST_REGION = 256  # in a larger one, listing a tile's candidates takes as long as measuring

_FIRST_CLUSTERS = 256  # the most that are found on a sample, and then measured against all points
_SAMPLED_POINTS = 16  # for each of them
_SEEDED_REGION = 64  # clusters that are seeded together
_GROWTH = 8  # the most that a round of seeding multiplies the clusters by
_SAMPLE_DESCENT = Descent(passes=3, tolerance=0.0)
_SEEDING_DESCENT = Descent(passes=1, tolerance=0.0)

_ROUND_PASSES = 4  # further ones gain less than those of a round with other borders
_CHANGING_PASSES = 3  # of a round that adds or merges clusters
_REGION_MOVES = 8  # that each region tries in a round

# A move across regions adds this share of k.
_FIRST_SPARE = 0.95  # the first nearly doubles the clusters, so that few natural ones lack a centre
_LATER_SPARE = 0.4  # later ones keep more of what has been found
# It merges them away over this many rounds.
_FIRST_MERGING_ROUNDS = 4
_LATER_MERGING_ROUNDS = 12  # slower merges end lower, up to about here
_MERGING_POWER = 3  # spare clusters fall as this power of the rounds left: the last merges are hard

# What the first move of each kind is expected to gain in a full pass, as a share of the cost.
_ACROSS_GAIN = 0.05  # it mends every cluster that lacks a centre, which no plain round can
_WITHIN_GAIN = 0.001

Step = Callable[[Grouping, int, Descent, np.random.Generator], Outcome]


class RegionEngine(TiledEngine):
    """Searches tiles for a crisp objective. Asked for few clusters, it is a `TiledEngine`."""

    prefers_moves = True
    # A point's time is that of its layout, the seeding and a first round.
    point_cost = PointCost(
        passes=0, centers=2400, most_pairs=np.inf, coreset_share=1, density=1.5, rows_a_descent=64
    )

    def __init__(self, layout: TileLayout, objective: Objective, workers: Workers) -> None:
        super().__init__(layout, objective, workers)
        # Finding the points of centres takes a pass over all pairs, so these two keep theirs.
        self._seeds: Grouping | None = None  # of `first`, unless that came from another engine
        self._best: Best[tuple[Solution, Grouping]] = Best()

    @staticmethod
    def suits(n: int, d: int, k: int, objective: Objective) -> bool:
        """Whether it is better than tiles alone for `n` rows."""
        is_large = n > k >= _FEWEST_CLUSTERS and pass_work(n, d, k) >= _LEAST_WORK
        return is_large and objective.crisp is objective

    def pass_work(self, k: int) -> float:
        return super().pass_work(min(k, SWEEP_CENTERS))

    def seed(self, k: int, seed: int) -> Solution:
        if k < _FEWEST_CLUSTERS:
            return super().seed(k, seed)
        grouping = self._seeded(k, seed)
        if not hasattr(self, "first"):
            self._seeds = grouping
        return self._solution(grouping, k, 1)

    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        """Search from `first`, which is paid for, or if `varied`, from new seeds."""
        if k < _FEWEST_CLUSTERS:
            return super().restart(k, descent, varied=varied)
        if varied or len(self.first.centers) != k:
            return self._search(partial(self._seeded, k, descent.seed), k, descent)
        if self._seeds is None:
            return self.merge(self.first.centers, k, descent)
        return self._improve(self._seeds, k, descent, spent=0)

    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        if k < _FEWEST_CLUSTERS:
            return super().merge(centers, k, descent)
        return self._search(partial(self._grouped, centers), k, descent)

    def descend_until(self, centers: Array, descent: Descent, deadline: float) -> Solution:
        """Go on from the best result. No offspring is under way now, so that is known for sure."""
        best = self._best.found
        if best is None or not np.array_equal(best[0].centers, centers):
            return super().descend_until(centers, descent, deadline)
        improve = partial(self._improve, k=len(centers), descent=descent, spent=0)
        return self.workers.map(improve, [best[1]], self.pass_work(len(centers)), deadline)[0]

    def close(self) -> None:
        self._seeds = None
        self._best = Best()

    def _no_time(self, k: int, passes: int = 0) -> Solution:
        return Solution(np.resize(self.first.centers, (k, self.rows.shape[1])), np.inf, passes)

    def _search(self, start: Callable[[], Grouping], k: int, descent: Descent) -> Solution:
        """Improve the clusters that `start` makes, which takes a pass."""
        if not descent.passes or self.workers.stop[HURRY]:
            return self._no_time(k)
        return self._improve(start(), k, descent, spent=1)

    def _improve(self, best: Grouping, k: int, descent: Descent, spent: float) -> Solution:
        """Take the kind of step that has lately gained most for its time, while any pays."""
        descent = descent._replace(least_gain=descent.least_gain or descent.tolerance)
        rng = np.random.default_rng(descent.seed)
        if len(best.costs) > k:
            rest = descent._replace(passes=descent.passes - math.ceil(spent))
            best, passes = self._merge_down(best, k, _FIRST_MERGING_ROUNDS, rest, rng)
            spent += passes
        if len(best.costs) > k:
            return self._no_time(k, math.ceil(spent))
        paces: dict[Step, Pace] = {self._sweep: Pace()}
        if descent.moves:
            paces[partial(self._move_across, itertools.count())] = Pace(_ACROSS_GAIN)
            paces[self._move_within] = Pace(_WITHIN_GAIN)
        moves_left, cost = descent.moves, self._cost(best)
        while cost > 0 and spent <= descent.passes - 1 and not self.workers.stop[HURRY]:
            step = max(paces, key=lambda kind: paces[kind].gain)
            if step != self._sweep:
                moves_left -= 1
            if paces[step].gain <= descent.least_gain or moves_left < 0:
                break
            rest = descent._replace(passes=descent.passes - math.ceil(spent))
            found, passes = step(best, k, rest, rng)
            found_cost = self._cost(found) if len(found.costs) <= k else math.inf
            paces[step].note(cost, found_cost, full_passes(passes))
            spent += passes
            if found_cost < cost:
                best, cost = found, found_cost
        solution = self._solution(best, k, math.ceil(spent))
        self._best.offer((solution, best), solution.cost, solution.centers)
        return solution

    def _round(
        self, grouping: Grouping, k: int, descent: Descent, rng: np.random.Generator
    ) -> Outcome:
        size = min(_CLUSTERS_A_COLUMN * self.rows.shape[1], _LARGEST_REGION, k // _FEWEST_REGIONS)
        return run_round(self, grouping, Round(k, max(size, _SMALLEST_REGION), descent), rng)

    def _sweep(
        self, grouping: Grouping, k: int, descent: Descent, rng: np.random.Generator
    ) -> Outcome:
        """Move points within each region, and make up any clusters that are missing."""
        plain = Descent(min(descent.passes, _ROUND_PASSES), descent.least_gain / SKIPPING)
        return self._round(grouping, k, plain, rng)

    def _move_within(
        self, grouping: Grouping, k: int, descent: Descent, rng: np.random.Generator
    ) -> Outcome:
        """Let each region try moves of its own, and keep those that pay."""
        tolerance = max(descent.tolerance, descent.least_gain)
        moving = Descent(descent.passes, tolerance, _REGION_MOVES, failures=_REGION_MOVES)
        return self._round(grouping, k, moving, rng)

    def _move_across(
        self,
        numbers: Iterator[int],
        grouping: Grouping,
        k: int,
        descent: Descent,
        rng: np.random.Generator,
    ) -> Outcome:
        """Add clusters where the cost is, and merge as many away where that is cheapest.

        `numbers` counts a search's moves of this kind.
        """
        is_first = next(numbers) == 0
        spare = int(k * (_FIRST_SPARE if is_first else _LATER_SPARE))
        growing = Descent(min(descent.passes // 2, _CHANGING_PASSES), descent.tolerance)
        grown, passes = self._round(grouping, k + spare, growing, rng)
        n_rounds = _FIRST_MERGING_ROUNDS if is_first else _LATER_MERGING_ROUNDS
        rest = descent._replace(passes=descent.passes - math.ceil(passes))
        found, more = self._merge_down(grown, k, n_rounds, rest, rng)
        return Outcome(found, passes + more)

    def _merge_down(
        self, grouping: Grouping, k: int, n_rounds: int, descent: Descent, rng: np.random.Generator
    ) -> Outcome:
        """Merge clusters until `k` remain, a few in each round, and let the last ones settle.

        There are fewer rounds if the passes would not last. More than `k` remain if time runs out.
        """
        n_rounds = max(min(n_rounds, descent.passes // _CHANGING_PASSES - 1), 1)
        spare, spent = len(grouping.costs) - k, 0.0
        for rounds_left in range(n_rounds - 1, -2, -1):
            passes = min(descent.passes - math.ceil(spent), _CHANGING_PASSES)
            if self.workers.stop[HURRY] or (not passes and len(grouping.costs) <= k):
                break
            wanted = k + int(spare * (max(rounds_left, 0) / n_rounds) ** _MERGING_POWER)
            grouping, made = self._round(grouping, wanted, Descent(passes, descent.tolerance), rng)
            spent += made
        return Outcome(grouping, spent)

    def _seeded(self, k: int, seed: int) -> Grouping:
        """Find a few clusters on a sample, and split those of all points until there are `k`."""
        rng, n_first = np.random.default_rng(seed), min(k // _GROWTH, _FIRST_CLUSTERS)
        n_sampled = min(len(self), _SAMPLED_POINTS * n_first)
        members = (np.arange(n_sampled) * len(self) // n_sampled).astype(np.uint32)
        whole = Grouping(  # one cluster, which is seeded afresh, so only its members matter
            means=pad_centers(self.rows[:1]),
            sizes=np.ones(1),
            costs=np.ones(1),
            counts=np.array([n_sampled], np.int64),
            starts=np.zeros(1, np.int64),
            members=members,
        )
        first = self._split(whole, n_first, _SAMPLE_DESCENT, rng)
        grouping = self._grouped(first.means[:, : self.rows.shape[1]])
        return self._split(grouping, k, _SEEDING_DESCENT, rng)

    def _split(
        self, grouping: Grouping, k: int, descent: Descent, rng: np.random.Generator
    ) -> Grouping:
        """Multiply the clusters by equal factors, to about `k` if they have the points."""
        while 2 * (count := len(grouping.costs)) <= k:
            n_rounds = math.ceil(math.log(k / count, _GROWTH))
            wanted = Round(round(count * (k / count) ** (1 / n_rounds)), _SEEDED_REGION, descent)
            grouping = run_round(self, grouping, wanted, rng).grouping
            if len(grouping.costs) <= count:
                break
        return grouping

    def _grouped(self, centers: Array) -> Grouping:
        """Return the clusters of `centers`, each of which has taken one step."""
        objective = SSE if self.objective.is_additive else self.objective
        points = MemoryBackend(frozen(self.rows), self.weights, self.workers)
        centers = centers.astype(np.float64)
        sums = points.sums(objective, centers)
        means = objective.step(sums, centers)[0]
        sizes, costs = sums.totals[:, SIZE], sums.totals[:, COST]
        if objective is SSE:
            costs = np.maximum(costs - sizes * np.square(means - centers).sum(axis=1), 0.0)
        members, starts = sorted_runs(points.labels(centers))
        counts = np.diff(starts)
        used = np.flatnonzero(counts)
        clusters = pad_centers(means[used]), sizes[used], costs[used], counts[used], starts[used]
        return Grouping(*clusters, members.astype(np.uint32))

    def _cost(self, grouping: Grouping) -> float:
        correction = spherical_correction(self.sphere, grouping.means, grouping.sizes)
        return float(grouping.costs.sum() + correction)

    def _solution(self, grouping: Grouping, k: int, passes: int) -> Solution:
        centers = grouping.means[np.arange(k) % len(grouping.means), : self.rows.shape[1]]
        return Solution(centers, self.data_cost(self._cost(grouping)), passes)
