"""From file to labelled file, and each format beside the cost of merely reading it."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_blobs

from benchmarks.tools import table, timed
from swarmclust.io.dataset import load_dataset
from swarmclust.io.labelled import new_columns, write_labelled

_PEER = """
import json, sys, pandas
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
rows = pandas.read_csv(sys.argv[1])
model = KMeans(20, n_init=1, random_state=0).fit(StandardScaler().fit_transform(rows))
rows.assign(cluster=model.labels_).to_csv(sys.argv[2], index=False)
print(json.dumps({"cost": model.inertia_}))
"""
# A small process starts the job, because a child's peak memory begins at its parent's.
_WATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def race(ours: list[object], peer: list[object], name: str) -> str:
    """Tabulate a command beside a script that prints its cost: medians of three runs."""
    runs, env = [], os.environ | {"POLARS_MAX_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}
    subprocess.run(
        [sys.executable, "-m", "swarmclust", "fit", "demo:china", "-k", "2"],
        capture_output=True,
        check=True,
    )
    for args in (["-m", "swarmclust", "fit", *ours, "--json"], ["-c", *peer]) * 3:
        command = [sys.executable, "-c", _WATCH, *map(str, args)]
        printed, used = subprocess.check_output(
            command, env=env, stderr=subprocess.DEVNULL
        ).splitlines()
        runs.append((*map(float, used.split()), json.loads(printed)["cost"]))
    rows = np.median([runs[0::2], runs[1::2]], axis=1)
    return table(
        ["", "Seconds", "Times ours", "Peak MB", "SSE"],
        [
            (label, f"{seconds:.1f}", f"{seconds / rows[0][0]:.1f}", f"{peak:,.0f}", f"{cost:.5g}")
            for label, (seconds, peak, cost) in zip(("`swarmclust fit`", name), rows, strict=True)
        ],
    )


def _frame(rows: int, columns: int) -> pl.DataFrame:
    X = make_blobs(rows, columns, centers=20, cluster_std=3, random_state=0)[0]
    return pl.DataFrame(X.round(4), orient="row")


def _formats(folder: Path) -> str:
    long, wide, short = _frame(200_000, 10), _frame(200, 7000), _frame(10_000, 10)
    commas = {"sep": ";", "decimal": ","}
    cases = [
        ("CSV", long, "csv", {}),
        ("CSV, gzipped", long, "csv.gz", {}),
        ("CSV, decimal commas", long, "csv", commas),
        ("Parquet", long, "parquet", {}),
        ("`.npy` in, Parquet out", long, "npy", {}),
        ("XLSX", short, "xlsx", {}),
        ("CSV", wide, "csv", {}),
        ("Parquet", wide, "parquet", {}),
    ]
    rows = []
    for name, frame, suffix, style in cases:
        path = folder / f"in.{suffix}"
        if suffix.startswith("csv"):
            text = frame.write_csv().encode()
            text = text.replace(b",", b";").replace(b".", b",") if style else text
            path.write_bytes(gzip.compress(text, 1) if suffix == "csv.gz" else text)
        elif suffix == "npy":
            np.save(path, frame.to_numpy())
        else:
            frame.write_excel(path) if suffix == "xlsx" else frame.write_parquet(path)
        kind = {"csv.gz": "csv", "xlsx": "excel", "npy": "parquet"}.get(suffix, suffix)
        out = folder / f"out.{'parquet' if suffix == 'npy' else suffix}"
        style = style | ({"engine": "calamine"} if suffix == "xlsx" else {})
        plain, theirs = timed(
            np.load if suffix == "npy" else getattr(pd, f"read_{kind}"), path, **style
        )
        read, data = timed(load_dataset, path)
        added = new_columns((), data.values, np.zeros(len(data.values), int), None)
        write = timed(write_labelled, out, data.table, added)[0]
        theirs = pd.DataFrame(theirs, columns=frame.columns)
        peer = timed(getattr(theirs, f"to_{kind}"), out, index=False)[0]
        times = (f"{seconds:.2f}" for seconds in (read, plain, write, peer))
        rows.append((name, "{:,} x {:,}".format(*frame.shape), *times))
    header = [
        "Format",
        "Size",
        "Read, choose and scale",
        "pandas or NumPy reads",
        "Write",
        "pandas writes",
    ]
    return table(header, rows)


def run(data: Path) -> str:
    """Time a million rows as whole processes, then each format in this one."""
    with tempfile.TemporaryDirectory() as name:
        source, out = Path(name, "rows.csv"), Path(name, "out.csv")
        _frame(1_000_000, 10).write_csv(source)
        peer = "pandas, `StandardScaler`, one `KMeans` start"
        whole = race([source, "-k", 20, "--out", out], [_PEER, source, out], peer)
        return f"{whole}\n\nSeconds for each format:\n\n{_formats(Path(name))}"
