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
from swarmclust.search.landscape import Landscape, distinct_rows, lay_out, lay_out_spanned, pooled
from swarmclust.search.nursery import spread
from swarmclust.search.polish import in_order
from swarmclust.search.span import is_worth_spanning

SMALLEST_SPAN = 1e-140  # squared distances must not underflow in float64

# float32 rounds a coordinate by 6e-8 of its size. With squares this many times the cost, rounding
# moves a point by a thousandth of its distance to a centre, so the search turns to float64.
_FLOAT32_RANGE = 3e8
_FLOAT32_EXPONENT = 60  # a fuzzy weight can be as small as k ** -m
_MOST_PAIRS = 2**30  # of rows and clusters: a solution's slack takes a quarter of a byte for each
_PILOT_CENTERS = 32
_PILOT_ROWS = 2048
_QUICK_VALUES = 2**18  # a sample this small is searched whatever the time left
_CHILD_OVER_DRAW = 12  # a coreset is worth its pass if a child can afford a twelfth of the rows


@dataclass
class Survey:
    """The points of one fit, and a first rough solution on them.

    Attributes:
        rough: Spread-out points, in the landscape's units, of cost `rough_cost` on it.
        few_rows: The distinct rows, exactly, if there are k or fewer.
        is_whole: Whether the points are all the distinct rows, not a coreset.
    """

    backend: Backend
    objective: Objective
    landscape: Landscape
    rough: Array
    rough_cost: float
    few_rows: Array | None = None
    is_whole: bool = True

    @property
    def rough_centers(self) -> Array:
        """The rough solution in the data's units."""
        return self.landscape.to_data(self.rough) if self.few_rows is None else self.few_rows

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
    sample: tuple[Array, Array],
    seed: int,
    *,
    in_columns: bool = True,
) -> Survey:
    (X, weights), limits, workers = sample, backend.limits(), backend.workers
    order = distinct_rows(X, weights, workers)
    if not len(order):
        raise ValueError(NO_WEIGHT)
    if len(order) <= k:
        landscape, rows = lay_out(X, weights, order, limits, workers), X[order].astype(np.float64)
        return Survey(backend, objective, landscape, landscape.from_data(rows), 0.0, rows)
    tiny_powers = (objective.fuzziness or 1) * math.log2(2 * k + 2) > _FLOAT32_EXPONENT
    for wide in (tiny_powers, True):
        if not (wide or in_columns) and is_worth_spanning(len(order), X.shape[1], k):
            landscape = lay_out_spanned(X, weights, order, workers)
        else:
            landscape = lay_out(X, weights, order, limits, workers, wide=wide)
        rough, cost = spread(landscape, objective, k, workers, seed)
        typical = (cost / len(order)) ** (2 / objective.power)
        if _is_resolved(landscape, rough, _FLOAT32_RANGE * typical):
            break
    return Survey(backend, objective, landscape, rough, cost)


def survey(
    backend: Backend,
    objective: Objective,
    k: int,
    effort: Effort,
    rng: np.random.Generator,
    affordable: float = math.inf,
    *,
    in_columns: bool = False,
) -> Survey:
    """Lay out all distinct rows or, past the effort's size or the `affordable` one, a coreset.

    Few rows of many columns are turned onto fewer axes, unless they are wanted `in_columns`.

    Raises:
        ValueError: The rows are not finite, or out of float64's range when squared.
    """
    limits, seed = backend.limits(), int(rng.integers(2**63))
    if 0 < (limits[1] - limits[0]).max() < SMALLEST_SPAN:
        raise ValueError(f"The rows of X differ by less than {SMALLEST_SPAN:g}. Rescale the data.")
    size = max(effort.sample_values // backend.n_features, effort.rows_per_cluster * max(k, 32))
    fewest = min(_PILOT_ROWS, _QUICK_VALUES // backend.n_features)
    size = int(min(size, max(_MOST_PAIRS / k, 4 * k), max(affordable, 4 * k, fewest)))
    if backend.n_rows <= (2 if size < affordable else 1.3) * size:
        return _survey_rows(backend, objective, k, backend.gather(), seed, in_columns=in_columns)
    if affordable < max(backend.n_rows / _CHILD_OVER_DRAW, 2 * _PILOT_ROWS):  # no time to weigh
        rows, weights = thinned(backend, size).gather()
        sample = rows, weights * (backend.n_rows / len(rows))
    else:
        rows, count = thinned(backend, _PILOT_ROWS).gather()[0], min(k, _PILOT_CENTERS)
        pilot = _survey_rows(backend, objective, count, (rows, np.ones(len(rows))), seed)
        crisp = DISTANCE if objective.power == 1 else SSE
        sample = draw_coreset(backend, crisp, in_order(pilot.rough_centers), size, seed)
    ground = _survey_rows(backend, objective, k, sample, seed, in_columns=in_columns)
    ground.is_whole = False
    return ground
