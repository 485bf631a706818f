"""Drawing the borders of regions, and pricing the merges within them."""

import math
from typing import NamedTuple

from swarmclust.kernels.access import load_strip, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import STRIP, full_strip
from swarmclust.kernels.seeding import uniform
from swarmclust.kernels.sums import DISTANCE

_POLE_CLUSTERS = 32  # a sample of this many finds a direction in which a group falls in two
_POLE_STEPS = 2  # of 2-means; more would draw the same borders in every round


class Grouping(NamedTuple):
    """Clusters, each with the list of its points."""

    means: Array  # (k, padded d) float64
    sizes: Array  # summed weights
    costs: Array  # without any spherical correction
    counts: Array  # of points
    starts: Array  # where a cluster's points begin in `members`
    members: Array  # uint32


@inlined
def _side(means: Array, c: int, poles: Array) -> int:
    """Return which of the first two `poles` is nearer to cluster `c`."""
    return 1 if squared_gap(means, c, poles, 1) < squared_gap(means, c, poles, 0) else 0


@routine
def _bisect(means: Array, clusters: Array, poles: Array, random: Array) -> int:
    """Sort `clusters` into two sides, by a little 2-means from a random start. Return the cut."""
    n, width = len(clusters), means.shape[1]
    first = int(uniform(random) * n)
    second = (first + 1 + int(uniform(random) * (n - 1))) % n
    for j in range(0, width, STRIP):
        store(poles, 0, j, load_strip(means, clusters[first], j))
        store(poles, 1, j, load_strip(means, clusters[second], j))
    stride = -(-n // _POLE_CLUSTERS)
    for _ in range(_POLE_STEPS):
        n_sampled = n_second = 0
        for j in range(0, width, STRIP):
            store(poles, 2, j, full_strip(0.0))
            store(poles, 3, j, full_strip(0.0))
        for q in range(first % stride, n, stride):
            side = _side(means, clusters[q], poles)
            n_sampled += 1
            n_second += side
            for j in range(0, width, STRIP):
                mean = load_strip(means, clusters[q], j)
                store(poles, 2 + side, j, load_strip(poles, 2 + side, j) + mean)
        if 0 < n_second < n_sampled:
            for j in range(0, width, STRIP):
                store(poles, 0, j, load_strip(poles, 2, j) / (n_sampled - n_second))
                store(poles, 1, j, load_strip(poles, 3, j) / n_second)
    cut = 0
    for q in range(n):
        c = clusters[q]
        clusters[q], clusters[cut] = clusters[cut], c
        cut += _side(means, c, poles)
    return cut if 0 < cut < n else n // 2


@kernel
def draw_regions(
    means: Array,
    loads: Array,
    largest: int,
    clusters: Array,
    starts: Array,
    poles: Array,
    random: Array,
) -> int:
    """Sort `clusters` into regions whose `loads` add up to `largest` at most. Return their number.

    `starts` gets where each begins, and the end. It has room for one region for each cluster, and
    its far end holds the ends of the groups that are still to be cut.
    """
    count, pending = 0, len(starts) - 1
    starts[0], starts[pending] = 0, len(clusters)
    while pending < len(starts):
        start, stop, summed = starts[count], starts[pending], 0
        for q in range(start, stop):
            summed += loads[clusters[q]]
            if summed > largest:
                break
        if summed > largest and stop - start > 1:
            pending -= 1
            starts[pending] = start + _bisect(means, clusters[start:stop], poles, random)
        else:
            count, pending = count + 1, pending + 1
            starts[count] = stop
    return count


@kernel
def price_merges(
    objective: int, grouping: Grouping, clusters: Array, starts: Array, prices: Array
) -> None:
    """Set `prices` to those of the merges that would join up each region that begins at `starts`.

    They are the edges of its minimum spanning tree by Ward's price, in no order (Prim 1957).
    `prices` start at infinity, which each region's first keeps. `clusters` are shuffled in it.
    """
    means, sizes = grouping.means, grouping.sizes
    for r in range(len(starts) - 1):
        for p in range(starts[r] + 1, starts[r + 1]):
            a, cheapest = clusters[p - 1], p
            for q in range(p, starts[r + 1]):
                b = clusters[q]
                gap = squared_gap(means, a, means, b)
                gap = math.sqrt(gap) if objective == DISTANCE else gap
                prices[q] = min(prices[q], gap * sizes[a] * (sizes[b] / (sizes[a] + sizes[b])))
                cheapest = q if prices[q] < prices[cheapest] else cheapest
            clusters[p], clusters[cheapest] = clusters[cheapest], clusters[p]
            prices[p], prices[cheapest] = prices[cheapest], prices[p]
