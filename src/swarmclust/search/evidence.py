"""How good a partition of weighted points is, in measures that compare one k with another.

Each measure is about 0 for a meaningless partition and at most 1. None changes when all weights
are scaled. The points are distinct, so that the repeats in a column of counts do not pass for
tight clusters.
"""

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from swarmclust.backends.workers import Workers
from swarmclust.common.sampling import draw_evenly
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sparse.rows import Rows, SparseRows

_MOST_PAIRS = 2**23  # distances that are kept, 32 MB. Under 1,500 probes, their error can change k.
_BLOCK = 2**19  # A task holds this many other values, so that the probes make 16 tasks.
_TASK_COLUMNS = 24  # An embedding then makes 16 tasks or more.
_SORTING = 100  # Sorting takes about as long for each value as this many multiply-adds.
_WIDE = 128  # In so many columns, products take most of the time, and float32 resolves neighbours.
_FEWEST_PROBES = 256
# Neighbours of a point. More would straddle the small clusters of texts; fewer make any cut of a
# table look good.
_NEIGHBORS = 20
_NEIGHBOR_SHARE = 1 / 8  # Small data have only this share, so that a cluster can hold them.
# Neighbours that link a point. Too few break a thin cloud, and too many reach the next one.
_LINKS = 3, 5, 8, 12, 20
_INNER_SHARE = 0.95  # the loneliest points start no links, since they would bridge two clouds
# The border is the half of the way from a centre to the cluster's edge that is nearer the edge.
# When an even cloud is cut in two, this share of each part lies there.
_BORDER_SHARE = 0.25
_TIED_SHARE = 0.1  # of the pairs in a discrete column: as in an even rating from 1 to 10


def squared_distances(rows: Rows, others: Rows, squares_of_others: Array) -> Array:
    """Return the matrix from `rows` to `others`, whose squared lengths are given."""
    if isinstance(rows, SparseRows):
        squares = safe_sparse_dot(-2 * rows, others.T, dense_output=True)
    else:
        squares = (-2 * rows) @ others.T
    squares += row_norms(rows, squared=True)[:, None]
    squares += squares_of_others
    return np.maximum(squares, 0, out=squares)


def tied_shares(columns: Array) -> Array:
    """Return the share of the pairs of values that are equal, in each of `columns`."""
    ordered, n = np.sort(columns), columns.shape[1]
    is_first = np.diff(ordered, prepend=-np.inf) > 0
    earlier_equals = np.arange(n) - np.maximum.accumulate(is_first * np.arange(n), axis=1)
    shares: Array = earlier_equals.sum(axis=1) / max(n * (n - 1) / 2, 1)
    return shares


def _discrete_variances(columns: Array) -> tuple[float, float]:
    """Return the variance of the columns whose values are often equal, and that of all."""
    variances = columns.var(axis=1)
    return variances[tied_shares(columns) >= _TIED_SHARE].sum(), variances.sum()


