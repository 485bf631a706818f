"""How close k-means comes to proven optima, and to other reference values."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tools import features, sse, table
from swarmclust import SwarmKMeans

_REACHED = 3e-5  # a gap so small is within the rounding of the published values


def run(data: Path) -> str:
    """Run `thorough` on the best known values, and the default on the papers' sets."""
    known, gaps = pd.read_csv(data / "best_known.csv"), []
    for case in known.itertuples():
        X = features(data / case.file)
        model = SwarmKMeans(case.k, effort="thorough", random_state=0).fit(X)
        gaps.append(sse(X, model.cluster_centers_) / case.target - 1)
    is_proven = (known.status == "optimal").to_numpy()
    proven, others = np.array(gaps)[is_proven], np.array(gaps)[~is_proven]

    targets = pd.read_csv(data / "paper_targets.csv")
    targets = targets.query("scaling == 'none' and objective != 'fuzzy' and file != 'labor.csv'")
    worst = []
    for case in targets.itertuples():
        X = features(data / "papers" / case.file)
        models = (SwarmKMeans(case.k, objective=case.objective, random_state=s) for s in range(10))
        worst.append(max(model.fit(X).cost_ for model in models) / case.best_found - 1)
    rows = [
        (
            name,
            len(some),
            (some <= _REACHED).sum(),
            f"{some.mean():z.3%}",
            f"{some.max():z.3%}",
        )
        for name, some in {
            "Proven optima, `thorough`": proven,
            "Upper bounds, `thorough`": others,
            "The papers' cases, default": np.array(worst),
        }.items()
    ]
    return table(["Targets", "Cases", "Reached", "Mean gap", "Largest gap"], rows)
