"""The seam between a search and the rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.backends.workers import Workers
from swarmclust.common import checks, clock
from swarmclust.common.missing import REMEDY
from swarmclust.kernels.arrays import Array, frozen, padded
from swarmclust.kernels.exact import PreparedCenters, assign, measure_distances
from swarmclust.kernels.fuzzy import measure_memberships
from swarmclust.kernels.lanes import STRIP, TILE
from swarmclust.kernels.ordering import measure_extent
from swarmclust.kernels.sparse.rows import Rows
from swarmclust.kernels.sphere import scale_to_unit
from swarmclust.kernels.sums import SSE, Sums, add_sums
from swarmclust.objectives import Objective

Result = TypeVar("Result")
Fill = Callable[[Array, PreparedCenters, Array], None]

NO_WEIGHT = "sample_weight is zero for every row. Give some rows a positive weight."
NO_WEIGHTED_DIRECTION = (
    "sample_weight is positive only where a row of X is all zeros, and under metric='cosine' such "
    "a row has no direction. Give weight to other rows, or use metric='euclidean'."
)
WEIGHT_REMEDY = "Use finite weights of zero or more."
LARGEST_VALUE = 1e140  # squares, and sums of very many of them, must fit in float64
_TIMED_ROWS = 512  # real ones: a pass over so few takes well under a millisecond
_TIMED_VALUES = 2**13  # in made-up rows, likewise
_TIMED_CENTERS = 128  # the time of any more is in proportion
_LEAST_ROW_SHARE = 0.3  # of a timed call goes to its rows; less means that a timing was disturbed
_LARGEST_SUM = 1e306  # leaves room for a step that adds up a few such sums
_CENTER_COPIES = 3  # ordering, summing and recording the centres, over preparing them
_SUMMING_SHARE = 0.4  # of a pass with one centre goes to the sums, and the rest to the labels
_NO_ROWS = np.empty(0, np.int64)


class Block(NamedTuple):
    """Consecutive rows, read-only and C-ordered."""

    X: Rows  # float32 or float64
    weights: Array  # float64
    start: int  # the first row's position in the data
    labels: Array | None = None  # where a pass leaves its labels, if they are wanted
    zero_rows: Array = _NO_ROWS  # under cosine, those that have no direction, and so no weight


def lanes_type(dtype: Any) -> type:
    """Return the type that kernels read: float32 stays, and anything else becomes float64."""
    return np.float32 if dtype == np.float32 else np.float64


def as_lanes_input(X: Array) -> Array:
    """Return `X` as kernels read it."""
    return frozen(X.astype(lanes_type(X.dtype), order="C", copy=False))


def make_block(
    X: Array, weights: Array, start: int, *, unit: bool, labels: Array | None = None
) -> Block:
    """Return a block of `X`; with `unit`, of its rows scaled to length 1, in float64."""
    X, zero_rows = as_lanes_input(X), _NO_ROWS
    if unit:
        scaled, listed = np.empty(X.shape), np.empty(len(X), np.int64)
        n_zero_rows = scale_to_unit(X, scaled, listed)
        X, zero_rows = frozen(scaled), listed[:n_zero_rows]
        if len(zero_rows) and len(weights):
            weights = weights.copy()
            weights[zero_rows] = 0.0
    return Block(X, frozen(weights), start, labels, zero_rows)


def mark_zero_rows(labels: Array, zero_rows: Array) -> Array:
    """Give -1 to the rows that have no direction, in place."""
    if len(zero_rows):
        labels[zero_rows] = -1
    return labels


def warn_of_zero_rows(count: int, warn: Callable[[str], None] = checks.warn) -> None:
    """Say how many rows have no direction, if any."""
    if count:
        warn(
            f"{count:,} {'row is' if count == 1 else 'rows are'} all zeros. Under metric='cosine' "
            "such a row has no direction, so it takes no part and gets the label -1."
        )


def pass_work(n_rows: float, d: float, k: int) -> float:
    """Estimate a pass in multiply-adds. Handling a row at all costs as much as many centres."""
    return n_rows * ((k + 48) * (d + 2) + 256)


def bad_value(value: float, row: int, column: int) -> ValueError:
    """Return the error for a value that is NaN, infinite or too large to square."""
    place = f"row {row}, column {column} (counted from 0)"
    if np.isfinite(value):
        return ValueError(
            f"X holds {value:g} at {place}, and the limit is {LARGEST_VALUE:g}. Rescale the data."
        )
    name = "NaN" if np.isnan(value) else "infinity"
    return ValueError(f"X contains {name} at {place}. {REMEDY}")


def heaviest_weight(n_rows: int, limits: Array) -> float:
    """Return the most that rows within `limits` may weigh, so that their cost fits in float64."""
    widths = limits[1] - limits[0]
    return _LARGEST_SUM / n_rows / max(float(widths @ widths), 1.0)


def refuse_heavier(weights: Array, heaviest: float, start: int = 0) -> None:
    """Refuse a weight above `heaviest`, among those of the rows from `start` on."""
    if weights.max() > heaviest:
        raise ValueError(
            f"sample_weight is {weights.max():.3g} at row {start + weights.argmax()}. With these "
            f"rows, weights above {heaviest:.3g} are too large to sum. Scale them all down."
        )


def block_limits(block: Block) -> Array:
    """Return the lowest and highest value of each column.

    Raises:
        ValueError: A value is NaN, infinite or too large to square.
    """
    d = block.X.shape[1]
    limits = np.empty((2, padded(d, STRIP)))
    limits[0], limits[1] = np.inf, -np.inf
    if measure_extent(block.X, limits) and max(-limits.min(), limits.max()) <= LARGEST_VALUE:
        return limits[:, :d]
    row, column = np.argwhere(~(np.abs(block.X, dtype=np.float64) <= LARGEST_VALUE))[0]
    raise bad_value(block.X[row, column], block.start + row, column)


def _inspect(block: Block) -> tuple[Array, int]:
    return block_limits(block), len(block.zero_rows)


def _block_sums(block: Block, objective: Objective, prepared: PreparedCenters) -> Sums:
    sums, labels, _ = objective.assign(block.X, block.weights, prepared)
    if block.labels is not None:
        block.labels[:] = mark_zero_rows(labels, block.zero_rows)
    return sums


def block_labels(block: Block, prepared: PreparedCenters) -> Array:
    """Return each row's nearest centre, checking the rows on the way."""
    labels = assign(SSE, block.X, block.weights[:0], prepared)[1]
    if labels.min() < 0:
        block_limits(block)
    return mark_zero_rows(labels, block.zero_rows)


