"""Time and memory at ten times the rows, columns and clusters, under a memory cap."""

import resource
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.tools import race, table, timed, within
from swarmclust import SwarmFuzzyCMeans, SwarmKMeans, segment

_USUAL = np.array([30_000, 20, 20])  # rows, columns, clusters
_WIDE = np.array([10_000, 128, 256])
_SPARSE = np.array([10_000, 10_000, 20])
_NON_ZEROS = 20  # words in a text
_BATCHES = 20
_SPARE_BYTES = 1e9
_LONG_SECONDS = 1  # a longer call is timed once, as its memory is traced
_Job = Callable[[Any, int], Callable[[], object]]


def _fit(kind: type, **params: object) -> _Job:
    return lambda X, k: partial(kind(**{"n_clusters": k, "random_state": 0, **params}).fit, X)


def _in_batches(X: np.ndarray, k: int) -> np.ndarray:
    model = SwarmKMeans(k, random_state=0)
    for batch in np.array_split(X, _BATCHES):
        model.partial_fit(batch)
    return model.cluster_centers_


JOBS = {
    "Default": _fit(SwarmKMeans),
    "`thorough`": _fit(SwarmKMeans, effort="thorough"),
    "`distance`": _fit(SwarmKMeans, objective="distance"),
    "Fuzzy": _fit(SwarmFuzzyCMeans),
    "Choosing k": lambda X, k: _fit(SwarmKMeans, n_clusters="auto", max_clusters=2 * k)(X, k),
    "Size limits": lambda X, k: _fit(SwarmKMeans, max_cluster_size=1.05 / k)(X, k),
    "`partial_fit`": lambda X, k: partial(_in_batches, X, k),
    "`segment`": lambda X, k: partial(segment, X, k),
}


def _mixture(n: int, d: int, k: int) -> np.ndarray:
    """Return k clusters that overlap about as much in any number of columns."""
    rng = np.random.default_rng(5)
    return rng.normal(size=(n, d)) + rng.normal(0, 4 / d**0.5, (k, d))[rng.integers(k, size=n)]


def _texts(n: int, d: int, k: int) -> sparse.csr_array:
    """Return counts of words. Half of a row's words are common, and half are its topic's own."""
    rng = np.random.default_rng(5)
    ranks = (d ** rng.random((n, _NON_ZEROS))).astype(int)  # Zipf's law
    ranks[:, ::2] += rng.integers(k, size=(n, 1)) * (d // k)
    places = np.arange(n).repeat(_NON_ZEROS), ranks.ravel() % d
    return sparse.csr_array((np.ones(ranks.size), places), (n, d))


def _capped(warm_up: Callable[[], object], call: Callable[[], object]) -> tuple[float, int]:
    """Return a call's seconds and peak bytes. The process may grow by `_SPARE_BYTES` at most."""
    warm_up()  # not before the fork, which Polars' threads would not survive
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (int(size + _SPARE_BYTES),) * 2)
    tracemalloc.start()
    seconds = timed(call)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (seconds if seconds > _LONG_SECONDS else race(call, seconds=0.2)[0][0]), peak


def _growth(jobs: dict[str, _Job], make: Callable[..., Any], shape: np.ndarray) -> list[tuple]:
    """Return a row for each job, on what `make` gives at `shape` and at ten times its parts."""
    shapes = [shape, *(shape * (1 + 9 * np.eye(3, dtype=int)))]
    inputs, rows = [(make(*each), int(each[2])) for each in shapes], []
    for name, job in jobs.items():
        calls = [job(X, k) for X, k in inputs]
        usual, *larger = (within(None, partial(_capped, calls[0], call))[1] for call in calls)
        growth = (f"{t / usual[0]:.1f}x, {peak / usual[1]:.1f}x" for t, peak in larger)
        rows.append((name, f"{1e3 * usual[0]:.0f} ms, {usual[1] / 1e6:.0f} MB", *growth))
    return rows


def run(data: Path) -> str:
    """Run each job in a process of its own."""
    warnings.simplefilter("ignore")
    rows = [
        *_growth(JOBS, _mixture, _USUAL),
        *_growth({"Wide rows": _fit(SwarmKMeans)}, _mixture, _WIDE),
        *_growth({"Sparse rows": _fit(SwarmKMeans)}, _texts, _SPARSE),
    ]
    return table(["Time, peak memory", "Base", "10x rows", "10x columns", "10x clusters"], rows)
