"""Label new rows as the nearest fitted point, exactly."""

from typing import NamedTuple

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common.labels import means_of, members
from swarmclust.density.metrics import coordinates, has_place
from swarmclust.density.search import FEWEST_COLUMNS, locate
from swarmclust.density.tree import Tree
from swarmclust.kernels.arrays import Array

_BLOCK_VALUES = 2**21  # 16 MB, which bounds the memory of a prediction
_MOST_CLUSTERS = 256  # margins are kept for every pair
_ROUNDING = 1e-9  # of the squared range of the data and the row, far above any error in a product


class Margins(NamedTuple):
    """A plane that bounds each cluster on its side towards each other one.

    A row is no nearer to a cluster than to such a plane. So if one point of the cluster with the
    nearest mean is nearer than the planes of all others, that cluster holds the nearest point.

    Attributes:
        origin: The mean of all points, from which the rest is measured.
        anchors: The point of each cluster that is nearest to its mean.
        gaps: The distances between the means.
        planes: At ``[a, b]``, the least product of a point of b with ``means[b] - means[a]``.
    """

    origin: Array
    means: Array
    anchors: Array
    gaps: Array
    planes: Array

    @classmethod
    def of(cls, rows: Array, labels: Array, workers: Workers) -> "Margins | None":
        """Return the margins of labelled points, or None where they would not help."""
        sizes = np.bincount(labels + 1)
        if rows.shape[1] < FEWEST_COLUMNS or len(sizes) > _MOST_CLUSTERS:
            return None
        if sizes[0] or not sizes[1:].all():  # noise lies everywhere
            return None
        origin = rows.mean(axis=0)
        means = means_of(rows, labels) - origin
        anchors = np.empty_like(means)
        gaps, planes = np.empty((2, len(means), len(means)))
        parts = members(labels)

        def bound(b: int) -> None:
            points, directions = rows[parts[b]] - origin, means[b] - means
            anchors[b] = points[(np.vecdot(points, points) - 2 * points @ means[b]).argmin()]
            gaps[:, b] = np.linalg.norm(directions, axis=1)
            planes[:, b] = (points @ directions.T).min(axis=0)

        workers.map(bound, range(len(parts)), rows.size * (1 + 50 / len(parts)))
        np.fill_diagonal(planes, np.inf)
        return cls(origin, means, anchors, gaps, planes)

    def certain_labels(self, rows: Array, unit: float) -> Array:
        """Return each row's cluster if the planes prove it, and otherwise -1."""
        rows = rows - self.origin
        products = rows @ self.means.T
        likeliest = (np.vecdot(self.means, self.means) - 2 * products).argmin(axis=1)
        along = products - products[np.arange(len(rows)), likeliest][:, None]
        offsets = rows - self.anchors[likeliest]
        squares = np.vecdot(offsets, offsets)[:, None]
        needed = np.sqrt(squares) * self.gaps[likeliest] + _ROUNDING * (
            unit * rows.shape[1] + squares
        )
        return np.where((self.planes[likeliest] - along > needed).all(axis=1), likeliest, -1)


class NearestLabels(NamedTuple):
    """All that labelling new rows needs.

    Attributes:
        labels: Those of the tree's points, with -1 for noise.
        reaches: For each cluster, how far from its nearest point a row may lie and not be noise.
    """

    tree: Tree
    labels: Array
    metric: str
    reaches: Array | None
    margins: Margins | None

    def _search(self, rows: Array, workers: Workers) -> Array:
        places = locate(self.tree, rows, workers)
        labels = self.labels[places]
        if self.reaches is not None:
            distances = self.tree.distances(rows, places, workers)
            labels[distances > np.append(self.reaches, 0)[labels]] = -1
        return labels

    def _labels(self, rows: Array, workers: Workers) -> Array:
        if self.margins is None:
            return self._search(rows, workers)
        labels = self.margins.certain_labels(rows, self.tree.unit)
        if len(unsure := np.flatnonzero(labels < 0)):
            labels[unsure] = self._search(rows[unsure], workers)
        return labels

    def label(self, X: Array, workers: Workers, start: int = 0) -> Array:
        """Return the labels of rows that are numbered from `start`."""
        width = max(X.shape[1], len(self.margins.means) if self.margins else 0)
        found, size = np.empty(len(X), np.int32), max(_BLOCK_VALUES // width, 1)
        for first in range(0, len(X), size):
            rows = coordinates(X[first : first + size], self.metric, start + first)
            found[first : first + size] = np.where(
                has_place(rows, self.metric), self._labels(rows, workers), -1
            )
        return found
