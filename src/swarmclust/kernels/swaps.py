"""Swaps of medians: one centre jumps to a point, and only the clusters that this touches settle.

A median of a few points mostly lies on one of them, and no plain step takes it to another. Each
trial draws a point, and finds a centre that is cheap to put there (Whitaker 1983). If that
does not look hopeless, the swap is made. It is kept unless it raises the cost by more than a
random allowance, which dies away. Swaps that gain nothing are kept too: the median of two points is
anywhere between them, and its place decides which others it can win.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from swarmclust.kernels.access import HURRY, copy_into, is_raised, load, store
from swarmclust.kernels.arrays import Array, aligned, padded
from swarmclust.kernels.distances import distances_to, fill_distances, nearest_two, squared_gap
from swarmclust.kernels.jit import inlined, kernel, routine
from swarmclust.kernels.lanes import (
    STRIP,
    TILE,
    bits,
    first_lane,
    full,
    greater,
    root,
    total,
    where,
)
from swarmclust.kernels.partition import place
from swarmclust.kernels.seeding import uniform
from swarmclust.kernels.sums import (
    DISTANCE,
    MEDIAN_STRIDE,
    Sums,
    clear,
    empty_sums,
    step_center,
    tally,
)
from swarmclust.kernels.tiles import TiledPoints

_MOST_STEPS = 6  # that a median takes before its points are assigned again
_FEWEST_PASSES = 3  # that a swap needs: its draw, a round of steps and the new prices

# These are shares of a typical cluster's cost. Half or twice each of them does nearly as well.
_NOISE = 2.0  # on the price of closing a centre, since the cheapest mostly undoes the last swap
_TRIED_RISE = 0.2  # the mean of the rise, before settling, up to which a swap is made
_KEPT_RISE = 0.2  # the mean allowance at the start
_RESTING = 3e-4  # a median whose steps gain less stays where it is


class Medians(NamedTuple):
    """k centres, and the nearest of them for each point."""

    means: Array  # (k, padded d) float64
    centers: Array  # the same in the points' type
    labels: Array  # (n_tiles, 32)
    squares: Array  # (n_tiles, 32): the squared distances to those


class Swapping(NamedTuple):
    """One thread's memory for swaps."""

    trial: Medians
    kept: Medians
    seconds: Array  # (n_tiles, 32): the distance to the second nearest of `kept`
    losses: Array  # (2, k): what closing each of `kept` would cost, without and with a new centre
    is_unsettled: Array  # (k,)
    everyone: Array  # (k,): the numbers of the clusters
    members: Array  # (n,): room for one cluster's points
    lines: Array  # (k, 32): room for one tile's distances
    sums: Sums  # of one cluster
    random: Array  # (1,): the generator's state


def start_swapping(points: TiledPoints, centers: Array, seed: int) -> Swapping:
    """Allocate for swaps that start from `centers`."""
    (k, d), real, shape = centers.shape, points.rows.dtype, points.weights.shape
    padded_shape = k, padded(d, STRIP)
    trial, kept = (
        Medians(np.zeros(padded_shape), np.zeros(padded_shape, real), *aligned((2, *shape), real))
        for _ in range(2)
    )
    trial.means[:, :d] = trial.centers[:, :d] = centers
    return Swapping(
        trial,
        kept,
        aligned(shape, real),
        np.zeros((2, k)),
        np.zeros(k, bool),
        np.arange(k, dtype=np.int32),
        np.empty(len(points.rows), np.uint32),
        aligned((k, TILE), real),
        empty_sums(1, d),
        np.array([seed], np.uint64),
    )


@routine
def _copy(target: Medians, source: Medians) -> None:
    copy_into(target.means, source.means)
    copy_into(target.centers, source.centers)
    copy_into(target.labels, source.labels)
    copy_into(target.squares, source.squares)


@inlined
def _nearest_two(points: TiledPoints, state: Swapping, t: int) -> tuple[Any, Any, Any]:
    d, k, centers = points.rows.shape[1], len(state.everyone), state.trial.centers
    fill_distances(points.tiles, t, d, centers, state.everyone, k, state.lines)
    return nearest_two(state.lines, state.everyone, k)


@routine
def _keep(points: TiledPoints, state: Swapping) -> None:
    """Keep the trial, and price the closing of each of its centres."""
    trial, losses = state.trial, state.losses
    for c in range(losses.shape[1]):
        losses[0, c] = 0.0
    for t in range(len(points.weights)):
        label, nearest, second = _nearest_two(points, state, t)
        store(trial.labels, t, 0, label)
        store(trial.squares, t, 0, nearest)
        store(state.seconds, t, 0, root(second))
        store(state.lines, 0, 0, (root(second) - root(nearest)) * load(points.weights, t, 0))
        for lane in range(TILE):
            losses[0, np.uint32(trial.labels[t, lane])] += state.lines[0, lane]
    _copy(state.kept, trial)


