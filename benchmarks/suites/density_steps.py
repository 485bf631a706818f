"""What each check of the cut earns: DensityPeaks with that step left out."""

from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.shapes import FAMILIES, SINGLES, Labelled, labelled
from benchmarks.suites.density_quality import SHAPES, TABLES
from benchmarks.tools import table
from swarmclust import DensityPeaks

DRAWS = 5
STEPS = {
    "Gaps": "gaps.separate",
    "Curves": "curves.rejoin",
    "Pieces": "pieces.regroup",
    "Necks": "necks.split",
    "Valleys": "modularity.join_clouds",
    "Projections": "projections.bisect",
    "Straight borders": "borders.straighten",
    "Mixtures": "borders.fit_mixtures",
}


def _skipped(
    graph: object, labels: np.ndarray | None = None, *_: object, **__: object
) -> np.ndarray:
    return np.zeros(len(graph), np.int32) if labels is None else labels


def _score(cases: list[Labelled]) -> str:
    scores = [
        adjusted_rand_score(y[y >= 0], DensityPeaks().fit_predict(X)[y >= 0]) for X, y in cases
    ]
    return f"{np.mean(scores):.3f}"


def run(data: Path) -> str:
    """Return the mean ARI on each kind of data. For one structure that is the share found whole."""
    rng, sizes = np.random.default_rng(2028), np.geomspace(100, 3000, DRAWS).astype(int)
    tables = [labelled(data, name) for name in TABLES]
    kinds = {
        "Shapes": [labelled(data, name) for name in SHAPES],
        "Tables": [(scale(X), y) for X, y in tables],
        "birch1": [labelled(data, "birch1")],
        "Families": [family(rng) for family in FAMILIES for _ in range(DRAWS)],
        "One structure": [(draw(rng, n), np.zeros(n)) for draw in SINGLES.values() for n in sizes],
    }
    rows = [["Nothing", *map(_score, kinds.values())]]
    for name, function in STEPS.items():
        with mock.patch(f"swarmclust.density.{function}", _skipped):
            rows.append([name, *map(_score, kinds.values())])
    return table(["Left out", *kinds], rows)
