"""Dask on two worker processes: rounds, bytes, quality, and a folder larger than their memory."""

import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

from benchmarks.suites.tall import K, mixture
from benchmarks.tools import table, timed
from swarmclust import SwarmKMeans
from swarmclust.backends.dask import DaskBackend

_WORKER_BYTES = 700e6
_FILE_ROWS = 500_000
_FOLDER_BYTES = 3 * _WORKER_BYTES  # half as much again as the two workers may hold


def _fit_counting(X: da.Array) -> tuple[SwarmKMeans, float, list[int]]:
    """Fit, and note the bytes that come back in each round after the first, which counts rows."""
    returned, plain = [], DaskBackend.map

    def counting(*args: object, **kwargs: object) -> list:
        answers = plain(*args, **kwargs)
        returned.append(len(pickle.dumps(answers)))
        return answers

    DaskBackend.map = counting
    try:
        seconds, model = timed(SwarmKMeans(K, random_state=0).fit, X)
    finally:
        DaskBackend.map = plain
    return model, seconds, returned


def _arrays(client: Client) -> str:
    rows = []
    for name, shape in {
        "50 clear clusters": (50, 10),
        "One Gaussian": (1, 0),
    }.items():
        X, parts = mixture(4_000_000, *shape), 16
        blocks = client.scatter(np.array_split(X, parts))
        lazy = da.concatenate([da.from_delayed(b, (len(X) // parts, 8), float) for b in blocks])
        SwarmKMeans(2, effort="fast").fit(lazy)
        model, seconds, returned = _fit_counting(lazy)
        local_seconds, local = timed(SwarmKMeans(K, random_state=0, n_threads=2).fit, X)
        passes = len(returned) - 2
        # The sample's bytes and those of each pass, as docs/how-it-works/large-data.md gives them.
        formula = (2048 + 2**20 // 8) * 8 * (8 + 1) + passes * parts * K * 8 * (2 * 8 + 8)
        traffic = 1 + len(returned), f"{sum(returned) / 1e6:.2f} MB", f"{formula / 1e6:.2f} MB"
        times = f"{seconds:.2f} s", f"{local_seconds:.2f} s"
        rows.append((name, *traffic, *times, f"{model.cost_ / local.cost_ - 1:+.3%}"))
    header = ["4,000,000 x 8, k=50", "Rounds", "Bytes back", "By the formula", "Dask", "In memory"]
    return table([*header, "SSE against in memory"], rows)


def _folder(address: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        source, rows, size = Path(scratch, "in"), mixture(_FILE_ROWS, 20, 10), 0
        source.mkdir()
        rng, files = np.random.default_rng(0), int(_FOLDER_BYTES / rows.nbytes) + 1
        for number in range(files):
            path = source / f"{number:04}.parquet"
            pl.DataFrame(rows + rng.random(rows.shape) / 10).write_parquet(
                path, compression="uncompressed"
            )
            size += path.stat().st_size
        command = [sys.executable, "-m", "swarmclust", "fit", source, "-k", "20", "--json"]
        command += ["--scheduler", address, "--out", Path(scratch, "out")]
        seconds, output = timed(subprocess.check_output, command)
        written = (
            pl.scan_parquet(Path(scratch, "out")).select(pl.col("cluster").count()).collect().item()
        )
    return (
        f"A Parquet folder of {size / 1e9:.1f} GB, {json.loads(output)['n_rows']:,} rows, on two "
        f"workers limited to {_WORKER_BYTES / 1e9:.1f} GB each: {written:,} rows labelled and "
        f"written in {seconds:.0f} s."
    )


def run(data: Path) -> str:
    """Run on a local cluster of two single-threaded workers."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 2,
        "threads_per_worker": 1,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        arrays = _arrays(client)
    with LocalCluster(memory_limit=_WORKER_BYTES, **options) as cluster:
        return f"{arrays}\n\n{_folder(cluster.scheduler_address)}"
