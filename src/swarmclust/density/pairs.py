"""Statistics over all pairs of rows, a block at a time. Time is quadratic, and memory is not."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from swarmclust.density.points import IndexedRows
from swarmclust.kernels.arrays import Array

_BLOCK_PAIRS = 2**18  # 2 MB of distances, which stay in the cache
_BLOCK_WORK = 2**27  # differences in a block, so that one of wide rows also ends soon
_MOST_AT_ONCE = 2000  # rows whose distances are held together
# A positive float's top bits sort as it does: 2,048 bins to each power of two. They must be fine,
# as in many columns most distances lie within a few percent of each other.
_BIN_SHIFT = 41


def _block_rows(X: Array) -> int:
    return max(1, min(_BLOCK_PAIRS // len(X), _BLOCK_WORK // X.size))


def _all_distances(X: Array) -> Iterator[Array]:
    size = _block_rows(X)
    for start in range(0, len(X), size):
        block = X[start : start + size]
        yield pdist(block)
        yield cdist(block, X[start + size :]).ravel()


def distance_quantiles(X: Array, shares: Sequence[float], *, zeros: bool) -> Array:
    """Return exact quantiles of the distances between rows, with or without the `zeros`.

    Of many rows, one pass finds the bins that hold them, and a second sorts those bins alone.
    """
    if len(X) <= _MOST_AT_ONCE:
        distances = pdist(X)
        distances = distances if zeros else distances[distances > 0]
        return np.quantile(distances, shares) if len(distances) else np.zeros(len(shares))
    counts = np.zeros(1 << 63 - _BIN_SHIFT, np.int64)
    for distances in _all_distances(X):
        np.add.at(counts, distances.view(np.int64) >> _BIN_SHIFT, 1)
    if not zeros:
        counts[0] = 0
    if not counts.any():
        return np.zeros(len(shares))
    positions = np.multiply(shares, counts.sum() - 1)
    ranks = np.array([np.floor(positions), np.ceil(positions)])
    used = np.flatnonzero(counts)
    places = counts[used].cumsum().searchsorted(ranks, side="right")
    wanted = np.zeros(len(counts), bool)
    wanted[used[places]] = True
    tallies = [
        np.unique(distances[wanted[distances.view(np.int64) >> _BIN_SHIFT]], return_counts=True)
        for distances in _all_distances(X)
    ]
    values, repeats = map(np.concatenate, zip(*tallies, strict=True))
    order = values.argsort()
    skipped = np.where(wanted[used], 0, counts[used]).cumsum()[places]
    low, high = values[order[repeats[order].cumsum().searchsorted(ranks - skipped, side="right")]]
    return low + (high - low) * (positions - ranks[0])


class Silhouettes:
    """Mean silhouettes of a series of labellings, each scored once.

    It keeps the sum of distances from each cluster to each point, and corrects those sums only for
    the points that changed cluster since the last labelling.
    """

    def __init__(self, points: IndexedRows) -> None:
        self._rows, self._weights = points.tree.rows, points.weights
        self._labels = np.zeros(len(self._rows), np.intp)  # 0 stands for no cluster yet
        self._sums = np.zeros((1, len(self._rows)))
        self.scores: dict[bytes, float] = {}

    def __call__(self, labels: Array) -> float:
        """Return the mean silhouette (15) over all rows, or -1 for a single cluster."""
        firsts = np.full(labels.max() + 1, len(labels))
        np.minimum.at(firsts, labels, np.arange(len(labels)))
        key = firsts.astype(np.int32)[labels].tobytes()
        if key not in self.scores:
            self.scores[key] = self._score(labels, len(firsts)) if len(firsts) > 1 else -1.0
        return self.scores[key]

    def _move_to(self, labels: Array, k: int) -> None:
        old, n_old = self._labels, len(self._sums)
        overlap = np.bincount(old * k + labels, minlength=n_old * k).reshape(n_old, k)
        # Each old cluster's sums go to the new one that has most of its points.
        successors = np.append(0, overlap[1:].argmax(axis=1) + 1)
        sums = np.zeros((k + 1, len(labels)))
        for successor, earlier in zip(successors, self._sums, strict=True):
            sums[successor] += earlier
        old, new = successors[old], labels + 1
        moved, size = np.flatnonzero(old != new), _block_rows(self._rows)
        for start in range(0, len(moved), size):
            part = moved[start : start + size]
            touched, slots = np.unique([new[part], old[part]], return_inverse=True)
            weights, columns = self._weights[part], np.tile(np.arange(len(part)), 2)
            change = sparse.coo_array((np.append(weights, -weights), (slots.ravel(), columns)))
            sums[touched] += change @ cdist(self._rows[part], self._rows)
        self._labels, self._sums = new.astype(np.intp), sums

    def _score(self, labels: Array, k: int) -> float:
        self._move_to(labels, k)
        sizes, own_cluster = np.bincount(labels, self._weights), (labels, np.arange(len(labels)))
        inside = self._sums[1:][own_cluster] / np.maximum(sizes - 1, 1)[labels]
        means = self._sums[1:] / sizes[:, None]
        means[own_cluster] = np.inf
        outside = means.min(axis=0)
        widths = (outside - inside) / np.maximum(inside, outside)
        widths[(sizes <= 1)[labels]] = 0
        return float(np.average(widths, weights=self._weights))
