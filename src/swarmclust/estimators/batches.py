"""Fitting centres batch by batch.

`partial_fit` checks a batch and adds it to a summary. The search waits until a result is first
read, so that a loop which only feeds batches pays for one search.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from swarmclust.backends.base import NO_WEIGHT, Backend, warn_of_zero_rows
from swarmclust.backends.workers import Workers
from swarmclust.common import checks, clock
from swarmclust.estimators.centers import (
    CenterSearch,
    check_cluster_limit,
    check_directions,
)
from swarmclust.estimators.fitting import atomic, shallow_copy
from swarmclust.estimators.progress import progress_bar
from swarmclust.estimators.rows import is_lazy, open_rows
from swarmclust.estimators.sparse import check_sparse_search
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import SIZE, SQUARES
from swarmclust.objectives import Objective
from swarmclust.search.custom import cost_function_of
from swarmclust.search.fit import FitResult
from swarmclust.search.local_search import Assignment
from swarmclust.search.numbering import filled_from, numbered_after
from swarmclust.search.settings import Settings
from swarmclust.search.stream import Stream, stream_effort
from swarmclust.search.summary import WeightedRows

# What a search sets. `partial_fit` takes these away, and reading any of them brings all back.
_RESULTS = frozenset(
    {
        *("cluster_centers_", "n_clusters_", "labels_", "cost_", "inertia_", "history_"),
        *("n_evaluations_", "n_iter_", "k_scores_", "has_structure_", "membership_", "fuzziness_"),
    }
)
_START_AFRESH = "Set it back, or start afresh with fit or sklearn.base.clone."


def with_centers(
    result: FitResult, centers: Array, backend: Backend, objective: Objective
) -> FitResult:
    """Return `result` with these centres, at their exact cost on the rows of `backend`."""
    sums = backend.sums(objective, centers)
    return result._replace(best=Assignment(centers, sums, objective.cost(sums)))


class _DueSearch(NamedTuple):
    """The search that the batches so far call for.

    Attributes:
        estimator: A copy, out of reach of `set_params`.
        earlier: The centres whose numbers are kept: the last that were read, or those given.
        batch: The last one, which `labels_` and the costs describe.
        dtype: The float type that it came in.
    """

    estimator: "BatchSearch"
    k: int
    settings: Settings
    seed: int
    earlier: Array | None
    batch: WeightedRows
    dtype: type


class BatchSearch(CenterSearch):
    """A search for centres that can also take its rows in batches."""

    n_steps_: int
    _stream: Stream
    _cluster_weights: Array  # after `fit`, what each centre stands for if batches follow

    def _batch_settings(self, backend: Backend, k: int, is_first: bool) -> Settings:
        """Return the settings for a search of all batches, refusing now what it would refuse."""
        return self._settings(backend, k, clock.now())

    def _keep(self, result: FitResult, backend: Backend, began: float) -> None:
        super()._keep(result, backend, began)
        for name in ("_stream", "_due", "n_steps_"):
            self.__dict__.pop(name, None)
        totals = result.best.sums.totals
        pull = totals[:, SIZE]
        if self._is_spherical:  # a cluster pulls on a direction with the sum of its rows' cosines
            pull = pull - totals[:, SQUARES] / 2
        self._cluster_weights = np.maximum(pull, 0.0)

    @atomic
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows to those seen so far, by this method or by an earlier `fit`.

        The centres are those of all rows so far, and they keep their numbers. `labels_`, `cost_`
        and `inertia_` describe this batch. The search runs when a result is next read.

        Parameters:
            X: Array or data frame in memory, or for k-means a sparse matrix, of any number of
                rows. It is copied, so it may be overwritten afterwards.
            y: Ignored.
            sample_weight: A weight of zero or more for each row; a weight of 2 is the row twice.
        """
        held = self.__dict__  # reading a result as an attribute would run the search that is due
        due = held.pop("_due", None)
        is_first = due is None and "cluster_centers_" not in held
        self._check_batches(X)
        was_spherical = self._is_spherical
        self._begin_fit()
        if not is_first and self._is_spherical != was_spherical:
            raise ValueError(f"metric differs from that of the earlier rows. {_START_AFRESH}")
        k = self._stream_clusters(due)
        with open_rows(self, X, sample_weight, reset=is_first, unit=self._is_spherical) as backend:
            settings = self._batch_settings(backend, k, is_first)
            earlier = self._earlier_centers(due, backend, k, settings)
            stream = Stream() if is_first else held.get("_stream") or self._fitted_stream(backend)
            if stream.is_sparse:
                if not self._takes_sparse:
                    raise ValueError(f"Earlier sparse rows need objective='sse'. {_START_AFRESH}")
                check_sparse_search(settings, k, backend.n_features)
            rows, weights = backend.gather()
            batch = WeightedRows(rows.copy(), weights)
            self.n_steps_ = held.get("n_steps_", 0) + 1
            # A batch may use this seed and the next, so those of batches lie two apart.
            seed = settings.draw_seed() // 2 + 2 * self.n_steps_
            if is_first:
                check_directions(backend, is_weighted=sample_weight is not None)
            else:
                warn_of_zero_rows(backend.n_zero_rows)
            if weights.any():
                stream = stream.add(batch, k, settings, backend.workers, seed)
            elif not (stream.reduced or stream.waiting):
                raise ValueError(NO_WEIGHT)
        for name in (*_RESULTS, "_cluster_weights"):
            held.pop(name, None)
        self._stream = stream
        self._due = _DueSearch(shallow_copy(self), k, settings, seed, earlier, batch, backend.dtype)
        return self

    def _check_batches(self, X: Any) -> None:
        """Refuse what needs all rows at once."""
        if is_lazy(X):
            raise TypeError(
                "partial_fit takes batches in memory. Give the whole Dask collection to fit, or "
                "compute each partition first."
            )
        if cost_function_of(self.objective):
            raise ValueError(
                "partial_fit keeps only a summary, and an index or a function as the objective "
                "needs all rows. Use fit, or objective='sse' or 'distance'."
            )
        for name in ("min_cluster_size", "max_cluster_size"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} needs all rows at once. Use fit, or leave it out.")

    def _stream_clusters(self, due: _DueSearch | None) -> int:
        """Return the number of clusters. Under "auto" it stays what a fit chose."""
        if k := checks.check_auto_count("n_clusters", self.n_clusters):
            check_cluster_limit("n_clusters", k)
            return k
        if due is None and "cluster_centers_" not in vars(self):
            raise ValueError(
                "partial_fit cannot choose the number of clusters from its first batch. Give "
                "n_clusters a number, or call fit on a sample first."
            )
        return due.k if due else len(self.cluster_centers_)

    def _earlier_centers(
        self, due: _DueSearch | None, backend: Backend, k: int, settings: Settings
    ) -> Array | None:
        """Return the centres whose numbers are kept, which must be at most `k`."""
        earlier = due.earlier if due else settings.given_centers
        if "cluster_centers_" in vars(self):
            earlier = self._centers(backend).copy()
        had = max(due.k if due else 0, 0 if earlier is None else len(earlier))
        if k < had:
            raise ValueError(f"n_clusters={k}, but the model has {had} clusters. {_START_AFRESH}")
        return earlier

    def _fitted_stream(self, backend: Backend) -> Stream:
        """Return the rows of an earlier `fit` as one point a cluster: it kept no more of them."""
        centers, weights = self._centers(backend), getattr(self, "_cluster_weights", None)
        if weights is None and isinstance(labels := getattr(self, "labels_", None), np.ndarray):
            weights = np.bincount(labels[labels >= 0], minlength=len(centers)).astype(np.float64)
        if weights is None or len(weights) != len(centers):
            raise ValueError(
                "This model does not know how many rows each of its centres stands for. Fit it "
                "again, or give its centres to a new estimator as init."
            )
        return Stream((WeightedRows(centers.copy(), weights),)) if weights.any() else Stream()

    def _search_stream(self, due: _DueSearch) -> None:
        """Search the summary, and label the last batch."""
        began, earlier, stream = clock.now(), due.earlier, self._stream
        starts_there = earlier is not None and len(earlier) == due.k
        settings = replace(
            due.settings,
            effort=stream_effort(due.settings.effort),
            rng=np.random.default_rng(due.seed),
            given_centers=earlier if starts_there else due.settings.given_centers,
            began=began,
        )
        bar = progress_bar(settings, bool(self.verbose))
        with Workers(self.n_threads) as workers, bar as settings:
            summary = stream.points().backend(workers)
            result = self._solve(summary, due.k, settings)
            if earlier is not None and not starts_there:
                result = numbered_after(earlier, result, workers)
            centers = filled_from(earlier, result.best.centers, workers)
            batch = due.batch.backend(workers, unit=self._is_spherical)
            batch.dtype = due.dtype
            self._keep(with_centers(result, centers, batch, self._objective()), batch, began)

    def _catch_up(self) -> None:
        """Run the search that is due, if any. Threads that do so at once get equal results."""
        if (due := vars(self).get("_due")) is not None:
            draft = shallow_copy(due.estimator)
            draft._search_stream(due)
            found = {name: value for name, value in vars(draft).items() if name in _RESULTS}
            assigned = {name: value for name, value in vars(self).items() if name != "_due"}
            self.__dict__ = found | assigned  # what the user has set meanwhile stays

    if not TYPE_CHECKING:  # which would then accept any attribute

        def __getattr__(self, name):
            if name in _RESULTS:
                self._catch_up()
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        return super().__getstate__()
