"""Rows in this process's memory, or mapped into it from a file."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.backends.base import (
    Backend,
    Block,
    Fill,
    Result,
    as_lanes_input,
    block_labels,
    lanes_type,
    make_block,
    mark_zero_rows,
)
from swarmclust.backends.converted import ConvertedRows
from swarmclust.backends.relabelling import find_change, relabel
from swarmclust.backends.workers import Workers
from swarmclust.common import clock
from swarmclust.common.labels import sorted_runs
from swarmclust.kernels.arrays import Array, frozen, padded
from swarmclust.kernels.exact import PreparedCenters, prepare_centers, tally_listed
from swarmclust.kernels.few_rows import label_few_rows
from swarmclust.kernels.lanes import TILE
from swarmclust.kernels.sums import DISTANCE, WORST, Sums, empty_sums
from swarmclust.objectives import Objective

_BLOCK_VALUES = 2**19
_BLOCK_ROWS = 2**16
_FEWEST_BLOCK_ROWS = 2**11
# From this many rows, the blocks come in fours, so that two or four threads finish together.
_MANY_ROWS = 2**15
_ROWS_A_SUM = 16  # with fewer rows a centre, the blocks' sums would take much time and memory
_MOST_CONVERTED = 2**14  # rows: a copy of so few is small, and can be sorted
_ONES = np.ones(_BLOCK_ROWS)


class MemoryBackend(Backend):
    """Blocks of an array. Their size depends on its shape alone, so sums never vary with threads.

    A block of another type or order is converted when it is used, never the array as a whole.
    """

    _whole: Block | None = None  # the only block, if there is just one

    def __init__(
        self, X: Array, weights: Array | None, workers: Workers, *, unit: bool = False
    ) -> None:
        self.n_rows, self.n_features = X.shape
        self.workers, self.dtype = workers, lanes_type(X.dtype)
        most = min(max(_BLOCK_VALUES // self.n_features, _FEWEST_BLOCK_ROWS), _BLOCK_ROWS)
        count = -(-self.n_rows // most)
        if self.n_rows >= _MANY_ROWS:
            count = padded(count, 4)
        self._size = padded(-(-self.n_rows // count), TILE)
        self._X, self._unit = X, unit
        self._weights = weights
        self._labels = np.empty(self.n_rows, np.int32)
        self._labelled: Array | None = None  # the centres of the last pass, which gave `_labels`
        if count == 1:
            self._whole = self._block(0)

    def _block(self, start: int) -> Block:
        if self._whole is not None:
            return self._whole
        rows = slice(start, start + self._size)
        X = self._X[rows]
        weights = _ONES[: len(X)] if self._weights is None else self._weights[rows]
        return make_block(X, weights, start, unit=self._unit, labels=self._labels[rows])

    def map(self, function: Callable[..., Result], *args: Any, k: int = 0) -> list[Result]:
        return self.workers.map(
            lambda start: function(self._block(start), *args),
            range(0, self.n_rows, self._size),
            self.pass_work(self._size, k),
        )

    def time_pass(self, objective: Objective, centers: Array) -> float:
        """Add the time of converting each block, once for its labels and once for its sums."""
        began = clock.now()
        self._block(0)
        converting = 2 * (clock.now() - began) * self.n_rows / self._size / self.workers.n_threads
        return converting + super().time_pass(objective, centers)

    def gather(self) -> tuple[Array, Array]:
        if self._whole is not None:
            return self._whole.X, self._whole.weights.copy()
        if not self._unit:
            weights = np.ones(self.n_rows) if self._weights is None else self._weights.copy()
            return as_lanes_input(self._X), weights
        parts = self.map(lambda block: (block.X.astype(self.dtype, copy=False), block.weights))
        rows, weights = map(np.concatenate, zip(*parts, strict=True))
        return frozen(rows), weights

    def view(self) -> tuple[Array | ConvertedRows, Array]:
        if self.n_rows <= _MOST_CONVERTED or not (self._unit or self._X.itemsize < 4):
            return self.gather()
        self.limits()
        weights = np.ones(self.n_rows) if self._weights is None else self._weights.copy()
        if self.n_zero_rows:
            weights = np.concatenate(self.map(lambda block: block.weights))
        return ConvertedRows(frozen(self._X), self._unit), weights

    def _weights_at(self, positions: Array) -> Array:
        return np.ones(len(positions)) if self._weights is None else self._weights[positions]

    def take(self, positions: Array) -> tuple[Array, Array]:
        block = make_block(self._X[positions], self._weights_at(positions), 0, unit=self._unit)
        return block.X, block.weights.copy()

    def mapped(self, matrix: Array) -> "MemoryBackend":
        self.limits()
        rows = np.empty((self.n_rows, self.n_features))
        self.map(
            lambda block: np.matmul(block.X, matrix, out=rows[block.start :][: len(block.X)]),
            k=self.n_features,
        )
        backend = MemoryBackend(rows, self._weights, self.workers)
        backend.dtype = self.dtype
        return backend

    def sums(self, objective: Objective, centers: Array) -> Sums:
        earlier, self._labelled = self._labelled, centers.copy()
        has_few_rows = len(centers) * _ROWS_A_SUM > self._size and self._whole is None
        if not (has_few_rows and objective.is_crisp):
            return super().sums(objective, centers)
        prepared = objective.prepare_centers(centers, self.n_rows)
        if earlier is not None and (change := find_change(earlier, centers, self.n_rows)):
            self._labels[:] = np.concatenate(self.map(relabel, prepared, change, k=len(change.new)))
        else:
            self._labels[:] = self._find_labels(prepared)
        return self._sums_by_cluster(objective, prepared)

    def _sums_by_cluster(self, objective: Objective, prepared: PreparedCenters) -> Sums:
        """Add up the labelled rows, each cluster's on one thread and in their own order."""
        clusters = self._labels.clip(0)  # a row without a direction has no weight either
        order, bounds = sorted_runs(clusters)
        sums = empty_sums(len(prepared.means), self.n_features, near=objective.code == DISTANCE)

        def add_clusters(*places: int) -> None:
            """Add the clusters that begin between two places in the order."""
            first, last = bounds[bounds.searchsorted(places)].tolist()
            for start in range(first, last, self._size):
                positions = order[start : min(start + self._size, last)]
                rows, listed, weights = self._reach(positions)
                labels = clusters[positions]
                tally_listed(objective.code, rows, listed, weights, labels, prepared.means, sums)

        self.workers.for_spans(add_clusters, self.n_rows, self.pass_work(1, 0))
        sums.totals[0, WORST] = sums.totals[:, WORST].max()
        return sums

    def _reach(self, positions: Array) -> tuple[Array, Array, Array]:
        """Return an array that holds the rows at `positions`, their places in it and their weights.

        Rows that kernels can read where they lie are not copied.
        """
        X, flags = self._X, self._X.flags
        if (
            self._unit
            or X.dtype != lanes_type(X.dtype)
            or not (flags.c_contiguous and flags.aligned)
        ):
            rows, weights = self.take(positions)
            return rows, np.arange(len(rows)), weights
        return frozen(X), positions, self._weights_at(positions)

    def _find_labels(self, prepared: PreparedCenters) -> Array:
        return np.concatenate(self.map(block_labels, prepared, k=len(prepared.means)))

    def holds_labels(self, centers: Array) -> bool:
        return self._labelled is not None and np.array_equal(centers, self._labelled)

    def labels(self, centers: Array) -> Array:
        if self.holds_labels(centers):
            return self._labels
        return self._find_labels(prepare_centers(centers, n_rows=self.n_rows))

    def quick_labels(self, centers: Any) -> Array | None:
        is_plain = type(centers) is np.ndarray and centers.dtype in (np.float32, np.float64)
        is_shaped = is_plain and centers.shape[1:] == (self.n_features,) and len(centers) > 0
        if self._whole is None or not is_shaped:
            return None
        labels = label_few_rows(self._whole.X, centers, self.workers.for_spans)
        return None if labels is None else mark_zero_rows(labels, self._whole.zero_rows)

    def per_center(self, fill: Fill, centers: Array, dtype: DTypeLike) -> Array:
        out = np.empty((self.n_rows, len(centers)), dtype)
        prepared = prepare_centers(centers, np.float64)
        self.map(
            lambda block: fill(block.X, prepared, out[block.start : block.start + len(block.X)]),
            k=4 * len(centers),
        )
        return out


def even_positions(n_rows: int, size: int) -> Array:
    """Return `size` sorted positions, spread evenly but in step with no period of the rows."""
    golden = np.arange(size) * (5**0.5 - 1) / 2 % 1
    return np.sort((golden * n_rows).astype(np.int64))


def thinned(backend: Backend, size: int) -> Backend:
    """Return about `size` rows spread over the checked `backend`, or all if it has few more."""
    backend.limits()
    kind: Any = type(backend) if backend.is_sparse else MemoryBackend
    if backend.n_rows <= 1.5 * size:
        return kind(*backend.gather(), backend.workers)
    rows, weights = backend.take(even_positions(backend.n_rows, size))
    return kind(rows, weights if weights.any() else None, backend.workers)
