"""Wide rows seen along their leading principal axes, when there is no time for all columns."""

import numpy as np

from swarmclust.kernels.arrays import Array

_FEWEST_AXES = 32
_MOST_AXES = 256
_AXIS_ROWS = 1024
_ENOUGH_ROWS = 64  # a cluster; with fewer, a sample's centres fit its noise
_MOST_ROWS = 80  # a cluster
_OVERHEAD = 1.5  # a value of a narrow row costs a search this many of a wide one


def is_worth_projecting(affordable: float, n: int, d: int, k: int) -> bool:
    """Whether the `affordable` number of whole rows is too few, and they are wide."""
    return affordable < min(_ENOUGH_ROWS * k, n) and d > 3 * _FEWEST_AXES


def projected_shape(affordable: float, n: int, d: int, k: int) -> tuple[int, int]:
    """Return the rows and axes to search in the time of `affordable` whole rows. Rows come first.

    Finding the axes and turning the rows onto them takes at most about two passes' time.
    """
    values = affordable * d / _OVERHEAD
    rows = min(max(int(values / _FEWEST_AXES), 8 * k), _MOST_ROWS * k, n)
    axes = min(values / rows, 2 * affordable * k / (rows + 8 * _AXIS_ROWS), d / 2, _MOST_AXES)
    return rows, max(int(axes), _FEWEST_AXES)


def project(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Return `rows` along about their first `count` principal axes, by subspace iteration."""
    step = -(-len(rows) // _AXIS_ROWS)
    offsets = rows - rows[::step].mean(axis=0, dtype=np.float64).astype(rows.dtype)
    some = offsets[::step]
    some = some / max(some.max(), -some.min(), np.finfo(rows.dtype).tiny)
    axes = rng.standard_normal((rows.shape[1], count)).astype(rows.dtype)
    for _ in range(2):
        axes = np.linalg.qr(some.T @ (some @ axes))[0]
    return offsets @ axes
