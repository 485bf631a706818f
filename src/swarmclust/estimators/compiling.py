"""A small fit of each kind, whose calls of kernels are the ones that are built ahead of time.

A call that no fit here makes is missing from the release wheel, and is compiled when a user needs
it. Numba compiles anew for each type, layout and writability of an array.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from swarmclust.common.checks import holding_warnings
from swarmclust.estimators.density import DensityPeaks
from swarmclust.estimators.fuzzy import SwarmFuzzyCMeans
from swarmclust.estimators.kmeans import SwarmKMeans
from swarmclust.estimators.named import method
from swarmclust.kernels.arrays import Array

_FAR = 1e7  # clusters this far apart, beside their width, are searched in float64


def _blobs(n: int, d: int, dtype: type, axes: int = 0) -> Array:
    """Return four round clusters or, with `axes`, clusters that fill only that many."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, axes or d)) + rng.normal(0, 2, (4, axes or d))[np.arange(n) % 4]
    return (X @ rng.normal(size=(axes, d)) if axes else X).astype(dtype)


def _use(model: Any, X: Any) -> None:
    """Fit `model`, and call each of its ways to predict."""
    with holding_warnings():
        model.fit(X)
        for name in ("predict", "transform", "predict_proba", "score"):
            if hasattr(model, name):
                getattr(model, name)(X)


def _label_few_rows(dtype: type) -> None:
    """Label one block of rows, which meets the centres in their own type, in each way."""
    X, model = _blobs(4096, 128, dtype, axes=12), SwarmKMeans()
    for centers_type in np.float64, np.float32:
        model.cluster_centers_ = X.astype(centers_type)
        for n in 1, len(X):
            model.predict(X[:n])


def _fits(dtype: type) -> Iterator[tuple[Any, Any]]:
    """Yield an estimator and its rows, for each kind of fit. Together they reach every kernel."""
    kmeans = partial(SwarmKMeans, effort="fast", random_state=0)
    fuzzy = partial(SwarmFuzzyCMeans, effort="fast", random_state=0)
    small, tall = _blobs(400, 3, dtype), _blobs(80_000, 3, dtype)
    far = np.vstack([small, small + dtype(_FAR)])
    for X in (small, tall, far):
        yield kmeans(2 if X is tall else 4), X
        yield fuzzy(4), X
        yield kmeans(4, optimizer="pso", max_iter=1), X
    for X in small, far:  # these clusters are small enough for swaps
        yield SwarmKMeans(40, objective="distance", max_iter=1, random_state=0), X
    yield kmeans(4, metric="cosine"), small
    yield kmeans(2, init=far[-2:]), small  # one of these is nearest to no row, and is refilled
    for X in (tall, np.vstack([tall[:8000], tall[:8000] + dtype(_FAR)])):  # searched by regions
        yield kmeans(600), X
    yield kmeans("auto", max_clusters=6), small
    yield kmeans(4, metric="mahalanobis"), small
    yield kmeans(4, max_cluster_size=110), small
    for X in small, _blobs(400, 64, dtype):  # many clusters are listed in floats, or in bytes
        yield kmeans(140, max_cluster_size=3), X
    yield kmeans(4100, max_cluster_size=2, max_evaluations=8), _blobs(5000, 3, dtype)
    yield kmeans(512, max_cluster_size=16, max_evaluations=12), _blobs(8000, 128, dtype)
    for n, axes in (8000, 0), (2**15, 12):  # these are searched in bytes
        yield kmeans(512), _blobs(n, 128, dtype, axes)
    rows = sparse.random_array((400, 50), density=0.2, dtype=dtype, rng=0)
    rows += sparse.eye_array(400, 50, dtype=dtype)
    for metric in ("euclidean", "cosine"):
        yield kmeans(4, metric=metric), rows
    yield kmeans(40), sparse.csr_array(_blobs(5000, 30, dtype))  # its sweeps go in batches
    lines = np.column_stack([np.random.default_rng(0).random(300) * 30, np.arange(300) % 2])
    for X in (
        small[:, :2],
        lines,
        _blobs(400, 8, dtype)[::4],
        _blobs(3000, 6, dtype),
        _blobs(14_000, 64, dtype),
    ):
        yield DensityPeaks(), X
    for name in ("dpc", "knn-dpc", "wbadpc", "dbscan"):
        yield method(name), small


def fit_each_kind() -> None:
    """Call every kernel with each signature that a user's fit can reach."""
    for dtype in np.float64, np.float32:
        for model, X in _fits(dtype):
            _use(model, X)
        _label_few_rows(dtype)
