"""DensityPeaks finds the clusters that a person would see."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score as agreement

from swarmclust import DensityPeaks, load, save
from swarmclust.estimators import neighbors

B = np.array([0.0, 1, 2, 10, 11, 12])[:, None]


def circle(angles):
    return np.column_stack([np.cos(angles), np.sin(angles)])


def grid(n):
    return np.indices((n, n)).reshape(2, -1).T.astype(float)


def spirals(rng):
    turns = rng.uniform(2, 9, (3, 400))
    return [t[:, None] * circle(t + arm * 2.094) for arm, t in enumerate(turns)]


KINDS = {
    "spirals": spirals,
    "core in a shell": lambda r: [r.normal(size=(300, 2)), 9 * circle(r.uniform(0, 6.3, 300))],
    "unequal densities": lambda r: [r.normal(0, 0.1, (400, 2)), r.normal(6, 2, (200, 2))],
    "touching": lambda r: [r.normal(size=(400, 2)) + np.array([x, 0]) for x in (0, 4.5)],
    "discs that touch": lambda r: [
        np.sqrt(r.random((300, 1))) * circle(r.uniform(0, 6.3, 300)) + c
        for c in ([0, 0], [2, 0], [0, 2])
    ],
    "a bridge": lambda r: [
        np.vstack(
            [
                r.normal([x, 0], 0.7, (400, 2)),
                r.uniform([x / 2 + 0.5, 0], [x / 2 + 4.5, 0.2], (60, 2)),
            ]
        )
        for x in (0, 10)
    ],
    "one column": lambda r: [r.normal(x, 1, (300, 1)) for x in (0, 6, 12)],
    "one long column": lambda r: [r.normal(x, 1, (50_000, 1)) for x in (0, 5)],
    "ten columns": lambda r: [r.normal(size=(80, 10)) + 4 * np.eye(10)[i] for i in range(3)],
    "7,000 columns": lambda r: [r.normal(x, 1, (30, 7000)) for x in (0, 0.5)],
    "whole numbers": lambda r: [r.normal(x, 1.2, (2000, 2)).round() for x in (0, 5)],
    "a histogram": lambda r: [r.binomial(4, 0.5, (500, 1)) + x for x in (0, 5)],
    "a repeated row": lambda r: [r.normal(size=(400, 2)), np.full((200, 2), 12.0)],
    "grids": lambda r: [grid(9), grid(9) + np.array([12, 0])],
    "triples": lambda r: [r.normal(10 * x, 0.3, (3, 2)) for x in range(6)],
    "far apart": lambda r: [r.normal(x, 1, (100, 2)) for x in (0, 8, 1e9, 1e9 + 8)],
}
SINGLES = {
    "Gaussian": lambda r, n: r.normal(size=(n, 2)),
    "square": lambda r, n: r.random((n, 2)),
    "line": lambda r, n: r.random((n, 1)) * [1, 2],
    "ring": lambda r, n: circle(r.uniform(0, 2 * np.pi, n)) + r.normal(0, 0.03, (n, 2)),
    "cube": lambda r, n: r.random((n, 6)),
}


def drawn(kind, seed=0):
    parts = KINDS[kind](np.random.default_rng(seed))
    return np.vstack(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_clusters(kind):
    X, y = drawn(kind)
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == y.max() + 1
    assert agreement(y, model.labels_) > 0.9
    assert np.isfinite([model.density_, model.delta_]).all()


@pytest.mark.parametrize("kind", SINGLES)
def test_one_structure_is_one_cluster(kind):
    draws = (SINGLES[kind](np.random.default_rng(seed), 150 * seed) for seed in range(1, 11))
    assert sum(DensityPeaks().fit(X).n_clusters_ == 1 for X in draws) >= 9


@pytest.mark.parametrize(
    ("X", "sizes"),
    [
        (B, [3, 3]),
        (np.hstack([B, np.ones((6, 1))]), [3, 3]),
        (1e9 + B * 0.001, [3, 3]),
        (B * 1e-20, [3, 3]),
        (np.uint8([[0], [10], [245], [255]]), [2, 2]),
        ([[0], [1], [10], [11], [20], [21]], [2, 2, 2]),
        (np.repeat([[0], [5], [9]], 4, axis=0), [4, 4, 4]),
        (np.repeat([[0], [5]], [1000, 10], axis=0), [1000, 10]),
        (np.repeat([[0], [1], [10], [11]], 50, axis=0), [100, 100]),
        (np.repeat(grid(2), 25, axis=0), [25] * 4),
        (np.repeat(np.eye(20), 5, axis=0), [5] * 20),
        (np.repeat(np.arange(7)[:, None], [5, 30, 75, 100, 75, 30, 5], axis=0), [320]),
        (np.arange(9)[:, None], [9]),
        (np.arange(300)[:, None], [300]),
        (grid(4), [16]),
        (grid(20), [400]),
        ([[0], [1]], [2]),
    ],
)
def test_small_and_tied_inputs(X, sizes):
    labels = DensityPeaks().fit_predict(X)
    assert agreement(labels, np.repeat(np.arange(len(sizes)), sizes)) == 1


@given(
    st.sampled_from(sorted(set(KINDS) - {"7,000 columns", "far apart", "one long column"})),
    st.floats(-1e4, 1e4),
    st.floats(-60, 60),
    st.sampled_from(["auto", 4]),
)
def test_order_shift_and_scale_change_nothing(kind, shift, power, k):
    X, _ = drawn(kind, 1)
    order = np.random.default_rng(0).permutation(len(X))
    moved = DensityPeaks(k).fit_predict((X[order] + shift) * 10**power)
    np.testing.assert_array_equal(moved, DensityPeaks(k).fit_predict(X)[order])


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n, d = draw(st.integers(1, 1500)), draw(st.sampled_from([1, 2, 3, 6, 20]))
    X = rng.standard_t(3, (n, d)) + rng.normal(0, 5, (4, d))[rng.integers(4, size=n)]
    return X.round() if draw(st.booleans()) else X


PARAMETERS = st.sampled_from([{}, {"n_clusters": 1}, {"cutoff": 1.5}])
FITTED = ("labels_", "density_", "delta_", "halo_", "center_indices_")


@given(tables(), PARAMETERS)
def test_threads_change_nothing(X, params):
    one, three = (DensityPeaks(n_threads=n, **params).fit(X) for n in (1, 3))
    for name in FITTED:
        np.testing.assert_array_equal(getattr(one, name), getattr(three, name))


@given(tables(), PARAMETERS)
def test_the_order_of_any_table_changes_nothing(X, params):
    forward, backward = (DensityPeaks(**params).fit(rows) for rows in (X, X[::-1]))
    np.testing.assert_array_equal(forward.labels_, backward.labels_[::-1])
    np.testing.assert_array_equal(forward.density_, backward.density_[::-1])


@given(X=tables(), params=PARAMETERS)
def test_a_loaded_model_predicts_alike(X, params, tmp_path_factory):
    model, path = DensityPeaks(**params).fit(X), tmp_path_factory.mktemp("peaks") / "model.npz"
    save(model, path)
    np.testing.assert_array_equal(load(path).predict(X), model.labels_)
    np.testing.assert_array_equal(load(path).predict(X + 0.7), model.predict(X + 0.7))


def test_hundreds_of_clusters_in_many_columns():
    X, y = make_blobs(20_000, 32, centers=1000, center_box=(-2.6, 2.6), random_state=0)
    assert agreement(y, DensityPeaks().fit_predict(X)) > 0.8


def test_wide_rows_keep_the_invariants():
    X, y = make_blobs(14_000, 30, centers=3, center_box=(-1.5, 1.5), random_state=0)
    labels = DensityPeaks(n_threads=1).fit_predict(X)
    assert agreement(y, labels) > 0.95
    moved = DensityPeaks(n_threads=2).fit_predict((X[::-1] + 100) * 1e-7)
    np.testing.assert_array_equal(moved[::-1], labels)


def test_wide_noise_is_one_cluster():
    assert DensityPeaks().fit(np.random.default_rng(0).random((14_000, 30))).n_clusters_ == 1


@given(st.integers(1, 40), st.integers(1, 5), st.integers(1, 40), st.integers(0, 999))
def test_any_small_table_takes_any_count(n, d, k, seed):
    X = np.random.default_rng(seed).standard_cauchy((n, d)).round(seed % 3)
    k = min(k, len(np.unique(X + 0.0, axis=0)))
    assert set(DensityPeaks(k).fit_predict(X)) == set(range(k))
    model = DensityPeaks().fit(X)
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert np.isfinite([model.density_, model.delta_]).all()


def test_repeating_every_row_changes_nothing():
    X, _ = make_moons(400, noise=0.08, random_state=0)
    labels = DensityPeaks().fit_predict(X)
    np.testing.assert_array_equal(DensityPeaks().fit_predict(X.repeat(7, axis=0))[::7], labels)


def test_fewer_clusters_merge_the_nearest():
    X, y = make_blobs(400, centers=[[0, 0], [100, 0], [120, 0], [0, 20]], random_state=0)
    assert agreement(np.isin(y, [1, 2]), DensityPeaks(2).fit_predict(X)) == 1


def test_many_rows_on_any_number_of_threads():
    X, y = make_blobs(40_000, centers=grid(4) * 6, random_state=0)
    one, two = (DensityPeaks(n_threads=n).fit(X) for n in (1, 2))
    assert one.n_clusters_ == 16
    assert agreement(y, one.labels_) > 0.98
    for name in ("labels_", "density_", "delta_", "halo_"):
        np.testing.assert_array_equal(getattr(one, name), getattr(two, name))
    np.testing.assert_array_equal(two.predict(X), one.labels_)


def test_new_rows_follow_the_shapes():
    X, y = make_circles(1500, noise=0.04, factor=0.5, random_state=0)
    assert agreement(y[1000:], DensityPeaks().fit(X[:1000]).predict(X[1000:])) == 1


@pytest.mark.parametrize("cutoff", ["auto", 0.5])
def test_the_halo_is_the_background(cutoff):
    X, _ = make_blobs(1500, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    noise = np.random.default_rng(0).uniform(-12, 24, (150, 2))
    model = DensityPeaks(cutoff=cutoff).fit(np.vstack([X, noise]))
    assert model.n_clusters_ == 3
    assert model.halo_[:1500].mean() < 0.08
    assert model.halo_[1500:].mean() > 0.75


def test_a_dask_array_is_sampled_and_labelled_lazily(monkeypatch):
    monkeypatch.setattr(neighbors, "_MOST_SAMPLED_ROWS", 2000)
    X, y = make_moons(12_000, noise=0.05, shuffle=False, random_state=0)
    lazy = da.from_array(X, (5000, 2))
    model = DensityPeaks().fit(lazy)
    assert isinstance(model.labels_, da.Array)
    assert len(model.density_) == 2000
    assert agreement(y, model.labels_.compute()) == 1
    np.testing.assert_array_equal(model.predict(lazy).compute(), model.predict(X))


def test_verbose_writes_to_standard_error(capsys):
    DensityPeaks(verbose=True).fit(B)
    out, err = capsys.readouterr()
    assert not out
    assert "Finding neighbours" in err


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("jitter", [1e-9, 1e-20])
def test_a_count_is_obeyed_where_the_graph_has_more_parts(jitter, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(0, 8, 600).round(), rng.random(600) * jitter])
    assert DensityPeaks(4).fit(X).n_clusters_ == 4
