import numpy as np
import pytest
from reference import blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from swarmclust import SwarmKMeans


def fit(X, k, **params):
    return SwarmKMeans(k, metric="cosine", random_state=0, **params).fit(X)


@pytest.mark.parametrize(("n", "dtype"), [(500, np.float64), (40_000, np.float32)])
def test_only_directions_matter(n, dtype):
    X, truth = blobs(n, 24, 6, spread=3)
    X = (X * np.random.default_rng(1).lognormal(0, 4, (n, 1))).astype(dtype)
    model, unit = fit(X, 6, effort="fast"), normalize(X.astype(float))
    similarity = unit @ model.cluster_centers_.T
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_array_equal(model.labels_, similarity.argmax(axis=1))
    np.testing.assert_array_equal(model.predict(X * 8), model.labels_)
    assert model.cost_ == pytest.approx(2 * (1 - similarity.max(axis=1)).sum(), rel=1e-9)
    assert model.score(X) == -model.cost_
    sums = np.array([unit[model.labels_ == c].sum(axis=0) for c in range(6)])
    np.testing.assert_allclose(model.cluster_centers_, normalize(sums), atol=1e-12)


def test_opposite_rows_still_get_a_direction():
    model = fit([[1, 0], [-1, 0]], 1)
    assert (np.linalg.norm(model.cluster_centers_), model.cost_) == (1, 4)


def test_parallel_rows_are_one_direction():
    X = np.outer(np.arange(1, 30), [0.1, 0.7, 0.3])
    model = fit(np.r_[X, -X], 2)
    assert np.bincount(model.labels_).tolist() == [29, 29]


@pytest.mark.parametrize(
    ("value", "message"), [(0, "Row 1 of X is all zeros"), (np.nan, "NaN at row 1")]
)
def test_a_row_without_direction_is_named(value, message):
    with pytest.raises(ValueError, match=message):
        fit([[1, 2], [value, 0], [3, 1]], 2)


def test_cosine_needs_sse():
    with pytest.raises(ValueError, match="objective='sse'"):
        fit([[1, 2], [3, 1]], 2, objective="distance")


@pytest.mark.parametrize("d", [16, 400], ids=["in columns", "on fewer axes"])
def test_directions_at_right_angles_are_shared_out_evenly(d):
    noise = np.random.default_rng(0).normal(0, 1e-4, (160, d))
    model = fit(np.eye(16, d).repeat(10, axis=0) + noise, 8)
    assert np.bincount(model.labels_).tolist() == [20] * 8
    assert model.cost_ == pytest.approx(2 * (160 - 80 * 2**0.5), rel=1e-3)
    assert model.history_.cost[0] >= model.cost_


@pytest.mark.parametrize("width", [1e-3, 1e-9, 1e-60])
def test_a_narrow_cone_is_split_like_a_line(width):
    spots = np.arange(4).repeat(25)
    offsets = spots + np.random.default_rng(0).normal(0, 0.01, 100)
    labels = fit(np.c_[np.ones(100), width * offsets], 4).labels_
    assert len({*labels}) == len({*zip(spots, labels, strict=True)}) == 4


def test_opposite_rows_may_cancel():
    model = fit(np.r_[np.eye(3), -np.eye(3)], 2)
    assert model.cost_ == pytest.approx(2 * (6 - 2 * 3**0.5))
