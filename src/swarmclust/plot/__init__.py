"""Figures. Each function draws on `ax`, or on new axes, and returns them."""

from swarmclust.plot.decision import decision_graph
from swarmclust.plot.scatter import clusters
from swarmclust.plot.search import convergence, k_scores

__all__ = ["clusters", "convergence", "decision_graph", "k_scores"]
