"""Each objective, metric and way to choose k on awkward input, beside its nearest peer."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from skfuzzy import cmeans
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.suites.awkward import cases, title
from benchmarks.suites.fuzzy import jm
from benchmarks.tools import race, sse, table, within
from swarmclust import SwarmFuzzyCMeans, SwarmKMeans

_PATIENCE = 4  # times ours, after which a peer is stopped
_Fit = Callable[[np.ndarray, int], np.ndarray]


def _kmeans(X: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, random_state=0).fit(X).cluster_centers_


def _every_k(X: np.ndarray, k: int) -> None:
    for count in range(2, 65):
        _kmeans(X, count)


def _distances(X: np.ndarray, centers: np.ndarray) -> float:
    blocks = np.array_split(X, 1 + len(X) // 20_000)
    return sum(cdist(block, centers).min(axis=1).sum() for block in blocks)


def _ours(kind: type, **params: object) -> _Fit:
    return lambda X, k: kind(**{"n_clusters": k, **params}, random_state=0).fit(X).cluster_centers_


# Each variant: our fit, the peer's, and the cost of centres, if the two can be compared.
VARIANTS = {
    "`distance` against `KMeans`": (
        partial(_ours, SwarmKMeans, objective="distance"),
        _kmeans,
        _distances,
    ),
    "`cosine` against `normalize` and `KMeans`": (
        partial(_ours, SwarmKMeans, metric="cosine"),
        lambda X, k: _kmeans(normalize(X), k),
        lambda X, centers: sse(normalize(X), normalize(centers)),
    ),
    "Fuzzy against scikit-fuzzy": (
        partial(_ours, SwarmFuzzyCMeans, fuzziness=2),
        lambda X, k: cmeans(X.T, k, 2, error=0.005, maxiter=1000, seed=0)[0],
        jm,
    ),
    "Choosing k against `KMeans` for each k": (
        partial(_ours, SwarmKMeans, n_clusters="auto"),
        _every_k,
        None,
    ),
}


def _compare(X: np.ndarray, k: int, ours: Callable, peer: _Fit, cost: Callable | None) -> str:
    ours(effort="fast")(X, k)  # loads the kernels
    runs = [race(partial(ours(effort=effort), X, k))[0] for effort in ("fast", "balanced")]
    patience = max(_PATIENCE * runs[1][0], 1.5)
    if not (rival := within(patience, partial(peer, X, k))):
        return " / ".join(f"over {patience / seconds:.0f}x" for seconds, _ in runs)
    if rival[0] < patience / 3:  # a fresh process is slow at first
        rival = race(partial(peer, X, k))[0]
    text = " / ".join(f"{rival[0] / seconds:.1f}x" for seconds, _ in runs)
    theirs = cost and cost(X, rival[1])
    return f"{text}, {cost(X, runs[1][1]) / theirs - 1:+.2%}" if theirs else text


def run(data: Path) -> str:
    """Return the peer's time over ours at fast and default effort, and our cost against its."""
    warnings.simplefilter("ignore")
    rows = []
    for name, (X, k) in cases().items():
        X = X + 0.5 * (X == 0).all(axis=1, keepdims=True)  # a row of zeros has no direction
        X = X[: 20 * k] if k >= 1000 else X  # scikit-fuzzy holds several rows-by-clusters arrays
        rows.append((title(name, X, k), *(_compare(X, k, *parts) for parts in VARIANTS.values())))
    return table(["Input", *VARIANTS], rows)
