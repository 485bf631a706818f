"""Ten million rows, beside scikit-learn's KMeans and MiniBatchKMeans."""

import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans

from benchmarks.tools import table, timed, within
from swarmclust import SwarmKMeans

K = 50
_PATIENCE = 15  # seconds


def mixture(n: int, components: int, spread: float) -> np.ndarray:
    """Return `n` rows of 8 columns from unit Gaussians whose means lie within `spread` of 0."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 8))
    X += rng.uniform(-spread, spread, (components, 8))[rng.integers(components, size=n)]
    return X


def _peak(X: np.ndarray) -> float:
    tracemalloc.start()
    SwarmKMeans(K, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _inertia(peer: type, X: np.ndarray) -> float:
    return peer(K, random_state=0).fit(X).inertia_


def run(data: Path) -> str:
    """Fit at default effort on ten million rows, and on the first million."""
    rows = []
    SwarmKMeans(2).fit(mixture(500_000, 2, 1))
    for name, shape in {"50 clear clusters": (50, 10), "80 that overlap": (80, 4)}.items():
        X = mixture(10_000_000, *shape)
        seconds, ours = timed(SwarmKMeans(K, random_state=0).fit, X)
        tenth = timed(SwarmKMeans(K, random_state=0).fit, X[:1_000_000])[0]
        cells = [f"{seconds:.2f} s"]
        for peer, patience in ((KMeans, None), (MiniBatchKMeans, _PATIENCE)):
            if result := within(patience, partial(_inertia, peer, X)):
                cells.append(f"{result[0] / seconds:.1f}x, {ours.inertia_ / result[1] - 1:+.2%}")
            else:
                cells.append(f"over {_PATIENCE / seconds:.0f}x; stopped after {_PATIENCE} s")
        growth = f"{seconds / tenth:.1f}x, {_peak(X) / _peak(X[:1_000_000]):.1f}x"
        rows.append((name, *cells, growth))
    header = ["Data", "Our time", "Against KMeans: speed, SSE", "Against MiniBatchKMeans"]
    return table([*header, "Against a tenth of the rows: time, memory"], rows)
