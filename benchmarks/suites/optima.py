"""How close k-means comes to published optima."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tools import features, sse, table
from swarmclust import SwarmKMeans

_PRINTED_DIGITS = 3e-5


def run(data: Path) -> str:
    """Run `thorough` on the best known values, and the default on the papers' sets."""
    known, gaps = pd.read_csv(data / "best_known.csv"), []
    for case in known.itertuples():
        X = features(data / case.file)
        model = SwarmKMeans(case.k, effort="thorough", random_state=0).fit(X)
        gaps.append(sse(X, model.cluster_centers_) / case.target - 1)
    proven = np.array(gaps)[known.status == "optimal"]

    targets = pd.read_csv(data / "paper_targets.csv")
    targets = targets.query("scaling == 'none' and objective != 'fuzzy' and file != 'labor.csv'")
    worst = -np.inf
    for case in targets.itertuples():
        X = features(data / "papers" / case.file)
        for seed in range(10):
            model = SwarmKMeans(case.k, objective=case.objective, random_state=seed).fit(X)
            worst = max(worst, model.cost_ / case.best_found - 1)
    rows = [
        (f"`thorough`, mean gap on {len(known)} published cases", f"{np.mean(gaps):.4%}"),
        ("`thorough`, largest gap", f"{max(gaps):.3%}"),
        (
            "`thorough`, proven optima reached",
            f"{(proven <= _PRINTED_DIGITS).sum()} of {len(proven)}",
        ),
        (f"Default, largest gap in 10 seeds on {len(targets)} cases of the papers", f"{worst:.5%}"),
    ]
    return table(["Measure", "Result"], rows)
