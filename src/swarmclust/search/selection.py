"""Choosing the number of clusters.

Each k of a geometric grid is fitted on a sample and scored (see `candidates`). Those that are too
close to call get more evidence, in rounds, and the grid is refined beside the best few.
"""

import math
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.storage import as_centers
from swarmclust.backends.workers import Workers
from swarmclust.common import clock
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sparse.rows import SparseRows
from swarmclust.objectives import SSE
from swarmclust.optimizers.driver import UNLIMITED
from swarmclust.search.candidates import MOST_HALVES, MOST_SLICES, SCORES, Candidates
from swarmclust.search.fit import CenterFit
from swarmclust.search.settings import Settings, WarmStart
from swarmclust.search.structure import has_structure
from swarmclust.search.summary import Summary, summarise

# The default ceiling is twice the square root of the rows, within these limits.
LOWEST_CEILING = 64
_HIGHEST_CEILING = 256
_SAMPLE_ROWS = 3000  # more rows take longer and choose no better
_SAMPLE_ROWS_A_CLUSTER = 16  # at the ceiling, so that a half still has 8
_FEWEST_POINTS_A_CLUSTER = 3  # with fewer, most halves lose a whole cluster
_SUMMARY_K_SHARE = 1 / 8  # of the ceiling: the fit's summary is drawn for this k, and most are less
_MOST_DENSE_COLUMNS = 128  # sparse rows that use no more are a table, and are judged as one
_SPARSE_WIDTH = 384  # choosing among texts takes about as long as among this many dense columns

_GRID_RATIO = 1.2  # a peak of the score is wider than this. Every k up to 10 is on the grid.
_STAGE_RATIO = 4  # the grid is climbed in stages, so that `max_time` can cut off the costliest

# A few distinct rows that all repeat are the clusters themselves, unless they form strong groups.
_FEW_VALUES = 10
_REPEATS = 3
_STRONG_SILHOUETTE = 0.7  # This is Kaufman and Rousseeuw's bound.

_TIME_SHARE = 0.5  # of what is left of `max_time`
_VALUES_A_SECOND = 1e6  # This is a slow core's pace.
_ROW_OVERHEAD = 50  # A row costs as much as this many more columns.
_FEWEST_SAMPLE_ROWS = 256
_CLEAR = 0.5  # a winner of this separation seldom loses to a much larger k that was not tried


class _Round(NamedTuple):
    """More halves for the few k whose scores are within the error of the halves so far."""

    halves: int
    places: int  # the most k that take part
    most_work: float  # multiply-adds a pass: up to here, a round takes some tenths of a second


_FIRST_HALVES = 1  # every k is judged on these, which already rule out most
_FIRST_ROUND = _Round(4, UNLIMITED, math.inf)
_ROUNDS = _FIRST_ROUND, _Round(16, 7, 3e7), _Round(MOST_HALVES, 3, 1e7)
_REFINED = _Round(4, 5, 3e7)
_CLOSE = 0.85  # A k that scores this near the best has the grid refined beside it.


class Selection(NamedTuple):
    """The chosen k, the evidence for each k, and whether the data have clusters at all.

    Attributes:
        ceiling: The most clusters that could be chosen.
        start: The work that the fit can go on from.
        is_cut_short: Whether time ran out before larger k, which might have won.
    """

    k: int
    ceiling: int
    scores: Array
    has_structure: bool
    start: WarmStart
    is_cut_short: bool = False


def default_ceiling(n_rows: int) -> int:
    """Return the most clusters that are tried unless the user says otherwise."""
    return min(max(2 * math.isqrt(n_rows), LOWEST_CEILING), _HIGHEST_CEILING)


def grid_stages(top: int) -> Iterator[list[int]]:
    """Yield a geometric grid from 2 to `top`, in rising parts."""
    k, stage = 2, [2]
    while k < top:
        k = min(max(int(k * _GRID_RATIO), k + 1), top)
        if k > _STAGE_RATIO * stage[0]:
            yield stage
            stage = []
        stage.append(k)
    yield stage


