"""Evaluations a second, beside MetaCluster's.

MetaCluster needs an environment of its own, with ``metacluster==1.3.0 plotly==5.24.1
kaleido==0.2.1``. Set METACLUSTER_PYTHON to its interpreter.
"""

import os
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.tools import features, table, timed
from swarmclust import SwarmKMeans, method

_PARTICLES, _ITERATIONS, _SEEDS = 30, 100, 5
_PEER = f"""
import statistics, sys, time
import numpy as np, pandas as pd
from metacluster import MhaKCentersClustering
from metacluster.utils.data_loader import Data

frame, rates = pd.read_csv(sys.argv[1]), []
data = Data(frame.drop(columns="label").to_numpy(float), pd.factorize(frame["label"])[0])
for seed in range({_SEEDS}):
    sizes = dict(epoch={_ITERATIONS}, pop_size={_PARTICLES})
    model, began = MhaKCentersClustering("OriginalPSO", sizes, seed), time.perf_counter()
    model.fit(data, obj="SSEI", verbose=False)
    rates.append(model.optimizer.nfe_counter / (time.perf_counter() - began))
print(statistics.median(rates))
"""


def _fits(model: SwarmKMeans, X: np.ndarray) -> tuple[float, int]:
    """Return the median seconds of a whole warm fit, and its evaluations."""
    model.set_params(n_clusters=3, n_threads=1).fit(X)
    times = [timed(model.set_params(random_state=seed).fit, X)[0] for seed in range(_SEEDS)]
    return float(np.median(times)), model.n_evaluations_


def run(data: Path) -> str:
    """Time PSO on Iris and CMC, and one IBOA run on CMC."""
    python, rows = os.environ.get("METACLUSTER_PYTHON"), []
    pso = SwarmKMeans(optimizer="pso", refine="none", max_iter=_ITERATIONS)
    for title, name, model in [
        ("PSO, Iris", "iris", pso),
        ("PSO, CMC", "cmc", pso),
        ("`iboa`, CMC", "cmc", method("iboa")),
    ]:
        path, peer = data / "papers" / f"{name}.csv", ["", ""]
        seconds, count = _fits(model, features(path))
        if python and model is pso:
            rate = float(subprocess.check_output([python, "-c", _PEER, path]).split()[-1])
            peer = [f"{rate:,.0f}", f"{count / seconds / rate:.0f}x"]
        rows.append(
            [title, f"{count:,}", f"{seconds * 1e3:.1f} ms", f"{count / seconds:,.0f}", *peer]
        )
    header = ["Run", "Evaluations", "Time", "Evaluations a second", "MetaCluster's", "Ratio"]
    note = "" if python else "\n\nMetaCluster was not run, as METACLUSTER_PYTHON is not set."
    return table(header, rows) + note
