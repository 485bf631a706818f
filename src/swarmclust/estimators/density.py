"""Density peaks that need no parameters."""

from typing import Any

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.automatic import automatic_clusters
from swarmclust.density.decision import (
    KERNELS,
    LISTED,
    NEGLIGIBLE,
    classic_clusters,
    classic_density,
)
from swarmclust.density.points import Points
from swarmclust.estimators import checks
from swarmclust.estimators.neighbors import PeakClusterer
from swarmclust.kernels.arrays import Array


class DensityPeaks(PeakClusterer):
    """Clusters of any shape, with their scale and number found from the data."""

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        cutoff: float | str = "auto",
        kernel: str = "gaussian",
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.cutoff = cutoff
        self.kernel = kernel
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def _cluster(self, X: Array, points: Points, workers: Workers) -> None:
        k, kernel = self._count(points), checks.check_choice("kernel", self.kernel, KERNELS)
        self.cutoff_: float | None = None
        self.n_neighbors_: int | None = None
        if isinstance(self.cutoff, str) and self.cutoff == "auto":
            clusters, self.n_neighbors_ = automatic_clusters(points, k, workers)
        else:
            self.cutoff_ = checks.check_above("cutoff", self.cutoff, 0, '"auto"')
            k = k or len(automatic_clusters(points, None, workers)[0].centers)
            density = classic_density(points, self.cutoff_, kernel, workers, NEGLIGIBLE)
            near, ties = points.neighbors(LISTED, workers), np.arange(len(density))
            clusters = classic_clusters(points, near, density, ties, k, workers)
        self._keep(points, clusters)
        peaks = self.density_[self.center_indices_]
        self.halo_ = self.density_ < 0.05 * peaks[self.point_labels_[points.places]]
