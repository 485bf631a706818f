"""Rows as directions, for the cosine metric."""

import math

from swarmclust.kernels.access import load_ragged
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import kernel
from swarmclust.kernels.lanes import STRIP, full_strip, greater, most, total


@kernel
def scale_to_unit(X: Array, out: Array) -> int:
    """Write each row at length 1. Return the first row that has no finite length above 0, or -1."""
    for i in range(len(X)):
        largest = squares = full_strip(0.0)
        for j in range(0, X.shape[1], STRIP):
            x = load_ragged(X, i, j)
            largest = greater(greater(x, 0.0 - x), largest)
        shrink = 1 / most(largest)  # so that no square overflows or vanishes
        for j in range(0, X.shape[1], STRIP):
            x = load_ragged(X, i, j) * shrink
            squares = squares + x * x
        length = math.sqrt(total(squares))
        if not 0 < length < math.inf:
            return i
        factor = shrink / length
        for j in range(X.shape[1]):
            out[i, j] = X[i, j] * factor
    return -1
