"""What the estimators that cluster by density share."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.density.decision import Clusters
from swarmclust.density.points import Points, collect, inverted
from swarmclust.density.tree import Tree
from swarmclust.estimators import checks
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.neighbors import MOST_ROWS
from swarmclust.search.survey import SMALLEST_SPAN

_PREDICTED_VALUES = 2**21


class NeighborClusterer(ClusterMixin, BaseEstimator):
    """Keeps the distinct rows in a tree, and labels a new row as the nearest of them."""

    n_threads: int | None
    _most_rows = MOST_ROWS
    _remedy = "Fit a sample, and label the rest with predict."

    def _workers(self) -> Workers:
        return Workers(checks.check_optional_count("n_threads", self.n_threads))

    def _cluster(self, X: Array, points: Points, workers: Workers) -> None:
        """Set `point_labels_` and the estimator's own attributes."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters.

        Parameters:
            X: Array or data frame of shape (n_samples, n_features). It is used as it is, unscaled.
            y: Ignored.
        """
        rows = checks.check_rows(self, X, reset=True)
        if len(rows) > self._most_rows:
            raise ValueError(
                f"{type(self).__name__} takes at most {self._most_rows:,} rows, and X has "
                f"{len(rows):,}. {self._remedy}"
            )
        with self._workers() as workers:
            low, high = MemoryBackend(rows, None, workers).limits()
            if 0 < (high - low).max() < SMALLEST_SPAN:
                raise ValueError(
                    f"The rows of X differ by less than {SMALLEST_SPAN:g}. Rescale the data."
                )
            rows = np.ascontiguousarray(rows, np.float64)
            points = collect(rows, workers)
            self._cluster(rows, points, workers)
        self.points_, self.nodes_, self.boxes_ = points.tree
        self.labels_ = self.point_labels_[points.places]
        return self

    def _label(self, tree: Tree, X: Array, workers: Workers) -> Array:
        return self.point_labels_[tree.locate(X, workers)]

    def predict(self, X: Any) -> Array:
        """Return the cluster of the fitted row that is nearest to each row."""
        check_is_fitted(self, "points_")
        rows = checks.check_rows(self, X, reset=False)
        tree = Tree(self.points_, self.nodes_, self.boxes_)
        blocks = np.array_split(rows, min(-(-rows.size // _PREDICTED_VALUES), len(rows)))
        with self._workers() as workers:
            MemoryBackend(rows, None, workers).limits()
            return np.concatenate(
                [self._label(tree, np.asarray(block, np.float64), workers) for block in blocks]
            )


class PeakClusterer(NeighborClusterer):
    """Has a decision graph, and a row at the centre of each cluster."""

    n_clusters: int | str

    def _count(self, points: Points) -> int | None:
        """Return the number of clusters to make, or None if it is to be found."""
        if isinstance(self.n_clusters, str) and self.n_clusters == "auto":
            return None
        k = checks.check_count("n_clusters", self.n_clusters, also='"auto"')
        n_rows, distinct = len(points.places), len(points.weights)
        if k > n_rows:
            raise ValueError(
                f"n_clusters={k} is more than the rows, n_samples={n_rows}. Ask for fewer clusters."
            )
        if k > distinct:
            warnings.warn(
                f"n_clusters={k}, but X has only {distinct} distinct rows, so there are "
                f"{distinct} clusters. Ask for that many or fewer.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return min(k, distinct)

    def _keep(self, points: Points, clusters: Clusters) -> None:
        """Number the clusters by their centres' coordinates, and give each row its values."""
        centers = points.tree.rows[clusters.centers]
        order = np.lexsort(centers.T[::-1])
        self.point_labels_ = inverted(order).astype(np.int32)[clusters.labels]
        self.cluster_centers_, self.n_clusters_ = centers[order], len(centers)
        self.center_indices_ = points.first[clusters.centers[order]]
        self.density_, self.delta_ = clusters.density[points.places], np.zeros(len(points.places))
        self.delta_[points.first] = clusters.delta
