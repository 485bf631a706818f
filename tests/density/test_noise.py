"""Noise, weights, metrics and the least size: what users of HDBSCAN expect."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.metrics.pairwise import cosine_distances, haversine_distances

from swarmclust import DensityPeaks, load, save


def noisy_blobs(d, n_noise=30, seed=0):
    rng = np.random.default_rng(seed)
    blobs = [rng.normal(center, 1, (300, d)) for center in (0, 10)]
    X = np.vstack([*blobs, rng.uniform(-20, 30, (n_noise, d))])
    return X, np.repeat([0, 1, -1], [300, 300, n_noise])


@pytest.mark.parametrize("n_noise", [30, 200])
@pytest.mark.parametrize("d", [2, 3, 5, 10, 100])
def test_noise_is_in_the_halo_and_forms_no_cluster(d, n_noise):
    X, y = noisy_blobs(d, n_noise)
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == 2
    assert model.labels_.min() == 0
    assert agreement(y[:600], model.labels_[:600]) == 1
    assert model.halo_[600:].mean() >= (0.9 if d < 5 else 1)
    assert model.halo_[:600].mean() < 0.08


@pytest.mark.parametrize("params", [{}, {"cutoff": 3.0}, {"n_clusters": 2}])
@pytest.mark.parametrize("d", [2, 10])
def test_noise_is_labelled_in_fit_and_predict(d, params, tmp_path):
    X, _ = noisy_blobs(d)
    plain, model = DensityPeaks(**params).fit(X), DensityPeaks(noise=True, **params).fit(X)
    np.testing.assert_array_equal(model.labels_, np.where(plain.halo_, -1, plain.labels_))
    np.testing.assert_array_equal(model.probabilities_ == 0, model.labels_ == -1)
    save(model, tmp_path / "model.npz")
    new = np.array([0.0, 10, 1e6, -1e6])[:, None].repeat(d, axis=1)
    for each in model, load(tmp_path / "model.npz"):
        np.testing.assert_array_equal(each.predict(X), model.labels_)
        assert each.predict(new).tolist() == [0, 1, -1, -1]
    assert plain.predict(new).min() == 0


@pytest.mark.parametrize("share", [0.1, 0.25, 0.4])
def test_most_of_a_dense_background_is_in_the_halo(share):
    rng = np.random.default_rng(0)
    X, _ = make_blobs(2000, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
    noise = rng.uniform(-6, 15, (int(2000 * share / (1 - share)), 2))
    halo = DensityPeaks().fit(np.vstack([X, noise])).halo_
    assert halo[2000:].mean() > 0.7  # a fifth of it lies within the clusters
    assert halo[:2000].mean() < 0.15


@pytest.mark.parametrize("size", [100, 400])
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_stretch_of_noise_beside_the_clusters_is_none(size, seed):
    rng = np.random.default_rng(seed)
    centers = 5 * np.indices((4, 4)).reshape(2, -1).T
    X = centers.repeat(size, axis=0) + rng.normal(size=(16 * size, 2))
    noise = rng.uniform(-4, [28, 19], (5 * size, 2))
    assert DensityPeaks().fit(np.vstack([X, noise])).n_clusters_ == 16


def test_new_rows_of_a_cluster_are_seldom_noise():
    model = DensityPeaks(noise=True).fit(noisy_blobs(10)[0])
    X, y = noisy_blobs(10, seed=1)
    assert (model.predict(X) == y).mean() > 0.97


def test_a_sparse_cluster_beside_a_dense_one_is_no_noise():
    X, y = make_blobs([400, 200], centers=[[0, 0], [9, 9]], cluster_std=[0.1, 2], random_state=0)
    assert agreement(y, DensityPeaks(noise=True).fit_predict(X)) > 0.85


@pytest.mark.parametrize("d", [2, 10])
def test_probabilities_fall_away_from_the_core(d):
    X = np.random.default_rng(0).normal(size=(1000, d))
    strength = DensityPeaks().fit(X).probabilities_
    assert strength.max() == 1
    assert strength.min() > 0
    assert np.corrcoef(strength, np.linalg.norm(X, axis=1))[0, 1] < -0.8


def test_the_calls_that_bertopic_makes():
    """BERTopic passes float32 rows and `y`, and slices its topics as -1, 0, 1, and so on."""
    X = noisy_blobs(5)[0].astype(np.float32)
    model = DensityPeaks(noise=True, min_cluster_size=10)
    model.fit(X, y=np.full(len(X), -1))
    assert sorted(set(model.labels_)) == [-1, 0, 1]
    assert model.probabilities_.shape == (len(X),)
    assert model.predict(X[:1]).tolist() == [model.labels_[0]]


SIZES = [400, 300, 40, 20]
UNEQUAL, CLASSES = make_blobs(SIZES, centers=[[0, 0], [20, 0], [0, 20], [30, 20]], random_state=0)


@pytest.mark.parametrize("cutoff", ["auto", 1.0])
@pytest.mark.parametrize(("size", "k"), [(None, 4), (15, 4), (30, 3), (0.1, 2), (350, 2), (760, 1)])
def test_no_cluster_is_smaller_than_asked(size, k, cutoff):
    model = DensityPeaks(min_cluster_size=size, cutoff=cutoff).fit(UNEQUAL)
    assert model.n_clusters_ <= k
    assert model.n_clusters_ == k or size == 350
    assert np.bincount(model.labels_).min() >= (76 if size == 0.1 else size or 0)


def test_a_small_cluster_far_away_is_noise():
    model = DensityPeaks(min_cluster_size=50, noise=True).fit(UNEQUAL)
    assert (model.labels_[CLASSES >= 2] == -1).all()
    assert np.bincount(model.labels_ + 1)[1:].min() > 250


@given(st.integers(0, 999), st.sampled_from([1, 2, 6]), st.integers(2, 150))
def test_the_least_size_holds_with_noise(seed, d, size):
    X = np.random.default_rng(seed).standard_t(2, (300, d)) + np.arange(300)[:, None] // 30 * 9
    labels = DensityPeaks(min_cluster_size=size, noise=True).fit_predict(X)
    assert np.bincount(labels + 1)[1:].min() >= size


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"min_cluster_size": 761}, "more than all the rows"),
        ({"min_cluster_size": 300, "n_clusters": 3}, "Lower one of them"),
        ({"min_cluster_size": 0}, "min_cluster_size must be"),
        ({"noise": "yes"}, "noise must be True or False"),
        ({"metric": "manhattan"}, "metric must be one of"),
    ],
)
def test_an_impossible_request_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        DensityPeaks(**params).fit(UNEQUAL)


@given(st.integers(0, 999), st.sampled_from([2, 6]), st.sampled_from([{}, {"cutoff": 1.0}]))
def test_weights_are_repeats(seed, d, params):
    X, _ = make_blobs(200, d, random_state=seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(X))
    weighted = DensityPeaks(noise=True, **params).fit(X, sample_weight=counts)
    repeated = DensityPeaks(noise=True, **params).fit(X.repeat(counts, axis=0))
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(X))
    np.testing.assert_array_equal(weighted.density_.repeat(counts), repeated.density_)
    assert counts[weighted.center_indices_].all()


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("lattice", [True, False])
def test_weights_alone_make_peaks(lattice, unit):
    X = (
        np.indices((40, 20)).reshape(2, -1).T
        if lattice
        else np.random.default_rng(0).random((800, 2)) * [39, 19]
    )
    weights = sum(np.exp(-((X - [x, 10]) ** 2).sum(axis=1) / 32) for x in (10, 29))
    assert DensityPeaks().fit(X).n_clusters_ == 1
    assert agreement(X[:, 0] > 19.5, DensityPeaks().fit(X, None, weights * unit).labels_) > 0.85


@pytest.mark.parametrize("d", [3, 20])
def test_cosine_ignores_length(d):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 150)
    X = (np.eye(d)[y] + rng.normal(0, 0.08, (450, d))) * rng.lognormal(0, 2, (450, 1))
    model = DensityPeaks(metric="cosine").fit(X)
    assert agreement(y, model.labels_) == 1
    np.testing.assert_array_equal(model.predict(X * 7), model.labels_)
    np.testing.assert_array_equal(model.cluster_centers_, X[model.center_indices_])
    top = model.density_.argmax()
    assert model.delta_[top] == pytest.approx(cosine_distances(X[[top]], X).max())
    padded = DensityPeaks(metric="cosine").fit(np.vstack([X, np.zeros(d)]))
    np.testing.assert_array_equal(padded.labels_, [*model.labels_, -1])
    assert padded.probabilities_[-1] == 0


def places():
    """Return places astride the date line, round the north pole, and near Greenwich."""
    rng = np.random.default_rng(0)
    polar = np.column_stack([90 - rng.rayleigh(2, 200), rng.uniform(-180, 180, 200)])
    X = np.vstack([rng.normal([0, 180], 2, (200, 2)), polar, rng.normal([51, 0], 2, (200, 2))])
    X[:, 1] = (X[:, 1] + 180) % 360 - 180
    return X, np.repeat([0, 1, 2], 200)


def test_haversine_knows_the_globe(tmp_path):
    X, y = places()
    model = DensityPeaks(metric="haversine").fit(X)
    assert agreement(y, model.labels_) == 1
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict(X), model.labels_)
    lazy = DensityPeaks(metric="haversine").fit(da.from_array(X, (250, 2)))
    np.testing.assert_array_equal(lazy.labels_.compute(), model.labels_)


def test_a_cutoff_on_the_globe_is_in_degrees():
    X, _ = places()
    model = DensityPeaks(3, metric="haversine", cutoff=1.5, kernel="count").fit(X)
    degrees = np.degrees(haversine_distances(np.radians(X)))
    np.testing.assert_array_equal(model.density_, (degrees < 1.5).sum(axis=1) - 1)
    assert model.delta_.max() == pytest.approx(degrees[model.delta_.argmax()].max())


def test_haversine_refuses_what_is_no_place():
    with pytest.raises(ValueError, match="give the latitude first"):
        DensityPeaks(metric="haversine").fit(places()[0][:, ::-1])
    with pytest.raises(ValueError, match="takes two columns"):
        DensityPeaks(metric="haversine").fit(np.ones((5, 3)))


def test_parameters_set_after_a_fit_change_no_prediction():
    X, _ = make_moons(300, noise=0.05, random_state=0)
    model = DensityPeaks().fit(X).set_params(metric="cosine", noise=True)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
