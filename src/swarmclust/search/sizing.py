"""From an effort to the sizes of one memetic search."""

import math
from typing import NamedTuple

from swarmclust.engines.base import Descent, Engine
from swarmclust.engines.limits.engine import FEWEST_ANNEALED
from swarmclust.engines.rounds import SKIPPING
from swarmclust.optimizers.driver import UNLIMITED
from swarmclust.search.effort import Effort
from swarmclust.search.settings import Settings

_MOST_CHEAPNESS = 16  # a pass that is cheaper still takes no less time, since calls dominate
_PATIENCE_POWER = 0.23  # patience grows slowly as passes get cheaper; further moves take the rest
_HEAVY_POWER = 0.7  # below 1, so that a search on heavier passes takes somewhat longer
# Where `cheap_work` pays for this many passes, optima that lie a few hundred-thousandths apart are
# worth telling apart. Descents then go on further, and up to twice as many must agree.
_CHEAP_PASSES = 200
_FINER = 8  # the tolerance is then divided by this
_MANY_CLUSTERS = 20  # a move mends about one place, so more clusters than this get more moves
_MOST_FAILURES = 6  # times the effort's own; past this, crosses gain more than further moves
_MOVES_A_FAILURE = 4  # caps an offspring's moves, which on noise or at a large k always gain
_SWAPPED_SIZE = 14  # points in the plane: swaps gain 1% in such clusters, and 0.1% at 40
_OFFSPRING_PASSES = 300  # swaps for this many take as long as the rest of an offspring
# Time is counted in passes of plain k-means, which grow with the clusters where sweeps do not.
_SWEEP_CLUSTERS = 256  # a sweep takes about as long as a pass with this many, and never less
_MOST_COMPARED = 1024  # clusters: past this, a search would grow with k as plain k-means does
_ROUNDING = 1e-9  # a pass that gains this share of the cost may have gained nothing
_LONGEST_RUN = 1000  # moves: only gains that are rounding error go on for so long

# Annealing under limits on sizes. More clusters get fewer offspring, each annealed for longer, as
# what one gains in one place it loses in another.
_ANNEALED_CLUSTERS = 50  # an effort's sizes are for this many
_OFFSPRING_POWER = 0.85  # of the clusters, by which the offspring are divided
_ANNEALING_POWER = 0.3  # of the clusters, by which each one's sweeps are multiplied
_ANNEALED_WORK = 2e7  # multiply-adds a pass: cheaper ones get more offspring, and dearer ones fewer
_LEAST_ANNEALED_WORK = 8e6  # a cheaper pass takes no less time, since calls dominate
_HEAVY_SWEEPS = 1e8  # above this many, the sweeps are cut too
_WIDEST_BROOD = 12  # offspring at once: wider broods leave too few iterations to gain from crosses


class SearchSize(NamedTuple):
    """The sizes of one memetic search. Those that are not listed are as in `Effort`.

    Attributes:
        moves: The most that an offspring tries.
        quorum: Offspring that must agree on the best cost to end the search early.
        agreement: The share of the cost within which they agree.
        least_gain: The share of the cost that a pass is worth. A descent, a run of moves and a
            population each end once they gain less.
    """

    population: int
    brood: int
    moves: int
    failures: int
    iterations: int
    patience: int
    tolerance: float
    recombines: bool
    quorum: int = UNLIMITED
    agreement: float = 0.0
    annealing: int = 0
    least_gain: float = 0.0
    swapping: int = 0

    def descent(self, passes: int, seed: int = 0) -> Descent:
        """Return an offspring's local search."""
        return Descent(
            passes=passes,
            tolerance=self.tolerance,
            moves=self.moves,
            seed=seed,
            failures=self.failures,
            annealing=self.annealing,
            least_gain=self.least_gain,
            swapping=self.swapping,
        )


def _swapping(engine: Engine, k: int, effort: Effort) -> int:
    """Return an offspring's passes of swaps. A median of many points or columns seldom sticks."""
    smallness = min(_SWAPPED_SIZE * k / len(engine) / math.sqrt(engine.rows.shape[1] / 2), 1.0)
    return int(min(effort.swapping * k, effort.swapping_work / engine.pass_work(k)) * smallness**2)


