"""The density methods of Wu, Liu and Wei's paper: WBADPC, and the three that it is compared with.

Each has the attributes of `DensityPeaks` that apply to it, and none scales the data.
"""

from typing import Any

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common import checks
from swarmclust.common.labels import members
from swarmclust.density.assignment import assign_by_neighbors
from swarmclust.density.decision import KERNELS, LISTED, classic_clusters, classic_density
from swarmclust.density.pairs import distance_quantiles
from swarmclust.density.points import IndexedRows, collect
from swarmclust.density.tree import Tree
from swarmclust.density.tuning import cutoff_scorer
from swarmclust.estimators.neighbors import NeighborClusterer, PeakClusterer
from swarmclust.kernels.arrays import Array
from swarmclust.optimizers import minimize

_REMEDY = "Use DensityPeaks (the method density-peaks), which takes millions of rows."
_MOST_NEIGHBOR_PAIRS = 3e8  # scikit-learn lists them all, at 8 bytes each
_COUNTED_POINTS = 10_000  # a sample whose pairs take a fraction of a second to count
# WBADPC's paper prints no bounds for the cutoff. These shares of the distances lie well on either
# side of the 2% that plain density peaks takes.
CUTOFF_QUANTILES = 0.005, 0.2
_MOST_SILHOUETTE_SUMS = 50_000_000  # one for each point and cluster, held three times over


def _check_share(name: str, value: Any) -> float:
    if checks.check_above(name, value, 0) > 1:
        raise ValueError(f"{name} is a share, so it must be at most 1; got {value!r}.")
    return float(value)


