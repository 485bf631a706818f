"""How much work each effort does."""

import math
from dataclasses import dataclass, replace

from swarmclust.engines.base import Descent
from swarmclust.objectives import Objective
from swarmclust.optimizers.driver import UNLIMITED

_MOST_SMALL = 16  # a pass that is cheaper still takes no less time, since calls dominate
_PATIENCE_POWER = 0.23  # patience grows slowly as passes get cheaper; further moves take the rest
_HEAVY_POWER = 0.7  # below 1, so that a search on heavier passes takes somewhat longer
# Where `cheap_work` pays for this many passes, optima that lie a few hundred-thousandths apart are
# worth telling apart. Descents then go on this many times as far, and twice as many must agree.
_CHEAP_PASSES, _FINER = 200, 8
_MANY_CLUSTERS = 20  # a move mends about one place, so more clusters than this get more moves
_MOST_FAILURES = 6  # times the effort's own; past this, crosses gain more than further moves
_MOVES_A_FAILURE = 4  # caps an offspring's moves, which on noise or at a large k always gain
_FEWEST_CLUSTERS = 20  # pooling leaves points for this many, as few clusters can still be unalike
_MANY_VALUES = 2**16  # from here on, a run of moves takes a fraction of plain k-means' time
_LONGEST_RUN = 100  # moves: by then one gains a hundred-thousandth of the cost, or less


@dataclass(frozen=True)
class Effort:
    """The sizes of a search. None depends on the clock or the number of threads.

    The three efforts lie about two and forty times apart in time. Within each, the sizes were
    set where a little more time stopped buying a matching fall in cost, on some 40 public cases.

    Attributes:
        population: Optima that the memetic optimiser keeps.
        brood: Offspring an iteration.
        failures: Moves in a row that may fail before an offspring is finished; see `Descent`.
        long_moves: The moves of a search that is nothing else; see `as_one_search`.
        iterations: The most that are run.
        patience: Iterations without a gain of `tolerance` that end the search.
        tolerance: The share of the cost below which a gain is not worth another pass.
        small_work: Below this many multiply-adds a pass, the search goes on for longer.
        heavy_work: Above this many, it is cut short.
        sample_values: Data with more values than this are searched through a coreset.
        rows_per_cluster: The coreset's least size for each cluster.
        pool_radius: Points within this share of the mean squared distance to a centre are pooled.
        pools_per_cluster: The fewest points that pooling may leave.
        exact_steps: The most steps on all rows, unless they are very cheap.
        cheap_work: The multiply-adds that may go into taking small data to rounding error.
        recombines: Whether small clusters from all offspring are put together at the end.
        moves: The most that an offspring tries; set by `sized`.
        quorum: Offspring that must agree on the best cost to end the search early; set by `sized`.
        agreement: The share of the cost within which they agree; set by `sized`.
    """

    population: int
    brood: int
    failures: float
    long_moves: int
    iterations: int
    patience: int
    tolerance: float
    small_work: float
    heavy_work: float
    sample_values: int
    rows_per_cluster: int
    pool_radius: float
    pools_per_cluster: int
    exact_steps: int
    cheap_work: float
    recombines: bool = False
    moves: int = 0
    quorum: int = UNLIMITED
    agreement: float = 0.0

    def sized(self, objective: Objective, k: int, n: int, work: float) -> "Effort":
        """Return this effort for `k` centres among `n` pooled points, where a pass takes `work`.

        It is raised for many clusters and for cheap passes. It is cut for heavy passes, where the
        first offspring already has nearly all that there is to gain.
        """
        if k == 1:
            return replace(self, iterations=0, population=1)
        cheapness = min(self.small_work / work, _MOST_SMALL)
        small = max(1.0, cheapness * objective.ruggedness)
        work *= objective.pass_cost
        heavy = max(1.0, work / self.heavy_work) ** _HEAVY_POWER
        many = max(1.0, min(k, n - k) / _MANY_CLUSTERS)  # near n, only the n - k merges are open
        failures = round(self.failures * min(math.sqrt(small * many), _MOST_FAILURES) / heavy)
        iterations = max(round(self.iterations / heavy), self.iterations > 1)
        population = max(2 * round(self.population / math.sqrt(heavy) / 2), 2)  # even, for threads
        brood, is_cheap = min(self.brood, population), _CHEAP_PASSES * work < self.cheap_work
        if objective.prefers_restarts:  # it trades an iteration and half the moves for more starts
            iterations, population = max(iterations - 1, 0), 2 * population - 2
            failures = (failures + 1) // 2 if iterations else failures
        return replace(
            self,
            failures=failures,
            moves=math.ceil(failures * max(_MOVES_A_FAILURE / heavy, 1)),
            iterations=iterations,
            population=population if iterations else 1,
            brood=brood,
            patience=int(self.patience * small**_PATIENCE_POWER),
            tolerance=self.tolerance / (_FINER if is_cheap else 1),
            quorum=population * (1 + is_cheap),
            agreement=self.tolerance * objective.looseness / max(1.0, cheapness),
        )

    def as_one_search(self, n_values: int, *, is_capped: bool) -> "Effort":
        """Return this effort for an engine that prefers moves: one start and a long run of them.

        A move's time falls only slowly with the `n_values` of the centres, and plain k-means' time
        in proportion. So few and narrow centres get fewer moves. A run that `is_capped`, in time or
        in passes, goes on until it meets that cap.
        """
        share = min(n_values / _MANY_VALUES, 1.0) ** 0.5
        moves = _LONGEST_RUN if is_capped else max(round(share * self.long_moves), 1)
        return replace(
            self, moves=moves, failures=moves, iterations=0, population=1, brood=2, recombines=False
        )

    def descent(self, passes: int, seed: int = 0) -> Descent:
        """Return an offspring's local search."""
        return Descent(passes, self.tolerance, self.moves, seed, int(self.failures))

    def fewest_pools(self, k: int) -> int:
        """Return the fewest points that pooling may leave."""
        return self.pools_per_cluster * max(k, _FEWEST_CLUSTERS)

    def open_ended(self) -> "Effort":
        """Return this effort for a search that a user's budget ends, which must keep gaining."""
        moves, population = max(self.moves, 1), max(self.population, 2)
        return replace(
            self,
            failures=max(self.failures, 1),
            moves=moves,
            population=population,
            recombines=False,
            quorum=UNLIMITED,
        )


EFFORTS = {
    "fast": Effort(
        population=2,
        brood=2,
        failures=1,
        long_moves=4,
        small_work=8e6,
        heavy_work=1e8,
        iterations=1,
        patience=1,
        tolerance=2e-4,
        sample_values=2**19,
        rows_per_cluster=64,
        pool_radius=0.4,
        pools_per_cluster=22,
        exact_steps=4,
        cheap_work=0,
    ),
    "balanced": Effort(
        population=4,
        brood=4,
        failures=1.7,
        long_moves=12,
        small_work=3e6,
        heavy_work=3e7,
        iterations=10,
        patience=2,
        tolerance=1e-4,
        sample_values=2**20,
        rows_per_cluster=128,
        pool_radius=0.35,
        pools_per_cluster=48,
        exact_steps=10,
        cheap_work=3e8,
    ),
    "thorough": Effort(
        population=16,
        brood=8,
        failures=6,
        long_moves=_LONGEST_RUN,
        small_work=3e7,
        heavy_work=2e8,
        iterations=80,
        patience=16,
        tolerance=2e-5,
        sample_values=2**23,
        rows_per_cluster=512,
        pool_radius=0.1,
        pools_per_cluster=256,
        exact_steps=40,
        cheap_work=3e9,
        recombines=True,
    ),
}
