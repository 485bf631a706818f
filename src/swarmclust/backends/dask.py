"""Rows in a Dask array or frame. They stay on the workers, and are read again for each pass.

Nothing is persisted, so data larger than the cluster's memory stream through it. Every task is a
pure function of its partition, so a task repeated after a worker's death gives the same answer.
"""

import sys
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import DTypeLike

from swarmclust.backends import partitions
from swarmclust.backends.base import (
    WEIGHT_REMEDY,
    Backend,
    Block,
    Fill,
    Result,
    block_labels,
    block_limits,
    heaviest_weight,
    lanes_type,
    make_block,
    refuse_heavier,
    warn_of_zero_rows,
)
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.exact import PreparedCenters, prepare_centers


class _RowFormat(NamedTuple):
    """What a task needs to make a block of a partition."""

    n_features: int
    unit: bool
    matrix: Array | None = None

    def block(self, rows: Array, weights: Array, start: int) -> Block:
        """Return the rows as a fit sees them."""
        if self.matrix is not None:
            block_limits(make_block(rows, weights, 0, unit=False))  # Mapping spreads a bad value.
            rows = rows @ self.matrix
        return make_block(rows, weights, start, unit=self.unit)


def _checked(partition: Any, form: _RowFormat, place: str) -> tuple[Block, Array]:
    try:
        rows = partitions.as_rows(partition, form.n_features)
        block = form.block(rows, np.empty(0), 0)
        return block, block_limits(block)
    except ValueError as error:
        raise ValueError(f"In {place}: {error}") from None


def _inspect(form: _RowFormat, partition: Any, number: int) -> tuple[int, int, Array | None]:
    """Return a partition's rows, its rows without a direction, and its limits."""
    partitions.refuse_sparse(partition)
    if not len(partition):
        return 0, 0, None
    block, limits = _checked(partition, form, f"partition {number}")
    return len(partition), len(block.zero_rows), limits


def _apply(
    function: Callable[..., Any],
    form: _RowFormat,
    heaviest: float,
    partition: Any,
    weights: Any,
    start: int,
    n: int,
) -> Any:
    X = partitions.as_rows(partition, form.n_features)
    if len(X) != n:
        raise ValueError(
            f"A partition of X had {n} rows, and now has {len(X)}. A fit reads X several times, so "
            "seed what is random in it, or persist() it."
        )
    weights = np.ones(n) if weights is None else np.ma.asarray(weights, np.float64).filled(np.nan)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape} for a partition of {n} rows.")
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight is bad at row {start + is_valid.argmin()}. {WEIGHT_REMEDY}"
        )
    refuse_heavier(weights, heaviest, start)
    return function(form.block(X, weights, start))


def _task(function: Callable[..., Any], name: str) -> Any:
    """Return `function` delayed, with a new key for each call.

    Under ``delayed_pure``, a key would depend on the name and the partition alone, and a cluster
    would answer one pass with the results of another.
    """
    return delayed(function, name=f"swarmclust-{name}", pure=False)


def _rows_at(block: Block, positions: Array | None) -> tuple[Array, Array]:
    if positions is None:
        return block.X, block.weights
    first, last = np.searchsorted(positions, [block.start, block.start + len(block.X)])
    rows = positions[first:last] - block.start
    return block.X[rows], block.weights[rows]


class _Answer(NamedTuple):
    """A function of a block, as a task of a lazy result. `blank` is its result for no rows."""

    function: Callable[[Block], Array]
    blank: Array
    form: _RowFormat

    def _values(self, partition: Any, place: str) -> Array:
        partitions.refuse_sparse(partition)
        if not len(partition):
            return self.blank
        return self.function(_checked(partition, self.form, place)[0])

    def for_array(self, partition: Array, block_id: tuple[int, ...] = (0,)) -> Array:
        return self._values(partition, f"partition {block_id[0]}")

    def for_frame(self, partition: Any) -> Any:
        import pandas as pd

        index = partition.index
        values = self._values(partition, f"the partition whose index starts {index[:1].tolist()}")
        return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index)


def _labels_with_warning(block: Block, prepared: PreparedCenters) -> Array:
    # On a cluster, only the `warn` of Dask's own reaches the client.
    warn_of_zero_rows(len(block.zero_rows), sys.modules.get("distributed", warnings).warn)
    return block_labels(block, prepared)


def _per_center(fill: Fill, prepared: PreparedCenters, dtype: DTypeLike, block: Block) -> Array:
    out = np.empty((len(block.X), len(prepared.means)), dtype)
    fill(block.X, prepared, out)
    return out


