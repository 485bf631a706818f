"""Every optimiser at its class's defaults, against random search at the same budget."""

from pathlib import Path

import numpy as np

from benchmarks.tools import table
from swarmclust import SwarmKMeans, optimizers
from swarmclust.comparison.papers.sets import read_set

_SEEDS = 10
_EVALUATIONS = 10_000
# The last three sets were not used to choose between the forms of any rival.
_SETS = {"iris": 3, "wine": 3, "glass": 6, "cmc": 3, "ecoli": 8, "vowel": 6}
_SETS |= {"haberman": 2, "thyroid": 3, "soybean_small": 4}


def _mean_cost(name: str, X: np.ndarray, k: int) -> float:
    terms = {"objective": "distance", "refine": "none", "init": "rows", "n_threads": 1}
    model = SwarmKMeans(k, optimizer=name, max_evaluations=_EVALUATIONS, **terms)
    return np.mean([model.set_params(random_state=seed).fit(X).cost_ for seed in range(_SEEDS)])


def run(data: Path) -> str:
    """Return each optimiser's mean cost as a percentage above or below random search's."""
    sets = [(read_set(data / "papers" / f"{name}.csv")[0], k) for name, k in _SETS.items()]
    costs = {name: [_mean_cost(name, *each) for each in sets] for name in optimizers.names()}
    chance, rows = costs.pop("random"), []
    for name, by_set in costs.items():
        gaps = 100 * (np.divide(by_set, chance) - 1)
        spread = (f"{gap:+.1f}%" for gap in np.quantile(gaps, [0, 0.5, 1]))
        rows.append([f"`{name}`", (gaps < 0).sum(), *spread])
    return table(["Optimiser", "Sets won", "Best set", "Median", "Worst set"], rows)
