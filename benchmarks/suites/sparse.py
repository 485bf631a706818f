"""Sparse rows: TF-IDF of labelled texts beside scikit-learn, and the memory for a million rows."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import euclidean_distances

from benchmarks.tools import table, timed
from swarmclust import SwarmKMeans

TEXTS = "banking77", "stackoverflow", "snippets", "news_titles"
SEEDS = range(3)
ROWS = 1_000_000
COLUMNS = 100_000
VALUES = 20  # in a row
TOPICS = 100


def _measure(models: list[KMeans | SwarmKMeans], X: sparse.csr_matrix) -> tuple[float, float]:
    """Return the mean seconds and the mean recomputed SSE."""
    seconds = [timed(model.fit, X)[0] for model in models]
    squares = partial(euclidean_distances, X, squared=True)
    costs = [squares(model.cluster_centers_).min(axis=1).sum() for model in models]
    return float(np.mean(seconds)), float(np.mean(costs))


def _texts(data: Path) -> str:
    rows = []
    for name in TEXTS:
        frame = pd.read_csv(data / "texts" / f"{name}.csv.gz", keep_default_na=False)
        X, k = TfidfVectorizer().fit_transform(frame["text"]), frame["label"].nunique()
        SwarmKMeans(8).fit(X[:200])
        peer, theirs = _measure([KMeans(k, n_init=10, random_state=seed) for seed in SEEDS], X)
        row = [name, f"{X.shape[0]:,} x {X.shape[1]:,}", k, f"{peer:.2f} s"]
        for effort in ("balanced", "fast"):
            models = [SwarmKMeans(k, effort=effort, random_state=seed) for seed in SEEDS]
            seconds, ours = _measure(models, X)
            row += [f"{peer / seconds:.1f}x", f"{ours / theirs - 1:+.2%}"]
        rows.append(row)
    peers = ["Texts", "Shape", "k", "`KMeans(n_init=10)`"]
    return table([*peers, "Our speed", "Our SSE", "`fast` speed", "`fast` SSE"], rows)


def _large_fit() -> tuple[float, float]:
    """Return the seconds and the process's peak GB. Half of a row's words are its topic's."""
    rng, stretch = np.random.default_rng(0), COLUMNS // VALUES
    columns = rng.integers(stretch, size=(ROWS, VALUES), dtype=np.int32)
    topics = rng.integers(TOPICS, size=(ROWS, 1), dtype=np.int32)
    topic_words = stretch // TOPICS
    columns[:, ::2] = topics * topic_words + columns[:, ::2] % topic_words
    columns += np.arange(VALUES, dtype=np.int32) * stretch
    starts = np.arange(ROWS + 1, dtype=np.int32) * VALUES
    X = sparse.csr_array((rng.random(ROWS * VALUES), columns.ravel(), starts), (ROWS, COLUMNS))
    seconds = timed(SwarmKMeans(TOPICS, random_state=0).fit, X)[0]
    # The peak that `getrusage` gives begins at the parent's, which earlier suites may have raised.
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return seconds, int(kilobytes) * 1024 / 1e9


def run(data: Path) -> str:
    """Fit the large matrix first, in a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        seconds, gigabytes = pool.submit(_large_fit).result()
    return (
        f"{_texts(data)}\n\nA generated matrix of {ROWS:,} x {COLUMNS:,}, with {VALUES} values a "
        f"row and k = {TOPICS}, takes {seconds:.0f} s.\nThe whole process peaks at "
        f"{gigabytes:.2f} GB, the matrix included."
    )
