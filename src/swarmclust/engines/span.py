"""Fewer rows than columns: the same distances in no more coordinates than there are rows."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack, solve_triangular

from swarmclust.kernels.arrays import Array

_FEWEST_COLUMNS = 128  # narrower rows are searched as they are
_BLOCK_VALUES = 2**16  # the rows are turned into float64 this many values at a time
_NARROWEST_BLOCK = 256  # columns, however many rows there are


def is_worth_spanning(n: int, d: int, k: int) -> bool:
    """Whether the n * n * d / 2 multiply-adds of a `Span` cost less than they save a search."""
    return d >= max(2 * n, _FEWEST_COLUMNS) and n <= 3 * (k + 200)


class Span:
    """Orthonormal axes through `origin` that reach every one of ``X[order]``.

    They come from the pivoted Cholesky factor of the rows' inner products, which is exact to about
    1e-7 of each row's distance from the origin: as fine as float32.

    Attributes:
        rows: The rows' coordinates on the axes.
    """

    def __init__(self, X: Array, order: Array, origin: Array) -> None:
        self._X, self._order, self.origin = X, order, origin
        products = np.zeros((len(order), len(order)))
        for _, block in self._blocks():
            products += block @ block.T
        lengths = np.sqrt(products.diagonal())[:, None]
        lengths[lengths == 0] = 1.0  # scaled to length 1, a near row is as exact as a far one
        products /= lengths
        products /= lengths.T
        factor, pivots, rank, _ = lapack.dpstrf(products.T, lower=True, overwrite_a=True)
        pivots, rank = pivots - 1, max(rank, 1)
        factor = np.tril(factor[:, :rank]) * lengths[pivots]
        self.rows = factor[pivots.argsort()]
        self._order, self._factor = order[pivots[:rank]], factor[:rank]

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        """Yield the rows' offsets from the origin in float64, some columns at a time."""
        step = max(_BLOCK_VALUES // len(self._order), _NARROWEST_BLOCK)
        for first in range(0, self._X.shape[1], step):
            columns = slice(first, first + step)
            yield columns, self._X[self._order, columns] - self.origin[columns]

    def widen(self, points: Array) -> Array:
        """Return points on the axes, one a row, in the data's columns."""
        shares = solve_triangular(self._factor, points.T, trans="T", lower=True).T
        return self.origin + np.hstack([shares @ block for _, block in self._blocks()])

    def narrow(self, centers: Array) -> Array:
        """Return the coordinates of the points on the axes that are nearest to `centers`."""
        offsets = (centers - self.origin).T
        products = sum(block @ offsets[columns] for columns, block in self._blocks())
        return solve_triangular(self._factor, products, lower=True).T
