"""Repeated runs of several methods, their statistics, and the papers' experiments."""

from swarmclust.comparison.experiment import compare
from swarmclust.comparison.results import Comparison

__all__ = ["Comparison", "compare"]
