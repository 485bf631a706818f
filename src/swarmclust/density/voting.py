"""The neighbourhood sizes vote on the number of clusters."""

import functools

import numpy as np

from swarmclust.backends.workers import Workers
from swarmclust.density.gaps import cut_longest
from swarmclust.density.labels import cut_cost
from swarmclust.density.scales import EDGES, Level, Scale
from swarmclust.kernels.arrays import Array

_EVEN_ODDS = 2.0  # the depth, in standard errors, at which a peak is as likely real as not
LINK = True


def _votes(scales: list[Scale]) -> Array:
    """Return the belief of each scale that there are 0, 1, 2, ... real peaks."""
    votes = np.zeros((len(scales), max(len(scale.depths) for scale in scales) + 2))
    for row, scale in zip(votes, scales, strict=True):
        doubts = 1 / (1 + (scale.depths / _EVEN_ODDS) ** 2)
        row[1 : len(doubts) + 1] = np.diff(doubts, append=1)
    return votes


def elect(
    ground: Level, scales: list[Scale], count: int | None, workers: Workers
) -> tuple[Array, Scale]:
    """Return labels, and the scale that gave them. There is one cluster if `count` has no vote."""

    @functools.cache
    def stand_ins(level: Level) -> Array | slice:
        if level is ground:
            return slice(None)
        return level.tree.nearest(ground.tree.rows, 1, workers).indices[:, 0]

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
    cost, labels, scale = min(options, key=lambda option: option[0])
    if not count and totals[1] > 2 * totals[c]:
        if len(ground.borders(labels, EDGES)) > EDGES * (c - 1):
            return whole, scales[-1]
    linked = cut_longest(ground, c) if LINK else None
    return linked if linked is not None and cut_cost(
        ground, linked
    ) < cost * LINK else labels, scale
