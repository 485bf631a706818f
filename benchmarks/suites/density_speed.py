"""The time of DensityPeaks and WBADPC against their peers."""

import tracemalloc
from pathlib import Path

import fast_hdbscan
import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import minmax_scale

from benchmarks.shapes import labelled
from benchmarks.tools import table, timed
from swarmclust import DensityPeaks, method


def _fastest(repeats: int, *call: object) -> tuple[float, object]:
    return min((timed(*call) for _ in range(repeats)), key=lambda result: result[0])


def _hundred_gaussians(n: int) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(n, centers=np.indices((10, 10)).reshape(2, -1).T * 4.5, random_state=0)


def run(data: Path) -> str:
    """Time each fit after a warm-up, keeping the fastest of the repeats."""
    warm = _hundred_gaussians(2000)[0]
    DensityPeaks().fit(warm), fast_hdbscan.HDBSCAN().fit(warm), method("wbadpc").fit(warm[:50])
    rows = []
    wide = make_blobs(20_000, 64, centers=20, cluster_std=4, random_state=0)
    for name, (X, y), peer, model in (
        ("birch1", labelled(data, "birch1"), "fast_hdbscan", fast_hdbscan.HDBSCAN()),
        ("birch2", labelled(data, "birch2"), "fast_hdbscan", fast_hdbscan.HDBSCAN()),
        ("20 Gaussians, 20,000 x 64", wide, "scikit-learn's HDBSCAN", HDBSCAN(copy=True)),
    ):
        turns = [[timed(it.fit_predict, X) for it in (DensityPeaks(), model)] for _ in range(3)]
        seconds, slower = (min(seconds for seconds, _ in side) for side in zip(*turns, strict=True))
        (_, labels), (_, theirs) = turns[0]
        found = [f"{adjusted_rand_score(y, it):.3f} ({it.max() + 1})" for it in (labels, theirs)]
        gain = f"{slower / seconds:.1f}x"
        rows.append((name, f"{seconds:.2f} s", found[0], peer, f"{slower:.2f} s", found[1], gain))
    header = ["Data", "Time", "ARI (clusters)", "Peer", "Its time", "Its ARI", "Faster by"]

    small, (X, y) = _hundred_gaussians(100_000)[0], _hundred_gaussians(1_000_000)
    short, _ = _fastest(3, DensityPeaks().fit, small)
    long, labels = _fastest(2, DensityPeaks().fit_predict, X)
    tracemalloc.start()
    DensityPeaks().fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    D, classes = labelled(data, "d31")
    D = minmax_scale(D)
    bats, _ = _fastest(3, method("wbadpc", n_clusters=31, random_state=0).fit, D)
    once, _ = _fastest(3, silhouette_score, D, classes)
    return (
        f"{table(header, rows)}\n\n"
        f"A million rows from 100 Gaussians in two columns take {long:.1f} s, {long / short:.1f} "
        f"times as long as 100,000, and {peak / 1e6:.0f} MB. The fit has {labels.max() + 1} "
        f"clusters and an ARI of {adjusted_rand_score(y, labels):.3f}.\n\n"
        f"WBADPC fits D31 in {bats:.2f} s, the time of {bats / once:.1f} calls of scikit-learn's "
        "`silhouette_score`."
    )
