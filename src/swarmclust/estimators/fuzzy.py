"""Fuzzy c-means by swarm search."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from swarmclust.backends.base import Backend
from swarmclust.backends.memory import thinned
from swarmclust.common import checks
from swarmclust.estimators.batches import BatchSearch
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import FuzzyObjective, Objective
from swarmclust.search.fit import FitResult
from swarmclust.search.fuzziness import (
    LADDER,
    are_plainly_apart,
    have_merged,
    promising_fuzziness,
    sample_size,
)
from swarmclust.search.settings import Settings

_EXPONENT_RANGE = 500  # Jm shrinks like k ** (1 - m), which float64 must hold with room to spare


def _check_power(m: float, k: int) -> None:
    if m > (most := _EXPONENT_RANGE / math.log2(max(k, 2))):
        raise ValueError(
            f"fuzziness={m:g} makes every membership's power vanish. With {k} clusters "
            f"use at most {most:.0f}; values from 1.1 to 3 are usual."
        )


class SwarmFuzzyCMeans(BatchSearch):
    """Fuzzy c-means that neither stalls on its start nor lets its centres collapse.

    Each row gets a membership of every cluster. The parameters from `effort` on, and the attributes
    that are not listed here, are those of `SwarmKMeans`.

    Parameters:
        n_clusters: The number of clusters, or ``"auto"``.
        fuzziness: The exponent m, above 1. ``"auto"`` is 2, lowered only where centres would merge.
            A number is obeyed, with a warning if they do.

    Attributes:
        membership_: Array of shape (n_samples, n_clusters_) whose rows sum to 1.
        labels_: The cluster of each row's largest membership.
        fuzziness_: The exponent used.
        cost_: Jm, the sum of squared distances weighted by the memberships' m-th powers.

    Examples:
        >>> model = SwarmFuzzyCMeans(2).fit([[0], [0], [10], [10]])
        >>> model.predict_proba([[0], [5]])
        array([[1. , 0. ],
               [0.5, 0.5]])
    """

    objective = "fuzzy"

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        fuzziness: float | str = "auto",
        effort: str = "balanced",
        max_time: float | None = None,
        max_evaluations: int | None = None,
        max_iter: int | None = None,
        optimizer: Any = "memetic",
        refine: str = "each",
        init: Any = "auto",
        max_clusters: int | None = None,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.fuzziness = fuzziness
        self.effort = effort
        self.max_time = max_time
        self.max_evaluations = max_evaluations
        self.max_iter = max_iter
        self.optimizer = optimizer
        self.refine = refine
        self.init = init
        self.max_clusters = max_clusters
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def _begin_fit(self) -> None:
        m = LADDER[0] if checks.is_auto(self.fuzziness) else self.fuzziness
        self.fuzziness_ = checks.check_above("fuzziness", m, 1, "'auto'")

    def _fitted_fuzziness(self) -> float:
        m = getattr(self, "fuzziness_", self.fuzziness)  # centres may be assigned without a fit
        if type(m) is float and 1 < m < math.inf:  # a one-row prediction would notice the check
            return m
        return checks.check_above("fuzziness_", m, 1)

    def _objective(self) -> Objective:
        return FuzzyObjective(self._fitted_fuzziness())

    def _batch_settings(self, backend: Backend, k: int, is_first: bool) -> Settings:
        _check_power(self.fuzziness_, k)
        return super()._batch_settings(backend, k, is_first)

    def _solve(self, backend: Backend, k: int, settings: Settings) -> FitResult:
        highest = settings.objective.fuzziness or LADDER[0]
        _check_power(highest, k)
        sample = cache(lambda: thinned(backend, sample_size(k)))  # drawn only if it is needed
        is_auto = checks.is_auto(self.fuzziness)
        for m in promising_fuzziness(sample(), k, settings.rng) if is_auto else [highest]:
            result = super()._solve(backend, k, replace(settings, objective=FuzzyObjective(m)))
            best = result.best
            merged = not are_plainly_apart(best) and have_merged(sample(), best.centers)
            if not merged or settings.has_budget:
                break
        if merged:
            checks.warn(
                f"Some centres have merged at fuzziness={m:g}, so their clusters are one. "
                "Use a lower fuzziness, which 'auto' finds, or fewer clusters.",
                ConvergenceWarning,
            )
        self.fuzziness_ = m
        return result

    def _keep(self, result: FitResult, backend: Backend, began: float) -> None:
        super()._keep(result, backend, began)
        self.membership_ = backend.memberships(self.cluster_centers_, self.fuzziness_)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's membership of each cluster, of shape (n_samples, n_clusters_)."""
        with self._backend(X) as backend:
            return backend.memberships(self._centers(backend), self._fitted_fuzziness())
