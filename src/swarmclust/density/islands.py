"""Islands: groups of ten or more points with a gap round them that is wider than they are.

No cluster crosses such a gap, so each island is clustered alone, on its own scale. Groups grow from
mutual neighbours. A group joins its nearest if it lies within that one's width, which never takes a
point into an island or out of one.
"""

import math
from typing import NamedTuple

import numpy as np

from swarmclust.common.labels import renumbered, sorted_runs
from swarmclust.density.few_rows import stands_alone
from swarmclust.density.graph import SMALLEST_CLUSTER, NeighborGraph, dimension, linked_groups
from swarmclust.kernels.arrays import Array, frozen
from swarmclust.kernels.density.islands import survey
from swarmclust.kernels.density.tree import DEPTH

STRAY = -1  # the label of a few points beside an island
REST = 0  # that of all others that are in no island
_CHANCE = 1e-4  # the share of single clouds in which chance may make an island


class Groups(NamedTuple):
    """For each group its points, its width, the gap round it, and the group across that gap."""

    sizes: Array
    widths: Array
    gaps: Array
    nearest: Array


def _surveyed(graph: NeighborGraph, labels: Array, order: Array, bounds: Array) -> Groups:
    tree = graph.tree
    count, (n, d) = len(bounds) - 1, tree.rows.shape
    groups = Groups(np.diff(bounds), np.empty(count), np.empty(count), np.empty(count, np.int32))
    layout = *map(frozen, tree), graph.indices, graph.squares, tree.unit, labels, order
    depth = tree.nodes[:, DEPTH].max() + 2

    def measure(start: int, stop: int) -> None:
        scratch = np.empty(d), np.empty(depth, np.int64)
        survey(*layout, bounds[start : stop + 1], *scratch, *(it[start:stop] for it in groups[1:]))

    graph.workers.for_spans(measure, count, 100.0 * d * n / count)
    return groups


def _are_islands(graph: NeighborGraph, groups: Groups, order: Array) -> Array:
    """Return which groups lie apart, and more clearly than chance would put any among the rest.

    Of the points within a group's gap, a share of (1 + 2 gap / width)^-dimension would lie within
    the group by chance. That all of them do is likely only along a long curve.
    """
    is_apart = (groups.sizes >= SMALLEST_CLUSTER) & (groups.gaps > groups.widths)
    sizes, widths, gaps, _ = (values[is_apart] for values in groups)
    samples = order[groups.sizes.cumsum()[is_apart, None] - np.arange(1, SMALLEST_CLUSTER + 1)]
    dimensions = dimension(graph.squares[samples, :SMALLEST_CLUSTER])
    dimensions = dimensions.clip(max=graph.tree.rows.shape[1])
    evidence = (sizes - 1) * dimensions * np.log1p(2 * gaps / widths)
    is_apart[is_apart] = evidence > math.log((1 + len(order) - sizes.sum()) / _CHANCE)
    return is_apart


def find(graph: NeighborGraph) -> Array:
    """Return each point's island, counted from 1, or STRAY or REST."""
    labels = renumbered(graph.mutual_groups(SMALLEST_CLUSTER - 1))
    while labels.any():
        order, bounds = sorted_runs(labels)
        groups = _surveyed(graph, labels, order, bounds)
        is_island, nearest = _are_islands(graph, groups, order), groups.nearest
        joining = np.flatnonzero(~is_island & (groups.gaps <= groups.widths[nearest]))
        if not len(joining):
            is_stray = is_island[nearest] & (groups.sizes < SMALLEST_CLUSTER)
            is_stray &= ~stands_alone(
                groups.sizes, groups.gaps, groups.sizes[nearest], groups.widths[nearest]
            )
            others = np.where(is_stray, STRAY, REST)
            return np.where(is_island, is_island.cumsum(), others)[labels]
        labels = linked_groups(joining, nearest[joining], len(nearest))[labels]
    return np.full(len(graph), REST)
