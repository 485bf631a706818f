"""Given centres keep their numbers."""

import dask.array as da
import numpy as np
import pytest
from reference import blobs, squared_distances
from scipy import sparse

from swarmclust import SwarmFuzzyCMeans, SwarmKMeans
from swarmclust.backends.workers import Workers
from swarmclust.search.numbering import match

X, TRUTH = blobs(300, 4, 6)
GIVEN = np.array([X[cluster == TRUTH][0] for cluster in range(6)])


@pytest.mark.parametrize(
    "model",
    [
        SwarmKMeans(),
        SwarmKMeans(objective="distance"),
        SwarmKMeans(metric="cosine"),
        SwarmKMeans(optimizer=None),
        SwarmKMeans(optimizer="pso", refine="best", max_iter=3),
        SwarmKMeans(objective="calinski_harabasz", max_iter=1),
        SwarmKMeans(max_evaluations=1),
        SwarmFuzzyCMeans(),
    ],
    ids=repr,
)
def test_cluster_i_matches_centre_i(model):
    model.set_params(n_clusters=6, init=GIVEN, random_state=0).fit(X)
    np.testing.assert_array_equal(model.labels_, TRUTH)
    np.testing.assert_array_equal(model.predict(X), TRUTH)
    for centers in model.history_.centers:
        given = GIVEN if model.get_params().get("metric") != "cosine" else model.cluster_centers_
        assert squared_distances(centers, given).argmin(axis=1).tolist() == [*range(6)]
    if hasattr(model, "membership_"):
        np.testing.assert_array_equal(model.membership_.argmax(axis=1), TRUTH)


@pytest.mark.parametrize("form", [sparse.csr_array, lambda X: da.from_array(X, chunks=(100, 4))])
def test_sparse_and_lazy_rows_keep_the_numbers(form):
    model = SwarmKMeans(6, init=GIVEN, random_state=0).fit(form(X))
    np.testing.assert_array_equal(model.labels_, TRUTH)


def test_many_given_centres_number_the_clusters_of_sparse_rows():
    rows = sparse.random_array((400, 30), density=0.3, rng=0, format="csr")
    given = rows[:130].toarray()
    model = SwarmKMeans(130, init=given, effort="fast", random_state=0).fit(rows)
    assert len(model.history_.centers[0]) == 0
    assert match(model.cluster_centers_, given, Workers(1)).tolist() == [*range(130)]


def test_a_centre_that_moves_far_leaves_the_others_their_numbers():
    rows = np.repeat([[0.0], [10], [20], [30]], 5, axis=0)
    model = SwarmKMeans(4, init=[[-9], [0.5], [10.5], [20.5]]).fit(rows)
    np.testing.assert_allclose(model.cluster_centers_.ravel(), [30, 0, 10, 20])


def test_a_tied_row_has_the_label_that_predict_gives():
    rows, weights = [[0.0], [1], [2]], [1, 0, 1]
    model = SwarmKMeans(2, init=[[2], [0]]).fit(rows, sample_weight=weights)
    assert model.labels_.tolist() == model.predict(rows).tolist() == [1, 0, 0]


@pytest.mark.parametrize(("k", "n_earlier"), [(5, 5), (5, 3), (3, 5), (2500, 2500), (2500, 1500)])
def test_matching_undoes_a_shuffle(k, n_earlier):
    rng = np.random.default_rng(0)
    pool, shuffle = rng.normal(size=(max(k, n_earlier), 5)), rng.permutation(k)
    numbers = match(pool[shuffle] + 1e-3, pool[:n_earlier], Workers(1))
    assert sorted(numbers) == [*range(k)]
    np.testing.assert_array_equal(numbers[shuffle < n_earlier], shuffle[shuffle < n_earlier])


def test_many_equal_centres_still_get_a_number_each():
    centers = np.random.default_rng(0).normal(size=(1100, 2))
    assert sorted(match(centers, np.zeros((1100, 2)), Workers(1))) == [*range(1100)]


@pytest.mark.parametrize("optimizer", ["memetic", "pso"])
def test_the_lengths_of_given_centres_do_not_matter_under_cosine(optimizer):
    rows = np.random.default_rng(0).normal(size=(300, 5))
    model = SwarmKMeans(12, metric="cosine", optimizer=optimizer, max_iter=1, random_state=0)
    short, long = (model.set_params(init=rows[:12] * s).fit(rows).cluster_centers_ for s in (1, 64))
    np.testing.assert_array_equal(short, long)
