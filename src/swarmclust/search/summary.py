"""The first stage of a fit: from all rows to weighted points that are quick to search."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from swarmclust.backends.base import NO_WEIGHT, Backend
from swarmclust.backends.converted import ConvertedRows
from swarmclust.backends.memory import MemoryBackend, even_positions, thinned
from swarmclust.backends.repeats import distinct_rows, distinct_sparse_rows
from swarmclust.backends.sparse import SparseBackend
from swarmclust.backends.storage import as_centers, stack
from swarmclust.backends.workers import Workers
from swarmclust.engines import make_engine
from swarmclust.engines.base import WeightedPoints
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.ordering import project, sorting_direction
from swarmclust.kernels.sparse.rows import Rows, SparseRows
from swarmclust.objectives import Objective
from swarmclust.search.coreset import draw_coreset
from swarmclust.search.local_search import in_order

SMALLEST_SPAN = 1e-140  # squared distances must not underflow in float64
PILOT_ROWS = 2048  # with 64 rows a centre, the pilot sees every cluster that is not rare
_PILOT_CENTERS = 32  # more would make drawing the coreset cost more than reading the rows
_MOST_SORTED = 2**14  # past this, sorting would be a large part of a quick fit


class WeightedRows(NamedTuple):
    """A summary's points or a batch, which nobody writes to. Rows may repeat or have no weight."""

    rows: Rows
    weights: Array

    def merge(self, *others: "WeightedRows") -> "WeightedRows":
        """Return rows whose cost is the sum of the costs of all. They are sparse if any are."""
        if not others:
            return self
        rows, weights = zip(self, *others, strict=True)
        return WeightedRows(stack(rows), np.concatenate(weights))

    def backend(self, workers: Workers, *, unit: bool = False) -> Backend:
        """Return a back end that holds these rows."""
        if isinstance(self.rows, SparseRows):
            return SparseBackend(self.rows, self.weights, workers, unit=unit)
        return MemoryBackend(self.rows, self.weights, workers, unit=unit)


def _in_fixed_order(rows: Array | ConvertedRows, positions: Array) -> Array:
    """Return `positions` in the order of their rows along a fixed direction."""
    keys, listed = np.empty(len(positions)), positions
    if isinstance(rows, ConvertedRows):
        rows, listed = rows[positions], np.arange(len(positions), dtype=positions.dtype)
    project(rows, listed, sorting_direction(rows.shape[1])[None], keys)
    return positions[keys.argsort()]


@dataclass(frozen=True)
class Summary(WeightedPoints):
    """Weighted points whose cost, at any centres, is about that of the rows they stand for.

    Attributes:
        is_sample: False if the points are all the distinct rows, so that the cost is exact.
    """

    is_sample: bool = False

    @classmethod
    def of(
        cls,
        rows: Rows | ConvertedRows,
        weights: Array,
        limits: Array,
        workers: Workers,
        *,
        is_sample: bool,
        is_ordered: bool = True,
    ) -> "Summary":
        """Merge the repeats among `rows`, adding up their `weights` in place.

        Small summaries are sorted if `is_ordered`, so that the order of the rows does not change a
        fit. An even sample depends on that order in any case.

        Raises:
            ValueError: No row has any weight.
        """
        if isinstance(rows, SparseRows):
            distinct = distinct_sparse_rows(rows, weights)
        else:
            rows = rows if isinstance(rows, ConvertedRows) else frozen(rows)
            comparable = rows.comparable if isinstance(rows, ConvertedRows) else rows
            distinct = distinct_rows(comparable, weights, workers)
            if is_ordered and 0 < len(distinct) <= _MOST_SORTED:
                distinct = _in_fixed_order(rows, distinct)
        if not len(distinct):
            raise ValueError(NO_WEIGHT)
        return cls(rows, weights, distinct, limits, is_sample)

    @property
    def points(self) -> Array:
        """A dense float64 copy of the points."""
        return as_centers(self.rows[self.distinct])

    @property
    def weighted_rows(self) -> WeightedRows:
        """A copy of the points, which can be merged with another summary's or summarised again."""
        return WeightedRows(self.rows[self.distinct], self.weights[self.distinct])


def check_span(limits: Array) -> None:
    """Refuse rows within `limits` that differ, but too little for float64 to square."""
    if 0 < (limits[1] - limits[0]).max() < SMALLEST_SPAN:
        raise ValueError(f"The rows of X differ by less than {SMALLEST_SPAN:g}. Rescale the data.")


def _pilot(backend: Backend, objective: Objective, k: int, seed: int) -> Array:
    """Return rough centres, seeded on an even sample."""
    rows, count = thinned(backend, PILOT_ROWS).gather()[0], min(k, _PILOT_CENTERS)
    sample = Summary.of(rows, np.ones(len(rows)), backend.limits(), backend.workers, is_sample=True)
    if len(sample) <= count:
        return sample.points
    engine = make_engine(sample, objective, count, backend.workers, seed)
    return engine.to_data(engine.first.centers)


def summarise(
    backend: Backend,
    objective: Objective,
    k: int,
    size: int,
    seed: int,
    *,
    evenly: bool = False,
    uncopied: bool = False,
) -> Summary:
    """Return the distinct rows or, if there are more rows than `size`, a coreset of about `size`.

    A coreset takes a pass over all rows. With `evenly`, an even sample saves that pass, and may
    miss a small far cluster. With `uncopied`, rows in memory are left where they are if possible.

    Raises:
        ValueError: The rows are not finite, or out of float64's range when squared.
    """
    limits, is_sample = backend.limits(), backend.n_rows > size
    check_span(limits)
    if uncopied and (evenly or not is_sample):
        rows, weights = backend.view()
        if evenly:  # the rows stay where they are, and those that are not drawn lose their weight
            draws = np.bincount(even_positions(len(rows), size), minlength=len(rows))
            if (drawn := weights * draws * (len(rows) / size)).any():
                weights = drawn
    elif not is_sample:
        rows, weights = backend.gather()
    elif evenly:
        rows, weights = thinned(backend, size).gather()
        weights *= backend.n_rows / len(rows)
    else:
        pilot = in_order(_pilot(backend, objective.crisp, k, seed))
        rows, weights = draw_coreset(backend, objective.crisp, pilot, size, seed)
    return Summary.of(
        rows, weights, limits, backend.workers, is_sample=is_sample, is_ordered=not evenly
    )
