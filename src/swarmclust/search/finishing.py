"""What follows a swarm's search: local search from its best, as `refine` asks, and exact costs."""

import itertools
import math
import time
from collections.abc import Iterator

import numpy as np

from swarmclust.backends.memory import MemoryBackend
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import SPHERICAL, SSE, Objective
from swarmclust.optimizers.baselines import OneStart
from swarmclust.optimizers.driver import Record
from swarmclust.search.judging import Judge
from swarmclust.search.polish import Exact, measure
from swarmclust.search.scoring import Scorer
from swarmclust.search.settings import Settings
from swarmclust.search.survey import Survey

_MOST_PASSES = 1000
_SETTLED = 1e-10  # the share of the cost that a pass must gain to earn another


class Finish:
    """The end of one fit. Of its passes, only the one that labels the rows is not counted.

    Attributes:
        used: Evaluations spent.
        steps: Steps of local search on all rows.
        trail: The result of each step, with iterations and evaluations counted from the finish.
    """

    def __init__(
        self, ground: Survey, k: int, settings: Settings, judge: Judge | None, deadline: float
    ) -> None:
        self.ground, self.backend, self.k = ground, ground.backend, k
        self.settings, self.objective, self.judge = settings, settings.objective, judge
        self.deadline, self.used, self.steps = deadline, 0, 0
        self.trail: list[Record] = []
        self._is_plain = isinstance(settings.optimizer, OneStart)

    def measure(self, centers: Array) -> Exact:
        """Return `centers` in order, with none that is nearest to no row, at their exact cost."""
        if self.judge:
            return self.judge.measure(self.objective, centers, self.k)
        if self.objective.fuzziness:  # a fuzzy pass gives every centre some share of every row
            centers = measure(self.backend, SSE, centers, self.k).centers
        return measure(self.backend, self.objective, centers, self.k)

    def _steps(self, objective: Objective, current: Exact) -> Iterator[Exact]:
        """Yield Lloyd's, Weiszfeld's or Bezdek's own steps, never lengthened, as the papers do."""
        began = time.perf_counter()
        for done in itertools.count(1):
            centers, fall = objective.step(current.sums, current.centers)
            now = time.perf_counter()
            if fall == 0 or now + 2 * (now - began) / done > self.deadline:
                return
            before, current = current.cost, measure(self.backend, objective, centers, self.k)
            yield current
            if before - current.cost <= _SETTLED * current.cost:
                return

    def _descend(self, scorer: Scorer, objective: Objective, x: Array, passes: int) -> Exact:
        """Descend from `x` within `passes`. Where all rows are dear, begin on the points."""
        settings, backend, most = self.settings, self.backend, _MOST_PASSES
        if not (isinstance(backend, MemoryBackend) and (self.ground.is_whole or self._is_plain)):
            most = min(settings.effort.polish_passes, backend.most_steps)
            scorer.deadline = (time.perf_counter() + self.deadline) / 2
            share = min(passes - min(most, passes // 2), _MOST_PASSES)
            settled, used = scorer.descend(x[None], objective, share, _SETTLED)
            x, passes, self.used = settled.x[0], passes - used, self.used + used
        if self._is_plain and settings.max_iter:
            most = min(most, settings.max_iter)
        centers = scorer.cube.centers(x)[0]
        if objective.fuzziness and not self._is_plain:
            last = self.measure(centers)
        else:
            last = measure(backend, objective, centers, self.k)
        for step in itertools.islice(self._steps(objective, last), min(passes, most)):
            last, self.used, self.steps = step, self.used + 1, self.steps + 1
            now = time.perf_counter()
            self.trail.append(Record(self.steps, self.used, now, step.cost, step.centers))
        return last

    def _rescore_trail(self, scorer: Scorer) -> None:
        """Give k-means' steps their cost in the fit's objective. It is for the history alone."""
        trail, self.trail = self.trail, []
        if trail and self.ground.is_whole and not self.judge and self.deadline == math.inf:
            costs = scorer.score(np.array([scorer.cube.locate(r.x) for r in trail]))[0].cost
            self.trail = [r._replace(cost=float(c)) for r, c in zip(trail, costs, strict=True)]

    def run(self, scorer: Scorer, x: Array, measured: Exact | None, passes: int) -> Exact:
        """Return the result for the swarm's best `x`, which may be `measured` already."""
        refine = self.settings.refine
        follows_objective = refine != "kmeans" or self.objective.code == SSE.code
        if refine != "none" and follows_objective and not self.judge:
            return self._descend(scorer, self.objective, x, passes)
        own = measured or self.measure(scorer.cube.centers(x)[0])
        if refine == "none" or passes < 3:
            return own
        self.used += 1  # k-means' first pass
        lloyd = self._descend(scorer, SPHERICAL if self.objective.spherical else SSE, x, passes - 2)
        self._rescore_trail(scorer)
        rival, self.used = self.measure(lloyd.centers), self.used + 1
        return rival if rival.cost < own.cost else own
