"""Rejoin a thin curve that was cut at a chance gap.

On a surface a path can go round a chance hole. On a curve it cannot, so valleys there must be
far deeper before they mean anything, and they get a test of their own.
"""

import math

import numpy as np

from swarmclust.density.labels import contacts, members, renumbered
from swarmclust.density.scales import Level
from swarmclust.kernels.arrays import Array

_WINDOWS = (8, 16, 32, 64, 128, 256, 512)
_THIN = 0.55  # the most that a curve's deviation across is of that along
_STRAIGHT = 0.2  # below this ratio, a longer window is better than a thinner one
_ASTRAY = 0.15  # the share of points that may lie on the other cluster's side
_MARGIN = 3.0  # chance reaches a log likelihood ratio of about log(points); this is beyond it


def _valley_evidence(positions: Array, weights: Array, middle: int) -> float:
    """Return the log likelihood ratio of the deepest valley around the gap after `middle`."""
    mass = weights.cumsum() - weights / 2
    steps = np.unique(np.round(1.5 ** np.arange(18)).astype(int))
    last = len(positions) - 1
    starts, stops = middle + 1 - steps[steps <= middle], middle + steps[steps < last - middle]
    if not len(starts) or not len(stops):
        return 0.0
    start, stop, flank = np.ix_(starts, stops, steps[1:])
    count, length = mass[stop] - mass[start], positions[stop] - positions[start]
    ratios = []
    for near, far in (
        (start, np.maximum(start - flank, 0)),
        (stop, np.minimum(stop + flank, last)),
    ):
        beside, span = np.abs(mass[far] - mass[near]), np.abs(positions[far] - positions[near])
        pooled = (length + span) / (count + beside)
        with np.errstate(all="ignore"):
            ratio = count * np.log(pooled * count / length) + beside * np.log(
                pooled * beside / span
            )
        ratios.append(np.where((length * beside > span * count) & (span > 0), ratio, 0).max(axis=2))
    return float(np.minimum(*ratios).max())


def _filament_evidence(level: Level, ends: Array, sides: list[Array]) -> float:
    """Return the evidence for a valley at `ends`; infinity unless the sides lie end to end."""
    rows, runs = level.tree.rows, []
    origin = rows[ends].mean(axis=0)
    for side in sides:
        offsets = rows[side] - origin
        runs.append(side[np.einsum("ij,ij->i", offsets, offsets).argsort()[: _WINDOWS[-1]]])
    thinnest, best = _THIN**2, None
    for size in _WINDOWS:
        points, middle = np.concatenate([run[:size] for run in runs]), min(size, len(runs[0]))
        offsets = rows[points] - origin
        axis = offsets[middle:].mean(axis=0) - offsets[:middle].mean(axis=0)
        positions = offsets @ (axis / (np.linalg.norm(axis) or 1.0))
        along = positions[:middle].var() * middle + positions[middle:].var() * (
            len(points) - middle
        )
        across = (offsets.var(axis=0).sum() - positions.var()) * len(points)
        astray = (positions[:middle] > 0).mean() + (positions[middle:] < 0).mean()
        if across < thinnest * along and astray <= _ASTRAY:
            thinnest, best = max(across / along, _STRAIGHT**2), (positions, points, middle)
        elif best:
            break
        if size >= max(map(len, runs)):
            break
    if best is None:
        return math.inf
    positions, points, middle = best
    order, weights = positions.argsort(), level.weights[points]
    return _valley_evidence(positions[order], weights[order] / weights.min(), middle - 1)


def rejoin(level: Level, labels: Array) -> Array:
    """Merge the clusters that continue each other along a curve, the likeliest pairs first."""
    groups, pairs = members(labels), contacts(level, labels)
    limit, names = math.log(len(labels)) + _MARGIN, np.arange(len(groups))
    known: dict[tuple[int, ...], float] = {}
    while True:
        options, seen = [], set()
        for ends in pairs:
            a, b = names[labels[ends]]
            if a != b and (a, b) not in seen:
                seen |= {(a, b), (b, a)}
                key = (*ends, len(groups[a]), len(groups[b]))
                if key not in known:
                    known[key] = _filament_evidence(level, ends, [groups[a], groups[b]])
                options.append((known[key], a, b))
        merged: set[int] = set()
        for evidence, a, b in sorted(options):
            if evidence < limit and not merged & {a, b}:
                groups[a], names[names == b] = np.append(groups[a], groups[b]), a
            if evidence < limit:
                merged |= {a, b}
        if not merged:
            return renumbered(names[labels])