def _check_listed(name: str, count: int, points: IndexedRows) -> None:
    if count > (most := int(_MOST_NEIGHBOR_PAIRS // len(points.weights))):
        raise ValueError(f"On this many rows, {name} must be at most {most:,}; got {count}.")


def _pairs_within(tree: Tree, radius: float, workers: Workers) -> float:
    """Estimate the pairs of points within `radius` from a sample, as counting them is quadratic."""
    if (n := len(tree.rows)) ** 2 <= _MOST_NEIGHBOR_PAIRS:
        return 0.0
    picks = np.random.default_rng(0).choice(n, min(n, _COUNTED_POINTS), replace=False)
    sample, _ = Tree.build(tree.rows[picks], workers)
    counts = sample.kernel_sums(np.ones(len(picks)), radius, 0.0, workers)
    return float(counts.sum() * (n / len(picks)) ** 2)


def _in_own_span(X: Array, points: IndexedRows, workers: Workers) -> tuple[Array, IndexedRows]:
    """Return the rows turned into the few dimensions that they span, if they have far more."""
    rows = points.tree.rows
    if rows.shape[1] <= 2 * len(rows):
        return X, points
    X = np.transpose(np.linalg.qr((rows - rows[0]).T, mode="r"))[points.places]
    return X, collect(X, workers)


class _CutoffPeaks(PeakClusterer):
    """Density peaks at a cutoff that is chosen from all pairs of rows."""

    kernel: str
    _most_rows = 25_000  # 300 million pairs, which each pass visits in seconds
    _remedy = f"Its time grows with the square of the rows. {_REMEDY}"

    def _choose_cutoff(
        self, X: Array, points: IndexedRows, k: int | None, workers: Workers
    ) -> float:
        raise NotImplementedError

    def _cluster(self, X: Array, points: IndexedRows, workers: Workers) -> None:
        k, kernel = self._count(points), checks.check_choice("kernel", self.kernel, KERNELS)
        self.cutoff_ = self._choose_cutoff(*_in_own_span(X, points, workers), k, workers)
        density = classic_density(points, self.cutoff_, kernel, workers)
        near, ties = points.neighbors(LISTED, workers), points.first.argsort()
        self._keep(points, classic_clusters(points, near, density, ties, k, workers))


class DPC(_CutoffPeaks):
    """Density peaks as Rodriguez and Laio gave it (2014).

    Parameters:
        n_clusters: A number, or ``"auto"`` for the widest drop in sorted density times delta.
        quantile: The share of all distances that lie below the cutoff. Where repeated rows make
            that cutoff zero, it is the share of the non-zero distances.
        kernel: ``"gaussian"`` or ``"count"``.
        n_threads: None uses the usable cores.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        quantile: float = 0.02,
        kernel: str = "gaussian",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.quantile = quantile
        self.kernel = kernel
        self.n_threads = n_threads

    def _choose_cutoff(
        self, X: Array, points: IndexedRows, k: int | None, workers: Workers
    ) -> float:
        shares = [_check_share("quantile", self.quantile)]
        cutoff = distance_quantiles(X, shares, zeros=True)[0]
        return float(cutoff or distance_quantiles(X, shares, zeros=False)[0])


class WBADPC(_CutoffPeaks):
    """Density peaks whose cutoff an inertia-weighted bat search tunes for the best silhouette.

    Parameters:
        n_clusters: A number, or ``"auto"`` for the widest drop in sorted density times delta.
        kernel: ``"gaussian"`` or ``"count"``.
        optimizer: A name or an instance from `swarmclust.optimizers`.
        max_iter: The optimiser's iterations, T in the paper.
        n_threads: None uses the usable cores.
        random_state: Seeds the search.

    Attributes:
        cutoff_: The best found between the 0.5% and 20% quantiles of the non-zero distances.
        silhouette_: The mean silhouette there.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        kernel: str = "gaussian",
        optimizer: Any = "wba",
        max_iter: int = 30,
        n_threads: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.kernel = kernel
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.random_state = random_state

    def _choose_cutoff(
        self, X: Array, points: IndexedRows, k: int | None, workers: Workers
    ) -> float:
        rng, n = checks.check_seed(self.random_state), len(points.weights)
        if k and k * n > _MOST_SILHOUETTE_SUMS:
            raise ValueError(
                f"WBADPC takes at most {_MOST_SILHOUETTE_SUMS // n:,} clusters on {n:,} distinct "
                f"rows; got n_clusters={k}. {_REMEDY}"
            )
        low, high = distance_quantiles(X, CUTOFF_QUANTILES, zeros=False)
        if not low:  # all rows are equal
            low = high = 1.0
        score = cutoff_scorer(points, low, high, self.kernel, k, workers)
        best = minimize(
            lambda x: -score(x[0]),
            [(low, high)],
            self.optimizer,
            max_iter=checks.check_count("max_iter", self.max_iter),
            random_state=rng,
        )
        self.silhouette_, self.n_iter_ = -best.cost, best.n_iter
        return float(best.x[0])


class KNNDPC(PeakClusterer):
    """KNN-DPC (Xie, Gao and Xie, 2016): nearest neighbours give the density, and spread labels.

    Parameters:
        n_clusters: A number, or ``"auto"`` for the widest drop in sorted density times delta.
        n_neighbors: The density is the sum of exp(-distance) over this many nearest rows, so it
            depends on the data's units.
        n_threads: None uses the usable cores.
    """

    def __init__(
        self, n_clusters: int | str = "auto", *, n_neighbors: int = 6, n_threads: int | None = None
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.n_threads = n_threads

    def _cluster(self, X: Array, points: IndexedRows, workers: Workers) -> None:
        k = self._count(points)
        self.n_neighbors_ = min(checks.check_count("n_neighbors", self.n_neighbors), len(X) - 1)
        _check_listed("n_neighbors", self.n_neighbors_, points)
        near = points.neighbors(max(self.n_neighbors_, LISTED), workers)
        neighbors, distances = points.nearest_rows(near, self.n_neighbors_, workers)
        density, ties = np.exp(-distances).sum(axis=1), points.first.argsort()
        peaks = classic_clusters(points, near, density, ties, k, workers)
        labels = assign_by_neighbors(points, neighbors, distances, peaks.centers, workers)
        self._keep(points, peaks._replace(labels=labels))


class QuantileDBSCAN(NeighborClusterer):
    """scikit-learn's DBSCAN (Ester, Kriegel, Sander and Xu, 1996) at a radius read from the data.

    Noise has the label -1. So has a new row that is farther than `eps_` from every fitted row.

    Parameters:
        min_samples: The rows, itself included, that a core row has within the radius.
        quantile: The share of rows that the radius makes core rows.
        n_threads: None uses the usable cores.

    Attributes:
        eps_: The radius.
        n_clusters_: The number of clusters, noise aside.
        cluster_centers_: Their means.
    """

    def __init__(
        self, *, min_samples: int = 5, quantile: float = 0.8, n_threads: int | None = None
    ) -> None:
        self.min_samples = min_samples
        self.quantile = quantile
        self.n_threads = n_threads

    def _cluster(self, X: Array, points: IndexedRows, workers: Workers) -> None:
        from sklearn.cluster import DBSCAN  # slow to import, and every command lists this class

        least, tree = checks.check_count("min_samples", self.min_samples, 2), points.tree
        k = min(least, len(X)) - 1
        _check_listed("min_samples", k + 1, points)
        _, distances = points.nearest_rows(points.neighbors(k, workers), k, workers)
        reaches = distances.max(axis=1, initial=0)
        eps = np.quantile(reaches[points.places], _check_share("quantile", self.quantile))
        self.eps_ = max(float(eps), np.finfo(float).tiny)
        if (pairs := _pairs_within(tree, self.eps_, workers)) > _MOST_NEIGHBOR_PAIRS:
            raise ValueError(
                f"DBSCAN would list about {pairs / 1e6:,.0f} million pairs of neighbours, and the "
                f"limit is {_MOST_NEIGHBOR_PAIRS / 1e6:,.0f} million. {_REMEDY}"
            )
        order = points.first.argsort()  # a row on a border joins the cluster that comes first
        rows = tree.rows[order]
        weights = points.weights[order] if len(order) < len(X) else None
        model = DBSCAN(self.eps_, min_samples=least, n_jobs=workers.n_threads)
        self.point_labels_ = np.empty(len(order), np.int32)
        self.point_labels_[order] = model.fit_predict(rows, sample_weight=weights)
        self.n_clusters_ = int(self.point_labels_.max()) + 1
        parts = members(self.point_labels_ + 1)[1:]
        means = [np.average(tree.rows[part], 0, points.weights[part]) for part in parts]
        self.cluster_centers_ = np.reshape(means, (-1, X.shape[1]))
