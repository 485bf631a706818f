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
def pick_denser(indices: Array, k: int, ranks: Array, parents: Array) -> None:
    """Set `parents` to the nearest of each point's `k` neighbours that ranks lower, or to -1."""
    for i in range(len(indices)):
        parent = -1
        for q in range(k, 0, -1):  # from the farthest, which needs no branch
            j = indices[i, q]
            parent = j if ranks[np.uint32(j)] < ranks[i] else parent
        parents[i] = parent


@kernel
def climb(parents: Array, order: Array, basins: Array, peaks: Array) -> int:
    """Give each point its parent's basin, or a new one if it has no parent. Count the peaks.

    `order` runs from dense to sparse, and so do the numbers of the basins.
    """
    count = 0
    for i in order:
        if parents[i] < 0:
            basins[i], peaks[count] = count, i
            count += 1
        else:
            basins[i] = basins[np.uint32(parents[i])]
    return count


@kernel
def list_borders(indices: Array, k: int, basins: Array, ends: Array) -> int:
    """List in `ends` the edges between basins, and count them."""
    count = 0
    for i in range(len(basins)):
        for q in range(1, k + 1):
            j = indices[i, q]
            ends[count, 0], ends[count, 1] = i, j
            count += basins[np.uint32(j)] != basins[i]
    return count


@kernel
def flood(
    pairs: Array, order: Array, groups: Array, parents: Array, across: Array, saddles: Array
) -> None:
    """Join basins along `pairs` in `order`, in the disjoint sets `groups`.

    Where two groups meet, the later peak ends. It notes the other peak in `parents`, the basin on
    the far side in `across`, and the pair in `saddles`.
    """
    for edge in order:
        a, b = pairs[edge, 0], pairs[edge, 1]
        if groups[a] == groups[b]:  # as most are, which spares the search for their roots
            continue
        group_a, group_b = _find(groups, a), _find(groups, b)
        if group_a != group_b:
            lower = max(group_a, group_b)
            groups[lower] = parents[lower] = min(group_a, group_b)
            across[lower], saddles[lower] = a if lower == group_b else b, edge


@kernel
def sum_heights(
    basins: Array,
    sparsity: Array,
    weights: Array,
    parents: Array,
    saddles: Array,
    sizes: Array,
    masses: Array,
    sums: Array,
) -> None:
    """Add up what each peak holds when it ends at its saddle, with the peaks that ended in it.

    `sizes` gets the weight of their basins, `masses` that of the points above the saddle, and
    `sums` those points' weighted sparsity.
    """
    for i in range(len(basins)):
        peak = np.int64(basins[i])
        sizes[peak] += weights[i]
        while sparsity[i] > saddles[peak]:
            peak = parents[peak]
        masses[peak] += weights[i]
        sums[peak] += weights[i] * sparsity[i]
    for child in range(len(parents) - 1, 0, -1):
        parent = parents[child]
        if parent != child:
            sizes[parent] += sizes[child]
            masses[parent] += masses[child]
            sums[parent] += sums[child]


@kernel
def link_mutual(indices: Array, squares: Array, k: int, labels: Array, groups: Array) -> None:
    """Join in `groups` the points of one label that are among each other's `k` nearest."""
    for i in range(len(groups)):
        for q in range(1, indices.shape[1]):
            j = np.uint32(indices[i, q])
            if squares[i, q] > squares[i, k]:
                break
            if groups[i] == groups[j]:  # as most are, which spares the other tests
                continue
            if squares[i, q] <= squares[j, k] and labels[i] == labels[j]:
                a, b = _find(groups, i), _find(groups, np.int64(j))
                groups[max(a, b)] = min(a, b)
    for i in range(len(groups)):
        groups[i] = groups[groups[i]]


@kernel
def link_loose(pairs: Array, order: Array, groups: Array, is_seed: Array) -> None:
    """Join points along `pairs` in `order`, but never two groups that each hold a seed."""
    for edge in order:
        a, b = _find(groups, np.int64(pairs[edge, 0])), _find(groups, np.int64(pairs[edge, 1]))
        if a != b and not (is_seed[a] and is_seed[b]):
            groups[max(a, b)], is_seed[min(a, b)] = min(a, b), is_seed[a] or is_seed[b]
    for i in range(len(groups)):
        groups[i] = groups[groups[i]]
