"""The named methods that have no swarm of centres, on awkward input, beside their usual code."""

import warnings
from pathlib import Path

import numpy as np
import skfuzzy
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import DBSCAN, KMeans
from sklearn.neighbors import NearestNeighbors

from benchmarks.suites.awkward import cases
from benchmarks.tools import table, timed
from swarmclust import method

_ROWS, _STEPS = 3000, 20


def _best(*call: object) -> float:
    first = timed(*call)[0]
    return first if first > 0.5 else min(timed(*call)[0] for _ in range(2))


def _dbscan(X: np.ndarray) -> None:
    reaches = NearestNeighbors(n_neighbors=4).fit(X).kneighbors()[0][:, -1]
    DBSCAN(max(np.quantile(reaches, 0.8), 1e-300)).fit(X)


def _decision_graph(X: np.ndarray, neighbors: int = 0) -> np.ndarray:
    """Return density times delta from the matrix of distances, as the papers compute it."""
    pairs = pdist(X)
    distances = squareform(pairs)
    if neighbors:
        density = np.exp(-np.partition(distances, neighbors)[:, : neighbors + 1]).sum(axis=1)
    else:
        density = np.exp(-((distances / (np.quantile(pairs, 0.02) or 1)) ** 2)).sum(axis=1)
    return density * distances.min(axis=1, where=density > density[:, None], initial=pairs.max())


def run(data: Path) -> str:
    """Return the peers' times over ours."""
    warnings.simplefilter("ignore")
    for name in ("kmeans", "fcm", "dpc", "dbscan"):
        method(name).fit(np.random.default_rng(0).random((99, 2)))
    rows = []
    for title, (whole, k) in cases().items():
        X = np.ascontiguousarray(whole[:: -(-len(whole) // _ROWS)])
        start = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
        fcm = method("fcm", n_clusters=k, max_iter=_STEPS, random_state=0)
        dense = _best(_decision_graph, X)
        pairs = [
            (
                _best(method("kmeans", n_clusters=k, init=start).fit, X),
                _best(KMeans(k, init=start, tol=0).fit, X),
            ),
            (_best(fcm.fit, X), _best(skfuzzy.cmeans, X.T, k, 2, 0, fcm.n_iter_ + 1)),
            (_best(method("dbscan").fit, X), _best(_dbscan, X)),
            (_best(method("dpc", n_clusters=k).fit, X), dense),
            (_best(method("knn-dpc", n_clusters=k).fit, X), _best(_decision_graph, X, 6)),
        ]
        bats = _best(method("wbadpc", n_clusters=k, random_state=0).fit, X)
        gains = (f"{theirs / ours:.1f}x" for ours, theirs in pairs)
        rows.append([f"{title}, {len(X):,} x {X.shape[1]:,}, k={k}", *gains, f"{bats / dense:.1f}"])
    names = ("kmeans", "fcm", "dbscan", "dpc", "knn-dpc")
    return table(["Input", *(f"`{name}`" for name in names), "`wbadpc`, in plain DPCs"], rows)
