"""One child's whole life: a start, then a chain of grow-then-shrink moves."""

from typing import NamedTuple

import numpy as np

from swarmclust.kernels.access import HURRY, is_raised
from swarmclust.kernels.arrays import Array
from swarmclust.kernels.clusters import (
    Clusters,
    Scratch,
    Workspace,
    copy_clusters,
    list_live,
    place,
)
from swarmclust.kernels.hartigan import forget_slack, open_cluster, sweep
from swarmclust.kernels.jit import inlined, kernel
from swarmclust.kernels.lloyd import lloyd_pass
from swarmclust.kernels.merging import shrink
from swarmclust.kernels.seeding import accumulate_costs, draw_by_cost, uniform
from swarmclust.kernels.sphere import surcharge
from swarmclust.kernels.sums import SSE
from swarmclust.kernels.tiles import Points

_STRIDE = 1.6  # over-relaxation: any stride below 2 descends, and this one about halves the passes

_LONGEST = 2000  # passes in one descent: points that differ by rounding can trade places for ever
_SETTLING = 2  # passes after growing before the first merge


class Plan(NamedTuple):
    """How a child is improved."""

    moves: int  # grow-then-shrink moves to try
    growth: int  # the most centres that one move adds
    start_passes: int  # passes over which the start's spare centres are merged away
    move_passes: int  # the same for a move
    noise: float  # see `shrink`
    caution: float  # see `sweep`
    tolerance: float  # a descent ends when a pass gains less than this share of the cost
    hope: float  # a move is dropped when this many passes like its last would not pay for it
    start_noise: float = 0.0  # `noise` for the start
    resumes: bool = False  # whether the child is as the last call for SSE left it, labels and all


@inlined
def _grow(
    objective: int, points: Points, clusters: Clusters, scratch: Scratch, wanted: int
) -> None:
    """Add centres on points drawn by cost, until there are up to `wanted`."""
    accumulate_costs(points.weights, clusters.costs, scratch.running)
    c = 0
    for _ in range(wanted - list_live(clusters.sizes, scratch.listed)):
        i = draw_by_cost(points.weights, clusters.costs, scratch.running, scratch.random)
        if i < 0:
            continue
        while clusters.sizes[c] > 0:
            c += 1
        place(points.rows, i, clusters.means, clusters.centers, c)
        if objective == SSE:
            open_cluster(points, clusters, i, c)
        else:
            clusters.sizes[c] = 1.0


@kernel
def breed(
    objective: int, points: Points, space: Workspace, plan: Plan, out: Array, stop: Array
) -> float:
    """Improve the centres in ``space.child``, of any number, into the k rows of `out`.

    Returns their cost, or infinity if stopped before there was one. Spends at most
    ``space.scratch.passes`` evaluations, of which it needs one.
    """
    child, parent, scratch = space
    (k, d), cost, settled = out.shape, np.inf, plan.resumes
    if not settled:
        child.cost[0] = np.inf
    for move in range(plan.moves + 1):
        if move:
            extra = int((plan.growth + 1.0) ** uniform(scratch.random))
            _grow(objective, points, child, scratch, k + extra)
        grown = plan.move_passes if move else plan.start_passes
        grown *= list_live(child.sizes, scratch.listed) > k
        done, before = 0, np.inf
        noise = (plan.noise if move else plan.start_noise) / (uniform(scratch.random) + 0.05)
        while True:
            more = scratch.passes[0] > 0 and not is_raised(stop, HURRY)
            if grown and (done >= _SETTLING or not more):
                left = max(grown - done, 0) if more else 0
                spare = (list_live(child.sizes, scratch.listed) - k) * left // (left + 1)
                shrink(objective, d, child, scratch, k + spare, noise, stop)
                if objective != SSE:
                    child.cost[0] = np.inf
                grown, before = grown if spare > 0 else 0, child.cost[0]
            if not more:
                break
            scratch.passes[0] -= 1
            done += 1
            if settled:
                sweep(points, child, scratch, plan.caution, stop)
            else:
                lloyd_pass(
                    objective, points, child, scratch, 1.0 if objective == SSE else _STRIDE, stop
                )
                if objective == SSE:
                    forget_slack(child)
                    settled = True
            gain, before = before - child.cost[0], child.cost[0]
            goes_on = before > 0 and gain > plan.tolerance * before and done < _LONGEST
            behind = before + surcharge(scratch.sphere, child.means, child.sizes) - cost
            if not grown and (not goes_on or behind > plan.hope * gain):
                break
        count = list_live(child.sizes, scratch.listed)
        reached = child.cost[0] + surcharge(scratch.sphere, child.means, child.sizes)
        if move == 0 or (reached < cost * (1 - 1e-10) and count <= k):
            cost = max(reached, 0.0) if count <= k else np.inf
            if plan.moves:
                copy_clusters(parent, child)
            for q in range(k):
                for j in range(d):
                    out[q, j] = child.means[scratch.listed[min(q, count - 1)], j]
        else:
            copy_clusters(child, parent)
        if not more or cost <= 0:
            break
    return cost
