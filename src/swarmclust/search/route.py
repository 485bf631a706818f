"""Sends a fit to the search that suits its optimiser."""

from swarmclust.backends.base import Backend
from swarmclust.optimizers import Memetic
from swarmclust.search.fit import find_centers
from swarmclust.search.settings import Settings, Solution


def solve(backend: Backend, k: int, settings: Settings) -> Solution:
    """Return `k` centres, or one for each distinct row if there are fewer."""
    if settings.optimizer is None or isinstance(settings.optimizer, Memetic):
        return find_centers(backend, k, settings)
    from swarmclust.search.swarming import search_cube  # the default fit never pays for this

    return search_cube(backend, k, settings, settings.optimizer)
