"""Exact nearest centres, with most centres ruled out in bytes.

Up to three stages narrow down a row's candidates, each by a bound that cannot drop the nearest:
projected rows, then rounded rows, then float64 for those still within the rounding errors of the
best. A row that a stage cannot narrow down enough is passed on, and in the end left unlabelled.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import load, load_ragged, store
from swarmclust.kernels.arrays import Array, aligned, frozen
from swarmclust.kernels.bytes.instructions import LISTED, load_wide
from swarmclust.kernels.bytes.projection import Axes, fit_axes, project
from swarmclust.kernels.bytes.rounding import (
    ERROR,
    MOST_COLUMNS,
    ByteRows,
    Frame,
    frame_of,
    round_rows,
)
from swarmclust.kernels.bytes.scoring import (
    BLOCK,
    Packed,
    least_in,
    pack,
    score_block,
    score_listed,
)
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full,
    full_strip,
    least,
    lesser,
    total,
    where,
)

# Below these, float32 tiles label a row as quickly as it is rounded and screened.
_FEWEST_COLUMNS = 32
_FEWEST_CENTERS = 48
_FEWEST_VALUES = 8192  # in all the centres

_FEWEST_ROWS = 5  # rounding and packing the centres costs as much as measuring these in float64
_PROJECTED_CENTERS = 512  # the fewest for a projection, which costs a row as much as 200 centres
_PROJECTED_PAIRS = 2**24  # the fewest rows times centres, as fitting the axes costs 2**22
_LISTED_DIVISOR = 4  # if a projection leaves more than k over this, measuring all bytes is quicker
_UNDECIDED_DIVISOR = 8  # if bytes leave more than k over this, measuring all floats is quicker
_SHORT_BLOCK = 8  # projected rows to score at a time, whose bounds then stay in a near cache
_TRIAL_ROWS = 128  # if a projection leaves most of these open, it does not suit the rows
# Centres to score at a time. Their scores then stay in the second cache, and with an odd number of
# groups, those of different rows do not compete for a place in the first.
_CHUNK = 33 * TILE

_SQUARES, _ERRORS = range(2)
# A row's *verdict* so far: its nearest centre or -1, its squared distance in float64 or -1 if that
# is not measured yet, the reach of any nearer one, and how many more it may measure in float64.
_LABEL, _BEST, _REACH, _LEFT = range(4)


class Screen(NamedTuple):
    """Centres, rounded, and if there are many, also projected."""

    frame: Frame
    centers: ByteRows
    packed: Packed
    axes: Axes | None
    projected: Packed | None


class _Room(NamedTuple):
    """One thread's buffers."""

    scores: Array  # (rows, centres) to score at a time
    listed: Array  # (1, padded k) int32: a row's candidates
    measured: Array  # (2, padded k): their squared distances and errors
    verdicts: Array  # (BLOCK, 4) float64


def is_worth_screening(n_rows: float, d: int, k: int) -> bool:
    """Whether bytes label `n_rows` of `d` columns sooner than floats, among `k` centres."""
    is_large = k >= _FEWEST_CENTERS and k * d >= _FEWEST_VALUES and n_rows >= _FEWEST_ROWS
    return is_large and _FEWEST_COLUMNS <= d <= MOST_COLUMNS


