"""What `compare` costs beyond the fits that it makes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.tools import table

_COMPARISON = """
import sys, time
from swarmclust.comparison import compare

data, out, jobs = sys.argv[1:]
methods = ["iboa", "asfa", "pso", "de", "swarm-kmeans"]
began = time.perf_counter()
result = compare(data, methods, n_clusters=3, n_jobs=int(jobs), out=out, figures=False)
print(time.perf_counter() - began, result.runs["seconds"].sum())
"""


def _seconds(data: Path, jobs: int) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-c", _COMPARISON, data / "papers/cmc.csv", out, str(jobs)]
        return list(map(float, subprocess.check_output(command, text=True).split()))


def run(data: Path) -> str:
    """Time 20 runs of 5 methods on CMC, each time in a new process and a new folder."""
    seconds = np.array([[_seconds(data, jobs) for jobs in (1, 2)] for _ in range(3)])
    rows = [
        (jobs, f"{whole:.2f}", f"{fits:.2f}", f"{100 * (whole / fits - 1):+.1f}%")
        for jobs, each in zip((1, 2), seconds.swapaxes(0, 1), strict=True)
        for whole, fits in [each[np.argsort(each[:, 0] / each[:, 1])[1]]]
    ]
    return table(["Jobs", "`compare`, seconds", "Its fits, seconds", "Overhead"], rows)
