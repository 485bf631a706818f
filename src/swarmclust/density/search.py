"""Nearest neighbours by the quickest of three ways.

The tree is quickest where points fill few dimensions. Where it rules out too little, all points are
scanned in bytes, which is as exact. Among very many, they are first grouped round means into
inverted lists, and a query scans only the lists whose means are nearest. That takes about linear
time, but misses a neighbour that lies in none of them.
"""

import math

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import means_of, members
from swarmclust.density.tree import Neighbors, Tree, near_together
from swarmclust.kernels.arrays import Array, frozen, padded
from swarmclust.kernels.bytes.rounding import (
    MOST_COLUMNS,
    ByteRows,
    Frame,
    empty_rows,
    frame_of,
    round_into,
)
from swarmclust.kernels.bytes.scoring import pack
from swarmclust.kernels.density.neighbors import unpack
from swarmclust.kernels.density.scans import Scan, scan_list
from swarmclust.kernels.lanes import TILE

FEWEST_COLUMNS = 8  # in fewer, the tree always rules out enough
_FEWEST_SCANNED = 256  # queries; with fewer, rounding and the trial take as long as the tree
_TRIAL_TILES = 3  # runs of 32 queries, on which the tree is tried

# Past _WIDE columns, confirming neighbours in floats takes longer than finding them. So a rounded
# distance stands if it cannot be off by _TOLERANCE of itself. It is usually far closer.
_WIDE = 128
_TOLERANCE = 0.05
_MOST_EXACT = 32_768  # points, at which lists become twice as quick
_MOST_EXACT_WIDE = 8_192  # the same in wide rows
_FEWEST_LISTS = 64  # so that the lists which a query scans are at most a quarter of them
_LONGEST_LISTS = 512  # points, on average
_PROBES = 16  # the most lists that a query scans
_TRAINING = 32  # points for each list that place its mean
_BLOCK = 2**15  # queries; the more there are, the more share each visit to a list


def _scan_work(n: int, d: int, k: int) -> float:
    """Return the cost of one query's scan, where measuring a point in the tree costs d + 8.

    It is fitted to timings from 10 to 384 columns: the first term scores, the second confirms.
    """
    return n * (d + 64) / 10 + 64 * k * (d + 128)


def _is_tree_quick(tree: Tree, queries: Array, k: int, work: float, workers: Workers) -> bool:
    """Whether the tree beats a scan of this `work`, for a few runs spread over the queries."""
    n, d = tree.rows.shape
    if n < TILE or len(queries) < _FEWEST_SCANNED or not FEWEST_COLUMNS <= d <= MOST_COLUMNS:
        return True
    starts = np.linspace(0, len(queries) - TILE, _TRIAL_TILES + 2, dtype=int)[1:-1]
    trial = queries[(starts[:, None] + np.arange(TILE)).ravel()]
    return tree.visits(trial, k, workers) * (d + 8) < work


def _rounded(rows: Array, frame: Frame, workers: Workers) -> ByteRows:
    rounded, rows = empty_rows(*rows.shape), frozen(rows)
    workers.for_spans(
        lambda start, stop: round_into(rows[start:stop], frame, rounded, start),
        len(rows),
        20.0 * rows.shape[1],
    )
    return rounded


def _scan(
    tree: Tree,
    queries: Array,
    k: int,
    lists: list[Array],
    probes: Array,
    tolerance: float,
    workers: Workers,
) -> Neighbors:
    """Return each query's `k` nearest points in the `lists` that its row of `probes` names."""
    n, d = queries.shape
    frame = frame_of(tree.rows)
    points = _rounded(tree.rows, frame, workers)
    lists = [part.astype(np.int32) for part in lists]
    rounded = points if queries is tree.rows else _rounded(queries, frame, workers)
    packed = [pack(points, d, part) for part in lists]
    longest = max(map(len, lists))
    found = Neighbors(np.empty((n, k), np.int32), np.full((n, k), np.inf))
    n_blocks = padded(math.ceil(n / _BLOCK), workers.n_threads)  # as many for each thread
    size = math.ceil(n / n_blocks)
    rows, queries, unit = frozen(tree.rows), frozen(queries), tree.unit

    def search(start: int) -> None:
        scan, part = Scan.of(longest, d, k, workers.stop), slice(start, start + size)
        for chosen in probes[part, :1], probes[part, 1:]:  # the first list sets a bar for the rest
            for number, visits in enumerate(members(chosen.ravel())):
                visitors = (start + visits // chosen.shape[1]).astype(np.int32)
                scan_list(
                    *(rows, lists[number], packed[number], queries, rounded),
                    *(visitors, unit, frame.scale, tolerance, scan, found.squares),
                )
        unpack(found.squares[part], found.indices[part])

    workers.map(search, range(0, n, size), size * _scan_work(probes.shape[1] * longest, d, k))
    return found


def nearest(
    tree: Tree, queries: Array, k: int, workers: Workers, tolerance: float = 0.0
) -> Neighbors:
    """Return the `k` nearest points to each query, quickest when near queries are adjacent."""
    n, d = tree.rows.shape
    if _is_tree_quick(tree, queries, k, _scan_work(n, d, 0 if tolerance else k), workers):
        return tree.nearest(queries, k, workers)
    return _scan(
        tree, queries, k, [np.arange(n)], np.zeros((len(queries), 1), int), tolerance, workers
    )


def locate(tree: Tree, X: Array, workers: Workers) -> Array:
    """Return the nearest point to each row of `X`, which may come in any order."""
    order, places = near_together(X, workers), np.empty(len(X), np.int32)
    places[order] = nearest(tree, X.take(order, axis=0), 1, workers).indices[:, 0]
    return places


def _list_means(rows: Array, length: int, workers: Workers) -> Tree:
    """Return a tree of the lists' means: runs of the sorted rows, after two steps of k-means."""
    sample = np.ascontiguousarray(rows[:: length // _TRAINING])
    lists = np.arange(len(sample)) // _TRAINING
    for _ in range(2):
        means, _ = Tree.build(means_of(sample, lists), workers)
        lists = nearest(means, sample, 1, workers).indices[:, 0]
    return Tree.build(means_of(sample, lists), workers)[0]


def neighbors(tree: Tree, k: int, workers: Workers) -> Neighbors:
    """Return each of the tree's points itself and its nearest others, `k` in all."""
    rows, (n, d) = tree.rows, tree.rows.shape
    tolerance, most_exact = (_TOLERANCE, _MOST_EXACT_WIDE) if d > _WIDE else (0.0, _MOST_EXACT)
    if n <= most_exact:
        return nearest(tree, rows, k, workers, tolerance)
    if _is_tree_quick(tree, rows, k, _scan_work(most_exact, d, k), workers):
        return tree.nearest(rows, k, workers)
    means = _list_means(rows, min(n // _FEWEST_LISTS, _LONGEST_LISTS), workers)
    probes = nearest(means, rows, min(_PROBES, len(means.rows)), workers, tolerance).indices
    lists = members(probes[:, 0])
    lists += [lists[0][:0]] * (probes.max() + 1 - len(lists))
    found = _scan(tree, rows, k, lists, probes, tolerance, workers)
    short = np.flatnonzero(np.isinf(found.squares[:, -1]))  # their lists hold fewer than k points
    found.indices[short], found.squares[short] = tree.nearest(rows[short], k, workers)
    return found
