"""k-means by swarm search."""

from typing import Any

from swarmclust.estimators import checks
from swarmclust.estimators.centers import CenterSearch
from swarmclust.objectives import OBJECTIVES, Objective


class SwarmKMeans(CenterSearch):
    """Near-optimal k-means, or k-medians, that does not depend on a lucky start.

    Parameters:
        n_clusters: The number of clusters.
        objective: ``"sse"`` for k-means, or ``"distance"`` for the sum of unsquared distances.
        metric: ``"euclidean"``.
        effort: ``"fast"``, ``"balanced"`` or ``"thorough"``. It stops on work done and on
            stalling, never on the clock.
        max_time: Seconds for the whole fit. Any budget replaces the effort's stopping rule.
        max_evaluations: Passes over the data, each for one candidate.
        max_iter: The optimiser's iterations.
        optimizer: A name or an instance from `swarmclust.optimizers`.
        refine: Local search on ``"each"`` candidate.
        init: How candidates start, or centres. The result is never worse than given centres.
        max_clusters: The most that ``n_clusters="auto"`` tries.
        n_threads: None uses the usable cores, within ``OMP_NUM_THREADS``.
        random_state: A seed gives the same result at any number of threads.
        verbose: Show a progress bar on standard error.

    Attributes:
        cluster_centers_: Float64 array of shape (n_clusters_, n_features).
        labels_: Each row's nearest centre.
        n_clusters_: The number used; below `n_clusters` only if there are fewer distinct rows.
        cost_: The objective at the centres.
        inertia_: The sum of squared distances, whatever the objective.
        history_: A record array with the `iteration`, `evaluations`, `seconds`, `cost` and
            `centers` of each improvement.
        n_evaluations_: Passes made.
        n_iter_: Iterations made.

    Example:
        >>> SwarmKMeans(2).fit([[0], [1], [2], [10], [11], [12]]).cluster_centers_.ravel()
        array([ 1., 11.])
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        objective: Any = "sse",
        metric: str = "euclidean",
        effort: str = "balanced",
        max_time: float | None = None,
        max_evaluations: int | None = None,
        max_iter: int | None = None,
        optimizer: Any = "memetic",
        refine: str = "each",
        init: Any = "auto",
        max_clusters: int = 64,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.metric = metric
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

    def _objective(self) -> Objective:
        return OBJECTIVES[checks.check_choice("objective", self.objective, OBJECTIVES)]
