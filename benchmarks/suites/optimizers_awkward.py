"""Every optimiser and named method on awkward input, beside plain evaluations of its candidates."""

import warnings
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.suites.awkward import cases
from benchmarks.suites.optimizers import OBJECTIVES, searcher
from benchmarks.tools import features, table, timed
from swarmclust import method, optimizers
from swarmclust.estimators.named import CENTER_RECIPES

_ROWS, _EVALUATIONS = 10_000, 200


def _plain_cost(X: np.ndarray, centers: np.ndarray, objective: str) -> float:
    squares = cdist(centers, X, "sqeuclidean")
    if objective == "fuzzy":
        return (1 / (1 / squares).sum(axis=0)).sum()
    return (squares.min(axis=0) if objective == "sse" else np.sqrt(squares.min(axis=0))).sum()


def _plain(X: np.ndarray, k: int, objective: str) -> float:
    return min(timed(_plain_cost, X, X[:k] + 0.1, objective)[0] for _ in range(5))


def _gain(model: object, X: np.ndarray, plain: float) -> float:
    """Return the time of plain evaluations over that of a whole fit that makes as many."""
    seconds = timed(model.fit, X)[0]
    if seconds < 0.05:
        seconds = min(timed(model.fit, X)[0] for _ in range(3))
    return plain * model.n_evaluations_ / seconds


def _spread(gains: dict[str, float]) -> str:
    slowest = min(gains, key=gains.get)
    return f"{np.median(list(gains.values())):.1f}x; `{slowest}` {gains[slowest]:.1f}x"


def run(data: Path) -> str:
    """Return the median gain, and the least."""
    warnings.simplefilter("ignore")
    cmc, rows, gains = features(data / "papers/cmc.csv"), [], {}
    for name in CENTER_RECIPES:
        model = method(name, n_clusters=3, random_state=0).fit(cmc)
        gains[name] = _gain(model, cmc, _plain(cmc, 3, getattr(model, "objective", "fuzzy")))
    for title, (whole, k) in cases().items():
        X, cells = np.ascontiguousarray(whole[:: -(-len(whole) // _ROWS)]), []
        for objective in OBJECTIVES:
            models = {
                name: searcher(name, objective, k, _EVALUATIONS) for name in optimizers.names()
            }
            plain = _plain(X, k, objective)
            cells.append(_spread({name: _gain(it, X, plain) for name, it in models.items()}))
        rows.append([f"{title}, {len(X):,} x {X.shape[1]:,}, k={k}", *cells])
    named = ", ".join(f"`{name}` {gains[name]:.1f}x" for name in sorted(gains, key=gains.get))
    return f"{table(['Input', *OBJECTIVES], rows)}\n\nThe named methods on CMC: {named}."
