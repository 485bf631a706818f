"""Passes over the user's own rows, with float64 answers."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from swarmclust.kernels.access import AHEAD, load, prefetch, store
from swarmclust.kernels.arrays import Array, aligned, frozen, padded
from swarmclust.kernels.bytes.rounding import unit_scale
from swarmclust.kernels.bytes.screening import Screen, make_screen, screen_labels
from swarmclust.kernels.center_tree import CenterTree, doubt_limit, make_tree, tree_labels
from swarmclust.kernels.distances import (
    distances_to,
    fill_distances,
    nearest_two,
    squared_gap,
    transpose_rows,
)
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lanes import STRIP, TILE, bits, first_lane, full, root
from swarmclust.kernels.sums import COST, DISTANCE, SSE, WORST, Sums, empty_sums, tally

_HANDFUL = 4  # rows that are quicker one by one than as a tile
_NO_WEIGHTS = frozen(np.empty(0))
_WIDEST = 2.0**24  # the largest scaled coordinate: far from both ends of float32's range


class PreparedCenters(NamedTuple):
    """k centres, exact and as the lanes see them."""

    means: Array  # (k, padded d) float64
    centers: Array  # (k + 1, d): (means - origin) * scale, then a row of zeros
    listed: Array  # 0 to k
    origin: Array
    scale: float
    screen: Screen | CenterTree | None = None  # for many centres; kernels are never given it


def pad_centers(centers: Array) -> Array:
    """Return a float64 copy whose rows are padded with zeros to whole strips."""
    means = np.zeros((len(centers), padded(centers.shape[1], STRIP)))
    means[:, : centers.shape[1]] = centers
    return means


def lane_scale(span: float) -> float:
    """Return the power of two that brings coordinates of up to `span` into the lanes' range."""
    return _WIDEST * unit_scale(span)


def prepare_centers(
    centers: Array, dtype: DTypeLike = np.float32, *, n_rows: float = 0
) -> PreparedCenters:
    """Prepare float64 `centers` for a pass over about `n_rows`.

    Float32 lanes measure from the median of three centres, which one outlier does not move.
    Float64 lanes need no shift or scale.
    """
    k, d = centers.shape
    origin, scale, lanes = np.zeros(d), 1.0, np.zeros((k + 1, d), dtype)
    screen: Screen | CenterTree | None = None
    if dtype == np.float32:
        a, b, c = centers[k // 4], centers[k // 2], centers[3 * k // 4]
        np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c), out=origin)
        offsets = centers - origin
        scale = lane_scale(max(offsets.max(), -offsets.min()))
        np.multiply(offsets, scale, out=lanes[:k])
        screen = make_screen(centers, n_rows) or make_tree(lanes[:k], n_rows)
    else:
        lanes[:k] = centers
    listed = np.arange(k, dtype=np.int32)
    return PreparedCenters(pad_centers(centers), lanes, listed, origin, scale, screen)


@inlined
def measure_tile(
    X: Array, start: int, prepared: PreparedCenters, tile: Array, distances: Array
) -> None:
    """Fill `distances` for the rows from `start` and float64 `prepared`. Other lanes hold junk."""
    k = len(prepared.means)
    if len(X) > _HANDFUL:
        transpose_rows(X, start, prepared.origin, prepared.scale, tile)
        fill_distances(tile, 0, X.shape[1], prepared.centers, prepared.listed, k, distances)
        return
    for i in range(len(X)):
        for c in range(k):
            distances[c, i] = squared_gap(X, i, prepared.means, c)


@inlined
def _label_tile(
    X: Array, start: int, prepared: PreparedCenters, tile: Array, distances: Array
) -> int:
    """Fill `distances`, then a line of labels and one of limits. Return the lanes that are sure."""
    d, k = X.shape[1], len(prepared.means)
    transpose_rows(X, start, prepared.origin, prepared.scale, tile)
    fill_distances(tile, 0, d, prepared.centers, prepared.listed, k, distances)
    label, best, second = nearest_two(distances, prepared.listed, k)
    limit = doubt_limit(best, distances_to(tile, 0, d, prepared.centers, k), d)
    store(distances, k, 0, label)
    store(distances, k + 1, 0, limit)
    return bits(second > limit) & bits((second if k > 1 else best) < np.inf)


@inlined
def _settle_tie(X: Array, i: int, means: Array, distances: Array, lane: int, limit: float) -> int:
    """Return the nearest by float64 of the centres whose `distances` are not above `limit`."""
    label, best = -1, np.inf
    for c in range(len(means)):
        if not distances[c, lane] > limit:
            square = squared_gap(X, i, means, c)
            if square < best:
                label, best = c, square
    return label


