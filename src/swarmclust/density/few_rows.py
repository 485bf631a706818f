"""Clusters among points too few to show a density: what remains are gaps and repeats."""

import math

import numpy as np
from scipy.spatial.distance import pdist, squareform

from swarmclust.common.labels import members, renumbered
from swarmclust.density.decision import follow
from swarmclust.density.graph import CLEAR_GAP, EDGES, SMALLEST_CLUSTER, STRAY_SHARE, NeighborGraph
from swarmclust.density.persistence import saddles_of
from swarmclust.density.resolution import has_independent_flags
from swarmclust.kernels.arrays import Array

MOST_POINTS = 200  # all their pairs are measured
FEWEST_FOR_DENSITY = EDGES + 2  # with fewer, every point is a neighbour of every other
_SIGNIFICANT = 4.0  # standard errors of a count
_UNEVEN = 4.0  # times the usual number of repeats, or that share of it
_DIAGONAL = 1.5  # steps of a lattice, within which cells are adjacent
_SAME_STEP = 1.01  # times the shortest link, up to which a link is one step of a lattice
_FEWEST_STEPS = 3.5  # across a lattice that can show a valley between two peaks


def stands_alone(size: Array, gap: Array, other_size: Array, other_width: Array) -> Array:
    """Whether a few points are a cluster beside another one, and not strays from its tail."""
    return (
        (size > STRAY_SHARE * other_size)
        & (gap > other_width)
        & (size * gap > CLEAR_GAP * other_width)
    )


def _is_histogram(rows: Array, lengths: Array, links: Array) -> bool:
    """Whether the rows lie on a lattice, and either span several steps or fill most of it."""
    step = links.min()
    if np.median(links[1:]) > _SAME_STEP * step:
        return False
    log_cells = np.log(1 + np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)).sum()
    is_full = len(rows) >= FEWEST_FOR_DENSITY and log_cells < math.log(2 * len(rows))
    return bool(is_full or lengths.max() >= _FEWEST_STEPS * step)


def _histogram_peaks(counts: Array, adjacent: Array) -> Array:
    """Return the cells that stand clear of their saddles. `counts` are in falling order."""
    heights = -2 * np.sqrt(counts)  # the root of a count has a standard error of 1/2
    saddles = saddles_of(adjacent, heights[adjacent[:, 1]], len(counts))[2]
    is_peak = np.minimum(saddles, 0) - heights > _SIGNIFICANT
    is_flat = np.ptp(heights) < _SIGNIFICANT and len(counts) < FEWEST_FOR_DENSITY
    return np.union1d(0, np.flatnonzero(is_peak | is_flat))


def _single_linkage(graph: NeighborGraph, order: Array) -> tuple[Array, Array, Array, Array]:
    """Return all pairs of the points in `order` and their lengths, and each point's link.

    A link is given by the point that it leads to, and its length.
    """
    lengths = pdist(graph.tree.rows[order]) / graph.tree.unit**0.5
    lengths = lengths.astype(np.float32).clip(np.finfo(np.float32).tiny)  # rounding settles ties
    pairs = np.transpose(np.triu_indices(len(order), 1)).astype(np.int32, order="C")
    return pairs, lengths, *saddles_of(pairs, lengths, len(order))[1:]


def _without_strays(labels: Array, distances: Array) -> Array:
    """Give a few points beside far more to the nearest cluster: any long tail ends in gaps."""
    sizes, gaps = np.bincount(labels), np.full(labels.max() + 1, np.inf)
    np.minimum.at(gaps, labels, np.where(labels == labels[:, None], np.inf, distances).min(axis=1))
    largest = members(labels)[sizes.argmax()]
    is_kept = stands_alone(sizes, gaps, sizes.max(), distances[np.ix_(largest, largest)].max())
    is_kept |= sizes >= SMALLEST_CLUSTER
    is_kept[sizes.argmax()] = True
    kept = np.flatnonzero(is_kept[labels])
    return renumbered(labels[kept[distances[:, kept].argmin(axis=1)]])


def cut_at_gaps(graph: NeighborGraph) -> Array:
    """Cut single linkage where the next link is several times shorter, if there is such a place."""
    n = len(graph)
    _, lengths, across, links = _single_linkage(graph, np.arange(n))
    ranking = np.argsort(-links, kind="stable")
    # A cluster holds two points on average, unless the points are few and repeated. Among more, the
    # shortest links differ threefold by chance.
    is_repeated = n < FEWEST_FOR_DENSITY and np.median(graph.counts) >= 2
    most = n if is_repeated else (n + 1) // 2
    drops = (links[ranking[1:-1]] / links[ranking[2:]])[: most - 1]
    if drops.max(initial=0) < CLEAR_GAP:
        return np.zeros(n, np.int32)
    labels = follow(across, ranking[: 2 + drops.argmax()])
    if is_repeated or n < SMALLEST_CLUSTER:
        return labels
    return _without_strays(labels, squareform(lengths))


def part_repeats(graph: NeighborGraph, repeats: Array) -> Array:
    """Read points that are all much repeated as a histogram, or else as a cluster each."""
    n, usual = len(graph), np.median(repeats)
    labels = np.zeros(n, np.int32)
    if usual < max(2, n / 4) or not 1 < n <= MOST_POINTS:
        return labels
    if repeats.max() > _UNEVEN * repeats.min() and has_independent_flags(graph):
        return labels  # the rarer points are rare answers
    order = np.argsort(-repeats, kind="stable")
    pairs, lengths, _, links = _single_linkage(graph, order)
    if _is_histogram(graph.tree.rows, lengths, links):
        peaks = _histogram_peaks(repeats[order].clip(1), pairs[lengths <= _DIAGONAL * links.min()])
        higher = np.where(np.tri(n, k=-1, dtype=bool), squareform(lengths), np.inf).argmin(axis=1)
        labels[order] = follow(higher, peaks)
    elif n < FEWEST_FOR_DENSITY or repeats.min() >= usual / _UNEVEN:
        labels[:] = np.arange(n)
    return labels
