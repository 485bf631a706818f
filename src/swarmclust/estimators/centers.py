"""What the estimators that search for centres share."""

import warnings
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from swarmclust import clock
from swarmclust.backends.base import Backend, warn_of_zero_rows
from swarmclust.estimators import checks
from swarmclust.estimators.fitting import Clusterer, atomic
from swarmclust.estimators.progress import progress_bar
from swarmclust.estimators.rows import open_rows
from swarmclust.estimators.settings import read_settings
from swarmclust.estimators.sizes import best_possible_k, read_size_limits
from swarmclust.estimators.sparse import check_sparse_search
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import SQUARES
from swarmclust.objectives import SPHERICAL, SSE, Objective
from swarmclust.search.custom_selection import fit_choosing_k
from swarmclust.search.fit import FitResult, fit_centers
from swarmclust.search.limited import LimitedFit
from swarmclust.search.numbering import numbered_after
from swarmclust.search.selection import LOWEST_CEILING, SCORES, choose_k, default_ceiling
from swarmclust.search.settings import Settings

_SUSPECT_COST = 1e90  # one value past the limit costs more than this in every objective
# A fit that ends within this factor of `max_time`, plus what a busy system may delay it, kept it.
_OVERRUN, _OVERRUN_SECONDS = 1.15, 0.02
MOST_CLUSTERS = 32_768
HISTORY = np.dtype(
    [
        ("iteration", "i8"),
        ("evaluations", "i8"),
        ("seconds", "f8"),
        ("cost", "f8"),
        ("centers", "O"),
    ]
)


def check_cluster_limit(name: str, k: int) -> None:
    """Refuse more clusters than a search can hold."""
    if k > MOST_CLUSTERS:
        raise ValueError(
            f"{name}={k} is above the limit, {MOST_CLUSTERS:,}. Cluster in two levels instead."
        )


def on_sphere(settings: Settings) -> Settings:
    """Return `settings` for spherical k-means, whose centres have length 1."""
    if settings.objective is not SSE:
        raise ValueError("metric='cosine' is spherical k-means, so it needs objective='sse'.")
    return replace(settings, objective=SPHERICAL)


def check_directions(backend: Backend) -> None:
    """Report the rows that a fit by cosine leaves out."""
    if backend.n_zero_rows == backend.n_rows:
        raise ValueError(
            "Every row of X is all zeros, so none has a direction. Check how X was made, or use "
            "metric='euclidean'."
        )
    warn_of_zero_rows(backend.n_zero_rows, stacklevel=5)


