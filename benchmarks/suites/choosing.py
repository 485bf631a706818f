"""Choosing k, beside one scikit-learn fit for each k."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.tools import features, table, timed
from swarmclust import SwarmKMeans

SETS = [f"shapes/{name}" for name in ("s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance")]
SETS += ["papers/r15", "papers/d31"]


def _every_k(X: np.ndarray) -> None:
    for k in range(2, 65):
        KMeans(k, random_state=0).fit(X)


def run(data: Path) -> str:
    """Count the seeds, of ten, that find the true k."""
    rows = []
    for name in SETS:
        X, k = features(data / f"{name}.csv"), pd.read_csv(data / f"{name}.csv").label.nunique()
        runs = [timed(SwarmKMeans("auto", random_state=seed).fit, X) for seed in range(10)]
        ours, peer = np.median([seconds for seconds, _ in runs]), timed(_every_k, X)[0]
        right = sum(model.n_clusters_ == k for _, model in runs)
        rows.append(
            (Path(name).name, k, f"{right} of 10", f"{1e3 * ours:.0f} ms", f"{peer / ours:.1f}x")
        )
    return table(["Set", "True k", "Found", "Whole fit", "Against scikit-learn for each k"], rows)
