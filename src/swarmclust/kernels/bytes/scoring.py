"""Squared distances between rounded rows: a block against packed rows, or one against a list."""

from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.bytes.instructions import (
    TILE_ROWS,
    TOP,
    WORD,
    gather,
    listed_dots,
    tile_dots,
)
from swarmclust.kernels.bytes.rounding import ERROR, SQUARE, STEP, TOTAL, ByteRows
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import TILE, bits, first_lane, full, least, lesser, where

BLOCK = 32  # rows to score at a time: they and a group stay in the first cache together


class Packed(NamedTuple):
    """Rounded rows in *groups* of 32, one in each lane. Unused lanes are infinitely far away."""

    words: Array  # (groups, words in a row * 32) int32: a word of each of the 32, then the next
    facts: Array  # (4, groups * 32) float32: `ByteRows.facts`, transposed


@kernel
def _pack(rows: ByteRows, listed: Array, packed: Packed) -> None:
    levels, facts = packed.words.view(np.uint8), packed.facts
    for place in range(len(listed)):
        i, group, lane = listed[place], np.uint64(place // TILE), place % TILE
        for j in range(0, levels.shape[1] // TILE, WORD):
            at = np.uint64(j * TILE + lane * WORD)
            for q in range(WORD):
                levels[group, at + np.uint64(q)] = rows.levels[i, np.uint64(j + q)] + TOP
        for fact in range(4):
            facts[fact, place] = rows.facts[i, fact]
    for place in range(len(listed), (len(listed) + TILE - 1) // TILE * TILE):
        facts[STEP, place], facts[SQUARE, place], facts[ERROR, place] = 0.0, np.inf, 0.0


def pack(rows: ByteRows, d: int, listed: Array | None = None) -> Packed:
    """Return all `rows` of `d` columns packed, or those at the int32 positions `listed`."""
    listed = np.arange(len(rows.levels), dtype=np.int32) if listed is None else listed
    size = padded(len(listed), TILE)
    words = aligned((size // TILE, padded(d, WORD) // WORD * TILE), np.int32)
    _pack(rows, listed, packed := Packed(words, aligned((4, size), np.float32)))
    return packed


@inlined
def four_rows(listed: Array, r: int) -> tuple[Any, Any, Any, Any]:
    """Return four positions from ``listed[r]`` on. The last one stands in for those past it."""
    last = len(listed) - 1
    return (
        np.intp(listed[np.uint64(r)]),
        np.intp(listed[np.uint64(min(r + 1, last))]),
        np.intp(listed[np.uint64(min(r + 2, last))]),
        np.intp(listed[np.uint64(min(r + 3, last))]),
    )


@inlined
def four_facts(facts: Array, four: Any, column: int) -> tuple[Any, Any, Any, Any]:
    """Return one column of `facts` for each of `four` rows."""
    a, b, c, d = np.uint64(four[0]), np.uint64(four[1]), np.uint64(four[2]), np.uint64(four[3])
    return facts[a, column], facts[b, column], facts[c, column], facts[d, column]


@routine
def score_block(
    rows: ByteRows, listed: Array, packed: Packed, first: int, last: int, out: Array
) -> None:
    """Set ``out[r, p - first]`` to the squared distance from row ``listed[r]`` to packed row p.

    p runs from `first`, a multiple of 32, to `last`. `out` is float32, and is written in whole
    fours of rows and whole groups of columns. Rounding may leave a distance just below zero.
    """
    levels, facts = rows
    for p in range(first, last, TILE):
        for r in range(0, len(listed), TILE_ROWS):
            four = four_rows(listed, r)
            dots = tile_dots(levels, four, four_facts(facts, four, TOTAL), packed.words, p // TILE)
            steps, squares = load(packed.facts, STEP, p) * -2.0, load(packed.facts, SQUARE, p)
            step, square = four_facts(facts, four, STEP), four_facts(facts, four, SQUARE)
            store(out, r, p - first, dots[0] * step[0] * steps + (squares + square[0]))
            store(out, r + 1, p - first, dots[1] * step[1] * steps + (squares + square[1]))
            store(out, r + 2, p - first, dots[2] * step[2] * steps + (squares + square[2]))
            store(out, r + 3, p - first, dots[3] * step[3] * steps + (squares + square[3]))


@inlined
def score_listed(
    rows: ByteRows, i: int, others: ByteRows, lists: Array, r: int, j: int
) -> tuple[Any, Any]:
    """Return the squared distances from row `i` to ``others[lists[r, j:j + 8]]``.

    The second result is the last of their facts.
    """
    steps, squares, totals, last = gather(others.facts, lists, r, j)
    dots = listed_dots(rows.levels, i, others.levels, lists, r, j, totals)
    step, square = rows.facts[np.uint64(i), STEP], rows.facts[np.uint64(i), SQUARE]
    return dots * step * (steps * -2.0) + (squares + square), last


@inlined
def least_in(scores: Array, r: int, count: int) -> tuple[Any, int]:
    """Return the least of the first `count` of ``scores[r]``, read in whole groups, and its place.

    If none is less than infinity, the place is 0.
    """
    lowest, groups = full(scores, np.inf), full(scores, 0.0)
    for p in range(0, count, TILE):
        line = load(scores, r, p)
        groups, lowest = where(line < lowest, p, groups), lesser(line, lowest)
    score = least(lowest)
    group = least(where(lowest == score, groups, np.inf))
    return score, np.intp(group) + first_lane(bits(lowest == score) & bits(groups == group))
