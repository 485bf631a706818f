"""A weighted sample whose cost stands in for that of all rows."""

import numpy as np

from swarmclust.backends.base import Backend, Block
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.exact import Targets, aim_at
from swarmclust.kernels.sums import COST, SIZE
from swarmclust.objectives import Objective


def _draw(
    block: Block, objective: Objective, pilot: Targets, rate: float, seed: int
) -> tuple[Array, Array]:
    """Draw the block's share of rows: half by weight, and half by cost and by rarity of cluster."""
    sums, labels, costs = objective.assign(block.X, block.weights, pilot)
    sizes, cost = sums.totals[:, SIZE], sums.totals[:, COST].sum()
    if not sizes.any():
        return block.X[:0], block.weights[:0]
    by_cluster = 0.5 / sizes.sum() + 0.15 / np.count_nonzero(sizes) / np.where(sizes, sizes, np.inf)
    chances = (by_cluster[labels] + costs * (0.35 / cost if cost else 0.0)) * block.weights
    marks, count = chances.cumsum(), max(1, round(rate * len(costs)))
    step = marks[-1] / count
    # One draw from each equal stretch: lower variance than free draws, and blind to periodic order.
    draws = (np.arange(count) + np.random.default_rng([seed, block.start]).random(count)) * step
    rows = np.searchsorted(marks, np.minimum(draws, np.nextafter(marks[-1], 0)), side="right")
    return block.X[rows], block.weights[rows] * (step / chances[rows])


def draw_coreset(
    backend: Backend, objective: Objective, pilot: Array, size: int, seed: int
) -> tuple[Array, Array]:
    """Return about `size` rows and their weights, in one pass.

    Rows far from the rough `pilot` centres are drawn more often and weigh less, so a small far
    cluster is kept. Each block draws its own share, so the order of the rows does not matter.
    """
    rate = size / backend.n_rows
    parts = backend.map(_draw, objective, aim_at(pilot), rate, seed, k=len(pilot))
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    return frozen(rows), weights
