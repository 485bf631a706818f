"""Merging equal rows."""

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.ordering import hash_rows, merge_repeats
from swarmclust.kernels.sparse.rows import SparseRows

_HASHING_WORK = 60  # multiply-adds that hashing one value is worth


def distinct_rows(
    X: Array, weights: Array, workers: Workers, *, places: Array | None = None
) -> Array:
    """Return the position of the first of each set of equal rows, leaving out those of no weight.

    Each gains its repeats' `weights`, in place. A uint32 array `places` is set to the position of
    the first row that equals each row.
    """
    n, d = X.shape
    hashes, first = np.empty(n, np.uint32), np.empty(n, np.uint32)
    count = max(int(np.count_nonzero(weights)), 1)
    work = _HASHING_WORK * d * count / max(n, 1)
    workers.for_spans(lambda start, stop: hash_rows(X, start, stop, weights, hashes), n, work)
    table = np.zeros((1, 3 * count), np.uint32)  # a third full, so that few probes collide
    places = first[:0] if places is None else places
    return first[: merge_repeats(X, hashes, weights, table, first, places)]


def distinct_sparse_rows(X: SparseRows, weights: Array) -> Array:
    """Do the same for sparse rows. They come in the order of their hashes, whatever theirs was."""
    factors = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    # A round number ends in zero bits, which a product would keep. Swapping puts them first.
    hashes = X.with_values(X.data.view(np.uint64).byteswap()) @ factors
    order = np.flatnonzero(weights)
    order = order[hashes[order].argsort(kind="stable")]
    is_first, tied = np.ones(len(order), bool), np.flatnonzero(np.diff(hashes[order]) == 0)
    is_first[tied + 1] = (X[order[tied + 1]] != X[order[tied]]).sum(axis=1) > 0
    weights[order[is_first]] = np.add.reduceat(weights[order], np.flatnonzero(is_first))
    return order[is_first]
