"""k-means by swarm search."""

from typing import Any

from swarmclust.common import checks
from swarmclust.estimators.mahalanobis import MahalanobisSearch

METRICS = ("euclidean", "cosine", "mahalanobis")


class SwarmKMeans(MahalanobisSearch):
    """Near-optimal k-means, or k-medians, that does not depend on a lucky start.

    k-medians, which is ``objective="distance"``, is pulled less by outliers than k-means is.

    Parameters:
        n_clusters: The number of clusters, or ``"auto"`` to choose it from 2 to `max_clusters`.
        objective: ``"sse"`` for k-means, ``"distance"`` for the sum of unsquared distances, an
            index (``"silhouette"``, ``"davies_bouldin"``, ``"calinski_harabasz"``), or a function
            ``objective(X, labels, centers)`` that returns a number to minimise. The last two kinds
            need rows in memory and no weights, and choose k under ``"auto"``. A function needs an
            optimiser other than the memetic; for an index, ``"pso"`` takes that one's place.
        metric: ``"euclidean"``, or ``"cosine"`` for spherical k-means: rows count by direction
            alone, centres have length 1, and costs are those of the rows scaled to length 1.
            ``"mahalanobis"`` standardises the columns and learns one covariance for all clusters,
            as far as chance cannot explain it. Costs and distances are then in that metric.
        min_cluster_size: The fewest rows in a cluster or, with sample weights, the least weight.
            A value below 1 is a share of the total. `labels_` obeys it, and `predict` does not.
        max_cluster_size: The most, likewise. Both need dense rows in memory, ``objective="sse"``
            and the memetic optimiser or None.
        effort: ``"fast"``, ``"balanced"`` or ``"thorough"``. It stops on work done, on stalling
            or when its searches agree, never on the clock.
        max_time: Seconds for the whole fit. Any budget replaces the effort's stopping rule.
        max_evaluations: Passes over the data, each for one candidate, local search included.
        max_iter: The optimiser's iterations, T in the papers.
        optimizer: ``"memetic"``, one of `swarmclust.optimizers.names()`, an instance from that
            package, or any object with a `search` generator. None is plain local search from one
            start, whose steps are the iterations.
        refine: Local search on ``"each"`` candidate, on the final ``"best"``, or ``"none"``.
            ``"kmeans"`` runs k-means from the final best and keeps it if the objective falls. The
            memetic optimiser needs ``"each"``.
        init: Candidates start as random ``"rows"``, ``"uniform"`` in the columns' ranges, or as
            the means of random ``"memberships"``; ``"auto"`` is rows, with one candidate of
            spread-out centres. The memetic optimiser always spreads its starts. Or centres, of
            shape (n_clusters, n_features): the result is then never worse than they are, and
            cluster i is the one that matches centre i.
        max_clusters: The most that ``n_clusters="auto"`` tries. None is twice the square root of
            the number of distinct rows, from 64 to 256.
        n_threads: None uses the usable cores, within ``OMP_NUM_THREADS``.
        random_state: A seed gives the same result at any number of threads, unless `max_time` is
            set.
        verbose: Show a progress bar on standard error.

    Attributes:
        cluster_centers_: Float64 array of shape (n_clusters_, n_features).
        labels_: Each row's nearest centre or, under limits on size, its cluster within them.
        n_clusters_: The number used; below `n_clusters` only if there are fewer distinct rows.
        metric_: The metric of the fit, which predictions keep to.
        whitening_: Under ``"mahalanobis"``, the (n_features, n_features) matrix that makes the
            distance from x to a centre c the length of ``(x - c) @ whitening_``. Otherwise None.
        cost_: The objective of `labels_` at the centres.
        inertia_: The sum of squared distances, whatever the objective.
        history_: A record array with the `iteration`, `evaluations`, `seconds`, `cost` and
            `centers` of each improvement. A saved or pickled model has only the last centres.
        n_evaluations_: Passes made.
        n_iter_: Iterations made.
        k_scores_: Under ``"auto"``, a record array with the `n_clusters`, `cost`, `score` (higher
            is better) and `votes` (the share of half samples that chose it) of each number tried.
            Otherwise empty.
        has_structure_: Under ``"auto"``, False if the clusters only slice a cloud with one peak.
            Otherwise None.

    Examples:
        >>> SwarmKMeans(2).fit([[0], [1], [2], [10], [11], [12]]).cluster_centers_.ravel()
        array([ 1., 11.])
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        objective: Any = "sse",
        metric: str = "euclidean",
        min_cluster_size: float | None = None,
        max_cluster_size: float | None = None,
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
        self.objective = objective
        self.metric = metric
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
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
        self.metric_ = checks.check_choice("metric", self.metric, METRICS)
        self.whitening_ = None
        if self.metric_ == "mahalanobis" and self.objective != "sse":
            raise ValueError(
                "metric='mahalanobis' learns from squared distances, so it needs objective='sse'."
            )
