"""Local search driven from Python, for engines whose every pass is long beside a call's cost.

It is the search of `kernels/local_search.py`. A *descent* repeats sweeps until they gain too
little, and merges any clusters beyond k over its first few. A *move* adds a few clusters on costly
points and descends again, and is kept only if it lowers the cost.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from swarmclust.engines.base import Descent
from swarmclust.engines.descent import Pace, Progress, Stopping, descend
from swarmclust.kernels.access import HURRY
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.local_search import MOST_PASSES, PATIENCE, SETTLING

_MOVE_SWEEPS = 4  # over which a move's spare clusters are merged away


class Clusters(ABC):
    """A partition of an engine's points, which each step changes in place."""

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of clusters that have points."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """The cost, in the engine's units."""

    @abstractmethod
    def sweep(self) -> None:
        """Offer every point its best move once, or fewer points if told to hurry."""

    @abstractmethod
    def grow(self, count: int, rng: np.random.Generator) -> None:
        """Open up to `count` more clusters, on points drawn by cost."""

    @abstractmethod
    def merge(self, count: int) -> None:
        """Merge the cheapest pairs until `count` clusters remain."""

    @abstractmethod
    def save(self) -> Any:
        """Return what `restore` needs to come back to this partition."""

    @abstractmethod
    def restore(self, saved: Any) -> None:
        """Undo the steps since `save`."""


def _sweeps(
    clusters: Clusters, k: int, merging: int, to_beat: float, rng: np.random.Generator, stop: Array
) -> Iterator[Progress[int]]:
    """Count the sweeps of a descent that reaches `k` clusters in `merging` of them.

    Each promises the gain of the one before, or none if that pace would not reach `to_beat`.
    """
    yield Progress(0, math.inf)
    for done in range(MOST_PASSES):
        if stop[HURRY]:
            return
        if len(clusters) > k and done >= SETTLING:
            left = max(merging - done, 0)
            clusters.merge(k + (len(clusters) - k) * left // (left + 1))
        before = clusters.cost
        clusters.sweep()
        if len(clusters) < k:
            clusters.grow(k - len(clusters), rng)
        cost = clusters.cost
        has_hope = cost > 0 and cost - to_beat <= PATIENCE * (before - cost)
        gain = before / cost - 1 if has_hope else 0.0
        yield Progress(done + 1, math.inf if len(clusters) > k else gain)


def search_locally(
    clusters: Clusters,
    k: int,
    descent: Descent,
    stop: Array,
    *,
    merging: int,
    growth: int,
    least_growth: int = 1,
) -> int:
    """Improve `clusters` into a partition of `k`, and return the sweeps made.

    The start's spare clusters are merged away over `merging` sweeps. A move adds from
    `least_growth` to `growth` clusters, drawn evenly on a logarithmic scale.
    """
    rng = np.random.default_rng(descent.seed)

    def settle(most: int, merging: int, to_beat: float) -> int:
        sweeps = _sweeps(clusters, k, merging, to_beat, rng, stop)
        *_, done = descend(sweeps, Stopping(most, descent.tolerance))
        if len(clusters) > k:
            clusters.merge(k)
        return done

    spent = settle(descent.passes, merging, math.inf)
    failures, pace = 0, Pace()
    for _ in range(descent.moves):
        is_over = spent >= descent.passes or failures >= descent.failures or stop[HURRY]
        if is_over or pace.gain < descent.least_gain or (cost := clusters.cost) <= 0:
            break
        saved = clusters.save()
        clusters.grow(int(least_growth * ((growth + 1) / least_growth) ** rng.random()), rng)
        sweeps = settle(descent.passes - spent, _MOVE_SWEEPS, cost)
        spent += sweeps
        pace.note(cost, clusters.cost, sweeps)
        failures = 0 if clusters.cost < cost * (1 - descent.tolerance) else failures + 1
        if clusters.cost >= cost:
            clusters.restore(saved)
    return spent
