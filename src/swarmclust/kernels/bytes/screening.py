"""Exact nearest centres, with most centres ruled out in bytes.

Up to three stages narrow down a row's candidates, each by a bound that cannot drop the nearest:
projected rows, then rounded rows, then float64 for those still within the rounding errors of the
best. A row that a stage cannot narrow down enough is passed on, and in the end left unlabelled.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array, aligned, frozen
from swarmclust.kernels.bytes.instructions import LISTED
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
from swarmclust.kernels.distances import squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE, bits, first_lane, full, least, lesser, where

# Below these, float32 tiles label a row as quickly as it is rounded and screened.
_FEWEST_COLUMNS, _FEWEST_CENTERS, _FEWEST_VALUES = 32, 48, 8192
_FEWEST_ROWS = 64  # rounding and packing the centres costs as much as measuring these in float32
# A projection costs a row as much as 200 centres, and fitting it as much as 2**22 pairs.
_PROJECTED_CENTERS, _PROJECTED_PAIRS = 512, 2**24
# The shares of the centres past which measuring all is quicker than measuring those listed.
_MOST_LISTED, _MOST_UNDECIDED = 4, 8
_SHORT_BLOCK = 8  # projected rows to score at a time, whose bounds then stay in a near cache
_TRIAL_ROWS = 128  # if a projection leaves most of these open, it does not suit the rows

_SQUARES, _ERRORS = range(2)


class Screen(NamedTuple):
    """Centres, rounded, and if there are many, also projected."""

    frame: Frame
    centers: ByteRows
    packed: Packed
    axes: Axes | None
    projected: Packed | None


class _Room(NamedTuple):
    """One thread's buffers, each as wide as the packed centres."""

    scores: Array  # (BLOCK, width)
    listed: Array  # (1, width) int32: a row's candidates
    measured: Array  # (2, width): their squared distances and errors


def is_worth_screening(n_rows: float, d: int, k: int) -> bool:
    """Whether bytes label `n_rows` of `d` columns sooner than floats, among `k` centres."""
    is_large = k >= _FEWEST_CENTERS and k * d >= _FEWEST_VALUES and n_rows >= _FEWEST_ROWS
    return is_large and _FEWEST_COLUMNS <= d <= MOST_COLUMNS


def make_screen(centers: Array, n_rows: float) -> Screen | None:
    """Return a screen of `centers` for about `n_rows`, or None if floats would be quicker."""
    k, d = centers.shape
    if not is_worth_screening(n_rows, d, k):
        return None
    frame = frame_of(centers)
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


@routine
def _decide(
    X: Array,
    i: int,
    error: float,
    scale: float,
    means: Array,
    squares: Array,
    errors: Array,
    listed: Array,
    count: int,
) -> int:
    """Return the nearest to ``X[i]`` of `count` listed centres, or -1 if too many are as near.

    `squares` and `errors` are single lines, in whole groups. Of equals, the first centre wins.
    """
    square, lead = least_in(squares, 0, count)
    reach = _root(square) + errors[0, lead] + np.float32(2 * error)
    if not reach < np.inf:
        return -1
    label, best, left = listed[lead], -1.0, len(means) // _MOST_UNDECIDED
    for p in range(0, count, TILE):
        lanes = _within(load(squares, 0, p), load(errors, 0, p), reach)
        while lanes:
            place = p + first_lane(lanes)
            lanes &= lanes - 1
            if place == lead:
                continue
            if best < 0:
                best = squared_gap(X, i, means, label)
                reach = np.float32(math.sqrt(best) * scale + error)
            if _root(squares[0, place]) - errors[0, place] > reach:
                continue
            if (left := left - 1) < 0:
                return -1
            square = squared_gap(X, i, means, listed[place])
            if square < best or (square == best and listed[place] < label):
                label, best = listed[place], square
                reach = np.float32(math.sqrt(best) * scale + error)
    return label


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
        score_block(rows, block, packed, 0, k, scores)
        for r, i in enumerate(block):
            error = rows.facts[i, ERROR]
            labels[i] = _decide(X, np.intp(i), error, scale, means, scores[r:], errors, listed, k)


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
    (bounds, listed, measured), k, n_open = room, len(means), 0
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
            count = _list_within(bounds, r, projected, reach, room, k // _MOST_LISTED)
            if count > k // _MOST_LISTED:
                n_open += 1
                continue
            _measure(rows, i, centers, room, count)
            labels[i] = _decide(
                X, i, error, scale, means, measured, measured[_ERRORS:], listed[0], count
            )


def screen_labels(X: Array, means: Array, screen: Screen) -> Array:
    """Return each row's nearest among the padded `means`, or -1 where bytes cannot tell."""
    rows, width = round_rows(X, screen.frame), screen.packed.facts.shape[1]
    scores, measured = aligned((BLOCK, width), np.float32), aligned((2, width), np.float32)
    room, scale = _Room(scores, aligned((1, width), np.int32), measured), screen.frame.scale
    labels, pending = np.full(len(X), -1, np.int32), np.arange(len(X), dtype=np.int32)
    if screen.axes is not None:
        short, centers = project(rows, screen.axes), (screen.centers, screen.projected)
        _label_projected(X, rows, short, pending, scale, means, *centers, room, labels)
        pending = pending[labels < 0]
    _label_rounded(X, rows, pending, scale, means, screen.packed, room, labels)
    return labels
