"""Dask input as partitions of whole rows, each with its weights.

A shuffle (`sort_values`, `merge`, `set_index` and the like) gives its rows in a new order each time
it is computed, and Dask may cut each selection of a frame's columns into other partitions. So what
belongs to a frame's rows stays in one expression with them, and is never matched by position.
"""

from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed
from scipy import sparse

from swarmclust.backends.base import WEIGHT_REMEDY
from swarmclust.common.missing import holds_numbers, refuse_missing
from swarmclust.kernels.arrays import Array

# How Dask names the tasks that send rows off in a shuffle on disk, one between workers, and a join.
_SHUFFLE_TASKS = ("shuffle-partition-", "shuffle-transfer-", "hash-join-transfer-")
_UNMATCHED = (
    "sample_weight cannot be matched to the rows of X: a Dask shuffle (sort_values, merge, "
    "set_index or the like) orders its rows anew each time. Pass columns of one frame, as in "
    "fit(frame[columns], sample_weight=frame['weight']), or persist() the frame first."
)


def refuse_sparse(partition: Any) -> None:
    """Refuse a sparse partition, which the `meta` of a Dask array need not announce."""
    if sparse.issparse(partition):
        raise TypeError(
            "The Dask array X has sparse chunks, and sparse rows must be in memory. Pass "
            "X.compute(), or compute each of X.blocks in turn and give it to partial_fit."
        )


def as_matrix(X: Any) -> Any:
    """Return a Dask array as one of whole rows, or a frame as one of floats.

    Raises:
        ValueError: It has text or no columns, or is not two-dimensional.
    """
    refuse_sparse(X._meta)
    if X.ndim != 2 or not X.shape[1] > 0:
        raise ValueError("X must be two-dimensional, with a known number of columns. Reshape it.")
    is_array = isinstance(X, da.Array)
    dtypes = {"X": X.dtype} if is_array else dict(X.dtypes)
    for name, dtype in dtypes.items():
        if dtype.kind not in "biuf" and not holds_numbers(dtype):
            raise ValueError(f"{name!r} holds {dtype}, not numbers. Leave it out or encode it.")
    if is_array:
        return X.rechunk({1: -1})
    is_float32 = all(dtype == np.float32 for dtype in dtypes.values())
    return X.astype(np.float32 if is_float32 else np.float64)


def as_rows(partition: Any, n_features: int) -> Array:
    """Return a computed partition as an array. Dask itself never checks its declared shape."""
    refuse_missing(partition, "X")
    rows = np.asarray(partition)
    if rows.ndim != 2 or (len(rows) and rows.shape[1] != n_features):
        raise ValueError(
            f"X is declared to have {n_features} columns, but a partition has shape {rows.shape}. "
            "Correct the shape, chunks or meta that X was made with."
        )
    return rows


def _count_shuffles(collection: Any) -> int:
    if not is_dask_collection(collection):
        return 0
    if hasattr(collection, "to_dask_array"):
        collection = collection.to_dask_array()  # its graph is the optimised one
    names = {key[0] if isinstance(key, tuple) else key for key in collection.__dask_graph__()}
    return sum(str(name).startswith(_SHUFFLE_TASKS) for name in names)


def are_of_one_frame(X: Any, weights: Any) -> bool:
    """Whether `weights` is a Dask series with the partitions of the frame `X`."""
    if isinstance(X, da.Array) or not hasattr(weights, "expr") or weights.ndim != 1:
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(X.expr, weights.expr))


def _append_weights(rows: Any, weights: Any) -> Any:
    if len(weights) != len(rows):
        raise ValueError(
            f"sample_weight has {len(weights)} values for a partition of {len(rows)} rows. "
            "Filter the frame first, then take both X and the weights from it."
        )
    numbered = rows.set_axis(range(rows.shape[1]), axis=1)  # so that no name can clash
    return numbered.assign(weight=weights.to_numpy(np.float64, na_value=np.nan))


def _split_weights(partition: Any) -> tuple[Any, Array]:
    return partition.iloc[:, :-1], partition["weight"].to_numpy()


def split_together(X: Any, weights: Any) -> tuple[list[Any], list[Any]]:
    """Return the delayed partitions of a frame, and those of a series of the same frame."""
    both = X.map_partitions(_append_weights, weights, meta=_append_weights(X._meta, weights._meta))
    shuffles = _count_shuffles(both)
    if shuffles > 1 and shuffles > max(_count_shuffles(X), _count_shuffles(weights)):
        raise ValueError(_UNMATCHED)  # the optimiser gave each a shuffle of its own
    pairs = [delayed(_split_weights, nout=2, pure=False)(part) for part in both.to_delayed()]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def split_by_position(X: Any, weights: Any, lengths: tuple[int, ...]) -> list[Any]:
    """Return `weights` in delayed pieces as long as the partitions of `X`."""
    n_rows = sum(lengths)
    if np.ndim(weights) == 0:
        weights = da.full(n_rows, weights)
    elif _count_shuffles(X) or _count_shuffles(weights):
        raise ValueError(_UNMATCHED)
    if hasattr(weights, "to_dask_array"):
        weights = weights.astype(np.float64).to_dask_array()
    refuse_missing(weights, "sample_weight", WEIGHT_REMEDY)
    array = da.asanyarray(weights)
    if np.isnan(array.size):
        array = array[...].compute_chunk_sizes()
    if array.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {array.shape}. Give one a row, {n_rows} in all.")
    return list(array.rechunk((lengths,)).to_delayed())