class DaskBackend(Backend):
    """A block is a partition, and a pass one round on the active scheduler."""

    most_steps = 8
    is_in_memory = False

    def __init__(self, X: Any, weights: Any, workers: Workers, *, unit: bool = False) -> None:
        self._X, self._weights = partitions.as_matrix(X), weights
        self.workers, self.n_features = workers, self._X.shape[1]
        self._form = _RowFormat(self.n_features, unit)
        self.dtype = lanes_type(np.asarray(self._X._meta).dtype)
        self._local: MemoryBackend | None = None

    @cached_property
    def _partitions(self) -> tuple[list[Any], list[Any] | None]:
        """The rows, and their weights if those are a column of the same frame."""
        if partitions.are_of_one_frame(self._X, self._weights):
            return partitions.split_together(self._X, self._weights)
        parts = self._X.to_delayed()
        return list(parts.ravel()) if isinstance(self._X, da.Array) else parts, None

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        """Check the rows and count them, in one pass."""
        task = _task(partial(_inspect, self._form), "check")
        tasks = [task(rows, number) for number, rows in enumerate(self._partitions[0])]
        lengths, zero_rows, limits = zip(*compute(*tasks), strict=True)
        self.n_zero_rows = sum(zero_rows)
        if not any(lengths):
            raise ValueError("X has no rows. Check the filter or the files that it comes from.")
        lows, highs = np.stack([pair for pair in limits if pair is not None], axis=1)
        self._limits = np.array([lows.min(axis=0), highs.max(axis=0)])
        return lengths

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return sum(self._lengths)

    @cached_property
    def _inputs(self) -> list[tuple[Any, Any, int, int]]:
        """Each partition that has rows, with its weights, first row's position and length."""
        (rows, weights), lengths = self._partitions, self._lengths
        if self._weights is None:
            weights = [None] * len(rows)
        elif weights is None:
            weights = partitions.split_by_position(self._X, self._weights, lengths)
        starts = np.cumsum([0, *lengths[:-1]]).tolist()
        return [item for item in zip(rows, weights, starts, lengths, strict=True) if item[-1]]

    def limits(self) -> Array:
        self._lengths  # noqa: B018 (counting the rows finds their limits too)
        return super().limits()

    def map(self, function: Callable[..., Result], *args: Any, k: int = 0) -> list[Result]:
        if self._local is not None:
            return self._local.map(function, *args, k=k)
        heaviest = heaviest_weight(self.n_rows, self.limits())
        apply = partial(_apply, lambda block: function(block, *args), self._form, heaviest)
        task = _task(apply, "pass")
        return list(compute(*(task(*item) for item in self._inputs)))

    def take(self, positions: Array | None) -> tuple[Array, Array]:
        rows, weights = map(np.concatenate, zip(*self.map(_rows_at, positions), strict=True))
        return frozen(rows), weights

    def gather(self) -> tuple[Array, Array]:
        """Data this small are their own coreset, so the rest of the fit needs no more rounds."""
        if self._local is None:
            self._local = MemoryBackend(*self.take(None), self.workers)
            self.most_steps = self._local.most_steps
        return self._local.gather()

    def mapped(self, matrix: Array) -> "DaskBackend":
        backend = DaskBackend(self._X, self._weights, self.workers)
        backend._form = self._form._replace(matrix=matrix)
        return backend

    def map_lazily(self, function: Callable[[Block], Array], blank: Array) -> Any:
        """Return ``function(block)`` for all rows, lazily. `blank` is its result for no rows.

        A frame gives a series or frame with its index, which Dask keeps beside the frame's rows.
        """
        answer = _Answer(function, blank, self._form)
        if not isinstance(self._X, da.Array):
            return self._X.map_partitions(answer.for_frame, meta=answer.for_frame(self._X._meta))
        chunks = self._X.chunks[0], blank.shape[1:]
        shape = {"drop_axis": 1} if blank.ndim == 1 else {"chunks": chunks}
        result = self._X.map_blocks(answer.for_array, meta=blank, dtype=blank.dtype, **shape)
        if "_lengths" in vars(self):
            return da.Array(
                result.dask, result.name, (self._lengths, *result.chunks[1:]), meta=blank
            )
        return result

    def labels(self, centers: Array) -> Any:
        """Unless a fit has counted them, each partition warns of its rows without a direction."""
        label = block_labels if self.n_zero_rows else _labels_with_warning
        prepared = prepare_centers(centers, n_rows=np.inf)  # counting the rows would take a pass
        return self.map_lazily(partial(label, prepared=prepared), np.empty(0, np.int32))

    def per_center(self, fill: Fill, centers: Array, dtype: DTypeLike) -> Any:
        function = partial(_per_center, fill, prepare_centers(centers, np.float64), dtype)
        return self.map_lazily(function, np.empty((0, len(centers)), dtype))
