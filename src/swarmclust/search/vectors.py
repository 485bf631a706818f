"""Clustering as every optimiser but the memetic one sees it: vectors in the unit cube."""

from typing import Any

import numpy as np

from swarmclust.engines.base import Descent
from swarmclust.engines.tiled import TiledEngine
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers.driver import Run
from swarmclust.optimizers.problem import Swarm, as_positions, into_cube
from swarmclust.search.settings import Settings
from swarmclust.search.starts import Starts

_MOST_PASSES = 100  # for one candidate's local search
_USUAL_PASSES = 20
_SHARED_WORK = 2e7  # multiply-adds; less than this is done before a thread would have woken


class Vectors:
    """Scores positions on the summary, a batch at a time.

    A position is k centres end to end, with each column running from the points' lowest value (0)
    to their highest (1).

    Attributes:
        deadline: When a batch is cut short. What is left of it costs infinity.
    """

    def __init__(self, engine: TiledEngine, k: int, settings: Settings, deadline: float) -> None:
        self.engine, self.k, self.deadline = engine, k, deadline
        self._refines, self._tolerance = settings.refine == "each", settings.effort.tolerance
        limits = engine.limits()  # not the rows': one of weight zero must not stretch the cube
        self._low, self._width = limits[0], limits[1] - limits[0]
        self._divisor = np.where(self._width, self._width, 1)
        self._starts = Starts(engine, k, settings.init, settings.given_centers, limits)
        self._room = engine.scoring_room(k)
        self._work = len(engine) * (k + 2) * (len(self._low) + 2)

    def _encode(self, centers: Array) -> Array:
        return into_cube((centers - self._low) / self._divisor).reshape(len(centers), -1)

    def _decode(self, x: Array) -> Array:
        return self._low + x.reshape(len(x), self.k, -1) * self._width

    def to_data(self, x: Array) -> Array:
        """Return the (n, k, d) centres that the objective allows, in the data's units."""
        centers = self.engine.to_data(self._decode(x))
        admitted = self.engine.objective.admit(centers.reshape(-1, len(self._low)))
        return admitted.reshape(centers.shape)

    def widths(self) -> Array:
        """Return the length of each side of the cube, in the data's units."""
        corners = self.engine.to_data(np.array([self._low, self._low + self._width]))
        return np.tile(corners[1] - corners[0], self.k)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` starting positions."""
        return self._encode(self._starts.draw(n, rng))

    def score(self, x: Array) -> tuple[Swarm, int]:
        """Return positions with their costs, and the evaluations made."""
        engine = self.engine
        is_admitted = not engine.objective.is_spherical
        batch = self._decode(x) if is_admitted else engine.from_data(self.to_data(x))
        if len(x) * self._work < _SHARED_WORK:
            costs, count = engine.costs(batch, self._room)
            return Swarm(x, costs), count
        parts = np.array_split(batch, min(engine.workers.n_threads, len(x)))
        scored = engine.workers.map(
            lambda part: engine.costs(part, engine.scoring_room(self.k)),
            parts,
            len(parts[0]) * self._work,
            self.deadline,
        )
        return Swarm(x, np.concatenate([c for c, _ in scored])), sum(count for _, count in scored)

    def descend(self, x: Array, passes: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Return scored positions after local search of `passes` each, and the passes made."""
        descent = Descent(
            min(passes - 1, _MOST_PASSES), self._tolerance, 0, int(rng.integers(2**63))
        )
        solutions = self.engine.workers.map(
            lambda centers: self.engine.descend(centers, descent),
            list(self._decode(x)),
            self._work * min(passes, _USUAL_PASSES),
            self.deadline,
        )
        swarm, count = self.score(self._encode(np.array([s.centers for s in solutions])))
        return swarm, count + sum(solution.passes for solution in solutions)

    def _positions(self, request: Any, limit: int) -> Array:
        return into_cube(as_positions(request, self.k * len(self._low))[:limit])

    def evaluate(self, request: Any, limit: int, rng: np.random.Generator) -> tuple[Swarm, int]:
        """Clip and score positions, sharing `limit` evaluations equally among them."""
        x = self._positions(request, limit)
        passes = limit // len(x)
        return self.descend(x, passes, rng) if self._refines and passes > 1 else self.score(x)

    def finish(self, run: Run) -> Array:
        """Return the best position."""
        return run.best
