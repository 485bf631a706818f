"""A summary of bounded size of all the batches seen so far.

Batches wait as they are until the summary is full. They are then reduced to a coreset of as many
points as their share of all the weight deserves, and join the points of earlier batches. Those are
reduced again only once they have doubled, which takes most of a tripling of the weight. So the
error of sampling stays that of a few samples however long the stream is, where resampling
everything at each batch would add it up.
"""

from dataclasses import dataclass

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.kernels.sparse.rows import SparseRows
from swarmclust.search.effort import EFFORTS, STREAM_EFFORT, Effort
from swarmclust.search.settings import Settings
from swarmclust.search.summary import WeightedRows, summarise

# A reduced summary has this many times the points of a fit's least sample, since no pass over all
# rows will correct its centres. Sampling m points a cluster raises the cost by about 1 / m.
_DENSITY = 8
_FEWEST_CLUSTERS = 8  # it has points for this many, so that small clusters are among them
_MOST_VALUES = 2**25  # 256 MiB, unless that leaves fewer than `_FEWEST_POINTS` a cluster
_FEWEST_POINTS = 16
_FULL = 3  # times that size: once so many points are held, the waiting ones are reduced
_DOUBLED = 2  # times that size: so many reduced points are reduced again
_LEAST_SHARE = 1 / 64  # of that size, for late batches: they may hold a new cluster
_MOST_WAITING = 64  # batches; more are joined into one, so that adding one stays quick


def stream_effort(effort: Effort) -> Effort:
    """Return the effort for a search of the summary, which is repeated as batches arrive."""
    return STREAM_EFFORT if effort is EFFORTS["balanced"] else effort


@dataclass(frozen=True)
class Stream:
    """Weighted points whose cost, at any centres, is about that of all batches so far.

    Attributes:
        reduced: What is left of earlier batches.
        waiting: The latest ones, whole.
    """

    reduced: tuple[WeightedRows, ...] = ()
    waiting: tuple[WeightedRows, ...] = ()

    @property
    def is_sparse(self) -> bool:
        """Whether any batch was, which makes all its points so."""
        return any(isinstance(part.rows, SparseRows) for part in self.reduced + self.waiting)

    def points(self) -> WeightedRows:
        """Return everything that it holds."""
        return WeightedRows.merge(*self.reduced, *self.waiting)

    def add(
        self, batch: WeightedRows, k: int, settings: Settings, workers: Workers, seed: int
    ) -> "Stream":
        """Return the summary of `batch` too, for a search for `k` centres."""
        if not batch.weights.all():
            kept = np.flatnonzero(batch.weights)
            batch = WeightedRows(batch.rows[kept], batch.weights[kept])
        rows, waiting = batch.rows, (*self.waiting, batch)
        values = max(rows.nnz / len(rows), 1) if isinstance(rows, SparseRows) else rows.shape[1]
        wanted = _DENSITY * settings.effort.rows_per_cluster * max(k, _FEWEST_CLUSTERS)
        size = int(max(min(wanted, _MOST_VALUES / values), _FEWEST_POINTS * k))
        if sum(len(part.weights) for part in self.reduced + waiting) <= _FULL * size:
            is_short = len(waiting) < _MOST_WAITING
            return Stream(self.reduced, waiting if is_short else (WeightedRows.merge(*waiting),))

        def reduce(points: WeightedRows, size: int, seed: int) -> WeightedRows:
            backend = points.backend(workers)
            return summarise(backend, settings.objective, k, size, seed).weighted_rows

        new = WeightedRows.merge(*waiting)
        share = new.weights.sum() / sum(part.weights.sum() for part in (new, *self.reduced))
        count = max(int(max(share, _LEAST_SHARE) * size), 2 * k)
        points = WeightedRows.merge(*self.reduced, reduce(new, count, seed))
        is_doubled = len(points.weights) > _DOUBLED * size
        return Stream((reduce(points, size, seed + 1) if is_doubled else points,))
