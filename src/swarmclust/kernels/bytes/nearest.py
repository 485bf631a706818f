"""The nearest rounded rows to others, by measuring all pairs."""

from collections.abc import Callable

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised, load, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.rounding import ByteRows, fetch_row
from swarmclust.kernels.bytes.scoring import BLOCK, Packed, byte_work, least_in, pack, score_block
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, full, least, lesser, where

NEVER = aligned((2,), np.uint8)  # stop flags for work that must be finished
_DEPTH = 3  # scores that each lane shortlists
# Lines of a row's shortlist: the scores, where each one's group of 32 begins, how many scores are
# below each, and whether each rank has been given out.
_SCORES, _GROUPS, _RANKS, _TAKEN = range(4)

ForSpans = Callable[[Callable[[int, int], object], int, float, int], None]


def _as_one_span(function: Callable[[int, int], object], n: int, *_: float) -> None:
    function(0, n)


@inlined
def _shortlist(scores: Array, r: int, count: int, room: Array) -> None:
    """Write the three least scores of each lane into `room`, with their groups."""
    first = second = third = full(scores, np.inf)
    at_first = at_second = at_third = full(scores, 0.0)
    for p in range(0, count, TILE):
        line = load(scores, r, p)
        at_third = where(line < second, at_second, where(line < third, p, at_third))
        third = where(line < second, second, lesser(line, third))
        at_second = where(line < first, at_first, where(line < second, p, at_second))
        second = where(line < first, first, lesser(line, second))
        at_first, first = where(line < first, p, at_first), lesser(line, first)
    for depth, (values, groups) in enumerate(
        ((first, at_first), (second, at_second), (third, at_third))
    ):
        store(room, _SCORES, depth * TILE, values)
        store(room, _GROUPS, depth * TILE, groups)


@inlined
def _list_shortlisted(room: Array, names: Array, lists: Array, i: int) -> None:
    """Fill ``lists[i]`` with the `names` of the lowest scores on the shortlist, in order."""
    for depth in range(_DEPTH):
        line, ranks = load(room, _SCORES, depth * TILE), full(room, 0.0)
        for other in range(depth * TILE):
            ranks = ranks + where(line >= room[_SCORES, other], full(room, 1.0), 0.0)
        for other in range(depth * TILE, _DEPTH * TILE):
            ranks = ranks + where(line > room[_SCORES, other], full(room, 1.0), 0.0)
        store(room, _RANKS, depth * TILE, ranks)
        store(room, _TAKEN, depth * TILE, full(room, 0.0))
    for entry in range(_DEPTH * TILE):
        place = np.uint64(room[_RANKS, entry])
        while room[_TAKEN, place]:  # by an equal score
            place += np.uint64(1)
        room[_TAKEN, place] = 1.0
        if place < lists.shape[1] and room[_SCORES, entry] < np.inf:
            lists[i, place] = names[np.uint64(room[_GROUPS, entry]) + np.uint64(entry % TILE)]


@kernel
def _list_nearest(
    rows: ByteRows,
    listed: Array,
    packed: Packed,
    names: Array,
    scores: Array,
    room: Array,
    lists: Array,
    squares: Array,
    stop: Array,
) -> None:
    for start in range(0, len(listed), BLOCK):
        if is_raised(stop, HURRY):
            return
        block = listed[start : start + BLOCK]
        score_block(rows, block, packed, 0, len(names), scores)
        for r in range(len(block)):
            i = start + r
            fetch_row(rows, listed[min(i + BLOCK, len(listed) - 1)])
            if lists.shape[1] == 1:
                square, found = least_in(scores, r, len(names))
                lists[i, 0] = names[found]
            else:
                _shortlist(scores, r, len(names), room)
                _list_shortlisted(room, names, lists, i)
                square = least(load(room, _SCORES, 0))
            squares[i] = max(square, np.float32(0))


def list_nearest(
    rows: ByteRows,
    listed: Array,
    others: ByteRows,
    names: Array,
    d: int,
    count: int = 1,
    stop: Array = NEVER,
    for_spans: ForSpans = _as_one_span,
) -> tuple[Array, Array]:
    """Return `count` of ``others[names]`` near each `listed` row, and the first's squared distance.

    The first few are the nearest, in order; further down, a few may be missed. A place for which
    there is no row or no time holds the last of `others`. Pass `Workers.for_spans` to use threads.
    """
    lists = np.full((len(listed), count), len(others.levels) - 1, np.int32)
    squares = np.zeros(len(listed), np.float32)
    if not len(names):
        return lists, squares
    listed, names = listed.astype(np.int32), names.astype(np.int32)
    packed = pack(others, d, names)

    def list_span(first: int, last: int) -> None:
        scores = aligned((BLOCK, padded(len(names), TILE)), np.float32)
        room, span = aligned((4, _DEPTH * TILE), np.float32), slice(first, last)
        found = lists[span], squares[span]
        _list_nearest(rows, listed[span], packed, names, scores, room, *found, stop)

    for_spans(list_span, len(listed), byte_work(d, len(names) + 4 * count), BLOCK)
    return lists, squares
