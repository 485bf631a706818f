import numpy as np

from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.objectives import SSE
from swarmclust.search.effort import EFFORTS
from swarmclust.search.recombining import recombine
from swarmclust.search.survey import survey


def test_takes_each_region_from_the_solution_that_has_it_right():
    X = np.array([0.0, 1, 5, 100, 101, 105])[:, None]
    backend = MemoryBackend(X, None, Workers(1))
    landscape = survey(backend, SSE, 4, EFFORTS["fast"], np.random.default_rng(0)).landscape
    halves = [landscape.from_data(np.array(c)) for c in ([0.5, 5, 100, 103], [0, 3, 100.5, 105])]
    best = landscape.to_data(recombine(landscape.points, 4, halves))
    np.testing.assert_allclose(np.sort(best), [0.5, 5, 100.5, 105])