@kernel
def _assign(
    objective: int,
    X: Array,
    weights: Array,
    prepared: PreparedCenters,
    tile: Array,
    distances: Array,
    sums: Sums,
    labels: Array,
    is_labelled: bool,
    costs: Array,
) -> None:
    n, k, means, worst = len(X), len(prepared.means), prepared.means, 0.0
    for start in range(0, n, TILE):
        size = min(TILE, n - start)
        sure = 0  # a bit for each lane whose label is known
        store(distances, k + 1, 0, full(distances, np.inf))
        if is_labelled:
            sure = -1
        elif n > _HANDFUL:
            sure = _label_tile(X, start, prepared, tile, distances)
            for lane in range(size):
                labels[np.uint64(start + lane)] = np.int32(distances[k, lane])
        unsure = ~sure & ((1 << size) - 1)
        while unsure:
            lane = first_lane(unsure)
            unsure &= unsure - 1
            i, doubt = start + lane, distances[k + 1, lane]
            labels[i] = _settle_tie(X, i, means, distances, lane, doubt)
        if not len(costs):
            continue
        first, last = np.uint64(start), np.uint64(start + size)
        if objective == DISTANCE:
            for i in range(first, last):
                costs[i] = math.sqrt(squared_gap(X, i, means, max(labels[i], 0)))
        for i in range(first, last):
            if is_labelled:  # otherwise labelling has just fetched the row
                for j in range(0, X.shape[1], STRIP):
                    prefetch(X, i, j + AHEAD)
            if labels[i] >= 0:
                costs[i] = tally(objective, X, i, weights[i], means, labels[i], sums, costs[i])
                worst = max(worst, costs[i] * weights[i])
            else:
                sums.totals[0, COST] = np.nan
    if len(costs):
        sums.totals[0, WORST] = max(sums.totals[0, WORST], worst)


def lane_space(X: Array, prepared: PreparedCenters) -> tuple[Array, Array]:
    """Return room for a tile of `X`, unless its rows are measured one by one, and for distances."""
    d = X.shape[1] if len(X) > _HANDFUL else 0
    space = aligned((d + len(prepared.means) + 2, TILE), prepared.centers.dtype)
    return space[:d], space[d:]


def _screened_labels(X: Array, prepared: PreparedCenters, screen: Screen | CenterTree) -> Array:
    if isinstance(screen, CenterTree):
        return tree_labels(X, prepared.means, prepared.origin, prepared.scale, screen)
    labels = screen_labels(X, prepared.means, screen)
    if len(rest := np.flatnonzero(labels < 0)):
        labels[rest] = assign(SSE, frozen(X[rest]), _NO_WEIGHTS, prepared._replace(screen=None))[1]
    return labels


def assign(
    objective: int,
    X: Array,
    weights: Array,
    prepared: PreparedCenters,
    labels: Array | None = None,
) -> tuple[Sums, Array, Array]:
    """Return the sums, each row's nearest centre and each row's unweighted cost.

    With empty `weights` only the labels are computed. A row that is not finite is labelled -1, and
    makes the cost NaN. Given int32 `labels` are taken to be right.
    """
    k = len(prepared.means) if len(weights) else 0
    sums = empty_sums(k, X.shape[1], near=objective == DISTANCE or prepared.screen is None)
    if prepared.screen is not None:
        labels = _screened_labels(X, prepared, prepared.screen) if labels is None else labels
        prepared = prepared._replace(screen=None)
    is_labelled, costs = labels is not None, np.empty(len(weights))
    labels = np.empty(len(X), np.int32) if labels is None else labels
    space = lane_space(X, prepared)
    _assign(objective, X, weights, prepared, *space, sums, labels, is_labelled, costs)
    return sums, labels, costs


@kernel
def _measure_labelled(X: Array, means: Array, labels: Array, squares: Array) -> None:
    for i in range(len(X)):
        squares[i] = squared_gap(X, i, means, max(labels[i], 0))


def labelled_squares(X: Array, means: Array, labels: Array) -> Array:
    """Return each row's squared distance to the padded mean of its int32 label, or to the first."""
    squares = np.empty(len(X))
    _measure_labelled(X, means, labels, squares)
    return squares


@kernel
def tally_listed(
    objective: int, X: Array, listed: Array, weights: Array, labels: Array, means: Array, sums: Sums
) -> None:
    """Add the `listed` rows, of those `weights` and `labels`, to `sums`.

    Each cluster gets a `WORST` of its own, so threads may add to different clusters at once.
    """
    rows_ahead = AHEAD // X.shape[1] + 1
    for q in range(len(listed)):
        i, c, coming = listed[q], labels[q], listed[min(q + rows_ahead, len(listed) - 1)]
        for j in range(0, X.shape[1], STRIP):
            prefetch(X, coming, j)
        cost = math.sqrt(squared_gap(X, i, means, c)) if objective == DISTANCE else 0.0
        cost = tally(objective, X, i, weights[q], means, c, sums, cost)
        sums.totals[c, WORST] = max(sums.totals[c, WORST], cost * weights[q])


@inlined
def write_rows(lines: Array, start: int, out: Array) -> None:
    """Copy a tile's `lines`, one a centre, into the rows of `out` from `start`."""
    for lane in range(min(TILE, len(out) - start)):
        for c in range(out.shape[1]):
            out[np.uint64(start + lane), c] = lines[c, lane]


@kernel
def _measure(
    X: Array, prepared: PreparedCenters, tile: Array, distances: Array, out: Array
) -> None:
    n, k = out.shape
    for start in range(0, n, TILE):
        measure_tile(X, start, prepared, tile, distances)
        for c in range(k):
            store(distances, c, 0, root(load(distances, c, 0)))
        write_rows(distances, start, out)


def measure_distances(X: Array, prepared: PreparedCenters, out: Array) -> None:
    """Fill `out` (rows by centres) with Euclidean distances to float64 `prepared`."""
    _measure(X, prepared, *lane_space(X, prepared), out)
