"""Figures of a fit or a comparison. Each function returns what it drew on."""

from swarmclust.plot.comparison import (
    boxes,
    cluster_grid,
    critical_difference,
    mean_convergence,
    score_bars,
)
from swarmclust.plot.decision import decision_graph
from swarmclust.plot.scatter import clusters
from swarmclust.plot.search import convergence, k_scores

__all__ = [
    "boxes",
    "cluster_grid",
    "clusters",
    "convergence",
    "critical_difference",
    "decision_graph",
    "k_scores",
    "mean_convergence",
    "score_bars",
]
