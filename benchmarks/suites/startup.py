"""Compiling, starting the command line, and running without AVX-512."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.tools import table, timed

_PEER = """
import sys, pandas, sklearn.cluster
sklearn.cluster.KMeans(3).fit(pandas.read_csv(sys.argv[1]).drop(columns="label"))
"""
_WITHOUT_AVX512 = """
import pathlib, sys
from benchmarks.suites.kmeans import METHODS, measure, summary
print(summary(*measure(pathlib.Path(sys.argv[1]), {m: METHODS[m] for m in ("fast", "bkmeans")})))
"""


def _python(*args: object, **variables: str) -> str:
    command, env = [sys.executable, *map(str, args)], os.environ | variables
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def run(data: Path) -> str:
    """Time whole processes, in turn."""
    iris = data / "papers/iris.csv"
    commands = {
        "`swarmclust fit iris.csv -k 3`": ("-m", "swarmclust", "fit", iris, "-k", 3),
        "The same job with pandas and scikit-learn": ("-c", _PEER, iris),
        "`swarmclust --help`": ("-m", "swarmclust", "--help"),
    }
    with tempfile.TemporaryDirectory() as empty:
        first = timed(_python, *next(iter(commands.values())), NUMBA_CACHE_DIR=empty)[0]
    seconds = [[timed(_python, *args)[0] for args in commands.values()] for _ in range(9)]
    rows = [
        ("The first fit on a new install", first),
        *zip(commands, np.median(seconds, 0), strict=True),
    ]
    avx2 = _python("-c", _WITHOUT_AVX512, data, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    times = table(["Command", "Seconds"], [(name, f"{value:.2f}") for name, value in rows])
    return f"{times}\n\nWith `NUMBA_CPU_NAME=haswell`, which has no AVX-512:\n\n{avx2.strip()}"
