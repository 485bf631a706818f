"""The seam between a search and the arithmetic on its points."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from swarmclust.backends.base import pass_work
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.sparse.rows import Rows, SparseRows
from swarmclust.kernels.sums import Sums
from swarmclust.objectives import Objective

_USUAL_PASSES = 4  # what a descent costs, in passes that skip nothing


@dataclass(frozen=True)
class WeightedPoints:
    """The points ``rows[distinct]``, in the data's units. `rows` may be the user's own array.

    Attributes:
        rows: An array, `SparseRows` or `ConvertedRows`. Positions index each of them.
        weights: One for each of `rows`. A point's includes its repeats'.
        distinct: Positions of rows that differ from each other and have a positive weight.
        limits: A low and a high bound for each column.
    """

    rows: Any
    weights: Array
    distinct: Array
    limits: Array

    def __len__(self) -> int:
        return len(self.distinct)

    n_rows = property(__len__)

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return int(self.rows.shape[1])

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are `SparseRows`."""
        return isinstance(self.rows, SparseRows)

    def take(self, positions: Array) -> tuple[Rows, Array]:
        """Return the points at `positions` and their weights, as a back end does for its rows."""
        places = self.distinct[positions]
        return self.rows[places], self.weights[places]


class Solution(NamedTuple):
    """Centres and their cost.

    Attributes:
        passes: The evaluations that went into it.
        labels: Each point's cluster, if the engine keeps it: it need not be the nearest centre.
    """

    centers: Array
    cost: float
    passes: int = 0
    labels: Array | None = None


class Descent(NamedTuple):
    """How far one local search goes.

    Attributes:
        passes: The most passes over the points.
        tolerance: It ends when a pass gains less than this share of the cost.
        moves: How often it then adds a few centres, merges as many away and descends again,
            keeping the result if that is better.
        seed: For its random draws.
        failures: It also ends once this many moves in a row have gained less than `tolerance`.
        annealing: Under limits on sizes, the passes that it begins with, on shaken centres.
        least_gain: The share of the cost that a pass is worth. It ends once its latest passes gain
            less than that each.
        swapping: For medians, the passes that it ends with, on swaps; see `kernels/swaps.py`.
    """

    passes: int
    tolerance: float
    moves: int = 0
    seed: int = 0
    failures: int = sys.maxsize
    annealing: int = 0
    least_gain: float = 0.0
    swapping: int = 0


class PointCost(NamedTuple):
    """What a point costs an engine, which decides how many it is given.

    Attributes:
        passes: The time of its first descent, in passes in floats with k centres.
        centers: Its time besides, as the centres of one more such pass.
        most_pairs: Of points and clusters, for which it has memory.
        coreset_share: Drawing a coreset takes as long as searching this share of the rows.
        most_values: In a sample, which is a copy in floats.
        fewest_rows: A cluster, whatever the time and memory.
        density: How many times an effort's rows for each cluster are worth searching.
        handling: The multiply-adds that it takes besides, whatever its width.
        rows_a_descent: If time is short, this many more rows a cluster gain as much as a descent.
    """

    passes: float
    centers: int
    most_pairs: float
    coreset_share: float
    most_values: float = np.inf
    fewest_rows: int = 4
    density: float = 1
    handling: float = 0.0
    rows_a_descent: float = np.inf


class Engine(ABC):
    """Seeds, assigns, descends and merges on one set of weighted points.

    Centres are (k, d) arrays in the engine's own coordinates, and costs are in the data's units.
    Several threads may call it at once. When the workers are told to hurry, a call returns the best
    that it has, which costs infinity if it had no time for a pass.

    Attributes:
        rows: The points, in the engine's coordinates.
        first: Seeded centres, as many as the engine was built for: the answer if time runs out.
        prefers_moves: Whether one long run of moves finds more than a population in the same time.
        rounds_points: Whether it holds the points as bytes. It then needs no copy of them in
            floats, and bytes resolve them well enough for exact passes to skip most centres.
    """

    objective: Objective
    workers: Workers
    rows: Rows
    first: Solution
    prefers_moves = False
    rounds_points = False
    # Laying a point out takes as long as 400 centres, and distance bounds a quarter byte a pair.
    point_cost = PointCost(
        passes=13, centers=400, most_pairs=2**30, coreset_share=1, rows_a_descent=64
    )

    def __len__(self) -> int:
        return self.rows.shape[0]

    @property
    @abstractmethod
    def weights(self) -> Array:
        """The points' float64 weights."""

    @abstractmethod
    def seed(self, k: int, seed: int) -> Solution:
        """Return `k` points spread out as by k-means++, some repeated if there are too few."""

    @abstractmethod
    def merge(self, centers: Array, k: int, descent: Descent) -> Solution:
        """Merge the cheapest pairs of `centers` until `k` remain, descending on the way."""

    @abstractmethod
    def restart(self, k: int, descent: Descent, *, varied: bool = False) -> Solution:
        """Seed more than `k` centres and merge them, or if `varied`, take the other start."""

    def descend(self, centers: Array, descent: Descent) -> Solution:
        """Return the local optimum that `centers` lead to."""
        return self.merge(centers, len(centers), descent)

    def descend_until(self, centers: Array, descent: Descent, deadline: float) -> Solution:
        """Descend on a worker, so that Ctrl-C is heard and the descent ends by `deadline`."""
        work = self.pass_work(len(centers)) * min(descent.passes, _USUAL_PASSES)
        return self.workers.map(lambda c: self.descend(c, descent), [centers], work, deadline)[0]

    def assign(self, centers: Array) -> tuple[Sums, Array]:
        """Return each cluster's exact sums on `rows` and `weights`, and each point's label."""
        rows = frozen(self.rows.astype(np.float64))
        prepared = self.objective.prepare_centers(centers, len(self))
        return self.objective.assign(rows, frozen(self.weights), prepared)[:2]

    def pooled(self, radius: float, fewest: int) -> Self:
        """Return an engine in the same coordinates on fewer points, or this one.

        Points within `radius` times the typical squared distance to a centre of `first` may be
        replaced by their mean, so long as `fewest` remain.
        """
        return self

    def close(self) -> None:  # noqa: B027
        """Free what only a search needs. Afterwards it only converts centres and costs."""

    def pass_work(self, k: int) -> float:
        """Estimate a pass with `k` centres, in multiply-adds."""
        return pass_work(len(self), self.rows.shape[1], k)

    def to_data(self, centers: Array) -> Array:
        """Return `centers`, of any leading shape, in the data's units."""
        return centers

    def from_data(self, centers: Array) -> Array:
        """Return `centers` in the engine's coordinates."""
        return centers

    def data_cost(self, cost: float) -> float:
        """Return a cost on `rows` and `weights` in the data's units."""
        return cost
