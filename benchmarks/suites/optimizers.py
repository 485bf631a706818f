"""Every optimiser's time for an evaluation, beside MetaCluster's and mealpy's.

They need an environment of their own, with ``metacluster==1.3.0 plotly==5.24.1 kaleido==0.2.1``.
Set METACLUSTER_PYTHON to its interpreter.
"""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.tools import features, table, timed
from swarmclust import SwarmKMeans, optimizers

_EVALUATIONS = 3000
_DIMENSIONS = 30  # of the sphere function
_COUNTERPARTS = {
    "abc": "OriginalABC",
    "aco": "OriginalACOR",
    "ba": "OriginalBA",
    "de": "OriginalDE",
    "fa": "OriginalFFA",
    "fpa": "OriginalFPA",
    "ga": "BaseGA",
    "pso": "OriginalPSO",
}
_PEER = f"""
import json, sys, time
import mealpy, pandas as pd
from metacluster import MhaKCentersClustering
from metacluster.utils.data_loader import Data

frame, seconds = pd.read_csv(sys.argv[1]), {{}}
data = Data(frame.drop(columns="label").to_numpy(float), pd.factorize(frame["label"])[0])
box = mealpy.FloatVar([-5] * {_DIMENSIONS}, [5] * {_DIMENSIONS})
sphere = dict(obj_func=lambda x: x @ x, bounds=box, minmax="min", log_to=None)
for name, kind in {_COUNTERPARTS}.items():
    model = MhaKCentersClustering(kind, dict(epoch=1000, pop_size=30), 0)
    began = time.perf_counter()
    model.fit(data, obj="SSEI", verbose=False, termination=dict(max_fe={_EVALUATIONS}))
    clustering = (time.perf_counter() - began) / model.optimizer.nfe_counter
    alone, began = type(model.optimizer)(1000, 30), time.perf_counter()
    alone.solve(sphere, termination=dict(max_fe={_EVALUATIONS}), seed=0)
    seconds[name] = clustering, (time.perf_counter() - began) / alone.nfe_counter
print(json.dumps(seconds))
"""


def _each(*call: object, **options: object) -> float:
    """Return the seconds of one evaluation, in the quickest of five calls."""
    return min(timed(*call, **options)[0] for _ in range(5)) / _EVALUATIONS


def run(data: Path) -> str:
    """Time whole warm fits on CMC, and `minimize` on a sphere."""
    path, python = data / "papers/cmc.csv", os.environ.get("METACLUSTER_PYTHON")
    X, box, rows, peers = features(path), [(-5, 5)] * _DIMENSIONS, [], {}
    if python:
        peers = json.loads(subprocess.check_output([python, "-c", _PEER, path]).splitlines()[-1])
    for name in optimizers.names():
        terms = {"optimizer": name, "max_evaluations": _EVALUATIONS}
        ours = [
            _each(SwarmKMeans(3, refine="none", random_state=0, **terms).fit, X),
            _each(optimizers.minimize, lambda x: x @ x, box, **terms),
        ]
        cells = [f"{seconds * 1e6:.1f}" for seconds in ours]
        if name in peers:
            gains = np.divide(peers[name], ours)
            cells = [f"{cell} ({gain:.0f}x)" for cell, gain in zip(cells, gains, strict=True)]
        rows.append([f"`{name}`", *cells])
    text = table(["Optimiser", "Clustering (against MetaCluster)", "Sphere (against mealpy)"], rows)
    if not python:
        text += "\n\nThe peers were not run, as METACLUSTER_PYTHON is not set."
    return text