class _Contest:
    """Decides which k get evidence, and how much, for as long as there is time."""

    def __init__(self, candidates: Candidates, deadline: float) -> None:
        self._candidates, self._tried, self._deadline = candidates, candidates.tried, deadline
        self._pace = 0.0  # seconds for a unit of work, when it was last measured

    def _measure(self, ks: list[int], n_halves: int) -> bool:
        """Judge `ks` on `n_halves`, unless there are none or that would take too long."""
        began, work = clock.now(), sum(map(self._candidates.engine.pass_work, ks)) * (n_halves + 1)
        if not ks or (self._pace and began + self._pace * work > self._deadline):
            return False
        self._candidates.measure(ks, n_halves)
        self._pace = (clock.now() - began) / work
        return True

    def _leaders(self, stage: _Round) -> list[int]:
        """Return the k that have a place in a round, best first: one alone if fits are costly."""
        ranked = sorted(self._tried, key=lambda k: (-self._tried[k].score, k))
        is_costly = self._candidates.engine.pass_work(ranked[0]) > stage.most_work
        return ranked[: 1 if is_costly else stage.places]

    def _undecided(self, stage: _Round) -> list[int]:
        """Return the best k and those that more halves could put ahead, if they lack halves."""
        tried, (best, *others) = self._tried, self._leaders(stage)
        rivals = [k for k in others if tried[k].upper_bound > tried[best].lower_bound]
        return [k for k in [best, *rivals] if rivals and len(tried[k].agreements) < stage.halves]

    def _beside_peaks(self) -> list[int]:
        """Return the k half way from each of the best to the next that were tried, if any."""
        tried, ks = self._tried, self._leaders(_REFINED)
        peaks = {k for k in ks if tried[k].score >= _CLOSE * tried[ks[0]].score}
        gaps = [gap for gap in pairwise(sorted(tried)) if peaks & set(gap)]
        return [(low + high) // 2 for low, high in gaps if high - low > 1]

    def score_grid(self, top: int) -> None:
        """Score the grid up to `top`, and refine it."""
        stages = list(grid_stages(top))
        if self._deadline == math.inf:  # Nothing will be cut off, so all k can be tasks at once.
            stages = [list(chain.from_iterable(stages))]
        for ks in stages:
            if not self._measure(ks, _FIRST_HALVES):
                break
        self.decide(_FIRST_ROUND)
        while self._measure(self._beside_peaks(), _REFINED.halves):
            pass

    def decide(self, *rounds: _Round) -> int:
        """Return the best k after `rounds`. The smaller wins a tie."""
        for stage in rounds:
            while self._measure(self._undecided(stage), stage.halves):
                pass
        scores = self._candidates.scores()
        return int(scores["n_clusters"][scores["score"].argmax()])


def reduced(summary: Summary, k: int, size: int, workers: Workers, seed: int) -> Summary:
    """Return about `size` points from `summary`. A sample nearer the whole would only add noise."""
    if len(summary) <= 1.5 * size:
        return summary
    return summarise(summary.weighted_rows.backend(workers), SSE, k, size, seed)


def _sample(
    summary: Summary, backend: Backend, ceiling: int, settings: Settings, deadline: float
) -> Summary:
    """Return as many points from `summary` as the choice needs and has time for."""
    width = _SPARSE_WIDTH if backend.is_sparse else backend.n_features
    affordable = (deadline - clock.now()) * _VALUES_A_SECOND / (width + _ROW_OVERHEAD)
    size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLUSTER * ceiling)
    size = int(min(size, max(affordable, _FEWEST_SAMPLE_ROWS)))
    seed = settings.draw_seed()
    sample = reduced(summary, ceiling, size, backend.workers, seed)
    if backend.is_sparse and len(sample) > 1:
        rows, weights = sample.weighted_rows
        is_used = SparseRows(rows).column_counts > 0
        if np.count_nonzero(is_used) <= _MOST_DENSE_COLUMNS:
            dense = MemoryBackend(as_centers(rows[:, is_used]), weights, backend.workers)
            sample = summarise(dense, SSE, ceiling, len(weights), seed)
    return sample


def summary_for_choosing(backend: Backend, ceiling: int | None, settings: Settings) -> Summary:
    """Return a summary that the fit after the choice is likely to go on from."""
    ceiling = ceiling or default_ceiling(backend.n_rows)
    return CenterFit(backend, max(int(_SUMMARY_K_SHARE * ceiling), 2), settings).summarise()


def choose_k(
    summary: Summary, backend: Backend, ceiling: int | None, settings: Settings
) -> Selection:
    """Return the best k, from 2 to `ceiling`, or 1 if all rows are equal.

    The default ceiling goes by the distinct rows, so that weights act as repeats do.
    """
    ceiling = ceiling or default_ceiling(backend.n_rows if summary.is_sample else len(summary))
    deadline, seed = settings.deadline_for(_TIME_SHARE), settings.draw_seed()
    sample = _sample(summary, backend, ceiling, settings, deadline)
    n = len(sample)
    as_they_are = Selection(n, ceiling, np.zeros(0, SCORES), n > 1, WarmStart(summary))
    if n <= 2:
        return as_they_are

    top = min(ceiling, max(n // _FEWEST_POINTS_A_CLUSTER, 3), n - 1)
    objective = settings.objective if isinstance(sample.rows, SparseRows) else SSE
    candidates = Candidates(sample, objective, top, backend.workers, seed)
    contest, tried, engine = _Contest(candidates, deadline), candidates.tried, candidates.engine
    contest.score_grid(top)
    k = contest.decide(*_ROUNDS)
    is_few = n <= min(_FEW_VALUES, ceiling) and sample.weights[sample.distinct].min() >= _REPEATS
    if is_few and tried[k].silhouette < _STRONG_SILHOUETTE:
        return as_they_are

    is_real = has_structure(engine, k, seed, deadline)
    if not is_real and k > MOST_SLICES:
        tried.update({j: tried[j]._replace(quality=0.0) for j in tried if j > MOST_SLICES})
        k = contest.decide(_FIRST_ROUND)
        is_real = has_structure(engine, k, seed, deadline)
    centers = None if backend.is_sparse else engine.to_data(candidates.whole.solutions[k].centers)
    return Selection(
        k,
        ceiling,
        candidates.scores(),
        is_real,
        WarmStart(summary, centers),
        is_cut_short=max(tried) < top and (k == max(tried) or tried[k].separation < _CLEAR),
    )