def make_screen(centers: Array, n_rows: float) -> Screen | None:
    """Return a screen of `centers` for about `n_rows`, or None if floats would be quicker."""
    k, d = centers.shape
    if not is_worth_screening(n_rows, d, k):
        return None
    frame = frame_of(centers[:: int(k // min(k, n_rows))])  # few rows repay no better origin
    rounded = round_rows(frozen(centers), frame)
    if not np.isfinite(rounded.facts).all():
        return None
    is_many = k >= _PROJECTED_CENTERS and k * n_rows >= _PROJECTED_PAIRS
    axes = fit_axes(rounded, d) if is_many else None
    projected = axes and pack(project(rounded, axes), axes.width)
    return Screen(frame, rounded, pack(rounded, d), axes, projected)


@inlined
def _root(square: Any) -> Any:
    return np.float32(math.sqrt(max(square, np.float32(0))))


@inlined
def _within(squares: Any, errors: Any, reach: float) -> int:
    """Return the lanes whose centres may lie within `reach` of the rounded row."""
    limits = errors + reach
    return bits(squares <= limits * limits)


@inlined
def exact_square(X: Array, i: int, means: Array, c: int) -> Any:
    """Return what `distances.squared_gap` does, for `means` that need no padding."""
    squares, whole = full_strip(0.0), X.shape[1] // STRIP * STRIP
    for j in range(0, whole, STRIP):
        gap = load_wide(X, i, j) - load_wide(means, c, j)
        squares = squares + gap * gap
    if whole < X.shape[1]:
        gap = load_ragged(X, i, whole) - load_ragged(means, c, whole)
        squares = squares + gap * gap
    return total(squares)


@inlined
def _open_verdict(verdict: Array, k: int) -> None:
    verdict[_LABEL] = verdict[_BEST] = -1
    verdict[_REACH], verdict[_LEFT] = np.inf, k // _UNDECIDED_DIVISOR


@inlined
def _decide(
    X: Array,
    i: int,
    error: float,
    scale: float,
    means: Array,
    squares: Array,
    errors: Array,
    listed: Array,
    first: int,
    count: int,
    verdict: Array,
) -> None:
    """Bring the `verdict` on ``X[i]`` up to date with `count` centres, from ``listed[first]`` on.

    `squares` and `errors` are single lines in whole groups, and `errors` lies as `listed` does.
    Of equals, the first centre wins. If too many are as near, `_LEFT` ends below zero.
    """
    square, lead = least_in(squares, 0, count)
    reach = _root(square) + errors[0, np.uint64(first + lead)] + np.float32(2 * error)
    label, best, left = np.int32(verdict[_LABEL]), verdict[_BEST], verdict[_LEFT]
    verdict[_LEFT] = -1  # which an early return leaves there
    if not reach < np.inf:
        return
    reach, skipped = min(reach, np.float32(verdict[_REACH])), -1
    if label < 0:
        label, skipped = listed[np.uint64(first + lead)], lead
    for p in range(0, count, TILE):
        lanes = _within(load(squares, 0, p), load(errors, 0, first + p), reach)
        lanes &= ~(1 << (skipped - p) if p <= skipped < p + TILE else 0)
        while lanes:
            place = np.uint64(p + first_lane(lanes))
            c, floor = listed[first + np.intp(place)], _root(squares[0, place])
            lanes &= lanes - 1
            if best < 0:
                best = exact_square(X, i, means, label)
                reach = min(reach, np.float32(math.sqrt(best) * scale + error))
            if floor - errors[0, first + np.intp(place)] > reach:
                continue
            left -= 1
            if left < 0:
                return
            exact = exact_square(X, i, means, c)
            if exact < best or (exact == best and c < label):
                label, best = c, exact
                reach = np.float32(math.sqrt(best) * scale + error)
    verdict[_LABEL], verdict[_BEST], verdict[_REACH], verdict[_LEFT] = label, best, reach, left


@inlined
def _extreme(lines: Array, r: int, first: int, last: int, sign: float) -> Any:
    """Return the least of ``lines[r, first:last] * sign``, read in whole groups."""
    lowest = full(lines, np.inf)
    for p in range(first, last, TILE):
        lowest = lesser(load(lines, r, p) * sign, lowest)
    return least(lowest)


@kernel
def _label_rounded(
    X: Array,
    rows: ByteRows,
    pending: Array,
    scale: float,
    means: Array,
    packed: Packed,
    room: _Room,
    labels: Array,
) -> None:
    scores, listed, k = room.scores, room.listed[0], len(means)
    for c in range(k):
        listed[c] = c
    errors = packed.facts[ERROR:]
    for start in range(0, len(pending), BLOCK):
        block = pending[start : start + BLOCK]
        for first in range(0, k, _CHUNK):
            count = min(_CHUNK, k - first)
            score_block(rows, block, packed, first, first + count, scores)
            widest = -_extreme(errors, 0, first, first + count, -1.0)
            for r in range(len(block)):
                i, verdict = np.intp(block[r]), room.verdicts[r]
                if first == 0:
                    _open_verdict(verdict, k)
                elif (
                    verdict[_LEFT] < 0
                    or _root(_extreme(scores, r, 0, count, 1.0)) > verdict[_REACH] + widest
                ):
                    continue
                error, line = rows.facts[i, ERROR], scores[r:]
                _decide(X, i, error, scale, means, line, errors, listed, first, count, verdict)
                labels[i] = verdict[_LABEL] if verdict[_LEFT] >= 0 else -1


@inlined
def _measure(rows: ByteRows, i: int, centers: ByteRows, room: _Room, count: int) -> None:
    """Measure the first `count` listed centres, and fill their last group with infinities."""
    listed, measured = room.listed, room.measured
    for place in range(count, (count + LISTED - 1) // LISTED * LISTED):
        listed[0, place] = listed[0, 0]
    for place in range(0, count, LISTED):
        squares, errors = score_listed(rows, i, centers, listed, 0, place)
        store(measured, _SQUARES, place, squares)
        store(measured, _ERRORS, place, errors)
    store(measured, _SQUARES, count, full(measured, np.inf))


@inlined
def _list_promising(bounds: Array, r: int, k: int, room: _Room) -> None:
    """List the centre of lowest bound in each of 8 interleaved parts of the `k`."""
    lowest, group = full(bounds, np.inf), full(bounds, 0.0)
    for p in range(0, k, TILE):
        line = load(bounds, r, p)
        group, lowest = where(line < lowest, p, group), lesser(line, lowest)
    measured = room.measured
    store(measured, 0, 0, lowest)
    store(measured, 1, 0, group)
    for part in range(LISTED):
        best = np.uint64(part)
        for lane in range(part + LISTED, TILE, LISTED):
            best = np.uint64(lane) if measured[0, np.uint64(lane)] < measured[0, best] else best
        room.listed[0, part] = np.int32(measured[1, best]) + np.int32(best)


@inlined
def _list_within(
    bounds: Array, r: int, projected: Packed, reach: float, room: _Room, most: int
) -> int:
    """List the centres whose bounds are within `reach`, stopping past `most`. Return the count."""
    count = 0
    for p in range(0, bounds.shape[1], TILE):
        lanes = _within(load(bounds, r, p), load(projected.facts, ERROR, p), reach)
        while lanes and count <= most:
            room.listed[0, np.uint64(count)] = p + first_lane(lanes)
            lanes, count = lanes & (lanes - 1), count + 1
    return count


@kernel
def _label_projected(
    X: Array,
    rows: ByteRows,
    short: ByteRows,
    pending: Array,
    scale: float,
    means: Array,
    centers: ByteRows,
    projected: Packed,
    room: _Room,
    labels: Array,
) -> None:
    bounds, listed, measured, verdicts = room
    k = len(means)
    n_open = 0  # rows for which the projection has ruled out too few centres
    for start in range(0, len(pending), _SHORT_BLOCK):
        if start >= _TRIAL_ROWS and 2 * n_open > start:
            return
        block = pending[start : start + _SHORT_BLOCK]
        score_block(short, block, projected, 0, k, bounds)
        for r in range(len(block)):
            i = np.intp(block[r])
            error = rows.facts[i, ERROR]
            if not short.facts[i, ERROR] < np.inf:
                continue
            _list_promising(bounds, r, k, room)
            squares, errors = score_listed(rows, i, centers, listed, 0, 0)
            square = least(squares)
            reach = _root(square) + least(where(squares == square, errors, np.inf))
            reach += error + short.facts[i, ERROR]
            count = _list_within(bounds, r, projected, reach, room, k // _LISTED_DIVISOR)
            if count > k // _LISTED_DIVISOR:
                n_open += 1
                continue
            _measure(rows, i, centers, room, count)
            verdict, their_errors = verdicts[0], measured[_ERRORS:]
            _open_verdict(verdict, k)
            _decide(X, i, error, scale, means, measured, their_errors, listed[0], 0, count, verdict)
            labels[i] = verdict[_LABEL] if verdict[_LEFT] >= 0 else -1


def screen_labels(X: Array, means: Array, screen: Screen) -> Array:
    """Return each row's nearest among the `means`, or -1 where bytes cannot tell."""
    rows, width = round_rows(X, screen.frame), screen.packed.facts.shape[1]
    scores = aligned((BLOCK, min(width, _CHUNK)), np.float32)
    measured = np.zeros((2, width), np.float32)
    room = _Room(scores, np.empty((1, width), np.int32), measured, np.empty((BLOCK, 4)))
    labels, pending = np.full(len(X), -1, np.int32), np.arange(len(X), dtype=np.int32)
    means, scale = frozen(means), screen.frame.scale
    if screen.axes is not None:
        short, centers = project(rows, screen.axes), (screen.centers, screen.projected)
        wide = room._replace(scores=aligned((_SHORT_BLOCK, width), np.float32))
        _label_projected(X, rows, short, pending, scale, means, *centers, wide, labels)
        pending = pending[labels < 0]
    _label_rounded(X, rows, pending, scale, means, screen.packed, room, labels)
    return labels
