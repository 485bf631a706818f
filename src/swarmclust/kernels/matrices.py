"""Products of small matrices, on the caller's thread.

BLAS would wake threads of its own, whatever `n_threads` is. They spin for a while after each call,
and so take the cores from the pass that follows.
"""

import math

import numpy as np

from swarmclust.kernels.access import load, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import TILE, full, total

_ROWS = 4  # rows of a product that are summed together, so that no sum waits for its last term
_DEPENDENT = 1e-10  # of a row's square: if less is left of it, that is float32's rounding error


@kernel
def _multiply(left: Array, right: Array, lines: Array, out: Array) -> None:
    for j in range(0, right.shape[1], TILE):
        for q in range(len(right)):  # copied, as strided lines may compete for one cache set
            store(lines, q, 0, load(right, q, j))
        for i in range(0, len(left), _ROWS):
            a = b = c = d = full(out, 0.0)
            for q in range(len(right)):
                line = load(lines, q, 0)
                a, b = a + line * left[i, q], b + line * left[i + 1, q]
                c, d = c + line * left[i + 2, q], d + line * left[i + 3, q]
            store(out, i, j, a)
            store(out, i + 1, j, b)
            store(out, i + 2, j, c)
            store(out, i + 3, j, d)


def product(left: Array, right: Array) -> Array:
    """Return ``left @ right``, for floats of one type. The result's sides are multiples of 32."""
    out = aligned((len(left), right.shape[1]), left.dtype)
    assert all(side == padded(side, TILE) for side in out.shape)
    lines = aligned((len(right), TILE), left.dtype)
    _multiply(np.ascontiguousarray(left), np.ascontiguousarray(right), lines, out)
    return out


@inlined
def _dot(rows: Array, a: int, b: int) -> float:
    sums = full(rows, 0.0)
    for j in range(0, rows.shape[1], TILE):
        sums = sums + load(rows, a, j) * load(rows, b, j)
    result: float = total(sums)
    return result


@kernel
def _orthonormalise(rows: Array, shares: Array) -> None:
    for a in range(len(rows)):
        whole = _dot(rows, a, a)
        for _ in range(2):  # for a nearly dependent row, one projection leaves mostly error
            for b in range(a):
                shares[b] = _dot(rows, a, b)
            for j in range(0, rows.shape[1], TILE):
                line = load(rows, a, j)
                for b in range(a):
                    line = line - load(rows, b, j) * shares[b]
                store(rows, a, j, line)
        square = _dot(rows, a, a)
        factor = 1 / math.sqrt(square) if square > _DEPENDENT * whole else 0.0
        for j in range(0, rows.shape[1], TILE):
            store(rows, a, j, load(rows, a, j) * factor)


def orthonormalised(rows: Array) -> Array:
    """Apply Gram-Schmidt in place, to `rows` whose width is a multiple of 32.

    A row that depends on those before it becomes zero.
    """
    _orthonormalise(rows, np.empty(len(rows), rows.dtype))
    return rows


def longest_stretch(rows: Array) -> float:
    """Return a bound on the largest singular value of float64 `rows`, tight if they are orthogonal.

    It adds the Gram matrix's largest diagonal entry and the Schatten 8-norm of the rest.
    """
    gram = product(rows, rows.T)
    longest = gram.diagonal().max()
    np.fill_diagonal(gram, 0.0)
    square = product(gram, gram)
    return math.sqrt(longest + np.square(product(square, square)).sum() ** (1 / 8))
