"""What the estimators that search for centres share."""

from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from swarmclust.backends.base import NO_WEIGHTED_DIRECTION, Backend, Block, warn_of_zero_rows
from swarmclust.common import checks, clock
from swarmclust.estimators.fitting import Clusterer, atomic
from swarmclust.estimators.progress import progress_bar
from swarmclust.estimators.rows import check_centers, open_rows
from swarmclust.estimators.settings import read_settings
from swarmclust.estimators.sizes import best_possible_k, needs_many_clusters
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import SQUARES
from swarmclust.metrics import INDICES
from swarmclust.objectives import OBJECTIVES, SPHERICAL, SSE, Objective
from swarmclust.search.candidates import SCORES
from swarmclust.search.custom import CustomObjective, cost_function_of
from swarmclust.search.custom_selection import fit_choosing_k
from swarmclust.search.fit import CenterFit, FitResult
from swarmclust.search.limited import LimitedFit
from swarmclust.search.numbering import numbered_after
from swarmclust.search.selection import LOWEST_CEILING, Selection, choose_k, summary_for_choosing
from swarmclust.search.settings import Settings

_SUSPECT_COST = 1e90  # one value past the limit costs more than this in every objective
# A fit that ends within this factor of `max_time`, plus what a busy system may delay it, kept it.
_OVERRUN = 1.15
_OVERRUN_SECONDS = 0.02
_ROUNDING = 1e-9  # of the squared length of a unit vector
_NO_SCORES = np.zeros(0, SCORES).view(np.recarray)
MOST_CLUSTERS = 2**20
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
            f"{name}={k} is above the limit, {MOST_CLUSTERS:,}. Ask for fewer clusters."
        )


def _has_weight(block: Block) -> bool:
    return bool(block.weights.any())


def check_directions(backend: Backend, is_weighted: bool) -> None:
    """Report the rows that a fit by cosine leaves out, and refuse a fit that has no others."""
    if backend.n_rows == backend.n_zero_rows:  # lazy rows are counted when `n_rows` is read
        raise ValueError(
            "Every row of X is all zeros, so none has a direction. Check how X was made, or use "
            "metric='euclidean'."
        )
    if backend.n_zero_rows and is_weighted and not any(backend.map(_has_weight)):
        raise ValueError(NO_WEIGHTED_DIRECTION)
    warn_of_zero_rows(backend.n_zero_rows)


