"""What is minimised, and everything in a fit that depends on it.

A pass over the rows gives each cluster's sums (see `kernels/sums.py`). An objective turns them into
a cost and into better centres. Its attributes tell the search how to treat it. Kernels go by
its `code`, and the engines that serve SSE alone ask whether it `is_additive` or `is_spherical`.
"""

import math
from typing import Literal

import numpy as np

from swarmclust.kernels import sums as layout
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.exact import PreparedCenters, assign, pad_centers, prepare_centers
from swarmclust.kernels.fuzzy import assign_softly
from swarmclust.kernels.sums import Sums, step_centers

_LONGEST_STRIDE = 1.8  # any stride below 2 lowers the cost
_FLOAT32_EXPONENT = 60  # half of float32's range of exponents, so that products of weights fit


class Objective:
    """The sum of squared distances (SSE), which is k-means' cost. The others derive from it.

    Attributes:
        code: How kernels know it.
        power: Scaling the data by s scales the cost by ``s ** power``.
        is_quadratic: Whether a single cluster's centre is the mean.
        is_additive: Whether the cost of a group of rows is that of their mean plus a constant. Rows
            can then be pooled and clusters recombined at an exactly known cost.
        is_crisp: Whether each row belongs to its nearest centre alone.
        ruggedness: How much more search small data deserve than for SSE.
        pass_cost: What a pass of the search costs beside one for SSE, which skips settled rows.
        looseness: How far apart two descents to one optimum end, beside two for SSE.
        finest_tolerance: The share of the cost below which a gain is rounding error.
        closing_passes: What writing the result costs, in passes, beyond the last exact pass.
        other_start: How every second restart begins, since one way of starting tends to lead to
            one optimum: with ``"noisy merges"``, from k-means' ``"means"``, or on ``"rows"``.
        prefers_restarts: Whether more starts find more than more crosses and moves do.
        gains_from_swaps: Whether its centres stick to single rows, which only a swap mends.
        fuzziness: The exponent m, for the fuzzy objective alone.
        is_spherical: Whether centres must have length 1.
    """

    code = layout.SSE
    power = 2
    is_quadratic = True
    is_additive = True
    is_crisp = True
    ruggedness = 1.0
    pass_cost = 1.0
    looseness = 1.0
    finest_tolerance = 1e-15
    closing_passes = 0.0
    other_start: Literal["noisy merges", "means", "rows"] = "noisy merges"
    prefers_restarts = False
    gains_from_swaps = False
    fuzziness: float | None = None
    is_spherical = False

    @property
    def crisp(self) -> "Objective":
        """The objective by which each row has one centre and a cost from it."""
        return self if self.is_crisp else SSE

    @property
    def kmeans(self) -> "Objective":
        """The objective of k-means on the same rows."""
        return self if self.is_additive else SSE

    def needs_float64(self, k: int) -> bool:
        """Whether a search for `k` centres would underflow in float32."""
        return False

    def prepare_centers(self, centers: Array, n_rows: float = 0) -> PreparedCenters:
        """Prepare `centers` for calls of `assign` on about `n_rows` in all."""
        return prepare_centers(centers, n_rows=n_rows)

    def assign(
        self, X: Array, weights: Array, prepared: PreparedCenters
    ) -> tuple[Sums, Array, Array]:
        """Return the exact sums, each row's nearest centre and each row's unweighted cost."""
        return assign(self.code, X, weights, prepared)

    def admit(self, centers: Array) -> Array:
        """Return the nearest centres that are allowed."""
        return centers

    def cost(self, sums: Sums) -> float:
        """Return the cost at the centres that gave `sums`."""
        return float(sums.totals[:, layout.COST].sum())

    def stride(self, d: int) -> float:
        """Return the multiple of a plain step that comes nearest to a cluster's best centre."""
        return 1.0

    def step(self, sums: Sums, centers: Array) -> tuple[Array, float]:
        """Return centres one step on, and the fall in cost that they are sure to give."""
        means = pad_centers(centers)
        fall = step_centers(self.code, sums, self.stride(centers.shape[1]), means)
        return means[:, : centers.shape[1]], fall


class Spherical(Objective):
    """SSE for rows and centres of length 1, which is twice the sum of 1 - cosine."""

    looseness = 4.0  # single rows move by Euclidean distance, which is not quite this cost
    is_spherical = True

    def admit(self, centers: Array) -> Array:
        lengths = np.linalg.norm(centers, axis=1, keepdims=True)
        is_unit = np.abs(lengths - 1) < 1e-15
        directions = centers / np.where(is_unit | (lengths == 0), 1, lengths)
        directions[lengths[:, 0] == 0, 0] = 1.0  # any direction is as near as any other
        return directions

    def step(self, sums: Sums, centers: Array) -> tuple[Array, float]:
        moved = self.admit(super().step(sums, centers)[0])
        step, pull = moved - centers, sums.pull[:, : centers.shape[1]]
        fall = (step * (2 * pull - sums.totals[:, [layout.MASS]] * step)).sum()
        return moved, max(float(fall), 0.0)


class SumOfDistances(Objective):
    """The sum of unsquared distances, whose centres are geometric medians."""

    code = layout.DISTANCE
    power = 1
    is_quadratic = False
    is_additive = False
    ruggedness = 4.0  # without single-point moves, descents stop in many more shallow optima
    pass_cost = 3.0
    other_start = "means"  # in many columns, medians stay near their starts
    gains_from_swaps = True

    def stride(self, d: int) -> float:
        """A distance curves in all directions but its own, and Weiszfeld's bound in all `d`."""
        return min(d / (d - 1), _LONGEST_STRIDE) if d > 1 else _LONGEST_STRIDE


class FuzzyObjective(Objective):
    """Fuzzy c-means' Jm at the optimal memberships."""

    code = layout.FUZZY
    is_additive = False
    is_crisp = False
    finest_tolerance = 5e-12  # a million times as fine as a float32 search, in a few steps
    closing_passes = 1.5  # writing the memberships, and looking for merged centres
    other_start = "rows"  # draws by cost find outliers, which the best fuzzy centres often ignore
    prefers_restarts = True  # its optima are few and deep
    fuzziness: float

    def __init__(self, fuzziness: float) -> None:
        self.fuzziness = fuzziness

    def needs_float64(self, k: int) -> bool:
        """A row's weight towards a centre can be as small as ``k ** -m``, with k doubled."""
        return self.fuzziness * math.log2(2 * k + 2) > _FLOAT32_EXPONENT

    def prepare_centers(self, centers: Array, n_rows: float = 0) -> PreparedCenters:
        """Every distance counts towards Jm, so all are measured in float64."""
        return prepare_centers(centers, np.float64)

    def assign(
        self, X: Array, weights: Array, prepared: PreparedCenters
    ) -> tuple[Sums, Array, Array]:
        return assign_softly(self.fuzziness, X, weights, prepared)


SSE = Objective()
SPHERICAL = Spherical()
DISTANCE = SumOfDistances()
OBJECTIVES = {"sse": SSE, "distance": DISTANCE}
