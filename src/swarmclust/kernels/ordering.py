"""Put near rows next to each other, and merge equal ones."""

import functools

import numpy as np

from swarmclust.kernels.access import AHEAD, load_ragged, load_strip, prefetch, store
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full_strip,
    greater,
    lesser,
    most,
    total,
)

_ROWS_AHEAD = 16
_PROBES = 16  # rows from which a split guesses its column and its pivot
_MARGIN = 1.000001  # keeps values that are equal but for rounding on one side of a comparison
_GOLDEN = 0.6180339887498949  # the golden ratio less 1, whose multiples spread evenly modulo 1
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # the same times 2**64, for Fibonacci hashing


@functools.lru_cache(maxsize=8)
def sorting_direction(d: int) -> Array:
    """Return a fixed direction along which distinct rows of ordinary data never tie."""
    return 1.0 + np.sqrt(np.arange(1, d + 1) * _GOLDEN % 1.0)


@kernel
def measure_extent(X: Array, limits: Array) -> bool:
    """Widen `limits` (lows, highs) to hold `X`. Return whether it is finite."""
    last = len(X) - 1
    for first in range(0, len(X), STRIP):
        for j in range(0, X.shape[1], STRIP):
            low, high, zeros = load_strip(limits, 0, j), load_strip(limits, 1, j), full_strip(0.0)
            for q in range(STRIP):
                prefetch(X, first + q + STRIP, j + AHEAD)
                x = load_ragged(X, min(first + q, last), j)
                low, high, zeros = lesser(x, low), greater(x, high), zeros + (x - x)
            if bits(zeros == 0.0) != 2**STRIP - 1:
                return False
            store(limits, 0, j, low)
            store(limits, 1, j, high)
    return True


@kernel
def project(X: Array, order: Array, direction: Array, keys: Array) -> None:
    """Set `keys` to the positions along ``direction[0]``. Unlike BLAS, equal rows always tie."""
    for q in range(len(order)):
        key = full_strip(0.0)
        for j in range(0, X.shape[1], STRIP):
            key = key + load_ragged(X, order[q], j) * load_ragged(direction, 0, j)
        keys[q] = total(key)


@kernel
def hash_rows(X: Array, start: int, stop: int, weights: Array, hashes: Array) -> None:
    """Hash the rows from `start` to `stop` that have weight; the two zeros hash alike."""
    for i in range(start, stop):
        if not weights[np.uint64(i)] > 0:
            continue
        state = np.uint64(0)
        for j in range(X.shape[1]):  # a sum of independent terms, so that it can be vectorised
            value = np.float64(X[np.uint64(i), j])
            word = (value.view(np.uint64) if value != 0 else np.uint64(0)) + np.uint64(j) * _MIXER
            word = (word ^ (word >> np.uint64(32))) * _MIXER
            state += word ^ (word >> np.uint64(29))
        hashes[np.uint64(i)] = state * _MIXER >> np.uint64(32)


@kernel
def merge_repeats(
    X: Array, hashes: Array, weights: Array, table: Array, order: Array, places: Array
) -> int:
    """List in `order` the first of each set of equal rows, which gains the others' weight.

    Rows of no weight are left out. `table` is a hash table of shape (1, size), all zeros, with more
    slots than there are rows of weight. Unless `places` is empty, it gets the first row that equals
    each row. Returns the count.
    """
    count, size = 0, np.uint64(table.size)
    for i in range(len(X)):
        prefetch(table, 0, hashes[min(i + _ROWS_AHEAD, len(X) - 1)] * size >> np.uint64(32))
        slot = hashes[i] * size >> np.uint64(32)
        while weights[i] > 0:
            if table[0, slot] == 0:
                table[0, slot], order[count] = i + 1, i
                count += 1
                break
            first = np.uint32(table[0, slot] - 1)
            same = hashes[first] == hashes[i]
            for j in range(X.shape[1] if same else 0):
                same &= X[first, j] == X[i, j]
            if same:
                weights[first] += weights[i]
                break
            slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
        if len(places):
            places[i] = table[0, slot] - 1 if weights[i] > 0 else i
    return count


@inlined
def _widest_column(X: Array, order: Array, start: int, stop: int) -> tuple[int, float]:
    """Return the column in which a few of ``order[start:stop]`` spread most, and their mean."""
    stride = max(1, (stop - start) // _PROBES)
    axis, widest = 0, 0.0
    for j in range(0, X.shape[1], STRIP):
        base, count = load_ragged(X, order[start], j), 0
        linear = squares = full_strip(0.0)
        for q in range(start, stop, stride):
            offset = load_ragged(X, order[q], j) - base
            linear, squares, count = linear + offset, squares + offset * offset, count + 1
        spreads = squares - linear * linear / count
        spread = most(spreads)
        if spread > widest * _MARGIN:  # so that rounding does not choose between equal columns
            axis, widest = j + first_lane(bits(spreads * _MARGIN >= spread)), spread
    base, linear, count = np.float64(X[order[start], axis]), 0.0, 0
    for q in range(start, stop, stride):
        linear, count = linear + (X[order[q], axis] - base), count + 1
    return axis, base + linear / count * _MARGIN


@inlined
def _partition(X: Array, order: Array, start: int, stop: int, axis: int, pivot: float) -> int:
    cut = start
    for q in range(start, stop):
        i = order[np.uint64(q)]
        order[np.uint64(q)] = order[np.uint64(cut)]
        order[np.uint64(cut)] = i
        cut += X[i, np.uint64(axis)] <= pivot
    return cut


@kernel
def split(X: Array, order: Array, start: int, stop: int, unit: int) -> int:
    """Partition ``order[start:stop]`` near the mean of its widest column. Return the cut.

    The cut is a multiple of `unit`, of which there must be one between `start` and `stop`. It is
    reached by quickselect, which gives up where values are equal.
    """
    axis, pivot = _widest_column(X, order, start, stop)
    cut = _partition(X, order, start, stop, axis, pivot)
    goal = cut if start < cut < stop else (start + stop) // 2
    goal = min(max((goal + unit // 2) // unit, start // unit + 1), (stop - 1) // unit) * unit
    while start < cut < stop and cut != goal:
        start, stop = (cut, stop) if cut < goal else (start, cut)
        low = high = np.float64(X[order[start], axis])
        for q in range(start, stop, max(1, (stop - start) // _PROBES * 2)):
            low, high = min(low, X[order[q], axis]), max(high, X[order[q], axis])
        share = (goal - start) / (stop - start) * _MARGIN
        cut = _partition(X, order, start, stop, axis, low + (high - low) * share)
    return goal


@kernel
def arrange(X: Array, order: Array, stack: Array) -> None:
    """Sort `order` into the leaves of a k-d tree, which are its tiles. `stack` is 64 by 2."""
    start, stop, depth = np.int64(0), len(order), 0
    while True:
        if stop - start > TILE:
            cut = split(X, order, start, stop, np.int64(TILE))
            if cut - start < stop - cut:  # the smaller half first bounds the depth
                stack[depth, 0], stack[depth, 1], stop = cut, stop, cut
            else:
                stack[depth, 0], stack[depth, 1], start = start, cut, cut
            depth += 1
        elif depth > 0:
            depth -= 1
            start, stop = stack[depth, 0], stack[depth, 1]
        else:
            return
