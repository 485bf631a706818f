"""Rows in a Dask array or frame. They stay on the workers, and are read again for each pass.

Nothing is persisted, so data larger than the cluster's memory stream through it. Every task is a
pure function of its partition, so a task repeated after a worker's death gives the same answer.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import DTypeLike

from swarmclust.backends.base import (
    Backend,
    Block,
    Fill,
    Result,
    block_labels,
    block_limits,
    lanes_type,
    make_block,
)
from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.exact import Targets, aim_at


def as_matrix(X: Any) -> Any:
    """Return a Dask array or frame as a numeric array of whole rows.

    Raises:
        ValueError: It has text or no columns, or is not two-dimensional.
    """
    if X.ndim != 2 or not X.shape[1] > 0:
        raise ValueError("X must be two-dimensional, with a known number of columns. Reshape it.")
    is_array = isinstance(X, da.Array)
    dtypes = {"X": X.dtype} if is_array else dict(X.dtypes)
    for name, dtype in dtypes.items():
        if dtype.kind not in "biuf":
            raise ValueError(f"{name!r} holds {dtype}, not numbers. Leave it out or encode it.")
    if is_array:
        return X.rechunk({1: -1})
    return X.astype(lanes_type(*dtypes.values())).to_dask_array()


def _checked(X: Array, number: int, unit: bool) -> tuple[Block, Array]:
    try:
        block = make_block(X, np.empty(0), 0, unit=unit)
        return block, block_limits(block)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _inspect(X: Array, number: int, unit: bool) -> tuple[int, Array | None]:
    return len(X), _checked(X, number, unit)[1] if len(X) else None


def _apply(function: Callable[..., Any], unit: bool, X: Array, weights: Any, start: int) -> Any:
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        row = start + np.argmin(np.isfinite(weights) & (weights >= 0))
        raise ValueError(f"sample_weight is bad at row {row}. Use finite weights of zero or more.")
    return function(make_block(X, weights, start, unit=unit))


def _with_arguments(function: Callable[..., Any], args: tuple[Any, ...], block: Block) -> Any:
    return function(block, *args)


def _rows_at(block: Block, positions: Array | None) -> tuple[Array, Array]:
    if positions is None:
        return block.X, block.weights
    first, last = np.searchsorted(positions, [block.start, block.start + len(block.X)])
    rows = positions[first:last] - block.start
    return block.X[rows], block.weights[rows]


def _answer(function: Callable[[Block], Array], blank: Array, unit: bool) -> Callable[..., Array]:
    def answer(X: Array, block_id: tuple[int, ...] = (0,)) -> Array:
        return function(_checked(X, block_id[0], unit)[0]) if len(X) else blank

    return answer


def _per_center(fill: Fill, targets: Targets, dtype: DTypeLike, block: Block) -> Array:
    out = np.empty((len(block.X), len(targets.means)), dtype)
    fill(block.X, targets, out)
    return out


class DaskBackend(Backend):
    """A block is a partition, and a pass one round on the active scheduler."""

    most_steps = 8

    def __init__(self, X: Any, weights: Any, workers: Workers, *, unit: bool = False) -> None:
        self._X, self._weights, self._unit = as_matrix(X), weights, unit
        self.workers, self.n_features = workers, self._X.shape[1]
        self.dtype = lanes_type(self._X.dtype)
        self._local: MemoryBackend | None = None

    @cached_property
    def _partitions(self) -> list[Any]:
        return list(self._X.to_delayed().ravel())

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        """Check the rows and count them, in one pass."""
        tasks = [delayed(_inspect)(X, i, self._unit) for i, X in enumerate(self._partitions)]
        lengths, limits = zip(*compute(*tasks), strict=True)
        if not any(lengths):
            raise ValueError("X has no rows. Check the filter or the files that it comes from.")
        lows, highs = np.stack([pair for pair in limits if pair is not None], axis=1)
        self._limits = np.array([lows.min(axis=0), highs.max(axis=0)])
        return lengths

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return sum(self._lengths)

    @cached_property
    def _inputs(self) -> list[tuple[Any, Any, int]]:
        """Each partition that has rows, with its weights and its first row's position."""
        weights: Any = [None] * len(self._lengths)
        if self._weights is not None:
            array = self._weights
            if hasattr(array, "to_dask_array"):
                array = array.to_dask_array()
            array = da.asarray(array if np.ndim(array) else da.full(self.n_rows, array))
            if np.isnan(array.size):
                array = array[...].compute_chunk_sizes()
            if array.shape != (self.n_rows,):
                raise ValueError(
                    f"sample_weight has shape {array.shape}. Give one a row, {self.n_rows} in all."
                )
            weights = array.rechunk((self._lengths,)).to_delayed()
        starts = np.cumsum([0, *self._lengths[:-1]]).tolist()
        inputs = zip(self._partitions, weights, starts, strict=True)
        return [item for item, length in zip(inputs, self._lengths, strict=True) if length]

    def limits(self) -> Array:
        self._lengths  # noqa: B018
        return super().limits()

    def map(self, function: Callable[..., Result], *args: Any, k: int = 0) -> list[Result]:
        if self._local is not None:
            return self._local.map(function, *args, k=k)
        job = partial(_with_arguments, function, args)
        task = delayed(partial(_apply, job, self._unit), name="swarmclust-pass")
        return list(compute(*(task(*item) for item in self._inputs)))

    def _fetch(self, positions: Array | None) -> tuple[Array, Array]:
        rows, weights = map(np.concatenate, zip(*self.map(_rows_at, positions), strict=True))
        return frozen(rows), weights

    def take(self, positions: Array) -> tuple[Array, Array]:
        return self._fetch(positions)

    def gather(self) -> tuple[Array, Array]:
        """Data this small are their own coreset, so the rest of the fit needs no more rounds."""
        if self._local is None:
            self._local = MemoryBackend(*self._fetch(None), self.workers)
            self.most_steps = self._local.most_steps
        return self._local.gather()

    def map_lazily(self, function: Callable[[Block], Array], blank: Array) -> Any:
        """Return the lazy array of ``function(block)``, whose empty result is `blank`."""
        shape = (
            {"drop_axis": 1}
            if blank.ndim == 1
            else {"chunks": (self._X.chunks[0], blank.shape[1:])}
        )
        answer = _answer(function, blank, self._unit)
        result = self._X.map_blocks(answer, meta=blank, dtype=blank.dtype, **shape)
        if "_lengths" in vars(self):
            return da.Array(
                result.dask, result.name, (self._lengths, *result.chunks[1:]), meta=blank
            )
        return result

    def labels(self, centers: Array) -> Any:
        return self.map_lazily(
            partial(block_labels, targets=aim_at(centers)), np.empty(0, np.int32)
        )

    def per_center(self, fill: Fill, centers: Array, dtype: DTypeLike) -> Any:
        function = partial(_per_center, fill, aim_at(centers, np.float64), dtype)
        return self.map_lazily(function, np.empty((0, len(centers)), dtype))