class CenterSearch(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Fits centres by swarm search. A subclass takes some of these as its parameters."""

    objective: Any = "sse"
    metric = "euclidean"
    min_cluster_size: float | None = None
    max_cluster_size: float | None = None
    max_clusters: int | None = None
    n_threads: int | None = None
    n_clusters: int | str
    effort: str
    max_time: float | None
    max_evaluations: int | None
    max_iter: int | None
    optimizer: Any
    refine: str
    init: Any
    random_state: Any
    verbose: bool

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
        ceiling = checks.check_optional_count("max_clusters", self.max_clusters, 2)
        k = checks.check_auto_count("n_clusters", self.n_clusters)
        most = k or ceiling or LOWEST_CEILING
        check_cluster_limit("n_clusters" if k else "max_clusters", most)
        if not (k or isinstance(self.init, str)):
            raise ValueError("init gives centres, so set n_clusters to their number, not 'auto'.")
        with open_rows(self, X, sample_weight, reset=True, unit=self._is_spherical) as backend:
            if k and k > backend.n_rows:
                raise ValueError(self._TOO_FEW_ROWS.format(k=k, n=backend.n_rows))
            if self._is_spherical:
                check_directions(backend, is_weighted=sample_weight is not None)
            settings = self._settings(backend, most, began)
            with progress_bar(settings, bool(self.verbose)) as settings:
                if k:
                    self._fit_k(backend, k, settings)
                else:
                    self._fit_choosing_k(backend, ceiling, settings)
        seconds = clock.now() - began
        if settings.max_time and seconds > _OVERRUN * settings.max_time + _OVERRUN_SECONDS:
            checks.warn(
                f"max_time={settings.max_time:g} is too short. The steps that cannot be left out "
                f"took {seconds:.2g} s, so allow at least that, or use fewer rows or clusters.",
                ConvergenceWarning,
            )
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's distance to each centre."""
        return self.fit(X, y, sample_weight=sample_weight).transform(X)

    def _begin_fit(self) -> None:
        """Record the parameters that predictions depend on, out of reach of `set_params`."""

    @property
    def _is_spherical(self) -> bool:
        # Centres that were assigned without a fit have only the parameter to go by.
        return bool(vars(self).get("metric_", self.metric) == "cosine")

    @property
    def _takes_sparse(self) -> bool:
        return isinstance(self.objective, str) and self.objective == "sse"

    def _objective(self) -> Objective:
        """Return what passes measure. Under an index or a function, that is k-means' cost."""
        name = "sse" if cost_function_of(self.objective) else self.objective
        objective = OBJECTIVES[checks.check_choice("objective", name, [*OBJECTIVES, *INDICES])]
        if self._is_spherical and objective is not SSE:
            raise ValueError("metric='cosine' is spherical k-means, so it needs objective='sse'.")
        return SPHERICAL if self._is_spherical else objective

    def _settings(self, backend: Backend, k: int, began: float) -> Settings:
        """Return the checked parameters of a search for `k` centres among these rows."""
        return read_settings(self, self._objective(), backend, k, began)

    def _choose_k(self, backend: Backend, ceiling: int | None, settings: Settings) -> Selection:
        summary = summary_for_choosing(backend, ceiling, settings)
        return choose_k(summary, backend, ceiling, settings)

    def _fit_choosing_k(self, backend: Backend, ceiling: int | None, settings: Settings) -> None:
        limits, most = settings.size_limits, ceiling or MOST_CLUSTERS
        if limits and needs_many_clusters(limits, ceiling, backend.n_rows):
            self._fit_k(backend, best_possible_k(limits, 1, _NO_SCORES, backend, most), settings)
            return
        if settings.cost_function:  # which chooses k itself, in one search
            ceiling = ceiling or LOWEST_CEILING
            result, scores = fit_choosing_k(backend, ceiling, settings.cost_function, settings)
            self._keep(result, backend, settings.began)
            k = self.n_clusters_
        else:
            selection = self._choose_k(backend, ceiling, settings)
            k, ceiling, scores = selection.k, selection.ceiling, selection.scores
            if limits:
                k = best_possible_k(limits, k, scores, backend, most)
            start = selection.start if k == selection.k else None
            self._fit_k(backend, k, replace(settings, warm_start=start))
            self.has_structure_: bool | None = selection.has_structure
            if selection.is_cut_short:
                checks.warn(
                    f"max_time={settings.max_time:g} left time to try only up to "
                    f"{scores['n_clusters'].max()} clusters. Allow more time to see whether more "
                    "are better, or lower max_clusters.",
                    ConvergenceWarning,
                )
        self.k_scores_ = scores.view(np.recarray)
        if k == ceiling:
            checks.warn(
                f"The best number of clusters is the ceiling, max_clusters={ceiling}. Raise it to "
                "see whether more are better.",
                ConvergenceWarning,
            )

    def _fit_k(self, backend: Backend, k: int, settings: Settings) -> None:
        result = self._solve(backend, k, settings)
        if (found := len(result.best.centers)) < k:
            checks.warn(self._TOO_FEW_DISTINCT.format(k=k, n=found), ConvergenceWarning)
            result = self._completed(result, backend, k, settings)
        self._keep(result, backend, settings.began)

    def _solve(self, backend: Backend, k: int, settings: Settings) -> FitResult:
        """Find `k` centres, numbered after any that were given."""
        limits, given = settings.size_limits, settings.given_centers
        fit = (
            LimitedFit(backend, k, settings, limits) if limits else CenterFit(backend, k, settings)
        )
        if given is None:
            return fit.run()
        return numbered_after(given, fit.run(), backend.workers)

    def _completed(
        self, result: FitResult, backend: Backend, k: int, settings: Settings
    ) -> FitResult:
        """Return the result to report where the rows allowed fewer than `k` clusters."""
        return result

    def _keep(self, result: FitResult, backend: Backend, began: float) -> None:
        """Set the fitted attributes."""
        centers, sums, self.cost_ = result.best
        self.labels_ = backend.labels(centers) if result.labels is None else result.labels
        self.cluster_centers_ = centers
        self.n_clusters_ = len(centers)
        self.inertia_ = float(sums.totals[:, SQUARES].sum())
        self.n_evaluations_ = result.n_evaluations
        self.n_iter_ = max(result.n_iter, 1)
        records = [
            (r.iteration, r.evaluations, r.time - began, r.cost, r.x) for r in result.history
        ]
        self.history_ = np.array(records, HISTORY).view(np.recarray)
        self.k_scores_ = _NO_SCORES
        self.has_structure_ = None

    def _backend(
        self, X: Any, sample_weight: Any = None, *, check: bool = True
    ) -> AbstractContextManager[Backend]:
        """Open new rows for a fitted model."""
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self, "cluster_centers_")
        return open_rows(self, X, sample_weight, reset=False, unit=self._is_spherical, check=check)

    @property
    def _converts_centers(self) -> bool:
        """Whether `_centers` may do more to `cluster_centers_` than check them."""
        return self._is_spherical

    def _centers(self, backend: Backend) -> Array:
        """Return `cluster_centers_`, checked: users may assign to it, and kernels check nothing."""
        centers = check_centers("cluster_centers_", self.cluster_centers_, backend.n_features)
        if self._is_spherical:
            squares = np.vecdot(centers, centers).tolist()  # a short list is the quicker to search
            if max(squares) > 1 + _ROUNDING or min(squares) < 1 - _ROUNDING:
                return SPHERICAL.admit(centers)  # assigned centres count by direction too
        return centers

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def predict(self, X: Any) -> Array:
        """Return the number of each row's nearest centre."""
        with self._backend(X, check=False) as backend:
            centers = self._centers(backend) if self._converts_centers else self.cluster_centers_
            quick = backend.quick_labels(centers)
            labels: Array = backend.labels(self._centers(backend)) if quick is None else quick
        if self._is_spherical and isinstance(labels, np.ndarray):
            warn_of_zero_rows(int(np.count_nonzero(labels < 0)))
        return labels

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre, of shape (n_samples, n_clusters)."""
        with self._backend(X) as backend:
            return backend.distances(self._centers(backend))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective on `X`, so that higher is better."""
        if function := cost_function_of(self.objective):
            with self._backend(X, sample_weight) as backend:
                return -CustomObjective(function, backend).cost(self._centers(backend))
        # The cost shows a bad value, which saves a pass, unless a small weight hides it.
        with self._backend(X, sample_weight, check=sample_weight is not None) as backend:
            objective = self._objective()
            cost = objective.cost(backend.sums(objective, self._centers(backend)))
            if not cost < _SUSPECT_COST:
                backend.limits()  # names the row at fault
            return -cost

    def to_sklearn(self, dtype: Any = None) -> Any:
        """Return a fitted `sklearn.cluster.KMeans` with these centres, for use without swarmclust.

        Where the metric needs a step before it, the result is a pipeline that ends in it. It has
        the same `predict` and `transform`, and no memberships.

        Parameters:
            dtype: float32 or float64, since scikit-learn takes only rows of its centres' type.
                None is float32 if the fitted rows were, and otherwise float64.
        """
        from swarmclust.estimators.exporting import as_sklearn

        return as_sklearn(self, dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse
        return tags
