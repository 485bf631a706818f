"""What the estimators that cluster by density share."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from swarmclust.backends.base import NO_WEIGHT, NO_WEIGHTED_DIRECTION, Block
from swarmclust.backends.memory import thinned
from swarmclust.backends.workers import Workers
from swarmclust.common import checks
from swarmclust.density.decision import PeakClusters
from swarmclust.density.metrics import coordinates, has_place, n_coordinates
from swarmclust.density.points import IndexedRows, collect, inverted
from swarmclust.density.prediction import Margins, NearestLabels
from swarmclust.density.search import locate
from swarmclust.density.tree import Tree
from swarmclust.estimators.fitting import Clusterer, atomic
from swarmclust.estimators.rows import is_lazy, open_rows
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.density.neighbors import MOST_ROWS
from swarmclust.search.summary import SMALLEST_SPAN, check_span

_SAMPLED_VALUES = 2_000_000  # of lazy data, so that a fit takes seconds
_FEWEST_SAMPLED_ROWS = 25_000  # however wide they are, so that small clusters still show
_MOST_SAMPLED_ROWS = 200_000  # however narrow they are, as the time grows with the rows


def _label_block(block: Block, model: NearestLabels) -> Array:
    with Workers(1) as workers:
        return model.label(block.X, workers, block.start)


def _as_float64(rows: Array, workers: Workers) -> Array:
    if rows.dtype == np.float64:
        return rows
    converted = np.empty(rows.shape)
    workers.for_spans(
        lambda start, stop: np.copyto(converted[start:stop], rows[start:stop]),
        len(rows),
        50.0 * rows.shape[1],
    )
    return converted


def _weights_with_place(weights: Array, is_placed: Array) -> Array:
    """Return `weights`, with zero for the rows that have no direction. Some must be left."""
    if not weights.any():
        raise ValueError(NO_WEIGHT)
    if not is_placed.any():
        raise ValueError(
            "Every row of X is all zeros, so none has a direction. Use another metric."
        )
    weights = np.where(is_placed, weights, 0)
    if not weights.any():
        raise ValueError(NO_WEIGHTED_DIRECTION)
    return weights


def _indexed(rows: Array, weights: Array, workers: Workers) -> IndexedRows:
    """Return the distinct rows that have weight. A row without any is placed at the nearest."""
    if weights.all():
        return collect(rows, workers, weights)
    kept = np.flatnonzero(weights)
    points = collect(rows[kept], workers, weights[kept])
    places = np.empty(len(rows), np.int32)
    places[kept] = points.places
    places[weights == 0] = locate(points.tree, rows[weights == 0], workers)
    return points._replace(first=kept[points.first], places=places)


class NeighborClusterer(Clusterer):
    """Keeps the distinct rows in a tree, and labels a new row as the nearest of them."""

    n_threads: int | None
    point_labels_: Array
    n_clusters_: int
    _most_rows = MOST_ROWS
    _remedy = "Fit a sample, and label the rest with predict."

    def _cluster(self, X: Array, points: IndexedRows, workers: Workers) -> None:
        """Set `point_labels_` and the estimator's own attributes."""
        raise NotImplementedError

    @property
    def _metric(self) -> str:
        return getattr(self, "metric_", "euclidean")

    @property
    def _reaches(self) -> Array | None:
        """How far from each cluster a new row may lie, or None if none is noise."""
        if hasattr(self, "eps_"):
            return np.full(self.n_clusters_, self.eps_)
        return getattr(self, "reaches_", None)

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters.

        Parameters:
            X: Array or data frame, in memory or in Dask, of shape (n_samples, n_features). It is
                used as it is, unscaled.
            y: Ignored.
        """
        self._fit(X, None)
        return self

    def _fit(self, X: Any, sample_weight: Any) -> None:
        with open_rows(self, X, sample_weight, reset=True) as backend:
            check_span(backend.limits())
            is_sampled = is_lazy(X) and self._most_rows == MOST_ROWS
            if backend.n_rows > self._most_rows and not is_sampled:
                raise ValueError(
                    f"{type(self).__name__} takes at most {self._most_rows:,} rows, and X has "
                    f"{backend.n_rows:,}. {self._remedy}"
                )
            size = max(_SAMPLED_VALUES // backend.n_features, _FEWEST_SAMPLED_ROWS)
            size = min(size, _MOST_SAMPLED_ROWS)
            rows, weights = (thinned(backend, size) if is_lazy(X) else backend).gather()
            rows, workers = _as_float64(rows, backend.workers), backend.workers
            placed = coordinates(rows, self._metric)
            weights = _weights_with_place(weights, has_place(placed, self._metric))
            points = _indexed(placed, weights, workers)
            self._cluster(rows, points, workers)
            self._index(points.tree, workers)
            if is_lazy(X):
                self.labels_ = self._lazily(backend)
            else:
                self.labels_ = self.point_labels_[points.places]
                if not weights.all():
                    self.labels_[weights == 0] = self._model().label(rows[weights == 0], workers)

    def _index(self, tree: Tree, workers: Workers) -> None:
        self.points_, self.nodes_, self.boxes_ = tree
        self._margins = (
            Margins.of(tree.rows, self.point_labels_, workers) if self._reaches is None else None
        )

    def _model(self) -> NearestLabels:
        tree = Tree(self.points_, self.nodes_, self.boxes_)
        return NearestLabels(tree, self.point_labels_, self._metric, self._reaches, self._margins)

    def _rebuild_index(self) -> None:
        """Build the tree of a loaded model, which has only `points_` and `point_labels_`.

        `collect` gives the same tree for any order of the rows, so ties break as they did.
        """
        if not 0 < len(self.points_) <= MOST_ROWS:
            raise ValueError(f"it has {len(self.points_):,} rows")
        if self.points_.shape[1] != n_coordinates(self.n_features_in_, self._metric):
            raise ValueError(f"its rows have {self.points_.shape[1]:,} features")
        if self._reaches is None and self.point_labels_.min() < 0:
            raise ValueError("distinct_labels: it has noise, but the model labels none")
        with Workers(1) as workers:
            points = collect(self.points_, workers)
        low, high = points.tree.boxes[0]
        if 0 < (high - low).max() < SMALLEST_SPAN:
            raise ValueError(f"its rows differ by less than {SMALLEST_SPAN:g}")
        self.point_labels_ = self.point_labels_[points.first]
        self._index(points.tree, Workers(1))

    def _lazily(self, backend: Any) -> Any:
        return backend.map_lazily(partial(_label_block, model=self._model()), np.empty(0, np.int32))

    def predict(self, X: Any) -> Array:
        """Return the cluster of the fitted row that is nearest to each row; lazily for Dask."""
        if not hasattr(self, "points_"):  # scikit-learn's check is a fifth of a one-row prediction
            check_is_fitted(self, "points_")
        with open_rows(self, X, reset=False) as backend:
            width = n_coordinates(backend.n_features, self._metric)
            if self.points_.shape != (len(self.point_labels_), width):
                raise ValueError(
                    f"X has {backend.n_features} columns, and the fitted rows have shape "
                    f"{self.points_.shape} with {len(self.point_labels_)} labels. Fit again."
                )
            if is_lazy(X):
                return self._lazily(backend)
            return self._model().label(backend.gather()[0], backend.workers)


class PeakClusterer(NeighborClusterer):
    """Has a decision graph, and a row at the centre of each cluster."""

    n_clusters: int | str

    def _count(self, points: IndexedRows) -> int | None:
        """Return the number of clusters to make, or None if it is to be found."""
        if (k := checks.check_auto_count("n_clusters", self.n_clusters)) is None:
            return None
        if k > len(points.places):
            raise ValueError(self._TOO_FEW_ROWS.format(k=k, n=len(points.places)))
        if k > (distinct := len(points.weights)):
            checks.warn(self._TOO_FEW_DISTINCT.format(k=k, n=distinct), ConvergenceWarning)
        return min(k, distinct)

    def _keep(self, points: IndexedRows, clusters: PeakClusters) -> Array:
        """Number the clusters by their centres' coordinates, and give each row its values.

        Return the earlier number of each cluster.
        """
        centers = points.tree.rows[clusters.centers]
        order = np.lexsort(centers.T[::-1])
        self.point_labels_ = inverted(order).astype(np.int32)[clusters.labels]
        self.cluster_centers_ = centers[order]
        self.n_clusters_ = len(centers)
        self.center_indices_ = points.first[clusters.centers[order]]
        self.density_ = clusters.density[points.places]
        self.delta_ = np.zeros(len(points.places))
        self.delta_[points.first] = clusters.delta
        return order
