"""Scoring a result from its centres and labels alone, whatever the method claims."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import entr, gammaln

from swarmclust.io.cells import Array

OBJECTIVES = {
    "sse": "sum of squared distances",
    "distance": "sum of distances",
    "fuzzy": "fuzzy Jm",
}
_BLOCK_DISTANCES = 2**18


@dataclass(frozen=True)
class Criterion:
    """The one objective of a comparison. `fuzziness` is the exponent m of the fuzzy one."""

    name: str
    fuzziness: float = 2.0

    def __str__(self) -> str:
        exponent = f", m = {self.fuzziness:g}" * (self.name == "fuzzy")
        return f"{self.name} ({OBJECTIVES[self.name]}{exponent})"

    def cost(self, X: Array, centers: Array) -> float:
        """Return the objective at `centers`, in float64 and by none of the search's own code."""
        step = max(_BLOCK_DISTANCES // len(centers), 1)
        blocks = (X[first : first + step] for first in range(0, len(X), step))
        return float(sum(self._row_costs(cdist(centers, b, "sqeuclidean")).sum() for b in blocks))

    def _row_costs(self, squares: Array) -> Array:
        nearest = squares.min(axis=0)
        if self.name != "fuzzy":
            return nearest if self.name == "sse" else np.sqrt(nearest)
        ratios = np.divide(nearest, squares, out=np.ones_like(squares), where=squares > 0)
        return nearest * (ratios ** (1 / (self.fuzziness - 1))).sum(axis=0) ** (1 - self.fuzziness)


def _expected_information(classes: Array, clusters: Array) -> float:
    """Return the mean mutual information of random labellings with groups of these sizes."""
    n, total = int(classes.sum()), 0.0
    log_factorial = gammaln(np.arange(1, n + 2))
    sizes, repeats = np.unique(clusters, return_counts=True)
    for a, times in zip(*np.unique(classes, return_counts=True), strict=True):
        low = np.maximum(a + sizes - n, 1)
        counts = np.minimum(a, sizes) - low + 1
        b = np.repeat(sizes, counts)
        shared = np.arange(len(b)) - np.repeat(counts.cumsum() - counts - low, counts)
        ways = log_factorial[a] + log_factorial[n - a] + log_factorial[b] + log_factorial[n - b]
        cells = (n, shared, a - shared, b - shared, n - a - b + shared)
        chance = np.exp(ways - sum(log_factorial[cell] for cell in cells))
        terms = chance * shared / n * np.log(n * shared / (a * b))
        total += times * terms @ np.repeat(repeats, counts)
    return total


def label_scores(y: Array, labels: Array) -> dict[str, float]:
    """Return the error rate in percent, ARI and AMI, over the rows whose class is known.

    The values are scikit-learn's, but from one table of counts: its own functions check and count
    the labels again and again, which takes longer than a fast fit. Noise is one more label.
    """
    y, labels = y[y >= 0], np.unique(labels[y >= 0], return_inverse=True)[1]
    n, width = len(y), labels.max() + 1
    counts = np.bincount(y * width + labels, minlength=(y.max() + 1) * width).reshape(-1, width)
    counts = counts[counts.any(axis=1)]
    error = float(100 * (n - counts[linear_sum_assignment(counts, maximize=True)].sum()) / n)
    if np.count_nonzero(counts) == len(counts) == width:
        return {"error_rate": error, "ari": 1.0, "ami": 1.0}
    classes, clusters = counts.sum(axis=1), counts.sum(axis=0)
    both, rows, columns = (float((c * (c - 1.0)).sum()) for c in (counts, classes, clusters))
    by_chance = rows * columns / (n * (n - 1))
    ari = (both - by_chance) / ((rows + columns) / 2 - by_chance)
    joint, first, second = (entr(c / n).sum() for c in (counts, classes, clusters))
    expected = _expected_information(classes, clusters)
    ami = (first + second - joint - expected) / ((first + second) / 2 - expected)
    return {"error_rate": error, "ari": ari, "ami": float(ami)}