def _size_population(engine: Engine, k: int, settings: Settings) -> SearchSize:
    """Raise the effort for many clusters and for cheap passes, and cut it for heavy passes.

    With heavy passes, the first offspring already has nearly all that there is to gain. Long runs
    of swaps count as heavy too, since a few of them find more than many short ones.
    """
    effort, objective, work = settings.effort, settings.objective, engine.pass_work(k)
    population, patience, tolerance = effort.population, effort.patience, effort.tolerance
    if k == 1:
        return SearchSize(
            population=1,
            brood=effort.brood,
            moves=0,
            failures=int(effort.failures),
            iterations=0,
            patience=patience,
            tolerance=tolerance,
            recombines=effort.recombines,
        )
    if settings.size_limits:
        # No single row moves under limits, so descents end in more optima. With no more starts
        # and patience, they could agree on a poor one.
        population, patience = population * 3 // 2, patience + 1
    cheapness = min(effort.small_work / work, _MOST_CHEAPNESS)
    small = max(1.0, cheapness * objective.ruggedness)
    swapping = _swapping(engine, k, effort) if objective.gains_from_swaps else 0
    work *= objective.pass_cost
    heavy = max(1.0, (work / effort.heavy_work) ** _HEAVY_POWER, swapping / _OFFSPRING_PASSES)
    many = max(1.0, min(k, len(engine) - k) / _MANY_CLUSTERS)  # near n, n - k merges are open
    failures = round(effort.failures * min(math.sqrt(small * many), _MOST_FAILURES) / heavy)
    iterations = max(round(effort.iterations / heavy), 1 if effort.iterations > 1 else 0)
    population = max(2 * round(population / math.sqrt(heavy) / 2), 2)  # even, for threads
    brood = min(effort.brood, population)
    if objective.prefers_restarts:  # it trades an iteration and half the moves for more starts
        iterations, population = max(iterations - 1, 0), 2 * population - 2
        failures = (failures + 1) // 2 if iterations else failures
    is_cheap = _CHEAP_PASSES * work < effort.cheap_work
    quorum = population
    if is_cheap:  # fewer must agree if each has tried more moves than there are clusters
        untried = min(k * objective.ruggedness / max(failures, 1), 1.0)
        quorum = max(round(2 * population * untried), population)
    return SearchSize(
        population=population if iterations else 1,
        brood=brood,
        moves=math.ceil(failures * max(_MOVES_A_FAILURE / heavy, 1)),
        failures=failures,
        iterations=iterations,
        patience=int(patience * small**_PATIENCE_POWER),
        tolerance=tolerance / _FINER if is_cheap else tolerance,
        recombines=effort.recombines,
        quorum=quorum,
        agreement=tolerance * objective.looseness / max(1.0, cheapness),
        swapping=swapping,
    )


def _size_annealing(size: SearchSize, work: float, k: int, effort: Effort) -> SearchSize:
    """Return the sizes for annealing `k` centres, in broods that keep many threads at work."""
    many = max(k / _ANNEALED_CLUSTERS, 1.0)
    heavy = max(work / _HEAVY_SWEEPS, 1.0) ** (_HEAVY_POWER / 2)
    cheapness = (_ANNEALED_WORK / max(work, _LEAST_ANNEALED_WORK)) ** (_HEAVY_POWER / 2)
    n_offspring = effort.annealed_offspring / many**_OFFSPRING_POWER * cheapness
    n_broods = max(round(n_offspring / _WIDEST_BROOD), 1)
    brood = max(2 * round(n_offspring / n_broods / 2), 2)  # even, for threads
    annealing = round(effort.annealing * many**_ANNEALING_POWER / heavy)
    return size._replace(
        population=brood,
        brood=brood,
        iterations=n_broods - 1,
        quorum=brood // 2,
        annealing=annealing,
    )


def _size_run_of_moves(size: SearchSize, k: int, settings: Settings, share: float) -> SearchSize:
    """Give one start a run of moves, until they stop paying or meet a limit on time or passes."""
    is_capped = (settings.max_time or settings.max_evaluations) and not settings.size_limits
    plain_passes = share * _SWEEP_CLUSTERS / min(max(k, _SWEEP_CLUSTERS), _MOST_COMPARED)
    return size._replace(
        population=1,
        brood=1,
        moves=_LONGEST_RUN,
        failures=_LONGEST_RUN,
        iterations=0,
        recombines=False,
        quorum=UNLIMITED,
        least_gain=_ROUNDING if is_capped else settings.effort.least_gain * plain_passes,
    )


def size_search(engine: Engine, k: int, settings: Settings, n_unpooled: int) -> SearchSize:
    """Return the sizes of a search for `k` centres among the pooled points of `engine`."""
    size, effort = _size_population(engine, k, settings), settings.effort
    work, share = engine.pass_work(k), len(engine) / n_unpooled
    if engine.prefers_moves:
        return _size_run_of_moves(size, k, settings, share)
    if settings.size_limits and k >= FEWEST_ANNEALED:
        size = _size_annealing(size, work, k, effort)
    else:
        # Time is counted in plain passes, or in heavy ones where those are too brief to notice.
        # Small work is free.
        charged = max(work - effort.small_work, 0.0) / SKIPPING
        plain_passes = charged / max(work / share, effort.heavy_work)
        size = size._replace(least_gain=effort.least_gain * plain_passes)
    if settings.has_budget:  # the search must keep gaining until the user's limit ends it
        size = size._replace(
            population=max(size.population, 2),
            moves=max(size.moves, 1),
            failures=max(size.failures, 1),
            recombines=False,
            quorum=UNLIMITED,
            least_gain=0.0,
        )
    return size
