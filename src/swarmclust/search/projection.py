"""Wide rows seen along their leading principal axes, when there is no time for all columns."""

import numpy as np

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