def _time_rows(
    objective: Objective, rows: Array, weights: Array, prepared: PreparedCenters
) -> float:
    """Return the seconds for one of `rows`, without those of the call, which can outweigh them.

    A first call fills the cache, and a second on one tile times the call itself.
    """
    rows, weights, times = frozen(rows), frozen(weights), []
    for count in (len(rows), TILE, len(rows)):
        began = clock.now()
        objective.assign(rows[:count], weights[:count], prepared)
        times.append(clock.now() - began)
    whole, call = min(times[0], times[2]), times[1]
    return max(whole - call, _LEAST_ROW_SHARE * whole) / (len(rows) - TILE)


class Backend(ABC):
    """Owns the rows, and answers with sums that add across its blocks.

    Attributes:
        workers: The threads of this process.
        most_steps: The most passes over all rows that local search may make.
        n_zero_rows: The rows that take no part since they have no direction; known after `limits`.
        is_in_memory: Whether a pass reads rows that this process holds, and so is quick.
    """

    n_rows: int
    n_features: int
    dtype: type
    workers: Workers
    most_steps = 300
    n_zero_rows = 0
    is_sparse = False
    is_in_memory = True
    _limits: Array | None = None
    _pace: tuple[Objective, float] | None = None  # the seconds of a multiply-add in its passes

    @property
    def row_values(self) -> float:
        """How many values a row stores, on average."""
        return self.n_features

    def pass_work(self, n_rows: float, k: int) -> float:
        """Estimate a pass over `n_rows` of the rows with `k` centres, in multiply-adds."""
        return pass_work(n_rows, self.n_features, k)

    def time_row(self, objective: Objective, k: int) -> float:
        """Return one thread's seconds for a row of an exact pass, timed on made-up rows."""
        count, d = min(k, _TIMED_CENTERS), self.n_features
        if self._pace is None or self._pace[0] is not objective:
            n = max(_TIMED_VALUES // d, 2 * _TIMED_CENTERS)
            rows = np.random.default_rng(0).random((n, d), np.float32)
            rows = rows.astype(self.dtype, copy=False)
            prepared = objective.prepare_centers(rows[:count].astype(np.float64))
            row = _time_rows(objective, rows, np.ones(n), prepared)
            self._pace = objective, row / pass_work(1, d, count)
        return self._pace[1] * pass_work(1, d, k)

    def time_pass(self, objective: Objective, centers: Array) -> float:
        """Return the seconds of an exact pass at `centers`, timed on a few of the real rows."""
        count = min(self.n_rows, _TIMED_ROWS)
        rows, weights = self.take(np.arange(count) * self.n_rows // count)
        began = clock.now()
        prepared = objective.prepare_centers(centers, self.n_rows)
        preparing = clock.now() - began
        rows, no_weights = frozen(rows), frozen(weights[:0])  # without weights it only labels
        objective.assign(rows[:TILE], no_weights, prepared)  # so that the centres are in the cache
        began = clock.now()
        objective.assign(rows, no_weights, prepared)
        row = (clock.now() - began) / count + _SUMMING_SHARE * self.time_row(objective, 1)
        return _CENTER_COPIES * preparing + row * self.n_rows / self.workers.n_threads

    @abstractmethod
    def map(self, function: Callable[..., Result], *args: Any, k: int = 0) -> list[Result]:
        """Return ``function(block, *args)`` for each block that has rows, in order.

        `k` is the number of centres that the function measures each row against.
        """

    @abstractmethod
    def gather(self) -> tuple[Rows, Array]:
        """Return all rows and their weights. Only for data of a size that can be searched."""

    def view(self) -> tuple[Any, Array]:
        """Return what `gather` does, where possible without converting many rows as a whole."""
        return self.gather()

    @abstractmethod
    def take(self, positions: Array) -> tuple[Rows, Array]:
        """Return the rows at `positions`, and their weights. Lazy rows need them sorted."""

    def mapped(self, matrix: Array) -> "Backend":
        """Return dense rows times a square `matrix`. A bad value is named where it was before."""
        raise NotImplementedError

    @abstractmethod
    def labels(self, centers: Array) -> Any:
        """Return each row's nearest centre."""

    def holds_labels(self, centers: Array) -> bool:
        """Whether the blocks of dense rows carry their labels for `centers`, from the last pass."""
        return False

    def quick_labels(self, centers: Any) -> Array | None:
        """Return `labels` for unchecked `centers`, if the rows are few and nothing is amiss."""
        return None

    @abstractmethod
    def per_center(self, fill: Fill, centers: Array, dtype: DTypeLike) -> Any:
        """Return the rows-by-centres array that ``fill(X, prepared, out)`` writes by blocks."""

    def distances(self, centers: Array) -> Any:
        """Return the distance from each row to each centre, in the rows' float type."""
        return self.per_center(measure_distances, centers, self.dtype)

    def memberships(self, centers: Array, m: float) -> Any:
        """Return each row's fuzzy membership of each centre."""
        return self.per_center(partial(measure_memberships, m), centers, np.float64)

    def limits(self) -> Array:
        """Check the rows, and return the lowest and highest value of each column."""
        if self._limits is not None:
            return self._limits
        (first, *rest), counts = zip(*self.map(_inspect), strict=True)
        self.n_zero_rows = sum(counts)
        for low, high in rest:
            np.minimum(first[0], low, out=first[0])
            np.maximum(first[1], high, out=first[1])
        self._limits = first
        return first

    def sums(self, objective: Objective, centers: Array) -> Sums:
        """Make one exact pass."""
        prepared = objective.prepare_centers(centers, self.n_rows)
        return add_sums(self.map(_block_sums, objective, prepared, k=len(centers)))
