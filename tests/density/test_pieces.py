"""Gaussian pieces: the mixture that finds them, their borders, and the shapes that they mend."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score as agreement

from swarmclust import DensityPeaks
from swarmclust.density import mixture, pieces

SEEDS = st.integers(0, 2**16)


def circle(rng, n):
    angles = rng.uniform(0, 2 * np.pi, n)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def rings_in_noise(rng, n=500):
    y = np.arange(3).repeat(n)
    rings = circle(rng, len(y)) * (y[:, None] + 1) + rng.normal(0, 0.04, (len(y), 2))
    return np.vstack([rings, rng.uniform(-3.6, 3.6, (n // 2, 2))]), y


def bridged_discs(rng, n=500):
    y = np.arange(2).repeat(n)
    discs = circle(rng, len(y)) * np.sqrt(rng.random((len(y), 1))) + np.outer(y, [3.2, 0])
    bridge = np.column_stack([rng.uniform(1, 2.2, n // 10), rng.normal(0, 0.03, n // 10)])
    return np.vstack([discs, bridge]), y


@given(SEEDS, st.sampled_from([2, 3]))
def test_a_product_of_moments_is_the_log_density(seed, d):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, d)) @ (np.eye(d) + rng.normal(0, 0.2, (d, d))) + rng.normal(size=d)
    moments = mixture._moments_of_points(X, np.zeros_like(X))
    gaussians = mixture.Gaussians.of(
        moments.sum(axis=0).reshape(1, d + 1, d + 1), prior_variance=0.1
    )
    covariance = (50 * np.cov(X.T, bias=True) + 3 * 0.1 * np.eye(d)) / 53
    expected = np.log(50) + multivariate_normal(X.mean(axis=0), covariance).logpdf(X)
    np.testing.assert_allclose(moments @ gaussians.coefficients()[0], expected, atol=1e-6)


@given(SEEDS, st.sampled_from([2, 3]))
def test_a_border_lies_where_two_ellipses_touch(seed, d):
    rng = np.random.default_rng(seed)
    means = rng.normal(size=(2, d))
    roots = np.eye(d) + rng.uniform(-0.2, 0.2, (2, d, d))
    covariances = roots @ roots.transpose(0, 2, 1)
    borders = pieces._Borders.of(means[None], covariances[None])
    for mean, covariance, sign in zip(means, covariances, (1, -1), strict=True):
        offset = borders.places[0] - mean
        normal = np.linalg.solve(covariance, offset)
        assert np.sqrt(offset @ normal) == pytest.approx(borders.deviations[0], rel=0.01)
        assert sign * borders.directions[0] @ normal > 0.999 * np.linalg.norm(normal)


@pytest.mark.parametrize("n", [400, 1500])
@pytest.mark.parametrize("draw", [rings_in_noise, bridged_discs])
def test_shapes_that_stray_rows_connect_are_parted(draw, n):
    cases = [draw(np.random.default_rng(seed), n) for seed in range(5)]
    assert np.mean([agreement(y, DensityPeaks().fit_predict(X)[: len(y)]) for X, y in cases]) > 0.95


@pytest.mark.parametrize("n", [300, 3000, 30_000])
def test_a_bent_band_stays_whole_as_rows_are_added(n):
    rng = np.random.default_rng(0)
    X = circle(rng, n) + rng.normal(0, 0.06, (n, 2))
    assert DensityPeaks().fit(X[X[:, 0] < 0.7]).n_clusters_ == 1


@settings(max_examples=6)
@given(SEEDS, st.sampled_from([rings_in_noise, bridged_discs]), st.sampled_from([1, 2, 40]))
def test_constant_columns_change_nothing(seed, draw, count):
    X, _ = draw(np.random.default_rng(seed), 300)
    wider = np.column_stack([np.full((len(X), count), 7.0), X])
    np.testing.assert_array_equal(DensityPeaks().fit(wider).labels_, DensityPeaks().fit(X).labels_)
