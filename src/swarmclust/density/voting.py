"""The neighbourhood sizes vote on the number of clusters."""

import functools

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.borders import cut_cost
from swarmclust.density.cells import neighbors
from swarmclust.density.gaps import cut_longest
from swarmclust.density.scales import EDGES, Level, Scale
from swarmclust.density.tree import Tree
from swarmclust.kernels.arrays import Array
from swarmclust.labels import means_of

_EVEN_ODDS = 2.0  # the depth, in standard errors, at which a peak is as likely real as not
_SHALLOW = 2.5  # one random cloud seldom has a second peak that is deeper on average
_MANY_DIMENSIONS = 5
_CROWD = 10  # times as many clusters as were elected
_LEAK = 0.15  # of a cluster's edges
_STEPS = 2
_MOST_MOVED = 0.15  # clusters that change more than this are not round
_HARDLY = 1.2
_CLEARLY = 1.5
_LINKED_CLEARLY = 2.0  # single linkage follows chance gaps most of all


def _votes(scales: list[Scale]) -> Array:
    """Return the belief of each scale that there are 0, 1, 2, ... real peaks."""
    votes = np.zeros((len(scales), max(len(scale.depths) for scale in scales) + 2))
    for row, scale in zip(votes, scales, strict=True):
        doubts = 1 / (1 + (scale.depths / _EVEN_ODDS) ** 2)
        row[1 : len(doubts) + 1] = np.append(doubts[1:], 1) - doubts
    return votes


def _second_depth(scales: list[Scale]) -> float:
    """Return the mean depth of the second peak, leaving out the two noisiest sizes."""
    seconds = [scale.depths[1:2].sum() for scale in scales[2:] or scales]
    return float(np.minimum(seconds, 4 * _SHALLOW).mean())


def elect(
    ground: Level, scales: list[Scale], count: int | None, workers: Workers
) -> tuple[Array, Scale]:
    """Return labels, and the scale that gave them. There is one cluster if `count` has no vote."""

    @functools.cache
    def stand_ins(level: Level) -> Array | slice:
        if level is ground:
            return slice(None)
        return neighbors(level.tree, ground.tree.rows, 1, workers).indices[:, 0]

    votes, whole = _votes(scales), np.zeros(len(ground.weights), np.int32)
    totals = np.power([scale.size for scale in scales], -1 / 3) @ votes
    c = count or 2 + int(totals[2:].argmax())
    if c >= len(totals) or not totals[c]:
        return whole, scales[-1]
    options = []
    for scale, vote in zip(scales, votes[:, c], strict=True):
        if vote >= votes[:, c].max() / 3:
            labels = scale.labels(c)[stand_ins(scale.level)]
            options.append((cut_cost(ground, labels), labels, scale))
    lowest = min(option[0] for option in options)
    # Small neighbourhoods thread a border through chance gaps, so they must win clearly.
    fair = [option for option in options if option[0] <= _CLEARLY * lowest]
    cost, labels, scale = max(fair, key=lambda option: option[2].size)
    is_doubtful = not count and (totals[1] > 2 * totals[c] or _second_depth(scales) < _SHALLOW)
    if is_doubtful and len(ground.borders(labels, EDGES)) > EDGES * (c - 1):
        return whole, scales[-1]
    linked = cut_longest(ground, c) if scales[-1].level is ground else None
    if linked is not None and _LINKED_CLEARLY * cut_cost(ground, linked) < cost:
        return linked, scales[0]
    return labels, scale


def crowd(ground: Level, scales: list[Scale], elected: int) -> tuple[Array, Scale] | None:
    """Return far more than `elected` clusters, if most points lie in small ones that barely leak.

    Among hundreds of clusters the votes scatter over nearby counts, and a small count can win. In
    many dimensions, a cluster that is owed to chance sends many of its edges outside.
    """
    scale, n = scales[min(2, len(scales) - 1)], len(ground.weights)
    count = int((scale.depths > _EVEN_ODDS).sum())
    if ground.dimension < _MANY_DIMENSIONS or count < _CROWD * max(elected, 3):
        return None
    labels = scale.labels(count)
    sizes = np.bincount(labels)
    leaks = np.bincount(labels[ground.borders(labels, EDGES)[:, 0]], minlength=count)
    is_closed = (leaks < _LEAK * EDGES * sizes) & (sizes < n / _CROWD)
    return (labels, scale) if sizes[is_closed].sum() > n / 2 else None


def straightened(ground: Level, labels: Array, workers: Workers) -> Array:
    """Give each point to the nearest mean, if that cuts hardly more edges than `labels` do.

    Between round clusters that touch, a straight border is more often right than a ragged one.
    """
    rows, k, cut = ground.tree.rows, labels.max() + 1, len(ground.borders(labels, EDGES))
    if cut < EDGES * k:
        return labels
    moved = labels
    for _ in range(_STEPS):
        tree, order = Tree.build(means_of(rows, moved, ground.weights), workers)
        moved = order[tree.closest(rows, workers)].astype(np.int32)
        if np.count_nonzero(np.bincount(moved)) < k or (moved != labels).mean() > _MOST_MOVED:
            return labels
    return moved if len(ground.borders(moved, EDGES)) <= _HARDLY * cut else labels
