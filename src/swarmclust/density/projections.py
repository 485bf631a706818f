"""Find valleys that neighbours cannot see.

In many dimensions a neighbourhood is as wide as a cluster, so the density shows no valley between
two that touch. Along the right direction there is one, and all their rows bear on it.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.utils.extmath import randomized_svd

from swarmclust.density.scales import EDGES, Level, dimension, median
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.cuts import find_cuts
from swarmclust.labels import members, renumbered

_SOLID = 2.5  # below this dimension a cluster is a curve or a surface, and neighbours suffice
_AXES = (2, 4, 8, 16)
_ROWS_PER_AXIS = 8
_SAMPLED = 1500
_FEWEST = 10
_LEAST_SHARE = 0.08
_RIDGE = 0.02
_ROUNDS = 6
_DIP = 0.8  # the most that a valley's density is of the lower peak's
_MOST_SETTLED = 2e5  # points times clusters


def _principal_axes(offsets: Array, count: int) -> tuple[Array, Array]:
    """Return up to `count` leading singular values, and their right vectors."""
    n, d = offsets.shape
    if min(n, d) > 4 * _AXES[-1]:
        _, spreads, axes = randomized_svd(offsets, _AXES[-1], n_iter=3, random_state=0)
        return spreads[:count], axes[:count]
    # The smaller Gram matrix is many times quicker than an SVD, and weak axes need no precision.
    squares, vectors = np.linalg.eigh(offsets.T @ offsets if d <= n else offsets @ offsets.T)
    spreads, axes = np.sqrt(squares[::-1][:count].clip(0)), vectors.T[::-1][:count]
    if d > n:
        axes = axes @ offsets / np.maximum(spreads, 1e-6 * spreads[0] or 1.0)[:, None]
    return spreads, axes


class Frame(NamedTuple):
    """Leading principal axes, in units of the largest deviation.

    Attributes:
        floor: The variance along each axis that is owed to rounding in the data, plus a little.
    """

    origin: Array
    axes: Array
    variances: Array
    floor: Array

    @classmethod
    def of(cls, rows: Array, shares: Array) -> "Frame":
        """Return the frame of `rows`, whose `shares` add up to 1."""
        origin, (n, d) = shares @ rows, rows.shape
        offsets = (rows - origin) * np.sqrt(shares)[:, None]
        columns = np.einsum("ij,ij->j", offsets, offsets)
        spreads, axes = _principal_axes(offsets, min(_AXES[-1], max(n // _ROWS_PER_AXIS, 2)))
        steps = np.diff(np.sort(rows, axis=0), axis=0)
        rounding = np.minimum(steps.min(axis=0, where=steps > 0, initial=np.inf) ** 2 / 12, columns)
        unit = spreads[0] or 1.0
        floor = axes**2 @ rounding + _RIDGE * columns.sum() / min(n, d)
        return cls(origin, axes / unit, (spreads / unit) ** 2, floor / unit**2 + 1e-12)

    def place(self, rows: Array) -> Array:
        """Return the coordinates of `rows`."""
        return (rows - self.origin) @ self.axes.T


def _has_valley(positions: Array, side: Array, shares: Array) -> bool:
    """Whether the density dips between the two sides. A long tail gains too, but has no dip."""
    low, high = median(positions[~side]), median(positions[side])
    gaps = (positions - np.linspace(low, high, 17)[:, None]) / ((high - low) / 8)
    density = np.exp(-(gaps**2) / 2) @ shares
    left, right = np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1]
    return bool((density < _DIP * np.minimum(left, right)).any())


def _sample(part: Array) -> Array:
    return part[:: -(-len(part) // _SAMPLED)]


def best_split(
    level: Level, part: Array, *, forced: bool = False
) -> tuple[float, list[Array]] | None:
    """Return the score of the best flat cut through a solid `part`, and its two halves.

    Unless `forced`, the cut must lie in a valley and gain more than its direction could by chance.
    """
    sample = _sample(part)
    n, shares = len(sample), level.weights[sample] / level.weights[sample].sum()
    if n <= 2 * _FEWEST or not _is_solid(level, part):
        return None
    rows = level.tree.rows[sample]
    frame, least = Frame.of(rows, shares), max(_FEWEST, int(n * _LEAST_SHARE))
    spreads = np.sqrt(frame.variances + frame.floor)
    whitened, bar, best = frame.place(rows) / spreads, -math.inf, None
    for q in sorted({min(q, len(spreads)) for q in _AXES}):
        white = whitened[:, :q]
        outer = (white**2).sum(axis=1).argsort()[np.linspace(n // 2, n - 3, 8).astype(int)]
        sides = np.vstack([np.eye(q)[:4], white[outer]]) @ white.T > 0
        cuts, gains = np.empty((2, len(sides)))
        for _ in range(min(q, _ROUNDS)):  # Fisher's direction for the sides, then its best cut
            directions = (sides * shares) @ white
            directions /= np.linalg.norm(directions, axis=1, keepdims=True).clip(1e-300)
            positions = directions @ white.T
            find_cuts(positions, positions.argsort(), shares, least, cuts, gains)
            sides = positions > cuts[:, None]
        minor = np.minimum(sides.sum(axis=1), n - sides.sum(axis=1))
        scores = n * gains - ((q + 1) * math.log(n) + np.sqrt(minor)) / 2  # BIC, and noise
        for i in np.flatnonzero(minor):
            if scores[i] > bar and (
                forced or (scores[i] > 0 and _has_valley(positions[i], sides[i], shares))
            ):
                bar, best = scores[i], (directions[i] / spreads[:q], cuts[i])
    if best is None:
        return None
    normal, cut = best
    side = frame.place(level.tree.rows[part])[:, : len(normal)] @ normal > cut
    return bar, [part[side], part[~side]]


def _is_hollow(level: Level, part: Array) -> bool:
    """Whether the mean of `part` lies away from its points, as that of an arc or a shell does."""
    sample = _sample(part)
    rows = level.tree.rows[part] - level.tree.rows[sample].mean(axis=0)
    squares, k = np.einsum("ij,ij->i", rows, rows), min(5, len(part))
    reach = np.partition(squares, k - 1)[k - 1] / level.tree.unit
    return bool(reach > 2 * median(level.squares[sample, 5]))


def _is_solid(level: Level, part: Array) -> bool:
    """Whether `part` fills three dimensions or more."""
    wide = level.tree.rows.shape[1] > _SOLID
    return wide and dimension(level.squares[_sample(part), : EDGES + 1]) >= _SOLID


def bisect(level: Level, labels: Array) -> Array:
    """Split solid clusters for as long as a projection shows a valley between filled halves."""
    waiting, labels = members(labels), labels.copy()
    count = len(waiting)
    while waiting:
        part = waiting.pop()
        split = best_split(level, part)
        if split and not any(_is_hollow(level, half) for half in split[1]):
            labels[split[1][0]], count = count, count + 1
            waiting += split[1]
    return labels


def _mixture_labels(rows: Array, weights: Array, labels: Array) -> Array:
    """Run a few EM steps for Gaussians that lean on their pooled covariance."""
    frame = Frame.of(rows, weights / weights.sum())
    rows, q = frame.place(rows), len(frame.axes)
    belief, prior = np.eye(labels.max() + 1)[labels].T, 2 * q
    for _ in range(10):
        belief *= weights / weights.mean()
        sizes = belief.sum(axis=1) + 1e-9
        gaps = rows - (belief @ rows / sizes[:, None])[:, None]
        scatters = (gaps * belief[..., None]).transpose(0, 2, 1) @ gaps
        pooled = scatters.sum(axis=0) / sizes.sum()
        covariances = (scatters + prior * pooled) / (sizes + prior)[:, None, None]
        covariances += np.diag(np.minimum(frame.floor, pooled.diagonal() + 1e-12))
        roots = np.linalg.cholesky(np.linalg.inv(covariances))
        heights = np.log(sizes) + np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        gaps = gaps @ roots
        belief = softmax(heights[:, None] - np.einsum("kij,kij->ki", gaps, gaps) / 2, axis=0)
    return belief.argmax(axis=0)


def settle(level: Level, labels: Array) -> Array:
    """Redraw the borders between solid clusters that touch, by a Gaussian mixture."""
    parts, labels = members(labels), labels.copy()
    a, b = labels[level.borders(labels, EDGES).T]
    filled = np.zeros(len(parts), bool)
    for number in np.union1d(a, b):
        filled[number] = _is_solid(level, parts[number]) and not _is_hollow(level, parts[number])
    if not (both := filled[a] & filled[b]).any():
        return labels
    graph = sparse.coo_array((np.ones(both.sum()), (a[both], b[both])), (len(parts),) * 2)
    for group in members(connected_components(graph, directed=False)[1]):
        points = np.concatenate([parts[number] for number in group])
        if len(group) > 1 and len(points) * len(group) <= _MOST_SETTLED:
            rows, weights = level.tree.rows[points], level.weights[points]
            labels[points] = group[_mixture_labels(rows, weights, renumbered(labels[points]))]
    return renumbered(labels)
