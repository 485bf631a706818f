"""Sends a fit to the search that suits its optimiser."""

from swarmclust.backends.base import Backend
from swarmclust.search.fit import find_centers
from swarmclust.search.settings import Settings, Solution


def solve(backend: Backend, k: int, settings: Settings) -> Solution:
    """Return `k` centres, or one for each distinct row if there are fewer."""
    return find_centers(backend, k, settings)
