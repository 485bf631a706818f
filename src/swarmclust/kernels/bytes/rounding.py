"""Rounding rows to bytes, and knowing by how much.

A rounded row is its levels times a *step* of its own. Its *error* bounds how far it lies from the
row, with a margin for float32's arithmetic. So for two rows whose rounded forms are measured to be
``s`` apart, squared, the true distance is within the sum of their errors of ``sqrt(max(s, 0))``.
A row that is not finite, or too long for float32, has an error that is not finite.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import load, load_ragged, load_strip, prefetch, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.instructions import LINE, TOP, load_wide, store_levels
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import STRIP, TILE, full, greater, most, total

# Columns of `ByteRows.facts`: the step, the rounded row's squared length, the sum of its levels
# and the error.
STEP, SQUARE, TOTAL, ERROR = range(4)
MOST_COLUMNS = 2**16  # sums of levels stay exact in float32, and dot products in 32 bits

# A squared distance from dot products is off by under 2**-20 of the two squared lengths.
_MARGIN = 2.0**-10
_LOWEST_EXPONENT = -900  # scales stay far below float64's largest power of two
_SHORTEST = 2.0**-50  # squares of less may underflow
LONGEST = 2.0**60  # sums of squares of more may overflow
_TO_WHOLE = 1.5 * 2**23  # adding this to a float32 leaves no bits for a fraction
_BATCH = 4  # rows that take each step together, since one row's steps wait on each other
ORIGIN_ROWS = 3**4  # their median of medians adds about 4% to the rows' squared lengths


class ByteRows(NamedTuple):
    """Rows of ``(X - origin) * scale``, rounded."""

    levels: Array  # (n, d padded to whole lines) int8
    facts: Array  # (n, 4) float32


class Frame(NamedTuple):
    """The coordinates in which rows are rounded. Only rows of one frame can be compared."""

    origin: Array  # (1, d padded to whole strips) float64
    scale: float


def unit_scale(length: float) -> float:
    """Return the power of two that brings `length` to between a half and 1."""
    return math.ldexp(1.0, -max(math.frexp(length)[1], _LOWEST_EXPONENT))


def frame_of(X: Array) -> Frame:
    """Return a frame in which the typical row of `X` is short, whatever its outliers are."""
    count = ORIGIN_ROWS
    while count > len(X):
        count //= 3
    sample = middle = X[np.arange(count) * len(X) // count]
    while len(middle) > 1:  # medians of three, which take a tenth of the time of sorting
        a, b, c = middle.reshape(3, -1, X.shape[1])
        middle = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    origin = np.zeros((1, padded(X.shape[1], STRIP)))
    origin[:, : X.shape[1]] = middle
    reach = np.sort(np.abs(sample - origin[:, : X.shape[1]]).max(axis=1))
    typical = reach[count // 2] or reach[-1]
    return Frame(origin, unit_scale(typical))


def empty_rows(n: int, d: int) -> ByteRows:
    """Allocate `n` rows of `d` columns."""
    return ByteRows(aligned((n, padded(d, LINE)), np.int8), aligned((n, 4), np.float32))


def empty_line(d: int, count: int = 1) -> Array:
    """Allocate room for `count` rows before they are rounded."""
    return aligned((count, padded(d, LINE)), np.float32)


@inlined
def fetch_row(rows: ByteRows, i: int) -> None:
    """Begin to bring row `i` into the cache."""
    for j in range(0, rows.levels.shape[1], LINE):
        prefetch(rows.levels, i, j)
    prefetch(rows.facts, i, 0)


@inlined
def _step_of(lines: Array, r: int) -> Any:
    largest = full(lines, _SHORTEST)
    for j in range(0, lines.shape[1], TILE):
        x = load(lines, r, j)
        largest = greater(greater(x, 0.0 - x), largest)
    return most(largest) * np.float32(1 / TOP)


@inlined
def _round_by(step: Any, lines: Array, r: int, rows: ByteRows, i: int) -> None:
    (levels, facts), inverse = rows, np.float32(1) / step
    sums = squares = errors = full(lines, 0.0)
    for j in range(0, levels.shape[1], TILE):
        x = load(lines, r, j)
        level = (x * inverse + _TO_WHOLE) - _TO_WHOLE
        store_levels(levels, i, j, level)
        gap = x - level * step
        sums, squares, errors = sums + level, squares + level * level, errors + gap * gap
    square = total(squares) * step * step
    length = math.sqrt(square)
    error = math.sqrt(total(errors)) + _MARGIN * length + _SHORTEST
    facts[i, STEP], facts[i, SQUARE], facts[i, TOTAL] = step, square, total(sums)
    facts[i, ERROR] = error if length < LONGEST else np.inf


@routine
def round_line(lines: Array, r: int, rows: ByteRows, i: int) -> None:
    """Round the float32 ``lines[r]``, which is padded as levels are, into row `i`."""
    _round_by(_step_of(lines, r), lines, r, rows, i)


@kernel
def _round_rows(
    X: Array, listed: Array, frame: Frame, lines: Array, rows: ByteRows, start: int
) -> None:
    (origin, scale), whole = frame, X.shape[1] // STRIP * STRIP
    for first in range(0, len(listed), _BATCH):
        count = min(_BATCH, len(listed) - first)
        for r in range(count):
            i, coming = listed[first + r], listed[min(first + r + _BATCH, len(listed) - 1)]
            for j in range(0, whole, STRIP):
                prefetch(X, coming, j)
                store(lines, r, j, (load_wide(X, i, j) - load_strip(origin, 0, j)) * scale)
            if whole < X.shape[1]:
                last = load_ragged(X, i, whole) - load_strip(origin, 0, whole)
                store(lines, r, whole, last * scale)
        steps = _step_of(lines, 0), _step_of(lines, 1), _step_of(lines, 2), _step_of(lines, 3)
        for r in range(count):
            _round_by(steps[r], lines, r, rows, start + first + r)


def round_into(
    X: Array, frame: Frame, rows: ByteRows, start: int, listed: Array | None = None
) -> None:
    """Round the read-only float32 or float64 `X`, or its `listed` rows, into ``rows[start:]``."""
    listed = np.arange(len(X)) if listed is None else listed.astype(np.int64)
    _round_rows(X, listed, frame, empty_line(X.shape[1], _BATCH), rows, start)


def round_rows(X: Array, frame: Frame) -> ByteRows:
    """Return the read-only float32 or float64 `X`, rounded."""
    rows = empty_rows(*X.shape)
    round_into(X, frame, rows, 0)
    return rows