class CenterSearch(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Fits centres by swarm search. A subclass names its parameters and its objective."""

    n_clusters: int | str
    effort: str
    max_time: float | None
    max_evaluations: int | None
    max_iter: int | None
    optimizer: Any
    refine: str
    init: Any
    max_clusters: int | None
    n_threads: int | None
    random_state: Any
    verbose: bool

    def _objective(self) -> Objective:
        raise NotImplementedError

    def _fitted_objective(self) -> Objective:
        return self._objective()

    def _solve(self, backend: Backend, k: int, settings: Settings) -> FitResult:
        if limits := settings.size_limits:
            result = LimitedFit(backend, k, settings, limits).run()
        else:
            result = fit_centers(backend, k, settings)
        given = settings.given_centers
        if given is None:
            return result
        return numbered_after(settings.objective.admit(given), result, backend.workers)

    def _settings(
        self, backend: Backend, k: int, began: float, *, resumes: bool = False
    ) -> Settings:
        """Return the checked parameters of a search for `k` centres among these rows.

        One that `resumes` starts from the model's own centres.
        """
        settings = self._read_settings(backend, k, began, resumes)
        if self._is_spherical():
            settings = on_sphere(settings)
        if backend.is_sparse:
            check_sparse_search(settings, k, backend.n_features)
        return replace(settings, size_limits=read_size_limits(self, backend, settings))

    def _read_settings(self, backend: Backend, k: int, began: float, resumes: bool) -> Settings:
        return read_settings(self, self._objective(), k, backend.n_features, began)

    def _check_enough_rows(self, k: int, n_rows: int) -> None:
        if k > n_rows:
            raise ValueError(
                f"n_clusters={k} is more than the rows, n_samples={n_rows}. Ask for fewer clusters."
            )

    def _too_few_clusters(self, k: int, found: int) -> str:
        """Return the warning for a fit that found fewer than `k` clusters."""
        return (
            f"n_clusters={k}, but X has only {found} distinct rows, so there are {found} clusters. "
            "Ask for that many or fewer."
        )

    def _completed(
        self, result: FitResult, backend: Backend, k: int, settings: Settings
    ) -> FitResult:
        """Return the result to report, where the rows may have allowed fewer than `k` clusters."""
        return result

    def _begin_fit(self) -> None:
        """Record the parameters that predictions depend on, out of reach of `set_params`."""

    def _is_spherical(self) -> bool:
        return False

    def _takes_sparse(self) -> bool:
        return False

    def _backend(
        self, X: Any, sample_weight: Any = None, *, reset: bool = False, check: bool = True
    ) -> AbstractContextManager[Backend]:
        if not (reset or hasattr(self, "cluster_centers_")):
            check_is_fitted(self, "cluster_centers_")
        return self._open(X, sample_weight, reset=reset, check=check)

    def _open(
        self, X: Any, sample_weight: Any, *, reset: bool, check: bool = True
    ) -> AbstractContextManager[Backend]:
        unit, takes_sparse = self._is_spherical(), self._takes_sparse()
        return open_rows(
            self, X, sample_weight, reset=reset, unit=unit, check=check, takes_sparse=takes_sparse
        )

    def _centers(self, backend: Backend) -> Array:
        """Return `cluster_centers_`, checked: users may assign to it, and kernels check nothing."""
        return checks.check_centers("cluster_centers_", self.cluster_centers_, backend.n_features)

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Search for the centres.

        Parameters:
            X: Array or data frame, in memory or in Dask, or for k-means a sparse matrix, of shape
                (n_samples, n_features). It is used as it is, unscaled.
            y: Ignored.
            sample_weight: A weight of zero or more for each row; a weight of 2 is the row twice.
        """
        began = clock.now()
        self._begin_fit()
        is_auto = isinstance(self.n_clusters, str) and self.n_clusters == "auto"
        ceiling = LOWEST_CEILING
        if self.max_clusters is not None:
            ceiling = checks.check_count("max_clusters", self.max_clusters, 2, "None")
        k = ceiling if is_auto else checks.check_count("n_clusters", self.n_clusters, 1, "'auto'")
        check_cluster_limit("max_clusters" if is_auto else "n_clusters", k)
        if is_auto and not isinstance(self.init, str):
            raise ValueError("init gives centres, so set n_clusters to their number, not 'auto'.")
        with self._backend(X, sample_weight, reset=True) as backend:
            if not is_auto:
                self._check_enough_rows(k, backend.n_rows)
            settings = self._settings(backend, k, began)
            check_directions(backend)
            scores, has_structure, is_cut_short = np.zeros(0, SCORES), None, False
            if is_auto and not settings.cost_function:
                ceiling = default_ceiling(backend.n_rows) if self.max_clusters is None else ceiling
                k, scores, has_structure, start, is_cut_short = choose_k(backend, ceiling, settings)
                free, k = k, best_possible_k(settings.size_limits, k, scores, ceiling)
                settings = replace(settings, warm_start=start if k == free else None)
            with progress_bar(bool(self.verbose)) as watch:
                settings = replace(settings, watch=watch)
                if is_auto and settings.cost_function:
                    result, scores = fit_choosing_k(backend, k, settings.cost_function, settings)
                    k = len(result.best.centers)
                else:
                    result = self._solve(backend, k, settings)
            self._keep(self._completed(result, backend, k, settings), backend, began)
        self.k_scores_, self.has_structure_ = scores.view(np.recarray), has_structure
        seconds = clock.now() - began
        if settings.max_time and seconds > _OVERRUN * settings.max_time + _OVERRUN_SECONDS:
            warnings.warn(
                f"max_time={settings.max_time:g} is too short. The steps that cannot be left out "
                f"took {seconds:.2g} s, so allow at least that, or use fewer rows or clusters.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if is_auto and k == ceiling:
            warnings.warn(
                f"The best number of clusters is the ceiling, max_clusters={ceiling}. Raise it to "
                "see whether more are better.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if is_cut_short:
            warnings.warn(
                f"max_time={settings.max_time:g} left time to try only up to "
                f"{scores['n_clusters'].max()} clusters. Allow more time to see whether more are "
                "better, or lower max_clusters.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if (found := len(result.best.centers)) < k:
            warnings.warn(self._too_few_clusters(k, found), ConvergenceWarning, stacklevel=3)
        return self

    def _keep(self, result: FitResult, backend: Backend, began: float) -> None:
        centers, sums, self.cost_ = result.best
        self.labels_ = backend.labels(centers) if result.labels is None else result.labels
        self.cluster_centers_, self.n_clusters_ = centers, len(centers)
        self.inertia_ = float(sums.totals[:, SQUARES].sum())
        self.n_evaluations_, self.n_iter_ = result.n_evaluations, max(result.n_iter, 1)
        records = [
            (r.iteration, r.evaluations, r.time - began, r.cost, r.x) for r in result.history
        ]
        self.history_ = np.array(records, HISTORY).view(np.recarray)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def predict(self, X: Any) -> Array:
        """Return the number of each row's nearest centre."""
        with self._backend(X, check=False) as backend:
            labels: Array = backend.labels(self._centers(backend))
        if self._is_spherical() and isinstance(labels, np.ndarray):
            warn_of_zero_rows(int(np.count_nonzero(labels < 0)), stacklevel=3)
        return labels

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre, of shape (n_samples, n_clusters)."""
        with self._backend(X) as backend:
            return backend.distances(self._centers(backend))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective on `X`, so that higher is better."""
        # The cost shows a bad value, which saves a pass, unless a small weight hides it.
        with self._backend(X, sample_weight, check=sample_weight is not None) as backend:
            objective = self._fitted_objective()
            cost = objective.cost(backend.sums(objective, self._centers(backend)))
            if not cost < _SUSPECT_COST:
                backend.limits()  # names the row at fault
            return -cost

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse()
        return tags
