"""Neighbours in about linear time, where the tree rules out too little.

The points are grouped into small cells round their means, and each query searches only the cells
whose means are nearest to it. A neighbour is missed if it lies in none of them.
"""

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.tree import Neighbors, Tree
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.density.neighbors import scan_cells, unpack
from swarmclust.kernels.lanes import TILE
from swarmclust.labels import means_of, sorted_runs

_MOST_ALWAYS_EXACT = 12_000  # points
_MOST_VISITED = 8_000  # points that a query may meet in the tree; cells cost as much as 4,000
_CELL = 256  # points, on average
_PROBES = 16  # the most cells that a query searches
_TRAINING = 32  # points a cell that place its mean
_TRIAL_TILES = 8
_BLOCK = 2**15  # queries; the more there are, the more share each visit to a cell


def _is_slow(tree: Tree, queries: Array, k: int, workers: Workers) -> bool:
    """Whether a few runs of queries, spread over them all, meet too many points in the tree."""
    if min(len(tree.rows), len(queries)) <= _MOST_ALWAYS_EXACT:
        return False
    starts = np.linspace(0, len(queries) - TILE, _TRIAL_TILES + 2, dtype=int)[1:-1]
    trial = queries[(starts[:, None] + np.arange(TILE)).ravel()]
    return tree.visits(trial, k, workers) > _MOST_VISITED


def _means(rows: Array, workers: Workers) -> Tree:
    """Return a tree of the cells' means: runs of the sorted rows, after two steps of k-means."""
    sample = np.ascontiguousarray(rows[:: _CELL // _TRAINING])
    cells = np.arange(len(sample)) // _TRAINING
    for _ in range(2):
        cells = Tree.build(means_of(sample, cells), workers)[0].closest(sample, workers)
    return Tree.build(means_of(sample, cells), workers)[0]


def _through_cells(tree: Tree, queries: Array, k: int, workers: Workers) -> Neighbors:
    means = _means(tree.rows, workers)
    count = len(means.rows)
    probes = means.nearest(queries, min(_PROBES, 3 + k, count), workers).indices
    homes = probes[:, 0] if queries is tree.rows else means.closest(tree.rows, workers)
    cells = sorted_runs(homes, count)
    found = Neighbors(np.empty((len(queries), k), np.int32), np.full((len(queries), k), np.inf))

    def search(part: slice) -> None:
        walk, keys = tree.walk(k, workers), found.squares[part]
        for chosen in probes[part, :1], probes[part, 1:]:  # the first cell sets a bar for the rest
            visits, bounds = sorted_runs(chosen.ravel(), count)
            visitors = visits // max(chosen.shape[1], 1)
            scan_cells(
                tree.rows, tree.unit, *cells, frozen(queries[part]), visitors, bounds, walk, keys
            )
        short = np.flatnonzero(np.isinf(keys[:, -1]))  # their cells hold fewer than k points
        unpack(keys, found.indices[part])
        with Workers(1) as alone:
            found.indices[part][short], keys[short] = tree.nearest(queries[part][short], k, alone)

    size = min(_BLOCK, -(-len(queries) // workers.n_threads))
    parts = [slice(start, start + size) for start in range(0, len(queries), size)]
    workers.map(search, parts, 1.0 * size * _PROBES * _CELL * queries.shape[1])
    return found


def neighbors(tree: Tree, queries: Array, k: int, workers: Workers) -> Neighbors:
    """Return the `k` nearest points to each query: exactly, unless that is slow."""
    if _is_slow(tree, queries, k, workers):
        return _through_cells(tree, queries, k, workers)
    return tree.nearest(queries, k, workers)
