"""Rows of length 1, and what centres of length 1 add to their cost.

The mean of a cluster of weight w lies inside the sphere, by a *shortfall* that is a share of the
radius R. The cluster's cost from the nearest point on the sphere is its SSE plus the *spherical
correction*, ``w * (R * shortfall) ** 2``. Without it, a search would favour a few wide clusters.
"""

import math

from swarmclust.kernels.access import load_ragged
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import kernel, routine
from swarmclust.kernels.lanes import STRIP, full_strip, greater, most, total

# A sphere is an array of two padded lines. The first is the point on the points' axes that is
# nearest to its centre. The second has its radius, which is zero for no sphere, and the square of
# the centre's distance from that point.
RADIUS, ASIDE = range(2)
_LARGEST_FACTOR = 1e300  # the inverse of a subnormal number is not finite
_LEAST_SHORTFALL = 1e-6  # less adds nothing that counts, and may be rounding error
_MOST_SHORTFALL = 0.999  # below 1, so that every cluster has a direction


@kernel
def scale_to_unit(X: Array, out: Array, zero_rows: Array) -> int:
    """Write each row at length 1, but leave rows of zeros so. List those, and return their count.

    A row that is not finite is copied, for the checks to name.
    """
    count = 0
    for i in range(len(X)):
        largest = squares = full_strip(0.0)
        for j in range(0, X.shape[1], STRIP):
            x = load_ragged(X, i, j)
            largest = greater(greater(x, 0.0 - x), largest)
        shrink = min(1 / most(largest), _LARGEST_FACTOR)  # so that no square overflows or vanishes
        for j in range(0, X.shape[1], STRIP):
            x = load_ragged(X, i, j) * shrink
            squares = squares + x * x
        length = math.sqrt(total(squares))
        if length == 0:
            zero_rows[count] = i
            count += 1
        shrink, factor = (shrink, 1 / length) if 0 < length < math.inf else (1.0, 1.0)
        for j in range(X.shape[1]):
            out[i, j] = X[i, j] * shrink * factor
    return count


@routine
def shortfall(sphere: Array, means: Array, c: int) -> float:
    """Return the shortfall of ``means[c]``."""
    length = math.sqrt(max(squared_gap(means, c, sphere, 0) + sphere[1, ASIDE], 0.0))
    share = 1 - length / sphere[1, RADIUS]
    return min(share, _MOST_SHORTFALL) if share > _LEAST_SHORTFALL else 0.0


@kernel
def spherical_correction(sphere: Array, means: Array, sizes: Array) -> float:
    """Return what the clusters' cost on the sphere exceeds their SSE by."""
    if not sphere[1, RADIUS]:
        return 0.0
    whole = 0.0
    for c in range(len(means)):
        if sizes[c] > 0:
            whole += sizes[c] * (sphere[1, RADIUS] * shortfall(sphere, means, c)) ** 2
    return whole
