"""Time and memory at ten times the rows, columns and clusters, under a memory cap."""

import resource
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tools import race, table, within
from swarmclust import SwarmFuzzyCMeans, SwarmKMeans

_USUAL = np.array([30_000, 20, 20])  # rows, columns, clusters
_SPARE_BYTES = 1e9
_Job = Callable[[np.ndarray, int], Callable[[], object]]


def _fit(kind: type, **params: object) -> _Job:
    return lambda X, k: partial(kind(**{"n_clusters": k, "random_state": 0, **params}).fit, X)


def _call(kind: type, name: str) -> _Job:
    return lambda X, k: partial(getattr(kind(k, max_evaluations=1).fit(X[: 5 * k]), name), X)


JOBS = {
    "`fast`": _fit(SwarmKMeans, effort="fast"),
    "Default": _fit(SwarmKMeans),
    "`thorough`": _fit(SwarmKMeans, effort="thorough"),
    "`distance`": _fit(SwarmKMeans, objective="distance"),
    "`cosine`": _fit(SwarmKMeans, metric="cosine"),
    "Fuzzy": _fit(SwarmFuzzyCMeans),
    "Choosing k": lambda X, k: _fit(SwarmKMeans, n_clusters="auto", max_clusters=2 * k)(X, k),
    "`predict`": _call(SwarmKMeans, "predict"),
    "`transform`": _call(SwarmKMeans, "transform"),
    "`predict_proba`": _call(SwarmFuzzyCMeans, "predict_proba"),
}


def _mixture(n: int, d: int, k: int) -> np.ndarray:
    """Return k clusters that overlap about as much in any number of columns."""
    rng = np.random.default_rng(5)
    return rng.normal(size=(n, d)) + rng.normal(0, 4 / d**0.5, (k, d))[rng.integers(k, size=n)]


def _capped(call: Callable[[], object]) -> tuple[float, int]:
    """Return a call's seconds and peak bytes. The process may grow by `_SPARE_BYTES` at most."""
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (int(size + _SPARE_BYTES),) * 2)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return race(call)[0][0], peak


def _refused(X: np.ndarray) -> None:
    try:
        SwarmKMeans(32_769).fit(X)
    except ValueError:
        return
    raise AssertionError("Too many clusters were accepted.")


def run(data: Path) -> str:
    """Run each job in a process of its own."""
    warnings.simplefilter("ignore")
    shapes = [_USUAL, *(_USUAL * (1 + 9 * np.eye(3, dtype=int)))]
    inputs, rows = [(_mixture(*shape), int(shape[2])) for shape in shapes], []
    for name, job in JOBS.items():
        job(inputs[1][0][:, :2], 2)()  # loads the kernels
        usual, *larger = (within(None, partial(_capped, job(X, k)))[1] for X, k in inputs)
        growth = (f"{t / usual[0]:.1f}x, {peak / usual[1]:.1f}x" for t, peak in larger)
        rows.append((name, f"{1e3 * usual[0]:.1f} ms, {usual[1] / 1e6:.1f} MB", *growth))
    seconds = within(None, partial(_capped, partial(_refused, inputs[1][0])))[1][0]
    header = ["Time, peak memory", "{:,} x {}, k={}".format(*_USUAL)]
    text = table([*header, "10x rows", "10x columns", "10x clusters"], rows)
    return f"{text}\n\nAsking for 32,769 clusters is refused in {1e6 * seconds:.0f} microseconds."
