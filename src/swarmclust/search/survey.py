"""The start of every fit: check the rows, and reduce them to points that are quick to search."""

import math
from dataclasses import dataclass

import numpy as np

from swarmclust.backends.base import NO_WEIGHT, Backend
from swarmclust.backends.memory import thinned
from swarmclust.kernels.arrays import Array
from swarmclust.objectives import DISTANCE, SSE, Objective
from swarmclust.search.coreset import draw_coreset
from swarmclust.search.effort import Effort
from swarmclust.search.landscape import Landscape, distinct_rows, lay_out, pooled
from swarmclust.search.nursery import spread

SMALLEST_SPAN = 1e-140  # squared distances must not underflow in float64

# float32 rounds a coordinate by 6e-8 of its size. With squares this many times the cost, rounding
# moves a point by a thousandth of its distance to a centre, so the search turns to float64.
_FLOAT32_RANGE = 3e8
_FLOAT32_EXPONENT = 60  # a fuzzy weight can be as small as k ** -m
_MOST_PAIRS = 2**30  # of rows and clusters: a solution's slack takes a quarter of a byte for each
_PILOT_CENTERS = 32
_PILOT_ROWS = 2048
_CHILD_OVER_DRAW = 12  # a coreset is worth its pass if a child can afford a twelfth of the rows


@dataclass
class Survey:
    """The points of one fit, and a first rough solution on them.

    Attributes:
        is_whole: Whether the points are all the distinct rows, not a coreset.
        rough: Spread-out points, in the landscape's units, of cost `rough_cost` on it.
        rough_centers: The same in the data's units; the rows themselves if there are k or fewer.
    """

    backend: Backend
    objective: Objective
    landscape: Landscape
    is_whole: bool
    rough: Array
    rough_cost: float
    rough_centers: Array

    def pooled(self, effort: Effort) -> Landscape:
        """Return the points pooled as far as `effort` allows."""
        typical = (self.rough_cost / len(self.landscape)) ** (2 / self.objective.power)
        return pooled(
            self.landscape,
            effort.reach * typical,
            effort.pools_per_cluster
            * max(len(self.rough), 32 if self.objective.fuzziness is None else 12),
            self.backend.workers,
        )


def _is_resolved(landscape: Landscape, rough: Array, limit: float) -> bool:
    """Whether the points' squared norms are within `limit`, but for outliers with a centre each."""
    if landscape.squares <= limit * len(landscape):
        return True
    rows = landscape.points.rows
    far_points, far_centers = (np.einsum("ij,ij->i", x, x) > limit for x in (rows, rough))
    return bool(limit > 0 and far_points.sum() <= far_centers.sum())


def _survey_rows(
    backend: Backend,
    objective: Objective,
    k: int,
    X: Array,
    weights: Array,
    limits: Array,
    seed: int,
) -> Survey:
    workers = backend.workers
    order = distinct_rows(X, weights, workers)
    if not len(order):
        raise ValueError(NO_WEIGHT)
    tiny_powers = (objective.fuzziness or 1) * math.log2(2 * k + 2) > _FLOAT32_EXPONENT
    for wide in (tiny_powers, True):
        landscape = lay_out(X, weights, order, limits, workers, wide=wide)
        if len(order) <= k:
            rows = X[order].astype(np.float64)
            return Survey(backend, objective, landscape, True, landscape.from_data(rows), 0.0, rows)
        rough, cost = spread(landscape, objective, k, workers, seed)
        typical = (cost / len(order)) ** (2 / objective.power)
        if _is_resolved(landscape, rough, _FLOAT32_RANGE * typical):
            break
    return Survey(backend, objective, landscape, True, rough, cost, landscape.to_data(rough))


def survey(
    backend: Backend,
    objective: Objective,
    k: int,
    effort: Effort,
    rng: np.random.Generator,
    affordable: float = math.inf,
) -> Survey:
    """Lay out all distinct rows or, past the effort's size or the `affordable` one, a coreset.

    Raises:
        ValueError: The rows are not finite, or out of float64's range when squared.
    """
    limits, seed = backend.limits(), int(rng.integers(2**63))
    if 0 < (limits[1] - limits[0]).max() < SMALLEST_SPAN:
        raise ValueError(f"The rows of X differ by less than {SMALLEST_SPAN:g}. Rescale the data.")
    size = max(effort.sample_values // backend.n_features, effort.rows_per_cluster * max(k, 32))
    size = int(min(size, max(_MOST_PAIRS / k, 4 * k), max(affordable, 4 * k, _PILOT_ROWS)))
    if backend.n_rows <= (2 if size < affordable else 1.3) * size:
        return _survey_rows(backend, objective, k, *backend.gather(), limits, seed)
    if affordable * _CHILD_OVER_DRAW < backend.n_rows:  # no time to weigh every row
        rows, weights = thinned(backend, size).gather()
        sample = rows, weights * (backend.n_rows / len(rows))
    else:
        rows, count = thinned(backend, _PILOT_ROWS).gather()[0], min(k, _PILOT_CENTERS)
        pilot = _survey_rows(backend, objective, count, rows, np.ones(len(rows)), limits, seed)
        crisp = DISTANCE if objective.power == 1 else SSE
        sample = draw_coreset(backend, crisp, pilot.rough_centers, size, seed)
    ground = _survey_rows(backend, objective, k, *sample, limits, seed)
    ground.is_whole = False
    return ground
