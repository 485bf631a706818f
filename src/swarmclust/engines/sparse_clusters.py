"""Clusters of sparse points, whose every step is shared among threads.

A point's move changes the prices of all later ones. So a large sweep goes through the points in a
few *batches*: threads find each point's best cluster while the sums stand still, and the few points
that would move are then priced again and moved, in order.
"""

from itertools import pairwise

import numpy as np

from swarmclust.backends.sparse_passes import sparse_pass_work
from swarmclust.backends.workers import Workers
from swarmclust.common.sampling import draw_evenly
from swarmclust.engines.stepwise import Clusters
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.lanes import STRIP
from swarmclust.kernels.local_search import LEAST_DRAW
from swarmclust.kernels.sparse import hartigan, merging
from swarmclust.kernels.sparse.hartigan import COUNT, SIZE, YIELD, SparsePartition, SparsePoints

_BATCHES = 12  # with fewer, a sweep gains less; with more, threads wait on each other
_BATCHED_WORK = 2e8  # multiply-adds: the batches of a shorter sweep would not pay for threads
_GRAM_SAVING = 4  # the sums hold about this many times fewer values than the points do
# Noise on merges is this over k, since with few clusters few merges come close to the cheapest.
_NOISE = 6.0


def draw_distinct(chances: Array, count: int, rng: np.random.Generator) -> Array:
    """Return up to `count` different positions, drawn by `chances`."""
    drawn = np.unique(draw_evenly(chances, count, rng))
    return drawn[chances[drawn] > 0]


class SparseClusters(Clusters):
    """A partition of sparse points, with its clusters numbered from 0 without gaps."""

    def __init__(
        self, points: SparsePoints, d: int, slots: int, seed: int, workers: Workers
    ) -> None:
        self._points, self._workers = points, workers
        self._rng, self._noise = np.random.default_rng([seed, slots]), 0.0
        n, slots = len(points.weights), padded(slots, STRIP)
        sums, totals, room = (aligned((lines, slots), np.float64) for lines in (d, 4, 2))
        totals[YIELD] = np.inf
        self.labels, self._targets = np.full((2, n), -1, np.int32)
        self._partition = SparsePartition(sums, totals, self.labels, np.zeros(n), room)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._partition.totals[COUNT]))

    @property
    def cost(self) -> float:
        return float(hartigan.measure_cost(self._points, self._partition, len(self)))

    def _work(self, n_points: float, k: int) -> float:
        return sparse_pass_work(n_points, len(self._points.rows.values) / len(self.labels), k)

    def relabel(self, labels: Array) -> None:
        """Take the partition that `labels` give, renumbering as few points as closes their gaps."""
        is_used = np.bincount(labels) > 0
        count, numbers = np.count_nonzero(is_used), np.arange(len(is_used), dtype=np.int32)
        numbers[count:][is_used[count:]] = np.flatnonzero(~is_used[:count])
        labels, n_slots = numbers[labels], self._partition.totals.shape[1]
        moved = np.flatnonzero(labels != self.labels)
        self._workers.for_spans(
            lambda start, stop: hartigan.move_sums(
                self._points, self._partition, moved, labels, start, stop
            ),
            n_slots,
            self._work(len(moved) + 1, 2 * STRIP) / n_slots,
            STRIP,
        )
        self.labels[:] = labels

    def sweep(self) -> None:
        points, partition, count = self._points, self._partition, len(self)
        n, flags = len(self.labels), self._workers.stop
        if self._work(n, count) < _BATCHED_WORK:
            hartigan.sweep(points, partition, count, flags)
            return
        for first, last in pairwise(n * batch // _BATCHES for batch in range(_BATCHES + 1)):
            self._find_targets(first, last, count)
            hartigan.move_to_targets(points, partition, self._targets, first, last)

    def _find_targets(self, first: int, last: int, count: int) -> None:
        def find(start: int, stop: int) -> None:
            room = aligned(self._partition.room.shape, np.float64)
            partition, span = self._partition._replace(room=room), (first + start, first + stop)
            flags = self._workers.stop
            hartigan.find_targets(self._points, partition, count, self._targets, *span, flags)

        self._workers.for_spans(find, last - first, self._work(1, count))

    def grow(self, count: int, rng: np.random.Generator) -> None:
        """Also put noise on the prices of merges, since the cheapest often only undoes this."""
        self._noise = _NOISE / (self._rng.random() + LEAST_DRAW)
        drawn = draw_distinct(self._points.weights * self._partition.costs, count, rng)
        labels = self.labels.copy()
        labels[drawn] = len(self) + np.arange(len(drawn))
        self.relabel(labels)

    def merge(self, count: int) -> None:
        sums, before = self._partition.sums, len(self)
        if before <= count:
            return
        gram = aligned((before, padded(before, STRIP)), np.float64)
        self._workers.for_spans(
            lambda start, stop: merging.multiply_sums(sums, start, stop, gram),
            before,
            self._work(len(self.labels), before) / before / _GRAM_SAVING,
            STRIP,
        )
        sizes = self._partition.totals[SIZE, :before].copy()
        factors = 1 + self._noise / count * self._rng.random(before)
        partners, into = np.empty((2, before), np.int64)
        state = merging.Merging(gram, sizes, factors, partners, np.empty(before), into)
        merging.merge_down(self._points.is_spherical, state, count, self._workers.stop)
        self.relabel(into[self.labels])

    def save(self) -> Array:
        return self.labels.copy()

    def restore(self, saved: Array) -> None:
        self.relabel(saved)
