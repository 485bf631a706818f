"""Repeats, near-copies, rounding, grids and yes/no columns make no false peaks."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.preprocessing import scale

from swarmclust import DensityPeaks


def blobs(rng, n, d=2, spread=1.0):
    y = np.repeat([0, 1], n)
    return rng.normal(0, spread, (2 * n, d)) + 12 * y[:, None], y


def assert_clusters(X, y):
    model = DensityPeaks().fit(X)
    assert model.n_clusters_ == y.max() + 1
    assert agreement(y, model.labels_) > 0.99


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize(("rows", "times"), [(6, 100), (1, 2000), (40, 15), (20, 300)])
def test_some_rows_are_repeated(d, rows, times):
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 200, d)
    picks = np.append(np.arange(400), rng.choice(400, rows, replace=False).repeat(times))
    assert_clusters(X[picks], y[picks])


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize(("times", "jitter"), [(5, 1e-6), (2, 1e-9), (8, 1e-3), (9, 1e-6)])
def test_every_row_has_near_copies(d, times, jitter):
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 60, d)
    assert_clusters(rng.normal(X.repeat(times, axis=0), jitter), y.repeat(times))


@pytest.mark.parametrize("d", [2, 8])
@pytest.mark.parametrize(("times", "jitter"), [(10, 1e-6), (20, 1e-4), (90, 1e-7)])
def test_ten_near_copies_or_more_are_a_cluster(d, times, jitter):
    rng = np.random.default_rng(0)
    X, _ = blobs(rng, 60, d)
    assert_clusters(rng.normal(X.repeat(times, axis=0), jitter), np.arange(120).repeat(times))


@pytest.mark.parametrize(("d", "most", "jitter"), [(3, 9, 1e-6), (20, 9, 1e-8), (2, 9, 1e-6)])
def test_rows_have_different_numbers_of_near_copies(d, most, jitter):
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 200, d)
    times = rng.integers(1, most + 1, len(X))
    assert_clusters(rng.normal(X.repeat(times, axis=0), jitter), y.repeat(times))


@pytest.mark.parametrize("seed", range(5))
def test_repeats_in_one_column_are_not_cut_at_their_shortest_gaps(seed):
    X, y = blobs(np.random.default_rng(seed), 30, 1)
    assert_clusters(X.repeat(3, axis=0), y.repeat(3))


@pytest.mark.parametrize(("n", "d"), [(300, 2), (3000, 2), (2000, 3), (2000, 5)])
@pytest.mark.parametrize("column", [0, 1])
def test_a_column_is_rounded(n, d, column):
    X, y = blobs(np.random.default_rng(0), n, d, 1.5)
    X[:, column] = X[:, column].round()
    assert_clusters(X, y)


@pytest.mark.parametrize(("side", "gap"), [(10, 40), (6, 100), (25, 400), (3, 9), (4, 40), (5, 25)])
def test_grids_whose_columns_were_standardised(side, gap):
    grid = np.indices((side, side)).reshape(2, -1).T
    assert_clusters(scale(np.vstack([grid, np.add(grid, [gap, 0])])), np.repeat([0, 1], side**2))


@pytest.mark.parametrize(
    ("n", "d", "levels"), [(5000, 24, 2), (2000, 10, 2), (3000, 6, 2), (400, 40, 2), (3000, 5, 5)]
)
def test_random_answers_are_one_cluster(n, d, levels):
    assert_clusters(np.random.default_rng(0).integers(0, levels, (n, d)), np.zeros(n, int))


@pytest.mark.parametrize("d", [1, 2, 5])
def test_a_yes_no_column_parts_no_cluster(d):
    rng = np.random.default_rng(0)
    X, y = blobs(rng, 500, d)
    assert_clusters(scale(np.column_stack([X, rng.integers(0, 2, len(X))])), y)


def test_sheets_farther_apart_than_they_are_long_are_clusters():
    y = np.repeat([0, 1, 2], 200)
    assert_clusters(np.column_stack([100 * y, np.random.default_rng(0).normal(size=600)]), y)


def test_answers_of_three_kinds_are_three_clusters():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 500)
    assert_clusters(rng.integers(0, 2, (3, 40))[y] ^ (rng.random((1500, 40)) < 0.08), y)


@pytest.mark.parametrize("jitter", [0, 1e-7])
@pytest.mark.parametrize(("rows", "d"), [(3, 2), (8, 5), (15, 3)])
def test_a_few_distinct_rows_are_their_own_clusters(rows, d, jitter):
    rng = np.random.default_rng(0)
    y = np.arange(rows).repeat(60)
    assert_clusters(rng.normal(rng.random((rows, d))[y], jitter), y)


@pytest.mark.parametrize("d", [2, 8])
def test_a_much_repeated_row_far_from_the_rest_is_a_cluster(d):
    X, y = blobs(np.random.default_rng(0), 200, d)
    assert_clusters(np.vstack([X, np.full((100, d), -20.0)]), np.append(y, [2] * 100))


@pytest.mark.parametrize("n", [5000, 50_000])
def test_repeats_on_a_coarse_lattice_all_count_as_evidence(n):
    rng, y = np.random.default_rng(0), np.arange(n) % 3
    X = np.round((3.3 * np.eye(5)[y] + rng.normal(size=(n, 5))) / 1.6)
    assert DensityPeaks().fit(X).n_clusters_ == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-130, 1, 1e100])
@pytest.mark.parametrize("d", [2, 6])
def test_rows_whose_squared_distance_underflows_count_as_equal(d, unit):
    rng = np.random.default_rng(0)
    X, _ = blobs(rng, 200, d)
    tiny = rng.normal(0, 1e-170, (30, d))
    apart, equal = (DensityPeaks().fit(np.vstack([X, rows]) * unit) for rows in (tiny, 0 * tiny))
    assert apart.n_clusters_ == 2
    np.testing.assert_array_equal(apart.labels_, equal.labels_)
