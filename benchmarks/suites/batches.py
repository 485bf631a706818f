"""`partial_fit` beside scikit-learn's `MiniBatchKMeans`, on 20 batches."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import make_blobs

from benchmarks.tools import features, race, sse, table
from swarmclust import SwarmKMeans

_BATCHES = 20
_SEEDS = 5


def _centers(kind: Any, k: int, seed: int, batches: list[np.ndarray], reads: bool = False) -> Any:
    """Feed the batches, and return the centres. With `reads`, fetch those after every batch."""
    model = kind(k, random_state=seed)
    for batch in batches:
        model.partial_fit(batch)
        if reads:
            _ = model.cluster_centers_
    return model.cluster_centers_


def _measure(X: np.ndarray, k: int, whole: float) -> list[str]:
    batches, runs = np.array_split(X, _BATCHES), []
    for seed in range(_SEEDS):
        ours, peer = (
            partial(_centers, kind, k, seed, batches) for kind in (SwarmKMeans, MiniBatchKMeans)
        )
        results = race(ours, peer, partial(ours, reads=True), seconds=0.1)
        runs.append([(seconds, sse(X, centers) / whole - 1) for seconds, centers in results])
    (our_time, peer_time, read_time), gaps = np.median(runs, axis=0)[:, 0], np.array(runs)[..., 1]
    return [
        f"{gaps[:, 0].mean():z.2%} ({gaps[:, 0].max():z.2%})",
        f"{gaps[:, 1].mean():,.0%}",
        f"{our_time * 1e3:.1f}",
        f"{peer_time / our_time:.2f}x",
        f"{gaps[:, 2].mean():z.2%}, {peer_time / read_time:.2f}x",
    ]


def _cases(data: Path) -> Iterator[tuple[str, np.ndarray, int]]:
    """Yield the suite's cases whose batches have the k rows that the peer needs, and two others."""
    for case in pd.read_csv(data / "suite.csv").itertuples():
        if len(X := features(data / case.file)) // _BATCHES >= case.k:
            yield Path(case.file).name.partition(".")[0], X, case.k
    for n, d in [(500_000, 20), (20_000, 384)]:  # a summary that fills many times, and wide rows
        yield (
            f"{n:,} x {d} blobs",
            make_blobs(n, d, centers=60, cluster_std=8, random_state=0)[0],
            20,
        )


def run(data: Path) -> str:
    """Run each case in both orders."""
    rows = []
    for name, X, k in _cases(data):
        whole = sse(X, SwarmKMeans(k, random_state=0).fit(X).cluster_centers_)
        orders = {
            "shuffled": np.random.default_rng(0).permutation(len(X)),
            "sorted": X[:, 0].argsort(kind="stable"),
        }
        rows += [
            (f"{name}, {k}", how, *_measure(X[order], k, whole)) for how, order in orders.items()
        ]
    header = ["Data, k", "Order", "Our gap (worst)", "Peer's gap", "Our ms", "Speed"]
    return table([*header, "Read after every batch"], rows)
