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
def flood(pairs: Array, order: Array, groups: Array, across: Array, saddles: Array) -> None:
    """Join basins along `pairs` in `order`. The sparser peak notes the pair and the basin across."""
    for edge in order:
        a, b = pairs[edge, 0], pairs[edge, 1]
        group_a, group_b = _find(groups, a), _find(groups, b)
        if group_a != group_b:
            lower = max(group_a, group_b)
            groups[lower], saddles[lower] = min(group_a, group_b), edge
            across[lower] = a if lower == group_b else b
