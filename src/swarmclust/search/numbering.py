"""Numbering clusters after earlier centres: those that the user gave, or a stream's last ones.

Centres are paired one to one, so that the square roots of their distances add up to the least. With
that concave cost, a centre that the search moved far away takes its number along. With squared
distances, it would pass its number to a neighbour, and renumber a whole chain of clusters.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from swarmclust.backends.memory import MemoryBackend
from swarmclust.backends.workers import Workers
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.sums import Sums
from swarmclust.search.fit import FitResult

_MANY = 128  # past this, pairing all exactly takes longer than a step of the fit
_MOST_PAIRED = 1024  # at once: the exact pairing takes memory as their square, and time as the cube


def match(centers: Array, earlier: Array, workers: Workers) -> Array:
    """Return a different number for each of `centers`: the position of its match in `earlier`.

    Any that are left over take the numbers after those. Among many centres, those that are
    each other's nearest are paired first, and the rest in groups.
    """
    numbers = np.full(len(centers), -1)
    if not len(centers):  # the early records of a fit on sparse rows hold none
        return numbers
    if max(len(centers), len(earlier)) > _MANY:
        forth = MemoryBackend(centers, None, workers).labels(earlier)
        back = MemoryBackend(earlier, None, workers).labels(centers)
        numbers = np.where(back[forth] == np.arange(len(centers)), forth, -1)
    waiting, free = np.flatnonzero(numbers < 0), np.setdiff1d(np.arange(len(earlier)), numbers)
    for start in range(0, min(len(waiting), len(free)), _MOST_PAIRED):
        some, places = waiting[start : start + _MOST_PAIRED], free[start : start + _MOST_PAIRED]
        distances = MemoryBackend(centers[some], None, workers).distances(earlier[places])
        rows, columns = linear_sum_assignment(np.sqrt(distances))
        numbers[some[rows]] = places[columns]
    numbers[numbers < 0] = np.arange(len(earlier), len(centers))
    return numbers


def numbered_after(earlier: Array, result: FitResult, workers: Workers) -> FitResult:
    """Return `result` with its clusters, and those of its history, in the order of `earlier`."""
    *records, last = result.history
    centers, sums, _ = result.best
    order = match(centers, earlier, workers).argsort()
    best = result.best._replace(centers=centers[order], sums=Sums(*(part[order] for part in sums)))
    history = [r._replace(x=r.x[match(r.x, earlier, workers).argsort()]) for r in records]
    numbers = np.append(order.argsort(), -1).astype(np.int32)  # the label -1 stays
    labels = None if result.labels is None else numbers[result.labels]
    history.append(last._replace(x=best.centers))
    return result._replace(best=best, history=history, labels=labels)


def filled_from(earlier: Array | None, centers: Array, workers: Workers) -> Array:
    """Return `centers`, with the unmatched of `earlier` in their places if those are more."""
    if earlier is None or len(centers) >= len(earlier):
        return centers
    filled = earlier.copy()
    filled[match(centers, earlier, workers)] = centers
    return filled
