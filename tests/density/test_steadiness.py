"""Chance makes no clusters: one cloud stays whole, and a few rows more or less change little."""

import itertools

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score as agreement

from swarmclust import DensityPeaks

CLOUDS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "Student": lambda rng, shape: rng.normal(size=shape) / rng.chisquare(3, (shape[0], 1)) ** 0.5,
}


@pytest.mark.parametrize("kind", CLOUDS)
def test_a_small_cloud_is_one_cluster(kind):
    rng, shapes = np.random.default_rng(0), itertools.product((100, 200, 400), (1, 2, 3, 6, 30, 99))
    counts = [DensityPeaks().fit(CLOUDS[kind](rng, shape)).n_clusters_ for shape in shapes]
    assert counts.count(1) >= len(counts) - 1


@pytest.mark.parametrize("shape", [(1500, 30), (3000, 10), (4000, 20)])
def test_the_arms_of_a_skewed_cloud_are_no_clusters(shape):
    assert DensityPeaks().fit(np.random.default_rng(0).exponential(size=shape)).n_clusters_ == 1


@pytest.mark.parametrize("n", [600, 1500, 4000])
def test_a_skewed_cloud_in_three_columns_has_no_necks(n):
    clouds = np.random.default_rng(0).lognormal(sigma=0.7, size=(5, n, 3))
    assert [DensityPeaks().fit(X).n_clusters_ for X in clouds] == [1] * 5


@pytest.mark.parametrize("first", [True, False])
def test_a_stray_row_joins_the_nearest_of_a_few_small_clusters(first):
    X = np.append(np.linspace([0, 100], [1, 101], 15).T, -50 if first else 150)[:, None]
    y = np.append(np.repeat([0, 1], 15), int(not first))
    assert agreement(y, DensityPeaks().fit_predict(X)) == 1


def test_subsamples_of_topics_with_subtopics_give_about_one_count():
    rng = np.random.default_rng(0)
    subtopics = rng.normal(size=(8, 96)).repeat(6, axis=0) + rng.normal(0, 0.7, (48, 96))
    X = subtopics[rng.integers(48, size=2000)] + rng.normal(0, 2.2, (2000, 96))
    counts = [DensityPeaks().fit(X[rng.random(2000) < 0.95]).n_clusters_ for _ in range(6)]
    assert 5 <= min(counts) <= max(counts) <= 1.4 * min(counts)
