"""How many rows an inverted-file index must read for a given recall, by how its lists were made."""

from pathlib import Path

import faiss
import numpy as np

from benchmarks import vectors
from benchmarks.tools import table, timed

N_ROWS = 40_000
K = 512
_QUERIES = 1000  # further rows, which are not in the index
_RECALLED = 10  # the nearest rows that a query should find
_RECALLS = 0.9, 0.97

# Our settings, where limits on sizes are multiples of the mean size.
SETTINGS = {
    "No limit": {},
    **{
        f"At most {f:g} times the mean": {"max_cluster_size": int(f * N_ROWS / K)} for f in (3, 1.5)
    },
}


def shares_read(
    queries: np.ndarray, nearest: np.ndarray, centers: np.ndarray, labels: np.ndarray
) -> list[float]:
    """Return the share of the rows that a query reads, for each of the recalls."""
    probed = faiss.knn(queries, centers.astype(np.float32), K)[1]
    ranks = np.take_along_axis(probed.argsort(axis=1), labels[nearest].astype(int), axis=1)
    recalls = np.bincount(ranks.ravel(), minlength=K).cumsum() / ranks.size
    reads = np.bincount(labels, minlength=K)[probed].mean(axis=0).cumsum() / len(labels)
    return np.interp(_RECALLS, recalls, reads).tolist()


def measure(name: str, rows: np.ndarray) -> list[tuple]:
    """Return a row for faiss's lists, and one for each of our settings."""
    queries, X = np.split(np.random.default_rng(0).permutation(rows), [_QUERIES])
    nearest, lines = faiss.knn(queries, X, _RECALLED)[1], []
    fits = {"faiss": timed(vectors.fit_faiss, X, K)}
    for setting, parameters in SETTINGS.items():
        vectors.fit_ours(X, K, effort="fast", **parameters)  # compiles or loads the kernels
        fits[setting] = timed(vectors.fit_ours, X, K, effort="fast", **parameters)
    for setting, (seconds, (centers, labels)) in fits.items():
        shares = (f"{share:.2%}" for share in shares_read(queries, nearest, centers, labels))
        lines.append((name, setting, f"{seconds:.1f} s", f"{np.bincount(labels).max():,}", *shares))
    return lines


def run(data: Path) -> str:
    """Build lists on embedded texts and on patches."""
    n = N_ROWS + _QUERIES
    rows = measure("Texts", vectors.texts(data, n, 384)) + measure(
        "Patches", vectors.patches(n, 192)
    )
    reads = (f"Rows read for a recall of {recall:g}" for recall in _RECALLS)
    return table(["Data", "Lists", "Time", "Longest list", *reads], rows)
