"""Exact neighbours and kernel sums, in blocks that threads share."""

from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array, aligned, frozen, padded
from swarmclust.kernels.density.neighbors import find_nearest, unpack
from swarmclust.kernels.density.sums import sum_kernel
from swarmclust.kernels.density.tree import DEPTH, enclose, grow
from swarmclust.kernels.density.walks import Walk
from swarmclust.kernels.lanes import STRIP, TILE

_BLOCK = 4096  # queries that a thread takes at a time
_FEWEST_BLOCKS = 16  # so that several threads share even a small search
_CACHED_VALUES = 2**15  # a copy of this many stays in the cache, and needs no fresh memory
_UNRANKED = frozen(np.empty(0, np.int64))

# Round distances, as on a grid, would sit on the very edge between two rounded keys.
_OFF_ROUND = 0.7548776662466927


class Neighbors(NamedTuple):
    """Row numbers, nearest first, and squared distances in the tree's unit to 7 digits."""

    indices: Array
    squares: Array


def _leaf_size(d: int) -> int:
    """Boxes rule out less in more columns, so there leaves are larger."""
    return 16 if d <= 4 else 32 if d <= 12 else 128


def _arranged(X: Array, leaf: int, workers: Workers) -> tuple[Array, Array]:
    order, nodes = np.arange(len(X)), np.empty((2 * len(X), 4), np.int64)
    if len(X) <= leaf:
        return order, np.array([[0, len(X), 0, 0]])
    stack = np.empty(len(X) + 1, np.int64)
    [count] = workers.map(
        lambda _: grow(frozen(X), order, leaf, nodes, stack, workers.stop), [0], 5e3 * X.size
    )
    return order, nodes[:count].copy()


def near_together(X: Array, workers: Workers) -> Array:
    """Return an order of the rows in which a tree is searched most quickly."""
    return _arranged(X, TILE, workers)[0]


class Tree(NamedTuple):
    """Float64 `rows` in the order of a k-d tree, its `nodes`, and their `boxes`."""

    rows: Array
    nodes: Array
    boxes: Array

    @classmethod
    def build(cls, X: Array, workers: Workers) -> tuple["Tree", Array]:
        """Return the tree, and the row of `X` at each of its places."""
        order, nodes = _arranged(X, _leaf_size(X.shape[1]), workers)
        rows, boxes = frozen(X.take(order, axis=0)), np.empty((len(nodes), 2, X.shape[1]))
        enclose(rows, nodes, boxes)
        return cls(rows, nodes, boxes), order

    @property
    def unit(self) -> float:
        """The unit of squared distances. It scales with the data."""
        return float((self.boxes[0, 1] - self.boxes[0, 0]).max() or 1.0) ** 2 * _OFF_ROUND

    def walk(self, k: int, workers: Workers) -> Walk:
        """Return one thread's scratch space for finding `k` neighbours."""
        d, depth = self.rows.shape[1], int(self.nodes[:, DEPTH].max()) + 2
        leaf = _leaf_size(d)
        tile, squares, gaps, best, limit = (
            aligned((count, TILE), np.float64) for count in (d, leaf, depth, k + 1, 1)
        )
        stack, lone = aligned((depth,), np.int64), aligned((1, padded(d, STRIP)), np.float64)
        origin, listed = np.zeros(d), np.arange(leaf)
        return Walk(tile, lone, origin, squares, listed, stack, gaps, best, limit, workers.stop)

    def _blocks(self, n: int) -> tuple[list[slice], float]:
        """Return blocks of `n` queries, and the most work that one can be."""
        size = min(_BLOCK, max(padded(n // _FEWEST_BLOCKS, TILE), 8 * TILE))
        work = min(size, padded(n, TILE)) * len(self.rows) * (self.rows.shape[1] + 2.0)
        return [slice(start, start + size) for start in range(0, n, size)], work

    def nearest(
        self,
        queries: Array,
        k: int,
        workers: Workers,
        ranks: Array = _UNRANKED,
        limits: Array = _UNRANKED,
    ) -> Neighbors:
        """Return the `k` nearest rows. It is quickest when near `queries` are adjacent.

        Given `ranks` for the rows and `limits` for the queries, only lower ranks count.
        """
        found = Neighbors(np.empty((len(queries), k), np.int32), np.empty((len(queries), k)))
        tree, unit = tuple(map(frozen, self)), self.unit
        ranks, queries, limits = frozen(ranks), frozen(queries), frozen(limits)

        def search(part: slice) -> None:
            walk, keys = self.walk(k, workers), found.squares[part]
            find_nearest(*tree, unit, ranks, queries[part], limits[part], walk, keys)
            unpack(keys, found.indices[part])

        workers.map(search, *self._blocks(len(queries)))
        return found

    def labelled_from_nearest(self, labels: Array, is_lacking: Array, workers: Workers) -> Array:
        """Return `labels`, where each row that `is_lacking` one copies the nearest that is not."""
        labels, ranks = labels.copy(), is_lacking.astype(np.intp)
        found = self.nearest(self.rows[is_lacking], 1, workers, ranks, ranks[is_lacking])
        labels[is_lacking] = labels[found.indices[:, 0]]
        return labels

    def visits(self, queries: Array, k: int, workers: Workers) -> float:
        """Return the mean number of rows that `nearest` measures for each of a few queries."""
        walk, keys = self.walk(k, workers), np.empty((len(queries), k))
        search = self.unit, _UNRANKED, frozen(queries), _UNRANKED, walk, keys
        return float(find_nearest(*map(frozen, self), *search) / len(queries))

    def kernel_sums(self, weights: Array, cutoff: float, reach: float, workers: Workers) -> Array:
        """Return the weight of the other rows near each row; see `sum_kernel`."""
        sums, tree = np.empty(len(self.rows)), tuple(map(frozen, self))

        def add(part: slice) -> None:
            walk = self.walk(0, workers)
            sum_kernel(*tree, frozen(weights), part.start, cutoff, reach, walk, sums[part])

        workers.map(add, *self._blocks(len(sums)))
        return sums

    def distances(self, rows: Array, places: Array) -> Array:
        """Return the exact distance from `rows`, or from one row, to the tree's at `places`."""
        rows = np.broadcast_to(rows, (len(places), self.rows.shape[1]))
        squares, step = np.empty(len(places)), max(_CACHED_VALUES // self.rows.shape[1], 1)
        for start in range(0, len(places), step):
            part = slice(start, start + step)
            gaps = self.rows.take(places[part], axis=0)
            gaps -= rows[part]
            squares[part] = np.einsum("ij,ij->i", gaps, gaps)
        return np.sqrt(squares)
