"""scikit-learn's `KMeans` as a layer on our search.

Programs match on scikit-learn's errors and warnings, so the messages here contain its key phrases.
"""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state, check_scalar

from swarmclust.backends.base import Backend
from swarmclust.common import checks, clock
from swarmclust.estimators.batches import BatchSearch, with_centers
from swarmclust.estimators.rows import check_centers
from swarmclust.estimators.settings import check_many_clusters
from swarmclust.estimators.sparse import check_sparse_search
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sparse.rows import SparseRows
from swarmclust.objectives import SSE
from swarmclust.search.effort import EFFORTS
from swarmclust.search.fit import FitResult
from swarmclust.search.numbering import filled_from
from swarmclust.search.settings import Settings
from swarmclust.search.strategies import MemeticStrategy, OneStartStrategy

_SEEDINGS = "k-means++", "random"
_ALGORITHMS = "lloyd", "elkan"
_USUAL_TOL = 1e-4  # scikit-learn's default, which the search's own tolerance stands in for
_MANY_STARTS = 100  # whoever waits for this many of scikit-learn's starts has time for "thorough"


class KMeans(BatchSearch):
    """A replacement for `sklearn.cluster.KMeans`, with the search of `SwarmKMeans`.

    Parameters:
        n_clusters: The number of centres. If there are fewer distinct rows, the fit warns and some
            centres have no rows.
        init: ``"k-means++"`` and ``"random"`` both leave the starts to the search. A function
            ``init(X, n_clusters, random_state)`` is called once, for one of its starts. From given
            centres `fit` runs Lloyd's algorithm alone. They keep their numbers.
        n_init: ``"auto"`` and numbers below 100 give the default effort, which makes several
            starts and recombines them. From 100 the effort is ``"thorough"``.
        max_iter: The most passes in any one local search. It is a cap, not a budget to spend.
        tol: From given centres, or if it is below the default, Lloyd's algorithm runs on all rows
            until a step gains less than ``tol / (n_clusters * n_features)`` of the inertia. With 0
            it runs until no row moves, or until `max_iter`. Otherwise the search stops by its own
            rule.
        verbose: Show a progress bar on standard error, in place of a log of steps.
        random_state: None draws from NumPy's global state, as scikit-learn does.
        copy_x: Has no effect, since `X` is never changed.
        algorithm: ``"lloyd"`` and ``"elkan"`` give the same result.

    Attributes:
        cluster_centers_: Of shape (n_clusters, n_features); float32 if `X` is, otherwise float64.
        labels_: Each row's nearest centre.
        inertia_: The weighted sum of squared distances to those.
        n_iter_: The iterations of the last local search on all rows, at most `max_iter`.

    Examples:
        >>> KMeans(2, n_init=10).fit([[0], [1], [2], [10], [11], [12]]).inertia_
        4.0
    """

    _TOO_FEW_ROWS = "n_samples={n} should be >= n_clusters={k}. Ask for fewer."
    _TOO_FEW_DISTINCT = (
        "Number of distinct clusters ({n}) found smaller than n_clusters ({k}). "
        "Possibly due to duplicate points in X. Ask for that many or fewer."
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = _USUAL_TOL,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose  # type: ignore[assignment]
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def _begin_fit(self) -> None:
        k = checks.check_count("n_clusters", self.n_clusters)
        checks.check_count("max_iter", self.max_iter)
        check_scalar(self.tol, "tol", Real, min_val=0, max_val=np.inf, include_boundaries="left")
        if np.isnan(self.tol):
            raise ValueError("tol is NaN. Give a number of zero or more.")
        if checks.check_choice("algorithm", self.algorithm, _ALGORITHMS) == "elkan" and k == 1:
            message = "algorithm='elkan' doesn't make sense for a single cluster. Leave it out."
            checks.warn(message, RuntimeWarning)
        if self._n_starts() > 1 and self._has_centers():
            message = (
                "Explicit initial center position passed: performing only one init, not "
                f"n_init={self.n_init}. Leave n_init out, or use SwarmKMeans to search from there."
            )
            checks.warn(message, RuntimeWarning)

    def _n_starts(self) -> int:
        return checks.check_auto_count("n_init", self.n_init) or 1

    def _has_centers(self) -> bool:
        return not (isinstance(self.init, str) or callable(self.init))

    def _given_centers(self, backend: Backend, k: int, random_state: Any) -> Array | None:
        """Return the centres that `init` is or makes, if any."""
        init = self.init
        if isinstance(init, str):
            checks.check_choice("init", init, _SEEDINGS)
            return None
        if callable(init):
            if not backend.is_in_memory:
                raise TypeError("A function as init needs rows in memory. Give centres instead.")
            rows = backend.gather()[0]
            X = sparse.csr_matrix(rows) if isinstance(rows, SparseRows) else rows
            init = init(X.copy(), k, random_state=random_state)
        init = init.toarray() if sparse.issparse(init) else init
        if np.ndim(init) != 2:
            raise ValueError(
                "init must be 'k-means++', 'random', centres of shape (n_clusters, n_features) or "
                f"a function that returns such centres; got {init!r:.60}."
            )
        wanted = {"clusters": k, "features of the data": backend.n_features}
        for (name, count), length in zip(wanted.items(), np.shape(init), strict=True):
            if length != count:
                raise ValueError(
                    f"The shape of the initial centers {np.shape(init)} does not match the number "
                    f"of {name}, {count}. Give init the shape {(k, backend.n_features)}."
                )
        return check_centers("init", init, backend.n_features)

    def _settings(self, backend: Backend, k: int, began: float, resumes: bool = False) -> Settings:
        """A search that `resumes` starts from the model's own centres, so `init` is not read."""
        state = self.random_state
        if state is None or callable(self.init):
            state = state if isinstance(state, np.random.Generator) else check_random_state(state)
        converges = self._has_centers() or self.tol < _USUAL_TOL
        settings = Settings(
            objective=SSE,
            effort=EFFORTS["thorough" if self._n_starts() >= _MANY_STARTS else "balanced"],
            rng=checks.check_seed(state),
            strategy=OneStartStrategy if self._has_centers() else MemeticStrategy,
            given_centers=None if resumes else self._given_centers(backend, k, state),
            max_steps=checks.check_count("max_iter", self.max_iter),
            # scikit-learn bounds the centres' shifts instead. For clusters of one size, a step
            # that gains this little is within its bound.
            convergence=self.tol / (k * backend.n_features) if converges else None,
            began=began,
        )
        check_many_clusters(settings, backend, k)
        if backend.is_sparse:
            check_sparse_search(settings, k, backend.n_features)
        return settings

    def _batch_settings(self, backend: Backend, k: int, is_first: bool) -> Settings:
        """Search even from given centres, since later batches may lie far from them."""
        settings = self._settings(backend, k, clock.now(), resumes=not is_first)
        return replace(settings, strategy=MemeticStrategy)

    def _completed(
        self, result: FitResult, backend: Backend, k: int, settings: Settings
    ) -> FitResult:
        """Make up `k` centres with given or repeated ones, which no row is labelled with."""
        filled = filled_from(settings.given_centers, result.best.centers, backend.workers)
        return with_centers(result, np.resize(filled, (k, backend.n_features)), backend, SSE)

    def _keep(self, result: FitResult, backend: Backend, began: float) -> None:
        if backend.dtype == np.float32:  # labels and inertia must be those of the rounded centres
            rounded = result.best.centers.astype(np.float32).astype(np.float64)
            result = with_centers(result, rounded, backend, SSE)
        super()._keep(result, backend, began)
        self.cluster_centers_ = self.cluster_centers_.astype(backend.dtype, copy=False)
        # As in scikit-learn, the pass that finds nothing more to gain is an iteration too.
        self.n_iter_ = min(result.n_steps + 1, checks.check_count("max_iter", self.max_iter))
