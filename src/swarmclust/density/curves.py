"""Rejoin a thin curve that was cut at a chance gap.

On a surface a path can go round a chance hole. On a curve it cannot, so valleys there must be
far deeper before they mean anything, and they get a test of their own.
"""

import math
from collections import Counter

import numpy as np

from swarmclust.common.labels import members, renumbered
from swarmclust.density.graph import EDGES, NeighborGraph, median
from swarmclust.density.noise import CORE
from swarmclust.density.valleys import valley_evidence
from swarmclust.kernels.arrays import Array

_FIRST_LOOK = 512  # points on each side; most contacts are settled within them
_THIN = 0.55  # the most that a curve's deviation across is of that along
_VERY_THIN = 0.35  # the same in the smallest window, as a few points look thin by chance
_STRAIGHT = 0.2  # below this ratio, a longer window is better than a thinner one
_ASTRAY = 0.15  # the share of points that may lie on the other cluster's side
_BRIDGE = 1.8  # a line whose neighbourhoods are this much wider than two blobs' is a bridge
_MARGIN = 3.0  # chance reaches a log likelihood ratio of about log(points); this is beyond it


def _squares(offsets: Array) -> Array:
    return np.einsum("ij,ij->i", offsets, offsets)


def _thinnest_window(left: Array, right: Array) -> tuple[int, Array] | None:
    """Return the points a side, and the axis, that make two runs most like one straight line.

    Each run holds offsets from the contact, nearest first. The windows double from 8 points.
    """
    if not len(left) or not len(right):
        return None
    sizes = 2 ** np.arange(3, math.ceil(math.log2(max(len(left), len(right), 8))) + 1)
    inside = [np.arange(len(run)) < sizes[:, None] for run in (left, right)]
    shares = [mask / mask.sum(axis=1, keepdims=True) for mask in inside]
    axes = shares[1] @ right - shares[0] @ left
    axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-300)
    along, across, astray = np.zeros((3, len(sizes)))
    for run, share, mask, sign in zip((left, right), shares, inside, (1, -1), strict=True):
        positions, means, count = axes @ run.T, share @ run, mask.sum(axis=1)
        lengthwise = np.vecdot(share, positions**2) - np.vecdot(means, axes) ** 2
        along += count * lengthwise
        across += count * (share @ np.vecdot(run, run) - np.vecdot(means, means) - lengthwise)
        astray += np.vecdot(share, sign * positions > 0)
    thinnest, best = math.inf, None
    for i, size in enumerate(sizes):
        bar = min(thinnest, (_THIN if i else _VERY_THIN) ** 2)
        is_thin = along[i] > 0 and across[i] < bar * along[i]  # either may round to below zero
        if is_thin and astray[i] <= _ASTRAY:
            thinnest, best = max(across[i] / along[i], _STRAIGHT**2), (int(size), axes[i])
        elif best:
            break
    return best


def _is_chance(
    graph: NeighborGraph, is_noise: Array, ends: Array, sides: list[Array], most: int = _FIRST_LOOK
) -> bool:
    """Whether the sides lie end to end at `ends`, with no real valley within `most` points."""
    rows, middle = graph.tree.rows, graph.tree.rows[ends].mean(axis=0)
    runs = [side[_squares(rows.take(side, axis=0) - middle).argsort()[:most]] for side in sides]
    # Noise beside a curve makes it look thick, so the window is first sought without it. But the
    # sparse end of a curve looks like noise too. Either way noise helps to fill a valley.
    solids = [np.flatnonzero(~is_noise[run]) for run in runs]
    offsets = [rows.take(run, axis=0) - middle for run in runs]
    window = _thinnest_window(offsets[0][solids[0]], offsets[1][solids[1]])
    if window is None and any(is_noise[run].any() for run in runs):
        solids, window = [np.arange(len(run)) for run in runs], _thinnest_window(*offsets)
    if window is None:
        return False
    size, axis = window
    left, right = (run[: solid[:size][-1] + 1] for run, solid in zip(runs, solids, strict=True))
    inside = np.concatenate([left, right])
    radii = graph.squares[:, EDGES]
    cores = [side[radii[side].argsort()[: 1 + int(CORE * len(side))]] for side in sides]
    is_narrow = _BRIDGE**2 * max(median(radii[core]) for core in cores) < median(radii[inside])
    if is_narrow and not any(map(graph.is_curve, cores)):
        return False
    positions = (rows[inside] - middle) @ axis
    order = positions.argsort()
    masses = graph.weights[inside[order]]
    evidence = valley_evidence(positions[order], masses / masses.min(), len(left) - 1)
    if evidence >= math.log(len(rows)) + _MARGIN:
        return False
    # Among very many points a valley is wide, and flat within a short window.
    is_wider = size >= max(map(len, solids)) and most < min(map(len, sides))
    return not is_wider or _is_chance(graph, is_noise, ends, sides, 8 * most)


def _closest_contacts(graph: NeighborGraph, labels: Array) -> list[Array]:
    """Return the contacts that are among either cluster's closest two, as a curve's ends are."""
    seen, kept = Counter[int](), []
    for ends in graph.contacts(labels):
        a, b = labels[ends].tolist()
        if min(seen[a], seen[b]) < 2:
            kept.append(ends)
        seen.update((a, b))
    return kept


def rejoin(graph: NeighborGraph, labels: Array, is_noise: Array) -> Array:
    """Merge the clusters that continue each other along a curve, the closest first."""
    groups = members(labels)
    pairs = _closest_contacts(graph, labels)
    names = np.arange(len(groups))
    tested: set[frozenset[tuple[int, int]]] = set()
    before = -1
    while before < len(tested):  # a cluster that has grown may look like a curve only now
        before = len(tested)
        for ends in pairs:
            a, b = names[labels[ends]]
            case = frozenset({(a, len(groups[a])), (b, len(groups[b]))})
            if a != b and case not in tested:
                tested.add(case)
                if _is_chance(graph, is_noise, ends, [groups[a], groups[b]]):
                    groups[a] = np.append(groups[a], groups[b])
                    names[names == b] = a
    return renumbered(names[labels])
