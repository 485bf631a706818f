"""The clusters that DensityPeaks finds unaided, against Genie, which is told their number."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from genieclust import Genie
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.shapes import FAMILIES, SINGLES, Labelled, labelled
from benchmarks.tools import table
from swarmclust import DensityPeaks

SHAPES = (
    *("a1", "a2", "a3", "s1", "s2", "s3", "s4", "unbalance", "d31", "r15"),
    *("aggregation", "compound", "flame", "jain", "pathbased", "spiral"),
)
TABLES = ("iris", "wine", "seeds", "ecoli", "thyroid", "breast_cancer")
DRAWS = 10


def _scores(cases: Sequence[Labelled]) -> np.ndarray:
    """Return our mean ARI, Genie's, our mean number of clusters, and how often that is right.

    Noise is not scored.
    """
    rows = []
    for X, y in cases:
        ours = DensityPeaks().fit_predict(X)
        theirs = Genie(y.max() + 1).fit_predict(np.pad(X, ((0, 0), (0, 1))))  # it needs 2 columns
        scores = [adjusted_rand_score(y[y >= 0], labels[y >= 0]) for labels in (ours, theirs)]
        rows.append([*scores, ours.max() + 1, ours.max() == y.max()])
    return np.mean(rows, axis=0)


def _files(data: Path, rng: np.random.Generator) -> str:
    rows, scores = [], []
    for name in SHAPES + TABLES:
        X, y = labelled(data, name)
        X = scale(X) if name in TABLES else X
        picks = (rng.permutation(len(X))[: len(X) * 4 // 5] for _ in range(5))
        whole = _scores([(X, y)])
        parts = _scores([(X[i], np.unique(y[i], return_inverse=True)[1]) for i in picks])
        scores.append([*whole[:2], *parts[:2]])
        rows.append([name, f"{whole[2]:.0f} ({y.max() + 1})", *(f"{s:.2f}" for s in scores[-1])])
    rows.append(["**Mean**", "", *(f"**{s:.3f}**" for s in np.mean(scores, axis=0))])
    return table(["Data", "Clusters (true)", "ARI", "Genie", "ARI, 80%", "Genie, 80%"], rows)


def _families(rng: np.random.Generator) -> str:
    scores = np.array([_scores([family(rng) for _ in range(DRAWS)]) for family in FAMILIES])
    rows = [
        [family.__doc__.rstrip("."), f"{right:.0%}", f"{ours:.2f}", f"{theirs:.2f}"]
        for family, (ours, theirs, _, right) in zip(FAMILIES, scores, strict=True)
    ]
    ours, theirs, _, right = scores.mean(axis=0)
    rows.append(["**Mean**", f"**{right:.0%}**", f"**{ours:.3f}**", f"**{theirs:.3f}**"])
    return table(["Generated data", "Right number", "ARI", "Genie"], rows)


def _singles(rng: np.random.Generator) -> str:
    sizes = np.geomspace(100, 5000, 5 * DRAWS).astype(int)
    rows = [
        [name, sum(DensityPeaks().fit(draw(rng, n)).n_clusters_ == 1 for n in sizes)]
        for name, draw in SINGLES.items()
    ]
    return table(["One structure", f"One cluster, of {len(sizes)} draws"], rows)


def run(data: Path) -> str:
    """Score the files, 80% subsamples of them, and generated data."""
    rng = np.random.default_rng(2027)
    return "\n\n".join([_files(data, rng), _families(rng), _singles(rng)])
