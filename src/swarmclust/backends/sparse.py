"""Rows in a SciPy sparse matrix. They are never made dense; only centres are."""

import numpy as np

from swarmclust.backends.base import LARGEST_VALUE, Block, bad_value, mark_zero_rows
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.sparse_passes import (
    cluster_sums,
    nearest,
    prepare_centers,
    sparse_pass_work,
)
from swarmclust.backends.workers import Workers
from swarmclust.common import clock
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.sparse import exact
from swarmclust.kernels.sparse.rows import SparseRows, scale_to_unit
from swarmclust.kernels.sums import Sums
from swarmclust.objectives import Objective

_BLOCK_VALUES = 2**15  # enough to be worth a thread
_MOST_BLOCKS = 16  # some passes prepare the centres anew for each block
_TIMED_ROWS = 2048  # timing this many takes a few milliseconds
_TIMED_CENTERS = 32  # with this many centres
_CENTER_COPIES = 6  # a step reads or writes all centres as often as preparing them this many times


def _check_values(X: SparseRows) -> None:
    if X.nnz and not max(-X.data.min(), X.data.max()) <= LARGEST_VALUE:
        at = int((np.abs(X.data) <= LARGEST_VALUE).argmin())
        raise bad_value(X.data[at], X.indptr.searchsorted(at, side="right") - 1, X.indices[at])


class SparseBackend(MemoryBackend):
    """Blocks of sparse rows, for SSE in the plane or on the sphere."""

    is_sparse = True
    _X: SparseRows

    def __init__(
        self,
        X: SparseRows,
        weights: Array | None,
        workers: Workers,
        *,
        unit: bool = False,
        dtype: type = np.float64,
    ) -> None:
        _check_values(X)
        self.n_rows, self.n_features = X.shape
        self.workers, self.dtype = workers, dtype
        self._zero_rows = np.flatnonzero(np.diff(X.indptr) == 0) if unit else np.empty(0, np.int64)
        self.n_zero_rows = len(self._zero_rows)
        self._weights: Array = np.ones(len(X)) if weights is None else weights.copy()
        self._weights[self._zero_rows] = 0.0
        if unit:
            values = np.empty(X.nnz)
            scale_to_unit(X.csr(), values)
            X = X.with_values(values)
        self._X, self._labelled = X, None
        self._size = -(-len(X) // min(X.nnz // _BLOCK_VALUES + 1, _MOST_BLOCKS))

    @property
    def row_values(self) -> float:
        return max(self._X.nnz / self.n_rows, 1.0)

    def pass_work(self, n_rows: float, k: int) -> float:
        return sparse_pass_work(n_rows, self.row_values, k)

    def time_row(self, objective: Objective, k: int) -> float:
        """Time some of the rows, and add each row's share of the work on the centres."""
        rows, count = self._X[:_TIMED_ROWS], min(k, _TIMED_CENTERS)
        centers = np.random.default_rng(0).random((count, self.n_features))
        began = clock.now()
        prepared = exact.prepare_centers(centers, rows)
        between = clock.now()
        exact.assign(rows, prepared)
        row = (clock.now() - between) / self.pass_work(len(rows), count) * self.pass_work(1, k)
        return row + _CENTER_COPIES * (between - began) * k / count / self.n_rows

    def _block(self, start: int) -> Block:
        X = self._X[start : start + self._size]
        return Block(X, frozen(self._weights[start : start + len(X)]), start)

    def gather(self) -> tuple[SparseRows, Array]:
        return self._X, self._weights.copy()

    def take(self, positions: Array) -> tuple[SparseRows, Array]:
        return self._X[positions], self._weights[positions]

    def limits(self) -> Array:
        if self._limits is None:
            self._limits = np.zeros((2, self.n_features))
            self._limits[:, self._X.column_counts == self.n_rows] = [[np.inf], [-np.inf]]
            np.minimum.at(self._limits[0], self._X.indices, self._X.data)
            np.maximum.at(self._limits[1], self._X.indices, self._X.data)
        return self._limits

    def _assign(self, centers: Array) -> tuple[Array, Array]:
        return nearest(self._X, prepare_centers(centers, self._X, self.workers), self.workers)

    def sums(self, objective: Objective, centers: Array) -> Sums:
        self._labels, costs = self._assign(centers)
        self._labelled = centers  # a copy would be large, and no caller writes to them
        return cluster_sums(self._X, self._weights, self._labels, costs, centers, self.workers)

    def holds_labels(self, centers: Array) -> bool:
        return False

    def labels(self, centers: Array) -> Array:
        labels = self._labels if centers is self._labelled else self._assign(centers)[0]
        return mark_zero_rows(labels, self._zero_rows)

    def distances(self, centers: Array) -> Array:
        out: Array = np.empty((self.n_rows, len(centers)), self.dtype)
        prepared = prepare_centers(centers, self._X, self.workers)
        self.map(
            lambda block: exact.measure_distances(
                block.X, prepared, out[block.start : block.start + len(block.X)]
            ),
            k=2 * len(centers),
        )
        return out
