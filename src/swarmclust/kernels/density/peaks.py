"""Peaks, their basins and the saddles between them, on a graph of neighbours."""

import numpy as np

from swarmclust.kernels.arrays import Array
from swarmclust.kernels.jit import inlined, kernel


@inlined
def _find(groups: Array, i: int) -> int:
    while groups[i] != i:
        groups[i] = groups[groups[i]]
        i = groups[i]
    return i


@kernel
def pick_denser(indices: Array, ranks: Array, parents: Array) -> None:
    """Set `parents` to each row's first neighbour of lower rank, or -1."""
    for i in range(len(indices)):
        parents[i] = -1
        for j in indices[i]:
            if ranks[j] < ranks[i]:
                parents[i] = j
                break


@kernel
def climb(indices: Array, g: int, order: Array, basins: Array, peaks: Array) -> int:
    """Give each point the basin of the nearest denser of its `g` neighbours. Count the peaks.

    `order` runs from dense to sparse, and so do the numbers of the basins.
    """
    for i in range(len(order)):
        basins[i] = -1
    count = 0
    for i in order:
        basin = -1
        for q in range(g, 0, -1):
            other = basins[np.uint32(indices[i, q])]
            basin = other if other >= 0 else basin
        if basin < 0:
            basin, peaks[count] = count, i
            count += 1
        basins[i] = basin
    return count


@kernel
def list_borders(indices: Array, g: int, basins: Array, ends: Array) -> int:
    """List in `ends` the edges between basins, and count them."""
    count = 0
    for i in range(len(basins)):
        for q in range(1, g + 1):
            j = indices[i, q]
            ends[count, 0], ends[count, 1] = i, j
            count += basins[np.uint32(j)] != basins[i]
    return count


@kernel
def flood(
    pairs: Array, order: Array, groups: Array, sizes: Array, across: Array, saddles: Array
) -> None:
    """Join basins along `pairs` in `order`. The later peak notes the pair and the basin across.

    It keeps the size that its group had by then.
    """
    for edge in order:
        a, b = pairs[edge, 0], pairs[edge, 1]
        group_a, group_b = _find(groups, a), _find(groups, b)
        if group_a != group_b:
            lower = max(group_a, group_b)
            groups[lower], saddles[lower] = min(group_a, group_b), edge
            sizes[min(group_a, group_b)] += sizes[lower]
            across[lower] = a if lower == group_b else b


@kernel
def link_mutual(indices: Array, squares: Array, k: int, labels: Array, groups: Array) -> None:
    """Join in `groups` the points of one label that are among each other's `k` nearest."""
    for i in range(len(groups)):
        for q in range(1, indices.shape[1]):
            j = indices[i, q]
            if squares[i, q] > squares[i, k]:
                break
            if squares[i, q] <= squares[j, k] and labels[i] == labels[j]:
                a, b = _find(groups, i), _find(groups, np.int64(j))
                groups[max(a, b)] = min(a, b)
    for i in range(len(groups)):
        groups[i] = groups[groups[i]]


@kernel
def link_small(pairs: Array, order: Array, large: float, groups: Array, sizes: Array) -> None:
    """Join points along `pairs` in `order`, but never two groups whose `sizes` are both `large`."""
    for edge in order:
        a, b = _find(groups, np.int64(pairs[edge, 0])), _find(groups, np.int64(pairs[edge, 1]))
        if a != b and min(sizes[a], sizes[b]) < large:
            groups[max(a, b)], sizes[min(a, b)] = min(a, b), sizes[a] + sizes[b]
    for i in range(len(groups)):
        groups[i] = groups[groups[i]]
