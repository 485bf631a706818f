"""Completing rows that have gaps, under a learnt metric."""

import numpy as np

from swarmclust.common.arrays import Array

_BLOCK_VALUES = 2**20


def _complete(rows: Array, gaps: Array, centers: Array, whitening: Array) -> Array:
    """Return the values for `gaps`, which lists equally many columns for each row."""
    precision = whitening @ whitening.T
    each = np.arange(len(rows))
    # With zeros in the gaps, the squared distance to each centre has these slopes in them.
    slopes = (rows @ precision)[each[:, None], gaps, None] - (precision @ centers.T)[gaps]
    steps = np.linalg.solve(precision[gaps[:, :, None], gaps[:, None, :]], slopes)
    pulls = centers @ precision
    squares = np.vecdot(pulls, centers) - 2 * rows @ pulls.T - (slopes * steps).sum(axis=1)
    values: Array = -steps[each, :, squares.argmin(axis=1)]
    return values


def completed_in_metric(rows: Array, centers: Array, whitening: Array) -> Array:
    """Fill each row's gaps with the values that bring it nearest to a centre.

    That centre is the nearest by the covariance of the columns that the row has, and the values are
    the means in its cluster, given those columns.
    """
    is_gap = np.isnan(rows)
    origin = centers.mean(axis=0)
    offsets = np.where(is_gap, 0.0, rows - origin)
    counts = is_gap.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        step = max(_BLOCK_VALUES // (count * (count + len(centers))), 1)
        for block in np.split(alike, range(step, len(alike), step)):
            gaps = is_gap[block].nonzero()[1].reshape(-1, count)
            values = _complete(offsets[block], gaps, centers - origin, whitening)
            offsets[block[:, None], gaps] = values
    return np.where(is_gap, offsets + origin, rows)
