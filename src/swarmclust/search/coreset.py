"""A weighted sample whose cost stands in for that of all rows.

Rows are drawn with a chance that follows their sensitivity, the most that they can matter to any
clustering, and are weighted by its inverse (Bachem, Lucic and Krause 2017). Sensitivity is judged
against a few rough *pilot* centres.
"""

import numpy as np

from swarmclust.backends.base import Backend, Block
from swarmclust.backends.storage import as_centers, nearest, stack
from swarmclust.common.sampling import draw_evenly
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.bytes.rounding import unit_scale
from swarmclust.kernels.sparse.rows import Rows
from swarmclust.objectives import Objective

# The shares of the draws that go by weight, equally to each pilot cluster, and by cost. Most go by
# weight, since that estimates the means of ordinary clusters best.
_BY_WEIGHT = 0.5
_BY_CLUSTER = 0.15
_BY_COST = 0.35
_MEDIAN_ROWS = 256  # enough for a median that only sets an order of magnitude
_LIGHTEST = 1e-150  # of the heaviest row, so that a cluster of such rows has a finite inverse
_FEW_OUTLIERS = 32  # a block keeps this many outliers however small its share of the draws is


def _median(values: Array) -> float:
    return float(np.median(values[:: len(values) // _MEDIAN_ROWS + 1]))


def _sample(
    X: Rows,
    weights: Array,
    objective: Objective,
    pilot: Array,
    count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return the positions and new weights of about `count` rows, and of the outliers.

    An outlier is a row so far or so heavy that it would be drawn for certain among rows like the
    median one. Outliers would take the others' draws, so they are set apart. A few are all kept.
    Many are sampled in the same way against a pilot of their own, which finds the next scale.
    """
    labels, costs = nearest(X, weights, objective, pilot)
    counted = slice(None) if weights.all() else weights > 0
    importance = (costs + _median(costs[counted])) * weights
    outliers = np.flatnonzero(importance > _median(importance[counted]) * len(X) / count / _BY_COST)
    ordinary = weights.copy()
    ordinary[outliers] = 0.0
    # Only their ratios matter, and the inverse of a tiny sum would overflow.
    ordinary *= unit_scale(ordinary.max())
    np.maximum(ordinary, _LIGHTEST, out=ordinary, where=ordinary > 0)
    sizes, cost = np.bincount(labels, ordinary), costs @ ordinary
    by_cluster = _BY_CLUSTER / np.count_nonzero(sizes) / np.where(sizes, sizes, np.inf)
    chances = (_BY_WEIGHT / sizes.sum() + by_cluster)[labels] + costs * (_BY_COST / (cost or 1.0))
    chances *= ordinary
    rows, kept = draw_evenly(chances, count, rng), weights[outliers]
    expected = chances[rows] / (chances.sum() / count)  # how often each is drawn, on average
    if len(outliers) > max(count, _FEW_OUTLIERS):
        far = X[outliers]
        pilot = as_centers(far[rng.choice(len(far), _FEW_OUTLIERS, replace=False)])
        among, kept = _sample(far, kept, objective, pilot, count // 2 + 1, rng)
        outliers = outliers[among]
    return np.append(rows, outliers), np.append(weights[rows] / expected, kept)


def _sample_block(
    block: Block, objective: Objective, pilot: Array, rate: float, seed: int
) -> tuple[Rows, Array]:
    if not block.weights.any():
        return block.X[:0], block.weights[:0]
    count, rng = max(1, round(rate * len(block.X))), np.random.default_rng([seed, block.start])
    rows, weights = _sample(block.X, block.weights, objective, pilot, count, rng)
    return block.X[rows], weights


def draw_coreset(
    backend: Backend, objective: Objective, pilot: Array, size: int, seed: int
) -> tuple[Rows, Array]:
    """Return about `size` rows and their weights, in one pass.

    Each block draws its own share, so a small far cluster is kept wherever it lies among the rows.
    """
    rate = size / backend.n_rows
    parts = backend.map(_sample_block, objective, pilot, rate, seed, k=len(pilot))
    rows, weights = zip(*parts, strict=True)
    return stack(rows), np.concatenate(weights)
