"""Centres as positions in the unit cube, and the ways that they start."""

import numpy as np

from swarmclust.kernels.arrays import Array
from swarmclust.kernels.lanes import TILE
from swarmclust.optimizers.base import into_cube
from swarmclust.optimizers.draws import roulette
from swarmclust.search.survey import Survey

_DRAWN_AHEAD = 1024  # rows: frog leaping asks for one or two samples thousands of times
_DRAWN_VALUES = 2**17
_BLOCK_VALUES = 2**20


class Cube:
    """k centres end to end, with each column running from its lowest value (0) to its highest (1).

    Attributes:
        frame: Where 0 lies in the landscape's units, and how far it is from there to 1.
    """

    def __init__(self, ground: Survey, k: int, init: str | Array) -> None:
        self.ground, self.k, self.d = ground, k, ground.backend.n_features
        # The points' range, not the rows': a row of weight zero must not stretch the cube.
        tiles = ground.landscape.points.tiles.reshape(-1, self.d, TILE)
        low, high = np.array([tiles.min(axis=0).min(axis=1), tiles.max(axis=0).max(axis=1)], float)
        self.frame = np.array([low, high - low])
        self._init, self._is_first = init, True
        self._rows = ground.landscape.points.rows
        self._weights = ground.landscape.points.weights.ravel()[: len(self._rows)].astype(float)
        self._drawn = np.empty((0, k * self.d))

    def encode(self, centers: Array) -> Array:
        """Return the positions of (n, k, d) centres in the landscape's units."""
        low, span = self.frame
        return into_cube((centers - low) / np.where(span, span, 1)).reshape(len(centers), -1)

    def decode(self, x: Array) -> Array:
        """Return the (n, k, d) centres of positions, in the landscape's units."""
        return self.frame[0] + x.reshape(-1, self.k, self.d) * self.frame[1]

    def centers(self, x: Array) -> Array:
        """Return the (n, k, d) centres that the objective allows, in the data's units."""
        centers = self.ground.landscape.to_data(self.decode(x))
        return self.ground.objective.admit(centers.reshape(-1, self.d)).reshape(centers.shape)

    def locate(self, centers: Array) -> Array:
        """Return the position of (k, d) centres in the data's units."""
        return self.encode(self.ground.landscape.from_data(centers)[None])[0]

    def _row_samples(self, n: int, rng: np.random.Generator) -> Array:
        """Draw k distinct points by weight, `n` times."""
        if len(self._drawn) < n:
            count = max(n, min(_DRAWN_AHEAD, _DRAWN_VALUES // self.d) // self.k)
            picks = roulette(rng, self._weights, count * self.k).reshape(count, self.k)
            for i in np.flatnonzero((np.diff(np.sort(picks)) == 0).any(axis=1)):
                race = rng.standard_exponential(len(self._rows)) / self._weights
                picks[i] = rng.permutation(race.argpartition(self.k - 1)[: self.k])
            self._drawn = self.encode(self._rows[picks])
        x, self._drawn = self._drawn[:n], self._drawn[n:]
        return x

    def _membership_centers(self, rng: np.random.Generator) -> Array:
        """Return the fuzzy c-means centres of random memberships; m is 2 unless the fit has one."""
        m, step = self.ground.objective.fuzziness or 2.0, max(_BLOCK_VALUES // self.k, 1)
        sums, masses = np.zeros((self.k, self.d)), np.zeros((self.k, 1))
        for first in range(0, len(self._rows), step):
            rows, weights = self._rows[first : first + step], self._weights[first : first + step]
            draws = 1 - rng.random((self.k, len(rows)))
            pulls = (draws / draws.sum(axis=0)) ** m * weights
            sums += pulls @ rows
            masses += pulls.sum(axis=1, keepdims=True)
        return sums / np.where(masses, masses, 1)

    def sample(self, n: int, rng: np.random.Generator) -> Array:
        """Return `n` starting positions.

        Later calls give row samples unless `init` is "uniform": memberships all lie near the mean,
        so they could not renew a swarm.
        """
        is_first, self._is_first = self._is_first, False
        init = self._init if isinstance(self._init, str) else "centers"
        if init == "uniform":
            return rng.random((n, self.k * self.d))
        if is_first and init == "memberships":
            return self.encode(np.array([self._membership_centers(rng) for _ in range(n)]))
        x = self._row_samples(n, rng)
        if is_first and isinstance(self._init, np.ndarray):
            x[:1] = self.locate(self._init)
        elif is_first and init == "auto":
            x[:1] = self.encode(self.ground.rough[None])
        return x
