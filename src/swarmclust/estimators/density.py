"""Density peaks that need no parameters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.common import checks
from swarmclust.density import decision, metrics
from swarmclust.density.automatic import automatic_clusters
from swarmclust.density.cutoff import clusters_at_cutoff
from swarmclust.density.points import IndexedRows
from swarmclust.estimators.fitting import atomic
from swarmclust.estimators.neighbors import PeakClusterer
from swarmclust.estimators.rows import is_lazy
from swarmclust.kernels.arrays import Array


@contextmanager
def _stages(shown: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the stage under way on standard error, if `shown`."""
    if not shown:
        yield lambda _: None
        return
    from rich.console import Console

    console = Console(stderr=True)
    with console.status("Clustering"):
        yield console.print


class DensityPeaks(PeakClusterer):
    """Clusters of any shape, with their scale and number found from the data.

    Of a Dask array or frame it fits a sample of 200,000 rows (fewer past 10 columns), and labels
    all rows lazily. The other attributes of rows, such as `density_`, then describe the sample.

    Parameters:
        n_clusters: A number, or ``"auto"``, which may find one.
        cutoff: ``"auto"`` measures density by neighbours. A distance gives the classic density and
            centres of Rodriguez and Laio (2014).
        kernel: ``"gaussian"`` or ``"count"``, for a numeric `cutoff`.
        metric: ``"euclidean"``, ``"cosine"``, or ``"haversine"`` for latitude and longitude in
            degrees. `cutoff` and `delta_` are then one less the cosine, or degrees of arc.
        min_cluster_size: The fewest rows, or the least sample weight, of a cluster; or a share of
            them all, below 1. A smaller cluster joins its nearest.
        noise: Label the rows of `halo_` -1, and in `predict` the rows that lie far from a cluster.
        n_threads: None uses the usable cores, within ``OMP_NUM_THREADS``.
        random_state: Has no effect, as the same rows always give the same clusters.
        verbose: Name each stage on standard error.

    Attributes:
        labels_: Each row's cluster, or with `noise` -1.
        n_clusters_: The number of clusters, noise aside.
        center_indices_: The densest row of each cluster, and in `cluster_centers_` its values.
        density_: Each row's density; with ``cutoff="auto"``, as a share of the highest.
        delta_: Each row's distance to the nearest denser row. The densest has its distance to the
            farthest row, and a repeat of an earlier row has 0.
        halo_: Whether each row is likely noise.
        probabilities_: How firmly each row belongs to its cluster: 1 in its core, and less where
            rows are sparser. A row that is labelled -1 has 0.
        reaches_: With `noise`, how far a new row may lie from each cluster's rows. Otherwise None.
        cutoff_: The numeric cutoff, or None.
        n_neighbors_: The neighbours that `density_` is measured over, or None with a cutoff.

    Examples:
        >>> DensityPeaks().fit_predict([[0], [1], [2], [10], [11], [12]]).tolist()
        [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        cutoff: float | str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        min_cluster_size: float | None = None,
        noise: bool = False,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.cutoff = cutoff
        self.kernel = kernel
        self.metric = metric
        self.min_cluster_size = min_cluster_size
        self.noise = noise
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters:
            X: Array or data frame, in memory or in Dask, of shape (n_samples, n_features). It is
                used as it is, unscaled.
            y: Ignored.
            sample_weight: A row of weight w counts as w equal rows. One of weight 0 is left out,
                and labelled as `predict` would label it.
        """
        self.metric_ = checks.check_choice("metric", self.metric, metrics.METRICS)
        if not isinstance(self.noise, bool | np.bool_):
            raise ValueError(f"noise must be True or False; got {self.noise!r}.")
        self._fit(X, sample_weight)
        if not is_lazy(X):  # rows that were left out of the fit may be -1 too
            self.probabilities_[self.labels_ < 0] = 0
        return self

    def _least_size(self, points: IndexedRows) -> float:
        """Return `min_cluster_size` as a weight of the fitted rows."""
        if self.min_cluster_size is None:
            return 0.0
        size = checks.check_above("min_cluster_size", self.min_cluster_size, 0)
        total = points.weights.sum()
        if size > total and size >= 1:
            raise ValueError(
                f"min_cluster_size={size:g} is more than all the rows, which count {total:g} "
                f"(n_samples={len(points.places)}). Ask for smaller clusters."
            )
        return float(size * total if size < 1 else size)

    def _cluster(self, X: Array, points: IndexedRows, workers: Workers) -> None:
        k, least_size = self._count(points), self._least_size(points)
        kernel = checks.check_choice("kernel", self.kernel, decision.KERNELS)
        is_auto = checks.is_auto(self.cutoff)
        cutoff = None if is_auto else checks.check_above("cutoff", self.cutoff, 0, '"auto"')
        with _stages(bool(self.verbose)) as tell:
            if cutoff is None or not k:
                found = automatic_clusters(points, k, least_size, workers, tell)
            if cutoff is not None:
                count = k or len(found.clusters.centers)
                tell("Summing the kernel")
                chord = metrics.to_chord(cutoff, self.metric_)
                found = clusters_at_cutoff(points, chord, kernel, count, least_size, workers)
        sizes = np.bincount(found.clusters.labels, points.weights)
        if k and least_size and (len(sizes) < k or sizes.min() < least_size):
            raise ValueError(
                f"The density does not show n_clusters={k} clusters of min_cluster_size="
                f"{self.min_cluster_size}. Lower one of them, or use SwarmKMeans."
            )
        order = self._keep(points, found.clusters)
        self.cluster_centers_ = X[self.center_indices_]
        self.delta_ = metrics.from_chords(self.delta_, self.metric_)
        self.cutoff_ = cutoff
        self.n_neighbors_ = found.n_neighbors
        self.halo_ = found.halo[points.places]
        self.probabilities_ = found.strength[points.places]
        self.reaches_ = found.reaches[order] if self.noise else None
        if self.noise:
            self.point_labels_[found.halo] = -1
            self.probabilities_[self.halo_] = 0
