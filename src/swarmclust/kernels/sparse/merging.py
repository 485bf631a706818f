"""Ward's merges of clusters of sparse points, priced from the dot products of their sums."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import ABORT, is_raised, load_strip, prefetch, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import STRIP, bits, first_lane
from swarmclust.kernels.sparse.hartigan import yield_of

_LINES_AHEAD = 8  # a strip of the sums comes from memory while this many are read


@kernel
def multiply_sums(sums: Array, start: int, stop: int, gram: Array) -> None:
    """Add to lines `start` to `stop` of `gram` the dot products of those clusters' `sums`.

    `start` is a whole number of strips. Only the lower triangle is made, and only from the values
    that are not zero: most clusters have nothing in most columns.
    """
    for j in range(len(sums)):
        for strip in range(start, stop, STRIP):
            prefetch(sums, j + _LINES_AHEAD, strip)
            lanes = bits(load_strip(sums, j, strip) != 0.0) & ((1 << min(stop - strip, STRIP)) - 1)
            while lanes:
                c = np.uint64(strip + first_lane(lanes))
                lanes &= lanes - 1
                value = sums[j, c]
                for first in range(0, strip + 1, STRIP):
                    products = load_strip(sums, j, first) * value
                    store(gram, c, first, load_strip(gram, c, first) + products)


class Merging(NamedTuple):
    """What Ward's merges keep for each cluster."""

    gram: Array  # (clusters, padded clusters): the dot products of their sums, in a triangle
    sizes: Array  # zero once a cluster is merged away
    factors: Array  # of its prices, at least 1
    partners: Array  # the cheapest to merge with, or -1 if that is not known
    prices: Array  # of that merge, or a lower bound
    into: Array  # the cluster that has its points


@inlined
def _find_partner(is_spherical: bool, merging: Merging, a: int) -> None:
    """Record the cluster that is cheapest to merge with `a`, and the price."""
    gram, sizes, factors, partners, prices, _ = merging
    alone = yield_of(is_spherical, gram[a, a], sizes[a])
    prices[a] = np.inf
    for b in range(len(sizes)):
        if b != a and sizes[b] > 0:
            square = gram[a, a] + 2 * gram[a, b] + gram[b, b]
            rise = alone + yield_of(is_spherical, gram[b, b], sizes[b])
            rise -= yield_of(is_spherical, square, sizes[a] + sizes[b])
            price = rise * factors[a] * factors[b]
            if price < prices[a]:
                partners[a], prices[a] = b, price


@kernel
def merge_down(is_spherical: bool, merging: Merging, k: int, stop: Array) -> None:
    """Merge the cheapest pairs until `k` clusters remain."""
    gram, sizes, _, partners, prices, into = merging
    count = len(sizes)
    for c in range(count):
        partners[c], prices[c], into[c] = -1, -np.inf, c
        for b in range(c):
            gram[b, c] = gram[c, b]
    while count > k and not is_raised(stop, ABORT):
        # A merge seldom makes a cluster cheaper to join, so an outdated price serves as a bound.
        cheapest = prices.argmin()
        if partners[cheapest] < 0:
            _find_partner(is_spherical, merging, cheapest)
            continue
        a, b = int(min(cheapest, partners[cheapest])), int(max(cheapest, partners[cheapest]))
        square = gram[a, a] + 2 * gram[a, b] + gram[b, b]
        for c in range(len(sizes)):
            gram[a, c] = gram[c, a] = gram[a, c] + gram[b, c]
            if partners[c] == a or partners[c] == b:
                partners[c] = -1
            if into[c] == b:
                into[c] = a
        gram[a, a] = square
        sizes[a], sizes[b] = sizes[a] + sizes[b], 0.0
        partners[a], prices[b] = -1, np.inf
        count -= 1
