"""The steps of a local search under limits on the clusters' sizes."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from swarmclust.engines.limits.transport import MassPoints, Transport
from swarmclust.engines.stepwise import Clusters
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import Objective

_Saved = tuple[Array, Array | None, float]  # the centres, the prices and the cost


class LimitedClusters(Clusters):
    """Always k clusters, by Lloyd's steps. Each pass starts from the prices of the last."""

    centers: Array
    prices: Array | None
    _ahead: Array  # where the next pass measures from
    _cost: float
    _turn: int  # the sweeps since the centres last moved far

    def __init__(
        self,
        points: MassPoints,
        transport: Transport,
        objective: Objective,
        centers: Array,
        prices: Array | None,
    ) -> None:
        self._points, self._transport, self._objective = points, transport, objective
        self.restore((objective.admit(centers), prices, math.inf))

    def __len__(self) -> int:
        return len(self.centers)

    @property
    def cost(self) -> float:
        return self._cost

    def sweep(self) -> None:
        transport, objective, ahead = self._transport, self._objective, self._ahead
        self.prices = transport.improve(ahead, self.prices, self._turn)
        sums = transport.sums()
        self.centers, fall = objective.step(sums, ahead)
        self._cost = objective.cost(sums) - fall
        stride = transport.stride if self._turn else 1.0
        self._turn += 1
        self._ahead = objective.admit(ahead + stride * (self.centers - ahead))

    def grow(self, count: int, rng: np.random.Generator) -> None:
        """Open clusters on points drawn by weight, in the place of random ones.

        Draws by cost would find far points, which the limits seldom let have a cluster.
        """
        opened, closed = self._points.draw(count, rng), rng.integers(len(self), size=count)
        centers, prices = self.centers.copy(), np.array(self.prices)
        prices[closed] = prices[cdist(opened, centers).argmin(axis=1)]
        centers[closed] = opened
        self.restore((self._objective.admit(centers), prices, math.inf))

    def merge(self, count: int) -> None:
        """Leave the clusters as they are, since `grow` closes as many as it opens."""

    def save(self) -> _Saved:
        return self.centers, self.prices, self._cost

    def restore(self, saved: _Saved) -> None:
        self.centers, self.prices, self._cost = saved
        self._ahead, self._turn = self.centers, 0
