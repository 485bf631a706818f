"""Local search on all rows, in float64: Lloyd's, Weiszfeld's or Bezdek's steps.

Every fit ends here, and plain k-means and fuzzy c-means are nothing else.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import NO_WEIGHT, Backend, Block
from swarmclust.backends.storage import as_centers, nearest, stack
from swarmclust.engines.descent import Progress
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.exact import PreparedCenters, labelled_squares, pad_centers, prepare_centers
from swarmclust.kernels.ordering import sorting_direction
from swarmclust.kernels.sparse.rows import Rows
from swarmclust.kernels.sums import DISTANCE, SIZE, SQUARES, Sums
from swarmclust.objectives import SSE, Objective

TEXTBOOK_TOLERANCE = 1e-10  # to convergence, as the papers' methods run
_UNREFINED = 0.15  # centres that one step improves by this share of the cost are mere seeds
_REFILL_ROWS = 4  # rows fetched for each empty cluster, since some may be repeats


class Assignment(NamedTuple):
    """Centres in their final order, with the exact sums and cost of all rows at them."""

    centers: Array
    sums: Sums
    cost: float


def in_order(centers: Array) -> Array:
    """Sort centres along a fixed direction, so that one partition always has one numbering."""
    keys = np.einsum("ij,j->i", centers, sorting_direction(centers.shape[1]))  # wakes no BLAS
    return centers[keys.argsort(kind="stable")]


def _row_costs(block: Block, objective: Objective, centers: Array | PreparedCenters) -> Array:
    return nearest(block.X, block.weights, objective, centers)[1]


def _labelled_costs(block: Block, objective: Objective, means: Array) -> Array:
    assert block.labels is not None
    squares = labelled_squares(block.X, means, block.labels)
    return np.sqrt(squares) if objective.code == DISTANCE else squares


def _costliest(
    block: Block, measure: Callable[[Block], Array], count: int, weighted: bool
) -> tuple[Rows, Array, Array]:
    costs = measure(block)
    costs *= block.weights if weighted else block.weights > 0
    count = min(count, len(costs))
    rows = np.flatnonzero(costs >= np.partition(costs, -count)[-count])
    rows = rows[np.argsort(-costs[rows], kind="stable")[:count]]
    return block.X[rows], block.weights[rows], costs[rows]


def costliest_rows(
    backend: Backend, objective: Objective, centers: Array, count: int, weighted: bool = True
) -> tuple[Rows, Array, Array]:
    """Return each block's `count` costliest rows, their weights and their costs, highest first.

    Unless `weighted`, a row of any positive weight costs what one copy of it would.
    """
    if backend.holds_labels(centers):
        measure = partial(_labelled_costs, objective=objective, means=pad_centers(centers))
    else:
        prepared = centers if backend.is_sparse else prepare_centers(centers, n_rows=backend.n_rows)
        measure = partial(_row_costs, objective=objective, centers=prepared)
    parts = backend.map(_costliest, measure, count, weighted, k=len(centers))
    block_rows, block_weights, block_costs = zip(*parts, strict=True)
    rows, weights = stack(block_rows), np.concatenate(block_weights)
    costs = np.concatenate(block_costs)
    order = np.argsort(-costs, kind="stable")[: np.count_nonzero(costs)]
    return rows[order], weights[order], costs[order]


def _first_distinct(rows: Rows, count: int) -> list[Array]:
    """Return the first `count` different ones among `rows`, as centres."""
    found: dict[bytes, Array] = {}
    for i in range(len(rows)):
        if len(found) == count:
            break
        row = as_centers(rows[i : i + 1]) + 0.0  # adding makes the two zeros one
        found[row.tobytes()] = row
    return list(found.values())


def assign_rows(backend: Backend, objective: Objective, centers: Array, k: int) -> Assignment:
    """Make an exact pass, adding centres on the farthest rows until `k` have rows of their own.

    Fewer come back only if every row lies on one.
    """
    most_kept, least_inertia = 0, math.inf
    while True:
        centers = in_order(objective.admit(centers))
        sums = backend.sums(objective, centers)
        has_rows, cost = sums.totals[:, SIZE] > 0, objective.cost(sums)
        if len(centers) == k and has_rows.all():
            return Assignment(centers, sums, cost)
        kept = centers[has_rows]
        if not len(kept):
            raise ValueError(NO_WEIGHT)
        inertia = sums.totals[:, SQUARES].sum()
        # If a refill gained nothing, the rows left differ from their centres by rounding alone.
        missing = 0 if inertia >= least_inertia and len(kept) <= most_kept else k - len(kept)
        if len(kept) == len(centers) and (missing == 0 or cost == 0):
            return Assignment(centers, sums, cost)
        most_kept, least_inertia = max(most_kept, len(kept)), min(least_inertia, inertia)
        rows = costliest_rows(backend, SSE, centers, _REFILL_ROWS * missing + 1, weighted=False)[0]
        centers = np.vstack([kept, *_first_distinct(rows, missing)])


def with_none_empty(backend: Backend, objective: Objective, centers: Array, k: int) -> Array:
    """Move fuzzy centres that are nearest to no row, which a fuzzy pass would not notice."""
    if objective.is_crisp:
        return centers
    return assign_rows(backend, objective.crisp, centers, k).centers


def exact_steps(
    backend: Backend, objective: Objective, centers: Array, k: int
) -> Iterator[Progress[Assignment]]:
    """Yield the assignment at `centers`, and then the one after each step, without end.

    Crisp centres always need a first step, which makes them exact means or medians. For mere seeds
    it is urgent, so it is taken even after the deadline.
    """
    current = assign_rows(backend, objective, centers, k)
    for done in itertools.count():
        moved, fall = objective.step(current.sums, current.centers)
        gain = fall / current.cost if current.cost else 0.0
        is_unrefined = done == 0 and (k == 1 or gain > _UNREFINED)
        is_needed = done == 0 and fall > 0 and objective.is_crisp
        yield Progress(current, math.inf if is_needed else gain, is_unrefined)
        current = assign_rows(backend, objective, moved, len(moved))
