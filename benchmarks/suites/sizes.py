"""Clusters of limited size: beside k-means-constrained, on a million rows, and many of them."""

from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from k_means_constrained import KMeansConstrained

from benchmarks.embeddings import all_texts, labelled_texts
from benchmarks.suites.tall import mixture
from benchmarks.tools import features, table, timed
from swarmclust import SwarmKMeans

CASES = [  # the file, k, and the least and most rows in a cluster
    ("mssc/u1060", 20, 53, 53),
    ("shapes/s3", 25, 200, 200),
    ("mssc/image_segmentation", 7, 165, 660),
    ("mssc/pendigits", 16, 618, 756),
    ("papers/vowel", 12, 50, 100),
    ("papers/aggregation", 10, 70, 90),
    ("mssc/liver", 5, 69, 69),
]
SEEDS = 10
MILLION = 1_000_000


def _sse(X: np.ndarray, labels: np.ndarray, low: int, high: int) -> float:
    """Recompute the cost from the labels alone, which must obey the limits."""
    sizes = np.bincount(labels)
    if sizes.min() < low or sizes.max() > high:
        raise ValueError(f"Sizes from {sizes.min()} to {sizes.max()} break the limits.")
    clusters = np.split(X[labels.argsort()], sizes.cumsum()[:-1])
    return sum(rows.var(axis=0, dtype=float).sum() * len(rows) for rows in clusters)


def _labels(X: np.ndarray, k: int, low: int, high: int, seed: int = 0) -> np.ndarray:
    model = SwarmKMeans(k, min_cluster_size=low, max_cluster_size=high, random_state=seed)
    return model.fit_predict(X)


def _many_clusters(data: Path) -> str:
    """Compare a fit under a greatest size with a free one at the same effort."""
    points = np.random.default_rng(0).standard_normal((5000, 2))
    titles = labelled_texts(data, "stackoverflow")[0]
    cases = [
        ("Gaussian", points, 500, 10, ("fast", "balanced")),
        ("stackoverflow, embedded", titles, 1024, 30, ("fast", "balanced")),
        ("All texts, embedded", all_texts(data), 8192, 20, ("fast",)),
    ]
    rows = []
    for name, X, k, high, efforts in cases:
        SwarmKMeans(k, max_cluster_size=high, max_evaluations=8).fit(X[: 2 * k])
        for effort in efforts:
            free, limited = (
                timed(SwarmKMeans(k, max_cluster_size=most, effort=effort, random_state=0).fit, X)
                for most in (None, high)
            )
            rise = _sse(X, limited[1].labels_, 1, high) / _sse(X, free[1].labels_, 1, len(X)) - 1
            times = f"{free[0]:.2f} s", f"{limited[0]:.2f} s", f"{limited[0] / free[0]:.1f}x"
            shape = f"{name}, {len(X):,} x {X.shape[1]}"
            rows.append((shape, f"{k:,}", high, f"`{effort}`", *times, f"{rise:+.1%}"))
    header = ["Data", "k", "At most", "Effort", "Free fit", "With the limit", "Ratio", "SSE"]
    return table(header, rows)


def run(data: Path) -> str:
    """Fit each case once with the peer, and with several seeds at default effort."""
    _labels(mixture(300_000, 2, 1), 2, 150_000, 150_000)
    rows, ratios = [], []
    for name, k, low, high in CASES:
        X = features(data / f"{name}.csv")
        peer = KMeansConstrained(k, size_min=low, size_max=high, random_state=0)
        theirs, labels = timed(peer.fit_predict, X)
        ours = partial(_labels, X, k, low, high)
        times, results = zip(*(timed(ours, seed) for seed in range(SEEDS)), strict=True)
        gaps = np.array([_sse(X, each, low, high) for each in results]) / _sse(X, labels, low, high)
        ratios.append(theirs / np.mean(times))
        speed = f"{theirs:.1f} s", f"{np.mean(times):.3f} s", f"{ratios[-1]:.0f}x"
        quality = (f"{gap - 1:+.3%}" for gap in (np.median(gaps), gaps.max()))
        rows.append((Path(name).name, k, f"{low} to {high}", *speed, *quality))
    header = ["Data", "k", "Sizes", "Peer's time", "Our time", "Speed", "Median SSE", "Worst SSE"]
    means = (
        f"The geometric mean of the speeds is {geometric_mean(ratios[:4]):.0f}x for the first "
        f"four, and {geometric_mean(ratios):.0f}x for all."
    )
    X, tall = mixture(MILLION, 80, 4), []
    for k in (10, 100):
        seconds, labels = timed(_labels, X, k, MILLION // k, MILLION // k)
        tall.append((k, f"{seconds:.1f} s", f"{_sse(X, labels, MILLION // k, MILLION // k):.4g}"))
    million = table(["Equal clusters of a million rows", "Our time", "SSE"], tall)
    return f"{table(header, rows)}\n\n{means}\n\n{million}\n\n{_many_clusters(data)}"