def discrete_share(rows: Array, workers: Workers) -> float:
    """Return the share of the variance that is in columns whose values are often equal."""
    parts = np.array_split(rows.T, -(-rows.shape[1] // _TASK_COLUMNS))
    discrete, total = np.sum(workers.map(_discrete_variances, parts, _SORTING * parts[0].size), 0)
    return float(discrete / (total or 1.0))


def evenly_by_weight(weights: Array, count: int) -> tuple[Array, Array]:
    """Return up to `count` positions, one from each equal stretch of weight, and their shares."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights / weights.sum()
    positions, repeats = np.unique(draw_evenly(weights, count), return_counts=True)
    return positions, repeats / count


def separation(rows: Array, lengths: Array, weights: Array, labels: Array, centers: Array) -> float:
    """Return how empty the clusters' borders are: 1 for a gap, and 0 for a cut in a cloud.

    `lengths` are the squared lengths of the `rows`.
    """
    centers = centers.astype(rows.dtype, copy=False)
    on_border, step = np.empty(len(labels), bool), max(_BLOCK // len(centers), 1)
    center_lengths = np.vecdot(centers, centers)
    for start in range(0, len(labels), step):
        block = slice(start, start + step)
        squares = squared_distances(centers, rows[block], lengths[block]).T
        each, clusters = np.arange(len(squares)), labels[block]
        nearest = squares[each, clusters]
        squares[each, clusters] = np.inf
        rivals = squares.argmin(axis=1)
        present, places = np.unique(clusters, return_inverse=True)
        gaps = squared_distances(centers[present], centers, center_lengths)[places, rivals]
        # A share t of the way from its centre to the rival, the two differ by gap * (1 - 2t).
        on_border[block] = squares[each, rivals] - nearest < gaps / 2
    sizes, borders = np.bincount(labels, weights), np.bincount(labels, weights * on_border)
    return float((sizes - borders / _BORDER_SHARE).clip(0).sum() / sizes.sum())


class Evidence:
    """Measures partitions of one sample. The *probes* are points measured against all others."""

    def __init__(self, rows: Rows, weights: Array, workers: Workers) -> None:
        n = len(weights)
        self._rows = rows if rows.shape[1] >= _WIDE else rows.astype(np.float64, copy=False)
        self._weights = weights
        self._squares = row_norms(self._rows, squared=True)
        probes, self._shares = evenly_by_weight(weights, max(_MOST_PAIRS // n, _FEWEST_PROBES))
        count, step = max(min(_NEIGHBORS, int(_NEIGHBOR_SHARE * n)), 1), max(_BLOCK // n, 32)
        self._probes, self._neighbors = probes, np.empty((len(probes), count), np.intp)
        self._distances = np.empty((n, len(probes)), np.float32)
        blocks = [slice(start, start + step) for start in range(0, len(probes), step)]
        workers.map(self._measure_probes, blocks, _SORTING * n * min(step, len(probes)))
        self._neighbor_weights = weights[self._neighbors]
        # A point that is repeated more than its neighbours has the extra copies for company.
        self._copies = (weights[probes] - self._neighbor_weights.mean(axis=1)).clip(0)
        if isinstance(rows, SparseRows):  # texts without a word in common are near only by chance
            self._neighbor_weights *= np.column_stack(
                [rows[probes].multiply(rows[near]).sum(axis=1) != 0 for near in self._neighbors.T]
            )

    def _measure_probes(self, block: slice) -> None:
        """Fill in the neighbours and distances of a block of the probes."""
        probes, count = self._probes[block], self._neighbors.shape[1]
        squares = squared_distances(self._rows[probes], self._rows, self._squares)
        each = np.arange(len(probes))
        squares[each, probes] = np.inf
        near = squares.argpartition(count - 1)[:, :count]
        self._neighbors[block] = near[each[:, None], squares[each[:, None], near].argsort()]
        squares[each, probes] = 0
        self._distances[:, block] = np.sqrt(squares, out=squares).T

    def components(self) -> dict[int, Array]:
        """Return each point's part of graphs that join the probes to their nearest, or -1 for none.

        The key is the number of parts. More links only join parts, so it names one partition.
        """
        farthest = self._neighbors[:, : _LINKS[0]][:, -1]
        reach = self._distances[farthest, np.arange(len(farthest))]
        is_inner = reach <= np.quantile(reach, _INNER_SHARE)
        n, inner, found = len(self._weights), self._probes[is_inner], {}
        for nearest in (self._neighbors[is_inner, :count] for count in _LINKS):
            links = np.repeat(inner, nearest.shape[1]), nearest.ravel()
            graph = csr_array((np.ones(len(links[0])), links), (n, n))
            labels, parts = connected_components(graph, directed=False)[1], np.full(n, -1)
            kinds, parts[inner] = np.unique(labels[inner], return_inverse=True)
            if len(kinds) == 1:
                break
            found[len(kinds)] = parts
        return found

    def silhouette(self, labels: Array) -> float:
        """Return how much nearer points are to their own cluster than to the next (Rousseeuw)."""
        weights, n = self._weights, len(labels)
        sizes, weight = np.bincount(labels, weights), weights[self._probes]
        if np.count_nonzero(sizes) < 2:
            return 0.0
        members = csc_array((weights.astype(np.float32), labels, np.arange(n + 1)), (len(sizes), n))
        totals, inside = members @ self._distances, (labels[self._probes], np.arange(len(weight)))
        company = sizes[inside[0]] - weight
        within = totals[inside] / np.where(company > 0, company + self._copies, np.inf)
        totals[inside] = np.inf
        between = (totals[sizes > 0] / sizes[sizes > 0, None]).min(axis=0)
        widths = (between - within) / np.maximum(between, within).clip(np.finfo(float).tiny)
        return float(self._shares @ np.where(company > 0, widths, self._copies / weight))

    def modularity(self, labels: Array, most: int = _NEIGHBORS) -> float:
        """Return the share of up to `most` neighbours in a point's cluster, less chance's share."""
        is_inside = labels[self._neighbors[:, :most]] == labels[self._probes, None]
        weights = self._neighbor_weights[:, :most]
        inside = np.vecdot(is_inside, weights) + self._copies
        company = weights.sum(axis=1) + self._copies
        agreement = self._shares @ (inside / np.where(company > 0, company, np.inf))
        sizes = np.bincount(labels, self._weights)
        return float(agreement - sizes @ sizes / sizes.sum() ** 2)

    def separation(self, labels: Array, centers: Array) -> float:
        """Return the `separation` of a partition of the sample."""
        return separation(self._rows, self._squares, self._weights, labels, centers)
