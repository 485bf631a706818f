"""Passes over all the rows: refilling empty clusters, and reusing an earlier pass."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.objectives import SPHERICAL, SSE
from swarmclust.search.local_search import assign_rows, in_order


def test_refilling_goes_on_when_a_new_centre_empties_an_old_one():
    backend = MemoryBackend(np.array([[0.0], [1], [10]]), None, Workers(1))
    result = assign_rows(backend, SSE, np.array([[0.0], [15], [99]]), 3)
    assert result.centers.ravel().tolist() == [0, 1, 10]


@pytest.mark.parametrize("n_gone", [0, 30])
@pytest.mark.parametrize("n_new", [0, 30])
@pytest.mark.parametrize("objective", [SSE, SPHERICAL], ids=["plane", "sphere"])
def test_a_pass_after_few_changes_is_the_same_as_a_first(objective, n_new, n_gone):
    rng = np.random.default_rng(0)
    X = rng.integers(-1, 2, (5000, 300)).astype(np.float32)  # many rows are tied
    X[7] = 0.0
    earlier = in_order(objective.admit(X[100:400].astype(float)))
    new = objective.admit(X[400 : 400 + n_new].astype(float))
    centers = in_order(np.vstack([earlier[n_gone:], new]))
    used, fresh = (MemoryBackend(X, None, Workers(1), unit=objective.is_spherical) for _ in "ab")
    used.sums(objective, earlier)
    used._find_labels = None  # no full pass is needed
    np.testing.assert_equal(used.sums(objective, centers), fresh.sums(objective, centers))
    np.testing.assert_array_equal(used.labels(centers), fresh.labels(centers))
    if objective is SSE:
        np.testing.assert_array_equal(used.labels(centers), cdist(X, centers).argmin(axis=1))