@inlined
def _cheapest_swap(points: TiledPoints, state: Swapping, i: int, noise: float) -> tuple[int, float]:
    """Return the centre to put on point `i`, and the rise in cost before any cluster settles."""
    kept, losses, line = state.kept, state.losses, state.lines
    gains = full(line, 0.0)
    for c in range(losses.shape[1]):
        losses[1, c] = losses[0, c]
    for t in range(len(points.weights)):
        squares = distances_to(points.tiles, t, points.rows.shape[1], points.rows, i)
        second = load(state.seconds, t, 0)
        lanes = bits(squares < second * second)
        if lanes:
            distance, nearest = root(squares), root(load(kept.squares, t, 0))
            weights = load(points.weights, t, 0)
            gains = gains + greater(nearest - distance, 0.0) * weights
            store(line, 0, 0, (second - greater(distance, nearest)) * weights)
        while lanes:
            lane = np.uint64(first_lane(lanes))
            losses[1, np.uint32(kept.labels[t, lane])] -= line[0, lane]
            lanes &= lanes - 1
    cheapest, lowest = 0, np.inf
    for c in range(losses.shape[1]):
        loss = losses[1, c] + noise * uniform(state.random)
        if loss < lowest:
            cheapest, lowest = c, loss
    return cheapest, losses[1, cheapest] - total(gains)


@routine
def _reassign(points: TiledPoints, state: Swapping, c: int) -> None:
    """Follow a move of centre `c`. The clusters that win or lose a point become unsettled."""
    _, centers, labels, squares = state.trial
    for t in range(len(labels)):
        before, nearest = load(labels, t, 0), load(squares, t, 0)
        moved = distances_to(points.tiles, t, points.rows.shape[1], centers, c)
        if bits(before == c):
            label, nearest, _ = _nearest_two(points, state, t)
        elif bits(moved < nearest):
            label = where(moved < nearest, c, before)
            nearest = where(moved < nearest, moved, nearest)
        else:
            continue
        store(state.lines, 0, 0, before)
        store(labels, t, 0, label)
        store(squares, t, 0, nearest)
        lanes = bits(label != before)
        while lanes:
            lane = np.uint64(first_lane(lanes))
            state.is_unsettled[np.uint32(state.lines[0, lane])] = True
            state.is_unsettled[np.uint32(labels[t, lane])] = True
            lanes &= lanes - 1


@inlined
def _step(points: TiledPoints, state: Swapping, c: int, least_gain: float) -> bool:
    """Move centre `c` towards the median of its points. Return whether that was worth it."""
    trial, rows, count = state.trial, points.rows, 0
    for t in range(len(trial.labels)):
        lanes = bits(load(trial.labels, t, 0) == c) & bits(load(points.weights, t, 0) > 0.0)
        while lanes:
            state.members[count] = t * TILE + first_lane(lanes)
            count += 1
            lanes &= lanes - 1
    mean, gain, fall = trial.means[c : c + 1], 0.0, 0.0
    for _ in range(_MOST_STEPS if count else 0):
        clear(state.sums)
        for i in state.members[:count]:
            weight = np.float64(points.weights[i // TILE, i % TILE])
            distance = math.sqrt(squared_gap(rows, i, mean, 0))
            tally(DISTANCE, rows, i, weight, mean, 0, state.sums, distance)
        fall = step_center(DISTANCE, state.sums, 0, MEDIAN_STRIDE, mean)
        gain += fall
        if fall <= least_gain:
            break
    state.is_unsettled[c] = fall > least_gain
    if gain <= least_gain:
        return False
    for j in range(rows.shape[1]):
        trial.centers[c, j] = mean[0, j]
    return True


@routine
def _settle(points: TiledPoints, state: Swapping, least_gain: float, most: int) -> int:
    """Step the unsettled clusters, in up to `most` rounds. Return the rounds that were made."""
    for done in range(1, most + 1):
        has_moved = False
        for c in range(len(state.everyone)):
            if state.is_unsettled[c] and _step(points, state, c, least_gain):
                _reassign(points, state, c)
                has_moved = True
        if not has_moved:
            return done
    return most


@routine
def _cost(points: TiledPoints, medians: Medians) -> float:
    cost = 0.0
    for t in range(len(points.weights)):
        cost += total(root(load(medians.squares, t, 0)) * load(points.weights, t, 0))
    return cost


@inlined
def _exponential(random: Array) -> float:
    return -math.log(1 - uniform(random))


@kernel
def swap_medians(
    points: TiledPoints, state: Swapping, passes: int, out: Array, stop: Array
) -> tuple[float, int]:
    """Swap for up to `passes`, and keep the best centres in `out`. Return their cost and passes.

    Pricing all the centres counts as a pass, and so do k draws and a round of steps.
    """
    (k, d), trial, random = out.shape, state.trial, state.random
    _keep(points, state)
    cost = lowest = _cost(points, trial)
    spent, typical = 1.0, cost / k
    while spent + _FEWEST_PASSES <= passes and not is_raised(stop, HURRY):
        i = int(uniform(random) * len(points.rows))
        c, rise = _cheapest_swap(points, state, i, _NOISE * typical)
        spent += 1 / k
        is_center = state.kept.squares[i // TILE, i % TILE] == 0
        if is_center or rise > _TRIED_RISE * typical * _exponential(random):
            continue
        place(points.rows, i, trial.means, trial.centers, c)
        state.is_unsettled[c] = True
        _reassign(points, state, c)
        spent += _settle(points, state, _RESTING * typical, int(passes - spent) - 1)
        found = _cost(points, trial)
        allowance = _KEPT_RISE * typical * (1 - spent / passes) ** 2
        if found > cost + allowance * _exponential(random):
            _copy(trial, state.kept)
            continue
        _keep(points, state)
        cost = found
        spent += 1
        if cost < lowest:
            lowest = cost
            for q in range(k):
                for j in range(d):
                    out[q, j] = trial.centers[q, j]
    return lowest, math.ceil(spent)
