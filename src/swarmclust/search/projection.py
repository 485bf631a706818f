"""Wide rows seen along their leading principal axes, when there is no time for all columns."""

import numpy as np
from scipy import sparse

from swarmclust.kernels.arrays import Array

AXES = 32

_AXIS_ROWS = 1024


def project(rows: Array, rng: np.random.Generator) -> Array:
    """Return `rows` along about their first principal axes, found by subspace iteration."""
    some = rows[:: max(1, len(rows) // _AXIS_ROWS)].astype(np.float64)
    mean = some.mean(axis=0)
    some = (some - mean) / max(np.abs(some - mean).max(), np.finfo(float).tiny)
    axes = rng.standard_normal((rows.shape[1], AXES))
    for _ in range(2):
        axes = np.linalg.qr(some.T @ (some @ axes))[0]
    return (rows - mean.astype(rows.dtype)) @ axes.astype(rows.dtype)


def full_width_means(rows: Array, weights: Array, labels: Array) -> Array:
    """Return the weighted mean of each cluster's rows."""
    sizes = np.bincount(labels, weights)
    shares = (weights / np.where(sizes, sizes, 1)[labels]).astype(rows.dtype)
    members = sparse.csr_array((shares, (labels, np.arange(len(rows)))))
    return (members @ rows)[sizes > 0].astype(np.float64)
