"""Every call of the centre estimators on awkward input, beside scikit-learn's KMeans."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.tools import table, timed
from swarmclust import SwarmFuzzyCMeans, SwarmKMeans


def cases() -> dict[str, tuple[np.ndarray, int]]:
    """Return inputs that no setting was chosen on, each with its k."""
    rng = np.random.default_rng(7)
    lumps = rng.normal(size=(50_000, 5)) + rng.normal(0, 3, (30, 5))[rng.integers(30, size=50_000)]
    return {
        "Tiny": (rng.normal(size=(150, 4)), 3),
        "One column": (rng.gamma(2, size=(100_000, 1)), 10),
        "k = 1": (rng.normal(size=(100_000, 10)), 1),
        "k near the row count": (rng.normal(size=(1000, 5)), 950),
        "7,000 columns": (
            rng.normal(size=(300, 7000)) + rng.normal(size=(5, 7000)).repeat(60, 0),
            5,
        ),
        "Heavy duplicates": (rng.integers(4, size=(300_000, 4)).astype(float), 12),
        "Heavy tails": (rng.standard_t(1.5, size=(50_000, 6)), 20),
        "Sorted rows": (lumps[lumps[:, 0].argsort()], 30),
        "Noise": (rng.normal(size=(30_000, 50)), 30),
        "Many clusters": (rng.random((100_000, 3)), 1000),
    }


def _best(call: Callable, X: np.ndarray) -> float:
    return min(timed(call, X)[0] for _ in range(3))


def run(data: Path) -> str:
    """Return the peer's time over ours, and our SSE against its."""
    warnings.simplefilter("ignore")
    rows = []
    for name, (X, k) in cases().items():
        peer = KMeans(k, random_state=0)
        once = min(timed(peer.fit, X)[0] for _ in range(1 if len(X) * k > 1e6 else 3))
        cells = []
        for effort in ("fast", "balanced"):
            ours = SwarmKMeans(k, effort=effort, random_state=0)
            seconds = min(timed(ours.fit, X)[0] for _ in range(2))
            cells.append(f"{once / seconds:.1f}x, {ours.inertia_ / peer.inertia_ - 1:+.2%}")
        for call, rows_ in (("predict", X), ("predict", X[:1]), ("transform", X[:20_000])):
            cells.append(
                f"{_best(getattr(peer, call), rows_) / _best(getattr(ours, call), rows_):.1f}x"
            )
        soft = SwarmFuzzyCMeans(k, fuzziness=1.5, max_evaluations=5).fit(X[:20_000])
        cells.append(
            f"{_best(peer.transform, X[:20_000]) / _best(soft.predict_proba, X[:20_000]):.1f}x"
        )
        rows.append((f"{name}, {len(X):,} x {X.shape[1]:,}, k={k}", f"{1e3 * once:.1f} ms", *cells))
    header = ["Input", "scikit-learn, one start", "`fast`: speed, SSE", "Default: speed, SSE"]
    header += [
        "`predict`",
        "`predict`, one row",
        "`transform`",
        "`predict_proba` against `transform`",
    ]
    return table(header, rows)
