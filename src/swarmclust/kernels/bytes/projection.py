"""Shorter rows whose distances are lower bounds on those of the rows they stand for.

A *projected* row holds its coordinates on a few axes, and the length of what those leave out. Two
such rows are never further apart than the whole ones, whatever the axes are, so long as projecting
lengthens no vector. The better the axes fit the rows, the closer the bound.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array, aligned, frozen, padded
from swarmclust.kernels.bytes.instructions import LINE, TILE_ROWS, TOP, WORD, tile_dots
from swarmclust.kernels.bytes.rounding import (
    ERROR,
    SQUARE,
    STEP,
    TOTAL,
    ByteRows,
    Frame,
    empty_rows,
    round_line,
    round_rows,
)
from swarmclust.kernels.bytes.scoring import Packed, four_facts, four_rows, pack
from swarmclust.kernels.jit import kernel
from swarmclust.kernels.lanes import TILE, full, total
from swarmclust.kernels.matrices import longest_stretch, orthonormalised, product

_SAMPLE_ROWS = 1024  # more give no closer bounds
_MOST_SHARE = 1 / 3  # of the columns: with a wider projection, a bound saves too little
_MOST_WIDTH = 256  # the same limit, however many columns there are
_ENOUGH = 0.99  # of the variance: more axes than hold this much rule out few more centres
_MARGIN = 2.0**-9  # of a row's length: float32's error in the length that is left out
_SHRINK = 1 - 2.0**-16  # covers float32's error in the axes' largest singular value


class Axes(NamedTuple):
    """The axes, rounded. The last word of a projected row is for the length that is left out."""

    packed: Packed
    width: int  # of a projected row


def fit_axes(rows: ByteRows, d: int) -> Axes | None:
    """Return axes near the leading principal ones of `rows`, or None if they have few columns."""
    count = min(len(rows.levels), _SAMPLE_ROWS) // TILE * TILE
    width = min(int(d * _MOST_SHARE), _MOST_WIDTH, count) // TILE * TILE
    if not width:
        return None
    some = np.random.default_rng(0).choice(len(rows.levels), count, replace=False)
    steps = rows.facts[some, STEP, None]
    sample = rows.levels[some] * (steps / steps.max() / TOP)
    # Two steps of subspace iteration, which begin at some of the rows.
    columns = np.ascontiguousarray(sample.T)
    places = product(orthonormalised(product(product(sample[:width], columns), sample)), columns)
    held, whole = np.square(places).sum(axis=1).cumsum(), np.square(sample).sum()
    width = min(padded(int(held.searchsorted(_ENOUGH * whole)) + 1, TILE), width)
    basis = orthonormalised(product(places[:width], sample))
    axes = round_rows(frozen(basis), Frame(np.zeros((1, basis.shape[1])), 1.0))
    axes.facts[width - WORD :, STEP] = 0.0
    rounded = axes.levels * axes.facts[:, STEP, None].astype(np.float64)
    axes.facts[:, STEP] *= _SHRINK / (longest_stretch(rounded) or 1.0)
    return Axes(pack(axes, d), width)


@kernel
def _project(rows: ByteRows, listed: Array, axes: Axes, lines: Array, out: ByteRows) -> None:
    levels, facts = rows
    for r in range(0, len(listed), TILE_ROWS):
        four = four_rows(listed, r)
        totals, steps = four_facts(facts, four, TOTAL), four_facts(facts, four, STEP)
        for p in range(0, axes.width, TILE):
            dots = tile_dots(levels, four, totals, axes.packed.words, p // TILE)
            for q in range(TILE_ROWS):
                store(lines, q, p, dots[q] * steps[q] * load(axes.packed.facts, STEP, p))
        for q in range(TILE_ROWS):
            i, held = four[q], full(lines, 0.0)
            for p in range(0, axes.width, TILE):
                held = held + load(lines, q, p) * load(lines, q, p)
            # Spread over a word, the length left out does not coarsen the row's step so much.
            rest = math.sqrt(max(facts[i, SQUARE] - total(held), 0.0) / WORD)
            for j in range(axes.width - WORD, axes.width):
                lines[q, j] = rest
            round_line(lines, q, out, i)
            out.facts[i, ERROR] += facts[i, ERROR] + _MARGIN * math.sqrt(facts[i, SQUARE])


def project(rows: ByteRows, axes: Axes) -> ByteRows:
    """Return `rows` projected and rounded again. Their errors include those of `rows`."""
    n, lines = len(rows.levels), aligned((TILE_ROWS, padded(axes.width, LINE)), np.float32)
    out = empty_rows(n, axes.width)
    _project(rows, np.arange(n, dtype=np.int32), axes, lines, out)
    return out
