"""The peaks of the density at each of several neighbourhood sizes."""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.cells import neighbors
from swarmclust.density.decision import flooded, follow
from swarmclust.density.tree import Tree
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.peaks import climb, list_borders

SIZES = (4, 6, 8, 11, 16, 23, 32, 45, 64)
EDGES = 10  # the most neighbours that a point is joined to

# Past this many points, sizes above 16 are measured on every 4th point, every 16th, and so on.
_MOST_FOR_ALL_SIZES = 12_000
_THINNING = 4
_FEWEST_THINNED = 2_000
_SAMPLED = 20_000  # points that a summary statistic needs
_CLUMP = 12  # a stray clump of fewer points, and under 2% of them all, is no peak
_TINY = 1e-300


class Level:
    """Points with their neighbours, each standing for `stride` points of the data.

    Attributes:
        weights: In units of a rare point's, so that repeating every row changes nothing.
        dimension: The intrinsic dimension, by Levina and Bickel's estimate.
    """

    def __init__(self, tree: Tree, weights: Array, k: int, stride: int, workers: Workers) -> None:
        self.tree, self.stride, self.has_repeats = tree, stride, bool(np.ptp(weights))
        self.weights = weights / (np.quantile(weights, 0.1) if self.has_repeats else weights[0])
        self.near = neighbors(tree, tree.rows, min(k + 1, len(weights)), workers)
        self.indices, self.squares = self.near
        np.maximum(self.squares, _TINY, out=self.squares)
        self.sample = self.squares[:: -(-len(weights) // _SAMPLED)]
        self.dimension = min(dimension(self.sample[:, : EDGES + 1]), tree.rows.shape[1])

    def sparsity(self, k: int) -> Array:
        """Return minus the log density over `k` neighbours, up to a constant."""
        h = np.log(np.einsum("ij->i", self.squares[:, 1 : k + 1])) * (self.dimension / 2)
        if self.has_repeats:
            h -= np.log(np.einsum("ij->i", self.weights[self.indices[:, : k + 1]]))
            full = np.flatnonzero(self.weights > k)  # these fill a neighbourhood by themselves
            alone = np.log(self.squares[full, 1] * (k / 2)) * (self.dimension / 2)
            h[full] = np.minimum(h[full], alone - np.log(self.weights[full]))
        return h

    def noise(self, k: int) -> float:
        """Return the standard error of `sparsity`: 1 / sqrt(k) for random points, less if even."""
        growth = np.log(self.sample[:, k] / self.sample[:, k // 2]) * (self.dimension / 2)
        deviation = 1.4826 * median(np.abs(growth - median(growth)))
        return min(max(deviation, 0.5 / math.sqrt(k)), 1.5 / math.sqrt(k))

    def borders(self, labels: Array, g: int) -> Array:
        """Return the edges to `g` neighbours that join different labels, as pairs of points."""
        ends = np.empty((len(labels) * g + 1, 2), np.int32)
        return ends[: list_borders(self.indices, g, labels.astype(np.int32, copy=False), ends)]

    def edges(self, points: Array, g: int) -> tuple[Array, Array]:
        """Return the edges from `points` to `g` neighbours each, and their order by length."""
        others = self.indices[points, 1 : g + 1]
        starts = points.astype(np.int32).repeat(others.shape[1])
        lengths = self.squares[points, 1 : g + 1].ravel()
        return np.column_stack([starts, others.ravel()]), lengths.argsort()

    def thinned(self, k: int, workers: Workers) -> "Level":
        """Return every few points in the tree's order, which spreads them evenly."""
        runs = len(self.weights) // _THINNING
        rows = self.tree.rows[_THINNING // 2 :: _THINNING][:runs]
        weights = self.weights[: runs * _THINNING].reshape(runs, -1).mean(axis=1)
        tree, order = Tree.build(np.ascontiguousarray(rows), workers)
        return Level(tree, weights[order], k, self.stride * _THINNING, workers)


def median(values: Array) -> float:
    """Return the median of a vector. On a few hundred values NumPy's takes ten times as long."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def dimension(squares: Array) -> float:
    """Estimate the dimension from squared distances to each point itself and its neighbours."""
    growth = np.log(squares[:, -1:] / squares[:, 1:-1])
    return max(2 * growth.size / max(float(growth.sum()), 1e-9), 1.0)


class Scale(NamedTuple):
    """The peaks at one neighbourhood size.

    Attributes:
        basins: Each point's peak.
        across: For each peak, the basin beyond its saddle.
        ranking: The peaks, deepest first.
        depths: Their heights above their saddles in standard errors, in that order.
    """

    level: Level
    k: int
    basins: Array
    across: Array
    ranking: Array
    depths: Array

    @property
    def size(self) -> int:
        """The number of the data's points in a neighbourhood."""
        return self.k * self.level.stride

    def labels(self, count: int) -> Array:
        """Keep the `count` deepest peaks, and send each other one across its saddle."""
        return follow(self.across, self.ranking[:count])[self.basins]


def _scale(level: Level, k: int) -> Scale:
    h, n, g = level.sparsity(k), len(level.weights), min(max(k, 6), EDGES)
    basins, peaks = np.empty(n, np.int32), np.empty(n, np.intp)
    peaks = peaks[: climb(level.indices, g, h.argsort(), basins, peaks)]
    ends = level.borders(basins, g)
    heights = np.maximum(h[ends[:, 0]], h[ends[:, 1]])
    sizes = np.bincount(basins, level.weights)
    across, saddles = flooded(basins[ends], heights, sizes)
    depths = (saddles - h[peaks]) / level.noise(k)
    depths[(sizes < min(_CLUMP, n / 50)) & np.isfinite(depths)] = 0
    ranking = np.argsort(-depths, kind="stable")
    return Scale(level, k, basins, across, ranking, depths[ranking])


def ground_level(tree: Tree, weights: Array, workers: Workers) -> Level:
    """Return all the points, with as many neighbours as the sizes need."""
    return Level(tree, weights, 64 if len(weights) <= _MOST_FOR_ALL_SIZES else 16, 1, workers)


def find_scales(ground: Level, workers: Workers) -> list[Scale]:
    """Return the peaks at each size, the smallest first."""
    n, level = len(ground.weights), ground
    tasks = [(ground, k) for k in SIZES if k <= min(n / 3, ground.indices.shape[1])]
    while n > _MOST_FOR_ALL_SIZES and len(level.weights) >= _THINNING * _FEWEST_THINNED:
        level = level.thinned(16, workers)
        tasks += [(level, k) for k in SIZES[1:5]]
    return workers.map(lambda task: _scale(*task), tasks, 1e3 * n)
