"""The ways that centres start, as `init` names them."""

import numpy as np

from swarmclust.engines.base import Engine
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers.draws import roulette

# Frog leaping asks for one or two samples thousands of times, so this many are drawn ahead.
_ROWS_AHEAD = 1024
_VALUES_AHEAD = 2**17  # fewer are, if they would hold more values than this
_BLOCK_VALUES = 2**20  # memberships held at once


class Starts:
    """Draws sets of k centres in an engine's coordinates, between `limits`.

    Centres that are `given` are the first set, and the others are then rows.
    """

    def __init__(
        self, engine: Engine, k: int, init: str, given: Array | None, limits: Array
    ) -> None:
        self._engine, self._k, self._given, self._limits = engine, k, given, limits
        self._init = init if given is None else "rows"
        self._is_first = True
        self._drawn = np.empty((0, k), np.int64)  # sets of points that no call has taken yet

    def _rows(self, n: int, rng: np.random.Generator) -> Array:
        """Draw k distinct points by weight, `n` times."""
        rows, weights, k = self._engine.rows, self._engine.weights, self._k
        if len(self._drawn) < n:
            count = max(n, min(_ROWS_AHEAD, _VALUES_AHEAD // rows.shape[1]) // k)
            self._drawn = picks = roulette(rng, weights, count * k).reshape(count, k)
            for i in np.flatnonzero((np.diff(np.sort(picks)) == 0).any(axis=1)):
                race = rng.standard_exponential(len(rows)) / weights  # draws without replacement
                picks[i] = rng.permutation(race.argpartition(k - 1)[:k])
        picks, self._drawn = self._drawn[:n], self._drawn[n:]
        return rows[picks].astype(np.float64)

    def _membership_centers(self, rng: np.random.Generator) -> Array:
        """Return the fuzzy c-means centres of random memberships; m is 2 unless the fit has one."""
        engine, k = self._engine, self._k
        m, step = engine.objective.fuzziness or 2.0, max(_BLOCK_VALUES // k, 1)
        sums, masses = np.zeros((k, engine.rows.shape[1])), np.zeros((k, 1))
        for first in range(0, len(engine), step):
            rows, weights = engine.rows[first : first + step], engine.weights[first : first + step]
            draws = 1 - rng.random((k, len(rows)))
            pulls = (draws / draws.sum(axis=0)) ** m * weights
            sums += pulls @ rows
            masses += pulls.sum(axis=1, keepdims=True)
        return sums / np.where(masses, masses, 1)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """Return (n, k, d) centres.

        Later calls give rows unless `init` is "uniform": memberships all lie near the mean, so they
        could not renew a swarm.
        """
        is_first, self._is_first = self._is_first, False
        if self._init == "uniform":
            low, high = self._limits
            return rng.uniform(low, high, (n, self._k, len(low)))
        if is_first and self._init == "memberships":
            return np.array([self._membership_centers(rng) for _ in range(n)])
        centers = self._rows(n, rng)
        if is_first and self._given is not None:
            centers[0] = self._engine.from_data(self._given)
        elif is_first and self._init == "auto":
            centers[0] = self._engine.first.centers
        return centers
