"""Slow, obvious versions of the fast paths, and data to try them on."""

import numpy as np
import pandas as pd

B = np.array([[0.0], [1], [2], [10], [11], [12]])


def squared_distances(X, centers):
    return ((np.asarray(X, float)[:, None] - centers) ** 2).sum(axis=2)


def blobs(n, d, k, seed=0, spread=0.5):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return rng.uniform(-20, 20, (k, d))[labels] + rng.normal(0, spread, (n, d)), labels


def features(path):
    return pd.read_csv(path).drop(columns="label", errors="ignore").to_numpy(float)


def assert_exact(model, X, weights=1.0):
    """The model's answers are those of float64 NumPy at its centres, and no cluster is empty."""
    squares = squared_distances(X, model.cluster_centers_)
    nearest = squares.min(axis=1)
    np.testing.assert_allclose(squares[np.arange(len(X)), model.labels_], nearest, rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    cost = nearest if model.objective == "sse" else np.sqrt(nearest)
    np.testing.assert_allclose(model.cost_, (cost * weights).sum(), rtol=1e-10)
    np.testing.assert_allclose(model.inertia_, (nearest * weights).sum(), rtol=1e-10)
    assert set(model.labels_) == set(range(model.n_clusters_))
