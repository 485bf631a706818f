"""Figures. Each function draws on `ax`, or on new axes, and returns them."""

from swarmclust.plot.scatter import clusters
from swarmclust.plot.search import convergence, k_scores

__all__ = ["clusters", "convergence", "k_scores"]
