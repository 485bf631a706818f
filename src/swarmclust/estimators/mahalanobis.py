"""k-means in a metric that the fit learns. The search sees mapped rows, and the user never does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from swarmclust.backends.base import Backend
from swarmclust.estimators.batches import BatchSearch
from swarmclust.kernels.arrays import Array
from swarmclust.search.metric_fit import choose_k_and_metric, learn_metric, mapped
from swarmclust.search.selection import Selection
from swarmclust.search.settings import Settings

MOST_COLUMNS = 1024  # The map has a value for each pair, and learning it takes their cube in time.


def _check_learnable(backend: Backend) -> None:
    if backend.is_sparse or backend.n_features > MOST_COLUMNS:
        raise ValueError(
            f"metric='mahalanobis' needs dense rows of at most {MOST_COLUMNS:,} columns. "
            "Reduce X first with sklearn.decomposition.PCA, or use another metric."
        )


class MahalanobisSearch(BatchSearch):
    """A search for centres that can learn one covariance for all clusters."""

    metric_: str
    whitening_: Array | None

    def _check_batches(self, X: Any) -> None:
        if self.metric == "mahalanobis" or getattr(self, "whitening_", None) is not None:
            raise ValueError(
                "partial_fit cannot learn metric='mahalanobis', or go on from a fit that did. Use "
                "fit, with a Dask collection if the rows do not fit in memory."
            )
        super()._check_batches(X)

    def _choose_k(self, backend: Backend, ceiling: int | None, settings: Settings) -> Selection:
        if self.metric_ == "mahalanobis":
            _check_learnable(backend)
            return choose_k_and_metric(backend, ceiling, settings)
        return super()._choose_k(backend, ceiling, settings)

    def _fit_k(self, backend: Backend, k: int, settings: Settings) -> None:
        if self.metric_ != "mahalanobis":
            super()._fit_k(backend, k, settings)
            return
        _check_learnable(backend)
        start = settings.warm_start or learn_metric(backend, k, settings)
        assert start.whitening is not None
        self.whitening_ = whitening = start.whitening
        settings = replace(settings, warm_start=start)
        if settings.given_centers is not None:
            settings = replace(settings, given_centers=settings.given_centers @ whitening)
        super()._fit_k(mapped(backend, whitening), k, settings)
        inverse = np.linalg.inv(whitening.T).T  # Pivots then ignore the scale of each column.
        self.cluster_centers_ = self.cluster_centers_ @ inverse
        for place, centers in enumerate(self.history_["centers"]):
            self.history_["centers"][place] = centers @ inverse

    @contextmanager
    def _backend(
        self, X: Any, sample_weight: Any = None, *, check: bool = True
    ) -> Iterator[Backend]:
        with super()._backend(X, sample_weight, check=check) as backend:
            whitening = getattr(self, "whitening_", None)
            yield backend if whitening is None else mapped(backend, whitening)

    @property
    def _converts_centers(self) -> bool:
        return super()._converts_centers or getattr(self, "whitening_", None) is not None

    def _centers(self, backend: Backend) -> Array:
        centers, whitening = super()._centers(backend), getattr(self, "whitening_", None)
        return centers if whitening is None else centers @ whitening
