"""What must not change the clusters, across their number, size, columns and distance."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as agreement

from swarmclust import DensityPeaks

SEEDS = st.integers(0, 999)
COLUMNS = st.sampled_from([1, 2, 3, 8, 64, 384])
DISTANCES = st.floats(0.5, 7).map(lambda power: 10**power)  # in widths of a blob


def width(d):
    return 2 * d**0.5 + 6


def lattice(rng, k, size, d, distance):
    """Return `k` unit blobs on a lattice, and their labels."""
    axes = min(d, 10)
    cells = np.transpose(np.unravel_index(np.arange(k), (int(k ** (1 / axes)) + 2,) * axes))
    y = np.arange(k).repeat(size)
    centers = np.pad(cells, [(0, 0), (0, d - axes)]) * distance * width(d)
    return centers[y] + rng.normal(size=(len(y), d)), y


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([1, 2, 5, 30, 201, 1000]), st.integers(10, 200), COLUMNS, DISTANCES)
@example(0, 1000, 10, 1, 1e7)
@example(0, 30, 100, 2, 1e5)
@example(0, 201, 10, 384, 3.0)
def test_groups_that_lie_apart_are_clusters_at_any_distance(seed, k, size, d, distance):
    size = max(min(size, 300_000 // (k * (d + 30))), 10)
    X, y = lattice(np.random.default_rng(seed), k, size, d, distance)
    labels = DensityPeaks().fit_predict(X)
    assert agreement(y, labels) == 1
    farther, _ = lattice(np.random.default_rng(seed), k, size, d, 10 * distance)
    assert agreement(labels, DensityPeaks().fit_predict(farther)) == 1


def test_sites_on_the_globe_are_clusters():
    rng, y = np.random.default_rng(0), np.arange(201).repeat(100)
    X = rng.uniform([25, -125], [49, -67], (201, 2))[y] + rng.uniform(0, 3e-4, (len(y), 2))
    assert agreement(y, DensityPeaks(metric="haversine").fit_predict(X)) == 1


@pytest.mark.parametrize("step", [15, 100, 1000, 10_000, 1_000_000])
def test_thirty_blobs_on_a_lattice(step):
    X, y = lattice(np.random.default_rng(0), 30, 100, 2, step / width(2))
    assert agreement(y, DensityPeaks().fit_predict(X)) == 1


@pytest.mark.parametrize("d", [1, 2, 8, 64])
def test_hundreds_of_tiny_blobs_at_random_places(d):
    rng, y = np.random.default_rng(0), np.arange(250).repeat(10)
    X = rng.uniform(0, 1e7, (250, d))[y] + rng.normal(size=(len(y), d))
    assert agreement(y, DensityPeaks().fit_predict(X)) == 1


def test_pairs_that_are_close_by_chance_are_no_copies():
    """Merging them would leave a blob of ten with too few points to be an island."""
    for seed in range(100):
        X, y = lattice(np.random.default_rng(seed), 5, 10, 1, 10)
        assert agreement(y, DensityPeaks().fit_predict(X)) == 1


def shapes(rng, kind, d):
    if kind == "blobs":
        return rng.normal(size=(600, d)) + 5 * (np.arange(600) % 3)[:, None] * np.eye(d)[0]
    X = (make_moons if kind == "moons" else make_circles)(600, noise=0.03, random_state=0)[0]
    return X @ np.linalg.qr(rng.normal(size=(max(d, 2), 2)))[0].T


@settings(max_examples=20)
@given(
    SEEDS,
    st.sampled_from(["blobs", "moons", "circles"]),
    COLUMNS,
    st.sampled_from([(1, 10), (1, 1000), (3, 40), (6, 700), (100, 10), (1000, 10)]),
    st.sampled_from([1e-4, 1, 1e4]),
    DISTANCES,
)
def test_far_clusters_change_nothing_in_the_rest(seed, kind, d, counts, scale, distance):
    rng = np.random.default_rng(seed)
    X = shapes(rng, kind, d)
    far = scale * lattice(rng, *counts, X.shape[1], 3)[0]
    far += max(scale, 3) * width(X.shape[1]) * distance
    alone = DensityPeaks().fit_predict(X)
    labels = DensityPeaks().fit_predict(np.vstack([X, far]))
    assert agreement(alone, labels[: len(X)]) == 1
    assert not set(labels[: len(X)]) & set(labels[len(X) :])


@pytest.mark.parametrize("others", [0, 3, 4, 5, 20])
def test_necks_are_found_beside_any_number_of_clusters(others):
    rng, y = np.random.default_rng(0), np.arange(2).repeat(500)
    angles = rng.uniform(0, 2 * np.pi, len(y))
    discs = np.sqrt(rng.random((len(y), 1))) * np.column_stack([np.cos(angles), np.sin(angles)])
    discs[:, 0] += 1.96 * y
    far = lattice(rng, others, 1100, 2, 3)[0] + 100
    assert agreement(y, DensityPeaks().fit_predict(np.vstack([discs, far]))[: len(y)]) > 0.95


@settings(max_examples=8)
@given(SEEDS, COLUMNS, st.sampled_from(["normal", "random"]))
def test_one_cloud_stays_one_as_rows_are_added(seed, d, kind):
    X = getattr(np.random.default_rng(seed), kind)(size=(200_000 // (d + 20), d))
    assert [DensityPeaks().fit(X[:: 4**i]).n_clusters_ for i in range(3)] == [1, 1, 1]


@settings(max_examples=20)
@given(SEEDS, st.integers(8, 60), st.floats(0.03, 0.5), st.sampled_from([50, 500, 5000]))
@example(0, 8, 0.3, 100_000)
@example(0, 40, 0.05, 100_000)
def test_independent_flags_are_one_cluster(seed, d, share, n):
    X = np.random.default_rng(seed).random((n, d)) < share
    assert DensityPeaks().fit(X).n_clusters_ == 1


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([1, 3, 20]), st.integers(12, 150), COLUMNS, st.integers(-40, 40))
def test_the_scale_of_weights_changes_nothing(seed, k, size, d, power):
    rng = np.random.default_rng(seed)
    X, _ = lattice(rng, k, size if k < 20 else 12, d, 0.6)
    weights = rng.choice([1, 1 + seed % 3], len(X)) * 1.0
    light, heavy = (DensityPeaks().fit(X, None, weights * it) for it in (1, 1.7**power))
    np.testing.assert_array_equal(light.labels_, heavy.labels_)
    np.testing.assert_array_equal(light.halo_, heavy.halo_)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([1, 3]), st.integers(100, 400), COLUMNS, st.floats(0.2, 3))
def test_uneven_weights_make_no_peaks(seed, k, size, d, spread):
    rng = np.random.default_rng(seed)
    X, y = lattice(rng, k, size, d, 1.2)
    weights = np.ceil(rng.lognormal(3, spread, len(X)))
    assert agreement(y, DensityPeaks().fit(X, None, weights).labels_) == 1


@pytest.mark.parametrize("rate", [0.6, 1])
@pytest.mark.parametrize("shape", [(600, 2), (600, 5), (600, 10), (2000, 30)])
def test_weights_that_grow_along_a_column_make_no_peaks(shape, rate):
    X = np.random.default_rng(0).normal(size=shape)
    assert DensityPeaks().fit(X, None, np.exp(rate * X[:, 0])).n_clusters_ == 1


def test_heavy_rows_are_no_clusters():
    rng, y = np.random.default_rng(0), np.arange(3).repeat(100)
    X = rng.normal(size=(300, 2)) + np.outer(y, [12, 0])
    assert DensityPeaks().fit(X[:100], None, rng.integers(500, 1500, 100)).n_clusters_ == 1
    assert agreement(y, DensityPeaks().fit(X, None, np.ceil(rng.lognormal(3, 2, 300))).labels_) == 1


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([1, 5, 30]), st.sampled_from([3, 8, 64, 384]), st.floats(0.01, 0.05))
def test_junk_among_the_fitted_rows_leaves_new_junk_noise(seed, k, d, share):
    rng = np.random.default_rng(seed)
    X, _ = lattice(rng, k, 1200 // k, d, 1.0)
    X *= rng.uniform(0.9, 1.1, (len(X), 1)) if k == 1 else 1
    junk = rng.normal(X.mean(axis=0), 3 * X.std(axis=0) + 3, (500, d))
    model = DensityPeaks(noise=True).fit(np.vstack([X, junk[: int(share * len(X))]]))
    assert (model.predict(junk[100:]) == -1).mean() > 0.85
    assert (model.predict(rng.normal(X, 0.1)) == -1).mean() < 0.15


@pytest.mark.parametrize(
    ("n", "d"), [(200, 2), (200, 8), (2000, 2), (2000, 8), (8192, 130), (12_000, 2), (32_768, 8)]
)
@settings(max_examples=2)
@given(seed=SEEDS, k=st.integers(2, 8))
def test_both_sides_of_a_change_of_route_agree(n, d, seed, k):
    y = np.arange(n + 1) % k
    X = np.random.default_rng(seed).normal(size=(n + 1, d))
    X[:, 0] += 9 * y  # clear, yet too near for any to be an island
    for rows in n, n + 1:
        assert agreement(y[:rows], DensityPeaks().fit_predict(X[:rows])) > 0.999


@pytest.mark.parametrize("side", [4, 20])
def test_rings_that_no_edge_joins_stay_apart_however_many(side):
    rng, y = np.random.default_rng(0), np.arange(side**2).repeat(100)
    angles = rng.uniform(0, 2 * np.pi, len(y))
    X = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.03, (len(y), 2))
    X += 3 * np.column_stack(np.divmod(y, side))
    assert agreement(y, DensityPeaks().fit_predict(X)) > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize("rate", [40, 60])
def test_weights_of_any_range_overflow_nothing(rate, d):
    X = np.random.default_rng(0).normal(size=(600, d))
    model = DensityPeaks().fit(X, None, np.exp(rate * X[:, 0]))
    assert np.isfinite([model.density_, model.probabilities_]).all()
